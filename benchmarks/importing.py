"""Reading a long log of ``cyclictest -v``, plain and gzipped, against awk."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean

from benchmarks.figure import Figure
from benchmarks.lab import Lab
from benchmarks.usage import usage_of
from benchmarks.verbose_log import DAY, write_logs
from futexlab.model.distribution import Distribution
from futexlab.model.summary import QUANTILES, summarise
from futexlab.readers import read_file
from futexlab.support.progress import step

_AWK = ["awk", "-F:", "$3 > most { most = $3 } END { print most }"]
# Other work moves even CPU time, so the short log is read this often before and after the long one.
_TENTHS = 3


def measure(lab: Lab) -> Iterator[Figure]:
    return figures_of(lab.scratch, DAY // 10)


def measure_day(lab: Lab) -> Iterator[Figure]:
    return figures_of(lab.scratch, DAY)


def figures_of(folder: Path, rows: int) -> Iterator[Figure]:
    logs = {"plain": folder / "cyclictest.log", "gzipped": folder / "cyclictest.log.gz"}
    short = {form: path.with_name(f"tenth-{path.name}") for form, path in logs.items()}
    with step(f"Writing {rows:,} rows"):
        write_logs(short["plain"], short["gzipped"], rows // 10)
        latencies = write_logs(logs["plain"], logs["gzipped"], rows)
    for form, path in logs.items():
        work = f"{rows / 1e6:g} million rows, {form}"
        with step(f"Reading {work}"):
            tenths = [usage_of(read_log, short[form]) for _ in range(_TENTHS)]
            ours = usage_of(read_log, path)
            tenths += [usage_of(read_log, short[form]) for _ in range(_TENTHS)]
            awk = usage_of(_find_maximum, path)
        tenth = fmean(usage.seconds for usage in tenths)
        detail = f"{ours.seconds:.1f} s against {awk.seconds:.1f} s"
        yield Figure(
            f"Time for {work}", ours.seconds / awk.seconds, 3, "times awk's", detail=detail
        )
        detail = f"{tenth:.2f} s and {ours.seconds:.1f} s; 10 is linear"
        growth = ours.seconds / tenth
        yield Figure(f"Time for {work}, against a tenth", growth, 11, "times", detail=detail)
        detail = f"{tenths[0].mebibytes:,.0f} for a tenth"
        yield Figure(f"Memory for {work}", ours.mebibytes, 1024, "MiB", detail=detail)
        wrong = wrong_figures(path, latencies)
        yield Figure(f"Wrong figures of {work}", wrong, 0, detail="of n, the mean and 6 quantiles")
        path.unlink()


def read_log(path: Path) -> None:
    """What ``futexlab summary`` does. The figures are left beside the log."""
    (series,) = read_file(path)
    _figures_path(path).write_text(json.dumps(summarise(series)[0].as_json()))


def wrong_figures(path: Path, latencies: Distribution) -> int:
    found = json.loads(_figures_path(path).read_text())
    true = {"n": latencies.n} | {name: latencies.quantile(q) for name, q in QUANTILES.items()}
    wrong_mean = abs(found["mean"] - latencies.mean) > 1e-6
    return int(wrong_mean) + sum(found[name] != value for name, value in true.items())


def _figures_path(log: Path) -> Path:
    return log.with_name(f"{log.name}.json")


def _find_maximum(path: Path) -> None:
    if path.suffix != ".gz":
        subprocess.run([*_AWK, path], stdout=subprocess.DEVNULL, check=True)
        return
    with subprocess.Popen(["gzip", "-dc", path], stdout=subprocess.PIPE) as unpacking:
        subprocess.run(_AWK, stdin=unpacking.stdout, stdout=subprocess.DEVNULL, check=True)
