"""Results as pandas frames, for notebooks and scripts. docs/notebooks.md has examples."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from futexlab.catalogue import load_catalogue
from futexlab.comparison import result
from futexlab.comparison.verdicts import Settings
from futexlab.errors import FutexlabError
from futexlab.experiments.unlisted import with_unlisted
from futexlab.model.findings import Findings, Number, Table
from futexlab.model.series import SeriesKey
from futexlab.model.summary import ALL_THREADS, COLUMNS, STATISTICS, summarise
from futexlab.readers import Hints
from futexlab.readers.sources import Source, open_source
from futexlab.results.findings import KeptFindings
from futexlab.results.manifest import Manifest
from futexlab.results.normalise import Run
from futexlab.results.store import Count
from futexlab.results.view import ExperimentResults

MOST_SAMPLES = 50_000_000
_SAMPLE_LABELS = (*SeriesKey._fields, "unit", "apart", "thread")


def load(
    path: str | os.PathLike[str], *, unit: str | None = None, decimal: str | None = None
) -> Results:
    """Open a run, another tool's result file, or a folder of such files.

    ``unit`` and ``decimal`` settle what a file leaves open, as for ``futexlab summary``.
    An incomplete or damaged run gives a warning, and the jobs that finished.
    """
    source = open_source(Path(path).expanduser(), Hints(unit, decimal))
    _warn(f"{path}: {w}" for w in (*source.warnings, *(source.run.problems if source.run else ())))
    return Results(source)


def compare(
    base: str | os.PathLike[str],
    new: str | os.PathLike[str],
    *,
    tolerance: float = 0.03,
    confidence: float = 0.95,
    higher_is_better: Sequence[str] = (),
    unit: str | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """The rows of ``futexlab compare --json``. Its other keys are in the frame's ``attrs``."""
    if not (tolerance >= 0 and 0 < confidence < 1):
        raise ValueError("tolerance and confidence are fractions, such as 0.03 and 0.95")
    metrics = (higher_is_better,) if isinstance(higher_is_better, str) else higher_is_better
    settings = Settings(tolerance, confidence, tuple(metrics))
    before, after = (str(Path(side).expanduser()) for side in (base, new))
    document = result.compare(before, after, settings, Hints(unit, decimal)).as_json()
    _warn(document["warnings"])
    frame = pd.DataFrame(document.pop("comparisons"))
    frame = frame.astype(dict.fromkeys(("base", "new", "change", "low", "high"), "float64"))
    frame.attrs.update(document)
    return frame


