"""An exact simulator of partitioned SCHED_FIFO with locks.

Calls that fall due at the instant of a release come before it. An unlock is a preemption point,
even where the next lock call or the end of the job follows at once.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from futexlab.errors import FutexlabError
from futexlab.rta.locking.granting import LOCKS
from futexlab.rta.locking.model import ACROSS_CPUS, Costs, Protocol, Section, System, Task
from futexlab.rta.locking.scheduler import NEVER, Scheduler, Step, Thread

MAX_STEPS = 10_000_000
_FREE = Costs()

Event = tuple[int, Literal["lock", "granted", "unlock", "end"], int, int]
"""When, what, the task, and the section's index in its ``all_sections``.

``granted`` ends a wait with a hand-over."""


@dataclass(frozen=True)
class Scenario:
    offsets: tuple[int | None, ...]
    """Each task's first release, from the scenario's start. With ``None`` it takes no part,
    but still counts for the ceilings."""
    pieces: tuple[tuple[int, ...], ...]
    """Each task's ``compute``, as it runs before, between and after its outermost sections.
    A section runs its own ``time`` first, and then the sections inside it."""
    until: int
    """Jobs are released before this time. Each runs to its end."""


@dataclass
class Trace:
    worst: list[int]
    events: list[Event] = field(default_factory=list)


def simulate(
    system: System, protocol: Protocol, scenario: Scenario, costs: Costs = _FREE
) -> tuple[int, ...]:
    """Each task's worst response time, or 0 if it had no job.

    Of the costs, ``release`` is work at the start of a job, and ``lock`` and ``unlock`` are work
    just before the call takes effect. The others are left out.
    """
    _check_scenario(system, scenario)
    return tuple(Simulator(system, protocol, costs).run(scenario).worst)


def as_written(system: System, until: int) -> Scenario:
    offsets = tuple(task.offset for task in system.tasks)
    return Scenario(offsets, tuple(map(spread, system.tasks)), until)


def spread(task: Task) -> tuple[int, ...]:
    """Its ``compute`` in even pieces."""
    each, rest = divmod(task.compute, len(task.sections) + 1)
    return (*[each] * len(task.sections), each + rest)


def steps_of_a_job(task: Task) -> int:
    return 2 * len(task.all_sections) + 1


class Simulator:
    """Keeps what all the scenarios of a system have in common."""

    def __init__(self, system: System, protocol: Protocol, costs: Costs = _FREE):
        self.system, self.protocol, self.costs = system, protocol, costs
        self._cpus = [system.cpus.index(task.cpu) for task in system.tasks]
        self._bare = [list(_bare_steps(task, costs)) for task in system.tasks]
        self._programs: dict[int, tuple[tuple[int, ...], list[Step]]] = {}
        self.ceilings = self._ceilings()

    def steps(self, task: int, pieces: tuple[int, ...]) -> list[Step]:
        known = self._programs.get(task)
        if not known or known[0] != pieces:
            steps = []
            for piece, ((work, call, lock, section), *rest) in zip(
                pieces, self._bare[task], strict=True
            ):
                steps += [(piece + work, call, lock, section), *rest]
            steps[0] = (steps[0][0] + self.costs.release, *steps[0][1:])
            known = self._programs[task] = pieces, steps
        return known[1]

    def run(self, scenario: Scenario, *, watched: int | None = None) -> Trace:
        """With ``watched``, it keeps the events, and stops when that task has finished a job."""
        tasks, until = self.system.tasks, scenario.until
        scheduler = Scheduler(len(self.system.cpus))
        locks = LOCKS[self.protocol](scheduler, self.ceilings)
        threads = self._threads(scenario)
        releases = sorted([(NEVER, -1), *((each.release, each.task) for each in threads.values())])
        trace, ends, running = Trace([0] * len(tasks)), scheduler.ends, scheduler.running

        while True:
            now = min(ends)
            if releases[0][0] < now:
                now = scheduler.now = releases[0][0]
                while releases[0][0] == now:
                    released = threads[heapq.heappop(releases)[1]]
                    if (later := now + tasks[released.task].period) < until:
                        heapq.heappush(releases, (later, released.task))
                    released.jobs += 1
                    if released.jobs == 1:
                        scheduler.wake(released)
                continue
            cpu = ends.index(now)
            if (thread := running[cpu]) is None:
                break
            scheduler.now, running[cpu], thread.left = now, None, 0
            _, call, lock, section = thread.steps[thread.step]
            if watched is not None:
                trace.events.append((now, call, thread.task, section))

            if call == "lock":
                if locks.lock(thread, lock):
                    _advance(thread)
            elif call == "unlock":
                _advance(thread)
                if heir := locks.unlock(thread, lock):
                    if watched is not None:
                        trace.events.append((now, "granted", heir.task, heir.steps[heir.step][3]))
                    _advance(heir)
                    scheduler.wake(heir)
            else:
                trace.worst[thread.task] = max(trace.worst[thread.task], now - thread.release)
                if thread.task == watched:
                    return trace
                thread.release += tasks[thread.task].period
                thread.step, thread.left = 0, thread.steps[0][0]
                thread.jobs -= 1
                if not thread.jobs:
                    scheduler.sleep(thread)
            scheduler.dispatch(cpu)

        if stuck := [f"{tasks[t.task].name} for {t.awaited}" for t in threads.values() if t.jobs]:
            raise FutexlabError(
                f"under {self.protocol}, tasks can wait for ever: {', '.join(stuck)}; "
                "nest the locks in one order"
            )
        return trace

    def _threads(self, scenario: Scenario) -> dict[int, Thread]:
        threads = {}
        for number, offset in enumerate(scenario.offsets):
            if offset is not None and offset < scenario.until:
                steps = self.steps(number, scenario.pieces[number])
                cpu, level = self._cpus[number], self.system.tasks[number].priority
                threads[number] = Thread(number, cpu, level, steps, offset, level, left=steps[0][0])
        return threads

    def _ceilings(self) -> dict[tuple[str, int], int]:
        across = self.protocol in ACROSS_CPUS
        best: dict[str, dict[int, int]] = {}
        for task, cpu in zip(self.system.tasks, self._cpus, strict=True):
            if across and task.all_sections != task.sections:
                raise FutexlabError(f"{task.name} nests locks, which {self.protocol} refuses")
            for section in task.all_sections:
                users = best.setdefault(section.lock, {})
                users[cpu] = max(users.get(cpu, 0), task.priority)
                if len(users) > 1 and not across:
                    raise FutexlabError(f"{self.protocol} needs {section.lock} to stay on one CPU")
        return {
            (lock, cpu): max([0, *(users[each] for each in users if each != cpu or not across)])
            for lock, users in best.items()
            for cpu in users
        }


def _advance(thread: Thread) -> None:
    thread.step += 1
    thread.left = thread.steps[thread.step][0]


def _bare_steps(task: Task, costs: Costs) -> Iterator[list[Step]]:
    """The steps that follow each piece of its computing."""
    numbers = iter(range(len(task.all_sections)))

    def steps(section: Section, before: int) -> Iterator[Step]:
        number, work = next(numbers), section.time
        yield before + costs.lock, "lock", section.lock, number
        for inner in section.sections:
            yield from steps(inner, work)
            work = 0
        yield work + costs.unlock, "unlock", section.lock, number

    for section in task.sections:
        yield list(steps(section, 0))
    yield [(0, "end", "", 0)]


def _check_scenario(system: System, scenario: Scenario) -> None:
    steps = 0
    for task, offset, pieces in zip(system.tasks, scenario.offsets, scenario.pieces, strict=True):
        if len(pieces) != len(task.sections) + 1 or sum(pieces) != task.compute or min(pieces) < 0:
            raise ValueError(f"{pieces} does not divide {task.name}'s computing among its sections")
        if offset is not None:
            steps += len(range(offset, scenario.until, task.period)) * steps_of_a_job(task)
    if steps > MAX_STEPS:
        raise FutexlabError(f"the scenario has {steps:,} steps to simulate, over {MAX_STEPS:,}")
