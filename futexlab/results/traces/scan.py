"""One pass over a trace, as a script for the Python that has ``bt2``.

That Python has none of futexlab's dependencies, so this imports only the standard library.
"""

from __future__ import annotations

import json
import math
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

_BEGIN, _END = "futexlab-begin", "futexlab-end"
# Enough to find the start of most waits and boosts that reach into a window.
_EVENTS_BEFORE = 2000

Window = tuple[int, int]


@dataclass(eq=False)
class Event:
    time: int
    """Nanoseconds of the board's uptime."""
    cpu: int
    name: str
    fields: dict[str, Any]
    """Numbers and text. The thread that was running is ``current``."""

    def __getitem__(self, name: str) -> int:
        return int(self.fields[name])


@dataclass(frozen=True)
class Gap:
    """Somewhere between these times, events of this CPU are missing."""

    cpu: int
    start: float
    end: float
    lost: int | None
    """How many, if the tracer could tell."""

    def touches(self, start: float, end: float) -> bool:
        return self.start <= end and start <= self.end


@dataclass
class Trace:
    """What was kept of a trace."""

    events: int = 0
    gaps: list[Gap] = field(default_factory=list)
    around: dict[Window, list[Event]] = field(default_factory=dict)
    """Each window's events, after those that led up to it and each CPU's last switch."""


def collect(events: Iterable[Event], cpus: int, windows: Sequence[Window]) -> Trace:
    """One pass that keeps only what the windows need, since a trace has millions of events."""
    trace = Trace()
    waiting = sorted(set(windows), reverse=True)
    recent: deque[Event] = deque(maxlen=_EVENTS_BEFORE)
    switches: dict[int, Event] = {}
    first: dict[int, int] = {}
    last: dict[int, int] = {}
    marks = set()

    def open_windows(now: float) -> None:
        while waiting and waiting[-1][0] <= now:
            older = [switch for switch in switches.values() if switch not in recent]
            trace.around[waiting.pop()] = [*sorted(older, key=lambda e: e.time), *recent]

    for event in events:
        trace.events += 1
        open_windows(event.time)
        for (_, ended), kept in trace.around.items():
            if event.time <= ended:
                kept.append(event)
        recent.append(event)
        first.setdefault(event.cpu, event.time)
        last[event.cpu] = event.time
        if event.name == "sched_switch":
            switches[event.cpu] = event
        elif event.name == "lttng_logger":
            marks.add((event.cpu, event.fields.get("msg")))
    open_windows(math.inf)

    # The tracer does not count what it loses before its first packet or after its last.
    for cpu in range(cpus):
        if (cpu, _BEGIN) not in marks:
            trace.gaps.append(Gap(cpu, -math.inf, first.get(cpu, math.inf), None))
        if (cpu, _END) not in marks and cpu in last:
            trace.gaps.append(Gap(cpu, last[cpu], math.inf, None))
    return trace


class _Recorded(Event):
    """Few events are kept, so their fields are converted only on demand."""

    def __init__(self, message: Any) -> None:
        self._event = event = message.event
        self.time, self.name = message.default_clock_snapshot.value, event.name
        self.cpu = int(event.packet.context_field["cpu_id"])

    @cached_property
    def fields(self) -> dict[str, Any]:  # type: ignore[override]
        found = {"current": self._event.common_context_field["tid"], **self._event.payload_field}
        return {
            name: int(value) if isinstance(value, Integral) else _text(value)
            for name, value in found.items()
        }


def _text(value: object) -> str:
    """A thread's name need not be UTF-8."""
    return str(value).encode(errors="surrogateescape").decode(errors="replace")


def loss(message: Any, of_events: bool) -> Gap:
    """From bt2's message about discarded events, or packets. A stream is ``cpu_<cpu>_<part>``."""
    start, end = message.beginning_default_clock_snapshot, message.end_default_clock_snapshot
    cpu = int(Path(message.stream.name).name.split("_")[1])
    return Gap(cpu, start.value, end.value, message.count if of_events else None)


def _events(path: str, losses: list[Gap]) -> Iterator[Event]:
    import bt2

    try:
        for message in bt2.TraceCollectionMessageIterator(path):
            kind = type(message)
            if kind is bt2._EventMessageConst:
                yield _Recorded(message)
            elif kind in (bt2._DiscardedEventsMessageConst, bt2._DiscardedPacketsMessageConst):
                losses.append(loss(message, kind is bt2._DiscardedEventsMessageConst))
    except bt2._Error as causes:
        sys.exit(causes[0].message)


def main() -> None:
    path, cpus, windows = json.load(sys.stdin)
    losses: list[Gap] = []
    trace = collect(_events(path, losses), cpus, [(began, ended) for began, ended in windows])
    around = [
        (*window, [(e.time, e.cpu, e.name, e.fields) for e in events])
        for window, events in trace.around.items()
    ]
    json.dump([trace.events, [astuple(gap) for gap in trace.gaps + losses], around], sys.stdout)


if __name__ == "__main__":
    main()
