"""Measuring what the analysis charges for, in short scenes that take each call's longest path."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import astuple, dataclass, fields, replace

from futexlab.experiments.schedulability.jobs import PROGRAM, scenario_job
from futexlab.model.experiment import Job, PlanContext, arguments
from futexlab.model.findings import Cell, Number, Table
from futexlab.model.variants import Variant
from futexlab.results.view import ExperimentResults
from futexlab.rta.locking.model import (
    ACROSS_CPUS,
    Costs,
    Protocol,
    Section,
    System,
    Task,
    protocol_of,
)
from futexlab.rta.locking.simulation import Scenario
from futexlab.rta.model import MS

METHOD = """\
The overheads are the most that was seen in short scenes that keep clear of the kernel's tick: a \
lock that is free, a holder that is preempted, one waiter, three waiters, a chain of two locks, \
and a waiter on another CPU. Lock and unlock are CPU time, with any switch. A release is the CPU \
time of going to sleep and waking, and the longer of a job's delay and its predecessor's loss. \
Latency is not measured apart: it is the longest of these three. The tick is what a busy CPU \
loses in one period. On hardware these are observations with warm caches, and no bounds."""

_US = 1_000
_NEVER_AGAIN = 1_000 * MS
_TICK = "costs: tick"
_WAITER = "waiter"


@dataclass(frozen=True)
class _Part:
    """A task with one job, which is one section unless it has no lock."""

    name: str
    release_us: int | None
    work_us: int
    locks: str = "a"
    """Each inside the one before it."""
    cpu: int = 0

    def task(self, priority: int) -> Task:
        sections: tuple[Section, ...] = ()
        for lock in reversed(self.locks):
            sections = (Section(lock, self.work_us * _US, sections),)
        compute = 0 if sections else self.work_us * _US
        return Task(self.name, self.cpu, priority, _NEVER_AGAIN, _NEVER_AGAIN, compute, sections)


# Each has its parts from the least urgent up.
_SCENES: Mapping[str, Sequence[_Part]] = {
    "free": (_Part("holder", 0, 20), _Part("absent", None, 20)),
    "preempted": (_Part("holder", 0, 300), _Part("absent", None, 20), _Part("other", 150, 20, "")),
    "contended": (_Part("holder", 0, 300), _Part(_WAITER, 150, 20)),
    "crowd": (
        _Part("holder", 0, 600),
        _Part("first", 150, 20),
        _Part("second", 300, 20),
        _Part(_WAITER, 450, 20),
    ),
    "chain": (
        _Part("holder", 0, 500),
        _Part("middle", 150, 20, "ba"),
        _Part(_WAITER, 350, 20, "b"),
    ),
    "remote": (_Part("holder", 0, 300), _Part(_WAITER, 150, 20, cpu=1)),
    "remote and busy": (
        _Part("other", 0, 600, "", cpu=1),
        _Part("holder", 0, 300),
        _Part(_WAITER, 150, 20, cpu=1),
    ),
}
_ONE_INTERRUPT = ("free", "preempted", "contended")
"""In these, no piece of work is hit by more than one release."""


def has_bounds(variant: Variant) -> bool:
    return protocol_of(variant) is not None


def protocol_in(results: ExperimentResults, variant: str) -> Protocol | None:
    return protocol_of(Variant(variant, "", results.traits(variant) or frozenset()))


def jobs(context: PlanContext) -> list[Job]:
    rounds = context.by_profile(smoke=2, default=8, paper=1_000)
    # The tick is the same for all, so the variants share the work of watching it.
    watched = math.ceil(4 * rounds / len(context.variants))
    found = []
    for variant in context.variants:
        ticks = arguments(variant=variant, mode="ticks", rounds=watched)
        found.append(Job(variant, PROGRAM, ticks, 0.05 + watched * 0.025))
        scenes = _scenes_for(protocol_of(context.locks[variant]), context.cpus)
        found += [_scene_job(variant, name, rounds) for name in scenes]
    return found


