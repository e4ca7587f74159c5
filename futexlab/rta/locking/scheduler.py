"""The simulator's CPUs: SCHED_FIFO on each, with no migration."""

from __future__ import annotations

from dataclasses import dataclass, field
from operator import attrgetter
from typing import Literal

NEVER = 1 << 100

Step = tuple[int, Literal["lock", "unlock", "end"], str, int]
"""Some work and the call that follows it, with the call's lock and the number of its section."""

_RANK = attrgetter("level", "place")


@dataclass(slots=True, eq=False)
class Thread:
    task: int
    cpu: int
    """An index into the scheduler's lists."""
    priority: int
    steps: list[Step]
    release: int
    """Of its oldest unfinished job."""
    level: int
    """Its effective priority."""
    place: int = 0
    """Larger is nearer the head of its level."""
    jobs: int = 0
    step: int = 0
    left: int = 0
    """Of the step's work, when it was last off its CPU."""
    held: list[str] = field(default_factory=list)
    awaited: str | None = None
    boost: int = 0
    """The level that its latest request earns it, under MPCP and FMLP+."""


class Scheduler:
    def __init__(self, cpus: int):
        self.now = 0
        self.ends = [NEVER] * cpus
        """When each CPU's thread will have done its step's work, unless it is preempted."""
        self.running: list[Thread | None] = [None] * cpus
        self._ready: list[list[Thread]] = [[] for _ in range(cpus)]
        self._turn = 0

    def wake(self, thread: Thread) -> None:
        """It goes behind its equals."""
        self._turn += 1
        thread.place = -self._turn
        self._ready[thread.cpu].append(thread)
        self.dispatch(thread.cpu)

    def sleep(self, thread: Thread) -> None:
        self._ready[thread.cpu].remove(thread)

    def move(self, thread: Thread, level: int) -> None:
        """As in Linux, it goes to the head of a lower level and to the tail of a higher one."""
        if level != thread.level:
            self._turn += 1
            thread.place = self._turn if level < thread.level else -self._turn
            thread.level = level

    def dispatch(self, cpu: int) -> None:
        if previous := self.running[cpu]:
            previous.left = self.ends[cpu] - self.now
        if ready := self._ready[cpu]:
            best = self.running[cpu] = max(ready, key=_RANK) if len(ready) > 1 else ready[0]
            self.ends[cpu] = self.now + best.left
        else:
            self.running[cpu], self.ends[cpu] = None, NEVER
