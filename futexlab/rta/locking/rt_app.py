"""Reads a workload of rt-app as a system. See docs/task-sets.md."""

from __future__ import annotations

from dataclasses import dataclass, replace

from futexlab.errors import FutexlabError
from futexlab.rta.locking.model import System, Task
from futexlab.rta.locking.reading import MAX_CPU
from futexlab.rta.locking.rt_app_events import EVENTS, MAX_INT, REFUSED, US, Phase, job_of
from futexlab.rta.locking.rt_app_json import Object, load, pairs_of, refuse_repeats, table_of
from futexlab.rta.table import MAX_PRIORITY, MAX_TASKS, Table, shown

_DEFAULT_PRIORITY = 10
_GLOBAL_KEYS = (
    *("default_policy", "duration", "calibration", "pi_enabled", "lock_pages", "logdir"),
    *("log_basename", "log_size", "ftrace", "gnuplot", "io_device", "mem_buffer_size"),
    "cumulative_slack",
    "frag",  # rt-app ignores it, but its examples have it.
)
_PHASE_KEYS = ("loop", "cpus", "policy", "priority", "nodes_membind", "util_min")
_THREAD_KEYS = (*_PHASE_KEYS, "instance", "delay", "phases")
_REFUSED_KEYS = {
    ("exec", "lock_order", "resources"): "rt-app no longer reads this form; use run and timer",
    ("period", "deadline", "dl-runtime", "dl-period", "dl-deadline"): (
        "rt-app uses it for SCHED_DEADLINE; a period comes from a timer, and is the deadline too"
    ),
    ("util_max",): "it may slow the CPU by an unknown amount",
    ("taskgroup",): "rt-app has no groups for real-time tasks",
}


@dataclass(frozen=True)
class _Thread:
    entry: Table
    task: Task
    policy: object
    timer: str


def parse_rt_app(text: str) -> System:
    top = table_of("", pairs_of("the file", load(text)), ("tasks", "resources", "global"))
    settings = table_of("global", _pairs(top, "global"), _GLOBAL_KEYS)
    policy = settings.values.get("default_policy", "SCHED_OTHER")
    refuse_repeats(Table("tasks", {}, ()), (name for name, _ in _pairs(top, "tasks")))
    threads: list[_Thread] = []
    for name, values in top.named("tasks"):
        threads += _threads(name, values, policy)
        if len(threads) > MAX_TASKS:
            top.refuse(f'with each "instance" there are over {MAX_TASKS:,} tasks')
    if not threads:
        top.refuse('there is no thread in "tasks"')
    tasks = tuple(thread.task for thread in threads)
    refuse_repeats(Table("tasks, with their instances", {}, ()), (task.name for task in tasks))
    for thread in threads:
        _check_against_others(thread, threads)

    used = [section.lock for task in tasks for section in task.all_sections]
    locks = tuple(dict.fromkeys([*_mutexes(top), *used]))
    if len(locks) > MAX_TASKS:
        top.refuse(f"there are {len(locks):,} locks, and the limit is {MAX_TASKS:,}")
    return System(tasks, locks)


def _pairs(table: Table, key: str) -> list[tuple[str, object]]:
    return pairs_of(f"{table.where}.{key}".lstrip("."), table.values.get(key, Object()))


def _mutexes(top: Table) -> list[str]:
    """Other resources do nothing until an event uses them."""
    declared = _pairs(top, "resources")
    names = [name for name, it in declared if isinstance(it, Object) and it.get("type") == "mutex"]
    for name in names:
        top.check_name("resources", name)
    return names


def _threads(name: str, values: object, default_policy: object) -> list[_Thread]:
    entry, events = _entry(f"tasks.{name}", values, _THREAD_KEYS)
    instances = entry.whole("instance", 0, MAX_TASKS, default=1)
    if not instances:
        return []
    phases = _phases(entry, events)
    policy, priority, cpu = _scheduling(entry, phases, default_policy)
    job, start = job_of(entry, phases)
    period, offset = job.timer.period, start + entry.whole("delay", 0, MAX_INT, default=0) * US
    task = Task(name, cpu, priority, period, period, job.compute, job.sections, offset)
    names = [name] if instances == 1 else [f"{name}-{number}" for number in range(instances)]
    entry.check_name("instance", names[-1])
    return [_Thread(entry, replace(task, name=each), policy, job.timer.ref) for each in names]


