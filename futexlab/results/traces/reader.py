"""Reading a trace through babeltrace2.

Its Python bindings exist only for Debian's own Python, so this reads the command's text.
"""

from __future__ import annotations

import math
import re
import subprocess
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.support.processes import build_environment

PROGRAM = "babeltrace2"
_EVENT = re.compile(r"\[(\d+)\.(\d{9})\] (\w+): \{ cpu_id = (\d+) \}, (.*)")
_FIELD = re.compile(r'(\w+) = (?:"((?:[^"\\]|\\.)*)"|(-?\w+))')
_LOSS = re.compile(
    r"discarded (?:(\d+) )?(event|packet)s? between \[(\d+)\.(\d{9})\] and \[(\d+)\.(\d{9})\]"
    r'.* within stream "[^"]*?cpu_(\d+)(?:_\d+)?"'
)
_BEGIN, _END = "futexlab-begin", "futexlab-end"
# Enough to find the start of most waits and boosts that reach into a window.
_EVENTS_BEFORE = 2000

Window = tuple[int, int]


@dataclass(frozen=True)
class Event:
    time: int
    """Nanoseconds of the board's uptime."""
    cpu: int
    name: str
    text: str

    @cached_property
    def fields(self) -> dict[str, str]:
        """The thread that was running is ``current``."""
        text = self.text.replace("{ tid = ", "{ current = ", 1)
        return {name: quoted or plain for name, quoted, plain in _FIELD.findall(text)}

    def __getitem__(self, name: str) -> int:
        return int(self.fields[name], 0)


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


def read_trace(path: Path, cpus: int, windows: Sequence[Window] = ()) -> Trace:
    offset = _clock_offset(path)
    with tempfile.TemporaryFile("w+", errors="replace") as warnings:
        options = ["--clock-seconds", "--no-delta", "--fields=loglevel", "--color=never"]
        with subprocess.Popen(
            [PROGRAM, *options, path.resolve()],
            stdout=subprocess.PIPE,
            stderr=warnings,
            errors="replace",
            env=build_environment(),
        ) as process:
            assert process.stdout
            trace = collect(_events(process.stdout, offset), cpus, windows)
        warnings.seek(0)
        said = warnings.read()
    if process.returncode:
        raise _unreadable(path, said)
    trace.gaps += losses(said, offset)
    return trace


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


def losses(warnings: str, offset: int) -> Iterator[Gap]:
    for line in warnings.splitlines():
        if found := _LOSS.search(line):
            count, what, *times, cpu = found.groups()
            start, end = int(times[0] + times[1]), int(times[2] + times[3])
            lost = int(count) if count and what == "event" else None
            yield Gap(int(cpu), start - offset, end - offset, lost)
        elif "discarded" in line:
            raise FutexlabError(f"cannot tell where events were lost. {PROGRAM} said: {line}")


def _events(lines: Iterable[str], offset: int) -> Iterator[Event]:
    for line in lines:
        found = _EVENT.match(line)
        if not found:
            raise FutexlabError(f"{PROGRAM} printed something that is no event: {line[:200]!r}")
        seconds, nanoseconds, name, cpu, text = found.groups()
        yield Event(int(seconds + nanoseconds) - offset, int(cpu), name, text)


def _clock_offset(path: Path) -> int:
    """What babeltrace2 adds to the board's uptime, in nanoseconds."""
    command = [PROGRAM, "--output-format=ctf-metadata", str(path.resolve())]
    result = subprocess.run(command, capture_output=True, errors="replace", env=build_environment())
    found = re.search(r"^clock \{[^}]*?\boffset = (-?\d+);", result.stdout, re.MULTILINE)
    if result.returncode or not found:
        raise _unreadable(path, result.stderr)
    return int(found[1])


def _unreadable(path: Path, said: str) -> FutexlabError:
    cause = next((line.strip() for line in reversed(said.splitlines()) if line.strip()), "")
    return FutexlabError(f"{PROGRAM} cannot read the trace {path}: {cause or 'it has no clock'}")
