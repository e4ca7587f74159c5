"""`futexlab rack doctor`: on the virtual rack, and on readings that it cannot give."""

import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.results.manifest import Conditions
from futexlab.results.records import Cpu, FinishedJob
from futexlab.run.checkup import judge
from futexlab.support.locks import locked
from futexlab.targets.outcome import Outcome
from tests.catalogue import CATALOGUE
from tests.rack.helpers import TIMEOUT_SECONDS, boot_id, inventory, roles
from tests.rack.test_power import switch

ROW = re.compile(r"([a-z -]+?)  +(ok|warning|FAILED|not checked)\b *(.*)")


def doctor(hosts):
    """Its exit status, and each board's outcome and text for each check."""
    command = [sys.executable, "-m", "futexlab", "rack", "doctor", f"--inventory={hosts}"]
    done = subprocess.run(
        command, cwd=hosts.parent, capture_output=True, text=True, timeout=TIMEOUT_SECONDS
    )
    print(done.stdout, done.stderr)
    boards = {}
    for block in done.stdout.strip().split("\n\n"):
        head, *lines = re.sub(r"\n +remedy: +", " Remedy: ", block).splitlines()
        rows = (ROW.fullmatch(line).groups() for line in lines)
        boards[head.split()[0]] = {check: (outcome, text) for check, outcome, text in rows}
    return done.returncode, boards


def failures(board):
    found = {check: text for check, (outcome, text) in board.items() if outcome == "FAILED"}
    assert all(" Remedy: " in text for text in found.values())
    return found


def test_a_sound_board_passes_and_the_faults_of_others_are_named(rack, tmp_path):
    hosts = {
        "board-1": {},
        "board-2": {
            "futexlab_power_command": "echo no such port >&2; false",
            "futexlab_console_command": "echo garbled; sleep 1000",
            "futexlab_kernel_arguments": "rtfutex.user_counter=0",
            "futexlab_disk": "/dev/sdz",
        },
        "board-3": {"ansible_ssh_private_key_file": "lost"},
    }
    emulator = rack.emulator("board-1").pid()
    status, boards = doctor(inventory(rack, tmp_path / "hosts.yml", hosts))
    sound, sick, keyless = boards.values()
    assert status == 1 and rack.emulator("board-1").pid() != emulator
    assert sound.pop("temperature") == ("not checked", "it has no sensor")
    assert {outcome for outcome, _ in sound.values()} == {"ok"} and len(sound) >= 8
    assert "1,000 MHz" in sound["counter"][1]
    assert list(failures(sick)) == ["power", "console", "counter", "disk"]
    assert "no such port" in sick["power"][1]
    assert "lost is missing" in failures(keyless)["set-up"]
    assert keyless["boot path"][0] == "not checked"


@pytest.mark.exhaustive
def test_a_leased_board_is_left_alone_and_a_broken_boot_path_is_found(
    rack, leased_by_hand, tmp_path
):
    leased = inventory(rack, tmp_path / "leased.yml", {"board-1": {}})
    assert roles(leased, "lease", futexlab_lease_holder="Ada")[0] == 0
    before = boot_id(rack, "board-1")
    hosts = {
        "board-1": {},
        "board-2": {
            "futexlab_power_command": "true",
            "futexlab_kernel_arguments": "nr_cpus=2",
            "futexlab_lock_folder": "/tmp",
        },
        "board-3": {"futexlab_mac": "52:54:00:00:00:ff", "futexlab_power_command": ""},
    }
    status, boards = doctor(inventory(rack, tmp_path / "hosts.yml", hosts))
    taken, small, lost = boards.values()
    assert status == 1 and boot_id(rack, "board-1") == before
    assert "leased to Ada" in failures(taken)["reachability"]
    assert "did not restart it" in failures(small)["power"]
    assert "it has 2 CPUs" in failures(small)["tuning"] and small["set-up"][0] == "warning"
    assert "next-server" in failures(lost)["boot path"] and lost["power"][0] == "warning"
    rack.power("board-2", "cycle")
    rack.wait_for("board-2")


@pytest.mark.exhaustive
def test_a_board_that_is_kept_off_passes_and_is_left_off(rack, tmp_path):
    rack.power("board-2", "off")
    settings = {f"futexlab_power_{state}_command": switch(rack, state) for state in ("on", "off")}
    status, boards = doctor(inventory(rack, tmp_path / "hosts.yml", {"board-2": settings}))
    was_off = not rack.emulator("board-2").pid()
    rack.power("board-2", "on")
    rack.wait_for("board-2")
    assert status == 0 and was_off and "switching off and on" in boards["board-2"]["power"][1]


@pytest.mark.exhaustive
def test_a_power_on_command_that_restarts_and_a_lock_that_cannot_be_opened(rack, tmp_path):
    (tmp_path / "file").touch()
    hosts = {
        "board-1": {"futexlab_lock_folder": str(tmp_path / "file")},
        "board-2": {"futexlab_power_on_command": switch(rack, "cycle")},
    }
    status, boards = doctor(inventory(rack, tmp_path / "hosts.yml", hosts))
    assert status == 1 and "Not a directory" in failures(boards["board-1"])["set-up"]
    assert "it restarted the board" in failures(boards["board-2"])["power"]


def test_two_doctors_do_not_share_their_logs(tmp_path):
    keyless = "ansible_ssh_private_key_file=lost futexlab_board=qemu-arm64"
    (tmp_path / "hosts").write_text(f"one ansible_host=127.0.0.1 {keyless}\n")
    command = ["rack", "doctor", f"--inventory={tmp_path}/hosts", f"--logs={tmp_path}"]
    with locked(tmp_path, print):
        assert "another rack doctor" in CliRunner().invoke(main, command).output
    assert "not ready for a night: one" in CliRunner().invoke(main, command).output


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, {}),
        ({"counter": 0, "slept": "failed"}, {"counter": "FAILED", "clock": "warning"}),
        ({"counter": 600_000}, {"clock": "FAILED"}),
        ({"counter": 4_218_000}, {"clock": "FAILED"}),
        ({"nominal": None}, {"clock": "warning"}),
        ({"source": "jiffies"}, {"clock": "FAILED"}),
        ({"slept": "failed"}, {"clock": "FAILED"}),
        ({"errors": ["load: the kernel reported: WARNING"]}, {"load": "FAILED"}),
        ({"celsius": 74}, {"temperature": "warning"}),
        ({"throttled": True}, {"temperature": "FAILED"}),
    ],
)
def test_the_readings_of_a_raspberry_pi(changes, expected):
    sound = {"counter": 1_499_000, "nominal": 1_500_000, "source": "arch_sys_counter", "errors": []}
    read = SimpleNamespace(**sound | {"slept": "ok", "celsius": 55, "throttled": False} | changes)
    cpus = [Cpu(0, read.counter, read.nominal)]
    jobs = [
        FinishedJob("", "", 0, read.slept, part="sleep", cpus=cpus),
        FinishedJob("", "", 0, part="load", cpus=cpus),
    ]
    facts = {"clocksource": read.source, "governor": "", "irq_cpus": "3", "irq_cpus_spare": "no"}
    conditions = Conditions(max_celsius=read.celsius, throttled=read.throttled)
    settings = SimpleNamespace(description=CATALOGUE.boards["raspberrypi4"], disk="")
    findings = judge(settings, Outcome(1, facts, jobs, read.errors, conditions=conditions))
    unsound = [finding for finding in findings if finding.status != "ok"]
    assert {finding.check: finding.status for finding in unsound} == expected
    assert all(finding.remedy for finding in unsound)
