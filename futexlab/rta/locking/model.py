"""A partitioned system with locks. Times are whole nanoseconds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

from futexlab.model.variants import Variant
from futexlab.rta.model import MS

Protocol = Literal["mpcp", "fmlp", "pcp", "ceiling", "inherit"]
PROTOCOLS: tuple[Protocol, ...] = get_args(Protocol)
ACROSS_CPUS: tuple[Protocol, ...] = ("mpcp", "fmlp")
"""These allow no nesting. The others need each lock to stay on one CPU."""


@dataclass(frozen=True)
class Section:
    lock: str
    time: int
    """Without the sections inside it."""
    sections: tuple[Section, ...] = ()

    @cached_property
    def length(self) -> int:
        return self.time + sum(inner.length for inner in self.sections)

    def walk(self) -> Iterator[Section]:
        """Itself, and all that it contains."""
        yield self
        for inner in self.sections:
            yield from inner.walk()


@dataclass(frozen=True)
class Task:
    name: str
    cpu: int
    priority: int
    """Larger is more urgent."""
    period: int
    deadline: int
    compute: int
    """Without its sections."""
    sections: tuple[Section, ...] = ()
    offset: int = 0
    """When its first job is released in a run. The bounds hold for any offsets."""

    @cached_property
    def demand(self) -> int:
        return self.compute + sum(section.length for section in self.sections)

    @cached_property
    def all_sections(self) -> tuple[Section, ...]:
        return tuple(each for section in self.sections for each in section.walk())


@dataclass(frozen=True)
class Costs:
    """The most that the kernel and the lock library add."""

    release: int = 0
    """For each job: its timer's interrupt, the switch to it, and its going back to sleep."""
    latency: int = 0
    """How long a thread that has become the most urgent may be kept from its CPU."""
    lock: int = 0
    """The CPU time of a lock call, with the switches away and back if it waits."""
    unlock: int = 0
    """The CPU time of an unlock call, with waking the next owner and any switch away."""
    handover: int = 0
    """From the start of an unlock until the next owner's lock call returns."""
    tick: int = 0
    tick_period: int = 4 * MS


@dataclass(frozen=True)
class System:
    tasks: tuple[Task, ...]
    locks: tuple[str, ...] = ()
    costs: Costs = Costs()
    """Those of the file's ``overheads`` table."""

    @cached_property
    def cpus(self) -> tuple[int, ...]:
        return tuple(sorted({task.cpu for task in self.tasks}))

    def load(self, cpu: int) -> float:
        return sum(task.demand / task.period for task in self.tasks if task.cpu == cpu)


def protocol_of(variant: Variant) -> Protocol | None:
    """The analysis that holds for a variant, by its traits."""
    traits = variant.traits
    if "bounded" not in traits or "cond_only" in traits:
        return None
    if "needs_ceiling" in traits:
        return "ceiling"
    if {"one_cpu", "has_ceiling"} <= traits:
        return "pcp"
    if {"inherits", "prio_order"} <= traits:
        return "inherit"
    if {"pinned", "has_ceiling", "prio_order"} <= traits:
        return "mpcp"
    return "fmlp" if {"pinned", "fifo_order"} <= traits else None
