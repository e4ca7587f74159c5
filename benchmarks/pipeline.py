"""The pipeline at the first paper's full size and at a tenth of it, from raw file to report."""

from __future__ import annotations

import csv
import math
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure as Canvas

from benchmarks.figure import Figure
from benchmarks.lab import Lab
from benchmarks.paper_run import KEYS, SETS_AT_FULL_SIZE, PaperRun, write_run
from benchmarks.usage import Usage, usage_of
from futexlab.catalogue import load_catalogue
from futexlab.errors import FutexlabError
from futexlab.experiments.spliet.lock_overhead import EXPERIMENT
from futexlab.model.summary import QUANTILES, summarise
from futexlab.report import write_report
from futexlab.results.normalise import normalise, open_run
from futexlab.results.store import FOLDER, Store
from futexlab.results.view import ExperimentResults
from futexlab.support.progress import step

LEAST_DISTINCT = 10_000
_ROUNDS = 3


@dataclass(frozen=True)
class Processed:
    run: PaperRun
    normalising: Usage
    reporting: Usage

    @property
    def seconds(self) -> float:
        return self.normalising.seconds + self.reporting.seconds


def measure(lab: Lab) -> Iterator[Figure]:
    small = process(lab.scratch / "tenth", SETS_AT_FULL_SIZE // 10)
    with step("Timing pandas"):
        rounds = [
            [usage_of(way, small.run.path).seconds for way in (_quantiles, _quantiles_by_pandas)]
            for _ in range(_ROUNDS)
        ]
    ours, theirs = np.min(rounds, axis=0)
    yield Figure(
        "Quantiles of 40 million, against pandas",
        theirs / ours,
        5,
        "times faster",
        at_least=True,
        detail=f"{ours:.2f} s against {theirs:.2f} s",
    )
    full = process(lab.scratch / "full", SETS_AT_FULL_SIZE)
    with step("Checking the quantiles and the plots"):
        figures = list(figures_of(small, full))
    shutil.rmtree(lab.scratch / "full")
    yield from figures


def process(folder: Path, sets: int) -> Processed:
    with step(f"Drawing the samples of {sets} task sets"):
        run = write_run(folder / "results", sets)
    with step(f"Analysing {run.samples:,} samples"):
        return Processed(run, usage_of(normalise, run.path), usage_of(_report, run.path))


def figures_of(small: Processed, full: Processed) -> Iterator[Figure]:
    run = full.run
    peaks = full.normalising.mebibytes, full.reporting.mebibytes
    detail = f"{peaks[0]:,.0f} to summary.csv, {peaks[1]:,.0f} for the report"
    yield Figure("Memory for 400 million", max(peaks), 2048, "MiB", detail=detail)

    compared, wrong = wrong_quantiles(run)
    yield Figure("Quantiles that are not exact", wrong, 0, detail=f"of {compared}, by sorting")

    # Drawing takes the same time at any size, and could hide a step that grows too fast.
    for work, few, many in (
        ("summary.csv", small.normalising.seconds, full.normalising.seconds),
        ("the report", small.seconds, full.seconds),
    ):
        detail = f"{few:.1f} s and {many:.1f} s; 10 is linear"
        yield Figure(f"Time to {work}, 400 against 40", many / few, 11, "times", detail=detail)

    stored = [_bytes_in(each.run.path) / each.run.samples for each in (small, full)]
    raw = _bytes_in(run.path / "raw") / run.samples
    detail = f"{stored[0]:.2f} at 40 million; at 400, {stored[1]:.2f}, of which {raw:.2f} raw"
    yield Figure("Storage for a sample", max(stored), 3, "bytes", detail=detail)

    report = _reports(run.path) / run.path.name
    detail = f"every file; the page is {(report / 'index.html').stat().st_size / 1e6:.2f}"
    yield Figure("Report for 400 million", _bytes_in(report) / 1e6, 10, "MB", detail=detail)

    curves, short = curves_without_maximum(run)
    yield Figure("Curves that lose their maximum", short, 0, detail=f"of {curves}")


def wrong_quantiles(run: PaperRun) -> tuple[int, int]:
    """How many of summary.csv's were compared, and how many differ.

    That is every maximum, and all quantiles of the first and the last variant.
    """
    with (run.path / "summary.csv").open() as file:
        rows = {(row["variant"], row["case"], row["metric"]): row for row in csv.DictReader(file)}
    pairs = [(rows[key]["max"], most) for key, most in run.maxima.items()]
    for key in (key for key in KEYS if key[0] in (KEYS[0][0], KEYS[-1][0])):
        ordered = np.sort(run.series(key))
        distinct = 1 + np.count_nonzero(np.diff(ordered))
        if distinct < LEAST_DISTINCT and run.sets >= SETS_AT_FULL_SIZE // 10:
            raise FutexlabError(f"{key} has only {distinct:,} distinct values")
        for name, q in QUANTILES.items():
            rank = max(1, math.ceil(Fraction(str(q)) * len(ordered)))
            pairs.append((rows[key][name], int(ordered[rank - 1])))
    return len(pairs), sum(int(stated) != true for stated, true in pairs)


def curves_without_maximum(run: PaperRun) -> tuple[int, int]:
    """How many curves the report's figures have, and how many do not show their series' maximum."""
    curves = short = 0
    results = ExperimentResults(open_run(run.path), EXPERIMENT.name, load_catalogue())
    for figure in EXPERIMENT.analyse(results).figures:
        canvas = Canvas()
        figure.draw(canvas)
        for ax in canvas.axes:
            case, metric = ax.get_title().split()
            for line in ax.get_lines():
                most = run.maxima[str(line.get_label()), case, metric]
                x, y = np.asarray(line.get_xydata())[-1]
                shown = x <= ax.get_xlim()[1] and ax.get_ylim()[0] <= y <= ax.get_ylim()[1]
                curves += 1
                short += not (x == most and shown)
    if curves < len(KEYS):
        raise FutexlabError(f"the report draws {curves} curves for {len(KEYS)} series")
    return curves, short


def _reports(run: Path) -> Path:
    return run.parent.with_name("reports")


def _report(run: Path) -> None:
    write_report(run, _reports(run), load_catalogue())


def _bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def _quantiles(run: Path) -> None:
    """What ``futexlab summary`` does once it has checked that the raw file is unchanged."""
    for series in Store(run / FOLDER).series():
        summarise(series)


def _quantiles_by_pandas(run: Path) -> None:
    """Grouped by integers, which is the quickest for pandas."""
    import pandas as pd

    samples = pd.read_parquet(run / FOLDER / "samples.parquet")
    segments = pd.read_parquet(run / FOLDER / "segments.parquet")
    series = segments.groupby(["variant", "case", "metric"]).ngroup().to_numpy()
    samples["sample"].groupby(series[samples["segment"]]).quantile(np.array([*QUANTILES.values()]))
