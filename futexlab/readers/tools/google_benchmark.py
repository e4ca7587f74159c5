"""The JSON of Google Benchmark: ``--benchmark_format=json`` and ``--benchmark_out``."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from dataclasses import replace

from futexlab.model.reading import CUT_SHORT, ReadError, Reading
from futexlab.model.series import Observed, SeriesKey
from futexlab.readers.documents import Json, as_written_by, number, whole
from futexlab.readers.tools.figures import NOTHING
from futexlab.readers.tools.log import Log

SIGNS = ('"real_time"', '"cpu_time"', '"mhz_per_cpu"')

_SIGN = re.compile(r'"(?:benchmarks|mhz_per_cpu)"\s*:', re.IGNORECASE)
_THREADS = re.compile(r"/threads:(\d+)$", re.IGNORECASE)
# Before version 1.5, only its name shows that an entry sums up others.
_AGGREGATE = re.compile(r"_(mean|median|stddev|cv|bigo|rms)$", re.IGNORECASE)
_TIMES = ("real_time", "cpu_time")
_UNITS = ("ns", "us", "ms", "s")
_RATES = {"items_per_second": "items/s", "bytes_per_second": "bytes/s"}
_NOT_METRICS = {
    *("family_index", "per_family_instance_index", "repetitions", "repetition_index"),
    *("threads", "iterations"),
}
_FACTS = ("host_name", "num_cpus", "cpu_scaling_enabled", "library_version", "library_build_type")
_NOTE = "each sample is one repetition's mean over its iterations, so max is not a worst case"
_MEAN_NOTE = "only the mean of the repetitions was saved, so they count as one in a comparison"


def read(log: Log) -> list[Reading]:
    """Each of a benchmark's repetitions, in each document, is one repetition with one sample."""
    readings = []
    for index, document in enumerate(log.documents(_SIGN, _is_result), 1):
        with as_written_by("Google Benchmark"):
            context = document.get("context") or {}
            facts = tuple((name, str(context[name])) for name in _FACTS if name in context)
            mine = [
                replace(reading, run=f"{index}.{reading.run}", facts=facts)
                for key, entries in _benchmarks(document["benchmarks"]).items()
                for reading in _readings(key, entries, log)
            ]
        if not mine:
            raise ReadError("this output of Google Benchmark holds no measurements")
        readings += mine
    return readings


def _is_result(document: Json) -> bool:
    entries, context = document.get("benchmarks"), document.get("context")
    if not isinstance(entries, list):
        return False
    is_timed = any(isinstance(e, dict) and {"name", *_TIMES} <= e.keys() for e in entries)
    return is_timed or (isinstance(context, dict) and "mhz_per_cpu" in context)


def _benchmarks(entries: list[Json]) -> dict[SeriesKey, dict[str, list[Json]]]:
    """Each benchmark's entries: under "" its repetitions, and its aggregates under their names."""
    found: dict[SeriesKey, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    namesakes: dict[str, list[object]] = defaultdict(list)
    for entry in entries:
        name, aggregate = str(entry["name"]), ""
        suffix = _AGGREGATE.search(name)
        if str(entry.get("run_type", "aggregate" if suffix else "")).lower() == "aggregate":
            aggregate = str(entry.get("aggregate_name") or name.rpartition("_")[2]).lower()
            name = name.rpartition("_")[0]
        if aggregate in ("bigo", "rms"):  # Fits over a whole family, not measurements.
            continue
        name = str(entry.get("run_name", name))
        # Nothing keeps two different benchmarks from having one name.
        identity = name, entry.get("family_index")
        if identity not in (others := namesakes[name.casefold()]):
            others.append(identity)
        variant = _THREADS.sub("", name)
        variant += f" #{others.index(identity) + 1}" if others.index(identity) else ""
        case = f"{threads[1]} threads" if (threads := _THREADS.search(name)) else ""
        found[SeriesKey("google-benchmark", variant, case, _TIMES[0])][aggregate].append(entry)
    return found


def _readings(key: SeriesKey, entries: dict[str, list[Json]], log: Log) -> list[Reading]:
    """Aggregates count only where the repetitions themselves were not saved."""
    repetitions = entries[""]
    timed = [entry for entry in repetitions if not _failure(entry)]
    notes = list(dict.fromkeys(filter(None, map(_failure, repetitions))))
    if not timed and (means := [entry for entry in entries["mean"] if not _failure(entry)]):
        return [r for mean in means for r in _from_mean(key, mean, notes, log)]
    if not repetitions:
        raise ReadError(f"{key.variant} has neither repetitions nor their mean")
    if not timed:
        return [Reading(key, _time_unit(repetitions[0], log), NOTHING, notes=tuple(notes))]
    if len(repetitions) < (wanted := whole(repetitions[0].get("repetitions", 0))):
        notes.append(f"{CUT_SHORT}: it has {len(repetitions)} of {wanted} repetitions")
    return [
        Reading(
            key._replace(metric=metric),
            unit or "counter",
            Observed.of([value]),
            str(run),
            notes=(_NOTE, *notes),
            judged=bool(unit),
        )
        for run, entry in enumerate(timed, 1)
        for metric, unit, value in _metrics(entry, log)
    ]


def _from_mean(key: SeriesKey, entry: Json, notes: list[str], log: Log) -> list[Reading]:
    # An aggregate's "iterations" are the repetitions behind it, except in the oldest versions.
    n = max(whole(entry["iterations"]), 1) if "aggregate_name" in entry else 1
    return [
        Reading(
            key._replace(metric=metric),
            unit or "counter",
            Observed.between(n, None, value, None),
            notes=(_MEAN_NOTE, *notes),
            judged=bool(unit),
            pooled_runs=n,
        )
        for metric, unit, value in _metrics(entry, log)
    ]


def _failure(entry: Json) -> str | None:
    """A benchmark that did not run is given a time of 0."""
    if entry.get("error_occurred"):
        return f"the benchmark failed: {entry.get('error_message')}"
    if entry.get("skipped"):
        return f"the benchmark was skipped: {entry.get('skip_message')}"
    return None


def _metrics(entry: Json, log: Log) -> list[tuple[str, str | None, float]]:
    """Names, units and values. A user's counter has no unit, and may have no finite value."""
    metrics: list[tuple[str, str | None, float]] = []
    for name in _TIMES:
        if number(entry[name]) < 0:
            raise ValueError(f"{entry['name']} has a {name} of {entry[name]}")
        metrics.append((name, _time_unit(entry, log), number(entry[name])))
    for name, value in entry.items():
        is_figure = type(value) in (int, float) and math.isfinite(value)
        if is_figure and name not in _NOT_METRICS and name not in _TIMES:
            metrics.append((name, _RATES.get(name), float(value)))
    return metrics


def _time_unit(entry: Json, log: Log) -> str:
    unit = log.unit(entry.get("time_unit"), f"{entry['name']} has no 'time_unit'").lower()
    if unit not in _UNITS:
        raise ValueError(f"{unit!r} is not a unit of time")
    return unit
