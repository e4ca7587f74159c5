"""Long runs: their boots of bounded length, their expected duration, and resuming them."""

from collections import Counter, defaultdict
from dataclasses import replace

import pytest

from benchmarks.paces import paces
from futexlab.errors import FutexlabError
from futexlab.model.experiment import Job
from futexlab.model.request import Request
from futexlab.results.manifest import BootInfo
from futexlab.results.normalise import open_run
from futexlab.run import cutting, pace
from futexlab.run.forecast import forecast, roughly
from futexlab.run.measure import measure, resume
from futexlab.run.planning import plan_board, plan_repetition
from futexlab.run.selection import select
from futexlab.targets import open_target
from tests.catalogue import CATALOGUE
from tests.pipeline.fakes import FakeBoard, catalogue_of, task_sets

PAPER = Request("paper")
# Four sets fill a boot.
LOCKS = catalogue_of(task_sets(12, seconds=36))


def planned(target, request=PAPER, catalogue=LOCKS):
    chosen = select(request, catalogue.experiments, catalogue.variants)
    return plan_board(chosen, request, [target], catalogue.variants)


def jobs_of(repetition):
    return [task for task in repetition.plan.tasks if task.role == "measure"]


@pytest.mark.parametrize("name", CATALOGUE.experiments)
def test_a_papers_plan_is_cut_into_short_boots_that_have_all_its_jobs(name):
    target, request = open_target(CATALOGUE, "qemu-arm64"), Request("paper", (name,))
    board = planned(target, request, CATALOGUE)
    whole = plan_repetition(board.selections[0], 0, request, target, CATALOGUE.variants)
    assert Counter(job for r in board.repetitions for job in jobs_of(r)) == Counter(jobs_of(whole))
    assert len({r.raw for r in board.repetitions}) == len(board.repetitions)
    for boot in board.repetitions:
        jobs = jobs_of(boot)
        checks = boot.plan.tasks[: -len(jobs)]
        assert {check.variant for check in checks} == {job.gate for job in jobs} - {""}
        seconds = sum(pace.task_seconds(job, target) for job in jobs)
        assert len(jobs) == 1 or seconds <= cutting.BOOT_SECONDS + 1e-6


@pytest.mark.parametrize("profile", ["smoke", "default"])
def test_other_profiles_are_not_cut(profile):
    assert [r.name for r in planned(FakeBoard(), Request(profile)).repetitions] == ["locks"]


def test_the_seed_decides_the_boots_and_interleaves_the_variants_in_each():
    def boots(seed):
        board = planned(FakeBoard(), replace(PAPER, seed=seed))
        return [[(job.variant, job.argv[-1]) for job in jobs_of(r)] for r in board.repetitions]

    assert boots(1) == boots(1) != boots(2)
    assert len({tuple(variant for variant, _ in boot) for boot in boots(1)}) == 3
    for boot in boots(1):
        assert set(Counter(number for _, number in boot).values()) == {2}


def test_jobs_that_differ_only_in_their_variant_are_in_one_round():
    jobs = [Job(v, "x", ("--variant", v, case), 1) for v, case in ("aP", "aQ", "bQ", "cR", "cS")]
    assert cutting.rounds_of(jobs) == [0, 1, 1, 0, 1]
    assert cutting.rounds_of([jobs[0], jobs[0], jobs[2], jobs[2]]) == [0, 1, 0, 1]


@pytest.mark.parametrize(("sets", "batches"), [(29, 1), (30, 30)])
def test_a_round_that_needs_several_boots_is_one_batch_and_so_are_few_rounds(sets, batches):
    board = planned(FakeBoard(), catalogue=catalogue_of(task_sets(sets, seconds=200)))
    found = defaultdict(Counter)
    for boot in board.repetitions:
        found[boot.batch_key].update(job.variant for job in jobs_of(boot))
    assert (len(board.repetitions), len(found)) == (2 * sets, batches)
    assert all(jobs["futex"] == jobs["detfutex"] for jobs in found.values())


def test_an_emulator_goes_at_its_experiments_pace_and_a_real_board_at_its_own(monkeypatch):
    monkeypatch.setitem(pace.PACES, "locks", 10)
    emulator = open_target(CATALOGUE, "qemu-arm64")
    monkeypatch.setattr(emulator, "boots_at_once", lambda plan: 4)
    assert forecast(planned(FakeBoard())).seconds == pytest.approx(24 * 36, rel=0.05)
    assert forecast(planned(emulator)).seconds == pytest.approx(24 * 36 * 10 / 4, rel=0.05)
    monkeypatch.setattr(emulator, "boots_at_once", lambda plan: 100)
    assert forecast(planned(emulator)).seconds == pytest.approx(36 * 10, rel=0.05)


