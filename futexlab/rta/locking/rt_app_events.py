"""Turns the events of an rt-app thread into one periodic job."""

from __future__ import annotations

from dataclasses import dataclass, field

from futexlab.rta.locking.model import Section
from futexlab.rta.locking.reading import MAX_DEPTH, MAX_SECTIONS
from futexlab.rta.locking.rt_app_json import pairs_of, table_of
from futexlab.rta.model import MS
from futexlab.rta.table import MAX_MS, Table, shown

US = 1_000
MAX_INT = 2**31 - 1
"""rt-app's numbers are C's ``int``."""
_MAX_EVENTS = 20_000

EVENTS = ("run", "lock", "unlock", "timer")
"""rt-app knows an event by the start of its key, so ``runtime2`` is a ``run``."""
REFUSED = {
    ("sleep",): "a job may sleep only for a lock; use a timer for its period",
    ("wait", "signal", "broad", "sync"): "the analysis has no condition variables",
    ("sem_post", "sem_wait"): "the analysis has no counting semaphores",
    ("barrier",): "the analysis has no barriers",
    ("suspend", "resume"): "only a timer may release a job",
    ("yield",): "a job may not give up its CPU",
    ("fork",): "the tasks must be fixed",
    ("mem", "iorun"): "its time is not known; give that as a run",
}


@dataclass(frozen=True)
class Timer:
    ref: str
    period: int


@dataclass(frozen=True)
class Phase:
    table: Table
    events: list[tuple[str, object]]
    loop: int
    """-1 is for ever."""


@dataclass(frozen=True)
class Job:
    compute: int
    sections: tuple[Section, ...]
    timer: Timer


@dataclass
class _Work:
    """Between two timers, or inside a lock."""

    lock: str = ""
    time: int = 0
    sections: list[Section] = field(default_factory=list)


def job_of(thread: Table, phases: list[Phase]) -> tuple[Job, int]:
    """The job, and how long after the thread's start the first whole one is released."""
    stack, jobs = [_Work()], []
    for table, key, value, times in _unrolled(phases):
        event: Table = Table(table.where, {key: value}, (key,))
        if key.startswith("run"):
            stack[-1].time += event.whole(key, 0, MAX_INT) * US * times
        elif not key.startswith("timer"):
            _lock_or_unlock(event, key, stack)
        elif len(stack) > 1:
            event.refuse(f"{shown(key)} sleeps while {stack[-1].lock} is held")
        else:
            jobs.append((stack.pop(), _timer(f"{table.where}.{key}", value)))
            stack.append(_Work())
    if len(stack) > 1:
        thread.refuse(f'there is a "lock" of {stack[-1].lock} with no "unlock"')
    if not jobs:
        thread.refuse('there is no "timer", so the task has no period')

    # What follows the last timer is the start of the job that the first one ends.
    rest, (first, timer) = stack[0], jobs[0]
    job = Job(rest.time + first.time, (*rest.sections, *first.sections), timer)
    if any(Job(work.time, tuple(work.sections), its) != job for work, its in jobs[1:]):
        thread.refuse('its "phases" or timers give jobs that differ; every job must be the same')
    _check_size(thread, job)
    return job, timer.period if rest.time or rest.sections else 0


def _unrolled(phases: list[Phase]) -> list[tuple[Table, str, object, int]]:
    """Each event in the order of running, and how many times it counts."""
    events: list[tuple[Table, str, object, int]] = []
    for phase in phases:
        rounds, times = phase.loop, 1
        if any(key.startswith("timer") for key, _ in phase.events):
            rounds = 1 if rounds == 1 else 2  # Further rounds bring no other kind of job.
        elif rounds < 0:
            phase.table.refuse('it loops for ever with no "timer", so the task has no period')
        elif all(key.startswith("run") for key, _ in phase.events):
            rounds, times = 1, rounds
        if len(events) + rounds * len(phase.events) > _MAX_EVENTS:
            phase.table.refuse(f'with its "loop", the task has over {_MAX_EVENTS:,} events')
        events += [(phase.table, key, value, times) for key, value in phase.events] * rounds
    return events


def _lock_or_unlock(event: Table, key: str, stack: list[_Work]) -> None:
    lock, held = event.values[key], [work.lock for work in stack[1:]]
    if not isinstance(lock, str):
        event.refuse(f"{shown(key)} must name a mutex in quotes, not {shown(lock)}")
    event.check_name(shown(key), lock)
    if key.startswith("lock"):
        if lock in held:
            event.refuse(f"{shown(key)} takes {lock} inside itself")
        if len(held) == MAX_DEPTH:
            event.refuse(f"{shown(key)} nests locks more than {MAX_DEPTH} deep")
        stack.append(_Work(lock))
    elif lock not in held:
        event.refuse(f"{shown(key)} releases {lock}, which is not held")
    elif lock != held[-1]:
        event.refuse(f"{shown(key)} releases {lock} before {held[-1]}; sections must be nested")
    else:
        work = stack.pop()
        stack[-1].sections.append(Section(lock, work.time, tuple(work.sections)))


def _timer(where: str, value: object) -> Timer:
    table: Table = table_of(where, pairs_of(where, value), ("ref", "period", "mode"))
    ref, mode = table.values.get("ref", "unknown"), table.values.get("mode", "relative")
    if not isinstance(ref, str):
        table.refuse(f"ref must be a name in quotes, not {shown(ref)}")
    if mode not in ("relative", "absolute"):
        table.refuse(f'mode must be "relative" or "absolute", not {shown(mode)}')
    return Timer(ref, table.whole("period", 1, MAX_INT) * US)


def _check_size(thread: Table, job: Job) -> None:
    demand = job.compute + sum(section.length for section in job.sections)
    if not demand:
        thread.refuse('its jobs have no work: add a "run"')
    if demand > MAX_MS * MS:
        thread.refuse(f"a job runs for over {MAX_MS:,} ms")
    if (count := sum(1 for outer in job.sections for _ in outer.walk())) > MAX_SECTIONS:
        thread.refuse(f"there are {count:,} sections, and the limit is {MAX_SECTIONS:,}")
