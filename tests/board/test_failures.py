"""Real faults on a real boot: each gives a clear error, and no finished result is lost."""

import signal
import subprocess
import time
from pathlib import Path

import pytest

from futexlab.model.plan import Plan, Task
from futexlab.results.bundle import Bundle
from futexlab.run.oneoff import run_plans
from futexlab.targets.session import Timeout
from tests.pipeline.command import finish, only_run, run_eval, sample_counts, start_eval
from tests.pipeline.demo.experiments.demo import RECORDS, emit, samples

pytestmark = pytest.mark.concurrent

PANIC = "echo 2 >/proc/sys/vm/panic_on_oom; tail /dev/zero"


@pytest.fixture(autouse=True)
def _built(board):
    board()


def wait_until(condition):
    """The command may first have to wait for another test's build."""
    deadline = time.monotonic() + 900
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def emulators_in(folder):
    """Those that are alive, known by the path of their console log."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            words = path.read_bytes()
        except OSError:
            continue
        if words.startswith(b"qemu-system") and bytes(folder) in words:
            found.append(int(path.parent.name))
    return found


def assert_incomplete_but_kept(folder):
    run = only_run(folder)
    assert not run.manifest().complete
    assert sample_counts(run)["demo"] == 3
    assert (folder / "reports" / run.name / "index.html").is_file()
    assert not (folder / "results" / "latest").is_symlink()
    assert not emulators_in(folder)
    assert not list(run.path.rglob(".boot-*"))


def test_a_panic_is_named_and_spares_the_other_experiment(tmp_path):
    status, output = run_eval(tmp_path, "--experiments=demo,demo-other", f"--set=demo.then={PANIC}")
    assert status == 1
    assert "demo: Kernel panic - not syncing: Out of memory" in output
    assert_incomplete_but_kept(tmp_path)
    complete = {e.name: e.complete for e in only_run(tmp_path).manifest().experiments}
    assert complete == {"demo": False, "demo-other": True}


def test_a_board_that_loses_power_leaves_a_truncated_file(tmp_path):
    status, output = run_eval(tmp_path, "--experiments=demo", "--set=demo.then=poweroff -f")
    assert status == 1
    assert "stopped early" in output
    assert "truncated" in output
    assert_incomplete_but_kept(tmp_path)


def test_a_hung_board_is_given_up(board, monkeypatch):
    def timeout(plan, task):
        return Timeout(600, cpu_seconds=2 if task and task.argv[0] == "halt" else 60)

    monkeypatch.setattr(board(), "timeout", timeout)
    plan = Plan((Task(("true",), 1), Task(("halt", "-f"), 1)))
    result = run_plans(board(), {"hang": plan})["hang"]
    assert [job.status for job in result.jobs] == ["ok"]
    (error,) = result.errors
    assert error.startswith("the board hung")
    assert error.endswith("during `halt -f`")


def test_a_kernel_warning_fails_its_job_alone(board):
    warn = Task(("sh", "-c", "echo 'WARNING: planted' >/dev/kmsg"), 1)
    result = run_plans(board(), {"warn": Plan((warn, Task(("true",), 1)))})["warn"]
    assert [job.status for job in result.jobs] == ["failed", "ok"]
    assert result.errors == ["the kernel reported: WARNING: planted"]


def test_a_board_without_its_fair_server_switch_is_not_measured(run_program):
    result = run_program("true", kernel_arguments=("debugfs=off",))
    assert not result.jobs
    assert "/sys/kernel/debug" in result.errors[0]


def test_turning_off_the_fair_servers_of_idle_cpus_makes_no_warning(run_program):
    """They are turned on again and left to fall idle, as during a slow boot."""
    servers = "/sys/kernel/debug/sched/fair_server/cpu*/runtime"
    again = f"for f in {servers}; do echo 50000000 >$f; done; sleep 3"
    script = f"{again}; fl-runner --dedicated plan records"
    result = run_program("sh", "-c", script, files={"plan": Plan(()).render({})}, seconds=4)
    assert not result.errors, result.output


def start_and_await_first_job(folder):
    # A shell makes its background jobs, which these tests may be, ignore SIGINT.
    prefix = "env", "--default-signal=INT"
    process = start_eval(folder, "--experiments=demo", "--set=demo.then=halt -f", prefix=prefix)
    wait_until(lambda: any(list(Bundle(raw)) for raw in folder.glob("results/*/raw/*.zst")))
    assert emulators_in(folder)
    return process


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_is_kept_and_reported(tmp_path, stop):
    process = start_and_await_first_job(tmp_path)
    process.send_signal(stop)
    status, output = finish(process)
    assert status == 130
    assert "incomplete" in output
    assert_incomplete_but_kept(tmp_path)


def test_a_killed_run_leaves_no_emulator_and_reads_as_incomplete(tmp_path):
    process = start_and_await_first_job(tmp_path)
    process.kill()
    finish(process)
    wait_until(lambda: not emulators_in(tmp_path))
    run = only_run(tmp_path)
    assert "killed" in run.manifest().errors[0]
    assert [job.status for job in run.bundles()[0]] == ["ok"]


def test_a_full_disk_is_named(tmp_path, board):
    """The results go to a small file system in a private mount namespace."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("needs mount namespaces")
    size = (board().image.folder / "initramfs.cpio").stat().st_size + (2 << 20)
    script = f'mount -t tmpfs -o size={size} none small; "$@"; s=$?; cp -a small results; exit $s'
    (tmp_path / "small").mkdir()
    # 2**12 records of a kilobyte each.
    double = "for i in $(seq 12); do cat a a >b; mv b a; done"
    flood = f"{emit(samples(*range(256)), to='a')}; {double}; cat a >>{RECORDS}"
    status, output = run_eval(
        tmp_path,
        "--experiments=demo",
        "--results=small",
        f"--set=demo.then={flood}",
        prefix=("unshare", "-rm", "sh", "-c", script, "sh"),
    )
    assert status == 1
    assert "No space left on device" in output
    assert_incomplete_but_kept(tmp_path)
