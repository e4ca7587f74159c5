"""Verdicts that hold although repetitions are added until there is one.

Each look at a comparison gets half the risk of the look before, so that any number of them stay
within its share. The ends, all steps together, and the confirmation each have the user's risk.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import StrEnum

from futexlab.comparison.statistics import Change, Outcome
from futexlab.comparison.verdicts import Judged, Pair, Settings, judge_pair
from futexlab.errors import FutexlabError
from futexlab.model.series import Series

CLEAR = 1 / 3
"""A commit has left an end if it is surely this share of the ends' difference away from it."""
NOTABLE = 1 / 10
"""The share from which the doing of other commits is told, even within the tolerance."""
DIFFERENT = (Outcome.WORSE, Outcome.BETTER)


class Verdict(StrEnum):
    """Good and bad mean like GOOD and like BAD, also where BAD is the better."""

    GOOD = "good"
    BAD = "bad"
    INCONCLUSIVE = "inconclusive"
    SKIPPED = "skipped"


def compared(base: Series, new: Series, settings: Settings, look: int, shares: int = 1) -> Judged:
    """``shares`` is among how many such comparisons the risk is divided."""
    pair = Pair(base, new)
    risk = (1 - settings.confidence) / 2 ** (look + 1)
    return judge_pair(pair, replace(settings, confidence=1 - risk), shares * len(pair.statistics()))


def of_interest(ends: Judged, statistic: str | None) -> dict[str, Change]:
    """The steadiest first."""
    if statistic and statistic not in ends.changes:
        key, known = ends.pair.base.key, ", ".join(ends.changes)
        raise FutexlabError(f"{key} has no {statistic}. --statistic takes {known}")
    return {statistic: ends.changes[statistic]} if statistic else ends.changes


def is_settled(changes: dict[str, Change]) -> bool:
    """Whether more repetitions could not make :func:`to_follow` choose another."""
    open_or_worse = (Outcome.INCONCLUSIVE, Outcome.WORSE)
    first = next((c.verdict for c in changes.values() if c.verdict in open_or_worse), None)
    return first is not Outcome.INCONCLUSIVE


def to_follow(changes: dict[str, Change]) -> str | None:
    """The steadiest statistic that is worse, or else the steadiest that is better."""
    return next((n for v in DIFFERENT for n, c in changes.items() if c.verdict is v), None)


@dataclass(frozen=True)
class Gap:
    """How far one commit lies beyond another, in shares of the way from GOOD to BAD."""

    judged: Judged
    change: Change
    share: float
    least: float
    most: float

    @property
    def is_notable(self) -> bool:
        return self.change.verdict in DIFFERENT or self.least > NOTABLE or self.most < -NOTABLE


@dataclass(frozen=True)
class Scale:
    """The way from GOOD to BAD, in the statistic that is followed."""

    statistic: str
    ends: Change

    def gap(self, judged: Judged) -> Gap:
        change = judged.changes[self.statistic]
        if change.base is None or change.new is None:
            return Gap(judged, change, math.nan, -math.inf, math.inf)
        assert self.ends.base is not None and self.ends.new is not None
        way, moved = self.ends.new - self.ends.base, change.new - change.base
        low, high = change.interval or (-math.inf, math.inf)
        if change.base:
            low, high = low * abs(change.base), high * abs(change.base)
        else:
            # From zero, an interval keeps only its signs.
            low, high = min(low, moved), max(high, moved)
        return Gap(judged, change, moved / way, *sorted((low / way, high / way)))


def verdict_of(from_good: Gap, to_bad: Gap) -> Verdict:
    """One that has left both ends has a part of the change on either side. It goes to the nearer,
    so that the search follows the larger part."""
    left_good, left_bad = from_good.least > CLEAR, to_bad.least > CLEAR
    if left_good and left_bad:
        return Verdict.BAD if from_good.share >= to_bad.share else Verdict.GOOD
    return Verdict.BAD if left_good else Verdict.GOOD if left_bad else Verdict.INCONCLUSIVE
