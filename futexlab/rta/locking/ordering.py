"""Narrows MPCP's local blocking by the order in which jobs run their sections."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from futexlab.rta.locking.arrays import Counts, Mask
from futexlab.rta.locking.requests import Requests

_MOST_STEPS = 2_000
"""For one pair of tasks. Beyond that, the order is ignored."""

_Chance = frozenset[int]
"""The rows of which one section can block at some point of a job."""


class Ordering:
    def __init__(self, rows: Requests, ceiling: Counts) -> None:
        self._rows = rows
        self._ceiling, self._lock = ceiling.tolist(), rows.lock.tolist()
        uses = zip(rows.task.tolist(), self._lock, strict=True)
        row_of = {(task, rows.names[lock]): row for row, (task, lock) in enumerate(uses)}
        self._sections = [
            tuple(row_of[index, section.lock] for section in task.sections)
            for index, task in enumerate(rows.tasks.tasks)
        ]

    def narrow(self, local: Counts, issued: Counts, returns: Counts, columns: Mask) -> Counts:
        """``local``, but for each task the longest choice in order, where that is shorter."""
        rows, local = self._rows, local.copy()
        for column in np.flatnonzero(columns).tolist():
            rivals = returns[:, column]
            chances = 1 + sum(1 + int(rivals[row]) for row in self._sections[column])
            for task in np.unique(rows.task[local[:, column] > 0]):
                own = self._sections[task]
                jobs = min(int(issued[own[0], column] // rows.count[own[0]]), chances)
                if (steps := chances * jobs * len(own)) > _MOST_STEPS:
                    continue
                rows.tasks.work.spend(20, steps * 5)
                chosen = _longest_choice(
                    self._chances(column, frozenset(own), rivals),
                    tuple((row, float(rows.local_length[row])) for row in own) * jobs,
                )
                span = slice(min(own), max(own) + 1)
                counts = np.bincount(chosen, minlength=span.stop)[span]
                if (counts - local[span, column]) @ rows.local_length[span] < 0:
                    local[span, column] = counts
        return local

    def _chances(self, column: int, own: _Chance, returns: Counts) -> tuple[_Chance, ...]:
        """Any section at the release and after each wait. During a wait, those that go first."""
        chances = [own]
        for wait in self._sections[column]:
            ahead = frozenset(
                row
                for row in own
                if self._lock[row] != self._lock[wait] and self._ceiling[row] >= self._ceiling[wait]
            )
            chances += [ahead] * int(returns[wait]) + [own]
        return tuple(chances)


@lru_cache(maxsize=1 << 10)
def _longest_choice(
    chances: Sequence[_Chance], sections: Sequence[tuple[int, float]]
) -> tuple[int, ...]:
    """The heaviest common subsequence."""
    best: list[tuple[float, tuple[int, ...]]] = [(0, ())] * (len(sections) + 1)
    for chance in chances:
        before, best = best, best[:1]
        for at, (row, length) in enumerate(sections):
            choice = max(best[at], before[at + 1])
            if row in chance:
                choice = max(choice, (before[at][0] + length, (*before[at][1], row)))
            best.append(choice)
    return best[-1][1]
