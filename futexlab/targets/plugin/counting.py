"""Counting one round of a trace.

An operation is what a thread runs after the mark that turns the trace on, between its first and
last reading of the cycle counter. That is what ``fast-path`` times. A round is the operations that
overlap. The thread is followed across context switches, and what others run meanwhile is left out.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from futexlab.targets.plugin.architecture import Kind
from futexlab.targets.plugin.code import Code, TraceError

# The ``struct event`` of workloads/qemu-plugin/plugin.c.
_EVENT = np.dtype([("address", "u8"), ("opcode", "u8"), ("kind", "u2"), ("cpu", "u2")])
_EXECUTED, _TOUCHED, _ENDED, _CUT_OFF = range(4)
_LAST_THREAD = 0

Events = NDArray[np.void]
Indices = NDArray[np.intp]


class TooLongError(TraceError):
    """The plugin has cut the trace off."""


@dataclass(frozen=True)
class Counted:
    totals: dict[str, int]
    """By metric."""
    functions: dict[str, Counter[tuple[str, str]]]
    """Some of the metrics again, by file and function."""
    disturbance: str | None
    """Why it must stay out of the statistics."""


def rounds_in(trace: Path) -> Iterator[Events]:
    if not (size := trace.stat().st_size // _EVENT.itemsize):
        return
    events = np.asarray(np.memmap(trace, _EVENT, "r", shape=size))
    if events["kind"][-1] == _CUT_OFF:
        raise TooLongError(f"runs too long to be traced: over {size:,} instructions and accesses")
    start = 0
    for end in np.flatnonzero(events["kind"] == _ENDED).tolist():
        yield events[start:end]
        start = end + 1


def count(events: Events, code: Code, ticks: int) -> Counted:
    """``ticks`` is what the board's own counter saw, from reading to reading, in all operations."""
    here = events["cpu"] == events["cpu"][0]
    run = _Run(events[here], code)
    operations = [run.operation_after(mark) for mark in np.flatnonzero(run.turns_on).tolist()]
    disturbance = "interrupted" if run.interrupted else None if here.all() else "spans-turn"
    if not disturbance:
        run.check_against(ticks, operations)

    # The readings themselves are the cost of an empty measurement.
    before, after = code.kernel.architecture.around_reading
    between = (path[1 + after : -1 - before] for path in operations)
    paths = [path[~run.faulted[path]] for path in between]
    own = np.concatenate(paths)
    functions = [place for path in paths for place in code.functions_of(run.addresses[path])]
    by_function = {
        "instructions": np.ones(len(own), bool),
        # One whose condition fails touches nothing.
        "atomics": run.are(Kind.ATOMIC)[own] & np.isin(own, run.touched_by),
        "barriers": run.are(Kind.BARRIER)[own],
        "ordered-accesses": run.are(Kind.ORDERED)[own],
    }
    totals = {metric: int(chosen.sum()) for metric, chosen in by_function.items()}
    totals["kernel-entries"] = sum(
        int(np.sum(run.in_user[path[:-1]] & ~run.in_user[path[1:]])) for path in operations
    )
    totals["switches"] = int(run.switches[own].sum())
    totals["cache-lines"] = len(np.unique(run.lines[np.isin(run.touched_by, own)]))
    places = {m: Counter(compress(functions, chosen.tolist())) for m, chosen in by_function.items()}
    return Counted(totals, places, disturbance)


class _Run:
    """What one CPU ran. An index is the number of an instruction in that."""

    def __init__(self, events: Events, code: Code) -> None:
        kernel = code.kernel
        executed, touched = events["kind"] == _EXECUTED, events["kind"] == _TOUCHED
        self.addresses = events["address"][executed]
        self._kinds = kernel.architecture.kinds_of(events["opcode"][executed])
        self.lines = events["address"][touched]
        self.touched_by = (np.cumsum(executed) - 1)[touched]
        self.in_user = code.mapping_of(self.addresses) >= 0
        self.turns_on = self.are(Kind.ON)
        self.switches = self.addresses == np.uint64(kernel.switch)
        self._turns_off = self.are(Kind.OFF)
        self._readings = self.are(Kind.COUNTER) & self.in_user
        self._threads = self._tell_threads()

        vectors = kernel.vector_of(self.addresses)
        before_exception = np.flatnonzero((vectors[:-1] < 0) & (vectors[1:] >= 0))
        interrupts = np.array([vector.is_interrupt for vector in kernel.vectors])
        is_interrupt = interrupts[vectors[before_exception + 1]]
        self.interrupted = bool(is_interrupt.any())
        # An instruction that faults has done nothing. If it is run again, it counts then.
        self.faulted = np.zeros(len(self.addresses), bool)
        self.faulted[before_exception[~is_interrupt]] = True
        self.faulted &= ~self.are(Kind.SYSTEM_CALL)

    def are(self, kind: Kind) -> NDArray[np.bool_]:
        return (self._kinds & kind.value).astype(np.bool_)

    def _tell_threads(self) -> NDArray[np.uint64]:
        """A thread is known by where its registers go when it next leaves the CPU."""
        stores = np.flatnonzero(self.are(Kind.SAVES_THREAD))
        saves = stores[np.searchsorted(stores, np.flatnonzero(self.switches))]
        saved = self.lines[np.searchsorted(self.touched_by, saves)]
        stretches = np.cumsum(self.switches) - self.switches
        threads: NDArray[np.uint64] = np.append(saved, np.uint64(_LAST_THREAD))[stretches]
        return threads

    def operation_after(self, mark: int) -> Indices:
        """The marking thread's instructions, from its first reading to its last, with both."""
        # The round ends when its last operation does, so the last stretch is that one's.
        own = (self._threads == self._threads[mark]) | (self._threads == _LAST_THREAD)
        path = mark + np.flatnonzero(own[mark:])
        ends = np.flatnonzero(self._turns_off[path])
        readings = np.flatnonzero(self._readings[path[: ends[0] if len(ends) else 0]])
        if len(readings) < 2:
            raise TraceError("an operation does not lie between two readings on one CPU")
        return path[readings[0] : readings[-1] + 1]

    def check_against(self, ticks: int, operations: list[Indices]) -> None:
        """The counter counts all threads, and some of the instructions that fault."""
        most = sum(int(path[-1] - path[0]) for path in operations)
        least = most - sum(int(self.faulted[path[0] : path[-1]].sum()) for path in operations)
        if not least <= ticks <= most:
            raise TraceError(f"the trace has {most} instructions where the counter saw {ticks}")
