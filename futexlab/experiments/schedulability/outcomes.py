"""What a run of a system showed, beside the bounds with that run's overheads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from futexlab.experiments.schedulability import overheads
from futexlab.experiments.schedulability.confirming import SEARCHED
from futexlab.results.view import ExperimentResults
from futexlab.rta.locking.analysis import Bound, analyse
from futexlab.rta.locking.model import Costs, Protocol, System
from futexlab.rta.model import MS


@dataclass(frozen=True)
class Seen:
    """One task under one variant. Times are the longest, in ns, and ``None`` without a job."""

    plain: Bound
    """Without overheads."""
    bound: Bound
    as_written: int | None
    searched: int | None
    blocking: int | None
    jobs: int
    misses: int

    @property
    def name(self) -> str:
        return self.bound.task.name

    @property
    def response(self) -> int | None:
        return max((t for t in (self.as_written, self.searched) if t is not None), default=None)

    @property
    def blocking_bound(self) -> int | None:
        """With all overheads, since measured blocking has the kernel's time in it."""
        return None if self.bound.bound is None else self.bound.blocking + self.bound.overhead

    @property
    def reached(self) -> float | None:
        """The share of its bound that a response time reached."""
        return self.response / self.bound.bound if self.response and self.bound.bound else None

    @property
    def exceeded(self) -> bool:
        return (self.reached or 0) > 1


@dataclass(frozen=True)
class Outcome:
    variant: str
    protocol: Protocol
    costs: Costs
    tasks: Sequence[Seen]

    @property
    def schedulable(self) -> bool:
        return all(seen.bound.bound is not None for seen in self.tasks)

    @property
    def reached(self) -> list[float]:
        return [seen.reached for seen in self.tasks if seen.reached]

    @property
    def exceeded(self) -> list[Seen]:
        return [seen for seen in self.tasks if seen.exceeded]


def system_of(results: ExperimentResults) -> System:
    system = results.options["taskset"]
    assert isinstance(system, System)
    return system


def outcomes(results: ExperimentResults) -> list[Outcome]:
    """Of the variants that have their overheads and at least one job."""
    system, found = system_of(results), []

    @cache
    def bounds(protocol: Protocol, costs: Costs) -> list[Bound]:
        return analyse(system, protocol, costs)

    for variant, costs in results.once(overheads.measured).items():
        protocol = overheads.protocol_in(results, variant)
        assert protocol
        pairs = zip(bounds(protocol, Costs()), bounds(protocol, costs), strict=True)
        tasks = [_seen(results, variant, *pair) for pair in pairs]
        if any(seen.jobs for seen in tasks):
            found.append(Outcome(variant, protocol, costs, tasks))
    return found


def _seen(results: ExperimentResults, variant: str, plain: Bound, bound: Bound) -> Seen:
    task = bound.task

    def longest(*metrics: str) -> int | None:
        found = (results.distribution(variant, task.name, metric) for metric in metrics)
        return max((round((each.max or 0) * MS) for each in found if each), default=None)

    both = (results.distribution(variant, task.name, f"{way}response") for way in ("", SEARCHED))
    responses = [each for each in both if each]
    return Seen(
        plain,
        bound,
        longest("response"),
        longest(f"{SEARCHED}response"),
        longest("blocking", f"{SEARCHED}blocking"),
        sum(each.n for each in responses),
        sum(int(each.counts[each.values > task.deadline / MS].sum()) for each in responses),
    )