def _entry(
    where: str, values: object, keys: tuple[str, ...]
) -> tuple[Table, list[tuple[str, object]]]:
    """The settings of a thread or a phase, and its events."""
    pairs = [pair for pair in pairs_of(where, values) if pair != ("taskgroup", "")]
    for key, _ in pairs:
        reasons = [why for names, why in _REFUSED_KEYS.items() if key in names]
        reasons += [why for starts, why in REFUSED.items() if key.startswith(starts)]
        if reasons:
            raise FutexlabError(f"{where}: {shown(key)} cannot be analysed: {reasons[0]}")
    settings = [pair for pair in pairs if not pair[0].startswith(EVENTS)]
    events = [pair for pair in pairs if pair[0].startswith(EVENTS)]
    return table_of(where, settings, (*keys, *EVENTS)), events


def _phases(entry: Table, events: list[tuple[str, object]]) -> list[Phase]:
    _loop(entry)  # The bounds hold for any number of jobs.
    if "phases" not in entry.values:
        return [Phase(entry, events, 1)]
    if events:
        entry.refuse(f'rt-app ignores {shown(events[0][0])} beside "phases"; move it into one')
    phases: list[Phase] = []
    for name, values in _pairs(entry, "phases"):
        entry.check_name("phases", name)
        table, its_events = _entry(f"{entry.where}.phases.{name}", values, _PHASE_KEYS)
        if phases and phases[-1].loop < 0:
            table.refuse('it never runs, because the phase before it has a "loop" of -1')
        phases.append(Phase(table, its_events, _loop(table)))
    if not phases:
        entry.refuse('"phases" is empty')
    return phases


def _loop(table: Table) -> int:
    if not (loop := table.whole("loop", -1, MAX_INT, default=1)):
        table.refuse("loop must be above 0, or -1 for ever")
    return loop


def _scheduling(entry: Table, phases: list[Phase], policy: object) -> tuple[object, int, int]:
    """A policy and a priority last into the next phase, but a phase's CPUs do not."""
    found, source = [], entry
    policy = entry.values.get("policy", policy)
    for phase in phases:
        own = phase.table.values
        policy = own.get("policy", policy)
        if policy not in ("SCHED_FIFO", "SCHED_RR"):
            (phase.table if "policy" in own else entry).refuse(
                f'its policy is {shown(policy)}; the analysis needs "SCHED_FIFO", '
                'as "policy" or as the global "default_policy"'
            )
        if "policy" in own or "priority" in own:
            source = phase.table
        priority = source.whole("priority", 1, MAX_PRIORITY, default=_DEFAULT_PRIORITY)
        found.append((policy, priority, _cpu(phase.table if "cpus" in own else entry)))
        for key, first, now in zip(
            ("policy", "priority", "cpus"), found[0], found[-1], strict=True
        ):
            if now != first:
                phase.table.refuse(f'"{key}" differs from that of the first phase')
    return found[0]


def _cpu(table: Table) -> int:
    cpus = table.values.get("cpus")
    if not isinstance(cpus, list) or not cpus or any(cpu != cpus[0] for cpu in cpus):
        given = "it is missing" if cpus is None else f"it is {shown(cpus)}"
        table.refuse(f'"cpus" must pin the task to exactly one CPU, as in [0], but {given}')
    return Table(table.where, {"cpus": cpus[0]}, ("cpus",)).whole("cpus", 0, MAX_CPU)


def _check_against_others(thread: _Thread, threads: list[_Thread]) -> None:
    task, shares_timer = thread.task, not thread.timer.startswith("unique")
    for other in threads:
        if other is thread:
            continue
        if shares_timer and other.timer == thread.timer:
            thread.entry.refuse(
                f'its "timer" {shown(thread.timer)} is shared with {other.task.name}, so it is '
                'the period of neither; use "ref": "unique"'
            )
        if thread.policy == "SCHED_RR" and other.task.cpu == task.cpu:
            # A lock can raise its holder to the level of another task that takes locks.
            meet = other.task.priority == task.priority or (task.sections and other.task.sections)
            if meet:
                thread.entry.refuse(
                    f'its policy "SCHED_RR" can make it take turns with {other.task.name}; '
                    'the analysis needs "SCHED_FIFO"'
                )
