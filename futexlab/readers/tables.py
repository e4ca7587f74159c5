"""Results that come as CSV: plain samples, Feather-Trace statistics, and our own summary."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from operator import itemgetter

from futexlab.model.distribution import Distribution
from futexlab.model.reading import Hints, ReadError, Reading, quoted
from futexlab.model.series import Observed, SeriesKey
from futexlab.model.summary import COLUMNS
from futexlab.model.units import canonical
from futexlab.readers.delimited import (
    NumberError,
    Sheet,
    decimal_mark,
    find_sheet,
    label,
    parse_number,
    parse_numbers,
)

SAMPLE_COLUMNS = ("variant", "metric", "run", "value", "unit")
_SAMPLE_LABELS = ("variant", "metric", "run", "unit", "experiment", "case", "thread")
_FEATHER_COLUMNS = ("overhead", "unit", "samples", "max", "avg", "min")
_FEATHER_QUANTILES = {"med": 0.5, "99th perc.": 0.99, "99.9th perc.": 0.999}
_FEATHER_NOTE = "figures as Feather-Trace stated them; its quantiles are interpolated"
_SUMMARY_QUANTILES = {"p50": 0.5, "p90": 0.9, "p99": 0.99, "p999": 0.999}

Row = tuple[int, dict[str, str], dict[str, float | None]]


def read(text: str, hints: Hints) -> list[Reading]:
    """The readings of the table in ``text``, or none if it holds no table that is known."""
    for columns, reader in (
        (SAMPLE_COLUMNS, _read_samples),
        (_FEATHER_COLUMNS, _read_feather_trace),
        (COLUMNS, _read_summary),
    ):
        if sheet := find_sheet(text, columns):
            with _locating_numbers(sheet):
                readings = reader(sheet, hints)
            if not readings:
                raise ReadError("the table has a header but no rows", sheet.header_line)
            return [replace(r, notes=(*r.notes, *sheet.notes())) for r in readings]
    if sheet := find_sheet(text, ("metric", "value")) or find_sheet(text, ("variant", "run")):
        missing = ", ".join(name for name in SAMPLE_COLUMNS if name not in sheet.names)
        raise ReadError(f"a CSV of samples also needs the column(s) {missing}", sheet.header_line)
    return []


def _read_samples(sheet: Sheet, hints: Hints) -> list[Reading]:
    columns = {n: at for n in _SAMPLE_LABELS if (at := sheet.column(n)) is not None}
    labels_of, value = itemgetter(*columns.values()), sheet.column("value") or 0
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    first_lines: dict[tuple[str, ...], int] = {}
    for line, row in sheet.rows():
        group = groups[labels_of(row)]
        if not group:
            first_lines[labels_of(row)] = line
        group.append(row[value])
    labelled = []
    for labels, cells in groups.items():
        named = defaultdict(str, zip(columns, map(label, labels), strict=True))
        _require(named, ("variant", "metric", "run", "unit"), first_lines[labels])
        labelled.append((named, cells))
    mark = hints.decimal or decimal_mark(groups.values(), sheet.separator)
    return [
        Reading(
            SeriesKey(*(named[part] for part in SeriesKey._fields)),
            canonical(named["unit"]),
            Observed.of(parse_numbers(cells, mark)),
            run=_run_name(named["run"]),
            thread=named["thread"] or None,
        )
        for named, cells in labelled
    ]


def _require(cells: Mapping[str, str], names: Sequence[str], line: int) -> None:
    """A row of totals, as a spreadsheet adds it, lacks them."""
    for name in names:
        if not cells[name]:
            raise ReadError(f"the row has no {name}", line)


def _run_name(text: str) -> str:
    """A spreadsheet may write repetition 1 as 01 or 1.0."""
    number = re.fullmatch(r"0*(\d+)([.,]0{1,2})?", text)
    return number[1] if number else text.lower()


def _read_feather_trace(sheet: Sheet, hints: Hints) -> list[Reading]:
    rows = _figure_rows(sheet, hints, ("samples", "min", "avg", "max", *_FEATHER_QUANTILES))
    keys = [_feather_key(cells) for _, cells, _ in rows]
    repeated = {key for key, count in Counter(keys).items() if count > 1}
    readings = []
    for key, (line, cells, figures) in zip(keys, rows, strict=True):
        _require(cells, ("overhead", "unit"), line)
        if key in repeated:  # Such rows come from different traces, perhaps of different things.
            key = key._replace(case=f"{key.case} {cells.get('file') or f'line {line}'}".strip())
        observed = _stated(line, figures, "samples", "avg", _FEATHER_QUANTILES)
        unit = canonical(cells["unit"].partition("(")[0])
        readings.append(Reading(key, unit, observed, notes=(_FEATHER_NOTE,)))
    return readings


def _feather_key(cells: Mapping[str, str]) -> SeriesKey:
    known = {name: text for name, text in cells.items() if text != "*"}
    case = ", ".join(f"{known[name]} {name}" for name in ("cores", "tasks") if known.get(name))
    plugin = known.get("plugin") or known.get("scheduler", "")
    return SeriesKey("feather-trace", plugin, case, cells["overhead"])


def _read_summary(sheet: Sheet, hints: Hints) -> list[Reading]:
    readings = []
    for line, cells, figures in _figure_rows(sheet, hints, COLUMNS[5:]):
        _require(cells, ("metric",), line)
        observed = _stated(line, figures, "n", "mean", _SUMMARY_QUANTILES)
        if figures["max"] is None and observed.mean is not None:
            observed = Observed.exactly(Distribution([observed.mean], [observed.n], is_loop=True))
        key = SeriesKey(*(cells[part] for part in SeriesKey._fields))
        runs = int(figures["runs"] or 1)
        readings.append(Reading(key, cells["unit"], observed, pooled_runs=runs))
    return readings


def _figure_rows(sheet: Sheet, hints: Hints, numeric: Sequence[str]) -> list[Row]:
    rows = [(n, dict(zip(sheet.names, map(label, row), strict=True))) for n, row in sheet.rows()]
    numbers = [[cells.get(name, "") for name in numeric] for _, cells in rows]
    mark = hints.decimal or decimal_mark(numbers, sheet.separator)

    def figure(cell: str) -> float | None:
        return None if cell.lower() in ("", "*", "nan") else parse_number(cell, mark)

    return [
        (line, cells, dict(zip(numeric, map(figure, texts), strict=True)))
        for (line, cells), texts in zip(rows, numbers, strict=True)
    ]


def _stated(
    line: int,
    figures: Mapping[str, float | None],
    count: str,
    mean: str,
    quantiles: Mapping[str, float],
) -> Observed:
    n, least, most = figures[count], figures["min"], figures["max"]
    if n is None or not 0 <= n < 1e15 or n != int(n):
        raise ReadError(f"the column {quoted(count)} does not hold a number of samples", line)
    if least is not None and most is not None and least > most:
        raise ReadError("the minimum is above the maximum", line)
    stated = {q: value for name, q in quantiles.items() if (value := figures[name]) is not None}
    return Observed.between(int(n), least, figures[mean], most, stated)


@contextmanager
def _locating_numbers(sheet: Sheet) -> Iterator[None]:
    """Finds a bad number's line afterwards, so that good files need not keep line numbers."""
    try:
        yield
    except NumberError as error:
        value = sheet.column("value")
        for line, row in sheet.rows():
            if error.cell.strip() in map(str.strip, row if value is None else [row[value]]):
                raise ReadError(str(error), line) from error
        raise ReadError(str(error)) from error
