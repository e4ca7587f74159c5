"""One paper's values beside ours: a row for each figure of each claim."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from futexlab.experiments.bands import short
from futexlab.model.findings import Claim, Figure, Value, Verdict
from futexlab.report.figures import LETTER, NARROW, axes_at
from futexlab.report.verdicts import Ledger

TIMES = "\N{MULTIPLICATION SIGN}"
REACH = 10
"""The axis ends at so many times the paper's value, and at that fraction of it."""
_TICKS = {0.1: "0.1", 0.3: "0.3", 1: "1", 3: "3", 10: "10"}
_LOOKS: dict[Verdict, dict[str, Any]] = {
    Verdict.REPRODUCED: {"marker": "o", "color": "#0b6b45"},
    Verdict.BETTER: {"marker": "D", "color": "#0a5ca8", "markersize": 5},
    Verdict.NOT_REPRODUCED: {"marker": "X", "color": "#a32a12", "markersize": 7},
    Verdict.INCONCLUSIVE: {"marker": "s", "color": "#8a6100", "fillstyle": "left"},
    Verdict.NOT_DECIDABLE: {"marker": "o", "color": "#6b7480", "markerfacecolor": "white"},
}
_BAND, _UNUSED_BAND, _INK = "#c4e5d3", "#e4e7ea", "#1b1f24"
# Lengths are in points.
_SIZE, _LINE, _AXIS = 8.5, 11.5, 30


@dataclass(frozen=True)
class _Layout:
    """Where the columns begin. Those of figures end there instead."""

    width: float
    names: float
    """The width for a name."""
    axis: tuple[float, float]
    published: float
    ours: float
    legend_columns: int
    is_stacked: bool
    """Whether a name has a line of its own, above its figures."""

    @property
    def head(self) -> float:
        return _AXIS + 13 * math.ceil((len(_LOOKS) + 2) / self.legend_columns)


_WIDE = _Layout(780, 305, (320, 550), 612, 668, 7, is_stacked=False)
_NARROW = _Layout(NARROW, NARROW - 8, (14, 150), 211, NARROW - 2, 2, is_stacked=True)


@dataclass(frozen=True)
class _Row:
    """A claim's heading, or one of its values."""

    claim: Claim
    value: Value | None
    lines: list[str]
    height: float


def reference(value: Value) -> float | None:
    """The paper's figure, or else the test's limit, or the middle between two.

    Nothing can be scaled by a published zero, so a limit beside it takes its place too.
    """
    limits = [end for end in value.accepted if end is not None]
    if value.published or not limits:
        return value.published
    return math.sqrt(math.prod(limits)) if len(limits) > 1 and min(limits) > 0 else limits[-1]


def place(figure: float, base: float) -> float:
    """``figure`` over ``base``, or the end of the axis beyond which that lies."""
    if figure == base:
        return 1
    if base <= 0:
        return REACH if figure > base else 1 / REACH
    return min(max(figure / base, 1 / REACH), REACH)


def figure_text(value: Value, figure: float | None) -> str:
    return short(figure) + (TIMES if value.is_ratio and figure is not None else "")


def paper_figure(ledger: Ledger, unit: str, *, narrow: bool) -> Figure | None:
    """A row names what it was measured in, unless it is a ratio of figures in ``unit``."""
    layout = _NARROW if narrow else _WIDE
    rows = [row for _, claim in ledger.entries for row in _rows(claim, unit, layout)]
    if not rows:
        return None
    note = (
        "Each mark is our value divided by the paper's. Where it has no figure to divide by, the "
        "test's limit stands in for it, with ≤, ≥ or ≈. An arrow means off the scale. A value "
        f"with {TIMES} is a ratio of two figures."
    )
    if rest := len(ledger.entries) - sum(row.value is None for row in rows):
        note += f" Without a figure of ours, and so in the ledger alone: {rest} of the claims."
    height = layout.head + sum(row.height for row in rows) + _AXIS
    return Figure(
        ledger.key or "unnamed",
        f"{ledger.name}: the paper's values beside ours",
        f"ratio to the paper's value, from {unit} unless a row says otherwise",
        partial(_draw, rows, layout),
        note,
        (layout.width / 72, height / 72),
    )


def _rows(claim: Claim, unit: str, layout: _Layout) -> list[_Row]:
    rows = []
    for value in claim.values:
        if value.ours is not None and not math.isnan(value.ours) and reference(value) is not None:
            is_plain = value.is_ratio and value.measured_in == unit
            name = value.name if is_plain else f"{value.name} ({value.measured_in})"
            lines = textwrap.wrap(name, int(layout.names / (LETTER * _SIZE)))
            rows.append(_Row(claim, value, lines, _LINE * (len(lines) + layout.is_stacked) + 2.5))
    bold_letters = int((layout.width - 6) / (1.15 * LETTER * _SIZE))
    lines = textwrap.wrap(f"{claim.key} ({claim.where}): {claim.verdict}", bold_letters)
    return [_Row(claim, None, lines, _LINE * len(lines) + 6), *rows] if rows else []


