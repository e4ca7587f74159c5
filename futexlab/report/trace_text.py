"""A timeline in words."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from futexlab.results.traces.scan import Event, Gap
from futexlab.results.traces.timeline import Span, Timeline, boost_level, fifo_level
from futexlab.support.terminal import aligned, printable

# The numbers of <uapi/linux/rtfutex.h>.
_FAMILIES = {1: "pcp", 2: "mp", 3: "uprio", 4: "detfutex", 5: "fusyn", 6: "picv"}
_BOOSTS = {
    "sched_pi_setprio": "by inheritance",
    "rtfutex_boost": "by its own critical section",
    "rtfutex_donate": "by a waiter or a ceiling",
}
_SLEEPING = 0xFF
_MOST_SPANS = 8


def describe_losses(gaps: Sequence[Gap]) -> str:
    counted = sum(gap.lost or 0 for gap in gaps)
    if all(gap.lost is not None for gap in gaps):
        return f"{counted:,}"
    return f"more than {counted:,}" if counted else "an unknown number"


class Narrator:
    def __init__(self, names: Mapping[int, str], events: Sequence[Event]) -> None:
        """``names`` are those that the program gave. Other threads go by the kernel's."""
        self._names = {
            event[f"{prefix}tid"]: event.fields[f"{prefix}comm"]
            for event in events
            for prefix in ("", "prev_", "next_")
            if f"{prefix}comm" in event.fields and f"{prefix}tid" in event.fields
        } | dict(names)

    def thread(self, tid: int | None) -> str:
        if tid is None:
            return "unknown"
        return printable(f"{self._names.get(tid, 'thread')}[{tid}]") if tid else "idle"

    def summary(self, timeline: Timeline) -> Iterator[str]:
        for cpu, ran in timeline.ran.items():
            if set(ran) != {0}:
                shares = (f"{self.thread(tid)} {time:,} ns" for tid, time in ran.most_common())
                yield f"Ran on CPU {cpu}: {', '.join(shares)}"
        yield from _totals("Interrupt", timeline.interrupts, self._interrupt)
        yield from _totals("Waited", timeline.waits, self._wait)
        yield from _totals("Boosted", timeline.boosts, self._boost)
        for cpu in sorted({gap.cpu for gap in timeline.gaps}):
            lost = describe_losses([gap for gap in timeline.gaps if gap.cpu == cpu])
            yield f"LOST EVENTS on CPU {cpu} around this sample: {lost}. Nothing is paired there."

    def table(self, timeline: Timeline, most: int) -> str:
        """With more than ``most`` events, the middle is left out."""
        rows = [
            [f"{event.time - timeline.window[0]:,}", str(event.cpu), self._event(event)]
            for event in timeline.events
        ]
        if len(rows) > most:
            left_out = ["", "", f"... {len(rows) - most:,} more events"]
            rows = [*rows[: most - most // 2], left_out, *rows[len(rows) - most // 2 :]]
        if not rows:
            return "The trace has no events during this sample."
        return aligned(["ns", "CPU", "event"], rows, right={"ns", "CPU"})

    def _interrupt(self, event: Event) -> str:
        return f"{printable(event.fields['name'])} on CPU {event.cpu}"

    def _wait(self, event: Event) -> str:
        held = f", first held by {self.thread(event['other'])}" if event["other"] else ""
        return f"{self.thread(event['current'])} for {_object(event)}{held}"

    def _boost(self, event: Event) -> str:
        return f"{self.thread(event['tid'])} to {boost_level(event)} {_BOOSTS[event.name]}"

    def _event(self, event: Event) -> str:
        current = self.thread(event["current"])
        match event.name:
            case "sched_switch":
                how = "sleeps" if event["prev_state"] & _SLEEPING else "is preempted"
                left = f"; {current} {how}" if event["prev_tid"] else ""
                level = fifo_level(event["next_prio"])
                at = f" at {level}" if level else ""
                return f"{self.thread(event['next_tid'])} runs{at}{left}"
            case "sched_waking":
                return f"{self.thread(event['tid'])} is woken"
            case "sched_migrate_task":
                return f"{self.thread(event['tid'])} moves to CPU {event['dest_cpu']}"
            case "irq_handler_entry":
                return f"interrupt {event.fields['name']}"
            case "irq_handler_exit":
                return "interrupt ends"
            case "irq_softirq_entry":
                return f"softirq {event['vec']}"
            case "irq_softirq_exit":
                return "softirq ends"
            case "rtfutex_block":
                return f"wait: {self._wait(event)}"
            case "rtfutex_wake":
                return f"{current} wakes {self.thread(event['other'])} from {_object(event)}"
            case "rtfutex_deferred_preempt":
                return f"{current} leaves its section and lets a held-back thread run"
            case name if name in _BOOSTS and boost_level(event):
                return f"boost: {self._boost(event)}"
            case "sched_pi_setprio":
                return f"the priority of {self.thread(event['tid'])} is worked out anew"
            case name if name in _BOOSTS:
                return f"{self.thread(event['tid'])} loses its boost {_BOOSTS[name]}"
        return f"{current}: {event.name}"


def _object(event: Event) -> str:
    return f"{_FAMILIES.get(event['family'], event['family'])} object {event['object']:#x}"


def _totals(title: str, spans: Sequence[Span], describe: Callable[[Event], str]) -> Iterator[str]:
    """Spans of the same description are added up, and the longest come first."""
    totals: Counter[str] = Counter()
    unpaired: dict[str, None] = {}
    for span in spans:
        if span.length is None:
            unpaired[describe(span.start)] = None
        else:
            totals[describe(span.start)] += span.length
    lines = [f"{title}: {what}, {time:,} ns" for what, time in totals.most_common()]
    lines += [f"{title}: {what}, for an unknown time" for what in unpaired]
    yield from lines[:_MOST_SPANS]
    if len(lines) > _MOST_SPANS:
        yield f"{title}: {len(lines) - _MOST_SPANS:,} more"
