"""Trends as pictures: a few in full, and all of them as sparklines."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from matplotlib.ticker import FuncFormatter, MaxNLocator

from futexlab.experiments.plots import PALETTE
from futexlab.model.findings import Figure
from futexlab.model.numbers import readable
from futexlab.nightly.state import Night
from futexlab.nightly.trends import Measure, Point, Trends

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_LINE, _FLAG, _BASELINE = PALETTE[4], PALETTE[5], PALETTE[0]
_PANELS, _COLUMNS = 6, 3
_WIDTH, _HEIGHT, _MARGIN = 120, 26, 3
# An axis spans at least this share of its values, or a change of nothing would look like a cliff.
_LEAST_SPAN = 0.1


@dataclass(frozen=True)
class BoardTrends:
    nights: list[Night]
    trends: Trends
    flagged: Mapping[tuple[object, ...], set[int]]
    """For a series and a statistic, the places of the nights on which it was worse."""
    baseline: Mapping[Measure, float]

    def flags(self, measure: Measure) -> set[int]:
        return self.flagged.get(measure[:2], set()) & self.trends[measure].keys()

    def change(self, measure: Measure) -> float | None:
        """Of the latest figure against the baseline's."""
        points, base = self.trends[measure], self.baseline.get(measure)
        return points[max(points)].value / base - 1 if base else None


@dataclass(frozen=True)
class Sparkline:
    path: str
    flags: list[tuple[int, int]]


def figure(key: str, board: BoardTrends) -> Figure | None:
    chosen = _most_telling(board)
    if not chosen:
        return None
    columns = min(len(chosen), _COLUMNS)
    rows = math.ceil(len(chosen) / columns)

    def draw(canvas: Canvas) -> None:
        for number, measure in enumerate(chosen, 1):
            _panel(canvas.add_subplot(rows, columns, number), board, measure)

    note = (
        "Series that were flagged come first, then those whose median has moved most. The line "
        "joins the geometric means of each night's repetitions, and the bars span their range. "
        "A cross marks a verdict of worse, and the broken line is the baseline."
    )
    return Figure(key, "Trends", "", draw, note, (max(3.6 * columns, 7.2), 2.4 * rows))


def sparkline(board: BoardTrends, measure: Measure) -> Sparkline:
    points = board.trends[measure]
    low, high = _limits([point.value for point in points.values()])
    step = (_WIDTH - 2 * _MARGIN) / max(len(board.nights) - 1, 1)

    def at(place: int) -> tuple[int, int]:
        height = (points[place].value - low) / (high - low) * (_HEIGHT - 2 * _MARGIN)
        return round(_MARGIN + place * step), round(_HEIGHT - _MARGIN - height)

    moves = (
        ("L{} {}" if place - 1 in points else "M{} {}h0").format(*at(place)) for place in points
    )
    return Sparkline("".join(moves), [at(place) for place in sorted(board.flags(measure))])


def _most_telling(board: BoardTrends) -> list[Measure]:
    """One statistic of a series, and the steadiest of those that were flagged."""

    def rank(measure: Measure) -> tuple[int, bool, bool, float]:
        # By the gap between two nights' ranges, so that a series does not lead by its noise.
        values, least, most = zip(*board.trends[measure].values(), strict=True)
        moved = (max(least) - min(most)) / (max(values) or 1)
        is_tail = measure.statistic not in ("p50", "mean")
        is_probe = measure.series.case.startswith("empty")
        return -max(board.flags(measure), default=-1), is_tail, is_probe, -moved

    chosen: dict[object, Measure] = {}
    for measure in sorted(board.trends, key=rank):
        chosen.setdefault(measure.series, measure)
    return list(chosen.values())[:_PANELS]


def _panel(ax: Axes, board: BoardTrends, measure: Measure) -> None:
    points, places = board.trends[measure], range(len(board.nights))
    values, least, most = zip(*(points.get(p, Point(*[math.nan] * 3)) for p in places), strict=True)
    ax.vlines(places, least, most, color=_LINE, alpha=0.35, linewidth=2)
    ax.plot(places, values, color=_LINE, marker="o", markersize=3)
    flags = sorted(board.flags(measure))
    ax.plot(flags, [values[p] for p in flags], "X", color=_FLAG, markersize=8)
    shown = [bound for point in points.values() for bound in point]
    if measure in board.baseline:
        ax.axhline(board.baseline[measure], color=_BASELINE, linestyle="--", linewidth=0.8)
        shown.append(board.baseline[measure])
    low, high = _limits(shown)
    ax.set_ylim(low - (high - low) / 10, high + (high - low) / 10)
    ax.set_xlim(-0.5, len(places) - 0.5)
    dates = [f"{night.started.astimezone():%m-%d}" for night in board.nights]
    if len(set(dates)) <= len(dates) / 2:
        dates = [night.started.astimezone().strftime("%m-%d\n%H:%M") for night in board.nights]
    ticks = places[:: -math.ceil(len(places) / 5)]
    ax.set_xticks(ticks, [dates[place] for place in ticks])
    ax.yaxis.set_major_locator(MaxNLocator(5))
    ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: readable(value)))
    ax.set_ylabel(f"{measure.statistic.replace('p999', 'p99.9')}, {measure.unit}")
    ax.set_title(textwrap.fill(str(measure.series), 42, break_on_hyphens=False), size=8.5)


def _limits(values: list[float]) -> tuple[float, float]:
    middle = (min(values) + max(values)) / 2
    reach = max(max(values) - middle, abs(middle) * _LEAST_SPAN / 2) or 1
    return middle - reach, middle + reach
