"""What a protocol's analysis tells the recurrence."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from futexlab.rta.locking.arrays import Times
from futexlab.rta.locking.bound import Blocker


class Effort(Enum):
    AT_LEAST = auto()
    """A feasible solution of each program, without the solver."""
    AT_MOST = auto()
    """An upper bound on each optimum, without the solver."""
    EXACT = auto()
    """The solver takes the programs on which those two differ."""
    SOLVED = auto()
    """The solver takes them all, unless they are very large."""


@dataclass(frozen=True)
class Blocking:
    times: Times
    """For each task, with overheads."""
    remote: Times
    """The part that comes from other CPUs."""
    blockers: Callable[[int], list[Blocker]]
    """Of the task with this index."""
    exact: bool = True

    def or_more(self, other: Blocking) -> Blocking:
        """For each task, the longer of the two."""
        more = other.times > self.times
        return Blocking(
            np.where(more, other.times, self.times),
            np.where(more, other.remote, self.remote),
            lambda index: (other if more[index] else self).blockers(index),
            self.exact and other.exact,
        )


Blocked = Callable[[Times, Times, Effort], Blocking]
"""Takes each task's window, and how long its jobs may be pending. It grows with both."""
