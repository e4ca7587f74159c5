"""The tables that every report has, whatever its experiments chose to show."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from futexlab.model.distribution import Distribution
from futexlab.model.findings import Cell, Number, Table
from futexlab.model.numbers import digits_for
from futexlab.model.summary import LOOP_NOTE, QUANTILES
from futexlab.results.manifest import Manifest, Unsupported
from futexlab.results.view import ExperimentResults

_LOSS = re.compile("lost|overflow|dropped|excluded|discarded")
_SERIES = ("variant", "case", "metric")
_LONG_TABLE = 12


def figure(value: float | None) -> Number:
    return Number(value, digits_for(value))


def left_out(results: ExperimentResults) -> Table | None:
    """Samples that are in no statistic: those set apart, and those only counted."""
    rows: list[list[Cell]] = []
    for series in _all_series(results):
        counted = results.distribution(*series) or Distribution()
        for reason, apart in results.set_apart(*series).items():
            sizes = [Number(apart.n), figure(apart.max), Number(counted.n), figure(counted.max)]
            rows.append([*series, reason, *sizes, results.unit(*series) or ""])
    for variant, case, name, count in _all_counts(results):
        if count and _LOSS.search(name):
            rows.append([variant, case, "", name, Number(count), *[Number(None)] * 3, ""])
    if not rows:
        return None
    return Table(
        "left-out",
        "Samples left out of the statistics",
        _units(str(row[-1]) for row in rows),
        (*_SERIES, "reason", "n", "max", "n kept", "max kept", "unit"),
        rows,
        note="Samples that were set apart are stored with the others. Lost ones have no values."
        + (" For a mean over a loop, n counts operations." if _has_loops(results) else ""),
        detail=len(rows) > _LONG_TABLE,
    )


def left_out_sentence(results: ExperimentResults) -> str:
    """The totals of ``left_out``, which stay in sight when that table is folded."""
    kept = 0
    totals: dict[str, int] = defaultdict(int)
    for series in _all_series(results):
        kept += (results.distribution(*series) or Distribution()).n
        for reason, apart in results.set_apart(*series).items():
            totals[f"set apart ({reason})"] += apart.n
    for _, _, name, count in _all_counts(results):
        if _LOSS.search(name):
            totals[name] += count
    others = "; ".join(f"{what}: {n:,}" for what, n in totals.items() if n)
    what = "Samples and operations in loops" if _has_loops(results) else "Samples"
    return f"{what} in the statistics: {kept:,}; {others or 'none reported lost or set apart'}."


def statistics(results: ExperimentResults) -> Table | None:
    rows: list[list[Cell]] = []
    for series in _all_series(results):
        if found := results.distribution(*series):
            least, *others = (figure(found.quantile(q)) for q in QUANTILES.values())
            sizes = [Number(len(results.runs_of(*series))), Number(found.n)]
            unit = results.unit(*series) or ""
            rows.append([*series, unit, *sizes, least, figure(found.mean), *others])
    if not rows:
        return None
    return Table(
        "statistics",
        f"Statistics of every series ({len(rows)})",
        _units(str(row[3]) for row in rows),
        (*_SERIES, "unit", "runs", "n", "min", "mean", "p50", "p90", "p99", "p99.9", "max"),
        rows,
        note="These are the rows of summary.csv. Quantiles are nearest-rank."
        + (f" A row with only a mean is {LOOP_NOTE}." if _has_loops(results) else ""),
        detail=True,
    )


def counts(results: ExperimentResults) -> Table | None:
    rows: list[list[Cell]] = [[*where, Number(count)] for *where, count in _all_counts(results)]
    columns = ("variant", "case", "name", "count")
    title = f"Every count ({len(rows)})"
    return Table("counts", title, "counts", columns, rows, detail=True) if rows else None


def unsupported(entries: Iterable[Unsupported]) -> list[tuple[str, str]]:
    """Each reason once, with all that it applies to."""
    grouped: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        what = " ".join(filter(None, [entry.variant, entry.part and f"[{entry.part}]"]))
        grouped[entry.reason][entry.experiment].append(what or "all of it")
    return [
        (reason, "; ".join(f"{name} ({', '.join(parts)})" for name, parts in experiments.items()))
        for reason, experiments in grouped.items()
    ]


def checks(manifest: Manifest) -> list[tuple[str, dict[str, list[str]]]]:
    """For each variant, its checks by outcome. Those that did not pass say why."""
    found: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for check in manifest.checks:
        why = f" ({check.detail})" if check.detail and check.outcome != "passed" else ""
        found[check.variant][check.outcome].append(check.name + why)
    return sorted(found.items())


def _all_series(results: ExperimentResults) -> Iterator[tuple[str, str, str]]:
    for variant in results.variants:
        for case in results.cases(variant):
            for metric in results.metrics(variant, case):
                yield variant, case, metric


def _has_loops(results: ExperimentResults) -> bool:
    found = (results.distribution(*series) for series in _all_series(results))
    return any(distribution.is_loop for distribution in found if distribution)


def _all_counts(results: ExperimentResults) -> Iterator[tuple[str, str, str, int]]:
    for variant in results.variants:
        for case in results.cases(variant):
            for name, count in results.counts(variant, case).items():
                yield variant, case, name, count


def _units(units: Iterable[str]) -> str:
    return ", ".join(sorted(set(filter(None, units)))) or "counts"
