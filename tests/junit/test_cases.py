"""The cases of ``eval``, ``check`` and ``compare``."""

import shutil
from pathlib import Path

import pytest

from futexlab.cli import eval as eval_cli
from futexlab.model.findings import Claim, Verdict
from futexlab.results.manifest import CheckInfo
from futexlab.results.rack import RackFolder
from futexlab.results.records import Check, FinishedJob
from futexlab.run.measure import Measured
from futexlab.run.oneoff import BootResult
from tests.junit.reader import Junit
from tests.junit.test_file import call
from tests.nightly.test_boards import DEAD, rack_of
from tests.pipeline.fakes import FakeBoard, catalogue_of, task_sets
from tests.synthetic import SyntheticRun
from tests.test_compare import make_run
from tests.test_report_claims import catalogue_with

HERE = "qemu-arm64"


@pytest.fixture
def evaluate(file, monkeypatch):
    """``futexlab eval`` on a run that is there already."""

    def run(folder, *words):
        measured = Measured(folder, folder.manifest(), False)
        monkeypatch.setattr(eval_cli, "measure", lambda *_: measured)
        done = call("eval", "--junit", file, *words)
        return done.exit_code, Junit(file, done.exit_code)

    return run


def test_findings_and_unsupported_things_are_skipped_and_fail_nothing(evaluate, monkeypatch):
    claims = [Claim(v.name, "It is so.", v, "1 < 2", "Table 1") for v in list(Verdict)[:5]]
    claims += [Claim(v.name, "It is so.", v, "1 < 2") for v in (Verdict.PASSED, Verdict.FAILED)]
    monkeypatch.setattr(eval_cli, "load_catalogue", lambda _: catalogue_with(claims))
    run = SyntheticRun(Path("results")).samples("pcp", "c", "lock", [1])
    run.unsupported("pcp", "has no disk", "disk-load").unsupported("fusyn", "needs 8 CPUs")
    run.experiment = "absent"
    run.unsupported(None, "needs the plugin")
    run.manifest.checks = [
        CheckInfo(variant="pcp", name="order", outcome="passed"),
        CheckInfo(variant="pcp", name="smp", outcome="skipped", detail="one CPU"),
    ]
    run.write()
    status, read = evaluate(run.folder)
    assert status == 0
    assert {name.removeprefix(f"{HERE}."): result for name, result in read.results.items()} == {
        "futexlab.eval/outcome": "passed",
        "run/complete": "passed",
        "checks/pcp: order": "passed",
        "checks/pcp: smp": "skipped",
        "demo/measured": "passed",
        "demo/measured: pcp (disk-load)": "skipped",
        "demo/measured: fusyn": "skipped",
        "absent/measured": "skipped",
        "demo/claim: REPRODUCED": "passed",
        "demo/claim: BETTER": "passed",
        "demo/claim: NOT_REPRODUCED": "skipped",
        "demo/claim: INCONCLUSIVE": "skipped",
        "demo/claim: NOT_DECIDABLE": "skipped",
        "demo/own check: PASSED": "passed",
        "demo/own check: FAILED": "skipped",
    }
    assert read.texts[f"{HERE}.demo/measured: fusyn"] == "unsupported: needs 8 CPUs"
    assert read.texts[f"{HERE}.demo/claim: NOT_REPRODUCED"] == "not reproduced: It is so.\n1 < 2"


def test_a_failed_check_and_its_experiment_are_red(evaluate):
    run = SyntheticRun(Path("results"), "demo-other").samples("pcp", "c", "lock", [1])
    run.experiment = "demo"
    run.samples("pcp", "c", "lock", [1]).manifest.experiments[1].complete = False
    run.manifest.checks = [CheckInfo(variant="pcp", name="order", outcome="failed", detail="b, a")]
    run.manifest.complete, run.manifest.errors = False, ["demo: pcp failed the check order"]
    run.write()
    status, read = evaluate(run.folder)
    red = {f"{HERE}.{name}" for name in ("run/complete", "checks/pcp: order", "demo/measured")}
    assert status == 1 and read.red == {"futexlab.eval/outcome", *red}
    assert read.texts[f"{HERE}.demo/measured"] == "demo: pcp failed the check order"


