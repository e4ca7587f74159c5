"""What a bisection has found."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from futexlab.bisection.judging import Gap, Verdict
from futexlab.comparison.statistics import Change
from futexlab.comparison.verdicts import Judged, Settings
from futexlab.model.numbers import exact
from futexlab.model.series import SeriesKey
from futexlab.results.manifest import Manifest

FORMAT = 1


class Answer(StrEnum):
    FOUND = "found"
    SAME = "same"
    """The ends do not differ."""
    INCONCLUSIVE = "inconclusive"
    """It is unknown whether they do."""
    SPREAD = "spread"
    """The commit makes a part of the change, and others make more."""
    UNCONFIRMED = "unconfirmed"
    CANDIDATES = "candidates"
    BEFORE_FORK = "before-fork"
    """The ends' common ancestor is like BAD, so it is GOOD's own branch that changed."""


@dataclass(frozen=True)
class Step:
    commit: str
    verdict: Verdict
    gap: Gap | None = None
    """From GOOD to it."""
    why: str = ""
    """It was skipped. The first line is the gist."""

    @property
    def repetitions(self) -> int:
        return len(self.gap.judged.pair.repetitions[1]) if self.gap else 0


class Between(NamedTuple):
    base: str
    new: str
    gap: Gap


@dataclass
class Result:
    key: SeriesKey
    manifest: Manifest
    """Of the good end's first run."""
    settings: Settings
    good: str
    bad: str
    ends: Judged
    statistic: str
    answer: Answer
    steps: list[Step] = field(default_factory=list)
    candidates: list[str] = field(default_factory=list)
    """For the first bad commit, the oldest first."""
    confirmation: list[Between] = field(default_factory=list)
    """The last of those against each parent, or several against the last good commit."""
    elsewhere: list[Between] = field(default_factory=list)
    """Notable changes between an end and those."""
    notes: list[str] = field(default_factory=list)
    subjects: dict[str, str] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)
    """The ends and the steps' commits, the oldest first."""

    @property
    def change(self) -> Change:
        return self.ends.changes[self.statistic]

    def as_json(self) -> dict[str, Any]:
        def between(each: Between) -> dict[str, Any]:
            commits = {"base_commit": each.base, "new_commit": each.new}
            return commits | _figures(each.gap.change) | {"share": exact(each.gap.share)}

        return {
            "format": FORMAT,
            "answer": str(self.answer),
            "commit": self.candidates[0] if self.answer is Answer.FOUND else None,
            "candidates": self.candidates,
            "series": self.key._asdict(),
            "statistic": self.statistic,
            "unit": self.ends.pair.base.unit,
            "good": self.good,
            "bad": self.bad,
            "ends": _figures(self.change),
            "steps": [
                {
                    "commit": step.commit,
                    "verdict": str(step.verdict),
                    "repetitions": step.repetitions,
                    "against_good": _figures(step.gap.change) if step.gap else None,
                    "why": step.why,
                }
                for step in self.steps
            ],
            "confirmation": list(map(between, self.confirmation)),
            "elsewhere": list(map(between, self.elsewhere)),
            "notes": self.notes,
        }


def _figures(change: Change) -> dict[str, Any]:
    low, high = change.interval or (None, None)
    values = {"base": change.base, "new": change.new, "change": change.change}
    numbers = {name: exact(value) for name, value in (values | {"low": low, "high": high}).items()}
    return numbers | {"verdict": str(change.verdict)}
