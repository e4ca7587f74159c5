"""Response-time bounds of a partitioned system with locks. See docs/schedulability.md.

Blocking grows with the response times, and they with it, so both are iterated from below to
their least common fixed point. Cheap feasible solutions lead the way, and the solver finishes.
"""

from __future__ import annotations

import numpy as np

from futexlab.errors import FutexlabError
from futexlab.rta.locking.arrays import FOR_EVER, MANY, Mask, Times
from futexlab.rta.locking.blocking import Blocked, Blocking, Effort
from futexlab.rta.locking.bound import Bound
from futexlab.rta.locking.fmlp import Fmlp
from futexlab.rta.locking.limits import Work, check_size
from futexlab.rta.locking.model import ACROSS_CPUS, Costs, Protocol, System
from futexlab.rta.locking.mpcp import Mpcp
from futexlab.rta.locking.obstacles import obstacle
from futexlab.rta.locking.one_cpu import OneCpu
from futexlab.rta.locking.recurrence import Recurrence
from futexlab.rta.locking.requests import Requests

__all__ = ["Bound", "analyse", "obstacle", "schedulable"]


def analyse(system: System, protocol: Protocol, costs: Costs) -> list[Bound]:
    """Every task's bound, in the order of the file. Refuses a protocol that does not apply."""
    tasks = _recurrence(system, protocol, costs, Work())
    blocked = _blocked(tasks, protocol)
    found: dict[int, Bound] = {}
    windows = np.minimum(np.maximum(tasks.demand, 1), tasks.deadline)
    # A task without a bound may fall behind by any number of jobs.
    unbounded = np.zeros(len(windows))
    effort = Effort.AT_LEAST
    while len(found) < len(windows):
        blocking = blocked(windows, windows + unbounded, effort)
        before, windows = windows, tasks.settle(windows, unbounded, blocking.times)
        late = (windows > tasks.deadline) & (unbounded == 0)
        if late.any():
            found |= _bounds(tasks, late, windows, unbounded, blocking)
            unbounded = unbounded + late * FOR_EVER
        elif (windows == before).all():
            if effort is not Effort.AT_LEAST:
                found |= _bounds(tasks, unbounded == 0, windows, unbounded, blocking)
            effort = Effort.SOLVED
    return [found[index] for index in range(len(windows))]


def schedulable(
    system: System,
    protocol: Protocol,
    costs: Costs,
    *,
    work: Work | None = None,
    solver: bool = True,
) -> bool:
    """Whether ``analyse`` would give every task a bound. It stops as soon as that is known.

    Without the ``solver``, the few systems that only it can decide count as not schedulable.
    """
    tasks = _recurrence(system, protocol, costs, work or Work())
    nothing = np.zeros(len(system.tasks))
    least = tasks.settle(tasks.demand, nothing, nothing)
    if (least > tasks.deadline).any():
        return False

    def settled(blocked: Blocked, windows: Times, effort: Effort) -> tuple[Times, bool] | None:
        while True:
            blocking = blocked(windows, windows, effort)
            before, windows = windows, tasks.settle(windows, nothing, blocking.times)
            if (windows > tasks.deadline).any():
                return None
            if (windows == before).all():
                return windows, blocking.exact

    blocked = _blocked(tasks, protocol)
    if not solver:
        return settled(blocked, least, Effort.AT_MOST) is not None
    if (lower := settled(blocked, least, Effort.AT_LEAST)) is None:
        return False
    least, exact = lower
    if exact or settled(blocked, least, Effort.AT_MOST):
        return True
    # Afresh, since MPCP remembers waits that the last attempt made too long.
    return settled(_blocked(tasks, protocol), least, Effort.EXACT) is not None


def _recurrence(system: System, protocol: Protocol, costs: Costs, work: Work) -> Recurrence:
    check_size(system)
    if why := obstacle(system, protocol):
        raise FutexlabError(f"{protocol} does not apply: {why}")
    work.spend(2_000, sum(len(task.all_sections) + 1 for task in system.tasks) * 3)
    return Recurrence(system, protocol, costs, work)


def _blocked(tasks: Recurrence, protocol: Protocol) -> Blocked:
    if not any(task.sections for task in tasks.tasks):
        return lambda windows, _pending, _effort: Blocking(windows * 0, windows * 0, lambda _: [])
    if protocol not in ACROSS_CPUS:
        return OneCpu(tasks, inherit=protocol == "inherit")
    return Mpcp(Requests(tasks)) if protocol == "mpcp" else Fmlp(Requests(tasks))


def _bounds(
    tasks: Recurrence, which: Mask, windows: Times, unbounded: Times, blocking: Blocking
) -> dict[int, Bound]:
    """Terms that have no limit are left out. The tasks that cause them are named instead."""
    lost = {tasks.tasks[index].name for index in np.flatnonzero(unbounded)}
    spans = np.minimum(windows, tasks.deadline)
    jobs = tasks.jobs(spans, windows + unbounded)
    totals = tasks.total(jobs * (jobs < MANY), spans, blocking.times)
    found = {}
    for index in np.flatnonzero(which).tolist():
        task = tasks.tasks[index]
        blockers, preemptions = blocking.blockers(index), tasks.preemptions(jobs, index)
        bound = int(totals[index]) if windows[index] <= task.deadline else None
        causes = [each.task for each in preemptions if each.jobs >= MANY]
        causes += [each.task for each in blockers if each.remote and each.task in lost]
        limited = tuple(each for each in blockers if each.sections < MANY)
        counted = tuple(each for each in preemptions if each.jobs < MANY)
        terms = Bound(task, bound, limited, counted, 0)
        known = tasks.costs != Costs() and blocking.times[index] < MANY
        overhead = int(totals[index]) - terms.total if known or bound is not None else 0
        depends_on = tuple(dict.fromkeys(causes)) if bound is None else ()
        found[index] = Bound(task, bound, limited, counted, overhead, depends_on)
    return found