def test_each_board_of_a_rack_has_its_own_cases(evaluate):
    rack = RackFolder(rack_of(a={}, b=DEAD)(Path("results")))
    status, read = evaluate(rack)
    assert status == 1 and read.results["a.run/complete"] == "passed"
    assert read.results["b.run/complete"] == "error"
    assert read.texts["b.run/complete"] == "it does not answer"


def test_an_interrupted_run_is_red_until_it_is_resumed(file, monkeypatch):
    board, catalogue = FakeBoard(), catalogue_of(task_sets(1, 1))
    monkeypatch.setattr(eval_cli, "load_catalogue", lambda _: catalogue)
    monkeypatch.setattr(eval_cli, "chosen_target", lambda *_: board)
    monkeypatch.setattr("futexlab.run.measure.reopen_target", lambda *_: board)
    assert call("eval", "--repeats=2", "--junit", file).exit_code == 0
    whole = Junit(file, 0).results
    shutil.rmtree("results")

    board.booted, board.stop_in = [], 2
    done = call("eval", "--repeats=2", "--junit", file)
    assert done.exit_code == 130 and "fake.locks/measured" in Junit(file, 130).red
    again = done.stdout.partition("To run what is left: futexlab ")[2].splitlines()[0]
    assert call(*again.split()).exit_code == 0
    assert Junit(file, 0).results == whole and whole["fake.checks/futex: order"] == "passed"


@pytest.mark.concurrent
def test_checks_on_a_board(file, board):
    board()
    assert call("check", "--variants=pcp", "--only=ceiling", "--junit", file).exit_code == 0
    results = Junit(file, 0).results
    assert results[f"{HERE}.pcp/all checks"] == "passed"
    assert any(name.startswith(f"{HERE}.pcp/pcp: ") and "ceiling" in name for name in results)


def test_checks_that_fail_or_are_unsupported(file, monkeypatch):
    def result(errors, **job):
        return BootResult([FinishedJob("", "", 0, **job)], {}, errors, "\x1b[1m<panic>", 2.0)

    results = {
        "pcp": result(["it failed"], records=[Check("order", "pcp", "failed", "b, a")]),
        "futex": result([], records=[Check("order", "futex", "passed")]),
        "detfutex": result([], status="unsupported", reason="no driver"),
    }
    monkeypatch.setattr("futexlab.cli.check.open_target", lambda *_: FakeBoard())
    monkeypatch.setattr(
        "futexlab.cli.check.run_plans",
        lambda board, plans, ended: [ended(*each) for each in results.items()] and results,
    )
    assert call("check", "--junit", file).exit_code == 1
    read = Junit(file, 1)
    assert read.results == {
        "futexlab.check/outcome": "error",
        "fake.pcp/all checks": "error",
        "fake.pcp/pcp: order": "failure",
        "fake.futex/all checks": "passed",
        "fake.futex/futex: order": "passed",
        "fake.detfutex/all checks": "skipped",
    }
    assert read.texts["fake.pcp/all checks"] == "it failed\n\n\\x1b[1m<panic>"
    assert read.texts["fake.detfutex/all checks"] == "unsupported: no driver"


@pytest.mark.parametrize(
    ("cost", "repetitions", "words", "status", "outcome", "each"),
    [
        (1000, 5, [], 0, "passed", "passed"),
        (800, 5, ["--json"], 0, "passed", "passed"),
        (1200, 5, [], 1, "failure", "failure"),
        (9000, 1, [], 3, "failure", "skipped"),
        (1000, 5, ["--tolerance=0"], 0, "skipped", "skipped"),
    ],
)
def test_verdicts_of_a_comparison(file, cost, repetitions, words, status, outcome, each):
    base = make_run(file.parent, {"pcp": 1000, "gone": 1}).write()
    new = make_run(file.parent, {"pcp": cost}, repetitions).write()
    assert call("compare", base, new, "--no-report", "--junit", file, *words).exit_code == status
    statistics = ("p50", "p99", "p99.9", "max")
    assert Junit(file, status).results == {
        "futexlab.compare/outcome": outcome,
        **{f"compare.verdicts/demo / pcp / c / lock: {name}": each for name in statistics},
        "compare.verdicts/demo / gone / c / lock": "skipped",
    }
