"""Every variant's protocol checks, and the controls that show that they can fail."""

import functools
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from futexlab.model.plan import Plan, Task
from futexlab.results.records import Check
from futexlab.run.oneoff import CONTROLS, check_plans, run_plans
from tests.catalogue import CATALOGUE

X86 = pytest.param("qemu-x86_64", marks=pytest.mark.exhaustive)
TARGETS = ["qemu-arm64", pytest.param("qemu-armv7", marks=pytest.mark.exhaustive), X86]


@pytest.fixture(scope="module")
def results(board):
    @functools.cache
    def run(target, parallel, *flavours):
        plans = check_plans(
            list(CATALOGUE.variants), controls=not parallel, only=None, parallel=parallel
        )
        if not parallel:
            return run_plans(board(target, *flavours), plans)
        # Such boots cannot run side by side, so one serves all variants.
        first, *_ = plans.values()
        plan = replace(first, tasks=tuple(task for each in plans.values() for task in each.tasks))
        result = run_plans(board(target, *flavours), {"checks": plan})["checks"]
        return {
            name: replace(result, jobs=[job for job in result.jobs if job.variant == name])
            for name in plans
        }

    return run


def assert_passed(result):
    assert not result.errors, result.output
    (job,) = result.jobs
    assert job.status == "ok", job.reason
    assert "passed" in {check.outcome for check in job.of_kind(Check)}


@pytest.mark.parametrize("variant", CATALOGUE.variants)
@pytest.mark.parametrize("target", TARGETS)
def test_protocol_checks_pass(results, target, variant):
    assert_passed(results(target, False)[variant])


@pytest.mark.parametrize("variant", CATALOGUE.variants)
@pytest.mark.parametrize("target", ["qemu-arm64", X86])
def test_protocol_checks_pass_on_parallel_cpus(results, target, variant):
    assert_passed(results(target, True)[variant])


@pytest.mark.exhaustive
@pytest.mark.parametrize("variant", CATALOGUE.variants)
@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize("target", ["qemu-arm64", "qemu-x86_64"])
def test_protocol_checks_pass_on_preempt_rt(results, target, parallel, variant):
    assert_passed(results(target, parallel, "preempt-rt")[variant])


@pytest.mark.parametrize("target", TARGETS)
def test_checks_fail_without_their_protocol(results, target):
    assert_passed(results(target, False)[CONTROLS])


def test_the_unlock_modes_pass_while_the_fair_server_runs(board, tmp_path):
    """As on a user's own kernel. The server steps in once a thread has starved for 950 ms."""
    source, starve = Path(__file__).with_name("starve.c"), tmp_path / "starve"
    subprocess.run(["aarch64-linux-gnu-gcc", "-O", "-static", source, "-o", starve], check=True)
    script = """
        taskset 1 sh -c 'echo 50000000 > /sys/kernel/debug/sched/fair_server/cpu0/runtime' || exit
        for ms in $(seq 900 10 990); do
            ./starve $ms fl-check --variant fulock --only fusyn_unlock_modes && sleep 2 || exit
        done
    """
    plan = Plan((Task(("sh", "-c", script), 30),), 4, files={"starve": starve.read_bytes()})
    result = run_plans(board("qemu-arm64"), {"checks": plan})["checks"]
    assert_passed(result)
    assert [check.outcome for check in result.jobs[0].of_kind(Check)] == ["passed"] * 10
