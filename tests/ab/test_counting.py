"""The plugin that counts the kernel's functions, against the board's own counter."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from futexlab.model.plan import Plan, Task
from futexlab.results.records import Functions, Samples
from futexlab.run.oneoff import run_plans
from futexlab.support import assets

pytestmark = pytest.mark.concurrent

# More processes than CPUs, for long enough that ticks interrupt and preempt their calls.
PROCESSES, CALLS, PAGES = 6, 20_000, 300
TO_TIME_A_CALL = 30
FURTHER = [pytest.param(n, marks=pytest.mark.exhaustive) for n in ("qemu-armv7", "qemu-x86_64")]


@pytest.fixture(scope="module", params=["qemu-arm64", *FURTHER])
def boot(request, board, tmp_path_factory):
    target, program = board(request.param), tmp_path_factory.mktemp("calls") / "calls"
    compiler = f"{target.description.architecture.cross_compile}gcc"
    source, headers = Path(__file__).with_name("calls.c"), assets.root() / "workloads"
    subprocess.run([compiler, "-O2", f"-I{headers}", source, "-o", program], check=True)

    def calls(*numbers):
        return Task(("./calls", *map(str, numbers)), 2)

    tasks = (
        Task(("false",), 1, variant="broken", role="check"),
        calls(PROCESSES, 0, 0),
        replace(calls(1, 77, 0), gate="broken"),
        replace(calls(1, 88, 0), role="check"),
        calls(PROCESSES, CALLS, 0),
        calls(1, 0, PAGES),
        calls(1, 0, 2 * PAGES),
    )
    plan = Plan(tasks, files={"calls": program.read_bytes()}, count_functions=True)
    return run_plans(target, {"calls": plan})["calls"]


def counts(job, what="instructions"):
    assert job.status == "ok", job.reason
    (record,) = job.of_kind(Functions)
    return dict(zip(record.names, getattr(record, what), strict=True))


def getppid(job):
    calls = counts(job, "calls")
    name = max((name for name in calls if name.endswith("sys_getppid")), key=calls.get)
    return calls[name], counts(job)[name]


def test_every_call_counts_once_however_it_is_interrupted(boot):
    calls, instructions = getppid(boot.jobs[1])
    assert calls == TO_TIME_A_CALL and instructions % calls == 0
    made = TO_TIME_A_CALL + PROCESSES * CALLS
    assert getppid(boot.jobs[4]) == (made, made * instructions // calls)


def test_the_functions_of_a_call_add_up_to_what_the_board_s_counter_sees(boot):
    idle, busy = counts(boot.jobs[1]), counts(boot.jobs[4])
    more = [count - idle.get(name, 0) for name, count in busy.items()]
    by_counter = int(re.search(r"one call: (\d+)", boot.console)[1])
    assert by_counter > 50
    assert sum(round(each / (PROCESSES * CALLS)) for each in more) == by_counter
    # What differs besides is how the processes begin and end.
    assert sum(more) == pytest.approx(by_counter * PROCESSES * CALLS, rel=0.003)


def test_faults_count(boot):
    fewer, more = (counts(job, "calls")["handle_mm_fault"] for job in boot.jobs[5:])
    # Whether a parent or its child runs first decides a fault or two.
    assert more - fewer == pytest.approx(PAGES, abs=2)


def test_interrupts_idling_and_kernel_threads_do_not(boot):
    ran = {name for job in boot.jobs for record in job.of_kind(Functions) for name in record.names}
    assert {"__schedule", "do_exit", "hrtimer_nanosleep"} <= ran
    assert not ran & {"hrtimer_interrupt", "sched_tick", "do_idle", "rcu_gp_fqs_loop"}


def test_only_measuring_jobs_that_ran_have_counts(boot):
    assert [job.status for job in boot.jobs[:4]] == ["failed", "ok", "skipped", "ok"]
    assert [len(job.of_kind(Functions)) for job in boot.jobs] == [0, 1, 0, 0, 1, 1, 1]
    first, *later = (record for job in boot.jobs for record in job.of_kind(Functions))
    assert "do_idle" in first.others and not any(record.others for record in later)


def test_counting_changes_no_sample_and_another_phase_does(board, lockstep):
    state = Task(("sh", "-c", "cat /proc/uptime; wc -c /etc/futexlab/ballast"), 1)
    plain = Plan((Task(("fl-stock-paths", "--rounds", "300"), 1), state), phase_seed=1)
    plans = {
        "plain": plain,
        "counted": replace(plain, count_functions=True),
        "later": replace(plain, phase_seed=2),
    }
    with lockstep:
        boots = run_plans(board(), plans)
    jobs = {name: boot.jobs[0] for name, boot in boots.items()}
    samples = {n: np.concatenate([s.values for s in j.of_kind(Samples)]) for n, j in jobs.items()}
    assert counts(jobs["counted"], "calls")["futex_requeue"] == 2 * 301
    assert np.array_equal(samples["plain"], samples["counted"])
    assert not np.array_equal(samples["plain"], samples["later"])
    first, second = (
        re.search(r"^([\d.]+) [\d.]+\s+(\d+) /etc", boots[name].console, re.MULTILINE)
        for name in ("plain", "later")
    )
    assert abs(float(first[1]) - float(second[1])) > 0.2 and first[2] != second[2]
