"""The runner compares the cycle counter with the clock after every job."""

import subprocess

import pytest

from futexlab.model.plan import Plan, Task
from futexlab.support import assets

WORKLOADS = assets.root() / "workloads"
STUCK = """
#define FL_RELAX ""
#define FL_COUNTS_CPU_CLOCK 1
#define fl_cycles() 7
"""


def test_each_cpus_counter_is_timed(run_program):
    (job,) = run_program("true").jobs
    assert [cpu.number for cpu in job.cpus] == [0, 1, 2, 3]
    assert [cpu.counter_khz for cpu in job.cpus] == pytest.approx([1_000_000] * 4, rel=0.001)


def test_a_counter_that_stands_still_fails_the_job(run_program, tmp_path):
    """QEMU's cannot be stopped, so a second runner is built with another."""
    (tmp_path / "bench").mkdir()
    (tmp_path / "bench" / "arch.h").write_text(STUCK)
    sources = [
        *WORKLOADS.glob("runner/*.c"),
        WORKLOADS / "bench/record.c",
        WORKLOADS / "bench/proc.c",
    ]
    flags = "-O2", "-D_GNU_SOURCE", "-DFL_COUNTER_PMU", f"-I{tmp_path}", f"-I{WORKLOADS}"
    unused = "-ffunction-sections", "-Wl,--gc-sections"
    runner = tmp_path / "runner"
    subprocess.run(["aarch64-linux-gnu-gcc", *flags, *unused, *sources, "-o", runner], check=True)
    files = {"runner": runner.read_bytes(), "inner": Plan((Task(("true",), 1),)).render({})}
    result = run_program("./runner", "--dedicated", "inner", "records", files=files)
    assert "fl-runner: failed the cycle counter of CPU 0 does not advance" in result.output
