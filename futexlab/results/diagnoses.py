"""The explained waits of a user's program: ``diagnoses/<variant>.<repetition>.json``.

Times are in ns. The order of each enumeration is that of its twin in ``workloads/preload``.
"""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel

from futexlab.support.stored import read_json, write_json

FORMAT = 1
_FOLDER = "diagnoses"


class Kind(StrEnum):
    MUTEX = "mutex"
    READING = "reading"
    WRITING = "writing"
    SEMAPHORE = "semaphore"
    CONDITION = "condition"
    FUTEX = "futex"
    SIGNAL = "signal"
    NO_LOCK = "no-lock"


class Cause(StrEnum):
    WORK = "work"
    INVERSION = "inversion"
    URGENT = "urgent"
    SLEEP = "sleep"
    BOOST = "boost"
    LATENCY = "latency"
    UNSEEN = "unseen"


class Sight(StrEnum):
    NOTHING = "nothing"
    OWN_SWITCHES = "own-switches"
    ALL = "all"


class Activity(StrEnum):
    UNKNOWN = "unknown"
    RUNNING = "running"
    READY = "ready"
    ASLEEP = "asleep"


class Frame(BaseModel, frozen=True):
    function: str
    """Without symbols, the file and the offset in it."""
    file: str = ""
    line: int = 0

    def __str__(self) -> str:
        where = f"{self.file}:{self.line}" if self.line else self.file
        return f"{self.function} ({where})" if where else self.function


Place = tuple[Frame, ...]
"""A call in the user's own code, and then its callers. Empty if it is not known."""


class Thread(BaseModel, frozen=True):
    tid: int
    name: str
    priority: int
    """Its own SCHED_FIFO level, 0 for an ordinary thread, or 100 under SCHED_DEADLINE."""


class Link(BaseModel):
    """One step of a chain: ``waiter`` waited for ``holder`` to release or to signal."""

    depth: int
    waiter: int
    wait_kind: Kind
    wait_place: Place
    holder: Thread
    kind: Kind
    place: Place
    ns: int
    inversion: int


class Runner(BaseModel):
    """A thread that had the CPU for which ``instead_of`` was ready."""

    thread: Thread
    cause: Cause
    place: Place
    """Where it took the mutex that raised it."""
    instead_of: int
    ns: int


class Span(BaseModel):
    since: int
    until: int
    cause: Cause
    last: int
    """The thread at the end of the chain."""
    activity: Activity
    runner: int
    cpu: int


class Episode(BaseModel):
    waiter: Thread
    kind: Kind
    place: Place
    since: int
    until: int
    unmet: bool
    """Whether it timed out, or was still waiting at the end."""
    for_signal: bool
    split: dict[Cause, int]
    doubt: int
    """The part of the unseen time that may have been inversion."""
    delay: int
    """Its length, less any time in which the waiter was idle or had only to make way."""
    culprit: Place
    """Of the hold or signal behind its worst stretch."""
    links: list[Link]
    runners: list[Runner]
    spans: list[Span]
    names: dict[int, str]

    @property
    def length(self) -> int:
        return self.until - self.since

    @property
    def inversion(self) -> int:
        return self.split[Cause.INVERSION]

    def rank(self, alarm: int) -> tuple[int, int]:
        if self.inversion >= alarm:
            return 2, self.inversion
        if self.inversion + self.doubt >= alarm:
            return 1, self.inversion + self.doubt
        return 0, self.delay


class Group(BaseModel):
    """All waits from one place at one priority. Each time is the worst wait's."""

    kind: Kind
    place: Place
    priority: int
    waits: int
    inverted: int
    longest: int
    inversion: int
    boost: int
    doubt: int
    """The most inversion that a wait with an unseen part can have held."""


class Diagnosis(BaseModel):
    format: int = FORMAT
    variant: str
    repetition: int
    started: int
    alarm: int
    """From this much inversion on, a wait counts as inverted."""
    sight: Sight
    obstacle: str = ""
    """Why it did not see all."""
    readings: int = 0
    """How often the buffers were emptied while the program ran."""
    lost: int = 0
    """Waits and holds that found no room."""
    longest_lost: int = 0
    """Of those, the longest wait of a real-time thread."""
    overruns: int = 0
    """How often a CPU's scheduling events found none."""
    groups: list[Group] = []
    episodes: list[Episode] = []

    @property
    def doubt(self) -> int:
        """The most inversion that a wait can have held which was lost, or not wholly seen."""
        return max([self.longest_lost, *(group.doubt for group in self.groups)])

    def write(self, run: Path) -> None:
        (run / _FOLDER).mkdir(exist_ok=True)
        write_json(run / _FOLDER / f"{self.variant}.{self.repetition}.json", self, indent=1)


def read_diagnoses(run: Path) -> list[Diagnosis]:
    found = [read_json(path, Diagnosis, FORMAT) for path in (run / _FOLDER).glob("[!.]*.json")]
    return sorted(found, key=lambda each: (each.repetition, each.variant))
