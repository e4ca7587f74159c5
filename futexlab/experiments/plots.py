"""Plots of distributions, in one style for every experiment."""

from __future__ import annotations

import zlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from futexlab.model.distribution import Distribution, Floats
from futexlab.model.experiment import RT

if TYPE_CHECKING:
    # Annotations elsewhere name these too, so that planning a run never loads Matplotlib.
    from matplotlib import axes, figure

    Axes = axes.Axes
    Canvas = figure.Figure

Curves = Mapping[str, Distribution | None]

# Okabe and Ito's palette for colour-blind readers, less its yellow, which fades on white.
_BLACK, _ORANGE, _SKY, _GREEN, _BLUE, _RED, _PURPLE = PALETTE = (
    "#222222",
    "#e69f00",
    "#56b4e9",
    "#009e73",
    "#0072b2",
    "#d55e00",
    "#cc79a7",
)
_LINES = ("-", "--", ":", "-.")

# A family shares a colour. Its baselines are broken lines and its paper's proposal is solid.
_STYLES: dict[str, tuple[str, Any]] = {
    "glibc-normal": (_BLACK, ":"),
    "prio-inherit": (_BLACK, "--"),
    "prio-protect": (_ORANGE, "--"),
    "pcp": (_BLUE, "--"),
    "pcp-du-pf": (_BLUE, "-"),
    "pcp-du-bool": (_SKY, "-"),
    "mpcp-orig": (_RED, ":"),
    "mpcp-new": (_RED, "--"),
    "mpcp-du": (_RED, "-"),
    "fmlp-orig": (_GREEN, ":"),
    "fmlp-new": (_GREEN, "--"),
    "fmlp-du": (_GREEN, "-"),
    "syscall": (_ORANGE, ":"),
    "futex": (_SKY, "--"),
    "futex-private-hash": (_GREEN, "-."),
    "monitor": (_ORANGE, "-"),
    "detfutex": (_BLACK, "-"),
    "detfutex-pp": (_BLACK, "-."),
    "fulock": (_PURPLE, "--"),
    "fulock-pi": (_PURPLE, "-"),
    "fulock-pi-asym": (_SKY, "-."),
    "fulock-pp": (_PURPLE, "-."),
    "fulock-kco": (_PURPLE, ":"),
    "condvar": (_RED, "-."),
    "picv": (_BLUE, "-."),
}
# On PREEMPT_RT a variant keeps its colour, and gets dashes that no other has.
_ON_RT = {
    "-": (0, (7, 2)),
    "--": (0, (4, 1, 1, 1, 1, 1)),
    ":": (0, (1, 3.5)),
    "-.": (0, (7, 1, 2, 1)),
}
_STYLES |= {name + RT: (colour, _ON_RT[line]) for name, (colour, line) in _STYLES.items()}
_ALL_STYLES = [(colour, line) for line in _LINES for colour in PALETTE]

_STEPS = 200


def style(name: str) -> dict[str, Any]:
    """A variant's ``color`` and ``linestyle``, the same in every figure of every run."""
    colour, line = _style_of(name)
    return {"color": colour, "linestyle": line}


def colour(name: str) -> str:
    """A variant's colour, for bars and markers."""
    return _style_of(name)[0]


def cdf(ax: Axes, curves: Curves, unit: str, log_x: bool = False, *, legend: bool = True) -> None:
    """Draw the share of samples at or below each value. Curves without samples are left out."""
    for label, distribution, look in _styled(curves):
        keep = _thinned(distribution)
        x = distribution.values[keep]
        y = distribution.cumulative[keep] / distribution.n
        ax.step(np.r_[x[0], x], np.r_[0, y], where="post", label=label, **look)
    ax.set_ylim(0, 1.03)
    ax.set_ylabel("share of samples ≤ x")
    _finish(ax, unit, log_x, legend)


