"""Each night's figures in a small file of their own, which outlives the samples."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from futexlab.comparison.verdicts import Pair
from futexlab.model.series import Series, SeriesKey

FILE = "trends.parquet"
_TEXT = ("night", "board", *SeriesKey._fields, "statistic", "unit")
_SCHEMA = pa.schema(
    [(name, pa.string()) for name in _TEXT]
    + [(name, pa.float64()) for name in ("value", "least", "most")],
    metadata={b"futexlab.format": "1"},
)


class Measure(NamedTuple):
    series: SeriesKey
    statistic: str
    unit: str


class Point(NamedTuple):
    """The repetitions' centre, as a comparison takes it, and their range."""

    value: float
    least: float
    most: float


Trends = dict[Measure, dict[int, Point]]
"""By the place of the night among those that were asked for."""


def write(run: Path, night: str, board: str, series: Iterable[Series]) -> None:
    rows = [
        dict(zip(_SCHEMA.names, (night, board, *m.series, *m[1:], *point), strict=True))
        for each in series
        for m, point in _points(each)
    ]
    pq.write_table(pa.Table.from_pylist(rows, _SCHEMA), run / FILE, compression="zstd")


def read(runs: Sequence[Path | None]) -> Trends:
    """A night whose file is missing or damaged is a gap."""
    trends: Trends = defaultdict(dict)
    for place, run in enumerate(runs):
        if run is None:
            continue
        try:
            table = pq.ParquetFile(run / FILE).read(_SCHEMA.names[2:])
        except (OSError, pa.ArrowException):
            continue
        for row in zip(*table.to_pydict().values(), strict=True):
            trends[Measure(SeriesKey(*row[:4]), *row[4:6])][place] = Point(*row[6:])
    return dict(trends)


def _points(series: Series) -> Iterator[tuple[Measure, Point]]:
    alone = Pair(series, series)
    for statistic, q in alone.statistics().items():
        found = [run.mean if q is None else run.quantile(q) for run in alone.repetitions[0]]
        if values := [value for value in found if value is not None]:
            least, most = min(values), max(values)
            centre = geometric_mean(values) if least > 0 else fmean(values)
            point = Point(min(max(centre, least), most), least, most)
            yield Measure(series.key, statistic, series.unit), point
