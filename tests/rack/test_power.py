"""Boards that are off or silent when a run begins."""

import os
import signal

import pytest
import yaml

from futexlab.targets.rack.locks import board_lock
from tests.pipeline.command import sample_counts
from tests.rack.helpers import inventory, only_run, run

NAME = "board-2"
IMPATIENT = {"futexlab_reconnect_seconds": 0, "futexlab_power_on_command": ""}


def switch(rack, state):
    board = yaml.safe_load(rack.inventory.read_text())["all"]["hosts"][NAME]
    return board["futexlab_power_command"].removesuffix("cycle") + state


def night(rack, folder, settings, *arguments):
    folder.mkdir(exist_ok=True)
    hosts = inventory(rack, folder / "hosts.yml", {NAME: settings})
    status, output = run(folder, hosts, "true", *arguments)
    return status, output, only_run(folder).board(NAME)


def test_a_board_that_is_kept_off_is_switched_on_and_off_and_boots_for_each_repetition(
    rack, tmp_path
):
    rack.power(NAME, "off")
    settings = {f"futexlab_power_{state}_command": switch(rack, state) for state in ("on", "off")}
    arguments = "--repeats=2", "--experiments=demo,demo-other"
    try:
        status, output, folder = night(rack, tmp_path, settings, *arguments)
        assert status == 0 and not rack.emulator(NAME).pid(), output
    finally:
        rack.power(NAME, "on")
    boots = folder.manifest().boots
    assert len(boots) == 4 and len({boot.boot_id for boot in boots}) == 2
    assert len({(boot.repetition, boot.boot_id) for boot in boots}) == 2
    assert not any("shared a boot" in note for note in folder.manifest().notes)
    rack.wait_for(NAME)


@pytest.mark.exhaustive
def test_with_a_power_cycle_alone_it_is_started_once_any_lease_would_have_expired(rack, tmp_path):
    rack.power(NAME, "off")
    settings = IMPATIENT | {"futexlab_lease_seconds": 90, "futexlab_boot_seconds": 90}
    status, output, folder = night(rack, tmp_path, settings | {"futexlab_retries": 0})
    assert status == 0 and "futexlab_power_on_command saves the wait" in output, output
    assert sample_counts(folder) == {"demo": 3}
    manifest = folder.manifest()
    assert (manifest.finished - manifest.started).total_seconds() > 90


def test_a_silent_board_that_shows_life_is_cycled_only_if_nobody_else_can_have_it(rack, tmp_path):
    """Frozen, it accepts connections and says nothing, as under another's real-time load."""
    frozen = rack.emulator(NAME).pid()
    os.kill(frozen, signal.SIGSTOP)
    brief = IMPATIENT | {"futexlab_lease_seconds": 1, "futexlab_boot_seconds": 1}
    status, output, _ = night(rack, tmp_path / "shared", brief)
    assert status == 1 and "Another controller may be measuring on it" in output
    assert rack.emulator(NAME).pid() == frozen

    status, output, folder = night(rack, tmp_path / "own", IMPATIENT | {"futexlab_exclusive": True})
    assert status == 0 and rack.emulator(NAME).pid() != frozen, output
    assert any("was power cycled" in note for note in folder.manifest().notes)


def test_by_default_only_the_user_can_reach_the_lock(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with board_lock("", "board:22", "Ada"):
        (lock,) = tmp_path.rglob("*.lock")
    assert [path.stat().st_mode & 0o077 for path in (lock, lock.parent)] == [0, 0]
