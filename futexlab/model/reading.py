"""What every reader of another tool's results takes and gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from futexlab.model.series import Observed, SeriesKey

CUT_SHORT = "the run was cut short"


class ReadError(Exception):
    """Why a file cannot be read. The caller adds the file's name."""

    def __init__(self, cause: str, line: int | None = None):
        super().__init__(f"line {line}: {cause}" if line else cause)
        self.cause, self.line = cause, line


class NotResultsError(ReadError):
    """The file is something else altogether, so that a folder's reader may pass over it."""


@dataclass(frozen=True)
class Hints:
    """The user's answers to what a file leaves open."""

    unit: str | None = None
    """``us`` or ``ns``, for cyclictest text that does not say."""
    decimal: str | None = None
    """The decimal mark in CSV files."""
    readers: tuple[Reader, ...] = ()
    """The catalogue's, if it has more than the package's own."""


class Form(Enum):
    """The outputs in which a tool may tell of one and the same run."""

    TEXT = auto()
    RUNNING = auto()
    """Printed as the run went on, so that its last moments may be missing."""
    HISTOGRAM = auto()
    JSON = auto()


@dataclass(frozen=True)
class Reading:
    """What a file says about one metric of one thread in one repetition."""

    key: SeriesKey
    unit: str
    observed: Observed
    run: str | None = "1"
    """``None`` if a repetition is spread over a folder, one file for each thread."""
    thread: str | None = None
    notes: tuple[str, ...] = ()
    resolution: float = 0
    judged: bool = True
    pooled_runs: int | None = None
    facts: tuple[tuple[str, str], ...] = ()
    form: Form = Form.TEXT
    cycles: range | None = None
    """Those that the rows of ``cyclictest -v`` span."""

    @property
    def stops(self) -> tuple[str, ...]:
        """The notes which say that the run was cut short."""
        return tuple(note for note in self.notes if CUT_SHORT in note)


@dataclass
class Output:
    """A file's text, which the readers go through in turn. It may hold several tools' output."""

    text: str
    """A reader takes out what the later ones must not see."""
    name: str
    hints: Hints
    is_streamed: bool = False
    """Whether the rows of a long ``cyclictest -v`` log have been read already."""


@dataclass(frozen=True)
class Reader:
    name: str
    """What a message about known formats calls its files."""
    read: Callable[[Output], list[Reading]]
    """Returns nothing for another tool's text, and raises ``ReadError`` for damage to its own."""


def quoted(text: str) -> str:
    """A piece of a file, short enough for a message."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def most_unprinted(n: int) -> int:
    """How far short of a run's ``n`` samples a running display, or the rows of -v, may stop."""
    return min(1000, max(n // 20, min(100, n // 3)))
