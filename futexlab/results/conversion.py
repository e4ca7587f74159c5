"""Turning raw records into Parquet files, with a note of what they were made from."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from futexlab.model.series import SeriesKey
from futexlab.model.summary import summarise, summary_csv
from futexlab.results import records
from futexlab.results.bundle import Bundle
from futexlab.results.integrity import Checked, checksum_of
from futexlab.results.store import FILES, FORMAT, Count, Label, Rows, Samples, Store, StoreWriter
from futexlab.support.stored import write_json

SOURCE = "source.json"


class Source(BaseModel):
    """What the Parquet files were made from. Not every run has the keys that may be ``None``."""

    format: int = FORMAT
    raw: dict[str, str | None]
    jobs: int = 0
    first_jobs: dict[str, int] = {}
    sorted: bool = False
    problems: list[str] = []
    run: str | None = None
    """The manifest's ``identity``."""
    complete: bool | None = None
    """Whether the run was complete by then."""
    files: dict[str, str | None] | None = None
    """SHA-256 of each Parquet file."""
    summary: str | None = None
    """SHA-256 of their ``summary.csv``."""

    def write(self, home: Path) -> None:
        write_json(home / SOURCE, self)


def convert(run: Checked, into: Path, sort: bool) -> Source:
    """Every finished job, up to any damage."""
    folder, manifest = run.folder, run.manifest
    source = Source(
        raw=run.checksums, sorted=sort, run=manifest.identity, complete=manifest.complete
    )
    into.mkdir()
    writer = StoreWriter(into, sort)
    units: dict[SeriesKey, str] = {}
    for boot in manifest.boots:
        bundle = Bundle(folder.path / boot.raw)
        source.first_jobs[boot.raw] = source.jobs
        for job in measurements(bundle):
            source.problems += _file_job(writer, job, source.jobs, units)
            source.jobs += 1
        # The file of a boot that broke off has no end, and the manifest already says why.
        if bundle.damage and boot.complete:
            source.problems.append(bundle.damage.removeprefix(f"{folder.path}/"))
    writer.close()
    source.problems = list(dict.fromkeys(source.problems))
    source.files = {name: checksum_of(into / name) for name in FILES}
    return source


def summary_of(store: Store) -> bytes:
    return summary_csv(row for series in store.series() for row in summarise(series)).encode()


def measurements(bundle: Bundle) -> Iterator[records.FinishedJob]:
    return (job for job in bundle if job.status == "ok" and job.role == "measure")


def labelled(job: records.FinishedJob, number: int) -> Iterator[tuple[Label, Samples]]:
    for s in job.of_kind(records.Samples):
        what = (job.experiment, job.variant, s.case, s.metric, s.unit, s.apart or None)
        yield Label(*what, s.thread or None, job.repetition, number, s.divisor, s.loop), s.values


def _file_job(
    writer: StoreWriter, job: records.FinishedJob, number: int, units: dict[SeriesKey, str]
) -> list[str]:
    problems = []
    who, when = (job.experiment, job.variant), (job.repetition, number)
    for label, samples in labelled(job, number):
        if len(samples) and units.setdefault(label.key, label.unit) != label.unit:
            problems.append(
                f"{label.key} has samples both in {units[label.key]} and in {label.unit}"
            )
            label = label._replace(apart=f"in another unit, {label.unit}")
        writer.add_samples(label, samples)
    for count in job.of_kind(records.Count):
        writer.add_count(Count(*who, count.case, count.name, *when, count.count))
    for rows in job.of_kind(records.Rows):
        writer.add_rows(
            Rows(*who, rows.case, rows.table, *when, rows.columns, np.ravel(rows.cells))
        )
    return problems
