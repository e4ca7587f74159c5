"""Random systems, for experiments and tests."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from dataclasses import replace

from futexlab.rta.locking.model import Section, System, Task
from futexlab.rta.table import MAX_PRIORITY

_US = 1_000
_TOP_PRIORITY = 90
_CHANCE_OF_NESTING = 0.5


def draw_system(
    rng: random.Random,
    *,
    cpus: int,
    tasks_per_cpu: int,
    load: float,
    locks: int,
    periods: Sequence[int],
    section: range,
    most_sections: int,
    share: float,
    local: bool = False,
    nested: bool = False,
) -> System:
    """Tasks in order of urgency, which give each CPU ``load``, sections included.

    A period is one of ``periods``, or log-uniform if that is a ``range``. A task uses each lock
    with the chance ``share``, in 1 to ``most_sections`` sections whose lengths are uniform in
    ``section``. Where they do not fit in its share of the load, it loses the last ones, and the
    only one is cut short. Times are in nanoseconds, and come out as whole microseconds.

    ``local`` deals the locks out to the CPUs in turn. With ``nested``, a section may contain
    those of locks with higher numbers. Priorities are rate-monotonic and unique, but above 97
    tasks only on each CPU, since there are no more levels.
    """
    if cpus < 1 or not 1 <= tasks_per_cpu <= MAX_PRIORITY or load <= 0 or most_sections < 1:
        raise ValueError(f"a system needs a CPU, 1 to {MAX_PRIORITY} tasks on it and some load")
    names = tuple(f"lock{number}" for number in range(locks))
    tasks = []
    for cpu in range(cpus):
        drawn = sorted(_period(rng, periods) for _ in range(tasks_per_cpu))
        demands = _demands(drawn, _uunifast(rng, load, tasks_per_cpu))
        for period, demand in zip(drawn, demands, strict=True):
            wanted = [
                Section(name, _whole(rng.choice(section)))
                for name in (names[cpu::cpus] if local else names)
                if rng.random() < share
                for _ in range(rng.randint(1, most_sections))
            ]
            rng.shuffle(wanted)
            sections = _fitted(wanted, demand)
            compute = demand - sum(each.time for each in sections)
            if nested:
                sections = _nested(rng, sections, names)
            tasks.append(Task("", cpu, 0, period, period, compute, tuple(sections)))
    rng.shuffle(tasks)  # So that equal periods favour no CPU.
    return System(_ranked(tasks), names)


def _whole(ns: float) -> int:
    return max(1, round(ns / _US)) * _US


def _period(rng: random.Random, periods: Sequence[int]) -> int:
    if not isinstance(periods, range):
        return _whole(rng.choice(periods))
    drawn = math.exp(rng.uniform(math.log(periods[0]), math.log(periods[-1])))
    return _whole(periods[round((drawn - periods[0]) / periods.step)])


def _uunifast(rng: random.Random, total: float, parts: int) -> list[float]:
    """Uniform among all the ways to divide ``total``."""
    shares = []
    for others in range(parts - 1, 0, -1):
        rest = total * rng.random() ** (1 / others)
        shares.append(total - rest)
        total = rest
    return [*shares, total]


def _demands(periods: list[int], loads: list[float]) -> list[int]:
    """Each makes up for the rounding before it. The longest period, and finest step, is last."""
    demands, owed = [], 0.0
    for period, load in zip(periods, loads, strict=True):
        demands.append(_whole((load + owed) * period))
        owed += load - demands[-1] / period
    return demands


def _fitted(sections: list[Section], demand: int) -> list[Section]:
    kept: list[Section] = []
    for section in sections:
        if section.time > demand:
            return kept or [replace(section, time=demand)]
        kept.append(section)
        demand -= section.time
    return kept


def _nested(rng: random.Random, sections: list[Section], order: Sequence[str]) -> list[Section]:
    done: list[Section] = []
    for section in reversed(sections):
        inner = []
        while (
            done
            and order.index(done[0].lock) > order.index(section.lock)
            and rng.random() < _CHANCE_OF_NESTING
        ):
            inner.append(done.pop(0))
        done.insert(0, replace(section, sections=tuple(inner)))
    return done


def _ranked(tasks: list[Task]) -> tuple[Task, ...]:
    """With too few levels, neighbours in urgency share one if their CPUs differ."""
    tasks = sorted(tasks, key=lambda task: task.period)
    top = min(MAX_PRIORITY, max(_TOP_PRIORITY, len(tasks)))
    left = {task.cpu: sum(other.cpu == task.cpu for other in tasks) for task in tasks}
    last = dict.fromkeys(left, top + 1)
    ranked = []
    for rank, task in enumerate(tasks):
        even = top - rank * top // max(top, len(tasks))
        last[task.cpu] = max(min(even, last[task.cpu] - 1), left[task.cpu])
        left[task.cpu] -= 1
        ranked.append(replace(task, name=f"task{rank}", priority=last[task.cpu]))
    return tuple(ranked)
