"""Each lock's uncontended cost and worst blocking, gathered from the experiments that have them."""

from __future__ import annotations

from dataclasses import dataclass

from futexlab.experiments import blocking
from futexlab.experiments.fast_path_time import SHARED
from futexlab.model.catalogue import Catalogue
from futexlab.model.distribution import Distribution
from futexlab.results.normalise import Run
from futexlab.results.view import ExperimentResults

BLOCKING, COSTS = SOURCES = "blocking", "fast-path"
_SERIES = blocking.CASE, blocking.METRIC


class MissingError(Exception):
    """Why the run cannot set cost against blocking."""


@dataclass(frozen=True)
class Lock:
    name: str
    traits: frozenset[str]
    cost: float
    """Of an uncontended lock and unlock, in its group's unit."""
    blocking: Distribution
    """In ms."""
    was_inside: bool
    """Whether the holder was in its section at enough of the releases."""
    kernel_entries: float | None

    @property
    def worst(self) -> float:
        return self.blocking.max or 0


@dataclass(frozen=True)
class Group:
    """Locks whose costs are in one unit, the least first."""

    in_kernel: bool
    """Whether they enter the kernel even when nobody waits."""
    locks: list[Lock]
    unit: str
    is_time: bool
    loops: ExperimentResults | None
    """Where the costs are from, if they are means over loops and not single operations."""


@dataclass(frozen=True)
class Locks:
    groups: list[Group]
    """Those with a fast path first."""
    section_ms: float
    middle_ms: float
    time_unit: str
    costs: ExperimentResults
    left_out: list[str]
    """Those that were to be measured, and lack either figure."""

    @property
    def all(self) -> list[Lock]:
        return [lock for group in self.groups for lock in group.locks]


def gather(run: Run, catalogue: Catalogue) -> Locks:
    waits, costs, anatomy = (ExperimentResults(run, n, catalogue) for n in (*SOURCES, "anatomy"))
    if absent := [each for each in (waits, costs) if not (each.variants and each.experiment)]:
        raise MissingError(" and ".join(_why_absent(each) for each in absent))
    timed = costs.on_host(COSTS) if costs.emulated else costs
    waited = {v: d for v in waits.variants if (d := waits.distribution(v, *_SERIES))}

    def lock(name: str, cost: float) -> Lock:
        inside = waits.count(name, blocking.CASE, "holder inside") or 0
        return Lock(
            name,
            waits.traits(name) or frozenset(),
            cost,
            waited[name].scaled(1e-6),
            inside >= blocking.INSIDE_SHARE * waited[name].n,
            anatomy.median(name, "uncontended", "kernel-entries"),
        )

    groups = []
    for in_kernel in (False, True):
        names = [v for v in waited if ("fast_path" in (waits.traits(v) or ())) != in_kernel]
        single = {v: c for v in names if (c := as_called(costs, v, "uncontended")) is not None}
        looped = {v: c for v in names if timed and (c := timed.mean(v, SHARED, "pair"))}
        loops = timed if looped.keys() >= single.keys() else None
        if found := looped if loops else single:
            locks = [lock(name, found[name]) for name in sorted(found, key=found.__getitem__)]
            unit = "ns" if loops else costs.counter_unit
            groups.append(Group(in_kernel, locks, unit, bool(loops) or not costs.emulated, loops))
    if not groups:
        raise MissingError(f"no lock has results in both {BLOCKING} and {COSTS}")
    drawn = {lock.name for group in groups for lock in group.locks}
    asked = (v for info in run.manifest.experiments if info.name == BLOCKING for v in info.variants)
    section, middle = (ns / 1e6 for ns in blocking.scenario(waits))
    left_out = [name for name in asked if name not in drawn]
    return Locks(groups, section, middle, waits.time_unit("ms"), costs, left_out)


def as_called(costs: ExperimentResults, variant: str, case: str) -> float | None:
    """The median pair through a shared library, which is the only way to call glibc's."""
    shared = costs.median(variant, f"{case}-shared", "pair")
    return costs.median(variant, case, "pair") if shared is None else shared


def _why_absent(results: ExperimentResults) -> str:
    if results.unsupported:
        return f"{results.name} is unsupported here ({results.unsupported[0].reason})"
    return f"this run has no results of {results.name}"
