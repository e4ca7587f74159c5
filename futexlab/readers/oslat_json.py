"""A thread in oslat's JSON.

A bin is named after its upper edge, and the last one also holds the overflows. Versions without
``-W`` round each latency up to that edge. If ``-W`` is no multiple of 1000, the names have
decimals, and the extremes are in nanoseconds.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from futexlab.model.distribution import Distribution
from futexlab.model.reading import ReadError
from futexlab.model.series import Observed
from futexlab.readers import rt_tests

WIDE_NOTE = "the mean and the quantiles are of samples rounded down to bins of {:g} us"
BIAS = re.compile(r"\s(-[qsz]*B|--bias)")


def bin_width(command: str) -> float | None:
    """In microseconds, if it is not the default."""
    width = rt_tests.whole_option(command, "W", "bucket-width")
    return width / 1000 if width and width != 1000 else None


def observe(
    bins: Mapping[float, int], width: float | None, least: float, mean: float | None, most: float
) -> Observed:
    """All figures are in microseconds. ``width`` is ``None`` for the default.

    ``mean`` is oslat's own, which is that of the bins' names.
    """
    edges = Distribution(list(bins), list(bins.values()))
    extremes = rt_tests.from_extremes(edges.n, least, mean, most)
    if not edges.n:
        return extremes
    counts = edges.counts.tolist()
    is_rounded_up = width is None and edges.values[0] == least
    floors = edges.values if is_rounded_up else (edges.values - (width or 1)).round(3)
    if not is_rounded_up and not floors[0] <= least < edges.values[0]:
        return extremes
    if floors[-1] > most:
        raise ReadError(f"the histogram is damaged: it has bins beyond its maximum of {most:g}")
    values = floors.clip(least).tolist()
    if mean is not None and not is_rounded_up:
        mean -= 1
    if most > edges.values[-1] or (most == edges.values[-1] and not is_rounded_up):
        low, high = Distribution(values, counts), Distribution([*values[:-1], most], counts)
        return Observed(low, high, mean, counts[-1], {0: least, 1: most})
    # One sample of the last bin is the maximum.
    return Observed.exactly(Distribution([*values, most], [*counts[:-1], counts[-1] - 1, 1]))
