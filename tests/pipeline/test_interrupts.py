"""Ctrl-C during the analysis, a kill, and what a resumed run remembers."""

import signal
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from futexlab.cli import _finish
from futexlab.cli.main import main
from futexlab.report import write_report
from futexlab.results.normalise import normalise
from futexlab.results.rack import RackFolder
from futexlab.run.measure import Measured
from tests.nightly.test_boards import rack_of
from tests.pipeline.command import finish, only_run, start_eval
from tests.synthetic import SyntheticRun


@pytest.fixture(autouse=True)
def _at_a_terminal(tmp_path, monkeypatch):
    """A shell makes its background jobs, which these tests may be, ignore SIGINT."""
    monkeypatch.chdir(tmp_path)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def call(*words):
    return CliRunner().invoke(main, ["eval", *words], catch_exceptions=False)


@pytest.mark.parametrize(
    ("before", "during", "reported"),
    [
        (False, [signal.SIGINT], True),
        (False, [signal.SIGTERM], True),
        (False, [signal.SIGINT, signal.SIGINT], False),
        (True, [signal.SIGINT], False),
    ],
)
def test_only_the_second_interrupt_skips_the_report(monkeypatch, before, during, reported):
    run = SyntheticRun(Path("results")).samples("a", "c", "m", [1])
    run.write()

    def interrupted_report(*arguments):
        for stop in during:
            signal.raise_signal(stop)
        return write_report(*arguments)

    monkeypatch.setattr(_finish, "write_report", interrupted_report)
    measured = Measured(run.folder, run.manifest, before)
    monkeypatch.setattr("futexlab.cli.eval.measure", lambda *_: measured)
    done = call("--target=host")
    assert done.exit_code == 130 and "incomplete" not in done.stderr
    assert Path("reports", run.folder.name, "index.html").exists() == reported
    assert ("To make it: futexlab report" in done.stderr) != reported
    assert Path("results/latest").samefile(run.folder.path)


@pytest.fixture
def rack_run(monkeypatch):
    """A run that has nothing left to do on its boards."""
    monkeypatch.setattr("futexlab.targets.rack.target.Rack.machines", lambda _: [])
    folder = RackFolder.open(rack_of(a={"repeats": 2})(Path("results")))
    manifest = folder.manifest()
    manifest.boards["a"].complete = True
    folder.write(manifest)
    return folder


def test_a_resumed_run_keeps_its_folder_of_reports(rack_run, tmp_path, monkeypatch):
    page = tmp_path / "mine" / rack_run.name / "index.html"
    assert call(f"--resume={rack_run.path}", "--reports=mine").exit_code == 0
    page.unlink()
    monkeypatch.chdir(tmp_path / "results")
    assert call(f"--resume={rack_run.path}").exit_code == 0
    assert page.exists() and not Path("reports").exists()


def test_a_damaged_run_is_not_resumed(rack_run):
    board = rack_run.board("a")
    normalise(board.path)
    board.raw_path("demo", 1).write_bytes(b"")
    before = rack_run.manifest_path.read_bytes()
    done = call(f"--resume={rack_run.path}")
    assert done.exit_code == 1 and "raw/demo.1.flr.zst is truncated" in done.stderr
    assert rack_run.manifest_path.read_bytes() == before


@pytest.mark.parametrize("target", ["host", "qemu-arm64"])
def test_a_killed_run_leaves_only_its_records(board, tmp_path, target):
    def wait_until(condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.1)

    def is_held():
        return any("now held\n" in log.read_text() for log in tmp_path.glob("results/*/*/*.log"))

    board(target)
    hold = "printf 'now %s\\n' held; " + ("sleep 600" if target == "host" else "halt -f")
    arguments = f"--target={target}", "--experiments=demo", f"--set=demo.then={hold}"
    process = start_eval(tmp_path, *arguments)
    try:
        wait_until(is_held)
        raw = only_run(tmp_path).path / "raw"
        # Were the machine to go down now, nothing large would stay.
        assert sum(path.lstat().st_size for path in raw.rglob("*")) < 100_000
    finally:
        process.kill()
    finish(process)
    wait_until(lambda: [path.name for path in raw.iterdir()] == ["demo.0.flr.zst"])
