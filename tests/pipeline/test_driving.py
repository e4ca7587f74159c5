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

from futexlab.cli.main import main
from futexlab.model.plan import Plan
from futexlab.run.driving import INTERRUPTED, Assignment, drive
from futexlab.targets.base import Driver, Lost
from futexlab.targets.outcome import Boot, Outcome
from tests.pipeline.command import DEMO, finish, only_run, run_eval, sample_counts, start_eval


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
