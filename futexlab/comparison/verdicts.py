"""Verdicts on every statistic of every pair of series, as one family of comparisons."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from futexlab.comparison.statistics import LEAST_REPETITIONS, Change, Rule, judge
from futexlab.model.series import Observed, Series
from futexlab.model.units import more_is_better

QUANTILES = {"p50": 0.5, "p99": 0.99, "p999": 0.999, "max": 1.0}


@dataclass(frozen=True)
class Settings:
    tolerance: float = 0.03
    confidence: float = 0.95
    """The chance that all of a report's intervals hold their true changes at once."""
    higher_is_better: tuple[str, ...] = ()
    """Further metrics of which more is better."""


@dataclass(frozen=True)
class Pair:
    """The same series on both sides, in one unit."""

    base: Series
    new: Series

    @property
    def repetitions(self) -> tuple[list[Observed], list[Observed]]:
        base, new = ([run for run in s.runs.values() if run.n] for s in (self.base, self.new))
        return base, new

    @property
    def can_be_judged(self) -> bool:
        return min(map(len, self.repetitions)) >= LEAST_REPETITIONS

    def statistics(self) -> dict[str, float | None]:
        """The mean stands in where a tool kept no median."""
        runs = [run for side in self.repetitions for run in side]
        if any(run.low.is_loop for run in runs):
            return {"mean": None}
        has_median = all(run.low is run.high or run.quantile(0.5) is not None for run in runs)
        return {**QUANTILES} if has_median else {"mean": None, **QUANTILES}


@dataclass(frozen=True)
class Judged:
    pair: Pair
    more_is_better: bool
    changes: dict[str, Change]
    """By the statistic's name."""


def family_size(pairs: Sequence[Pair]) -> int:
    return sum(len(pair.statistics()) for pair in pairs if pair.can_be_judged)


def judge_all(pairs: Sequence[Pair], settings: Settings) -> list[Judged]:
    family = family_size(pairs)
    return [judge_pair(pair, settings, family) for pair in pairs]


def judge_pair(pair: Pair, settings: Settings, family: int) -> Judged:
    """Bonferroni's correction, unlike Holm's, gives intervals, and "same" needs those."""
    metric = pair.base.key.metric
    named = metric.casefold() in (name.casefold() for name in settings.higher_is_better)
    rule = Rule(
        risk=(1 - settings.confidence) / max(family, 1),
        tolerance=settings.tolerance,
        more_is_better=named or more_is_better(metric, pair.base.unit),
        resolution=max(pair.base.resolution, pair.new.resolution),
    )
    base, new = pair.repetitions
    changes = {name: judge(base, new, q, rule) for name, q in pair.statistics().items()}
    return Judged(pair, rule.more_is_better, changes)
