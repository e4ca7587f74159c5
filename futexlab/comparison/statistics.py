"""The change in one statistic, with an interval that comes from repetitions."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from statistics import fmean, median
from typing import NamedTuple

from scipy.special import stdtrit

from futexlab.model.distribution import nearest_rank
from futexlab.model.series import Observed

LEAST_REPETITIONS = 2
# Sample sizes further apart than this give maxima that differ for that reason alone.
_UNEQUAL_SIZES = 1.5
_ROUNDING = 1e-9


class Outcome(StrEnum):
    WORSE = "worse"
    BETTER = "better"
    SAME = "same"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Rule:
    risk: float
    """The chance that this one interval misses the true change."""
    tolerance: float
    more_is_better: bool = False
    resolution: float = 0


@dataclass(frozen=True)
class Change:
    """Changes are relative: 0.1 is 10% more. What is unknown is ``None``."""

    base: float | None
    new: float | None
    change: float | None
    interval: tuple[float, float] | None
    verdict: Outcome
    reason: str = ""


@dataclass(frozen=True)
class _Side:
    """One statistic in each repetition. ``low`` and ``high`` differ where it is only bounded."""

    low: list[float]
    high: list[float]
    neighbours: list[tuple[float, float, float]]
    """Samples just below, at and just above it, if they are to widen the interval."""


class _Values(NamedTuple):
    """One side, on the scale on which the interval is worked out."""

    values: list[float]
    least_variance: float


def judge(base: Sequence[Observed], new: Sequence[Observed], q: float | None, rule: Rule) -> Change:
    """Compare the ``q`` quantile, or with ``None`` the mean, between two sets of repetitions."""
    change = _judge(base, new, (q, q), rule)
    sizes = [median(run.n for run in side) for side in (base, new)]
    is_extreme = q is not None and nearest_rank(q, int(min(sizes))) == int(min(sizes))
    if not is_extreme or max(sizes) <= _UNEQUAL_SIZES * min(sizes) or change.interval is None:
        return change
    # More samples reach further into the tail. Ask again with the quantile of the larger side
    # that is the median maximum of a sample as small as the other.
    matching = 0.5 ** (1 / min(sizes))
    levels = (matching, q) if sizes[0] > sizes[1] else (q, matching)
    if _judge(base, new, levels, rule).verdict == change.verdict:
        return change
    reason = "the sample sizes differ"
    return Change(change.base, change.new, change.change, None, Outcome.INCONCLUSIVE, reason)


def _judge(
    base_runs: Sequence[Observed],
    new_runs: Sequence[Observed],
    levels: tuple[float | None, float | None],
    rule: Rule,
) -> Change:
    counts = len(base_runs), len(new_runs)
    # With so few repetitions that chance alone could put all of one side above the other,
    # they may also agree with one another by chance, and their spread is not trusted alone.
    are_few = 2 / math.comb(sum(counts), counts[0]) > rule.risk
    base, new = _side(base_runs, levels[0], are_few), _side(new_runs, levels[1], are_few)
    by_ratio = min(base.low + new.low + [n[0] for n in base.neighbours + new.neighbours]) > 0
    before, after = _centre(base, by_ratio), _centre(new, by_ratio)
    change = None if before is None or after is None else _relative(after - before, before)

    def undecided(reason: str, interval: tuple[float, float] | None = None) -> Change:
        return Change(before, after, change, interval, Outcome.INCONCLUSIVE, reason)

    if min(counts) < LEAST_REPETITIONS:
        return undecided("too few repetitions")
    if not all(map(math.isfinite, base.low + base.high + new.low + new.high)):
        return undecided("the value is unknown")
    # Each end takes the bounds, and the neighbouring samples, that speak most against it.
    ends = _ratio_interval if by_ratio else _difference_interval
    low = ends(_leaning(base, True, by_ratio), _leaning(new, False, by_ratio), rule)[0]
    high = ends(_leaning(base, False, by_ratio), _leaning(new, True, by_ratio), rule)[1]
    verdict = _verdict(change, low, high, rule)
    if verdict is not Outcome.INCONCLUSIVE:
        return Change(before, after, change, (low, high), verdict)
    if change is None:
        return undecided("only bounds are known", (low, high))
    is_coarse = rule.resolution > rule.tolerance * abs(before or 0)
    return undecided("the tool's steps exceed the tolerance" if is_coarse else "", (low, high))


def _verdict(change: float | None, low: float, high: float, rule: Rule) -> Outcome:
    tolerance = rule.tolerance + _ROUNDING
    if -tolerance <= low and high <= tolerance:
        return Outcome.SAME
    rose = low > _ROUNDING and (low if change is None else change) > tolerance
    fell = high < -_ROUNDING and (high if change is None else change) < -tolerance
    if rose or fell:
        return Outcome.BETTER if rose == rule.more_is_better else Outcome.WORSE
    return Outcome.INCONCLUSIVE


def _side(runs: Sequence[Observed], q: float | None, with_neighbours: bool) -> _Side:
    unknown = (-math.inf, math.inf)
    if q is None:
        bounds = [unknown if run.mean is None else (run.mean, run.mean) for run in runs]
    else:
        bounds = [run.bounds(q) or unknown for run in runs]
    found = [_neighbours(run, q) for run in runs] if with_neighbours and q is not None else []
    return _Side([b[0] for b in bounds], [b[1] for b in bounds], list(filter(None, found)))


def neighbouring_ranks(q: float, n: int) -> tuple[int, int]:
    """The ranks one standard deviation below and above the quantile's, as far as there are any."""
    rank, reach = nearest_rank(q, n), max(1, round(math.sqrt(n * q * (1 - q))))
    return max(1, rank - reach), min(n, rank + reach)


