"""Boards that share a run. tests/pipeline/test_sharing.py has the cases that need no board."""

import pytest

from tests.pipeline.command import finish, run_eval, sample_counts
from tests.rack.helpers import HOLD, Holds, boot_id, inventory, on, only_run, start, wait_until

TYPE = "qemu-arm64"
THEN = f"case $(cat /proc/cmdline) in *test.hold*) {HOLD} ;; esac"


def share(rack, folder, **second):
    """Of three repetitions, board-2 is held in one while board-1 runs the others."""
    hosts = {"board-1": {}, "board-2": {"futexlab_kernel_arguments": "test.hold=1", **second}}
    path = inventory(rack, folder / "hosts.yml", hosts)
    return start(folder, path, THEN, "--share", "--repeats=3")


def finished(folder):
    return [boot for boot in only_run(folder).board(TYPE).manifest().boots if boot.complete]


def test_a_killed_shared_run_collects_each_boards_plan(rack, tmp_path):
    holds = Holds(rack, "board-2")
    with share(rack, tmp_path) as process:
        try:
            holds.wait_for(1, process)
            wait_until(lambda: len(finished(tmp_path)) == 2, process)
            wait_until(lambda: is_free(rack), process)
        finally:
            process.kill()
    on(rack, "board-2", "touch /tmp/go")
    done, booted = only_run(tmp_path), {name: boot_id(rack, name) for name in rack.names[:2]}
    status, output = run_eval(tmp_path, f"--resume={done.path}")
    assert status == 0 and f"{TYPE} (board-1, board-2): complete" in output, output
    boots = finished(tmp_path)
    assert sorted(boot.board for boot in boots) == ["board-1", "board-1", "board-2"]
    assert len({boot.boot_id for boot in boots}) == 3
    assert {boot.board: boot.boot_id for boot in boots} == booted
    assert all((done.board(TYPE).path / boot.console).stat().st_size for boot in boots)
    assert sample_counts(done.board(TYPE)) == {"demo": 9}


def is_free(rack):
    return on(rack, "board-1", "[ -e /etc/futexlab/lease ] || echo free") == "free"


@pytest.mark.exhaustive
def test_a_board_that_dies_gives_its_plan_to_the_other(rack, tmp_path):
    holds = Holds(rack, "board-2")
    with share(rack, tmp_path, futexlab_retries=0, futexlab_reconnect_seconds=5) as process:
        try:
            holds.wait_for(1, process)
            rack.power("board-2", "off")
            status, output = finish(process)
        finally:
            process.kill()
            rack.power("board-2", "cycle")
    rack.wait_for("board-2")
    (incident,) = only_run(tmp_path).manifest().boards[TYPE].incidents
    assert status == 1 and incident.startswith("board-2: ") and "ran its share" in incident, output
    assert [boot.board for boot in finished(tmp_path)] == ["board-1"] * 3
    assert sample_counts(only_run(tmp_path).board(TYPE)) == {"demo": 9}
