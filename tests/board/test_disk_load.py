"""The case disk-load reads the disk that it was given, or none."""

import pytest

from futexlab.model.plan import Plan, Task
from futexlab.results.records import Fact
from futexlab.run.oneoff import run_plans

LOAD = "fl-ownership-change --variant futex --samples 5 --seed 1 --case disk-load"
RAM_DISK = "{ [ -e /dev/ram0 ] || mknod /dev/ram0 b 1 0; }"
REFUSALS = {
    "FUTEXLAB_DISK=": "the inventory names none",
    "FUTEXLAB_DISK=/dev/sdz": "cannot read the disk /dev/sdz",
    f"{RAM_DISK}; FUTEXLAB_DISK=/dev/ram0": "/dev/ram0",
    "unset FUTEXLAB_EMULATED;": "needs a disk",
}


@pytest.fixture(scope="module")
def jobs(board):
    named = "ln -s vda /dev/mine; FUTEXLAB_DISK=/dev/mine"
    scripts = [f"{setting} exec {LOAD}" for setting in (*REFUSALS, named)]
    scripts.append("[ $(awk '{ print $1 }' /sys/block/vda/stat) -gt 0 ]")
    scripts.append("[ $(awk '{ print $5 }' /sys/block/vda/stat) = 0 ]")
    plan = Plan(tuple(Task(("sh", "-c", script), 2) for script in scripts), outside_io=True)
    return run_plans(board(), {"disk": plan})["disk"].jobs


def test_without_a_disk_it_is_unsupported(jobs):
    for job, words in zip(jobs, REFUSALS.values(), strict=False):
        assert job.status == "unsupported" and words in job.reason


def test_the_named_disk_is_read_and_never_written(jobs):
    load, was_read, was_not_written = jobs[len(REFUSALS) :]
    assert any("read /dev/mine" in fact.value for fact in load.of_kind(Fact))
    assert load.status == was_read.status == was_not_written.status == "ok"
