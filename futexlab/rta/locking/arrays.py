"""Sums over groups of rows, for all columns at once.

Times are floats that hold whole nanoseconds. Those below 2**52 add, multiply and divide with a
ceiling exactly, and larger ones are far beyond every deadline.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]
Counts = NDArray[np.int64]
Mask = NDArray[np.bool_]

MANY = 2**42
"""Stands for any number. So many nanoseconds are longer than the longest deadline."""
FOR_EVER = float(MANY) ** 2
"""The response time of a task without a bound: it has ``MANY`` jobs pending."""


def capped(numbers: Times) -> Counts:
    return np.minimum(numbers, MANY).astype(np.int64)


def starts(groups: Counts) -> Counts:
    """For each of the sorted ``groups``, where its equals begin."""
    return groups.searchsorted(groups)


def first_of(amounts: Counts, most: Counts, start: Counts) -> Counts:
    """The ``most`` first of each group's amounts. A row's group begins at its ``start``."""
    before = amounts.cumsum(axis=0) - amounts
    kept: Counts = np.minimum(np.maximum(most - before + before[start], 0), amounts)
    return kept


class GroupSums:
    """Gives each row the sum of those rows of its group whose rank is at most its own."""

    def __init__(self, groups: Counts, ranks: Counts | None = None) -> None:
        base = groups if ranks is None else groups * (ranks.max() + 1)
        keys = base if ranks is None else base + ranks
        self._order = keys.argsort()
        ordered = keys[self._order]
        self._from = ordered.searchsorted(base)
        self._to = ordered.searchsorted(keys, side="right")

    def __call__(self, amounts: Counts) -> Counts:
        running = np.zeros((len(amounts) + 1, amounts.shape[1]), np.int64)
        amounts[self._order].cumsum(axis=0, out=running[1:])
        return running[self._to] - running[self._from]
