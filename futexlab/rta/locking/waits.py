"""How long one request waits under MPCP, for Constraints 19 and 20."""

from __future__ import annotations

import numpy as np

from futexlab.rta.locking.arrays import MANY, Counts, Times
from futexlab.rta.locking.requests import Requests


class Waits:
    """One less urgent holder, each equal task once, and all that the more urgent ask meanwhile."""

    def __init__(self, rows: Requests, held: Times) -> None:
        self._rows = rows
        above = rows.priority[:, None] > rows.tasks.priority
        self.above = row, column = np.nonzero(above & (rows.wanted > 0))
        """The rows and columns in which a more urgent task wants the same lock."""
        self._task, self._count, self._held = rows.task[row], rows.count[row], held[row]
        self._period = rows.tasks.period[self._task]
        self._cell = rows.lock[row] * len(rows.tasks.tasks) + column
        lower, equal = np.zeros(rows.taken.shape), np.zeros(rows.taken.shape)
        np.maximum.at(lower, rows.lock, held[:, None] * rows.below)
        np.add.at(equal, rows.lock, held[:, None] * (~above & ~rows.below & rows.others))
        self._once = ((lower + equal) * (rows.taken > 0)).ravel()
        self._waits: Times = self._once
        """By lock and task."""

    def settle(self, windows: Times, pending: Times) -> None:
        """A wait that has grown far beyond its job's window limits nothing, and is left there."""
        enough = np.tile(2 * windows, len(self._rows.names))
        while True:
            self._rows.tasks.work.spend(16, len(self._cell) + len(enough))
            ahead = np.bincount(self._cell, self.overtaking(pending) * self._held, len(enough))
            before, self._waits = self._waits, np.minimum(self._once + ahead, MANY)
            if ((self._waits == before) | (self._waits >= enough)).all():
                return

    def overtaking(self, pending: Times) -> Times:
        """For each of ``above``: its requests during one wait."""
        span = self._waits[self._cell] + pending[self._task]
        asked: Times = np.ceil(span / self._period) * self._count
        return asked

    def of_a_job(self) -> Times:
        taken = self._rows.taken
        times: Times = (self._waits.reshape(taken.shape) * taken).sum(axis=0)
        return times


def holding_times(rows: Requests, ceiling: Counts, *, other_locks: bool = False) -> Times:
    """Each section, after one of every other task of its CPU that has a ceiling no lower.

    The paper counts those on the same lock too, although they cannot run meanwhile.
    """
    neighbours = ~rows.remote & rows.others
    longest = np.zeros((ceiling.max() + 1, len(rows.tasks.tasks)))
    np.maximum.at(longest, (ceiling, rows.task), rows.length)
    longest = np.maximum.accumulate(longest[::-1])[::-1][ceiling]
    if other_locks:
        # Where a neighbour's longest is on this very lock, its next longest counts instead.
        own = np.zeros(rows.taken.shape)
        own[rows.lock, rows.task] = rows.length
        for level in np.unique(ceiling):
            allowed = rows.length * (ceiling >= level)
            first = np.lexsort((-allowed, rows.task))[rows.task_start]
            allowed[first] = 0
            second = np.zeros(len(rows.tasks.tasks))
            np.maximum.at(second, rows.task, allowed)
            at = ceiling == level
            longest[at] = np.where(own[rows.lock[at]] == longest[at], second, longest[at])
    times: Times = rows.length + (longest * neighbours).sum(axis=1)
    return times
