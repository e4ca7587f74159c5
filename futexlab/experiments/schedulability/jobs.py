"""The jobs of ``fl-task-set``, which plays one scenario of a system."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

from futexlab.model.experiment import Job, arguments
from futexlab.rta.locking.model import Section, System, Task
from futexlab.rta.locking.simulation import Scenario

PROGRAM = "fl-task-set"
_SECOND = 1e9
_SECONDS_AROUND_A_ROUND = 0.01


def scenario_job(
    variant: str, system: System, scenario: Scenario, *, mode: str, label: str, rounds: int
) -> Job:
    """The system's CPUs must be the board's: see :func:`on_board`."""
    used = dict.fromkeys(each.lock for task in system.tasks for each in task.all_sections)
    locks = {name: number for number, name in enumerate(used)}
    words = arguments(variant=variant, mode=mode, rounds=rounds, label=label)
    words += arguments(until=scenario.until, locks=len(locks))
    for task, offset, pieces in zip(system.tasks, scenario.offsets, scenario.pieces, strict=True):
        timing = task.priority, task.cpu, task.period, scenario.until if offset is None else offset
        steps = _steps(task, pieces, locks)
        words += arguments(name=task.name, task=",".join([*map(str, timing), *steps]))
    # If all were to wait for each other, their work would add up.
    work = sum(
        task.demand * -((offset - scenario.until) // task.period)
        for task, offset in zip(system.tasks, scenario.offsets, strict=True)
        if offset is not None and offset < scenario.until
    )
    seconds = 0.05 + rounds * (_SECONDS_AROUND_A_ROUND + max(scenario.until, work) / _SECOND)
    return Job(variant, PROGRAM, words, seconds, cpus=system.cpus[-1] + 1)


def on_board(system: System, cpus: int) -> System:
    """With its CPUs counted from 0, unless the board has those that it names."""
    if system.cpus[-1] < cpus:
        return system
    tasks = (replace(task, cpu=system.cpus.index(task.cpu)) for task in system.tasks)
    return replace(system, tasks=tuple(tasks))


def _steps(task: Task, pieces: Sequence[int], locks: Mapping[str, int]) -> Iterator[str]:
    for piece, section in zip_longest(pieces, task.sections):
        yield from [f"w{piece}"] * bool(piece)
        yield from _inside(section, locks) if section else ()


def _inside(section: Section, locks: Mapping[str, int]) -> Iterator[str]:
    yield f"l{locks[section.lock]}"
    yield f"w{section.time}"
    for inner in section.sections:
        yield from _inside(inner, locks)
    yield f"u{locks[section.lock]}"
