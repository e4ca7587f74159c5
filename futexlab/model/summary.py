"""The rows of ``summary.csv`` and of ``futexlab summary``."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from futexlab.model.numbers import exact
from futexlab.model.series import Observed, Series, SeriesKey
from futexlab.support.spreadsheet import csv_text

QUANTILES = {"min": 0.0, "p50": 0.5, "p90": 0.9, "p99": 0.99, "p999": 0.999, "max": 1.0}
STATISTICS = ("min", "mean", "p50", "p90", "p99", "p999", "max")
COLUMNS = (*SeriesKey._fields, "unit", "runs", "n", *STATISTICS)
ALL_THREADS = "all"
LOOP_NOTE = "a mean over a loop: n counts operations, and there are no quantiles"


@dataclass(frozen=True)
class SummaryRow:
    key: SeriesKey
    thread: str
    unit: str
    runs: int
    n: int
    figures: Mapping[str, float | None]
    """A value for each of ``STATISTICS``."""
    bounds: Mapping[str, tuple[float, float]]
    """Where each unknown quantile lies."""
    overflows: int
    notes: tuple[str, ...]

    def cells(self) -> list[str | int | float | None]:
        """The values of ``COLUMNS``."""
        figures = (exact(self.figures[name]) for name in STATISTICS)
        return [*self.key, self.unit, self.runs, self.n, *figures]

    def as_json(self) -> dict[str, object]:
        bounds = {name: [exact(low), exact(high)] for name, (low, high) in self.bounds.items()}
        extras = {"overflows": self.overflows, "bounds": bounds, "notes": list(self.notes)}
        return dict(zip(COLUMNS, self.cells(), strict=True)) | {"thread": self.thread} | extras


def summarise(series: Series) -> list[SummaryRow]:
    """The row for all threads together, then one for each thread."""
    rows = [_row(series, ALL_THREADS, series.pooled(), series.notes)]
    for thread in sorted(series.threads, key=natural_order):
        name = f"{thread} (one thread)" if thread == ALL_THREADS else thread
        rows.append(_row(series, name, series.threads[thread], ()))
    return rows


def summary_csv(rows: Iterable[SummaryRow]) -> str:
    return csv_text([COLUMNS, *(row.cells() for row in rows if row.thread == ALL_THREADS)])


def natural_order(text: str) -> list[tuple[int, str]]:
    """A sort key that puts "10" after "9"."""
    return [
        (len(part.lstrip("0")), part.lstrip("0")) if index % 2 else (0, part)
        for index, part in enumerate(re.split(r"([0-9]+)", text))
    ]


def _row(series: Series, thread: str, observed: Observed, notes: tuple[str, ...]) -> SummaryRow:
    bounds = {name: observed.bounds(q) for name, q in QUANTILES.items()}
    figures = {name: observed.quantile(q) for name, q in QUANTILES.items()}
    return SummaryRow(
        key=series.key,
        thread=thread,
        unit=series.unit,
        runs=series.pooled_runs or sum(1 for run in series.runs.values() if run.n),
        n=observed.n,
        figures=figures | {"mean": observed.mean},
        bounds={name: span for name, span in bounds.items() if span and span[0] != span[1]},
        overflows=observed.overflows,
        notes=(*notes, LOOP_NOTE) if observed.low.is_loop else notes,
    )
