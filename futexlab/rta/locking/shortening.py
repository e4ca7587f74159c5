"""Finds sections whose shortening makes a system schedulable. Every answer has been analysed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from futexlab.rta.locking.analysis import schedulable
from futexlab.rta.locking.limits import TooMuchWorkError, Work
from futexlab.rta.locking.model import Costs, Protocol, Section, System

STEP = 1_000
"""Sections are cut to whole microseconds, and never to nothing."""
_PERMILLE = 1_000
_MOST_WORK = 1_000_000_000
_MOST_FOR_THE_SOLVER = 32
"""Tasks. For more, a cut may be a little deeper than it has to be."""

Kind = Literal["section", "lock", "all", "calls", "load", "unknown"]
"""What to shorten: a task's sections on one lock, all on one lock, or all by a factor. Or why
that cannot help: the lock calls alone, or the load without sections. Or the search gave up."""


@dataclass(frozen=True)
class Cut:
    task: str
    number: int
    """From 1, in the order of the file, inner sections included."""
    lock: str
    before: int
    after: int


@dataclass(frozen=True)
class Remedy:
    kind: Kind
    under: str | None = None
    """The option that is schedulable afterwards."""
    system: System | None = None
    cuts: tuple[Cut, ...] = ()
    permille: int | None = None
    """For ``all``: what is left of each section."""
    complete: bool = True
    """False if the search ran out of work, so that a smaller change may do."""

    @property
    def saved(self) -> int:
        return sum(cut.before - cut.after for cut in self.cuts)


def remedy(system: System, options: Mapping[str, tuple[Protocol, Costs]]) -> Remedy:
    """The narrowest kind of change that suffices under any option, and of those the least."""
    search = _Search(system, options)
    try:
        search.run()
    except TooMuchWorkError:
        return replace(search.best, complete=False)
    return search.best


class _Search:
    def __init__(self, system: System, options: Mapping[str, tuple[Protocol, Costs]]) -> None:
        self._system, self._options = system, options
        self._work = Work(_MOST_WORK)
        self.best = Remedy("unknown")

    def run(self) -> None:
        tasks = self._system.tasks
        shortest = _changed(self._system, lambda _, section: min(section.time, STEP))
        hopeful = [name for name in self._options if self._passes(shortest, name)]
        if not hopeful:
            bare = replace(self._system, tasks=tuple(replace(task, sections=()) for task in tasks))
            passes = any(self._passes(bare, name) for name in self._options)
            self.best = Remedy("calls" if passes else "load")
            return
        # The widest kind first: it always has an answer, however soon the work runs out.
        for name in hopeful:
            self._lower("all", name, self._scaled, _PERMILLE)
        for kind, task, lock, longest in self._targets():
            if kind == "lock" or self.best.kind != "all":  # Or not even the whole lock helps.
                for name in hopeful:
                    self._lower(kind, name, partial(self._capped, task, lock), -(-longest // STEP))

    def _targets(self) -> Iterator[tuple[Kind, str | None, str, int]]:
        """Each lock, and then each task's use of one, with its longest section first."""
        uses = [(t.name, s.lock, s.time) for t in self._system.tasks for s in t.all_sections]
        uses.sort(key=lambda use: -use[2])
        for kind in "lock", "section":
            longest: dict[tuple[str | None, str], int] = {}
            for task, lock, time in uses:
                longest.setdefault((task if kind == "section" else None, lock), time)
            for (owner, lock), time in longest.items():
                yield "section" if owner else "lock", owner, lock, time

    def _lower(self, kind: Kind, name: str, shortened: Callable[[int], System], top: int) -> None:
        """Bisects for the highest level below ``top`` that passes, if that beats the best."""
        low, high = 0, top
        if self.best.kind == kind:
            # Levels that save as much as the best one are of no interest.
            while high - low > 1:
                middle = (low + high) // 2
                self._work.spend(100, 30 * len(self._system.tasks))
                dearer = self._remedy(kind, name, shortened(middle)).saved >= self.best.saved
                low, high = (middle, high) if dearer else (low, middle)
        level, high = low + 1, top
        if kind == "all" and not low:
            level = 0  # As short as they can be, which is known to pass.
        while level < high:
            system = shortened(level)
            if self._passes(system, name):
                found = self._remedy(kind, name, system)
                self.best = replace(found, permille=level if kind == "all" else None)
                low = level
            elif level == low + 1:
                return
            else:
                high = level
            level = max((low + high) // 2, low + 1)

    def _scaled(self, permille: int) -> System:
        def time(_task: str, section: Section) -> int:
            return min(section.time, max(section.time * permille // _PERMILLE // STEP, 1) * STEP)

        return _changed(self._system, time)

    def _capped(self, only: str | None, lock: str, steps: int) -> System:
        def time(task: str, section: Section) -> int:
            chosen = section.lock == lock and only in (None, task)
            return min(section.time, steps * STEP) if chosen else section.time

        return _changed(self._system, time, only)

    def _passes(self, system: System, name: str) -> bool:
        solver = len(system.tasks) <= _MOST_FOR_THE_SOLVER
        return schedulable(system, *self._options[name], work=self._work, solver=solver)

    def _remedy(self, kind: Kind, name: str, system: System) -> Remedy:
        cuts = tuple(
            Cut(old.name, number, before.lock, before.time, after.time)
            for old, new in zip(self._system.tasks, system.tasks, strict=True)
            if old is not new
            for number, (before, after) in enumerate(
                zip(old.all_sections, new.all_sections, strict=True), 1
            )
            if after.time < before.time
        )
        return Remedy(kind, name, system, cuts)


def _changed(
    system: System, time: Callable[[str, Section], int], only: str | None = None
) -> System:
    def changed(task: str, sections: tuple[Section, ...]) -> tuple[Section, ...]:
        return tuple(Section(s.lock, time(task, s), changed(task, s.sections)) for s in sections)

    tasks = (
        replace(t, sections=changed(t.name, t.sections)) if only in (None, t.name) else t
        for t in system.tasks
    )
    return replace(system, tasks=tuple(tasks))