def _neighbours(run: Observed, q: float) -> tuple[float, float, float] | None:
    first, last = neighbouring_ranks(q, run.n)
    below, at, above = (run.low.at_rank(r) for r in (first, nearest_rank(q, run.n), last))
    if below is None or at is None or above is None or not math.isfinite(below):
        return None
    # Nothing is known beyond the largest sample, so assume as long a step as up to it.
    return below, at, 2 * at - below if nearest_rank(q, run.n) == last else above


def _leaning(side: _Side, upwards: bool, by_ratio: bool) -> _Values:
    """The side at its highest or lowest, and how far sampling alone could move it that way."""
    scale: Callable[[float], float] = math.log if by_ratio else float
    steps = [
        scale(above) - scale(at) if upwards else scale(at) - scale(below)
        for below, at, above in side.neighbours
    ]
    values = [scale(value) for value in (side.high if upwards else side.low)]
    return _Values(values, fmean([step * step for step in steps] or [0]))


def _centre(side: _Side, by_ratio: bool) -> float | None:
    if side.low != side.high:
        return None
    if len(set(side.low)) == 1:
        return side.low[0]
    return math.exp(fmean(map(math.log, side.low))) if by_ratio else fmean(side.low)


def _ratio_interval(base: _Values, new: _Values, rule: Rule) -> tuple[float, float]:
    """Latencies vary by factors, so that their logarithms are the closer to normal."""
    difference, margin = _welch(base, new, rule.risk)
    smaller = math.exp(min(fmean(base.values), fmean(new.values)))
    margin = max(margin, math.log1p(rule.resolution / smaller))
    high = difference + margin
    return math.expm1(min(difference - margin, 700)), math.expm1(high) if high < 700 else math.inf


def _difference_interval(base: _Values, new: _Values, rule: Rule) -> tuple[float, float]:
    """For values that reach zero: the difference's interval, as a share of the base's mean."""
    difference, margin = _welch(base, new, rule.risk)
    margin, mean = max(margin, rule.resolution), fmean(base.values)
    return _relative(difference - margin, mean), _relative(difference + margin, mean)


def _welch(base: _Values, new: _Values, risk: float) -> tuple[float, float]:
    """The difference of two means, and the half-width of Welch's interval for it."""
    sides = base.values, new.values
    means = [fmean(side) for side in sides]
    squared_errors = []
    for (side, least_variance), mean in zip((base, new), means, strict=True):
        variance = math.fsum((value - mean) ** 2 for value in side) / (len(side) - 1)
        squared_errors.append(max(variance, least_variance) / len(side))
    total = sum(squared_errors)
    if total == 0:
        return means[1] - means[0], 0
    shares = zip(squared_errors, sides, strict=True)
    freedom = 1 / sum((error / total) ** 2 / (len(side) - 1) for error, side in shares)
    return means[1] - means[0], -float(stdtrit(freedom, risk / 2)) * math.sqrt(total)


def _relative(difference: float, base: float) -> float:
    if difference == 0:
        return 0.0
    return difference / abs(base) if base else math.copysign(math.inf, difference)
