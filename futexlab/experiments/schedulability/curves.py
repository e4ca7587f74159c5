"""``schedulability``: the share of random task sets that each variant can guarantee, by load."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial

from futexlab.experiments import plots
from futexlab.experiments.claims import ClaimTest, Outcome, judge
from futexlab.experiments.clocks import SIDE_BY_SIDE
from futexlab.experiments.schedulability import overheads, random_sets
from futexlab.experiments.schedulability.random_sets import LOADS, Guarantees, Verdicts
from futexlab.model.experiment import Experiment
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.results.view import ExperimentResults
from futexlab.rta.locking.model import ACROSS_CPUS

NAME = "schedulability"
_Z_95 = 1.96
_METHOD = """\
A set counts as schedulable if the analysis of futexlab rta bounds every task within its deadline, \
with the variant's measured overheads. A bound must allow for every call to be contended, so it \
charges the slow path. "If uncontended" charges a free lock's calls instead. That is no bound: it \
shows what a fast path could buy if it were always taken.

"""


def _scenes_contended(results: ExperimentResults) -> Outcome:
    if not results.variants:
        return None, "No variant was measured."
    if lacking := [v for v in results.variants if v not in results.once(overheads.measured)]:
        return False, f"A scene is missing, or had no hand-over, under {', '.join(lacking)}."
    return True, f"All scenes had their hand-overs under {len(results.variants)} variants."


CHECK = ClaimTest(
    "scenes-contended",
    "In each scene of the overheads that has a waiter, it was released before the unlock.",
    _scenes_contended,
)


def _percent(verdicts: Verdicts) -> Number:
    return Number(100 * float(verdicts.mean()), 1)


def _gain(ours: Verdicts, theirs: Verdicts) -> list[Cell]:
    """In points, with the half-width of its interval. Both judged the same sets."""
    differences = 100.0 * ours - 100.0 * theirs
    error = float(differences.std(ddof=1)) / math.sqrt(differences.size)
    # Where no set differed, the rule of three says how many might.
    return [Number(float(differences.mean()), 1), Number(_Z_95 * error or 300 / ours.size, 1)]


def _fast_paths(results: ExperimentResults, found: Mapping[str, Guarantees]) -> Table:
    fast = [v for v in found if "fast_path" in (results.traits(v) or ())]
    rows: list[list[Cell]] = []
    for variant in fast:
        ours = found[variant]
        rivals = [v for v in found if v not in fast and found[v].protocol == ours.protocol]
        if rivals:
            best = max(rivals, key=lambda rival: found[rival].measured.sum())
            gains = _gain(ours.measured, found[best].measured)
            gains += _gain(ours.if_uncontended, found[best].if_uncontended)
            rows.append([variant, best, *gains])
    columns = "variant", "baseline", "gain", "±", "gain if uncontended", "± if uncontended"
    title = "What the fast paths buy, in sets that become schedulable"
    return Table("fast-paths", title, "percentage points", columns, rows, _answer(rows))


def _answer(rows: list[list[Cell]]) -> str:
    signs: dict[str, list[str]] = {"More": [], "Fewer": []}
    for variant, _, gain, error, *_ in rows:
        assert isinstance(gain, Number) and isinstance(error, Number)
        if abs(gain.value or 0) > (error.value or 0):
            signs["More" if (gain.value or 0) > 0 else "Fewer"].append(str(variant))
    found = [f"{n} sets are schedulable under {', '.join(v)}." for n, v in signs.items() if v]
    if not signs["More"]:
        found.insert(0, "No fast path was shown to make more sets schedulable.")
    return " ".join(found) + (
        " The baseline is the best variant of the same protocol without a fast path. The 95% "
        "interval covers the choice of sets, and not the overheads' own variation."
    )


def _overall(found: Mapping[str, Guarantees]) -> Table:
    rows: list[list[Cell]] = [
        [variant, each.protocol, *map(_percent, (each.free, each.measured, each.if_uncontended))]
        for variant, each in found.items()
    ]
    columns = "variant", "protocol", "without overheads", "with overheads", "if uncontended"
    note = "MPCP and FMLP+ have other sets than the rest, and do not compare with them."
    return Table("overall", "Schedulable sets of all loads", "%", columns, rows, note)


def _by_load(found: Mapping[str, Guarantees]) -> Table:
    rows: list[list[Cell]] = [
        [Number(load), *(_percent(each.measured[row]) for each in found.values())]
        for row, load in enumerate(LOADS)
    ]
    title = "Schedulable sets by load, with overheads"
    return Table("by-load", title, "%", ("load", *found), rows, detail=True)


def _figure(key: str, title: str, found: Mapping[str, Guarantees]) -> Figure:
    sets = next(iter(found.values())).free.shape[1]
    note = (
        f"A thin grey line is a protocol without overheads. A point has {sets} sets, so it is "
        f"uncertain by up to {50 * _Z_95 / math.sqrt(sets):.0f} points, alike for all lines."
    )
    return Figure(key, title, "% of sets", partial(_draw, found), note)


def _draw(found: Mapping[str, Guarantees], canvas: plots.Canvas) -> None:
    protocols = {each.protocol: each.free for each in found.values()}
    axes = canvas.subplots(1, len(protocols), sharey=True, squeeze=False)[0]
    for ax, (protocol, free) in zip(axes, protocols.items(), strict=True):
        ax.plot(LOADS, 100 * free.mean(axis=1), color="grey", linewidth=0.7)
        for name, each in found.items():
            if each.protocol == protocol:
                ax.plot(LOADS, 100 * each.measured.mean(axis=1), label=name, **plots.style(name))
        ax.set(title=protocol, xlabel="load of each CPU (%)", ylim=(-3, 103))
        ax.legend(loc="lower left")
    axes[0].set_ylabel("schedulable sets (%)")


def analyse(results: ExperimentResults) -> Findings:
    found = random_sets.guarantees(results)
    sets = random_sets.METHOD.format(random_sets.sets_per_load(results))
    method = f"{_METHOD}{sets}\n\n{overheads.METHOD}{SIDE_BY_SIDE * results.side_by_side}"
    across = {name: each for name, each in found.items() if each.protocol in ACROSS_CPUS}
    local = {name: each for name, each in found.items() if name not in across}
    figures = [_figure("four-cpus", "Schedulable sets on four CPUs", across)] if across else []
    figures += [_figure("one-cpu", "Schedulable sets on one CPU", local)] if local else []
    tables = [_fast_paths(results, found), _overall(found), overheads.table(results)]
    tables += [_by_load(found)] * bool(found)
    return Findings(method, judge(results, [CHECK]), [t for t in tables if t.rows], figures)


EXPERIMENT = Experiment(
    NAME,
    "Schedulability with the measured overheads",
    None,
    (overheads.has_bounds,),
    overheads.jobs,
    analyse,
    order=75,
    side_by_side=True,
)