def _draw(rows: Sequence[_Row], layout: _Layout, canvas: Canvas) -> None:
    height = sum(row.height for row in rows)
    ax = axes_at(canvas, 0, layout.head, layout.width, height)
    ax.set(xlim=(0, layout.width), ylim=(height, 0), autoscale_on=False)
    ax.set_axis_off()
    for y, caption in ((-7, -19), (height + 8, height + 20)):
        for tick, label in _TICKS.items():
            _text(ax, _x(tick, layout), y, label, ha="center")
        _text(ax, _x(1, layout), caption, "ours ÷ paper's", ha="center")
    _text(ax, layout.published, -7, "paper", ha="right")
    _text(ax, layout.ours, -7, "ours", ha="right")
    top, middles = 0.0, []
    for row in rows:
        if row.value is None:
            wash: dict[str, Any] = {"color": "#f0f2f5", "linewidth": 0, "zorder": 0}
            ax.fill_between((0, layout.width), top + 2, top + row.height - 1, **wash)
            colour = _look(row.claim.verdict)["color"]
            for number, line in enumerate(row.lines):
                _text(ax, 3, top + 3.5 + _LINE * (number + 0.5), line, weight="bold", color=colour)
        else:
            for number, line in enumerate(row.lines):
                _text(ax, 6, top + 1 + _LINE * (number + 0.5), line)
            below = row.height - _LINE / 2 - 1.5 if layout.is_stacked else row.height / 2
            middles.append((top + below, _LINE / 2 if layout.is_stacked else row.height / 2))
            _mark(ax, row.value, top + below, layout)
        top += row.height
    for tick in _TICKS:
        starts, ends = ([y + side * half for y, half in middles] for side in (-1, 1))
        colour = _INK if tick == 1 else "#d8dde3"
        ax.vlines([_x(tick, layout)] * len(starts), starts, ends, colour, linewidth=0.7, zorder=2)
    _legend(canvas, layout)


def _mark(ax: Axes, value: Value, y: float, layout: _Layout) -> None:
    base, look = reference(value), _look(value.verdict)
    assert base is not None and value.ours is not None

    def x(figure: float) -> float:
        return _x(place(figure, base), layout)

    low, high = value.accepted
    start, end = x(-math.inf if low is None else low), x(math.inf if high is None else high)
    undecided = value.verdict == Verdict.NOT_DECIDABLE
    band: dict[str, Any] = {"linewidth": 8, "solid_capstyle": "butt", "zorder": 1}
    ax.plot((start - 1, end + 1), (y, y), color=_UNUSED_BAND if undecided else _BAND, **band)
    if value.redrawn and value.redrawn[0] != value.redrawn[1]:
        ax.plot([x(each) for each in value.redrawn], (y, y), "|-", color=_INK, lw=0.9, ms=5)
    ax.plot(x(value.ours), y, zorder=4, **look)
    if (at := place(value.ours, base)) in (REACH, 1 / REACH):
        outwards = 1 if at > 1 else -1
        ax.plot(x(value.ours) + 8 * outwards, y, ">" if at > 1 else "<", color=look["color"], ms=4)
    ink = {"color": look["color"], "style": "italic"} if undecided else {}
    sign = "" if base == value.published else "≤" if low is None else "≥" if high is None else "≈"
    _text(ax, layout.published, y, sign + figure_text(value, base), ha="right")
    _text(ax, layout.ours, y, figure_text(value, value.ours), ha="right", **ink)
    if not layout.is_stacked:
        _text(ax, layout.ours + 12, y, value.verdict, color=look["color"])


def _legend(canvas: Canvas, layout: _Layout) -> None:
    canvas.legend(
        handles=[
            *(Line2D([], [], linestyle="", label=name, **look) for name, look in _LOOKS.items()),
            Patch(color=_BAND, label="accepted range"),
            Line2D([], [], color=_INK, linewidth=0.9, label="range in redraws"),
        ],
        ncols=layout.legend_columns,
        loc="upper left",
        borderaxespad=0,
        handlelength=1.4,
        columnspacing=1.2,
        frameon=False,
    )


def _look(verdict: Verdict) -> dict[str, Any]:
    return _LOOKS.get(verdict, _LOOKS[Verdict.NOT_DECIDABLE])


def _x(ratio: float, layout: _Layout) -> float:
    start, end = layout.axis
    return start + (end - start) * (math.log(ratio, REACH) + 1) / 2


def _text(ax: Axes, x: float, y: float, text: str, color: str = _INK, **look: Any) -> None:
    ax.text(x, y + 0.35 * _SIZE, text, size=_SIZE, color=color, **look)
