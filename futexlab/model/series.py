"""A measured quantity, whichever tool measured it and however much of it was kept."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from futexlab.model.distribution import Distribution, nearest_rank


class SeriesKey(NamedTuple):
    experiment: str
    variant: str
    case: str
    metric: str

    def folded(self) -> SeriesKey:
        return SeriesKey(*(part.casefold() for part in self))

    def __str__(self) -> str:
        return " / ".join(part for part in self if part)


@dataclass(frozen=True)
class Observed:
    """What is known of some samples.

    A sample that a tool only counted, such as a histogram's overflow, stands at the least
    value it can have in ``low`` and at the greatest in ``high``. Quantiles are known where
    the two agree.
    """

    low: Distribution
    high: Distribution
    mean: float | None
    overflows: int = 0
    stated: Mapping[float, float] = field(default_factory=dict)
    """Quantiles that a tool worked out itself. Only 0 and 1, the extremes, survive pooling."""

    @classmethod
    def exactly(cls, distribution: Distribution) -> Observed:
        return cls(distribution, distribution, distribution.mean)

    @classmethod
    def of(cls, samples: ArrayLike) -> Observed:
        return cls.exactly(Distribution.of(samples))

    @classmethod
    def between(
        cls,
        n: int,
        least: float | None,
        mean: float | None,
        most: float | None,
        stated: Mapping[float, float] | None = None,
    ) -> Observed:
        """``n`` samples of which only the minimum, mean and maximum were kept."""
        if n == 0:
            return cls.exactly(Distribution())
        low = Distribution([-math.inf if least is None else least], [n])
        high = Distribution([math.inf if most is None else most], [n])
        extremes = {q: value for q, value in ((0.0, least), (1.0, most)) if value is not None}
        return cls(low, high, mean, stated={**(stated or {}), **extremes})

    @classmethod
    def pooled(cls, parts: Iterable[Observed]) -> Observed:
        filled = [part for part in parts if part.n]
        if len(filled) == 1:
            return filled[0]
        low = Distribution.merged(part.low for part in filled)
        if all(part.low is part.high for part in filled):
            return cls.exactly(low)
        totals = [part.mean * part.n for part in filled if part.mean is not None]
        extremes = {}
        for q, pick in ((0.0, min), (1.0, max)):
            known = [value for part in filled if (value := part.quantile(q)) is not None]
            if len(known) == len(filled):
                extremes[q] = pick(known)
        return cls(
            low,
            Distribution.merged(part.high for part in filled),
            math.fsum(totals) / low.n if len(totals) == len(filled) else None,
            sum(part.overflows for part in filled),
            extremes,
        )

    @property
    def n(self) -> int:
        return self.low.n

    def bounds(self, q: float) -> tuple[float, float] | None:
        """Where the ``q`` quantile lies. ``None`` without samples, or for a mean over a loop."""
        if q in self.stated:
            return self.stated[q], self.stated[q]
        rank = nearest_rank(q, self.n)
        low, high = self.low.at_rank(rank), self.high.at_rank(rank)
        return None if low is None or high is None else (low, high)

    def quantile(self, q: float) -> float | None:
        bounds = self.bounds(q)
        return bounds[0] if bounds and bounds[0] == bounds[1] else None

    def known(self) -> Distribution:
        """The samples whose own values were kept."""
        if self.low.is_loop:
            return Distribution()
        if self.low is self.high:
            return self.low
        values, in_low, in_high = np.intersect1d(
            self.low.values, self.high.values, return_indices=True
        )
        return Distribution(values, np.minimum(self.low.counts[in_low], self.high.counts[in_high]))

    def scaled(self, factor: float) -> Observed:
        low = self.low.scaled(factor)
        return Observed(
            low,
            low if self.high is self.low else self.high.scaled(factor),
            None if self.mean is None else self.mean * factor,
            self.overflows,
            {q: value * factor for q, value in self.stated.items()},
        )


@dataclass(frozen=True)
class Series:
    """One metric's samples, divided by repetition and, separately, by thread."""

    key: SeriesKey
    unit: str
    runs: Mapping[str, Observed]
    threads: Mapping[str, Observed] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """What a reader of the figures must know, such as that the run was cut short."""
    resolution: float = 0
    """The step in which the tool reports values, where it is coarse enough to matter."""
    judged: bool = True
    """False where neither more nor less is better, so that a comparison has no verdict."""
    pooled_runs: int | None = None
    """How many repetitions there were, if only their pooled figures were kept."""
    facts: tuple[tuple[str, str], ...] = ()
    """What another tool's files say about their system. A run has its manifest instead."""

    def pooled(self) -> Observed:
        return Observed.pooled(self.runs.values())
