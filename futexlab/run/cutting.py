"""Cutting a long plan into boots of some minutes, so that a kill loses little.

A *round* has one job of each variant, and holds the jobs that differ only in their variant. A
*batch* is some whole rounds, and never runs on two boards. So however a rack shares the batches
out, a board runs as much of one variant as of those that it is compared with.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import TypeVar

from futexlab.model.experiment import Job
from futexlab.model.plan import Task

T = TypeVar("T")

BOOT_SECONDS = 300
"""What a boot's jobs are expected to take at most, unless it has only one."""
# So few are likely to be an experiment's cases, which are compared with each other too.
_FEWEST_ROUNDS_TO_SHARE = 30


def rounds_of(jobs: Sequence[Job]) -> list[int]:
    """Each job's round. Jobs that have no like in another variant meet by their order."""
    seen: Counter[object] = Counter()
    alike: dict[object, list[int]] = defaultdict(list)
    for place, job in enumerate(jobs):
        work = job.program, *(arg for arg in job.args if arg not in (job.variant, job.runs))
        alike[work, seen[work, job.variant]].append(place)
        seen[work, job.variant] += 1
    rounds: list[set[str]] = [set()]
    numbers = [0] * len(jobs)
    for places in alike.values():
        variants = {jobs[place].variant for place in places}
        number = next(n for n, taken in enumerate(rounds) if taken.isdisjoint(variants))
        rounds[number] |= variants
        rounds += [set()] if rounds[-1] else []
        for place in places:
            numbers[place] = number
    return numbers


def cut(jobs: Sequence[Task], seconds: Callable[[Task], float]) -> list[tuple[int, list[Task]]]:
    """Each boot's batch and jobs. The rounds, and the jobs of a boot, keep their seeded order."""
    lengths: dict[int, float] = defaultdict(float)
    for job in jobs:
        lengths[job.round] += seconds(job)
    divisible = len(lengths) >= _FEWEST_ROUNDS_TO_SHARE
    return [
        (batch if divisible else 0, boot)
        for batch, rounds in enumerate(_packed(list(lengths), lengths.__getitem__))
        for boot in _packed([job for job in jobs if job.round in rounds], seconds)
    ]


def _packed(items: Sequence[T], seconds: Callable[[T], float]) -> list[list[T]]:
    packs: list[list[T]] = []
    room = 0.0
    for item in items:
        if not packs or seconds(item) > room:
            packs.append([])
            room = BOOT_SECONDS
        packs[-1].append(item)
        room -= seconds(item)
    return packs
