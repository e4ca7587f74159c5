"""The response-time recurrence of all tasks, given their blocking.

    R = own + blocking + sum over rivals j of ceil((R + J_j) / T_j) * C_j + overheads

A rival has the same CPU and at least the same priority. If it can wait for another CPU, its
jitter J_j is R_j - C_j. Its blocking in that place would be too little (Chen et al., "Many
Suspensions, Many Problems").
"""

from __future__ import annotations

from collections import Counter

import numpy as np

from futexlab.rta.locking.arrays import MANY, Times
from futexlab.rta.locking.bound import Preemption
from futexlab.rta.locking.limits import Work
from futexlab.rta.locking.model import Costs, Protocol, System
from futexlab.rta.locking.obstacles import cpus_of_locks


class Recurrence:
    """Its matrices have a row for each task that delays, and a column for each that is delayed."""

    def __init__(self, system: System, protocol: Protocol, costs: Costs, work: Work) -> None:
        self.tasks = tasks = system.tasks
        self.costs, self.work = costs, work
        self.period = np.array([task.period for task in tasks], float)
        self.deadline = np.array([task.deadline for task in tasks], float)
        self.demand = np.array([task.demand for task in tasks], float)
        self.priority = np.array([task.priority for task in tasks])
        self.cpu = np.array([system.cpus.index(task.cpu) for task in tasks])
        self.same_cpu = self.cpu[:, None] == self.cpu
        self._rivals = self.same_cpu & (self.priority[:, None] >= self.priority)
        np.fill_diagonal(self._rivals, False)

        cpus = cpus_of_locks(system)
        crossing = [[s.lock for s in task.sections if len(cpus[s.lock]) > 1] for task in tasks]
        self.suspends = np.array([bool(locks) for locks in crossing])
        calls = np.array([len(task.all_sections) for task in tasks], float)
        waits = _waits(system, protocol, crossing)
        job = self.demand + calls * (costs.lock + costs.unlock) + costs.release
        self._own = job + (1 + waits) * costs.latency
        self._each = self._rivals * (job + waits * costs.handover)[:, None]
        if costs.handover or costs.latency:
            # A rival that is ahead in the queue must also pass the lock on.
            self._each += self._rivals * _in_common(crossing) * (costs.handover + costs.latency)
        # Timers interrupt whatever their priority. The rivals' are part of their jobs.
        self._timers = (self.same_cpu & ~self._rivals) * float(costs.release)
        np.fill_diagonal(self._timers, 0)
        load = ((self._each + self._timers) / self.period[:, None]).sum(axis=0)
        self._spare = _spare(load + costs.tick / costs.tick_period)

    def settle(self, windows: Times, unbounded: Times, blocking: Times) -> Times:
        """The next fixed point from ``windows`` up. A task that passes its deadline stops there.

        ``unbounded`` is what to add to each window for the time that a job may be pending.
        """
        late = self.deadline + 1
        least = np.floor((self._own + blocking) / self._spare)
        windows = np.minimum(np.maximum(np.maximum(windows, least), 1), late)
        while True:
            self.work.spend(10, self._each.size)
            asked = self.total(self.jobs(windows, windows + unbounded), windows, blocking)
            total: Times = np.minimum(np.maximum(asked, windows), late)
            if (total == windows).all():
                return total
            windows = total

    def jobs(self, windows: Times, pending: Times) -> Times:
        jitter = np.maximum(pending - self.demand, 0) * self.suspends
        jobs: Times = np.ceil((windows + jitter[:, None]) / self.period[:, None])
        return jobs

    def total(self, jobs: Times, windows: Times, blocking: Times) -> Times:
        total: Times = self._own + blocking + (jobs * self._each).sum(axis=0)
        if self.costs.release:
            total += (np.ceil(windows / self.period[:, None]) * self._timers).sum(axis=0)
        if self.costs.tick:
            total += np.ceil(windows / self.costs.tick_period) * self.costs.tick
        return total

    def preemptions(self, jobs: Times, index: int) -> list[Preemption]:
        return [
            Preemption(self.tasks[rival].name, int(jobs[rival, index]), self.tasks[rival].demand)
            for rival in np.flatnonzero(self._rivals[:, index])
        ]

    def interrupted(self, owners: np.ndarray, lengths: Times) -> Times:
        """How long boosted work of each of the ``owners`` takes with its CPU's interrupts."""
        costs, neighbours = self.costs, self.same_cpu[owners]
        # No neighbour can make a request meanwhile, so each is woken once at most.
        woken = (neighbours & self.suspends).sum(axis=1) - self.suspends[owners]
        work: Times = lengths + woken * costs.handover
        if not costs.release and not costs.tick:
            return work
        timers = neighbours * float(costs.release)
        spare = _spare((timers / self.period).sum(axis=1) + costs.tick / costs.tick_period)
        spans: Times = np.minimum(np.maximum(np.floor(work / spare), 1), MANY)
        while True:
            self.work.spend(8, timers.size)
            total = work + np.ceil(spans / costs.tick_period) * costs.tick
            total += (np.ceil(spans[:, None] / self.period) * timers).sum(axis=1)
            total = np.minimum(total, MANY)
            if (total <= spans).all():
                return spans
            spans = total


def _spare(load: Times) -> Times:
    """The share of the CPU that is left, rounded up. Work over it is below the fixed point."""
    return np.maximum(1 - load, 0) + 1e-13


def _waits(system: System, protocol: Protocol, crossing: list[list[str]]) -> Times:
    """How often a job of each task may sleep in a lock call."""
    if protocol == "pcp":
        return np.array([bool(task.sections) for task in system.tasks], float)
    if protocol == "inherit":
        locks = [[section.lock for section in task.all_sections] for task in system.tasks]
        users = Counter(lock for own in locks for lock in set(own))
        return np.array([sum(users[lock] > 1 for lock in own) for own in locks], float)
    return np.array([len(locks) for locks in crossing], float)


def _in_common(locks: list[list[str]]) -> Times:
    """How many of the row's sections are on locks that the column takes too."""
    numbers = {lock: number for number, lock in enumerate({k for own in locks for k in own})}
    taken = np.zeros((len(locks), len(numbers)))
    for row, own in zip(taken, locks, strict=True):
        for lock in own:
            row[numbers[lock]] += 1
    return taken @ np.sign(taken.T)