def _scenes_for(protocol: Protocol | None, cpus: int) -> list[str]:
    def fits(part: _Part) -> bool:
        return len(part.locks) < 2 and part.cpu < cpus if protocol in ACROSS_CPUS else not part.cpu

    return [name for name, parts in _SCENES.items() if all(map(fits, parts))]


def _scene_job(variant: str, name: str, rounds: int) -> Job:
    parts = _SCENES[name]
    tasks = tuple(part.task(10 * rank) for rank, part in enumerate(parts, 1))
    offsets = tuple(None if p.release_us is None else p.release_us * _US for p in parts)
    pieces = tuple((task.compute, *[0] * len(task.sections)) for task in tasks)
    scenario = Scenario(offsets, pieces, MS)
    label = _case(name, "")
    return scenario_job(variant, System(tasks), scenario, mode="costs", label=label, rounds=rounds)


def _case(scene: str, part: str) -> str:
    return f"costs: {scene}, {part}"


def _most(
    results: ExperimentResults, variant: str, metric: str, scenes: Sequence[str], part: str = ""
) -> int:
    cases = (_case(s, p.name) for s in scenes for p in _SCENES[s] if part in ("", p.name))
    found = (results.distribution(variant, case, metric) for case in cases)
    return max((round(each.max or 0) for each in found if each), default=0)


def _has_all_scenes(results: ExperimentResults, variant: str) -> bool:
    """And whether their waiters were seen to wait."""
    protocol = protocol_in(results, variant)
    scenes = _scenes_for(protocol, results.cpus)
    # A ceiling keeps a chain from forming.
    contended = [s for s in scenes if _SCENES[s][-1].name == _WAITER and s != "chain"]
    return (
        bool(protocol and results.distribution(variant, _TICK, "stolen"))
        and all(_most(results, variant, "lock", [scene]) for scene in scenes)
        and all(_most(results, variant, "handover", [scene], _WAITER) for scene in contended)
    )


def _of_the_tick(results: ExperimentResults, metric: str) -> int:
    found = (results.distribution(variant, _TICK, metric) for variant in results.variants)
    return max(round(each.max or 0) for each in found if each)


def _costs(results: ExperimentResults, variant: str) -> Costs:
    def most(metric: str, scenes: Sequence[str] = tuple(_SCENES), part: str = "") -> int:
        return _most(results, variant, metric, scenes, part)

    release = most("sleep") + max(most("start", ["free"]), most("stolen", _ONE_INTERRUPT))
    lock, unlock = most("lock"), most("unlock")
    tick, period = (_of_the_tick(results, metric) for metric in ("stolen", "period"))
    handover = most("handover", part=_WAITER)
    return Costs(release, max(release, lock, unlock), lock, unlock, handover, tick, period)


def measured(results: ExperimentResults) -> dict[str, Costs]:
    """Of each variant that has all of them."""
    return {v: _costs(results, v) for v in results.variants if _has_all_scenes(results, v)}


def dearest(costs: Iterable[Costs]) -> Costs:
    """The most of each, and the shortest period of the tick."""
    rows = list(map(astuple, costs))
    most = Costs(*map(max, zip(*rows, strict=True)))
    return replace(most, tick_period=min(Costs(*row).tick_period for row in rows))


def if_uncontended(results: ExperimentResults, variant: str, costs: Costs) -> Costs:
    """As if every call cost what it does on a free lock. That bounds nothing."""
    lock, unlock = (_most(results, variant, metric, ["free"]) for metric in ("lock", "unlock"))
    return replace(costs, lock=lock, unlock=unlock)


def table(results: ExperimentResults) -> Table:
    names = [field.name for field in fields(Costs)]
    rows: list[list[Cell]] = [
        [variant, *(Number(getattr(costs, name) / MS, 6) for name in names)]
        for variant, costs in results.once(measured).items()
    ]
    return Table(
        "overheads",
        "The worst overheads measured",
        results.time_unit("ms"),
        ("variant", *(f"{name}_ms" for name in names)),
        rows,
        note="futexlab rta --overheads takes them from this run. They are also the keys of a task "
        "set's [overheads] table.",
    )
