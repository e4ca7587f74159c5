"""A whole comparison, and its form for programs."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from futexlab.comparison.sides import Difference, Matching, Side, differences, match, open_side
from futexlab.comparison.statistics import Outcome
from futexlab.comparison.verdicts import Judged, Settings, family_size, judge_all
from futexlab.model.numbers import exact
from futexlab.readers import Hints

FORMAT = 1


class Status(IntEnum):
    """The exit status of ``futexlab compare``."""

    NO_REGRESSION = 0
    REGRESSION = 1
    CANNOT_COMPARE = 2
    TOO_FEW_REPETITIONS = 3


@dataclass(frozen=True)
class Comparison:
    base: Side
    new: Side
    settings: Settings
    matching: Matching
    judged: list[Judged]
    differences: list[Difference]

    @property
    def family(self) -> int:
        return family_size(self.matching.pairs)

    @property
    def tally(self) -> dict[Outcome, int]:
        found = Counter(c.verdict for judged in self.judged for c in judged.changes.values())
        return {outcome: found[outcome] for outcome in Outcome}

    @property
    def status(self) -> Status:
        if self.tally[Outcome.WORSE]:
            return Status.REGRESSION
        return Status.NO_REGRESSION if self.family else Status.TOO_FEW_REPETITIONS

    @property
    def warnings(self) -> list[str]:
        found = []
        for side in (self.base, self.new):
            notes = (f"{s.key.metric}: {note}" for s in side.series for note in s.notes)
            found += [f"{side.name}: {text}" for text in (*side.source.warnings, *notes)]
        unjudged = sum(not pair.can_be_judged for pair in self.matching.pairs)
        if unjudged and self.family:
            found.append(f"{unjudged} series have a single repetition on a side, and no verdict")
        if alone := len(self.matching.only_base) + len(self.matching.only_new):
            found.append(f"{alone} series are on one side only, and may hide a regression")
        return list(dict.fromkeys(found))

    def rows(self) -> list[dict[str, Any]]:
        """One for each statistic of each series. Unknown and infinite figures are ``None``."""
        rows = []
        for judged in self.judged:
            pair = judged.pair
            base_runs, new_runs = pair.repetitions
            for statistic, change in judged.changes.items():
                low, high = change.interval or (None, None)
                rows.append(
                    {
                        **pair.base.key._asdict(),
                        "new_variant": pair.new.key.variant,
                        "unit": pair.base.unit,
                        "statistic": statistic,
                        "base_runs": len(base_runs),
                        "new_runs": len(new_runs),
                        "base": exact(change.base),
                        "new": exact(change.new),
                        "change": exact(change.change),
                        "low": exact(low),
                        "high": exact(high),
                        "verdict": str(change.verdict),
                        "reason": change.reason,
                        "higher_is_better": judged.more_is_better,
                    }
                )
        return rows

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "base": self.base.name,
            "new": self.new.name,
            "status": int(self.status),
            "tolerance": exact(self.settings.tolerance),
            "confidence": exact(self.settings.confidence),
            "corrected_for": self.family,
            "comparisons": self.rows(),
            "differences": [difference._asdict() for difference in self.differences],
            "only_in_base": [key._asdict() for key in self.matching.only_base],
            "only_in_new": [key._asdict() for key in self.matching.only_new],
            "warnings": self.warnings,
        }


def compare(base: str, new: str, settings: Settings, hints: Hints) -> Comparison:
    before, after = open_side(base, hints), open_side(new, hints)
    matching = match(before, after)
    judged = judge_all(matching.pairs, settings)
    return Comparison(before, after, settings, matching, judged, differences(before, after))
