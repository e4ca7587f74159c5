"""Legal programs in the corners of POSIX end well, or hear what the protocol lacks."""

import re

import pytest

from tests.catalogue import CATALOGUE
from tests.preload.programs import EVERY, PCP, boot_source, failures, launch

NESTING = {name for name, variant in CATALOGUE.variants.items() if "nests" in variant.traits}
RAISING = {"prio-protect", "fulock-pp", "detfutex-pp"}
# Any thread may unlock these, as with the C library's default mutex.
OWNERLESS = {"glibc-normal", "futex"}
ROBUST = EVERY - {"prio-protect", "futex", "monitor", "detfutex", "detfutex-pp"}
SCENARIOS = {
    "destructor children fork_touches_nothing fork_keeps_locked clock_set": EVERY,
    "no_memory": EVERY,
    "stalled": EVERY,
    "foreign_unlock": EVERY - OWNERLESS,
    "new_priority_inside backoff": NESTING,
    "backoff_in_wait": NESTING - PCP,
    "backoff_robust": NESTING & ROBUST,
    "wait_in_cleanup timed_waiters holder_forks": EVERY,
    "cancel_after_death": ROBUST,
    "long_ago all_move": EVERY,
    "long_ago_robust": ROBUST,
    "holder_sets_ceiling": {"prio-protect", "fulock-pp"},
    "above_ceiling": RAISING | PCP | {name for name in EVERY if name.startswith("mpcp")},
    "rights": RAISING,
}


@pytest.fixture(scope="module")
def booted(board, tmp_path_factory):
    jobs = {
        (variant, scenarios): launch(variant, scenarios)
        for scenarios, variants in SCENARIOS.items()
        for variant in sorted(variants)
    }
    for variant in sorted(EVERY - OWNERLESS):
        jobs[variant, "recorded"] = launch(variant, "foreign_unlock fork_keeps_locked", samples=99)
    return boot_source("corners.c", board(), tmp_path_factory.mktemp("corners"), jobs)


@pytest.mark.parametrize("scenarios", [*SCENARIOS, "recorded"])
@pytest.mark.concurrent
def test_it_ends_well(booted, scenarios):
    jobs = {key[0]: job for key, job in booted[0].items() if key[1] == scenarios}
    assert jobs.keys() == SCENARIOS.get(scenarios, EVERY - OWNERLESS)
    assert not failures(jobs)


@pytest.mark.concurrent
def test_a_foreign_unlock_is_reported_once_for_a_mutex(booted):
    lines = re.findall(r"(\S+), in posix: thread \d+ unlocks the mutex", booted[1])
    # Once in the plain run, and once in the recorded one.
    assert sorted(lines) == sorted(2 * [*EVERY - OWNERLESS])


def test_a_signal_from_outside_survives_a_change_of_mutex(board, tmp_path):
    replacing = ("syscall", "futex", "monitor", "detfutex", "detfutex-pp")
    # Under PCP the signaller shares the CPU, and would keep it if a wait gave it up.
    jobs = {variant: launch(variant, "rebind") for variant in (*replacing, "pcp-du-bool")}
    assert not failures(boot_source("corners.c", board(), tmp_path, jobs, parallel=True)[0])
