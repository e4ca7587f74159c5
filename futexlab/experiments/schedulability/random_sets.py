"""Which random systems each variant can guarantee, with its overheads and without."""

from __future__ import annotations

import random
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from futexlab.experiments.schedulability import overheads
from futexlab.results.view import ExperimentResults
from futexlab.rta.locking.analysis import schedulable
from futexlab.rta.locking.drawing import draw_system
from futexlab.rta.locking.model import ACROSS_CPUS, PROTOCOLS, Costs, Protocol, System

LOADS = tuple(range(30, 100, 5))
"""In percent of each CPU."""
METHOD = """\
A set has periods of 1 to 10 ms, rate-monotonic priorities and the same load on each CPU. A task \
uses each of 4 locks with a chance of one in four, in one or two sections of 5 to 50 us. Sets for \
MPCP and FMLP+ have 3 tasks on each of 4 CPUs, and the others 8 tasks on one. All variants of a \
kind get the same {} sets at each load. The sets are analysed, and not run."""

_SETS = {"smoke": 2, "default": 25, "paper": 250}
_US = 1_000

Verdicts = NDArray[np.bool_]
"""A row for each load, and a column for each set."""


@dataclass(frozen=True)
class Guarantees:
    protocol: Protocol
    free: Verdicts
    """Without overheads."""
    measured: Verdicts
    if_uncontended: Verdicts


def sets_per_load(results: ExperimentResults) -> int:
    return _SETS[results.profile]


def guarantees(results: ExperimentResults) -> dict[str, Guarantees]:
    costs, count, found = results.once(overheads.measured), sets_per_load(results), {}
    for protocol in PROTOCOLS:
        own = {
            variant: (each, overheads.if_uncontended(results, variant, each))
            for variant, each in costs.items()
            if overheads.protocol_in(results, variant) == protocol
            and (protocol not in ACROSS_CPUS or results.cpus > 1)
        }
        if own:
            seeds = [[(results.seed, load, number) for number in range(count)] for load in LOADS]
            judged = [[_judge(_draw(protocol, *s), protocol, own) for s in row] for row in seeds]
            for variant in own:
                cube = np.array([[verdicts[variant] for verdicts in row] for row in judged])
                found[variant] = Guarantees(protocol, *cube.transpose(2, 0, 1))
    return found


def _draw(protocol: Protocol, seed: int, load: int, number: int) -> System:
    cpus, tasks = (4, 3) if protocol in ACROSS_CPUS else (1, 8)
    return draw_system(
        random.Random(f"{seed}/{cpus}/{load}/{number}"),
        cpus=cpus,
        tasks_per_cpu=tasks,
        load=load / 100,
        locks=4,
        periods=range(1_000 * _US, 10_000 * _US + 1),
        section=range(5 * _US, 50 * _US + 1),
        most_sections=2,
        share=0.25,
    )


def _judge(
    system: System, protocol: Protocol, costs: Mapping[str, tuple[Costs, Costs]]
) -> dict[str, tuple[bool, bool, bool]]:
    """Bounds grow with every cost, so most sets are settled by the dearest costs or by none."""

    @cache
    def holds(charged: Costs) -> bool:
        return schedulable(system, protocol, charged)

    easy = holds(overheads.dearest(worst for worst, _ in costs.values()))
    if easy or not holds(Costs()):
        return dict.fromkeys(costs, (easy, easy, easy))
    return {
        v: (True, holds(worst), holds(worst) or holds(low)) for v, (worst, low) in costs.items()
    }
