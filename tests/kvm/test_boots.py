"""All of the target ``kvm`` but KVM itself, on parallel emulated CPUs."""

import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.model.plan import Plan, Task
from futexlab.targets import open_target
from futexlab.targets.outcome import Boot
from futexlab.targets.session import Session
from tests.catalogue import CATALOGUE
from tests.kvm.stand_in import StandIn, standing_in
from tests.pipeline.command import only_run

pytestmark = pytest.mark.board
BOARDS = ["qemu-arm64", pytest.param("qemu-x86_64", marks=pytest.mark.exhaustive)]


def faulty(*, options=(), kernel_arguments=(), **limits):
    class Faulty(StandIn):
        def processors(self):
            plain = super().processors()
            arguments = *plain.kernel_arguments, *kernel_arguments
            return replace(plain, options=(*plain.options, *options), kernel_arguments=arguments)

    target = Faulty(open_target(CATALOGUE, "qemu-arm64"))
    vars(target).update(limits)
    return target


@pytest.mark.parametrize("name", BOARDS)
def test_a_run_records_its_machine_and_resumes_only_on_it(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    allowed = os.sched_getaffinity(0)
    asked = "--profile=smoke", "--experiments=building-blocks,anatomy", "--variants=futex,pcp"
    with standing_in(name):
        result = CliRunner().invoke(main, ["eval", "--target=kvm", *asked])
    assert result.exit_code == 0, result.output
    assert "All figures come from a virtual machine" in result.stdout
    assert "Unsupported in anatomy" in result.stdout and "TARGET=kvm" not in result.stdout
    assert os.sched_getaffinity(0) == allowed

    run = only_run(tmp_path)
    manifest = run.manifest()
    machine, (boot,), cpus = manifest.virtual_machine, manifest.boots, manifest.board.cpus
    assert (manifest.unit, manifest.setup["cpus"]) == ("cycles", str(cpus))
    assert len({tuple(core.siblings) for core in machine.cpus}) == cpus == len(boot.steal.seconds)
    assert [each.to for each in machine.interrupts] == list(range(1, cpus))
    assert all(0 < each.median_ns <= each.p99_ns for each in machine.interrupts)
    assert machine.counter_mhz > 0 and not run.host_times.path.exists()

    manifest.complete, boot.stopped = False, True
    machine.cpus[0].package += 1
    manifest.write(run.manifest_path)
    with standing_in(name):
        result = CliRunner().invoke(main, ["eval", f"--resume={run.path}"])
    assert "these have changed since the run began: the host's cores" in result.stderr


@pytest.fixture
def running(board, tmp_path):
    """A guest that spins, and QEMU's threads by the guest's CPU or else by their number."""
    target = faulty(options=("-name", "guest,debug-threads=on"))
    target._guest.image = board().image
    plan = Plan((Task(("sh", "-c", "while :; do :; done"), 100),))
    session = Session(target, Boot("", plan, tmp_path / "raw", tmp_path / "console"))
    threads = {}
    for path in Path(f"/proc/{session._process.pid}/task").iterdir():
        name = (path / "comm").read_text()
        threads[name.partition("/")[0] if name.startswith("CPU") else path.name] = int(path.name)
    yield target, session, threads
    if session._process.poll() is None:
        session.finish()


def test_threads_are_pinned_and_a_rival_shows_as_steal_time(running):
    target, session, threads = running
    cores, others = target.placement.cpus, set(target.placement.others_on)
    for number, core in enumerate(cores):
        assert os.sched_getaffinity(threads.pop(f"CPU {number}")) == {core.cpu}
    assert all(os.sched_getaffinity(thread) == others for thread in [0, *threads.values()])

    # At the most urgent time-sharing level it would need a right, so there are four of them.
    spin = ["taskset", "-c", str(cores[0].cpu), sys.executable, "-c", "while True: pass"]
    rivals = [subprocess.Popen(spin) for _ in range(4)]
    try:
        time.sleep(2)
        outcome = session.finish(stopped=True)
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()
    assert 0.5 < outcome.steal.shares[0] <= 1


def test_a_pinning_that_is_undone_fails_the_boot(running):
    target, session, threads = running
    elsewhere = {core.cpu for core in target.placement.cpus[1:]}
    if not elsewhere:
        pytest.skip("needs two cores")
    assert not session.is_over()
    os.sched_setaffinity(threads["CPU 0"], elsewhere)
    assert session.is_over()
    (error,) = session.finish().errors
    assert "the guest's CPU 0 was pinned to the host's CPU" in error


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"options": ("-S",), "test_guest_seconds": 1}, "KVM does not work.*not finish in 1 s"),
        ({"options": ("-cpu", "none")}, "KVM does not work.*could not run.*\n.*'none'"),
    ],
)
def test_a_kvm_that_runs_nothing_is_found_before_any_build(tmp_path, monkeypatch, fault, message):
    monkeypatch.setenv("FUTEXLAB_CACHE", str(tmp_path / "cache"))
    with pytest.raises(FutexlabError, match=message):
        faulty(**fault).prepare()
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            {"kernel_arguments": ("rdinit=/bin/busybox -- sleep 999",), "first_boot_seconds": 2},
            "Linux does not boot under this machine's KVM: the board hung",
        ),
        ({"kernel_arguments": ("rdinit=/bin/busybox -- false",)}, "does not boot.*Kernel panic"),
        ({"options": ("-cpu", "cortex-a53,pmu=off")}, "the guest has no cycle counter"),
    ],
)
def test_a_guest_that_cannot_measure_stops_everything(fault, message):
    with pytest.raises(FutexlabError, match=message):
        faulty(**fault).prepare()


def test_an_image_boots_only_on_its_own_architecture(board):
    image = board().image.folder
    with standing_in("qemu-arm64"):
        target = open_target(CATALOGUE, "kvm", image=image)
    assert target.given == {"image": image} and not target.can_trace
    with standing_in("qemu-x86_64"), pytest.raises(FutexlabError, match="runs only x86_64"):
        open_target(CATALOGUE, "kvm", image=image)
