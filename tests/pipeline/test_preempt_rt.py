"""Baselines that run on a PREEMPT_RT kernel, within a run on another."""

import json

import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.experiments import plots
from futexlab.model.experiment import Job
from futexlab.model.request import Request
from futexlab.report import write_report
from futexlab.report.tables import Origin
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from futexlab.run.measure import measure, resume
from futexlab.run.planning import plan_repetition
from futexlab.run.selection import select
from futexlab.targets import open_target
from tests.catalogue import CATALOGUE
from tests.pipeline.fakes import FakeBoard, catalogue_of


def plan(context):
    jobs = [Job(v, "fl-lock-hold", ("--variant", v), 1) for v in context.variants]
    return [*jobs, *(job.on_preempt_rt() for job in jobs if job.variant == "futex")]


LOCKS = catalogue_of(plan)


def planned(target, request=None, catalogue=LOCKS):
    request = request or Request()
    chosen = select(request, catalogue.experiments, catalogue.variants)
    return [plan_repetition(each, 0, request, target, catalogue.variants) for each in chosen]


def test_they_get_a_boot_of_that_kernel_with_checks_of_their_own(tmp_path):
    board = FakeBoard()
    manifest = measure(Request(), board, tmp_path, LOCKS).manifest
    assert manifest.complete and manifest.notes == []
    (tasks,) = (plan.tasks for plan in board.booted if plan.preempt_rt)
    assert [(t.role, t.variant, t.gate, t.argv[-1]) for t in tasks] == [
        ("check", "futex@rt", "", "futex"),
        ("measure", "futex@rt", "futex@rt", "futex"),
    ]
    assert {boot.raw: boot.kernel for boot in manifest.boots} == {
        "raw/locks.0.flr.zst": None,
        "raw/locks+rt.0.flr.zst": board.further.kernel,
    }
    assert manifest.setup["preemption"] == "PREEMPT"
    assert manifest.preempt_rt.setup["preemption"] == "PREEMPT_RT"
    assert [check.variant for check in manifest.checks] == ["detfutex", "futex", "futex@rt"]
    assert Origin.of(manifest, True, "locks").kernel == "1, and 1-rt (preempt-rt) for @rt"
    assert Origin.of(manifest, True, "another").kernel == "1"


def test_their_names_work_wherever_a_variants_do(tmp_path):
    first, second = (
        measure(Request(repeats=2), FakeBoard(), tmp_path / name, LOCKS).folder.path
        for name in "ab"
    )
    results = ExperimentResults(open_run(first), "locks", LOCKS)
    assert results.variants == ("futex", "detfutex", "futex@rt")
    assert results.manifest.traits["futex@rt"] == results.manifest.traits["futex"]
    assert plots.style("futex@rt") not in (plots.style("futex"), plots.style("detfutex"))
    for words in (["summary", first], ["compare", first, second, f"--reports={tmp_path}"]):
        said = CliRunner().invoke(main, list(map(str, words))).output
        assert "futex@rt" in said and "(preempt-rt) for @rt" in said, said
    page = write_report(first, tmp_path / "reports", LOCKS)
    assert "PREEMPT_RT" in page.read_text()
    assert "for @rt" in json.loads(page.with_name("claims.json").read_text())["kernel"]


def test_a_kernel_that_does_not_read_back_as_preempt_rt_fails_the_run(tmp_path):
    board = FakeBoard()
    board.further_facts["preemption"] = "PREEMPT"
    (error,) = measure(Request(), board, tmp_path, LOCKS).manifest.errors
    assert error.startswith("locks+rt: the board's preemption is PREEMPT instead of PREEMPT_RT")


def test_a_kernel_that_is_preempt_rt_serves_them_itself(tmp_path):
    board = FakeBoard()
    board.is_preempt_rt, board.why_no_further_kernel = True, "it is given"
    manifest = measure(Request(), board, tmp_path, LOCKS).manifest
    assert manifest.complete and not manifest.unsupported and not manifest.preempt_rt
    assert [len(plan.tasks) for plan in board.booted] == [6]


def test_a_run_is_not_resumed_with_another_such_kernel(tmp_path, monkeypatch):
    board = FakeBoard()
    monkeypatch.setattr("futexlab.run.measure.reopen_target", lambda *_: board)
    board.stop_in = 2
    run = measure(Request(), board, tmp_path, LOCKS).folder.path
    board.further.checksums["kernel"] = "c"
    with pytest.raises(FutexlabError, match=r"began: the PREEMPT_RT kernel$"):
        resume(run, LOCKS)
    board.further.checksums["kernel"] = "b"
    assert resume(run, LOCKS).manifest.complete


@pytest.mark.parametrize(
    ("name", "buffer_kib", "words"),
    [
        ("qemu-armv7", None, "not for qemu-armv7"),
        ("qemu-arm64", 64, "a traced run has only with FLAVOUR=preempt-rt"),
        ("host", None, "this machine runs another"),
    ],
)
def test_without_that_kernel_they_are_unsupported(name, buffer_kib, words, monkeypatch):
    monkeypatch.setattr("platform.release", lambda: "6.12.1-futexlab")
    monkeypatch.setattr("platform.version", lambda: "#1 SMP PREEMPT_DYNAMIC")
    target = open_target(CATALOGUE, name)
    target.has_variants = True
    (repetition,) = planned(target, Request(trace_buffer_kib=buffer_kib))
    (entry,) = repetition.unsupported
    assert entry.variant == "futex@rt" and words in entry.reason
    assert {task.variant for task in repetition.plan.tasks} == {"futex", "detfutex"}


def test_the_smoke_profile_needs_no_further_kernel():
    """Or `make test` would build it."""
    every = planned(open_target(CATALOGUE, "qemu-arm64"), Request("smoke"), CATALOGUE)
    assert every and not [each.experiment for each in every if each.plan.preempt_rt]


@pytest.mark.exhaustive
def test_an_emulated_board_boots_both_kernels(board, tmp_path):
    def plan(context):
        job = Job("futex", "true", (), 1)
        return [job, job.on_preempt_rt()]

    manifest = measure(Request(), board(), tmp_path, catalogue_of(plan)).manifest
    assert manifest.complete, manifest.errors
    further = manifest.preempt_rt
    assert (manifest.setup["preemption"], further.setup["preemption"]) == ("PREEMPT", "PREEMPT_RT")
    assert further.checksums["kernel"] != manifest.checksums["kernel"]
    assert {c.variant for c in manifest.checks if c.outcome == "passed"} == {"futex", "futex@rt"}
