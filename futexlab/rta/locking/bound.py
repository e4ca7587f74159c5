"""A task's bound, term by term."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from futexlab.rta.locking.model import Task


@dataclass(frozen=True)
class Blocker:
    """Another task's sections on one lock, as far as they delay one job."""

    task: str
    lock: str
    remote: bool
    sections: int
    time: int
    """Of them all, without overheads."""


@dataclass(frozen=True)
class Preemption:
    """The jobs of a task of the same CPU and of at least the same priority."""

    task: str
    jobs: int
    each: int


@dataclass(frozen=True)
class Bound:
    """The terms add up to the bound. Without one, they are what may fall before the deadline."""

    task: Task
    bound: int | None
    """``None`` if the task may miss its deadline."""
    blockers: tuple[Blocker, ...]
    preemptions: tuple[Preemption, ...]
    overhead: int
    depends_on: tuple[str, ...] = ()
    """For a task without a bound: those that delay it, and had lost theirs before it did."""

    @property
    def own(self) -> int:
        return self.task.demand

    @cached_property
    def local_blocking(self) -> int:
        return sum(blocker.time for blocker in self.blockers if not blocker.remote)

    @cached_property
    def remote_blocking(self) -> int:
        return sum(blocker.time for blocker in self.blockers if blocker.remote)

    @property
    def blocking(self) -> int:
        return self.local_blocking + self.remote_blocking

    @cached_property
    def interference(self) -> int:
        return sum(preemption.jobs * preemption.each for preemption in self.preemptions)

    @property
    def total(self) -> int:
        return self.own + self.blocking + self.interference + self.overhead

    @property
    def slack(self) -> int | None:
        return None if self.bound is None else self.task.deadline - self.bound
