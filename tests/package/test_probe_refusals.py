"""What the probe refuses on a machine that is not a lab's."""

import errno
import subprocess

import pytest

from futexlab.model.plan import Plan, Task
from futexlab.run.oneoff import run_plans
from futexlab.support import assets
from futexlab.targets.qemu import QemuTarget
from tests.catalogue import CATALOGUE

pytestmark = pytest.mark.concurrent

STARTER = r"""
#include <errno.h>
#include <fcntl.h>
#include <linux/rtfutex_probe.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>
int main(int argc, char **argv)
{
	struct rtfutex_probe_start start = { .order = atoi(argv[2]) };
	int fd = open("/dev/rtfutex-probe", O_RDWR);
	int failed = fd < 0 || setuid(atoi(argv[1])) || ioctl(fd, RTFUTEX_PROBE_IOC_START, &start) < 0;

	printf("started: %d\n", failed ? errno : 0);
}
"""
ROOT, NOBODY = 0, 65534
SMALL, LARGE = 10, 20
"""Orders. Four large rings take over an eighth of the guest's memory, and under half."""


def start(target, folder, *attempts):
    """The errno of each start, given as a user and an order."""
    compiler = f"{target.description.architecture.cross_compile}gcc"
    include = f"-I{assets.root()}/drivers/rtfutex/include/uapi"
    command = [compiler, "-static", include, "-xc", "-", "-o", "starter"]
    subprocess.run(command, input=STARTER, text=True, cwd=folder, check=True)
    script = "; ".join(f"./starter {user} {order}" for user, order in attempts)
    files = {"starter": (folder / "starter").read_bytes()}
    plan = Plan((Task(("sh", "-c", script), 5),), files=files, memory_mib=384)
    result = run_plans(target, {"probe": plan})["probe"]
    assert not result.errors, result.output
    lines = result.output.splitlines()
    return [int(line.split()[1]) for line in lines if line.startswith("started: ")]


def test_only_root_gets_large_rings(board, tmp_path):
    attempts = (NOBODY, SMALL), (NOBODY, LARGE), (ROOT, LARGE)
    assert start(board(), tmp_path, *attempts) == [0, errno.ENOMEM, 0]


@pytest.mark.parametrize(
    "name", ["qemu-arm64", pytest.param("qemu-armv7", marks=pytest.mark.exhaustive)]
)
def test_a_cpu_without_a_counter_boots_and_has_no_probe(board, tmp_path, name):
    usual = board(name).description
    model = usual.qemu.model_copy(update={"cpu": f"{usual.qemu.cpu},pmu=off"})
    target = QemuTarget(usual.model_copy(update={"qemu": model}), CATALOGUE.sources)
    target.prepare()
    assert start(target, tmp_path, (ROOT, SMALL)) == [errno.ENODEV]
