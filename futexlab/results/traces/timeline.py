"""What went on during one sample: who ran, who waited for whom, and who was boosted.

Each of these pairs an event with a later one, and none is paired across lost events.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from futexlab.results.traces.scan import Event, Gap, Window


@dataclass(frozen=True)
class Span:
    """From one event to the one that ends it."""

    start: Event
    length: int | None
    """How much of it lies in the window. ``None`` if its end may be among the lost events."""


@dataclass(frozen=True)
class Timeline:
    window: Window
    events: list[Event]
    gaps: list[Gap]
    ran: dict[int, Counter[int | None]]
    """For each CPU, the time of each thread, interrupts included. ``None`` is unknown."""
    interrupts: list[Span]
    waits: list[Span]
    boosts: list[Span]


def fifo_level(lttng_prio: int) -> int:
    """LTTng counts real-time priorities down from -1. Other threads get 0."""
    return max(-lttng_prio - 1, 0)


def boost_level(event: Event) -> int:
    """The priority that an event gives its thread, or 0 if it ends a boost."""
    if event.name != "sched_pi_setprio":
        return event["prio"]
    # LTTng logs the donor's priority, or without a donor the old one again.
    return fifo_level(event["newprio"]) if event["newprio"] < event["oldprio"] else 0


def timeline_of(window: Window, events: Sequence[Event], gaps: Sequence[Gap]) -> Timeline:
    """``events`` reach up to the window's end, and begin before it."""
    began, ended = window
    cpus = sorted({event.cpu for event in events} | {gap.cpu for gap in gaps})
    interrupts, waits, boosts = (_Pairing(window, gaps) for _ in range(3))
    for event in events:
        if event.name in ("irq_handler_entry", "irq_handler_exit"):
            interrupts.note(event.cpu, event, event.name == "irq_handler_entry", cpu=event.cpu)
        elif event.name == "rtfutex_block":
            waits.note(event["current"], event, True)
        elif event.name in ("rtfutex_wake", "sched_waking"):
            waits.note(event["other" if event.name == "rtfutex_wake" else "tid"], event, False)
        elif event.name in ("sched_pi_setprio", "rtfutex_boost", "rtfutex_donate"):
            boosts.note((event.name, event["tid"]), event, boost_level(event) > 0)
    return Timeline(
        window,
        [event for event in events if began <= event.time <= ended],
        [gap for gap in gaps if gap.touches(began, ended)],
        {cpu: _who_ran(cpu, window, events, gaps) for cpu in cpus},
        interrupts.spans(),
        waits.spans(),
        boosts.spans(),
    )


def _who_ran(
    cpu: int, window: Window, events: Sequence[Event], gaps: Sequence[Gap]
) -> Counter[int | None]:
    switches = [(e.time, e["next_tid"]) for e in events if (e.cpu, e.name) == (cpu, "sched_switch")]
    own = [gap for gap in gaps if gap.cpu == cpu]
    ran: Counter[int | None] = Counter()
    for (start, tid), (end, _) in pairwise([(0, None), *switches, (window[1], None)]):
        known = not any(gap.touches(start, end) for gap in own)
        ran[tid if known else None] += _overlap(window, start, end)
    return +ran


def _overlap(window: Window, start: int, end: int) -> int:
    return max(min(end, window[1]) - max(start, window[0]), 0)


class _Pairing:
    def __init__(self, window: Window, gaps: Sequence[Gap]) -> None:
        self._window = window
        self._gaps = gaps
        self._open: dict[object, tuple[Event, int | None]] = {}
        self._closed: list[Span] = []

    def note(self, key: object, event: Event, starts: bool, cpu: int | None = None) -> None:
        """Ends the span that ``key`` has open. Without ``cpu``, any CPU may do that."""
        if key in self._open:
            self._close(*self._open.pop(key), event.time)
        if starts:
            self._open[key] = (event, cpu)

    def spans(self) -> list[Span]:
        while self._open:
            self._close(*self._open.popitem()[1], self._window[1])
        return sorted(self._closed, key=lambda span: span.start.time)

    def _close(self, start: Event, cpu: int | None, end: int) -> None:
        length = _overlap(self._window, start.time, end)
        if not any(cpu in (None, g.cpu) and g.touches(start.time, end) for g in self._gaps):
            if length:
                self._closed.append(Span(start, length))
        elif start.time >= self._window[0]:
            self._closed.append(Span(start, None))
