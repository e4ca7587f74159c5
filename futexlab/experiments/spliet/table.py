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


class Overheads:
    """Each group's samples of a case and operation, cut at random to its smallest count.

    A maximum grows with the number of samples, so only equal numbers can be compared.
    """

    def __init__(self, results: ExperimentResults, groups: Mapping[str, Sequence[str]] = GROUPS):
        self.results = results
        self._groups = groups
        self.equalised: dict[tuple[str, str, str], Distribution] = {}
        self.sizes: dict[tuple[str, str, str], int] = {}
        for group in groups:
            for case in CASES:
                for operation in OPERATIONS:
                    self._equalise(group, case, operation)

    def _equalise(self, group: str, case: str, operation: str) -> None:
        found = {
            variant: distribution
            for variant in self._groups[group]
            if (distribution := self.results.distribution(variant, case, operation))
        }
        if not found:
            return
        size = self.sizes[group, case, operation] = min(each.n for each in found.values())
        for variant, distribution in found.items():
            seed = zlib.crc32(f"{self.results.seed}/{variant}/{case}/{operation}".encode())
            self.equalised[variant, case, operation] = distribution.subsample(size, seed)

    def get(self, variant: str, case: str, operation: str, statistic: str) -> float | None:
        samples = self.equalised.get((variant, case, operation))
        if samples is None:
            return None
        return {"avg": samples.mean, "99%": samples.quantile(0.99), "max": samples.max}[statistic]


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
        whole = results.distribution(variant, case, operation) or kept
        figures = (whole.n, whole.max, kept.n, kept.max)
        rows.append([variant, case, operation, *(Number(figure) for figure in figures)])
    return Table(
        key="before-equalising",
        title="Sample sizes and maxima before and after equalising",
        unit=results.counter_unit,
        columns=["variant", "case", "operation", "samples", "max", "samples kept", "max kept"],
        rows=sorted(rows, key=lambda row: results.variants.index(str(row[0]))),
    )


def deferred_unlocks(results: ExperimentResults) -> Table | None:
    """The third kind of unlock, and what the uncontended average would be with it."""
    pooled, rows = {}, []
    for variant in published.THREE_CORES:
        plain = results.distribution(variant, "uncontended", "unlock")
        if plain:
            deferred = results.distribution(variant, "deferred", "unlock") or Distribution()
            pooled[variant] = (plain + deferred).mean
            rows.append((variant, deferred))
    if not rows:
        return None

    def lookup(variant: str, *_: str) -> float | None:
        return pooled.get(variant)

    return Table(
        key="deferred-unlocks",
        title="Unlocks with a deferred preemption",
        unit=results.counter_unit,
        columns=["variant", "samples", "avg", "99%", "max", "avg with the uncontended ones"],
        rows=[
            [
                variant,
                Number(deferred.n),
                Number(deferred.mean, 1),
                Number(deferred.quantile(0.99)),
                Number(deferred.max),
                Number(pooled[variant], 1, change(lookup, variant, "", "", "")),
            ]
            for variant, deferred in rows
        ],
        note="Nobody waited for the lock, but its holder's boost had kept a more urgent thread "
        "of the same core waiting. These unlocks include a context switch in every form, and "
        "are in neither case of Table 1.",
    )
