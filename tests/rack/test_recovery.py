"""Boards that die or hang, and controllers that are killed or meet each other."""

import pytest

from tests.pipeline.command import finish, run_eval, sample_counts
from tests.rack.helpers import HOLD, Holds, boot_id, inventory, on, only_run, run, start


def test_a_killed_and_a_hung_board_are_power_cycled_while_the_other_finishes(rack, tmp_path):
    hosts = {
        "board-1": {
            "futexlab_kernel_arguments": "test.hold=1",
            "futexlab_reconnect_seconds": 5,
        },
        "board-2": {
            "futexlab_kernel_arguments": "test.hang=1",
            "futexlab_reconnect_seconds": 5,
            "futexlab_hang_seconds": 10,
            "futexlab_retries": 1,
        },
        "board-3": {},
    }
    then = (
        f"case $(cat /proc/cmdline) in *test.hold*) {HOLD} ;; "
        "*test.hang*) kill -STOP $PPID; while :; do echo chatter; sleep 1; done ;; esac"
    )
    holds, hung = Holds(rack, "board-1"), rack.emulator("board-2").pid()
    process = start(tmp_path, inventory(rack, tmp_path / "hosts.yml", hosts), then)
    with process:
        try:
            holds.wait_for(1, process)
            rack.power("board-1", "off")
            holds.wait_for(2, process)
            on(rack, "board-1", "touch /tmp/go")
            status, output = finish(process)
        finally:
            process.kill()

    assert status == 1, output
    done = only_run(tmp_path)
    killed, stuck, healthy = done.manifest().boards.values()
    assert len(killed.incidents) == 1 and killed.error is None and not killed.complete
    assert "does not answer" in killed.incidents[0] and "was power cycled" in killed.incidents[0]
    assert sample_counts(done.board("board-1")) == {"demo": 3}
    assert len(stuck.incidents) == 1 and "it hung" in stuck.incidents[0]
    assert "it hung" in stuck.error and "No retry is left" in stuck.error
    assert rack.emulator("board-2").pid() != hung
    assert healthy.complete and sample_counts(done.board("board-3")) == {"demo": 3}

    banner = (tmp_path / "reports" / done.name / "index.html").read_text().split("<nav")[0]
    assert "not green" in banner and "board-1: during" in banner and "board-2: during" in banner
    assert "board-3" not in banner
    assert not (tmp_path / "results" / "latest").exists()
    rack.power("board-2", "cycle")
    rack.wait_for("board-2")


def test_a_live_run_keeps_its_board_and_a_killed_one_is_resumed(rack, tmp_path):
    hosts = inventory(
        rack, tmp_path / "hosts.yml", {"board-1": {}}, futexlab_boot_each_repetition=False
    )
    # The second repetition is held. Its jobs may not run twice.
    then = f"echo >>/tmp/runs; [ $(wc -l </tmp/runs) != 2 ] || {{ {HOLD}; }}"
    holds = Holds(rack, "board-1")
    with start(tmp_path, hosts, then, "--repeats=3") as first:
        try:
            holds.wait_for(1, first)
            booted, done = boot_id(rack, "board-1"), only_run(tmp_path)
            holder = f"it is leased to the run {done.name} (process {first.pid}"
            status, output = run(tmp_path / "second", hosts)
            assert status == 1 and f"board-1: {holder}" in output
            status, output = run_eval(tmp_path, f"--resume={done.path}")
            assert status == 1 and "is still going" in output
        finally:
            first.kill()

    # Now only the board knows of the lease, as it would for a run on another controller.
    status, output = run(tmp_path / "third", hosts)
    assert status == 1 and holder in output and "which is measuring" in output
    assert not done.manifest().complete

    on(rack, "board-1", "touch /tmp/go")
    status, output = run_eval(tmp_path, f"--resume={done.path}")
    assert status == 0, output
    manifest = done.board("board-1").manifest()
    assert done.manifest().complete and sample_counts(done.board("board-1")) == {"demo": 9}
    assert [boot.boot_id for boot in manifest.boots] == [booted] * 3
    assert on(rack, "board-1", "wc -l </tmp/runs") == "3"
    assert any(note.startswith("The repetitions shared a boot") for note in manifest.notes)
    assert "During demo (repetition 1), an SSH login disturbed the board." in manifest.notes
    assert [bool(boot.conditions.logins) for boot in manifest.boots] == [False, True, False]


@pytest.mark.exhaustive
def test_a_kernel_that_warned_is_replaced_and_a_panic_is_quoted(rack, tmp_path):
    hosts = {
        "board-1": {"futexlab_kernel_arguments": "test.panic=1", "futexlab_retries": 0},
        "board-2": {"futexlab_boot_each_repetition": False},
    }
    then = (
        "if grep -q test.panic /proc/cmdline; then echo 2 >/proc/sys/vm/panic_on_oom; "
        "echo 1000000 >/proc/sys/vm/min_free_kbytes; tail /dev/zero; fi; "
        "echo 'WARNING: planted' >/dev/kmsg"
    )
    status, output = run(tmp_path, inventory(rack, tmp_path / "h.yml", hosts), then, "--repeats=2")
    done = only_run(tmp_path)
    panicked, warned = done.manifest().boards.values()
    assert status == 1 and "Kernel panic - not syncing" in panicked.error, output
    assert warned.incidents == [] and warned.error is None
    assert output.count("the kernel reported: WARNING: planted") == 2
    assert len({boot.boot_id for boot in done.board("board-2").manifest().boots}) == 2
    assert sample_counts(done.board("board-2")) == {"demo": 6}
    rack.wait_for("board-1")
