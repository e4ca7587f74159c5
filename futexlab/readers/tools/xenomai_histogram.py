"""The histograms of Xenomai's ``latency``.

They count the latencies' absolute values, and their last bucket takes all that are too large.
Where that leaves the values in doubt, only the number of samples is used.
"""

from __future__ import annotations

import math

from futexlab.model.reading import ReadError
from futexlab.model.series import Observed
from futexlab.readers.tools.figures import Bucket, fits, from_buckets, from_extremes

_NANOSECONDS = 1000
# The default sizes of the histogram, 100 to 300, are multiples of this, as the usual -H are.
_ROUND_SIZE = 100


def from_rows(
    counts: dict[int, int], n: int, least: float, mean: float | None, most: float, notes: list[str]
) -> Observed:
    """The ``HSD`` rows number their buckets, and do not say whether ``-B`` changed their width."""
    if not counts:
        return from_extremes(n, least, mean, most)
    if sum(counts.values()) > n:
        raise ReadError(f"Xenomai's histogram is damaged: it holds more than its {n:,} samples")
    buckets = [_bucket(index * _NANOSECONDS, _NANOSECONDS, c) for index, c in counts.items()]
    may_overflow = (max(counts) + 1) % _ROUND_SIZE == 0
    return _observe(sorted(buckets), may_overflow, n, least, mean, most, notes)


def from_plot(
    points: list[tuple[float, int]], least: float, mean: float | None, most: float, notes: list[str]
) -> Observed:
    """Each bucket's middle, with one more than its count, between two points for the edges."""
    if len(points) >= 3:
        (start, _), *middles, (end, _) = points
        width = round((end - start) * _NANOSECONDS / len(middles))
        is_even = math.isclose((middles[0][0] - start) * 2 * _NANOSECONDS, width, abs_tol=1)
        if (
            is_even
            and width > 0
            and points[0][1] == points[-1][1] == 1 <= min(n for _, n in points)
        ):
            first = round(start * _NANOSECONDS)
            buckets = [_bucket(first + i * width, width, n - 1) for i, (_, n) in enumerate(middles)]
            n = sum(bucket.n for bucket in buckets)
            return _observe(buckets, True, n, least, mean, most, notes)
    raise ReadError("Xenomai's histogram for gnuplot is truncated or damaged")


def _bucket(start: int, width: int, n: int) -> Bucket:
    return Bucket(start / _NANOSECONDS, (start + width - 1) / _NANOSECONDS, n)


def _observe(
    buckets: list[Bucket],
    may_overflow: bool,
    n: int,
    least: float,
    mean: float | None,
    most: float,
    notes: list[str],
) -> Observed:
    overflows = buckets[-1].n if may_overflow and most > buckets[-1].high else 0
    if overflows:
        buckets[-1] = buckets[-1]._replace(high=most)
    if least < 0:
        doubt = "it counts negative latencies as positive"
    elif sum(bucket.n for bucket in buckets) < n:
        doubt = "some of its rows are missing"
    elif not fits(buckets, least, most) or not _fits_mean(buckets, n, mean):
        doubt = "it does not fit the closing line, as happens with -B"
    else:
        return from_buckets(buckets, least, mean, most, overflows)
    notes.append(f"the histogram gives only n, because {doubt}")
    return from_extremes(n, least, mean, most)


def _fits_mean(buckets: list[Bucket], n: int, mean: float | None) -> bool:
    """The tool's mean can be a tenth off in a short run, for it counts one second too few."""
    if mean is None:
        return True
    low = sum(bucket.low * bucket.n for bucket in buckets)
    high = sum(bucket.high * bucket.n for bucket in buckets)
    return low * 0.85 <= mean * n <= high * 1.15
