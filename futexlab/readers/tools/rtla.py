"""What the histograms and the tables of rtla have in common."""

from __future__ import annotations

from collections.abc import Iterable

from futexlab.model.reading import CUT_SHORT
from futexlab.model.series import SeriesKey
from futexlab.readers.tools.log import Line, record

# The latency that an application would see comes first.
METRICS = {"thr": "thread-latency", "irq": "irq-latency", "usr": "user-latency", "cpu": "noise"}
_STOP = record(r"rtla (?:timerlat|osnoise) hit stop tracing")
_MISSED = record(r"(?P<how_many>\d+ \([\d.]+%\)|unknown number of) events missed.*")


def key(kind: str, kinds: Iterable[str]) -> SeriesKey:
    """``kinds`` are all that the run measured. Only threads in user space give ``usr``."""
    if kind == "cpu":
        return SeriesKey("rtla-osnoise", "", "", METRICS[kind])
    case = "user threads" if "usr" in kinds else "kernel threads"
    return SeriesKey("rtla-timerlat", "", case, METRICS[kind])


def closing_note(line: Line) -> str | None:
    """What rtla says after its figures, if the line is such a remark."""
    if line.read(_STOP):
        return f"{CUT_SHORT}: rtla stopped tracing, as it does at a latency above its limit"
    if missed := line.read(_MISSED):
        return f"rtla missed {missed['how_many']} events, so the maximum may be higher"
    return None
