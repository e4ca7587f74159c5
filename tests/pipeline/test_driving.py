"""The one orchestrator: retries and Ctrl-C with a scripted board, and resuming on the host."""

import shlex
import shutil
import signal
import threading
import time
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from futexlab.catalogue import load_catalogue
from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.model.experiment import PROGRAM
from futexlab.model.plan import Plan
from futexlab.model.request import Request
from futexlab.results.bundle import frame
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import BoardInfo, KernelInfo
from futexlab.results.normalise import open_run
from futexlab.run.driving import INTERRUPTED, Assignment, drive
from futexlab.run.ledger import Ledger
from futexlab.run.measure import measure, resume
from futexlab.targets.base import Driver, Lost, Provenance
from futexlab.targets.collector import Collector
from futexlab.targets.local import LocalTarget
from futexlab.targets.outcome import Boot, Outcome
from futexlab.targets.session import STREAM, Session
from tests.pipeline.command import DEMO, finish, only_run, run_eval, sample_counts, start_eval
from tests.pipeline.demo.experiments.demo import samples


class Scripted(Driver):
    """A board, its driver and its ledger in one. It hangs in the plans named in ``hangs``."""

    def __init__(self, name, hangs=(), retries=1):
        self.name, self.hangs, self.retries = name, list(hangs), retries
        self.log = []
        boots = [Boot(title, Plan(()), None, None) for title in "abc"]
        self.work = Assignment(self, None, boots, self)

    def use(self, work):
        return nullcontext(self)

    def attempt(self):
        boot = self.work.waiting[0]
        if boot.title in self.hangs:
            self.hangs.remove(boot.title)
            return Lost(f"it hung in {boot.title}", boot)
        self.work.ended(boot, Outcome(0))
        return None

    def recover(self):
        return "It was power cycled"

    def ended(self, boot, outcome):
        self.log.append(boot.title)

    def note_incident(self, incident):
        self.log.append(incident)


def test_a_lost_board_is_retried_with_its_plan_last_and_spoils_no_other():
    boards = [Scripted("once", "a"), Scripted("always", "aaa"), Scripted("well")]
    drive("rack", [board.work for board in boards], threading.Event())
    incident = "it hung in a. It was power cycled"
    assert [board.log for board in boards] == [[incident, *"bca"], [incident, *"bc"], [*"abc"]]
    assert [board.work.error for board in boards] == [None, "it hung in a. No retry is left", None]


def test_a_stopped_board_is_not_retried():
    board, stop = Scripted("only", "a"), threading.Event()
    stop.set()
    drive("rack", [board.work], stop)
    assert (board.log, board.work.error) == ([], INTERRUPTED)


def records(repetition, *inside, ended=True):
    job = {"role": "measure", "experiment": "demo", "variant": "shell", "repetition": repetition}
    return b"".join(
        [
            frame({"kind": "begin", "format": 1}),
            frame({"kind": "job", "program": "sh", "part": "", **job}),
            *inside,
            samples(10, 20, 30),
            frame({"kind": "done", "status": "ok", "reason": ""}),
            frame({"kind": "end"}) * ended,
        ]
    )


class Recorded(LocalTarget):
    """Each boot hands over a job's records. With ``cut`` they break off, and Ctrl-C comes."""

    name, has_variants, why_no_probe = "recorded", False, "needs the futexlab kernel's probe"

    def __init__(self, results):
        self.board = BoardInfo(name=self.name, cpus=1, emulated=True, takes_turns=False)
        self.built = Provenance(KernelInfo(release="1"), {"qemu": "7"}, {})
        self.results, self.catalogue = results, load_catalogue(DEMO)
        self.cut, self.inside = False, ()

    def unit(self, plan):
        return "ns"

    def prepare(self):
        return self.built

    def launch_command(self, plan, scratch, console):
        stream = records(plan.tasks[0].repetition, *self.inside, ended=not self.cut)
        (scratch / STREAM).write_bytes(stream)
        if self.cut:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)
        return ["sleep", "600"] if self.cut else ["true"]

    @property
    def run(self):
        return RunFolder(next(self.results.iterdir()))

    def begin(self, repeats=1):
        request = Request(experiments=("demo",), repeats=repeats)
        return measure(request, self, self.results, self.catalogue).manifest

    def resume(self):
        self.cut, self.inside = False, ()
        return resume(self.run.path, self.catalogue).manifest


@pytest.fixture
def recorded(tmp_path, monkeypatch):
    target = Recorded(tmp_path / "results")
    monkeypatch.setattr("futexlab.run.measure.reopen_target", lambda *_: target)
    return target


def fail(*_):
    raise BrokenPipeError(32, "Broken pipe")


def test_a_run_is_closed_when_its_terminal_has_gone(recorded, monkeypatch):
    monkeypatch.setattr("futexlab.support.progress.say", lambda text: "done in" in text and fail())
    with pytest.raises(BrokenPipeError):
        recorded.begin()
    assert recorded.run.manifest().complete


def test_a_bug_in_a_boards_thread_is_the_runs_error(recorded):
    recorded.inside = ["not bytes"]
    with pytest.raises(TypeError):
        recorded.begin()
    assert recorded.run.manifest().stopped_because.startswith("TypeError")
    assert recorded.resume().errors == []


def test_a_full_disk_stops_the_run_and_its_boot_is_repeated(recorded, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Session, "_disk_is_full", lambda _: True)
        patch.setattr(signal, "pthread_kill", lambda *_: None)
        recorded.cut = True
        assert "No space left" in recorded.begin(repeats=2).stopped_because
    assert recorded.resume().complete


