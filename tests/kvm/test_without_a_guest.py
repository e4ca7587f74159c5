"""The target ``kvm`` up to its first boot: refusals, plans and QEMU's command line."""

import errno
import os
import platform
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from futexlab.cli import eval as eval_command
from futexlab.cli.main import main
from futexlab.model.plan import Plan
from futexlab.model.request import Request
from futexlab.run.planning import plan_repetition
from futexlab.run.selection import select
from futexlab.run.torture import Torture
from futexlab.targets import open_target
from futexlab.targets.kvm import access
from futexlab.targets.kvm.cores import place
from tests.catalogue import CATALOGUE
from tests.kvm.test_cores import machine
from tests.synthetic import SyntheticRun

COMMANDS = (["eval"], ["check"], ["exec", "true"], ["run", "--variants=pcp", "x"], ["torture"])


@pytest.fixture
def device(tmp_path, monkeypatch):
    """An x86-64 machine with two cores of two threads, whose /dev/kvm is a plain file."""
    path, sysfs = tmp_path / "kvm", machine(tmp_path / "sys", 2, threads=2)
    path.touch()
    monkeypatch.setattr(access, "DEVICE", path)
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    monkeypatch.setattr("futexlab.targets.kvm.target.place", lambda n, _: place(n, range(4), sysfs))
    monkeypatch.setenv("FUTEXLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return path


def refusal(command, *arguments):
    result = CliRunner().invoke(main, [command, "--target=kvm", *arguments])
    assert result.exit_code == 1
    assert not {"cache", "results"} & set(os.listdir())  # noqa: PTH208
    return result.stderr


@pytest.mark.parametrize("words", COMMANDS, ids=lambda words: words[0])
def test_a_missing_device_is_named(device, words):
    device.unlink()
    assert f"there is no {device}. Turn virtualisation on" in refusal(*words)


@pytest.mark.parametrize(
    ("number", "message"),
    [(errno.EACCES, "no permission to open {}"), (errno.ENODEV, "cannot open {}: No such device")],
)
def test_a_device_that_does_not_open_is_named(device, monkeypatch, number, message):
    def refuse(path, *_):
        raise OSError(number, os.strerror(number), path)

    monkeypatch.setattr(access.os, "open", refuse)
    assert message.format(device) in refusal("check")


def test_other_architectures_are_refused(device, monkeypatch):
    monkeypatch.setattr(platform, "machine", lambda: "armv7l")
    assert "needs a machine that is arm64 or x86_64, and this one is armv7l" in refusal("eval")


def test_what_only_an_emulator_can_do_is_refused(device):
    assert "only emulated CPUs can take turns" in refusal("torture", "--take-turns")
    assert "takes no --time-shift" in refusal("exec", "--time-shift=2", "true")


@pytest.mark.parametrize(
    ("host", "board", "wanted"),
    [
        ("x86_64", "qemu-x86_64", ["-accel kvm -cpu host,"]),
        ("aarch64", "qemu-arm64", ["-accel kvm -cpu host,pmu=on", ",gic-version=host"]),
    ],
)
def test_nothing_of_emulation_reaches_kvm(device, monkeypatch, tmp_path, host, board, wanted):
    monkeypatch.setattr(platform, "machine", lambda: host)
    target = open_target(CATALOGUE, "kvm")
    assert target._guest.name == board
    (tmp_path / "initramfs.cpio").touch()
    target._guest.image = SimpleNamespace(folder=tmp_path)
    (scratch := tmp_path / "scratch").mkdir()
    plan = Plan((), parallel=True, kernel_arguments=("mine=1",))
    command = list(map(str, target.launch_command(plan, scratch, tmp_path / "console")))

    assert all(words in " ".join(command) for words in [*wanted, "-smp 2 "])
    assert command.count("-accel") == 1 and not {"-icount", "-rtc", "-plugin"} & set(command)
    arguments = command[command.index("-append") + 1].split()
    assert arguments[1:] == ["panic=-1", "oops=panic", "printk.time=1", "mine=1"]
    variables = (scratch / "initramfs.cpio").read_bytes().splitlines()
    assert [line for line in variables if line.startswith(b"env")] == [
        b"env\tFUTEXLAB_UNIT\tcycles",
        b"env\tFUTEXLAB_VIRTUAL\t1",
    ]


def planned(name, target):
    request = Request("smoke", (name,))
    (selection,) = select(request, CATALOGUE.experiments, CATALOGUE.variants)
    return plan_repetition(
        selection, 0, request, open_target(CATALOGUE, target), CATALOGUE.variants
    )


def test_jobs_that_need_more_cores_or_the_plugin_are_unsupported(device):
    found = {(entry.part, entry.reason) for entry in planned("monitor-mutex", "kvm").unsupported}
    reason = "needs 4 CPUs, and there are 2: each needs a core of this machine to itself"
    assert found == {("trylock-4", reason)}
    anatomy = planned("anatomy", "kvm")
    assert not anatomy.plan.tasks and "needs emulated CPUs" in anatomy.unsupported[0].reason


def test_no_clock_is_slowed(device):
    shifts = [planned("rt-tests", name).plan.time_shift for name in ("kvm", "qemu-x86_64")]
    assert shifts == [0, 4]
    plans = [Torture(1, 60, debug=True, emulated=emulated).stress() for emulated in (False, True)]
    assert [plan.tasks[0].seconds for plan in plans] == [60, 15]


@pytest.mark.parametrize(
    ("emulated", "there", "suggested"),
    [(True, True, True), (True, False, False), (False, True, False)],
)
def test_an_emulated_run_ends_by_suggesting_kvm(device, monkeypatch, emulated, there, suggested):
    run = SyntheticRun(device.parent / "results", emulated=emulated)
    run.samples("pcp", "case", "lock", [1, 2]).write()
    done = eval_command.Measured(run.folder, run.manifest, interrupted=False)
    monkeypatch.setattr(eval_command, "measure", lambda *_: done)
    if not there:
        device.unlink()
    result = CliRunner().invoke(main, ["eval"])
    assert result.exit_code == 0, result.output
    assert ("make eval TARGET=kvm" in result.stdout.splitlines()[-1]) == suggested
