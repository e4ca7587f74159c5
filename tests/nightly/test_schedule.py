"""When a night is due, and the files for systemd and cron. Nothing here installs them."""

import json
import os
import shutil
import subprocess
import sys
import time as clock
from datetime import UTC, datetime, time, timedelta

import pytest

from futexlab.nightly.due import is_due, missed
from futexlab.nightly.state import State

ODD = 'my 100% "lab" $HOME\'s; x'


@pytest.fixture
def berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        clock.tzset()
        yield
    clock.tzset()


def tick(state, first, hours, at=time(2), cut_off=False):
    """Ask every half hour. Returns the local times at which nights began, and the nights missed."""
    began = []
    for step in range(2 * hours):
        now = first.astimezone(UTC) + step * timedelta(minutes=30)
        if is_due(state, at, now):
            began.append((f"{now.astimezone():%d %H:%M}", missed(state, at, now)))
            state.begin(now, "1").cut_off = cut_off
    return began


def scheduled(*when):
    return State(scheduled=datetime(*when).astimezone())


def test_downtime_is_made_up_for_by_one_night(berlin):
    state = scheduled(2026, 6, 1, 15)
    assert tick(state, datetime(2026, 6, 1, 15), 48) == [("02 02:00", 0), ("03 02:00", 0)]
    assert tick(state, datetime(2026, 6, 7, 9, 30), 24) == [("07 09:30", 3), ("08 02:00", 0)]


@pytest.mark.parametrize("at", [time(0), time(2), time(2, 30)])
@pytest.mark.parametrize("day", [(2026, 3, 27), (2026, 10, 23)])
def test_a_change_of_the_clocks_neither_skips_nor_doubles_a_night(berlin, day, at):
    began = tick(scheduled(*day, 12), datetime(*day, 12), 96, at)
    assert [(int(when[:2]), lost) for when, lost in began] == [
        (day[2] + n, 0) for n in (1, 2, 3, 4)
    ]


def test_a_night_that_keeps_being_killed_is_tried_twice(berlin):
    began = tick(scheduled(2026, 6, 1, 15), datetime(2026, 6, 1, 15), 24, cut_off=True)
    assert began == [("02 02:00", 0), ("02 02:30", 0)]


def test_a_night_from_the_future_holds_up_nothing(berlin):
    state = scheduled(2026, 6, 1, 15)
    state.begin(datetime(2036, 1, 1, tzinfo=UTC), "1")
    assert tick(state, datetime(2026, 6, 1, 15), 24) == [("02 02:00", 0)]


def test_a_scheduled_night_says_how_many_were_missed(lab):
    at = f"{datetime.now() - timedelta(hours=6):%H:%M}"
    lab.call("--schedule", at)
    assert lab.night("--due", at).output == "" and not lab.names
    lab.folder.save(State(scheduled=datetime.now(UTC) - timedelta(days=3)))
    assert "Nights missed before this one: 2." in lab.night("--due", at).output


@pytest.fixture
def schedule(lab, monkeypatch):
    """Written for a Python that only records how it is called."""
    python = lab.path / "python"
    record = (
        "import json, os, sys; print(json.dumps([os.getcwd(), dict(os.environ), sys.argv[1:]]))"
    )
    python.write_text(f"#!{sys.executable}\nimport sys; sys.stdout = sys.stderr\n{record}\n")
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setenv("FUTEXLAB_HANG_SECONDS", "77")
    monkeypatch.setenv("LG_PROXY", "gate")
    options = ["--variants", "pcp,mpcp-du", "--tolerance", "0.5%", "--keep-days", "30"]
    outcome = lab.call("--schedule", "2:05", "--folder", ODD, "--notify", f"a\n{ODD}", *options)
    assert outcome.exit_code == 0, outcome.output
    return lab.path / ODD / "schedule"


def test_the_cron_line_repeats_the_command_word_for_word(lab, schedule):
    lines = [line for line in (schedule / "crontab").read_text().splitlines() if line[0] != "#"]
    (nightly, command), (hourly, same) = ((x.split()[:5], x.split(" ", 5)[5]) for x in lines)
    assert (" ".join(nightly), " ".join(hourly), same) == ("5 2 * * *", "35 * * * *", command)
    assert "%" not in command.replace(r"\%", "")
    as_cron = ["/bin/sh", "-c", command.replace(r"\%", "%")]
    ran = subprocess.run(as_cron, env={}, cwd="/", capture_output=True, check=True)
    where, variables, words = json.loads(ran.stderr)
    assert where == str(lab.path) and variables["FUTEXLAB_HANG_SECONDS"] == "77"
    assert variables["LG_PROXY"] == "gate"
    assert words == [
        *("-m", "futexlab", "nightly", "--variants=pcp", "--variants=mpcp-du", "--tolerance=0.5%"),
        *(f"--notify=a\n{ODD}", "--keep-days=30", f"--folder={schedule.parent}", "--due=02:05"),
    ]
    assert (schedule / "run.sh").stat().st_mode & 0o077 == 0


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_understands_the_units(lab, schedule):
    units = lab.path / "units"
    shutil.copytree(schedule, units)
    (timer,), (service,) = units.glob("*.timer"), units.glob("*.service")

    def verify(**variables):
        command = ["systemd-analyze", "verify", "--man=no", timer, service]
        ran = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        return ran.returncode, ran.stdout + ran.stderr

    status, said = verify()
    assert status == 0 and "futexlab" not in said
    understood = verify(SYSTEMD_LOG_LEVEL="debug")[1]
    assert "OnCalendar: *-*-* 02:05:00" in understood and "Persistent: yes" in understood
    # systemd prints the command quoted again. It turns $$ into $ only as it runs it.
    quoted = str(schedule / "run.sh").replace('"', r"\"").replace("$", r"\$\$")
    assert f'Command Line: /bin/sh "{quoted}"' in understood
    timer.write_text(timer.read_text().replace("02:05", "25:05"))
    assert "futexlab" in verify()[1]


def test_a_path_that_cron_would_split_is_refused(lab):
    outcome = lab.call("--schedule", "02:00", "--folder", "a\n* * * * * b")
    assert outcome.exit_code == 2 and "control character" in outcome.output
