"""Blocking under ``pcp``, ``ceiling`` and ``inherit``, where each lock stays on one CPU.

A less urgent task runs ahead of a job only to finish a section that it had begun, or asked for,
before. Under a ceiling protocol one task at most is in that state. Under inheritance all may be.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from futexlab.rta.locking.arrays import Counts, Times
from futexlab.rta.locking.blocking import Blocking, Effort
from futexlab.rta.locking.bound import Blocker
from futexlab.rta.locking.model import Section, Task
from futexlab.rta.locking.recurrence import Recurrence

_Choice = list[tuple[int, int]]
"""Tasks that block, each with its lock."""


class OneCpu:
    def __init__(self, tasks: Recurrence, *, inherit: bool) -> None:
        self._tasks, self._inherit = tasks, inherit
        self._names = list(dict.fromkeys(s.lock for t in tasks.tasks for s in t.all_sections))
        numbers = {name: number for number, name in enumerate(self._names)}
        shape = len(tasks.tasks), len(numbers)
        self._taken, self._nested = np.zeros(shape), np.zeros(shape)
        self._length = np.zeros(shape)
        """Of each task's longest section on each lock, with overheads."""
        self._time: dict[tuple[int, int], int] = {}
        """The same section's, without."""
        costs = tasks.costs
        ceilings = _ceilings(tasks.tasks, inherit)
        for index, task in enumerate(tasks.tasks):
            for section in task.all_sections:
                at = index, numbers[section.lock]
                self._taken[at] += 1
                calls = sum(1 for _ in section.walk()) * (costs.lock + costs.unlock)
                length = section.length + calls + costs.handover + costs.latency
                if length > self._length[at]:
                    self._length[at], self._time[at] = length, section.length
                for inner in section.sections:
                    self._nested[index, numbers[inner.lock]] += 1
        self._ceiling = np.array([ceilings[name] for name in self._names])
        self._chosen: dict[tuple[int, int, bytes], _Choice] = {}

    def __call__(self, windows: Times, _pending: Times, _effort: Effort) -> Blocking:
        chosen = [self._choose(index, window) for index, window in enumerate(windows)]
        times = np.array([sum(self._length[at] for at in choice) for choice in chosen], float)
        return Blocking(
            times, times * 0, lambda index: [self._blocker(*at) for at in chosen[index]]
        )

    def _blocker(self, task: int, lock: int) -> Blocker:
        name = self._tasks.tasks[task].name
        return Blocker(name, self._names[lock], False, 1, self._time[task, lock])

    def _choose(self, index: int, window: float) -> _Choice:
        tasks = self._tasks
        priority, here = tasks.priority[index], tasks.same_cpu[index]
        lower = np.flatnonzero(here & (tasks.priority < priority))
        lengths = self._length[lower] * (self._ceiling >= priority)
        tasks.work.spend(20, lengths.size)
        if not lengths.any():
            return []
        if not self._inherit:
            task, lock = np.unravel_index(lengths.argmax(), lengths.shape)
            return [(int(lower[task]), int(lock))]
        # Linux hands a mutex to its best waiter, however little urgent. So a lock can block
        # again at each urgent request, and at each that a boosted task makes inside a section.
        urgent = here & (tasks.priority >= priority)
        jobs = np.ceil(min(window, tasks.deadline[index]) / tasks.period[urgent])
        asked = (jobs[:, None] * self._taken[urgent]).sum(axis=0) + self._nested[lower].sum(axis=0)
        turns = np.minimum(asked, np.count_nonzero(lengths, axis=0)).astype(np.int64)
        key = int(tasks.cpu[index]), int(priority), turns.tobytes()
        if key not in self._chosen:
            tasks.work.spend(20, len(lower) * int(turns.sum()))
            self._chosen[key] = [(int(lower[x]), lock) for x, lock in _assign(lengths, turns)]
        return self._chosen[key]


def _assign(lengths: Times, turns: Counts) -> _Choice:
    """The greatest sum in which each row counts once, and each column ``turns`` times."""
    best = [(row, lock) for row, lock in enumerate(lengths.argmax(axis=1)) if lengths[row, lock]]
    if all(count <= turns[lock] for lock, count in Counter(lock for _, lock in best).items()):
        return best
    from scipy.optimize import linear_sum_assignment

    locks = np.repeat(np.arange(len(turns)), turns)
    rows, columns = linear_sum_assignment(lengths[:, locks], maximize=True)
    return [at for at in zip(rows.tolist(), locks[columns].tolist(), strict=True) if lengths[at]]


def _ceilings(tasks: Sequence[Task], transitive: bool) -> dict[str, int]:
    """The best priority at which a lock's holder may run for that lock's sake."""
    inside = defaultdict(set)
    if transitive:
        for task in tasks:
            for section in task.all_sections:
                inside[section.lock].update(_locks(section.sections))
    ceilings: dict[str, int] = {}
    for task in sorted(tasks, key=lambda task: -task.priority):
        reached = _locks(task.all_sections)
        while reached:
            if (lock := reached.pop()) not in ceilings:
                ceilings[lock] = task.priority
                reached += inside[lock]
    return ceilings


def _locks(sections: Iterable[Section]) -> list[str]:
    return [section.lock for section in sections]