class Results:
    """What ``load`` returns. In its frames an unknown figure is NaN."""

    def __init__(self, source: Source):
        self._source = source
        self.path: Path = source.path
        self.manifest: Manifest | None = source.manifest

    def __repr__(self) -> str:
        return f"futexlab.load({str(self.path)!r})"

    @property
    def summary(self) -> pd.DataFrame:
        """One row for each series: the columns of ``summary.csv``, ``overflows`` and ``notes``."""
        rows = self._summary[self._summary["thread"] == ALL_THREADS]
        return rows.drop(columns="thread").reset_index(drop=True)

    @property
    def threads(self) -> pd.DataFrame:
        """The same for each thread."""
        return self._summary[self._summary["thread"] != ALL_THREADS].reset_index(drop=True)

    @property
    def counts(self) -> pd.DataFrame:
        """What each job of a run counted, such as lost samples."""
        return pd.DataFrame(self._run.store.counts, columns=list(Count._fields))

    def histogram(self, **labels: str) -> pd.DataFrame:
        """Each distinct ``value`` with its ``count``, by series and repetition.

        Samples that a tool only counted, such as overflows, share a row whose value is NaN.
        ``labels`` pick by ``experiment``, ``variant``, ``case`` and ``metric``.
        """
        frames = []
        for series in self._source.series():
            if not _matches(series.key, labels) or series.pooled().low.is_loop:
                continue
            for run, observed in series.runs.items():
                known = observed.known()
                frame = pd.DataFrame({"value": known.values, "count": known.counts})
                if hidden := observed.n - known.n:
                    rest = pd.DataFrame({"value": [np.nan], "count": [hidden]})
                    frame = pd.concat([frame, rest])
                frames.append(frame.assign(**series.key._asdict(), unit=series.unit, run=run))
        columns = [*SeriesKey._fields, "unit", "run", "value", "count"]
        return pd.concat(frames, ignore_index=True)[columns] if frames else _empty(columns)

    def samples(self, *, apart: bool = False, **labels: str) -> pd.DataFrame:
        """One row for each sample. ``labels`` pick as for ``histogram``.

        A run's samples are in recorded order, and ``position`` counts them within their job
        and thread. ``apart`` adds those that stay out of the statistics, with the reason.
        Another tool's samples are sorted by value. Means over loops are no samples.
        """
        if self._source.run is None:
            counted = self.histogram(**labels)
            _check_size(int(counted["count"].sum()))
            rows = counted.index.repeat(counted["count"].to_numpy(dtype=np.int64))
            return counted.loc[rows].drop(columns="count").reset_index(drop=True)
        return _recorded_samples(self._run, labels, apart)

    def experiment(self, name: str) -> ExperimentResults:
        """What the experiment's own analysis sees: distributions, counts and row tables."""
        names = [info.name for info in self._run.manifest.experiments]
        if name not in names:
            raise FutexlabError(f"{self.path} has no experiment {name}. It has: {', '.join(names)}")
        return ExperimentResults(self._run, name, with_unlisted(load_catalogue()))

    def findings(self, experiment: str) -> Findings:
        """The experiment's claims, tables and figures, as the report has them.

        Of your own experiment, the run keeps the claims and tables.
        """
        results = self.experiment(experiment)
        if results.experiment:
            return results.experiment.analyse(results)
        if kept := KeptFindings.read(self._run, experiment):
            return kept.findings
        raise FutexlabError(f"this version of futexlab has no analysis for {experiment}")

    def tables(self, experiment: str) -> dict[str, pd.DataFrame]:
        """The report's tables by key. ``attrs`` has each one's title, unit and note."""
        return {table.key: _frame(table) for table in self.findings(experiment).tables}

    @property
    def _run(self) -> Run:
        if self._source.run is None:
            raise FutexlabError(f"{self.path} is not a futexlab run with its samples")
        return self._source.run

    @cached_property
    def _summary(self) -> pd.DataFrame:
        rows = [
            [*row.cells(), row.thread, row.overflows, "; ".join(row.notes)]
            for series in self._source.series()
            for row in summarise(series)
        ]
        frame = pd.DataFrame(rows, columns=[*COLUMNS, "thread", "overflows", "notes"])
        return frame.astype(dict.fromkeys(STATISTICS, "float64"))


def _recorded_samples(run: Run, labels: Mapping[str, str], apart: bool) -> pd.DataFrame:
    segments = [
        segment
        for key, found in sorted(run.store.segments.items())
        if _matches(key, labels)
        for segment in found
        if not segment.label.loop and (apart or segment.label.apart is None)
    ]
    _check_size(sum(segment.n for segment in segments))
    if not segments:
        return _empty([*_SAMPLE_LABELS, "run", "job", "position", "value"])
    pieces = sorted(run.recorded(segments), key=lambda piece: piece[0].key)
    sizes = [len(samples) for _, samples in pieces]
    described = pd.DataFrame([label for label, _ in pieces])
    stream = described.assign(n=sizes).groupby([*_SAMPLE_LABELS, "job"], dropna=False)["n"]
    starts = stream.cumsum() - np.array(sizes)
    # Categories take a byte or two a sample, where text would take dozens.
    compact = described[list(_SAMPLE_LABELS)].astype("category")
    compact[["run", "job"]] = described[["run", "job"]].astype("int32")
    frame = compact.iloc[np.repeat(np.arange(len(pieces)), sizes)].reset_index(drop=True)
    frame["position"] = np.concatenate(
        [np.arange(start, start + n) for start, n in zip(starts, sizes, strict=True)]
    )
    frame["value"] = np.concatenate([samples / label.divisor for label, samples in pieces])
    return frame


def _frame(table: Table) -> pd.DataFrame:
    def plain(cell: str | Number) -> str | float:
        if isinstance(cell, str):
            return cell
        return np.nan if cell.value is None else cell.value

    rows = [[plain(cell) for cell in row] for row in table.rows]
    frame = pd.DataFrame(rows, columns=list(table.columns))
    frame.attrs.update(
        title=table.title, unit=table.unit, note=table.note, published=table.published
    )
    return frame


def _matches(key: SeriesKey, labels: Mapping[str, str]) -> bool:
    if unknown := set(labels) - set(key._fields):
        raise TypeError(f"pick by {', '.join(key._fields)}, not by {', '.join(sorted(unknown))}")
    return all(getattr(key, name) == wanted for name, wanted in labels.items())


def _check_size(n: int) -> None:
    if n > MOST_SAMPLES:
        raise FutexlabError(
            f"{n:,} samples are more than the limit of {MOST_SAMPLES:,} for one frame. "
            "Pick fewer series, or use histogram()."
        )


def _empty(columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(columns=columns)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)
