"""A 32-bit program on a 64-bit kernel works, or is not executed at all."""

import pytest

from futexlab.builder import packages
from futexlab.builder.cache import Cache
from futexlab.builder.workloads import build_workloads
from futexlab.model.plan import Plan, Task
from futexlab.model.platforms import ARCHITECTURES
from futexlab.results.records import Check
from futexlab.run.oneoff import run_plans

ONE_OF_EACH = ("pcp-du-pf", "mpcp-du", "syscall", "monitor", "detfutex", "fulock-pi", "picv")


def run_checks(target, variants):
    packages.ensure(packages.cross_toolchain(ARCHITECTURES["armv7"]))
    cache = Cache.default()
    with cache.locked():
        programs = build_workloads(cache, ARCHITECTURES["armv7"].cross_compile)
    tasks = tuple(Task(("./check32", "--variant", name), 10, limit=600) for name in variants)
    plan = Plan(tasks, files={"check32": (programs / "fl-check").read_bytes()})
    return run_plans(target, {"compat": plan})["compat"]


@pytest.mark.exhaustive
def test_the_checks_pass_where_the_kernel_has_compat(board):
    result = run_checks(board("qemu-arm64", "debug"), ONE_OF_EACH)
    assert not result.errors, result.output
    for job in result.jobs:
        assert job.status == "ok", job.reason
        assert sum(check.outcome == "passed" for check in job.of_kind(Check)) > 10


def test_it_is_refused_elsewhere(board):
    (job,) = run_checks(board(), ["fulock-pi"]).jobs
    assert job.status == "failed"
    assert "Exec format error" in job.reason
