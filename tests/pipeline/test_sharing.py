"""A rack that shares a run out among its boards, with scripted boards in place of Ansible."""

import json
import signal
import threading
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from futexlab.errors import FutexlabError
from futexlab.model.request import Request
from futexlab.report import write_report
from futexlab.results.bundle import Bundle
from futexlab.results.manifest import BoardInfo, KernelInfo
from futexlab.results.normalise import open_run
from futexlab.run.driving import INTERRUPTED
from futexlab.run.measure import measure, resume
from futexlab.targets.base import Driver, Lost, Machine, Provenance
from futexlab.targets.outcome import read_outcome
from futexlab.targets.rack.images import ImageChoice
from futexlab.targets.rack.target import Rack
from tests.pipeline.fakes import FakeBoard, catalogue_of, stream_of, task_sets

SHARED = Request("paper", share=True)
SETS = 30
# A round takes two boots.
LOCKS = catalogue_of(task_sets(SETS, seconds=200))


class Scripted(Machine, Driver):
    """``script`` says what happens in its boot of that number. Its samples are its ``speed``."""

    has_variants = True

    def __init__(self, name, speed, script=(), kind="pi", cpus=4, kernel="a", **facts):
        self.name, self.speed, self.script, self.facts = name, speed, dict(script), facts
        self.board = BoardInfo(name=kind, cpus=cpus, emulated=False, takes_turns=False)
        self.settings = SimpleNamespace(board=kind, method="kexec")
        self.image = SimpleNamespace(folder=Path(kernel), manifest=SimpleNamespace(build_id=kernel))
        self.kernel, self.ran, self.attempts, self.start = kernel, [], 0, None

    def unit(self, plan):
        return "cycles"

    def ready_for(self, plans):
        setup = {"inventory_name": self.name}
        return Provenance(KernelInfo(release="1"), {}, {"kernel": self.kernel}, setup=setup)

    def use(self, work):
        self.work = work
        return nullcontext(self)

    def attempt(self):
        boot = self.work.waiting[0]
        self.attempts += 1
        if self.start and self.attempts == 1:
            self.start.wait(60)
        match self.script.get(self.attempts):
            case "hang":
                return Lost("it hung", boot)
            case "stop":
                signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)
                assert self.work.stop.wait(60)
                return None
        self.work.started(boot)
        boot.raw.write_bytes(stream_of(boot.plan, self.speed, **self.facts))
        self.ran.append(boot.title)
        self.work.ended(boot, read_outcome(boot.raw, 1, None, str))
        return None


class ScriptedRack(Rack):
    def __init__(self, *boards):
        super().__init__(LOCKS, Path("hosts"), None, ImageChoice(), None, None)
        self._boards = list(boards)

    def machines(self):
        return self._boards


def run(tmp_path, *boards, catalogue=LOCKS, request=SHARED):
    """No board starts before each has something to run."""
    start = threading.Barrier(len(boards))
    for board in boards:
        board.start = start if catalogue is LOCKS else None
    return measure(request, ScriptedRack(*boards), tmp_path, catalogue)


def assert_whole_and_balanced(folder):
    """Each job once, on the board that the manifest names, and as many of each variant there."""
    opened, jobs = open_run(folder.board("pi").path), Counter()
    for boot in opened.manifest.boots:
        for job in Bundle(opened.folder.path / boot.raw):
            if job.role == "measure":
                assert job.records[0].values.tolist() == [int(boot.board.removeprefix("pi-"))]
                jobs[boot.board, job.variant] += 1
        assert boot.complete and boot.console == f"members/{boot.board}/console/board.log"
    assert all(jobs[board, "futex"] == jobs[board, "detfutex"] for board, _ in list(jobs))
    assert [series.runs["0"].n for series in opened.store.series()] == [SETS, SETS]