def test_the_boots_that_have_finished_correct_the_estimate():
    board = planned(FakeBoard())
    first, seconds = board.expected[0]
    facts = {"experiment": "locks", "repetition": 0, "seed": 0, "console": "", "sha256": "0"}
    slow = BootInfo(**facts, raw=first.raw, wall_seconds=3 * seconds, complete=True)
    assert forecast(board, [slow]).seconds == pytest.approx(2 * 3 * seconds)
    failed = slow.model_copy(update={"complete": False})
    assert forecast(board, [failed]).seconds == pytest.approx(2 * seconds)


@pytest.mark.parametrize(("factor", "on_others"), [(3, 3), (0.1, 1)])
def test_an_experiment_that_ends_early_shortens_no_other(factor, on_others):
    other = catalogue_of(task_sets(12, seconds=36), name="other").experiments
    board = planned(FakeBoard(), catalogue=replace(LOCKS, experiments=LOCKS.experiments | other))
    first, seconds = board.expected[0]
    facts = {"experiment": "locks", "repetition": 0, "seed": 0, "console": "", "sha256": "0"}
    boot = BootInfo(**facts, raw=first.raw, wall_seconds=factor * seconds, complete=True)
    left = {each.experiment: took for each, took in forecast(board, [boot]).left}
    assert left == pytest.approx({"locks": factor * seconds, "other": on_others * seconds})


def test_the_paces_from_a_run_forecast_that_run(tmp_path, monkeypatch):
    board = FakeBoard()
    board.board.takes_turns = board.emulator_per_plan = True
    monkeypatch.setattr("benchmarks.paces.reopen_target", lambda *_: board)
    manifest = measure(Request(), board, tmp_path, LOCKS).manifest
    manifest.boots[0].wall_seconds = 5000
    monkeypatch.setattr(pace, "PACES", paces([manifest], LOCKS))
    assert forecast(planned(board, Request())).seconds == pytest.approx(5000)


def test_durations_are_round():
    assert [roughly(s) for s in (0.2, 61, 1000, 40_000)] == ["1 s", "61 s", "17 min", "11.1 h"]


def test_a_long_run_says_its_duration_before_it_builds_or_boots(tmp_path, capsys, monkeypatch):
    def prepare(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(FakeBoard, "prepare", prepare)
    short = catalogue_of(task_sets(1, seconds=1))
    said = []
    for request, catalogue in (
        (PAPER, LOCKS),
        (Request(), LOCKS),
        (PAPER, short),
        (Request(), short),
    ):
        with pytest.raises(KeyboardInterrupt):
            measure(request, FakeBoard(), tmp_path, catalogue)
        said.append(" ".join(capsys.readouterr().err.split()))
    assert (
        "about 15 min on fake. experiment boots time locks 3 15 min That is an estimate" in said[0]
    )
    assert ["should take" in each for each in said] == [True, True, True, False]


@pytest.fixture
def stopped(tmp_path, monkeypatch):
    """A board and its run, which Ctrl-C has ended in the second of three boots."""
    board = FakeBoard()
    monkeypatch.setattr("futexlab.run.measure.reopen_target", lambda *_: board)
    board.stop_in = 2
    return board, measure(PAPER, board, tmp_path, LOCKS).folder.path


def test_a_resumed_run_repeats_one_boot_and_says_what_is_left(stopped, capsys):
    board, run = stopped
    capsys.readouterr()
    assert resume(run, LOCKS).manifest.complete
    said = " ".join(capsys.readouterr().err.split())
    assert said.startswith("What is left should take") and " locks 2 " in said
    assert "corrected by the boots that have finished (1)" in said and " left " in said
    assert len(board.booted) == 4 and board.booted[1] == board.booted[2]
    assert [series.runs["0"].n for series in open_run(run).store.series()] == [12, 12]


@pytest.mark.parametrize("seconds", [200, 3000])
def test_a_run_that_would_be_cut_otherwise_is_not_resumed(stopped, monkeypatch, seconds):
    monkeypatch.setattr(cutting, "BOOT_SECONDS", seconds)
    with pytest.raises(FutexlabError, match="the plans of locks have changed"):
        resume(stopped[1], LOCKS)
