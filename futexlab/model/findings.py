"""What an experiment's analysis hands to the report. All strings are plain text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas


class Verdict(StrEnum):
    REPRODUCED = "reproduced"
    BETTER = "better than published"
    NOT_REPRODUCED = "not reproduced"
    INCONCLUSIVE = "inconclusive"
    """Another seed could give another verdict."""
    NOT_DECIDABLE = "not decidable"
    PASSED = "passed"
    """This and the next are for checks that are in no paper."""
    FAILED = "failed"


ON_CLAIMS = tuple(each for each in Verdict if each not in (Verdict.PASSED, Verdict.FAILED))
ON_OWN_CHECKS = (Verdict.PASSED, Verdict.FAILED, Verdict.NOT_DECIDABLE)


@dataclass(frozen=True)
class Value:
    """One figure of a claim: the paper's beside ours."""

    name: str
    published: float | None
    ours: float | None
    measured_in: str
    """What our samples are in, also where the figure is a ratio of them."""
    is_ratio: bool
    accepted: tuple[float | None, float | None]
    """The range that reproduces it. ``None`` is an open end."""
    redrawn: tuple[float, float] | None
    """The least and the greatest of our value in the redraws."""
    verdict: Verdict
    needs_hardware: bool = False
    """Whether ours is an emulator's figure, which cannot decide it."""


@dataclass(frozen=True)
class Claim:
    """A paper's claim or a check of our own, and what this run says about it."""

    key: str
    statement: str
    verdict: Verdict
    evidence: str
    """The figures behind the verdict, or why there is none."""
    where: str = ""
    """The section, table or figure of the paper. A check of our own has none, nor what follows."""
    published: str = ""
    ours: str = ""
    test: str = ""
    values: Sequence[Value] = ()

    @property
    def is_own(self) -> bool:
        return not self.where


@dataclass(frozen=True)
class Number:
    """A table cell with a figure. ``None`` is unknown, and never shown as zero."""

    value: float | None
    digits: int = 0
    change: float | None = None
    """Relative change against a baseline: -0.75 is shown as -75%."""


Cell = str | Number


@dataclass(frozen=True)
class Table:
    """Shown in the report, and written as CSV, Markdown and LaTeX under ``key``."""

    key: str
    title: str
    unit: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""
    published: bool = False
    """The paper's own values. They are labelled with its platform instead of our board."""
    beside: str | None = None
    """The key of the table to show this one next to."""
    detail: bool = False
    """Supporting material, folded away until the reader opens it. Very long tables always are."""
    in_summary: bool = False
    """Whether the report's summary links to it."""


@dataclass(frozen=True)
class Figure:
    """Shown in the report, and written as SVG and PDF under ``key``.

    ``draw`` fills an empty canvas. The report adds the board, kernel and unit.
    """

    key: str
    title: str
    unit: str
    draw: Callable[[Canvas], None]
    note: str = ""
    size: tuple[float, float] = (9.0, 3.6)
    """Width and height in inches."""


@dataclass(frozen=True)
class Download:
    """A file for another tool, which the report links to."""

    key: str
    suffix: str
    title: str
    data: bytes


@dataclass(frozen=True)
class Findings:
    method: str
    """What was measured and how, in paragraphs that blank lines separate."""
    claims: Sequence[Claim] = ()
    tables: Sequence[Table] = ()
    figures: Sequence[Figure] = ()
    conclusion: str = ""
    """For a user's program or task set: lines that the report begins with, as they are."""
    downloads: Sequence[Download] = ()
