"""Exact distributions, held as distinct values with their counts."""

from __future__ import annotations

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Counts = NDArray[np.int64]

# Integers below this are counted in a table, which takes time in proportion to their number.
_TABLE_SIZE = 1 << 18
# So many are counted at a time, so that the temporary arrays stay in the CPU's cache.
_BLOCK = 1 << 15


@lru_cache(maxsize=1024)
def nearest_rank(q: float, n: int) -> int:
    """The rank, from 1, of the ``q`` quantile among ``n`` samples."""
    if not 0 <= q <= 1:
        raise ValueError(f"a quantile lies between 0 and 1, not at {q}")
    # In floating point 0.07 * 100 exceeds 7, so take q as the decimal that it was written as.
    return max(1, math.ceil(Fraction(repr(float(q))) * n))


class Distribution:
    """Every sample's value, without their order. What is unknown is ``None``.

    A distribution of loop means (``is_loop``) knows only how many operations there
    were and their mean: it has no minimum, maximum or quantiles.
    """

    def __init__(self, values: ArrayLike = (), counts: ArrayLike = (), *, is_loop: bool = False):
        """``values`` may come in any order and may repeat."""
        self.values, self.counts = _combine(
            np.asarray(values, dtype=np.float64), np.asarray(counts, dtype=np.int64)
        )
        self.is_loop = is_loop

    @classmethod
    def of(cls, samples: ArrayLike, *, divisor: int = 1, loop: int = 0) -> Distribution:
        """The distribution of ``sample / divisor``; with ``loop``, each is a loop's total."""
        values, counts = _tally(np.asarray(samples))
        operations = max(loop, 1)
        return cls(values / (divisor * operations), counts * operations, is_loop=loop > 0)

    @classmethod
    def merged(cls, parts: Iterable[Distribution]) -> Distribution:
        """All the parts' samples together. Only one part is held at a time."""
        total = cls()
        for part in parts:
            total = total + part if total.n else part
        return total

    def __add__(self, other: Distribution) -> Distribution:
        if not self.n and not self.is_loop:
            return other
        return Distribution(
            np.concatenate([self.values, other.values]),
            np.concatenate([self.counts, other.counts]),
            is_loop=self.is_loop or other.is_loop,
        )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Distribution)
            and self.is_loop == other.is_loop
            and np.array_equal(self.values, other.values)
            and np.array_equal(self.counts, other.counts)
        )

    def __repr__(self) -> str:
        return f"Distribution(n={self.n}, min={self.min}, mean={self.mean}, max={self.max})"

    @cached_property
    def cumulative(self) -> Counts:
        """How many samples are at most each of ``values``."""
        return np.cumsum(self.counts)

    @property
    def n(self) -> int:
        return int(self.cumulative[-1]) if len(self.counts) else 0

    @property
    def min(self) -> float | None:
        return self.quantile(0)

    @property
    def max(self) -> float | None:
        return self.quantile(1)

    @property
    def median(self) -> float | None:
        return self.quantile(0.5)

    @property
    def mean(self) -> float | None:
        # fsum is exactly rounded, so that the result is the same on every machine.
        return math.fsum((self.values * self.counts).tolist()) / self.n if self.n else None

    def quantile(self, q: float) -> float | None:
        """The smallest value that at least the share ``q`` of the samples do not exceed."""
        return self.at_rank(nearest_rank(q, self.n))

    def at_rank(self, rank: int) -> float | None:
        """The ``rank``-th smallest sample, counting from 1."""
        if self.is_loop or not 1 <= rank <= self.n:
            return None
        return float(self.values[np.searchsorted(self.cumulative, rank)])

    def shifted(self, offset: float) -> Distribution:
        """Every value plus ``offset``, as for taking off the probe's cost."""
        return Distribution(self.values + offset, self.counts, is_loop=self.is_loop)

    def scaled(self, factor: float) -> Distribution:
        """Every value times ``factor``, as for changing the unit."""
        return Distribution(self.values * factor, self.counts, is_loop=self.is_loop)

    def subsample(self, n: int, seed: int) -> Distribution:
        """``n`` samples drawn without replacement, or all of them if there are no more."""
        if n < 0:
            raise ValueError(f"cannot draw {n} samples")
        if n >= self.n or self.is_loop:
            return self
        # NumPy's hypergeometric draw stops at 10**9 samples. Keeping each sample with equal
        # chance and then making up the small difference is as uniform, and has no limit.
        rng = np.random.default_rng(abs(seed))
        kept = rng.binomial(self.counts, n / self.n)
        surplus = int(kept.sum()) - n
        if surplus > 0:
            kept -= _draw(rng, kept, surplus)
        else:
            kept += _draw(rng, self.counts - kept, -surplus)
        return Distribution(self.values, kept)


def _combine(values: Floats, counts: Counts) -> tuple[Floats, Counts]:
    values, counts = values[counts > 0], counts[counts > 0]
    if np.all(values[1:] > values[:-1]):
        return values, counts
    # A stable sort merges two sorted halves, which is the usual input, in linear time.
    order = np.argsort(values, kind="stable")
    values = values[order]
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    return values[starts], np.add.reduceat(counts[order], starts)


def _draw(rng: np.random.Generator, counts: Counts, n: int) -> Counts:
    positions = rng.choice(int(counts.sum()), n, replace=False)
    chosen = np.searchsorted(np.cumsum(counts), positions, side="right")
    return np.bincount(chosen, minlength=len(counts))


def _tally(samples: NDArray[Any]) -> tuple[Floats, Counts]:
    if samples.dtype.kind not in "iu" or len(samples) < 4096 or np.min(samples) < 0:
        distinct, counts = np.unique(samples, return_counts=True)
        return distinct.astype(np.float64), counts
    # The table's last entry takes all that are too large for it.
    last = min(int(np.max(samples)) + 1, _TABLE_SIZE, np.iinfo(samples.dtype).max)
    table = np.zeros(last + 1, np.int64)
    large = []
    for start in range(0, len(samples), _BLOCK):
        block = samples[start : start + _BLOCK]
        np.add.at(table, np.minimum(block, last).astype(np.intp), 1)
        large.append(block[block >= last])
    rare, rare_counts = np.unique(np.concatenate(large), return_counts=True)
    common = np.flatnonzero(table[:last] > 0)
    return (
        np.concatenate([common, rare]).astype(np.float64),
        np.concatenate([table[common], rare_counts]),
    )
