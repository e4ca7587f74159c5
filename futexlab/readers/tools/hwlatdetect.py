"""The text of hwlatdetect, and the file that its ``--report`` writes."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from dataclasses import dataclass, field

from futexlab.model.reading import CUT_SHORT, ReadError, Reading
from futexlab.model.series import Observed, SeriesKey
from futexlab.readers.tools.figures import NOTHING, Bucket, from_buckets
from futexlab.readers.tools.log import WHOLE, Line, Log, pattern, record

SIGNS = ("hwlatdetect:", "recorded:", "inner:")

_START = record(rf"hwlatdetect: test duration (?P<seconds>{WHOLE}) seconds")
_FIGURES = {
    "threshold": record(rf"latency threshold: (?P<value>{WHOLE}) ?us"),
    "max": record(rf"max latency: (?:(?P<value>{WHOLE}) ?us|below threshold)"),
    "recorded": record(rf"samples recorded: (?P<value>{WHOLE})"),
    "exceeding": record(rf"samples exceeding threshold: (?P<value>{WHOLE})"),
    "smis": record(rf"smis during run: (?P<value>{WHOLE})"),
}
_SAMPLE = record(
    rf"ts: ?(?P<time>\d+\.\d+), (?:delta: ?\S+ )?inner: ?(?P<inner>{WHOLE}), "
    rf"outer: ?(?P<outer>{WHOLE})(?:, cpu: ?(?P<cpu>\d{{1,5}}))?(?:, count: ?\d+)?"
)
# The kernel module that came before the tracer.
_OLD_SAMPLE = pattern(rf"(?P<time>\d+\.\d{{9,10}}) (?P<inner>{WHOLE})(?: (?P<outer>{WHOLE}))?")
_INTERRUPTED = pattern("interrupted")
_SAMPLE_MARKS = re.compile(r"\bts: ?\d+\.\d+,|\binner: ?\d+,|\bouter: ?\d")
_MARKS = re.compile(r"max latency: ?\d|samples recorded: ?\d|^ts: ?[\d.]*$")
_IS_OUTPUT = re.compile(r"hwlatdetect:\s+test|samples\s+recorded:\s*\d|,\s+inner:\s*\d", re.I)
_NOTE = "a sample is the longest gap in one window, and only gaps above the threshold are kept"


@dataclass
class _Run:
    seconds: int | None = None
    figures: dict[str, int] = field(default_factory=dict)
    samples: dict[tuple[str, str | None], int] = field(default_factory=dict)
    """By time and CPU, so that a report printed after the samples adds nothing."""
    notes: list[str] = field(default_factory=list)


def read(log: Log) -> list[Reading]:
    """Each run is one repetition."""
    if not _IS_OUTPUT.search(log.text):
        return []
    readings = []
    for number, run in enumerate(_runs(log), 1):
        readings += _readings(run, str(number))
    return readings


def _runs(log: Log) -> list[_Run]:
    runs = [_Run()]
    for line in log.lines(_SAMPLE):
        run = runs[-1]
        if start := line.read(_START):
            runs.append(_Run(int(start["seconds"])))
        elif sample := line.read(_SAMPLE) or ("max" in run.figures and line.read(_OLD_SAMPLE)):
            gap = max(int(sample["inner"]), int(sample["outer"] or 0))
            place = sample["time"], sample.groupdict().get("cpu")
            if place not in run.samples and len(run.samples) == run.figures.get("recorded"):
                runs.append(run := _Run())  # A run with --quiet prints nothing but its samples.
            run.samples[place] = max(gap, run.samples.get(place, 0))
            if line.is_unfinished and "max" not in run.figures and not place[1]:
                run.notes.append("the last line has no end, so its sample may have been cut")
        elif run.seconds and line.read(_INTERRUPTED):
            run.notes.append(f"{CUT_SHORT}: it was interrupted")
        elif not _take_figure(runs, line):
            line.refuse_if_data(_SAMPLE_MARKS, "hwlatdetect")
            if run.seconds and "recorded" not in run.figures:
                line.refuse_if_data(_MARKS, "hwlatdetect")
    return [run for run in runs if run.seconds or run.samples or "recorded" in run.figures]


def _take_figure(runs: list[_Run], line: Line) -> bool:
    for name, form in _FIGURES.items():
        if found := line.read(form):
            if line.is_unfinished and name == "recorded" and found["value"] != "0":
                raise ReadError("the file is truncated in or after this count", line.number)
            if name in runs[-1].figures:
                runs.append(_Run())
            runs[-1].figures[name] = int(found["value"] or 0)
            return True
    return False


def _readings(run: _Run, name: str) -> list[Reading]:
    if not run.samples and not {"max", "recorded"} <= run.figures.keys():
        raise ReadError("hwlatdetect's output is truncated: it has neither samples nor a result")
    notes = [_NOTE, *run.notes]
    if run.seconds and "recorded" not in run.figures:
        notes.append(f"{CUT_SHORT}: its closing lines are missing")
    threads = _threads(run, notes)
    if run.figures.get("recorded") == 0:
        notes.append("no gap was above the threshold")
    threshold = [f"above {run.figures['threshold']} us"] if "threshold" in run.figures else []
    key = SeriesKey("hwlatdetect", "", "".join(threshold), "latency")
    readings = [Reading(key, "us", o, name, cpu, (*notes,), 1) for cpu, o in threads.items()]
    # A clean machine has no latency to compare, but it has a count: none.
    case = ", ".join(threshold + [f"{run.seconds} s"] * bool(run.seconds))
    counts = {"detections": run.figures.get("recorded"), "smis": run.figures.get("smis")}
    cut = tuple(note for note in notes if note.startswith(CUT_SHORT))
    return readings + [
        Reading(
            key._replace(case=case, metric=metric), "count", Observed.of([count]), name, None, cut
        )
        for metric, count in counts.items()
        if count is not None
    ]


def _threads(run: _Run, notes: list[str]) -> dict[str | None, Observed]:
    gaps, most = list(run.samples.values()), run.figures.get("max")
    unlisted = run.figures.get("recorded", len(gaps)) - len(gaps)
    if unlisted < 0:
        raise ReadError(f"hwlatdetect lists {len(gaps)} samples, which is more than it recorded")
    largest = max(gaps, default=0)
    if most is not None and (largest > most or (largest < most and not unlisted)):
        raise ReadError(
            f"hwlatdetect's samples are truncated or damaged: the largest is {largest} us, "
            f"but it states a maximum of {most} us"
        )
    if unlisted:
        notes.append("samples that the file does not list count, with unknown values")
        buckets = [Bucket(gap, gap, 1) for gap in gaps]
        if most is not None and most > largest:
            buckets.append(Bucket(most, most, 1))
            unlisted -= 1
        floor = min(run.figures.get("threshold", 0), most or 0)
        buckets.append(Bucket(floor, math.inf, unlisted))
        return {None: from_buckets(buckets, None, None, most)}
    by_cpu = defaultdict(list)
    for (_, cpu), gap in run.samples.items():
        by_cpu[cpu].append(gap)
    threads = {cpu: Observed.of(gaps) for cpu, gaps in by_cpu.items()}
    return threads or {None: NOTHING}
