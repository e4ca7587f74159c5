"""The report that rteval prints at its end, and with ``--summarize``."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from futexlab.model.reading import CUT_SHORT, ReadError, Reading
from futexlab.model.series import Observed, SeriesKey
from futexlab.readers.tools.figures import NOTHING, from_extremes
from futexlab.readers.tools.log import WHOLE, Log, pattern

SIGNS = ("statistics:", "rteval")

NO_STATISTICS = (
    "rteval kept no statistics, as happens when tracing was stopped or a latency exceeded its "
    "histogram"
)
_NO_HEADING = "these figures of rteval lack their heading"
_NUMBER = r"\d{1,20}(?:\.\d{1,30})?(?:e[+-]?\d\d)?"
_TEST = pattern("latency test")
_COMMAND = pattern(r"command: (?:\S*/)?(?:cyclictest|rtla timerlat).*")
_STOP = pattern(r"run aborted: .*|rtla timerlat hit stop tracing")
_PLACE = pattern(r"system:.*|cpu core (?P<core>\d{1,5})(?: priority: \d+)?")
_STATISTICS = pattern("statistics:")
_FIGURE = pattern(
    rf"samples: (?P<n>{WHOLE})|(?P<name>mean|median|mode|range|min|max|mean absolute dev|std\.dev)"
    rf": (?P<value>{_NUMBER}) ?us"
)
_SAMPLES = pattern(rf"samples: {WHOLE}")
_GAPS = pattern(rf"threshold exceeded {WHOLE} times")
_GAP = pattern(rf"- @[\d.]+ (?P<value>{WHOLE})us")
_IS_REPORT = re.compile(r"statistics:[^\n]*\n[^\n]*samples:|rteval \(v[\d.]+\) report", re.I)
_MARKS = re.compile(r"\b(?:samples|mean|min|max): ?[\d-]")


@dataclass
class _Test:
    command: str = ""
    places: dict[str | None, dict[str, float]] = field(default_factory=dict)
    """Each core's figures, and under ``None`` the whole system's."""
    stops: list[str] = field(default_factory=list)


def read(log: Log) -> list[Reading]:
    """Each latency test in each report is one repetition."""
    if not _IS_REPORT.search(re.sub(r"\n\s*\n", "\n", log.text)):
        return []
    tests, gaps = _parse(log)
    readings = []
    for number, test in enumerate(tests, 1):
        if not test.places:
            raise ReadError(f"{NO_STATISTICS}; or the report is truncated")
        threads = {core: _observe(figures) for core, figures in test.places.items()}
        is_capped = any(
            figures["min"] + figures["range"] < figures["max"]
            for figures in test.places.values()
            if figures["n"] > 1 and "range" in figures
        )
        readings += readings_of(test.command, threads, str(number), test.stops, is_capped)
    return readings + [gap_reading(found, str(number)) for number, found in enumerate(gaps, 1)]


def readings_of(
    command: str, places: dict[str | None, Observed], run: str, stops: list[str], is_capped: bool
) -> list[Reading]:
    """``places`` has each core, and under ``None`` the system. The cores must add up to it."""
    case = next((tool for tool in ("timerlat", "cyclictest") if tool in command.lower()), "")
    notes = [f"{CUT_SHORT}: {why}" for why in stops]
    if case == "timerlat":
        notes.append(
            "rteval pools timerlat's IRQ, thread and user latencies, and drops those beyond its "
            "histogram, so the maximum may be higher"
        )
    if is_capped:
        notes.append("latencies beyond rteval's histogram are in the maximum, but not in n")
    threads = {core: observed for core, observed in places.items() if core is not None}
    parts: dict[str | None, Observed] = dict(threads.items())
    if system := places.get(None):
        cores = Observed.pooled(threads.values())
        if cores.n > system.n or (cores.quantile(1) or 0) > (system.quantile(1) or 0):
            raise ReadError("rteval's report is damaged: its cores exceed its whole system")
        if not threads or (cores.n, cores.quantile(1)) != (system.n, system.quantile(1)):
            notes += ["some cores are missing, so only the system's figures count"] * bool(threads)
            parts = {None: system}
    key = SeriesKey("rteval", "", case, "latency")
    return [Reading(key, "us", o, run, core, tuple(notes), 1) for core, o in parts.items()]


def gap_reading(gaps: list[float], run: str) -> Reading:
    """Old versions can run hwlatdetect too."""
    key = SeriesKey("rteval", "", "hwlatdetect", "latency")
    return Reading(key, "us", Observed.of(gaps), run, resolution=1)


def _parse(log: Log) -> tuple[list[_Test], list[list[float]]]:
    tests = [_Test()]
    gaps: list[list[float]] = []
    place: re.Match[str] | None = None
    figures: dict[str, float] | None = None
    for line in log.lines():
        if line.read(_TEST):
            tests.append(_Test())
        elif line.read(_COMMAND):
            if tests[-1].places or tests[-1].command:
                tests.append(_Test())
            tests[-1].command = line.text
        elif tests[-1].command and line.read(_STOP):
            tests[-1].stops.append(line.text.removeprefix("run aborted: "))
        elif found := line.read(_PLACE):
            place = found
        elif (place or tests[-1].command) and line.read(_STATISTICS):
            if not place and tests[-1].places:
                raise ReadError(_NO_HEADING, line.number)
            core = place["core"] if place else None
            if core in tests[-1].places or (core is None and tests[-1].places):
                tests.append(_Test())
            figures = tests[-1].places[core] = {}
            place = None
        elif figures is not None and (figure := line.read(_FIGURE)):
            if (name := figure["name"] or "n") in figures:
                raise ReadError(_NO_HEADING, line.number)
            figures[name] = float(figure["n"] or figure["value"])
        elif (place or tests[-1].command) and _SAMPLES.fullmatch(line.text):
            raise ReadError(_NO_HEADING, line.number)
        elif line.read(_GAPS):
            gaps.append([])
        elif gaps and (gap := line.read(_GAP)):
            gaps[-1].append(float(gap["value"]))
        elif figures is not None and "max" not in figures and figures.get("n") != 0:
            line.refuse_if_data(_MARKS, "rteval")
        elif line.text.startswith("====="):  # The report's end.
            figures = None
    return [test for test in tests if test.places or test.command], gaps


def _observe(figures: dict[str, float]) -> Observed:
    """The median is left out: some versions print 0.0 for it."""
    if figures.get("n") == 0:
        return NOTHING
    if not {"n", "min", "max"} <= figures.keys():
        raise ReadError("rteval's statistics are truncated: Samples, Min or Max is missing")
    mean = figures.get("mean") if figures["n"] > 1 else figures["min"]
    return from_extremes(int(figures["n"]), figures["min"], mean, figures["max"])
