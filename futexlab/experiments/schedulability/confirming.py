"""Running a system on a board: as it is written, and in the bad cases that a search finds."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import replace

from futexlab.errors import FutexlabError
from futexlab.experiments.schedulability.jobs import scenario_job
from futexlab.model.experiment import Job
from futexlab.rta.locking.model import Costs, Protocol, System
from futexlab.rta.locking.search import DEFAULT_EFFORT, bad_cases
from futexlab.rta.locking.simulation import Scenario, as_written, steps_of_a_job
from futexlab.rta.model import MS

SEARCHED = "searched-"
"""Begins the metrics of the bad cases."""
EMULATED_MARGIN, REAL_MARGIN = 10_000, 40_000
"""The ns by which a kernel may shift the events of a bad case."""
_LONGEST = 10_000 * MS
_USUAL = 200 * MS
_MOST_STEPS = 200_000
_WIDER = 4
_ROUNDS = 2
"""Each meets the kernel's tick at another phase."""

Trial = tuple[str, Scenario]
"""The beginning of its metrics, and what is played."""


def require_runnable(system: System) -> None:
    for task in system.tasks:
        if task.demand > _LONGEST:
            raise FutexlabError(f"a job of {task.name} is too long to run: the limit is 10 s")


def trials(
    system: System,
    protocol: Protocol,
    rng: random.Random,
    margin: int,
    effort: int = DEFAULT_EFFORT,
) -> list[Trial]:
    # The kernel's costs are not known yet. The first guess comes nearer, and the second holds more.
    guesses = (margin, Costs(release=margin // 2)), (_WIDER * margin, Costs())
    searched = dict.fromkeys(
        case.scenario
        for shift, costs in guesses
        for case in bad_cases(system, protocol, rng, margin=shift, effort=effort, costs=costs)
    )
    found = [("", as_written(system, _duration(system))), *((SEARCHED, each) for each in searched)]
    # An overloaded CPU works for longer than its jobs are released.
    longest = math.ceil(_LONGEST / max(1, *map(system.load, system.cpus)))
    return [(label, replace(each, until=min(each.until, longest))) for label, each in found]


def jobs(variant: str, system: System, played: Sequence[Trial]) -> list[Job]:
    return [
        scenario_job(
            variant, system, scenario, mode="times", label=label, rounds=_ROUNDS if label else 1
        )
        for label, scenario in played
    ]


def _duration(system: System) -> int:
    """Until the releases repeat, if that is not long."""
    periods = [task.period for task in system.tasks]
    wanted = min(math.lcm(*periods), max(_USUAL, 2 * max(periods)))
    steps_per_ns = sum((2 * steps_of_a_job(task) + 4) / task.period for task in system.tasks)
    affordable = math.ceil(_MOST_STEPS / steps_per_ns)
    return min(max(task.offset for task in system.tasks) + wanted, affordable)
