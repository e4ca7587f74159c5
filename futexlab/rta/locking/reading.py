"""Reads tasks and locks from TOML. See docs/task-sets.md."""

from __future__ import annotations

from collections.abc import Collection

from futexlab.errors import FutexlabError
from futexlab.rta.locking.model import Costs, Section, System, Task
from futexlab.rta.table import Table, hint, load, shown

MAX_CPU = 1_023
MAX_DEPTH = 16
MAX_SECTIONS = 1_000
"""Of one job, inner ones included."""
COSTS = ("release", "latency", "lock", "unlock", "handover")
"""Those of the ``overheads`` table beside the tick, as ``Costs`` names them."""

_TASK_KEYS = ("cpu", "priority", "period_ms", "compute_ms", "sections", "deadline_ms", "offset_ms")


def parse_system(text: str) -> System:
    return system_of(load(text))


def system_of(document: object) -> System:
    top = Table("", document, ("format", "tasks", "locks", "overheads"))
    top.check_format()
    locks = dict(top.named("locks"))
    for name, values in locks.items():
        if values != {}:
            raise FutexlabError(
                f"locks.{name}: a lock is an empty table, [locks.{name}]; "
                "its ceiling follows from the tasks that use it"
            )
    tasks = tuple(_task(name, values, locks) for name, values in top.named("tasks"))
    if not tasks:
        top.refuse("there is no task: add a table such as [tasks.NAME]")
    return System(tasks, tuple(locks), _costs(top.values.get("overheads", {})))


def _task(name: str, values: object, locks: Collection[str]) -> Task:
    table = Table(f"tasks.{name}", values, _TASK_KEYS)
    cpu, priority = table.whole("cpu", 0, MAX_CPU), table.priority()
    period, deadline = table.period_and_deadline()
    compute, offset = table.time("compute_ms"), table.time("offset_ms", default=0)
    task = Task(name, cpu, priority, period, deadline, compute, _sections(table, locks, ()), offset)
    if (count := len(task.all_sections)) > MAX_SECTIONS:
        table.refuse(f"there are {count:,} sections, and the limit is {MAX_SECTIONS:,}")
    if not task.demand:
        table.refuse("its jobs have no work: compute_ms or a section's time_ms must be above 0")
    return task


def _sections(parent: Table, locks: Collection[str], held: tuple[str, ...]) -> tuple[Section, ...]:
    listed = parent.values.get("sections", [])
    if not isinstance(listed, list):
        parent.refuse('sections must be a list such as [{ lock = "NAME", time_ms = 0.2 }]')
    if listed and len(held) == MAX_DEPTH:
        parent.refuse(f"sections are nested more than {MAX_DEPTH} deep")
    sections = []
    for number, values in enumerate(listed, 1):
        where = f"{parent.where}.{number}" if held else f"{parent.where}, section {number}"
        table: Table = Table(where, values, ("lock", "time_ms", "sections"))
        lock = table.required("lock")
        if not isinstance(lock, str):
            table.refuse(f"lock must be a name in quotes, not {shown(lock)}")
        if lock not in locks:
            table.refuse(f"no table [locks.NAME] declares {shown(lock)}; {hint(lock, locks)}")
        if lock in held:
            table.refuse(f"{lock} is taken inside itself, so the task would wait for ever")
        inner = _sections(table, locks, (*held, lock))
        sections.append(Section(lock, table.time("time_ms"), inner))
    return tuple(sections)


def _costs(values: object) -> Costs:
    keys = (*(f"{cost}_ms" for cost in COSTS), "tick_ms", "tick_period_ms")
    table = Table("overheads", values, keys)
    tick, tick_period = table.tick()
    costs = {cost: table.time(f"{cost}_ms", default=0) for cost in COSTS}
    return Costs(**costs, tick=tick, tick_period=tick_period)
