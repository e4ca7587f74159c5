"""The constraints of MPCP. Queues go by priority, and boosted holders by ceiling.

The paper's priorities are distinct. Here equal ones queue in order of arrival, so each equal task
is ahead of a request once at most, besides the one less urgent holder. Of two equal ceilings,
either may run first.
"""

from __future__ import annotations

import numpy as np

from futexlab.rta.locking.arrays import MANY, Counts, GroupSums, Times, capped
from futexlab.rta.locking.program import Program
from futexlab.rta.locking.requests import Requests


class Mpcp:
    """Its calls must come with windows that do not shrink."""

    def __init__(self, requests: Requests) -> None:
        self._rows = rows = requests
        # The best priority among the lock's users on other CPUs, as a rank from 0.
        best = ((rows.wanted > 0) & rows.remote) * (rows.tasks.priority + 1)
        ceiling = np.unique(best.max(axis=1), return_inverse=True)[1]
        self._up_to_on_cpu = GroupSums(rows.cpu, ceiling)
        self._up_to_of_task = GroupSums(rows.task, ceiling)
        self._highest = np.lexsort((-ceiling, rows.task))[rows.task_start]
        """The row of the same task with the highest ceiling."""

        held = _holding_times(rows, ceiling)
        above = rows.priority[:, None] > rows.tasks.priority
        self._above = np.nonzero(above & (rows.wanted > 0))
        self._held_above = (held * rows.count)[self._above[0]]
        lower, equal = np.zeros(rows.taken.shape), np.zeros(rows.taken.shape)
        np.maximum.at(lower, rows.lock, held[:, None] * rows.below)
        np.add.at(equal, rows.lock, held[:, None] * (~above & ~rows.below & rows.others))
        self._once_ahead = ((lower + equal) * (rows.taken > 0)).ravel()
        self._waits: Times = self._once_ahead

    def program(self, windows: Times, pending: Times) -> Program:
        rows = self._rows
        issued = rows.issued(windows, pending)
        waits = self._settle_waits(windows, pending)
        # Constraints 15 and 16: only on the column's own locks, and once for each request.
        direct = rows.wanted.copy()
        # Constraint 19: more urgent tasks, as often as they can ask during one wait.
        row, column = self._above
        asked = self._jobs_ahead(waits, pending) * rows.count[row]
        direct[row, column] = capped(asked * rows.wanted[row, column])
        direct = np.minimum(direct, issued)

        suspensions = rows.suspensions(issued)
        holders = direct * rows.remote + self._behind_rivals(direct, suspensions)
        # Constraint 17: a task can delay each holder of its CPU once, if its ceiling is no lower.
        not_above = self._up_to_on_cpu(holders) - self._up_to_of_task(holders)
        # Constraint 18: the same for each of its locks, which that holder then does not have.
        indirect = not_above - (rows.on_lock_and_cpu(holders) - holders)
        return Program(
            rows,
            issued,
            rows.arrivals(suspensions),
            direct,
            np.minimum(indirect, MANY),
            np.minimum(not_above[self._highest], MANY),
            pooled=rows.below & rows.remote,
            # Constraint 20: no more than all of its waits together.
            remote_time=(waits.reshape(rows.taken.shape) * rows.taken).sum(axis=0),
        )

    def _behind_rivals(self, direct: Counts, suspensions: Counts) -> Counts:
        """Holders on the column's own CPU that a less urgent task can delay beyond Constraint 11.

        That constraint lets such a task block once for each wait. But during one wait, the lock
        may go back and forth between rivals of this CPU and urgent tasks of others. Each time
        that it is away, the task can enter another section, and keep the next rival from running.
        """
        rows = self._rows
        rivals = direct * (~rows.remote & ~rows.below)
        if not rivals.any():
            return rivals
        urgent = rows.on_lock(direct * (rows.remote & ~rows.below))
        holders = urgent + np.minimum(rows.on_lock(direct * rows.remote) - urgent, rows.wanted)
        returns = np.minimum(urgent, np.maximum(holders - suspensions, 0))
        # In the column's own rows, so that each lock counts once.
        return np.minimum(rows.on_lock(rivals), returns) * ~rows.others

    def _settle_waits(self, windows: Times, pending: Times) -> Times:
        """The longest wait of one request, by lock and task, or so much that it limits nothing."""
        rows = self._rows
        row, column = self._above
        cell = rows.lock[row] * len(windows) + column
        enough = np.tile(2 * windows, len(rows.names))
        while True:
            rows.tasks.work.spend(16, len(cell) + len(enough))
            before = self._waits
            ahead = self._jobs_ahead(before, pending) * self._held_above
            self._waits = np.minimum(self._once_ahead + np.bincount(cell, ahead, len(enough)), MANY)
            if ((self._waits == before) | (self._waits >= enough)).all():
                return self._waits

    def _jobs_ahead(self, waits: Times, pending: Times) -> Times:
        rows = self._rows
        row, column = self._above
        task = rows.task[row]
        span = waits[rows.lock[row] * len(pending) + column] + pending[task]
        return np.ceil(span / rows.tasks.period[task])


def _holding_times(rows: Requests, ceiling: Counts) -> Times:
    """Each section, after one of every other task of its CPU that has a ceiling no lower."""
    longest = np.zeros((ceiling.max() + 1, len(rows.tasks.tasks)))
    np.maximum.at(longest, (ceiling, rows.task), rows.length)
    longest = np.maximum.accumulate(longest[::-1])[::-1]
    times: Times = rows.length + (longest[ceiling] * (~rows.remote & rows.others)).sum(axis=1)
    return times
