"""The constraints of the preemptive FMLP+. Queues and boosted holders go by time of request."""

from __future__ import annotations

import numpy as np

from futexlab.rta.locking.arrays import GroupSums, Times
from futexlab.rta.locking.blocking import Blocking, Effort
from futexlab.rta.locking.program import Program
from futexlab.rta.locking.requests import Requests


class Fmlp:
    def __init__(self, requests: Requests) -> None:
        self._rows = requests
        self._on_cpu = GroupSums(requests.cpu)
        self._of_task = GroupSums(requests.task)
        _, first = np.unique(requests.cpu * len(requests.names) + requests.lock, return_index=True)
        self._once = np.zeros((len(requests.lock), 1), np.int64)
        """Picks one row for each lock and CPU."""
        self._once[first] = 1

    def __call__(self, windows: Times, pending: Times, effort: Effort) -> Blocking:
        rows = self._rows
        issued = rows.issued(windows, pending)
        from_cpu = rows.on_lock_and_cpu(issued)
        # How many of the column's requests can find one from the row's CPU ahead of them.
        behind_cpu = np.minimum(from_cpu, rows.wanted)
        behind_others = np.minimum(from_cpu - issued, rows.wanted)
        # Constraint 13: a task blocks each of those once, directly or not.
        of_task = self._on_cpu(behind_cpu * self._once)
        # Constraint 14: indirectly, only if another task of its CPU is the one ahead.
        indirect = of_task - self._of_task(behind_cpu - behind_others)
        return Program(
            rows,
            issued,
            rows.arrivals(rows.suspensions(issued)),
            # Constraint 12: a task is ahead of each request once at most.
            direct=rows.wanted,
            indirect=indirect,
            indirect_of_task=indirect,
            of_task=of_task,
        ).solve(windows, effort)
