"""The scenarios of picv-overhead, the functions that it times, and their durations."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from futexlab.experiments.picv.published import VARIANTS
from futexlab.model.distribution import Distribution
from futexlab.results.view import ExperimentResults


class Scenario(NamedTuple):
    figure: int
    producers: int
    consumers: int
    annoyers: int
    pinned: bool = True


class Function(NamedTuple):
    theirs: str
    ours: str
    probe: str
    """The empty measurement to take off."""


SCENARIOS = {
    "1p-1c-1a": Scenario(10, 1, 1, 1),
    "1p-3c-2a": Scenario(11, 1, 3, 2),
    "3p-1c-2a": Scenario(12, 3, 1, 2),
    "10p-4c-2a": Scenario(14, 10, 4, 2, pinned=False),
}
UNHELPED = "1p-1c-1a-unhelped"
"""The first scenario under picv with no helper declared, so that nobody is raised."""
CASES = (*SCENARIOS, UNHELPED)

FUNCTIONS = {
    "do-futex": Function("do_futex", "do_futex(), for any command", "empty-call"),
    "lock-pi": Function("do_futex", "do_futex() into futex_lock_pi()", "empty-call"),
    "unlock-pi": Function("do_futex", "do_futex() into futex_unlock_pi()", "empty-call"),
    "lock-pi-atomic": Function("futex_lock_pi_atomic", "the same function", "empty-span"),
    "wake": Function(
        "futex_requeue", "do_futex() into picv_signal() or futex_wake()", "empty-call"
    ),
    "wait": Function(
        "futex_wait_queue_me", "do_futex() into picv_wait() or futex_wait()", "empty-call"
    ),
    "donate": Function("task_blocks_on_condvar", "donate(), within picv_wait()", "empty-span"),
    "withdraw": Function("task_wakes_on_condvar", "withdraw(), within picv_signal()", "empty-span"),
}

Where = tuple[str, str, str]
"""A variant, a scenario and a function."""

Durations = Mapping[Where, Distribution]


def all_durations(results: ExperimentResults) -> Durations:
    found = {}
    for variant in VARIANTS:
        for name, function in FUNCTIONS.items():
            empty = results.distribution(variant, "empty", function.probe)
            for case in CASES:
                if empty and (samples := results.distribution(variant, case, name)):
                    found[variant, case, name] = samples.shifted(-(empty.min or 0))
    return found
