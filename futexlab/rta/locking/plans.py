"""Scenarios as the search sees them, and those that it starts from."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from futexlab.rta.locking.model import ACROSS_CPUS, Task
from futexlab.rta.locking.simulation import Simulator, spread

Use = tuple[int, int]
"""A task, and a section's index in its ``all_sections``."""


@dataclass(frozen=True)
class Plan:
    starts: Mapping[int, int]
    """The first release of each task that takes part. The victim's is at 0."""
    pieces: tuple[tuple[int, ...], ...]

    @property
    def run_up(self) -> int:
        """From the first release to the victim's."""
        return -min(self.starts.values(), default=0)

    def started(self, task: int, start: int) -> Plan:
        return replace(self, starts={**self.starts, task: start})

    def without(self, task: int) -> Plan:
        return replace(self, starts={n: start for n, start in self.starts.items() if n != task})

    def divided(self, task: int, pieces: tuple[int, ...]) -> Plan:
        return replace(self, pieces=(*self.pieces[:task], pieces, *self.pieces[task + 1 :]))


def lumped(task: Task, piece: int) -> tuple[int, ...]:
    """All its computing in one piece."""
    pieces = [0] * (len(task.sections) + 1)
    pieces[piece] = task.compute
    return tuple(pieces)


class Cast:
    """A victim, and the tasks that can delay it. Orderings are meant to be ``gap`` apart."""

    def __init__(self, simulator: Simulator, victim: int, gap: int):
        self.simulator, self.victim, self.gap = simulator, victim, gap
        self.tasks = tasks = simulator.system.tasks
        self.across = simulator.protocol in ACROSS_CPUS
        self.local = [n for n, task in enumerate(tasks) if task.cpu == tasks[victim].cpu]
        self.urgent = [n for n in self.local if tasks[n].priority >= tasks[victim].priority]
        """With the victim."""
        self.users: dict[str, list[Use]] = {}
        """For each lock, the longest section first."""
        self.uses = sorted(
            ((n, k) for n in self._linked() for k in range(len(tasks[n].all_sections))),
            key=lambda use: -self.length(use),
        )
        for use in self.uses:
            self.users.setdefault(self.lock(use), []).append(use)

    def lock(self, use: Use) -> str:
        return self.tasks[use[0]].all_sections[use[1]].lock

    def length(self, use: Use) -> int:
        return self.tasks[use[0]].all_sections[use[1]].length

    def lead(self, plan: Plan, use: Use) -> int:
        """From a release to the request, if nothing is in the way."""
        time = 0
        for work, call, _, section in self.simulator.steps(use[0], plan.pieces[use[0]]):
            time += work
            if call == "lock" and section == use[1]:
                break
        return time

    def aimed(self, plan: Plan, use: Use, time: int) -> Plan:
        return plan.started(use[0], time - self.lead(plan, use))

    def shifted(self, plan: Plan, use: Use, by: int) -> Plan:
        """The request comes later in its job, or earlier, as far as its computing allows."""
        pieces, before = list(plan.pieces[use[0]]), self.piece_before(use)
        after = max(range(before + 1, len(pieces)), key=lambda piece: (pieces[piece], piece))
        if by < 0:
            before = max(range(before + 1), key=lambda piece: pieces[piece])
        by = max(-pieces[before], min(by, pieces[after]))
        pieces[before] += by
        pieces[after] -= by
        return plan.divided(use[0], tuple(pieces))

    def piece_before(self, use: Use) -> int:
        sections = self.tasks[use[0]].sections
        return [n for n, outer in enumerate(sections) for _ in outer.walk()][use[1]]

    def openings(self) -> Iterator[Plan]:
        """The critical instant, alone and behind less urgent tasks that are in their sections."""
        own = self.tasks[self.victim]
        starts = {n: -self.gap * (self.tasks[n].priority == own.priority) for n in self.urgent}
        # With its sections first, a task needs little time to get into one.
        instant = Plan(starts | {self.victim: 0}, tuple(lumped(task, -1) for task in self.tasks))
        blockers = self._blockers()
        if blockers:
            yield self.aimed(instant, blockers[0], -self.gap)
        yield instant
        yield replace(instant, starts=dict.fromkeys(self.urgent, 0))
        if self.simulator.protocol == "inherit":
            for first in range(len(blockers)):
                yield self._stacked(instant, blockers[first:] + blockers[:first])
        elif self.across:
            for lock in dict.fromkeys(map(self.lock, blockers)):
                yield self._queued(instant, lock, blockers)

    def divisions(self) -> list[tuple[int, ...]]:
        """Of the victim's computing."""
        own = self.tasks[self.victim]
        return list(dict.fromkeys([lumped(own, -1), lumped(own, 0), spread(own)]))

    def _linked(self) -> list[int]:
        """The tasks of the CPUs that a chain of shared locks joins to the victim's."""
        cpus, count = {self.tasks[self.victim].cpu}, 0
        while count < len(cpus):
            count = len(cpus)
            locks = {s.lock for task in self.tasks if task.cpu in cpus for s in task.sections}
            cpus |= {task.cpu for task in self.tasks for s in task.sections if s.lock in locks}
        return [n for n, task in enumerate(self.tasks) if task.cpu in cpus]

    def _blockers(self) -> list[Use]:
        """The sections of less urgent local tasks that can keep the victim waiting."""
        lower = [use for use in self.uses if use[0] in self.local and use[0] not in self.urgent]
        if self.across:
            return lower
        locks, count = {self.lock(use) for use in self.uses if use[0] in self.urgent}, 0
        while self.simulator.protocol == "inherit" and count < len(locks):
            count = len(locks)  # A holder may in turn wait for a lock inside its section.
            outer = [self.tasks[n].all_sections[k] for n, k in lower if self.lock((n, k)) in locks]
            locks |= {inner.lock for section in outer for inner in section.walk()}
        return [use for use in lower if self.lock(use) in locks]

    def _stacked(self, plan: Plan, blockers: list[Use]) -> Plan:
        """Each takes a lock of its own, and is then preempted by the next more urgent."""
        chosen: list[Use] = []
        for use in blockers:
            if all(use[0] != other[0] and self.lock(use) != self.lock(other) for other in chosen):
                chosen.append(use)
        time = 0
        for use in sorted(chosen, key=lambda use: -self.tasks[use[0]].priority):
            plan = self.aimed(plan, use, time - self.gap)
            time = plan.starts[use[0]]
        return plan

    def _queued(self, plan: Plan, lock: str, blockers: list[Use]) -> Plan:
        """Less urgent tasks wait behind a remote holder, and come back boosted one by one."""
        holder = next((use for use in self.users[lock] if use[0] not in self.local), None)
        waiters = {use[0]: use for use in reversed(blockers) if self.lock(use) == lock}
        time = 0
        for use in [*waiters.values(), holder] if holder else ():
            time -= self.gap
            plan = self.aimed(plan, use, time)
        return plan
