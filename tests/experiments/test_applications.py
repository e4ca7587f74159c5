"""The checks of ``applications``."""

from futexlab.experiments.applications import CHECKED, MUST_BE_CORRECT, analyse
from futexlab.model.findings import Verdict
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders


def verdicts(results):
    return {claim.key: claim.verdict for claim in analyse(results).claims}


def all_correct(folder):
    run = SyntheticRun(folder, "applications")
    for variant in MUST_BE_CORRECT:
        for program in CHECKED:
            run.count(variant, program, "correct", 1)
    return run


def test_what_did_not_run_is_not_decided(tmp_path):
    results = all_correct(tmp_path).results()
    assert verdicts(results) == {
        "correct-results": Verdict.PASSED,
        "pi-stress": Verdict.NOT_DECIDABLE,
        "pi-stress-refused": Verdict.NOT_DECIDABLE,
        "library-cost": Verdict.NOT_DECIDABLE,
    }
    assert_renders(analyse(results), tmp_path)


def test_every_check_can_fail(tmp_path):
    run = all_correct(tmp_path)
    for name in ("acquisitions", "contended", "overlaps"):
        run.count("monitor", "pigz: pigz+0x10 #1", name, 1)
    run.count("fulock-pi", "pi_stress", "wrong", 1)
    run.count("detfutex", "pi_stress", "correct", 1)
    for case, cost in (("inline", 20), ("called", 30), ("preloaded", 56)):
        run.samples("monitor", case, "pair", [cost * 1024], loop=1024)
    assert set(verdicts(run.results()).values()) == {Verdict.FAILED}


def test_debian_s_programs_run_on_the_board(smoke_eval):
    results = ExperimentResults(open_run(smoke_eval().path), "applications", CATALOGUE)
    assert set(verdicts(results).values()) == {Verdict.PASSED}
