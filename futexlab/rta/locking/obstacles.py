"""Why a protocol's analysis does not apply to a system."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from futexlab.rta.locking.model import ACROSS_CPUS, Protocol, Section, System


class Nesting(NamedTuple):
    task: str
    held: tuple[str, ...]
    """The outermost first."""
    lock: str


def obstacle(system: System, protocol: Protocol) -> str | None:
    """``None`` if the analysis applies."""
    nested = nestings(system)
    for each in nested:
        if each.lock in each.held:
            return f"{each.task} takes {each.lock} while it holds it"
    if protocol in ACROSS_CPUS:
        return f"it allows no nesting, and {_described(nested[0])}" if nested else None
    for lock, cpus in cpus_of_locks(system).items():
        if len(cpus) > 1:
            listed = ", ".join(map(str, sorted(cpus)))
            return f"it needs each lock to stay on one CPU, and {lock} is used on CPUs {listed}"
    return _deadlock(nested) if protocol == "inherit" and nested else None


def cpus_of_locks(system: System) -> dict[str, set[int]]:
    cpus = defaultdict(set)
    for task in system.tasks:
        for section in task.all_sections:
            cpus[section.lock].add(task.cpu)
    return cpus


def nestings(system: System) -> list[Nesting]:
    return [each for task in system.tasks for each in _inside(task.name, (), task.sections)]


def _inside(task: str, held: tuple[str, ...], sections: Iterable[Section]) -> Iterator[Nesting]:
    for section in sections:
        if held:
            yield Nesting(task, held, section.lock)
        if section.sections:
            yield from _inside(task, (*held, section.lock), section.sections)


def _described(nesting: Nesting) -> str:
    return f"{nesting.task} takes {nesting.lock} inside {nesting.held[-1]}"


def _deadlock(nested: list[Nesting]) -> str | None:
    """A circle in the order of locks needs two tasks, and no common lock around it."""
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    numbers: dict[str, int] = defaultdict(lambda: len(numbers))
    outer = [numbers[each.held[-1]] for each in nested]
    inner = [numbers[each.lock] for each in nested]
    order = coo_matrix(([1] * len(nested), (outer, inner)), shape=(len(numbers),) * 2)
    _, component = connected_components(order, connection="strong")
    circles = defaultdict(list)
    for each, before, after in zip(nested, outer, inner, strict=True):
        if component[before] == component[after]:
            circles[component[before]].append(each)
    for first, *rest in circles.values():
        others = [each for each in rest if each.task != first.task]
        if others and not set(first.held).intersection(*(each.held for each in rest)):
            other = next((each for each in others if each.lock in first.held), others[0])
            return f"the order of locks can deadlock: {_described(first)}, and {_described(other)}"
    return None
