"""Notifications, the lock, and nights that go wrong while nobody watches."""

import json
import os
import signal
import subprocess
import sys
import time
from datetime import datetime, timedelta

import pytest

from futexlab.nightly import measuring, notifying
from futexlab.nightly.folder import BusyError
from futexlab.support import assets

HOSTILE = "$(touch owned); `touch owned` \"'; touch owned \x1b[2J <script>"


def an_hour_ago():
    return f"{datetime.now() - timedelta(hours=1):%H:%M}"


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_boards_words_reach_the_command_as_text(lab):
    lab.night("--notify", f"{lab.recorder}; env >variables", error=HOSTILE)
    assert HOSTILE.replace("\x1b", "\N{REPLACEMENT CHARACTER}") in lab.told[0]
    assert not (lab.path / "owned").exists()
    variables = (lab.path / "variables").read_text().splitlines()
    expected = {"STATUS": "failure", "NIGHT": lab.names[0], "PAGE": lab.folder.page}
    assert {f"NIGHTLY_{name}={value}" for name, value in expected.items()} <= set(variables)


@pytest.mark.parametrize(
    ("command", "limit", "cause"),
    [("echo no route; exit 7", 300, "status 7:\nno route"), ("sleep 600", 0.2, "took over")],
)
def test_a_message_that_does_not_get_out_is_sent_later_and_once(
    lab, monkeypatch, command, limit, cause
):
    lab.night()
    with monkeypatch.context() as patch:
        patch.setattr(notifying, "LIMIT_SECONDS", limit)
        outcome = lab.night("--notify", command, slower={"pcp": 1.1})
    assert outcome.exit_code == 2 and cause in outcome.output
    for _ in range(2):
        assert lab.night("--due", an_hour_ago()).exit_code == 0
    assert len(lab.names) == 2 and len(lab.told) == 1 and "regression" in lab.told[0]


@pytest.mark.parametrize(
    ("script", "arguments", "cause"),
    [
        ("echo noise; echo Error: no compiler; exit 1", [], "status 1:\nError: no compiler"),
        ("kill -KILL $$", [], "killed by signal 9"),
        ("true", [], "left no run"),
        ("sleep 600", ["--time-limit", "1s"], "stopped at the time limit of 1 s"),
        ("touch measured", ["--before", "echo conflict; false"], "--before command ended"),
    ],
)
def test_a_night_without_a_run_is_a_failure(lab, monkeypatch, script, arguments, cause):
    monkeypatch.setattr(measuring, "EVAL", ("sh", "-c", script, "eval"))
    assert lab.call("--notify", lab.recorder, *arguments).exit_code == 2
    assert cause in lab.told[0] and not (lab.path / "measured").exists()
    assert lab.state.nights[0].finished


def test_a_bug_in_judging_is_a_failure_and_no_regression(lab, monkeypatch):
    lab.night()
    monkeypatch.setattr("futexlab.nightly.judging.judge_all", lambda *_: 1 / 0)
    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        lab.night()
    assert (
        "failure" in lab.told[0] and lab.state.boards["qemu-arm64"].last_good.name == lab.names[0]
    )


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:100], "is damaged"),
        (lambda text: json.dumps({"format": 2, "nights": 0}), "newer futexlab"),
        (lambda text: text.replace('"run": "', '"run": "../'), "leads out of the folder"),
        (None, "has nights but no state.json"),
    ],
)
def test_a_bad_state_is_reported_and_left_alone(lab, spoil, cause):
    lab.night()
    path = lab.folder.state_path
    text = spoil(path.read_text()) if spoil else None
    path.write_text(text) if text else path.unlink()
    outcome = lab.night()
    assert outcome.exit_code == 2 and cause in outcome.output and cause in lab.told[0]
    assert (path.read_text() if path.exists() else None) == text
    path.with_name("state.json.old").rename(path)
    assert lab.night(slower={"pcp": 1.1}).exit_code == 1


def test_somebody_elses_page_is_not_overwritten(lab):
    (lab.path / "index.html").write_text("mine")
    assert "not a history page" in lab.night("--folder", ".").output


def is_free(folder):
    try:
        with folder.locked():
            return True
    except BusyError:
        return False


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_nights_never_overlap_and_one_that_is_cut_off_is_made_up_for(lab, how):
    # Like the real one, this eval takes its time to wind down.
    script = "trap 'touch stopping' TERM; touch began; until [ -e go ]; do sleep 0.1; done"
    program = (
        "from futexlab.cli.main import main; from futexlab.nightly import measuring; "
        f"measuring.EVAL = ('sh', '-c', {script!r}, 'eval'); main()"
    )
    due = ["--due", an_hour_ago()]
    first = subprocess.Popen(
        [sys.executable, "-c", program, "nightly", "--notify", lab.recorder, *due],
        env=os.environ | {"PYTHONPATH": str(assets.root())},
    )
    try:
        wait_for((lab.path / "began").exists)
        second = lab.night()
        assert second.exit_code == 3 and f"process {first.pid}" in second.output
        assert lab.call("--pin", "latest").exit_code == 3
        first.send_signal(how)
        if how == signal.SIGKILL:
            first.wait(300)
        wait_for((lab.path / "stopping").exists)
        assert lab.night(*due).output == "" and len(lab.names) == 1
    finally:
        (lab.path / "go").touch()
        first.wait(300)
    wait_for(lambda: is_free(lab.folder))

    assert lab.night(*due).exit_code == 0
    assert [night.status for night in lab.state.nights] == ["failure", "good"]
    (message,) = lab.told
    assert ("was killed" if how == signal.SIGKILL else "was interrupted") in message
