"""From the figures that a tool prints to what is known of its samples."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from futexlab.model.distribution import Distribution
from futexlab.model.reading import ReadError
from futexlab.model.series import Observed
from futexlab.readers import rt_tests

NOTHING = Observed.exactly(Distribution())


class Bucket(NamedTuple):
    """``n`` samples from ``low`` to ``high``, both included."""

    low: float
    high: float
    n: int


class Status(NamedTuple):
    """A thread's running figures. A live log has millions, and only the last are kept."""

    n: int = 0
    least: float = 0
    mean: float = 0
    most: float = 0

    def observed(self) -> Observed:
        return from_extremes(*self)

    def can_become(self, later: Status) -> bool:
        has_widened = later.least <= self.least and later.most >= self.most
        return not self.n or (later.n >= self.n and has_widened)


def from_extremes(n: int, least: float, mean: float | None, most: float) -> Observed:
    """Without samples the figures are placeholders, and are dropped."""
    observed = rt_tests.from_extremes(n, least, mean, most)
    if n and mean is not None and not least - 1 <= mean <= most + 1:
        raise ReadError(f"it is damaged: a mean of {mean:g} lies outside {least:g} to {most:g}")
    return observed


def from_buckets(
    buckets: Iterable[Bucket],
    least: float | None,
    mean: float | None,
    most: float | None,
    overflows: int = 0,
) -> Observed:
    """The buckets hold all samples, overflows too. The stated extremes must fit them."""
    filled = [bucket for bucket in buckets if bucket.n]
    if not filled:
        return NOTHING
    floor = -math.inf if least is None else least
    ceiling = math.inf if most is None else most
    if sum(bucket.n for bucket in filled) >= rt_tests.MOST_SAMPLES:
        raise ReadError("the histogram's counts are impossible")
    if floor > ceiling or not fits(filled, least, most):
        raise ReadError(
            "the histogram is truncated or damaged: its buckets span "
            f"{min(b.low for b in filled):g} to {max(b.high for b in filled):g}, "
            f"but it states {floor:g} to {ceiling:g}"
        )
    counts = [bucket.n for bucket in filled]
    low = Distribution([max(bucket.low, floor) for bucket in filled], counts)
    high = Distribution([min(bucket.high, ceiling) for bucket in filled], counts)
    if low == high and not overflows:
        return Observed.exactly(low)
    stated = {q: value for q, value in ((0.0, least), (1.0, most)) if value is not None}
    return Observed(low, high, mean, overflows, stated)


def fits(buckets: Sequence[Bucket], least: float | None, most: float | None) -> bool:
    """Whether the least and the greatest of these samples can be as stated."""
    lows = [bucket.low for bucket in buckets if bucket.n]
    highs = [bucket.high for bucket in buckets if bucket.n]
    if not lows:
        return False
    low_fits = least is None or min(lows) <= least <= min(highs)
    return low_fits and (most is None or max(lows) <= most <= max(highs))
