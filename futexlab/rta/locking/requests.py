"""Who may ask for which lock while a job is pending, under MPCP and FMLP+."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from futexlab.rta.locking.arrays import Counts, GroupSums, Times, capped, starts
from futexlab.rta.locking.recurrence import Recurrence


class Requests:
    """A row is one task's sections on one lock, and a column is the task that they may delay.

    As in the paper, each of those sections counts as the longest. A task's rows are adjacent,
    the longest first.
    """

    def __init__(self, tasks: Recurrence) -> None:
        self.tasks = tasks
        numbers: dict[str, int] = defaultdict(lambda: len(numbers))
        rows = []
        for index, task in enumerate(tasks.tasks):
            times = defaultdict(list)
            for section in task.sections:
                times[numbers[section.lock]].append(section.time)
            rows += sorted((index, -max(own), lock, len(own)) for lock, own in times.items())
        self.names = list(numbers)
        self.task, negated, self.lock, self.count = np.array(rows, np.int64).T
        self.time: Counts = -negated
        self.task_start = starts(self.task)
        self.cpu = tasks.cpu[self.task]
        self.priority = tasks.priority[self.task]

        self.remote = ~tasks.same_cpu[self.task]
        self.below = self.priority[:, None] < tasks.priority
        self.taken = np.zeros((len(numbers), len(tasks.tasks)), np.int64)
        """By lock and task: how often a job takes it."""
        self.taken[self.lock, self.task] = self.count
        self.wanted = self.taken[self.lock]
        """How often a job of the column takes the row's lock."""
        self.others = self.task[:, None] != np.arange(len(tasks.tasks))

        costs = tasks.costs
        added = costs.lock + costs.unlock + costs.handover + costs.latency
        self.local_length: Times = self.time + float(added)
        self.length = tasks.interrupted(self.task, self.local_length)
        """For a job that waits meanwhile, and so does not count these interrupts as its own."""
        self.on_lock = GroupSums(self.lock)
        self.on_lock_and_cpu = GroupSums(self.cpu * len(numbers) + self.lock)

    def issued(self, windows: Times, pending: Times) -> Counts:
        """Lemma 1: how many requests can overlap with each column's window."""
        self.tasks.work.spend(120, self.remote.size)  # For the whole program.
        jobs = np.ceil((windows + pending[:, None]) / self.tasks.period[:, None])
        issued: Counts = capped(jobs[self.task] * self.count[:, None]) * self.others
        return issued

    def suspensions(self, issued: Counts) -> Counts:
        """How often the column may find the row's lock held on another CPU."""
        suspensions: Counts = np.minimum(self.on_lock(issued * self.remote), self.wanted)
        return suspensions

    def arrivals(self, suspensions: Counts) -> Counts:
        """Constraint 11: a job's release, and each time that it resumes."""
        arrivals: Counts = 1 + (suspensions * ~self.others).sum(axis=0)
        return arrivals
