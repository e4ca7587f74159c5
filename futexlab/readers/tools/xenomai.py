"""The output of Xenomai's ``latency``, and the file that its ``-g`` writes for gnuplot."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from futexlab.model.reading import CUT_SHORT, Form, ReadError, Reading
from futexlab.model.series import Observed, SeriesKey
from futexlab.readers.tools import xenomai_histogram
from futexlab.readers.tools.figures import from_extremes
from futexlab.readers.tools.log import WHOLE, Line, Log, pattern, record

SIGNS = ("rtd|", "rts|", "lat min", "sampling period:")

_TIME = r"\d{2,6}:\d\d:\d\d"
_VALUE = r"-?\d{1,12}\.\d\d\d"
_FIGURES = (
    rf" ?(?P<min>{_VALUE})\| ?(?P<avg>{_VALUE})\| ?(?P<max>{_VALUE})\| ?(?P<overruns>{WHOLE})\|"
    rf"(?: ?(?P<switches>{WHOLE})\|)?"
)
_SETTINGS = rf"(?P<time>{_TIME}) \((?P<mode>[a-z -]+), (?P<period>\d{{1,9}}) us period[^)]*\)"
_PERIOD = record(r"== sampling period: (?P<period>\d{1,9}) us")
_MODE = record(r"== test mode: (?P<mode>[a-z -]+)")
_CLOCK = record(rf"rtt\| ?{_SETTINGS}")
_HEADING = record(r"rth\|[ -]*lat min.*")
_SECOND = record(rf"rtd\|{_FIGURES} ?(?P<best>{_VALUE})\| ?(?P<worst>{_VALUE})")
_SUMMARY = record(rf"rts\|{_FIGURES} ?(?P<time>{_TIME})(?:/(?P<wanted>{_TIME}))?")
_BUCKET = record(rf"hsd\| ?(?P<of>min|avg|max)\| ?(?P<index>\d{{1,9}}) ?- ?\d+ ?\| ?(?P<n>{WHOLE})")
_COUNT = record(rf"hss\| ?(?P<of>min|avg|max)\| ?(?P<n>{WHOLE})\|[^|]+\|[^|]+")
_PLOT_START = record(rf"# ?{_SETTINGS}")
_PLOT_SUMMARY = pattern(rf"#{_FIGURES}")
_PLOT_POINT = pattern(rf"(?P<at>\d{{1,12}}(?:\.\d{{1,9}})?(?:e\+\d\d)?) (?P<n>{WHOLE})")
_MARKS = re.compile(r"\b(?:rt[ds]|hs[ds])\| ?(?:-?\d|min|avg|max|$)|\d\.\d{3}\| ?-?\d+\.\d{3}\|")
_PLOT_MARKS = re.compile(r"^[\d.]+(?: \d|$)")
_IS_OUTPUT = re.compile(r"lat\s+min|RT[DS]\|\s*-?\d+\.\d{3}\||== All results in", re.IGNORECASE)
_IS_RTAI = re.compile(r"lat min\|\s*ovl min", re.IGNORECASE)


class _Figures(NamedTuple):
    least: float
    mean: float
    most: float
    overruns: int
    switches: int | None


@dataclass
class _Run:
    mode: str | None = None
    period: int | None = None
    seconds: int = 0
    rows: list[_Figures] = field(default_factory=list)
    extremes: tuple[float, float] | None = None
    """The best and the worst so far, which also cover rows that were left out of the log."""
    summary: _Figures | None = None
    counts: dict[str, int] = field(default_factory=dict)
    buckets: dict[int, int] = field(default_factory=dict)
    points: list[tuple[float, int]] | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def has_data(self) -> bool:
        return bool(self.rows or self.summary or self.buckets or self.counts)


class _Parser:
    def __init__(self, log: Log):
        self.runs = [_Run()]
        for line in log.lines(_SECOND, _SUMMARY, _CLOCK):
            self._take(line)

    def _run(self, is_new: object = False) -> _Run:
        if is_new or self.runs[-1].summary:
            self.runs.append(_Run())
        return self.runs[-1]

    def _take(self, line: Line) -> None:
        last = self.runs[-1]
        if row := line.read(_SECOND):
            self._second(row)
        elif period := line.read(_PERIOD):
            self._run(True).period = int(period["period"])
        elif mode := line.read(_MODE):
            self._run(last.has_data).mode = mode["mode"]
        elif clock := line.read(_CLOCK):
            # The time is that of the row which follows.
            seconds = max(_seconds(clock["time"]) - 1, 0)
            differs = last.mode not in (None, clock["mode"])
            differs |= last.period not in (None, int(clock["period"]))
            run = self._run(differs or seconds < last.seconds // 2)
            run.mode, run.period = clock["mode"], int(clock["period"])
            run.seconds = max(run.seconds, seconds)
        elif summary := line.read(_SUMMARY):
            self._summary(summary)
        elif bucket := line.read(_BUCKET):
            if bucket["of"] == "avg":  # Despite its name, this is the histogram of all samples.
                self._run().buckets[int(bucket["index"])] = int(bucket["n"])
        elif count := line.read(_COUNT):
            self._run().counts[count["of"]] = int(count["n"])
        elif not line.read(_HEADING) and not self._take_plot(line):
            line.refuse_if_data(_MARKS, "Xenomai's latency")

    def _second(self, row: re.Match[str]) -> None:
        best, worst = float(row["best"]), float(row["worst"])
        earlier = self.runs[-1].extremes
        run = self._run(earlier and (best > earlier[0] or worst < earlier[1]))
        run.rows.append(_figures(row))
        run.extremes = best, worst
        run.seconds += 1

    def _summary(self, summary: re.Match[str]) -> None:
        figures, last = _figures(summary), self.runs[-1]
        # With "-g -", the file for gnuplot comes before the summary of the same run.
        run = last if last.points is not None and last.summary == figures else self._run()
        run.summary, run.seconds = figures, _seconds(summary["time"])
        if (wanted := _seconds(summary["wanted"] or summary["time"])) > run.seconds + 1:
            run.notes.append(f"{CUT_SHORT}: it lasted {run.seconds:,} of {wanted:,} seconds")

    def _take_plot(self, line: Line) -> bool:
        run = self.runs[-1]
        if start := line.read(_PLOT_START):
            run = self._run()
            run.mode, run.period = start["mode"], int(start["period"])
            run.seconds, run.points = _seconds(start["time"]), []
        elif run.points is None:
            return False
        elif not run.summary and (summary := line.read(_PLOT_SUMMARY)):
            run.summary = _figures(summary)
        elif point := line.read(_PLOT_POINT):
            run.points.append((float(point["at"]), int(point["n"])))
        else:
            line.refuse_if_data(_PLOT_MARKS, "Xenomai's latency")
            return False
        return True


def read(log: Log) -> list[Reading]:
    """Each run is one repetition."""
    if not _IS_OUTPUT.search(log.text) or _IS_RTAI.search(log.text):
        return []
    readings = []
    for number, run in enumerate((run for run in _Parser(log).runs if run.has_data), 1):
        readings += _readings(run, str(number))
    return readings


def _readings(run: _Run, name: str) -> list[Reading]:
    if not run.summary and (run.buckets or run.counts or not run.rows):
        raise ReadError("the output of Xenomai's latency is truncated: its line 'RTS' is missing")
    final = run.summary or run.rows[-1]
    if not run.summary:
        run.notes.append(f"{CUT_SHORT}, or its closing line 'RTS' was not saved")
    period = f"{run.period} us period" if run.period else None
    case = ", ".join(filter(None, [run.mode, period]))
    key = SeriesKey("xenomai-latency", "", case, "latency")
    cut = tuple(run.notes)
    observed = _observe(run)
    counts = {"overruns": final.overruns, "mode-switches": final.switches}
    form = Form.TEXT if run.points is None else Form.HISTOGRAM
    return [Reading(key, "us", observed, name, "0", tuple(run.notes), 0.001, form=form)] + [
        Reading(
            key._replace(metric=metric), "count", Observed.of([count]), name, None, cut, form=form
        )
        for metric, count in counts.items()
        if count is not None
    ]


def _observe(run: _Run) -> Observed:
    """Adds to the run's notes what ``n`` rests on."""
    parts = run.rows + ([run.summary] if run.summary else [])
    seen = min(part.least for part in parts), max(part.most for part in parts)
    best, worst = run.extremes or seen
    least, most = min(seen[0], best), max(seen[1], worst)
    mean = None
    if run.summary:
        if (run.summary.least, run.summary.most) != (least, most):
            raise ReadError("Xenomai's line 'RTS' does not cover the rows before it")
        if least > most:
            raise ReadError("Xenomai's latency ended before it had measured anything")
        # Old versions overflow the sum behind the mean.
        mean = run.summary.mean if least <= run.summary.mean <= most else None
    elif seen == (least, most) and run.seconds <= len(run.rows) + 1:
        mean = fmean(row.mean for row in run.rows)
    if run.points is not None:
        return xenomai_histogram.from_plot(run.points, least, mean, most, run.notes)
    if run.buckets or "avg" in run.counts:
        n = run.counts.get("avg", sum(run.buckets.values()))
        return xenomai_histogram.from_rows(run.buckets, n, least, mean, most, run.notes)
    seconds = max(run.seconds, len(run.rows), 1)
    if not run.period:
        run.notes.append("the sampling period is not in the file, so n counts seconds")
        return from_extremes(seconds, least, mean, most)
    run.notes.append("n is the duration divided by the sampling period")
    return from_extremes(seconds * max(10**6 // run.period, 1), least, mean, most)


def _figures(found: re.Match[str]) -> _Figures:
    least, mean, most = map(float, found.group("min", "avg", "max"))
    switches = int(found["switches"]) if found["switches"] else None
    return _Figures(least, mean, most, int(found["overruns"]), switches)


def _seconds(time: str) -> int:
    hours, minutes, seconds = map(int, time.split(":"))
    return (hours * 60 + minutes) * 60 + seconds
