"""``state.json``: every night's outcome, and what each board is compared with."""

from __future__ import annotations

from datetime import datetime
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, Field

from futexlab.model.series import SeriesKey
from futexlab.support.files import write_whole
from futexlab.support.stored import Extensible, read_json, write_json

FORMAT = 1


def _inside(path: str) -> str:
    parts = PurePosixPath(path).parts
    if not parts or parts[0] == "/" or ".." in parts:
        raise ValueError("the path leads out of the folder")
    return path


Inside = Annotated[str, AfterValidator(_inside)]
"""A path from the nightly folder, which can therefore be moved."""


class Status(StrEnum):
    """From the best to the worst."""

    GOOD = "good"
    INCONCLUSIVE = "inconclusive"
    REGRESSION = "regression"
    FAILURE = "failure"


class Reference(Extensible):
    """A run that others are compared with."""

    name: str
    """Its night's, or its own if it was pinned from elsewhere."""
    run: Inside


class Worse(Extensible):
    series: SeriesKey
    statistic: str
    unit: str
    base: float | None
    new: float | None
    change: float | None
    against: str | None = None
    """The run that the figure is held to, or that was accepted for it, if there is one."""


class Verdicts(Extensible):
    """What one comparison found."""

    against: str
    """The reference's name."""
    roles: list[str]
    """``last good``, ``baseline`` or both."""
    tally: dict[str, int]
    worse: list[Worse]
    """The largest change first."""
    new_series: int = 0
    """Those that the reference lacks."""
    earlier: int = 0
    """How many of the verdicts are against a run that their figure was held to."""
    page: Inside | None = None
    held: Inside | None = None
    """The file of what stays behind if this night becomes the last good run."""

    @property
    def inconclusive(self) -> bool:
        return not any(count for outcome, count in self.tally.items() if outcome != "inconclusive")


class Result(Extensible):
    """One board's part of a night."""

    run: Inside | None = None
    report: Inside | None = None
    origin: str = ""
    """The board's type and its kernel."""
    build: str = ""
    """Changes whenever what was booted does."""
    complete: bool = False
    errors: list[str] = []
    verdicts: list[Verdicts] = []
    accepted: bool = False
    pinned: bool = False
    """Whether it is or ever was the baseline."""
    pruned: bool = False

    @property
    def regressed(self) -> bool:
        return any(verdicts.worse for verdicts in self.verdicts)

    @property
    def status(self) -> Status:
        if self.errors:
            return Status.FAILURE
        if self.regressed:
            return Status.REGRESSION
        return Status.INCONCLUSIVE if any(v.inconclusive for v in self.verdicts) else Status.GOOD


class Checkout(Extensible):
    """The state of a git tree."""

    commit: str
    dirty: bool
    """Whether tracked files differed from the commit."""


class Night(Extensible):
    name: Annotated[str, Field(pattern=r"^[0-9][0-9-]*$")]
    started: AwareDatetime
    finished: AwareDatetime | None = None
    cut_off: bool = False
    """Whether it was stopped or killed, so that a schedule tries again."""
    revisions: dict[str, str] = {}
    kernel: Checkout | None = None
    """If its ``--kernel-src`` was a git tree."""
    bisect_options: list[str] = []
    """What makes ``futexlab bisect`` measure as this night did, in any folder."""
    notes: list[str] = []
    errors: list[str] = []
    """Those that belong to no single board."""
    boards: dict[str, Result] = {}
    to_notify: bool = False
    """Whether the notification command has yet to take this night's message."""

    @property
    def status(self) -> Status:
        found = {result.status for result in self.boards.values()}
        return Status.FAILURE if self.errors or not found else max(found, key=list(Status).index)


class Acceptance(Extensible):
    """For these series, an accepted night stands in for the baseline."""

    reference: Reference
    series: list[SeriesKey]


class Held(Extensible):
    """For these statistics of these series, an earlier night is still the last good run."""

    reference: Reference
    figures: list[tuple[SeriesKey, str]]


class Board(Extensible):
    baseline: Reference
    last_good: Reference
    accepted: list[Acceptance] = []
    held: list[Held] = []

    @property
    def references(self) -> list[Reference]:
        accepted = (entry.reference for entry in self.accepted)
        return [self.baseline, self.last_good, *accepted, *(entry.reference for entry in self.held)]


class State(Extensible):
    format: int = FORMAT
    scheduled: AwareDatetime | None = None
    """When the schedule was written. No night was missed before that."""
    boards: dict[str, Board] = {}
    nights: list[Night] = []
    """In the order in which they ran, whatever the clock said."""

    def begin(self, started: datetime, name: str) -> Night:
        self.nights.append(Night(name=name, started=started))
        return self.nights[-1]

    def results_of(self, board: str) -> list[tuple[Night, Result]]:
        return [(night, night.boards[board]) for night in self.nights if board in night.boards]

    @classmethod
    def read(cls, path: Path) -> State:
        remedy = f"Repair it, or put {path.name}.old in its place."
        return read_json(path, cls, FORMAT, remedy=remedy)

    def write(self, path: Path) -> None:
        """A power cut or a full disk leaves the old file or the new one, whole."""
        if path.exists():
            write_whole(path.with_name(f"{path.name}.old"), path.read_bytes())
        write_json(path, self, indent=1, sync=True)
