"""The normalised Parquet files of a run. docs/results.md describes them.

Labels are kept out of ``samples.parquet``, where writing them would cost more than the samples
do. ``segments.parquet`` labels each stretch of samples and says where it lies.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from futexlab.errors import FutexlabError
from futexlab.model.distribution import Distribution
from futexlab.model.series import Observed, Series, SeriesKey

Samples = NDArray[np.uint32]

FOLDER = "normalised"
FILES = ("samples.parquet", "segments.parquet", "counts.parquet", "rows.parquet")
FORMAT = 1
_FORMAT_KEY = b"futexlab.format"
_ROW_GROUP = 1 << 20
_MOST_BUFFERED = 32 << 20


class Label(NamedTuple):
    """What a stretch of samples measures, and where it came from."""

    experiment: str
    variant: str
    case: str
    metric: str
    unit: str
    apart: str | None
    thread: str | None
    run: int
    job: int
    divisor: int = 1
    loop: int = 0

    @property
    def key(self) -> SeriesKey:
        return SeriesKey(*self[:4])


class Segment(NamedTuple):
    label: Label
    row_group: int
    offset: int
    n: int


class Count(NamedTuple):
    experiment: str
    variant: str
    case: str
    name: str
    run: int
    job: int
    value: int


class Rows(NamedTuple):
    experiment: str
    variant: str
    case: str
    table: str
    run: int
    job: int
    columns: Sequence[str]
    cells: NDArray[np.int64]
    """Row by row, in one dimension."""


def _schema(text: Sequence[str], numbers: Sequence[str] = (), **others: Any) -> Any:
    fields = [(name, pa.string()) for name in text] + [(name, pa.int64()) for name in numbers]
    return pa.schema([*fields, *others.items()], metadata={_FORMAT_KEY: str(FORMAT)})


_SAMPLES = _schema((), segment=pa.int32(), sample=pa.uint32())
_SEGMENTS = _schema(Label._fields[:7], (*Label._fields[7:], *Segment._fields[1:], "segment"))
_COUNTS = _schema(Count._fields[:4], ("run", "job"), value=pa.uint64())
_ROWS = _schema(
    Rows._fields[:4], ("run", "job"), columns=pa.list_(pa.string()), cells=pa.large_list(pa.int64())
)


class StoreWriter:
    """Writes the files as records arrive, in bounded memory.

    With ``sort``, each segment's samples are stored by size, and take almost no room.
    """

    def __init__(self, folder: Path, sort: bool = False):
        self._sort = sort
        self._folder = folder
        self._samples = pq.ParquetWriter(
            folder / "samples.parquet",
            _SAMPLES,
            compression="zstd",
            use_dictionary=["segment"],
            # The samples' upper bytes hardly vary, and compress to nothing once set side by side.
            column_encoding={"sample": "BYTE_STREAM_SPLIT"},
            write_statistics=["segment"],
            write_page_checksum=True,
        )
        self._rows = pq.ParquetWriter(folder / "rows.parquet", _ROWS, compression="zstd")
        self._pending: dict[SeriesKey, list[tuple[Label, Samples]]] = defaultdict(list)
        self._buffered: dict[SeriesKey, int] = defaultdict(int)
        self._total_buffered = 0
        self._row_groups = 0
        self._segments: list[Segment] = []
        self._counts: list[Count] = []

    def add_samples(self, label: Label, samples: Samples) -> None:
        key = label.key
        for start in range(0, len(samples), _ROW_GROUP):
            piece = samples[start : start + _ROW_GROUP]
            self._pending[key].append((label, piece))
            self._buffered[key] += len(piece)
            self._total_buffered += len(piece)
            if self._buffered[key] >= _ROW_GROUP:
                self._flush(key)
            elif self._total_buffered > _MOST_BUFFERED:
                self._flush(max(self._buffered, key=self._buffered.__getitem__))

    def add_count(self, count: Count) -> None:
        self._counts.append(count)

    def add_rows(self, rows: Rows) -> None:
        self._rows.write_table(_table([rows], _ROWS))

    def close(self) -> None:
        for key in list(self._pending):
            self._flush(key)
        self._samples.close()
        self._rows.close()
        segments = [(*s.label, *s[1:], number) for number, s in enumerate(self._segments)]
        pq.write_table(_table(segments, _SEGMENTS), self._folder / "segments.parquet")
        pq.write_table(_table(self._counts, _COUNTS), self._folder / "counts.parquet")

    def _flush(self, key: SeriesKey) -> None:
        """A row group holds one series, so that reading one never decodes another."""
        pieces = self._pending.pop(key)
        self._total_buffered -= self._buffered.pop(key)
        first, offset = len(self._segments), 0
        for label, alike in groupby(pieces, key=lambda piece: piece[0]):
            n = sum(len(samples) for _, samples in alike)
            self._segments.append(Segment(label, self._row_groups, offset, n))
            offset += n
        values = np.concatenate([samples for _, samples in pieces])
        for segment in self._segments[first:] if self._sort else ():
            values[segment.offset : segment.offset + segment.n].sort()
        numbers = np.arange(first, len(self._segments), dtype=np.int32)
        columns = [np.repeat(numbers, [segment.n for segment in self._segments[first:]]), values]
        self._samples.write_table(pa.table(columns, schema=_SAMPLES), row_group_size=offset)
        self._row_groups += 1


def _table(rows: Sequence[Sequence[object]], schema: Any) -> Any:
    return pa.table([[row[i] for row in rows] for i in range(len(schema))], schema=schema)


@dataclass(frozen=True)
class Store:
    """Reads the files, holding one row group of samples at a time."""

    folder: Path

    @cached_property
    def segments(self) -> dict[SeriesKey, list[Segment]]:
        """Each series' segments, in recorded order."""
        found = defaultdict(list)
        labels = len(Label._fields)
        for row in self._read("segments.parquet"):
            segment = Segment(Label(*row[:labels]), *row[labels:-1])
            found[segment.label.key].append(segment)
        return dict(found)

    @cached_property
    def counts(self) -> list[Count]:
        return [Count(*row) for row in self._read("counts.parquet")]

    @cached_property
    def tables(self) -> list[tuple[Any, ...]]:
        """The experiment, variant, case, table, run and job of each record of rows."""
        return self._read("rows.parquet", Rows._fields[:6])

    def rows(self, experiment: str, variant: str, case: str, table: str) -> Iterator[Rows]:
        for group, entry in enumerate(self.tables):
            if entry[:4] == (experiment, variant, case, table):
                found = self._read_group(self._rows_file, group, ["columns", "cells"])
                cells = found["cells"][0].values.to_numpy()
                yield Rows._make((*entry, found["columns"][0].as_py(), cells))

    def samples(self, segments: Iterable[Segment]) -> Iterator[tuple[Label, Samples]]:
        """In stored order. ``Run.recorded`` gives the order in which they were taken."""
        for group, members in groupby(segments, key=lambda segment: segment.row_group):
            column = self._read_group(self._samples_file, group, ["sample"])["sample"].to_numpy()
            for segment in members:
                yield segment.label, column[segment.offset : segment.offset + segment.n]

    def distribution(self, segments: Iterable[Segment]) -> Distribution:
        return Distribution.merged(part for _, part in self._tallies(segments))

    def series(self) -> Iterator[Series]:
        """Every series that has samples which count, in the order of their keys."""
        for key in sorted(self.segments):
            counted = [s for s in self.segments[key] if s.label.apart is None]
            runs: dict[str, Distribution] = defaultdict(Distribution)
            threads: dict[str, Distribution] = defaultdict(Distribution)
            for label, part in self._tallies(counted):
                runs[str(label.run)] += part
                if label.thread is not None:
                    threads[label.thread] += part
            if counted:
                unit, step = counted[0].label.unit, _step(counted, runs.values())
                yield Series(key, unit, _observed(runs), _observed(threads), resolution=step)

    def has_same(self, name: str, other: Store) -> bool:
        """Whether one of its files has the other's rows, whichever Arrow wrote them."""
        try:
            ours, theirs = self._open(name), other._open(name)
            groups = range(ours.num_row_groups)
            return ours.num_row_groups == theirs.num_row_groups and all(
                self._read_group(ours, n, None).equals(other._read_group(theirs, n, None))
                for n in groups
            )
        except FutexlabError:
            return False

    def _tallies(self, segments: Iterable[Segment]) -> Iterator[tuple[Label, Distribution]]:
        """A row group's jobs are counted together: merging small counts costs more than counting.

        The labels' job numbers therefore mean nothing.
        """
        for _, members in groupby(segments, key=lambda segment: segment.row_group):
            alike = defaultdict(list)
            for label, samples in self.samples(members):
                alike[label._replace(job=0)].append(samples)
            for label, pieces in alike.items():
                together = np.concatenate(pieces) if len(pieces) > 1 else pieces[0]
                yield label, Distribution.of(together, divisor=label.divisor, loop=label.loop)

    @cached_property
    def _samples_file(self) -> Any:
        return self._open("samples.parquet")

    @cached_property
    def _rows_file(self) -> Any:
        return self._open("rows.parquet")

    def _open(self, name: str) -> Any:
        try:
            file = pq.ParquetFile(self.folder / name, page_checksum_verification=True)
        except (OSError, pa.ArrowException) as error:
            raise self._damaged(error) from error
        if (file.schema_arrow.metadata or {}).get(_FORMAT_KEY) != str(FORMAT).encode():
            raise self._damaged(f"{name} is not in format {FORMAT}")
        return file

    def _read(self, name: str, columns: Sequence[str] | None = None) -> list[tuple[Any, ...]]:
        try:
            table = self._open(name).read(columns=columns, use_threads=False)
        except (OSError, pa.ArrowException) as error:
            raise self._damaged(error) from error
        return list(zip(*table.to_pydict().values(), strict=True))

    def _read_group(self, file: Any, group: int, columns: list[str] | None) -> Any:
        try:
            return file.read_row_group(group, columns=columns, use_threads=False)
        except (OSError, pa.ArrowException) as error:
            raise self._damaged(error) from error

    def _damaged(self, cause: object) -> FutexlabError:
        return FutexlabError(f"cannot read {self.folder}: {cause}")


def _step(segments: Sequence[Segment], runs: Iterable[Distribution]) -> float:
    """Some of rt-tests' programs give whole microseconds. Our own keep the nanoseconds."""
    labels = (segment.label for segment in segments)
    is_coarse = all(own.unit == "us" and own.divisor < 1000 and not own.loop for own in labels)
    return float(is_coarse and not any(np.any(run.values % 1) for run in runs))


def _observed(parts: dict[str, Distribution]) -> dict[str, Observed]:
    return {name: Observed.exactly(distribution) for name, distribution in parts.items()}
