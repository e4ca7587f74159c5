"""Spliet et al.'s experiments, and the drivers' tracepoints, on the booted board."""

import re

import pytest

from futexlab.experiments.spliet import published
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from tests.catalogue import CATALOGUE

VARIANTS = (*published.ONE_CORE, *published.THREE_CORES)


@pytest.fixture(scope="module")
def locks(smoke_eval):
    return ExperimentResults(open_run(smoke_eval().path), "lock-overhead", CATALOGUE)


def total(results, variant, metric):
    """Every sample of the metric, wherever it was filed."""
    found = 0
    for case in results.cases(variant):
        parts = [results.distribution(variant, case, metric)]
        parts += results.set_apart(variant, case, metric).values()
        found += sum(part.n for part in parts if part)
    return found


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_operation_is_accounted_for(locks, variant):
    jobs = locks.count(variant, "tasks", "jobs")
    unknown = locks.count(variant, "uncontended", "excluded: contention unknown")
    assert total(locks, variant, "lock") == jobs > 0
    assert total(locks, variant, "unlock") + unknown == jobs


@pytest.mark.parametrize("variant", VARIANTS)
def test_contention_arises_except_under_an_immediate_ceiling(locks, variant):
    for operation in published.OPERATIONS:
        contended = locks.distribution(variant, "contended", operation)
        assert (contended is None) == (variant == "prio-protect")


@pytest.mark.parametrize("variant", ["prio-inherit", "pcp-du-pf", "mpcp-du", "fmlp-new"])
def test_time_spent_suspended_is_not_in_the_samples(locks, variant):
    # A waiter sleeps for much of a section, and the shortest is 25,000 instructions.
    assert locks.distribution(variant, "contended", "lock").max < 12_000


@pytest.mark.parametrize("variant", published.DEFERRED_UPDATE)
def test_only_a_boost_makes_an_uncontended_unlock_call_the_kernel(locks, variant):
    calls = locks.count(variant, "uncontended", "unlocks with a system call") or 0
    if variant in published.THREE_CORES:
        assert 0 < calls < locks.count(variant, "tasks", "jobs") / 2
    else:
        assert calls == 0


def test_foreign_turns_are_set_apart_only_where_other_cpus_are_busy(locks):
    def apart(variants):
        return [
            samples
            for variant in variants
            for case in published.CASES
            for operation in published.OPERATIONS
            for samples in locks.set_apart(variant, case, operation).values()
        ]

    on_three = sum(samples.n for samples in apart(published.THREE_CORES))
    assert on_three > 0
    assert sum(samples.n for samples in apart(published.ONE_CORE)) < on_three


def test_the_scheduler_is_timed_for_every_protocol(locks):
    decisions = locks.sibling("sched-overhead")
    for variant in ("pcp", *published.DEFERRED_UPDATE, *published.THREE_CORES):
        group = "one-core" if variant in published.ONE_CORE else "three-cores"
        # A job is dispatched, and the CPU is given up again, at the least.
        samples = decisions.distribution(variant, group, "schedule")
        assert samples.n > decisions.count(variant, "tasks", "jobs")
    assert decisions.distribution("pcp-du-pf", "one-core", "protect")
    assert not decisions.distribution("pcp-du-bool", "one-core", "protect")


def test_the_drivers_have_tracepoints(run_program):
    script = (
        "cd /sys/kernel/tracing && echo 1 > events/rtfutex/enable"
        " && fl-check --variant pcp-du-bool --only bounded_inversion"
        " && fl-check --variant mpcp-du --only mp_preemption_happens_at_unlock"
        " && cat trace"
    )
    console = run_program("sh", "-c", script).console
    assert re.findall(r"rtfutex_(\w+): (?:family=1|tid=\d+ prio=(\d+))", console) == [
        ("block", ""),
        ("donate", "30"),
        ("donate", "0"),
        ("wake", ""),
        ("boost", "98"),
        ("deferred_preempt", "98"),
        ("boost", "0"),
    ]
