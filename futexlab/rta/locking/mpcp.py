"""The constraints of MPCP. Queues go by priority, and boosted holders by ceiling.

The paper's priorities are distinct. Here equal ones queue in order of arrival, so each equal task
is ahead of a request once at most, besides the one less urgent holder. Of two equal ceilings,
either may run first.

Constraint 11 lets a less urgent task of the same CPU block once for each wait, which can be too
little. During one wait, the lock may go back and forth between rivals of this CPU and urgent tasks
of others. Each time that it is away, that task can enter another section and keep the next rival
from running. A second program counts those sections, and is tighter on the other CPUs. The paper's
bound stands where it covers the second, and gives way to it elsewhere.
"""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from futexlab.rta.locking.arrays import MANY, Counts, GroupSums, Times, capped
from futexlab.rta.locking.blocking import Blocking, Effort
from futexlab.rta.locking.ordering import Ordering
from futexlab.rta.locking.program import Program
from futexlab.rta.locking.requests import Requests
from futexlab.rta.locking.waits import Waits, holding_times


class Mpcp:
    """Its calls must come with windows that do not shrink."""

    def __init__(self, requests: Requests) -> None:
        self._rows = rows = requests
        # The best priority among the lock's users on other CPUs, as a rank from 0.
        best = ((rows.wanted > 0) & rows.remote) * (rows.tasks.priority + 1)
        self._ceiling = ceiling = np.unique(best.max(axis=1), return_inverse=True)[1]
        self._up_to_on_cpu = GroupSums(rows.cpu, ceiling)
        self._up_to_of_task = GroupSums(rows.task, ceiling)
        self._highest = np.lexsort((-ceiling, rows.task))[rows.task_start]
        """The row of the same task with the highest ceiling."""
        self._pooled = rows.below & rows.remote
        self._waits = Waits(rows, holding_times(rows, ceiling))

    def __call__(self, windows: Times, pending: Times, effort: Effort) -> Blocking:
        rows = self._rows
        issued = rows.issued(windows, pending)
        suspensions = rows.suspensions(issued)
        self._waits.settle(windows, pending)
        # Constraints 15 and 16: only on the column's own locks, and once for each request.
        direct = rows.wanted.copy()
        # Constraint 19: more urgent tasks, as often as they can ask during one wait.
        above = self._waits.above
        direct[above] = capped(self._waits.overtaking(pending) * rows.wanted[above])
        direct = np.minimum(direct, issued)
        paper = Program(
            rows,
            issued,
            rows.arrivals(suspensions),
            direct,
            *self._indirect(direct * rows.remote),
            pooled=self._pooled,
            # Constraint 20: no more than all of its waits together.
            remote_time=self._waits.of_a_job(),
        )
        first = paper.solve(windows, effort)
        return self._with_returns(paper, first, suspensions, windows, effort)

    def _indirect(self, holders: Counts) -> tuple[Counts, Counts]:
        """How often each row, and its task, can delay the ``holders`` that the column waits for."""
        # Constraint 17: each of its CPU once, unless that one's ceiling is higher.
        not_above = self._up_to_on_cpu(holders) - self._up_to_of_task(holders)
        # Constraint 18: the same for each lock, which the delayed holder then does not have.
        of_row = not_above - (self._rows.on_lock_and_cpu(holders) - holders)
        return np.minimum(of_row, MANY), np.minimum(not_above[self._highest], MANY)

    def _with_returns(
        self, paper: Program, first: Blocking, suspensions: Counts, windows: Times, effort: Effort
    ) -> Blocking:
        """The ``first`` solution, or the second program's where that is longer."""
        rows = self._rows
        urgent = paper.direct * ~rows.below
        if not (urgent * ~rows.remote).any():
            return first
        rows.tasks.work.spend(200, urgent.size)
        # A lock is handed straight on, so nobody has it twice in a row while the column waits.
        urgent = np.minimum(urgent, rows.wanted + rows.on_lock(urgent) - urgent)
        lower, away = paper.direct * self._pooled, urgent * rows.remote
        departures = rows.on_lock(away)
        holders = departures + np.minimum(rows.on_lock(lower), rows.wanted)
        returns = np.minimum(departures, np.maximum(holders - suspensions, 0))
        # In the column's own rows, so that each lock counts once.
        returns = np.minimum(returns, rows.on_lock(urgent - away)) * ~rows.others
        if not returns.any():
            return first

        def allowing(direct: Counts, delayed: Counts, most: Times) -> Program:
            row, task = self._indirect(delayed)
            return replace(
                paper, direct=direct, indirect=row, indirect_of_task=task, remote_time=most
            )

        apart = allowing(away, away, first.remote).most_remote() + self._wait_behind_lower
        second = allowing(away + lower, away + lower + returns, np.minimum(first.remote, apart))
        local = second.local()
        longer = (
            second.most_remote() + (local * rows.local_length[:, None]).sum(axis=0) > first.times
        )
        if not (longer := longer & (windows <= rows.tasks.deadline)).any():
            return first
        local = self._ordering.narrow(local, paper.issued, returns, longer)
        return first.or_more(second.solve(np.where(longer, windows, np.inf), effort, local))

    @cached_property
    def _ordering(self) -> Ordering:
        return Ordering(self._rows, self._ceiling)

    @cached_property
    def _wait_behind_lower(self) -> Times:
        """Each request has one less urgent holder, and suffers the delays of that one only."""
        rows = self._rows
        held = holding_times(rows, self._ceiling, other_locks=True)
        longest = np.zeros(rows.taken.shape)
        np.maximum.at(longest, rows.lock, held[:, None] * self._pooled)
        times: Times = (longest * rows.taken).sum(axis=0)
        return times