def test_a_resume_that_gets_nowhere_loses_nothing(recorded, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "ended", fail)  # As a kill would, just after the last record.
        recorded.begin()
    before = open_run(recorded.run.path).summary()
    with monkeypatch.context() as patch:
        patch.setattr(Recorded, "use", fail)
        assert not recorded.resume().complete
    assert open_run(recorded.run.path).summary() == before
    assert recorded.resume().complete


def test_a_failed_check_outlasts_the_repeat_of_its_boot(recorded):
    check = {"kind": "check", "variant": "shell", "name": "exclusion", "outcome": "failed"}
    recorded.cut, recorded.inside = True, [frame(check | {"detail": "two holders"})]
    recorded.begin()
    resume(recorded.run.path, recorded.catalogue)
    manifest = recorded.resume()
    assert not manifest.complete and len(manifest.errors) == 1
    assert "failed the check exclusion" in manifest.errors[0]


def test_a_repeated_boot_starts_its_traces_anew(tmp_path):
    piece = frame({"kind": "file", "path": "channel0"}, b"events")
    (tmp_path / STREAM).write_bytes(records(0, piece))
    for _ in range(2):
        Collector(tmp_path / STREAM, tmp_path / "raw", tmp_path / "traces").collect()
    assert (tmp_path / "traces/001/kernel/channel0").read_bytes() == b"events"


def test_resuming_a_complete_run_changes_nothing(recorded):
    before = recorded.begin()
    assert before.complete and recorded.resume() == recorded.run.manifest() == before


@pytest.mark.parametrize("what", ["kernel release", "cpus", "qemu"])
def test_a_run_is_not_resumed_on_another_system(recorded, what):
    recorded.cut = True
    recorded.begin()
    recorded.board.cpus += what == "cpus"
    recorded.built.kernel.release += "+" * (what == "kernel release")
    recorded.built.versions["qemu"] += "+" * (what == "qemu")
    with pytest.raises(FutexlabError, match=f"since the run began: {what}$"):
        recorded.resume()


def test_a_run_of_a_users_program_is_not_resumed(recorded):
    recorded.cut = True
    manifest = recorded.begin()
    manifest.request = Request(experiments=(PROGRAM,))
    manifest.write(recorded.run.manifest_path)
    with pytest.raises(FutexlabError, match="`futexlab run` made it"):
        recorded.resume()


@pytest.fixture(scope="module", params=[signal.SIGTERM, signal.SIGKILL], ids=["stopped", "killed"])
def cut_short(request, tmp_path_factory):
    """A run on the host that ended in the second of its three repetitions."""
    folder = tmp_path_factory.mktemp("cut-short")
    runs = shlex.quote(str(folder / "runs"))
    then = f"echo >>{runs}; [ $(wc -l <{runs}) != 2 ] || sleep 600"
    choice = "--target=host", "--experiments=demo", "--repeats=3", f"--set=demo.then={then}"
    with start_eval(folder, *choice) as process:
        deadline, counted = time.monotonic() + 600, folder / "runs"
        while not counted.exists() or counted.read_text() != "\n\n":
            if process.poll() is not None:
                output = finish(process)[1]
                assert "no permission" in output, output
                pytest.skip("needs real-time priorities")
            assert time.monotonic() < deadline
            time.sleep(0.05)
        process.send_signal(request.param)
        output = finish(process)[1]
    run = only_run(folder)
    assert (f"eval --resume results/{run.name} --with" in output) == (
        request.param == signal.SIGTERM
    )
    assert not run.manifest().complete
    return SimpleNamespace(folder=folder, run=run, counted=counted)


def test_a_run_is_resumed_only_with_the_folder_that_it_began_with(cut_short, tmp_path):
    changed = shutil.copytree(DEMO, tmp_path / "demo")
    (changed / "experiments" / "more.py").touch()
    before = cut_short.run.manifest_path.read_bytes()
    for words, message in [
        ([], "began with the folder demo"),
        ([f"--with={changed}"], "has changed since"),
        ([f"--with={DEMO}", "--target=rack"], "is a run on host, not on rack"),
        ([f"--with={DEMO}", "--seed=2"], "takes no --seed"),
    ]:
        resume = "eval", f"--resume={cut_short.run.path}", f"--reports={tmp_path}"
        done = CliRunner().invoke(main, [*resume, *words])
        assert done.exit_code == 1 and message in done.stderr
    assert cut_short.run.manifest_path.read_bytes() == before


def test_a_run_is_not_resumed_with_other_programs(cut_short, tmp_path):
    copy = shutil.copytree(cut_short.run.path, tmp_path / "run", ignore=lambda *_: ["samples"])
    manifest = cut_short.run.manifest()
    manifest.checksums["fl-runner"] = "0" * 64
    manifest.write(copy / "manifest.json")
    done = CliRunner().invoke(main, ["eval", f"--resume={copy}", f"--with={DEMO}"])
    assert done.exit_code == 1 and "changed since the run began: fl-runner" in done.stderr


def test_a_resumed_run_repeats_only_what_did_not_end(cut_short):
    status, output = run_eval(cut_short.folder, f"--resume={cut_short.run.path}")
    manifest = cut_short.run.manifest()
    assert status == 0 and manifest.complete and manifest.errors == [], output
    assert sample_counts(cut_short.run) == {"demo": 9}
    assert cut_short.counted.read_text().count("\n") == 4
