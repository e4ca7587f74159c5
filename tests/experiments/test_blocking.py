"""blocking: one scenario for every mutex, and the proof that it took place."""

import pytest

from futexlab.experiments import blocking
from futexlab.model.experiment import PlanContext
from futexlab.model.findings import Verdict
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders

MUTEXES = tuple(name for name, v in CATALOGUE.variants.items() if "cond_only" not in v.traits)


def test_the_seed_sets_the_same_releases_for_every_mutex():
    def scenarios(seed):
        jobs = blocking.plan(PlanContext("default", seed, MUTEXES, 4, True))
        return {job.args[2:] for job in jobs}

    assert len(scenarios(1)) == 1
    assert scenarios(1) != scenarios(2)


@pytest.mark.parametrize(("inside", "verdict"), [(9, Verdict.PASSED), (8, Verdict.FAILED)])
def test_releases_that_miss_the_section_fail_the_check(tmp_path, inside, verdict):
    run = SyntheticRun(tmp_path, "blocking")
    for variant, count in (("pcp", 10), ("futex", inside)):
        run.samples(variant, "inversion", "blocking", [10**6] * 9 + [3 * 10**6], unit="ns")
        run.count(variant, "inversion", "holder inside", count)
        run.rows(variant, "inversion", "scenario", "section,middle", [(5, 70)])
    results = run.results()
    findings = blocking.analyse(results)
    assert findings.claims[0].verdict == verdict
    assert [cell.value for cell in findings.tables[0].rows[1][1:]] == [10, inside, 1, 3]
    assert blocking.scenario(results) == (5, 70)
    assert_renders(findings, tmp_path)


def test_only_a_protocol_keeps_the_middle_thread_out(smoke_eval):
    results = ExperimentResults(open_run(smoke_eval().path), "blocking", CATALOGUE)
    section, middle = blocking.scenario(results)
    assert results.variants == MUTEXES
    assert blocking.analyse(results).claims[0].verdict == Verdict.PASSED
    for variant in MUTEXES:
        worst = results.distribution(variant, "inversion", "blocking").max
        if "bounded" in results.traits(variant):
            assert section / 2 < worst < 2 * section, variant
        else:
            assert worst > middle, variant