def test_boards_of_one_type_give_one_run_and_one_report(tmp_path):
    boards = Scripted("pi-1", 1), Scripted("pi-2", 2), Scripted("bone-3", 3, kind="bone")
    done = run(tmp_path / "results", *boards)
    assert done.manifest.complete, done.manifest.errors
    members = {name: state.members for name, state in done.manifest.boards.items()}
    assert members == {"pi": ["pi-1", "pi-2"], "bone": ["bone-3"]}
    assert list(done.manifest.hosts) == [board.name for board in boards]
    assert boards[0].ran and boards[1].ran
    assert sorted(boards[0].ran + boards[1].ran) == sorted(boards[2].ran)
    assert_whole_and_balanced(done.folder)
    page = write_report(done.folder.path, tmp_path / "reports", LOCKS)
    ledgers = {
        p.parent.name: json.loads(p.read_text()) for p in page.parent.glob("*/*/claims.json")
    }
    assert {name: each["complete"] for name, each in ledgers.items()} == {"pi": True, "bone": True}
    assert "pooled: pi-1, pi-2" in (page.parent / "boards/pi/index.html").read_text()


def test_without_sharing_each_board_runs_everything(tmp_path):
    boards = Scripted("pi-1", 1), Scripted("pi-2", 2)
    done = run(tmp_path, *boards, request=Request("paper"))
    assert list(done.manifest.boards) == ["pi-1", "pi-2"]
    assert boards[0].ran == boards[1].ran and len(boards[0].ran) == 2 * SETS


def test_a_board_that_fails_gives_its_whole_batch_to_another(tmp_path):
    well, failing = Scripted("pi-1", 1), Scripted("pi-2", 2, {2: "hang"})
    done = run(tmp_path, well, failing)
    assert len(failing.ran) == 1 and failing.ran[0] in well.ran
    assert_whole_and_balanced(done.folder)
    state = done.manifest.boards["pi"]
    assert state.incidents == ["pi-2: it hung. No retry is left. The other boards ran its share"]
    assert not state.error and not done.manifest.complete


def test_an_idle_board_takes_over_and_is_not_touched_before(tmp_path):
    boards = [Scripted(f"pi-{n}", n) for n in (1, 2)]
    one_batch = catalogue_of(task_sets(1, seconds=1))
    assert run(tmp_path / "a", *boards, catalogue=one_batch).manifest.complete
    assert sorted(hasattr(board, "work") for board in boards) == [False, True]
    boards = [Scripted(f"pi-{n}", n, {1: "hang"}) for n in (1, 2)]
    error = run(tmp_path / "b", *boards, catalogue=one_batch).manifest.boards["pi"].error
    assert error == "pi-1: it hung. No retry is left; pi-2: it hung. No retry is left"


@pytest.mark.parametrize("second", ["carries on", "is dead"])
def test_a_shared_run_is_resumed(tmp_path, monkeypatch, second):
    done = run(
        tmp_path, Scripted("pi-1", 1, {1: "hang"}), before := Scripted("pi-2", 2, {4: "stop"})
    )
    assert done.interrupted and done.manifest.boards["pi"].error.endswith(INTERRUPTED)
    assert sum(s.runs["0"].n for s in open_run(done.folder.board("pi").path).store.series()) == 3
    boards = Scripted("pi-1", 1), Scripted("pi-2", 2, {1: "hang"} if second == "is dead" else {})
    monkeypatch.setattr("futexlab.run.measure.reopen_target", lambda *_: ScriptedRack(*boards))
    assert resume(done.folder.path, LOCKS).manifest.complete == (second == "carries on")
    assert_whole_and_balanced(done.folder)
    repeated = set(before.ran) & {*boards[0].ran, *boards[1].ran}
    assert repeated == ({before.ran[-1]} if second == "is dead" else set())


@pytest.mark.parametrize(("other", "words"), [({"cpus": 2}, "CPUs"), ({"kernel": "b"}, "images")])
def test_boards_that_differ_are_refused_before_any_is_touched(tmp_path, other, words):
    with pytest.raises(FutexlabError, match=f"pi-1 and pi-2 cannot share a run: .*{words} differ"):
        run(tmp_path, Scripted("pi-1", 1), Scripted("pi-2", 2, **other))
    assert not list(tmp_path.iterdir())


def test_boards_with_different_processors_fail_the_run(tmp_path):
    done = run(tmp_path, Scripted("pi-1", 1, cpu_model="old"), Scripted("pi-2", 2, cpu_model="new"))
    assert not done.manifest.complete and "the board's cpu_model is" in done.manifest.errors[0]


def test_only_a_rack_shares(tmp_path):
    with pytest.raises(FutexlabError, match="only the boards of a rack can share"):
        measure(SHARED, FakeBoard(), tmp_path, LOCKS)
