"""Table 1: the overheads at equal sample sizes, and their changes against the baselines."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping, Sequence

from futexlab.experiments.spliet import published
from futexlab.experiments.spliet.published import CASES, GROUPS, OPERATIONS, STATISTICS
from futexlab.model.distribution import Distribution
from futexlab.model.findings import Cell, Number, Table
from futexlab.model.numbers import readable, relative_change
from futexlab.results.view import ExperimentResults

Lookup = Callable[[str, str, str, str], float | None]
"""Gives a figure for a variant, case, operation and statistic."""

COLUMNS = ("variant", *(f"{o} {s}" for o in OPERATIONS for s in STATISTICS))
GROUP_TITLES = {"one-core": "Five threads on one core", "three-cores": "Six threads on three cores"}


def samples(
    results: ExperimentResults, variant: str, case: str, operation: str
) -> Distribution | None:
    """Those of a case of the paper's. Nobody waited for a deferred unlock: it is uncontended."""
    filed = (case, "deferred") if case == "uncontended" else (case,)
    parts = [found for each in filed if (found := results.distribution(variant, each, operation))]
    return Distribution.merged(parts) if parts else None


class Overheads:
    """Each group's samples of a case and operation, cut at random to its smallest count.

    A maximum grows with the number of samples, so only equal numbers can be compared.
    """

    def __init__(self, results: ExperimentResults, groups: Mapping[str, Sequence[str]] = GROUPS):
        self.results = results
        self._groups = groups
        # Every redraw has an Overheads, so it keeps the statistics and not the samples.
        self.equalised: dict[tuple[str, str, str], dict[str, float | None]] = {}
        self.sizes: dict[tuple[str, str, str], int] = {}
        for group in groups:
            for case in CASES:
                for operation in OPERATIONS:
                    self._equalise(group, case, operation)

    def _equalise(self, group: str, case: str, operation: str) -> None:
        found = {
            variant: distribution
            for variant in self._groups[group]
            if (distribution := samples(self.results, variant, case, operation))
        }
        if not found:
            return
        size = self.sizes[group, case, operation] = min(each.n for each in found.values())
        for variant, distribution in found.items():
            seed = zlib.crc32(f"{self.results.seed}/{variant}/{case}/{operation}".encode())
            kept = distribution.subsample(size, seed)
            figures = {"n": kept.n, "avg": kept.mean, "99%": kept.quantile(0.99), "max": kept.max}
            self.equalised[variant, case, operation] = figures

    def get(self, variant: str, case: str, operation: str, statistic: str) -> float | None:
        return self.equalised.get((variant, case, operation), {}).get(statistic)


def probe_cost(results: ExperimentResults) -> str:
    """Of an empty measurement, for a method's text."""
    median = results.median(next(iter(results.variants), ""), "empty", "probe")
    return "unknown" if median is None else f"{readable(median)} {results.counter_unit}"


def change(
    lookup: Lookup, variant: str, case: str, operation: str, statistic: str, baseline: str = ""
) -> float | None:
    """Against ``baseline`` or the paper's. ``None`` for a baseline, or without both figures."""
    baseline = baseline or published.baseline(variant)
    value = lookup(variant, case, operation, statistic)
    base = lookup(baseline, case, operation, statistic)
    return None if variant == baseline else relative_change(value, base)


def rows_of(
    lookup: Lookup, variants: list[str], case: str, digits: int, baseline: str = ""
) -> list[list[Cell]]:
    return [
        [
            variant,
            *(
                Number(
                    lookup(variant, case, operation, statistic),
                    digits if statistic == "avg" else 0,
                    change(lookup, variant, case, operation, statistic, baseline),
                )
                for operation in OPERATIONS
                for statistic in STATISTICS
            ),
        ]
        for variant in variants
    ]


def sizes_note(overheads: Overheads, case: str) -> str:
    parts = [
        f"{overheads.sizes[group, case, operation]:,} {operation}s"
        for group in GROUPS
        for operation in OPERATIONS
        if (group, case, operation) in overheads.sizes
    ]
    groups = [g for g in GROUPS if any(key[:2] == (g, case) for key in overheads.sizes)]
    return (
        f"Samples per variant ({', then '.join(g.replace('-', ' ') for g in groups)}): "
        f"{', '.join(parts)}. "
        if parts
        else ""
    )


def main_tables(overheads: Overheads) -> list[Table]:
    """For each case, our table and the paper's beside it."""
    every = [variant for group in GROUPS.values() for variant in group]
    ours = [variant for variant in every if variant in overheads.results.variants]
    baselines = "Changes are against pcp on one core, and mpcp-new or fmlp-new on three."
    tables = []
    for case in CASES:
        sizes = " and ".join(f"{published.SAMPLES[group, case]:,}" for group in GROUPS)
        tables += [
            Table(
                key=f"table-1-{case}",
                title=f"Table 1, {case} case",
                unit=overheads.results.counter_unit,
                columns=COLUMNS,
                rows=rows_of(overheads.get, ours, case, digits=1),
                note=sizes_note(overheads, case) + baselines,
            ),
            Table(
                key=f"table-1-{case}-published",
                title=f"Table 1, {case} case",
                unit="cycles",
                columns=COLUMNS,
                rows=rows_of(published.overhead, every, case, digits=0),
                note=f"Samples per protocol (one core, then three cores): {sizes}. "
                "The paper did not measure glibc-normal.",
                published=True,
                beside=f"table-1-{case}",
            ),
        ]
    return tables


def before_equalising(overheads: Overheads) -> Table:
    results = overheads.results
    rows: list[list[Cell]] = []
    for (variant, case, operation), kept in overheads.equalised.items():
        whole = samples(results, variant, case, operation) or Distribution()
        figures = (whole.n, whole.max, kept["n"], kept["max"])
        rows.append([variant, case, operation, *(Number(figure) for figure in figures)])
    return Table(
        key="before-equalising",
        title="Sample sizes and maxima before and after equalising",
        unit=results.counter_unit,
        columns=["variant", "case", "operation", "samples", "max", "samples kept", "max kept"],
        rows=sorted(rows, key=lambda row: results.variants.index(str(row[0]))),
    )


def deferred_unlocks(results: ExperimentResults) -> Table | None:
    """Their part in the uncontended case."""
    shown = [v for v in published.THREE_CORES if results.distribution(v, "uncontended", "unlock")]
    if not shown:
        return None

    def without(variant: str, *_: str) -> float | None:
        return results.mean(variant, "uncontended", "unlock")

    def row(variant: str) -> list[Cell]:
        deferred = results.distribution(variant, "deferred", "unlock") or Distribution()
        return [
            variant,
            Number(deferred.n),
            Number(deferred.mean, 1),
            Number(deferred.quantile(0.99)),
            Number(deferred.max),
            Number(without(variant), 1, change(without, variant, "", "", "")),
        ]

    return Table(
        key="deferred-unlocks",
        title="Uncontended unlocks with a deferred preemption",
        unit=results.counter_unit,
        columns=["variant", "samples", "avg", "99%", "max", "avg of the other uncontended ones"],
        rows=[row(variant) for variant in shown],
        note="Nobody waited for the lock, but its holder's boost had kept a more urgent thread "
        "of the same core waiting. These unlocks include a context switch in every form. "
        "Table 1 and the claims count them as uncontended.",
    )