def tail(ax: Axes, curves: Curves, unit: str, log_x: bool = False, *, legend: bool = True) -> None:
    """Draw the share of samples at or above each value, on a log scale. A dot marks the maximum."""
    for label, distribution, look in _styled(curves):
        keep = _thinned(distribution)
        x = distribution.values[keep]
        y = _at_or_above(distribution)[keep]
        ax.step(x, y, where="pre", label=label, marker="o", markevery=[-1], markersize=4, **look)
    ax.set_yscale("log")
    ax.set_ylabel("share of samples ≥ x")
    _finish(ax, unit, log_x, legend)


def add_legend(ax: Axes) -> None:
    """Name the labelled lines: inside the axes if they are few, otherwise to the right."""
    # Passing the lines keeps labels that start with "_", which Matplotlib would drop.
    lines = [line for line in ax.get_lines() if not str(line.get_label()).startswith("_child")]
    labels = [str(line.get_label()) for line in lines]
    if len(lines) > 4:
        ax.legend(lines, labels, loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)
    elif lines:
        ax.legend(lines, labels, loc="best")


def plain_ticks(ax: Axes, which: str) -> None:
    """Label a log axis with ordinary numbers. The report does this for every figure."""
    from matplotlib.ticker import FuncFormatter, NullLocator

    axis = ax.xaxis if which == "x" else ax.yaxis

    def major(value: float, _position: int | None) -> str:
        return f"{value:,.10g}" if 1e-4 <= abs(value) < 1e6 or not value else _short(value)

    def minor(value: float, position: int | None) -> str:
        # A short axis may hold no power of ten, and would have no labels at all.
        low, high = sorted(axis.get_view_interval())
        wanted = high < 5 * low or f"{value:e}"[0] in "25"
        return major(value, position) if wanted else ""

    axis.set_major_formatter(FuncFormatter(major))
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() == "log" and high < 100 * low:
        axis.set_minor_formatter(FuncFormatter(minor))
    else:
        axis.set_minor_locator(NullLocator())  # They would be a blur, and are slow to draw.


def _short(value: float) -> str:
    mantissa, exponent = f"{value:e}".split("e")
    return f"{float(mantissa):g}e{int(exponent)}"


def _style_of(name: str) -> tuple[str, Any]:
    return _STYLES.get(name) or _ALL_STYLES[zlib.crc32(name.encode()) % len(_ALL_STYLES)]


def _styled(curves: Curves) -> list[tuple[str, Distribution, dict[str, Any]]]:
    """Variants keep their own style. Other labels take the first ones still free."""
    drawn = {label: d for label, d in curves.items() if d and d.n and not d.is_loop}
    taken = {_STYLES[label] for label in drawn if label in _STYLES}
    free = (look for look in _ALL_STYLES if look not in taken)
    result = []
    for label, distribution in drawn.items():
        colour, line = _STYLES.get(label) or next(free, None) or _style_of(label)
        result.append((label, distribution, {"color": colour, "linestyle": line}))
    return result


def _at_or_above(distribution: Distribution) -> Floats:
    return (distribution.n - distribution.cumulative + distribution.counts) / distribution.n


def _thinned(distribution: Distribution) -> NDArray[np.intp]:
    """The values worth drawing: even steps in rank, finer steps in the tail, and both ends."""
    if len(distribution.values) <= 2 * _STEPS:
        return np.arange(len(distribution.values))
    n = distribution.n
    ranks = np.r_[np.linspace(1, n, _STEPS), n + 1 - np.geomspace(1, n, _STEPS)]
    return np.unique(np.searchsorted(distribution.cumulative, np.clip(np.rint(ranks), 1, n)))


def _finish(ax: Axes, unit: str, log_x: bool, legend: bool) -> None:
    ax.set_xlabel(unit)
    if not ax.get_lines():
        ax.text(0.5, 0.5, "no samples", ha="center", va="center", transform=ax.transAxes)
        return
    if log_x:
        # A log axis would silently drop samples of zero.
        if min(np.min(line.get_xdata()) for line in ax.get_lines()) > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=1)
    else:
        ax.locator_params(axis="x", nbins=5)  # More would touch in a narrow panel.
    if legend:
        add_legend(ax)
