"""The first figure: every lock's uncontended cost against its worst blocking."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.lines import Line2D

from futexlab.experiments.plots import PALETTE
from futexlab.model.findings import Figure
from futexlab.report.figures import LETTER, NARROW, axes_at
from futexlab.report.locks import Group, Lock, Locks

# Lengths are in points.
_WIDE = 420
_SIZE = 8.5
_LINE = 11.5
_LEADER = 24
_LEFT, _RIGHT, _LEGEND, _TITLE, _BOTTOM = 46, 4, 16, 20, 32
_LONGEST_NAME = 18
_GREY = "#6b7480"
_LOOKS: dict[str, dict[str, Any]] = {
    "recommended": {"marker": "*", "markersize": 11, "color": PALETTE[5]},
    "declared bounded": {"marker": "o", "markersize": 5, "color": PALETTE[4]},
    "not bounded": {"marker": "s", "markersize": 5, "color": _GREY, "markerfacecolor": "none"},
}


def lock_figure(locks: Locks, picked: Collection[str], *, narrow: bool) -> Figure:
    width, row = (NARROW, _LINE + 1) if narrow else (_WIDE, _LINE + 2.5)
    heights = [max(len(group.locks), 4) * row for group in locks.groups]
    height = _LEGEND + sum(heights) + _TITLE * len(heights) + _BOTTOM
    samples = min(lock.blocking.n for lock in locks.all)
    note = (
        f"Blocking is the longest of {samples:,} or more waits for a {locks.section_ms:g} ms "
        f"section on one core, while a middle thread has {locks.middle_ms:g} ms of work. It is "
        "no bound. The broken lines mark the section, and the two together. Costs are of one lock "
        "and unlock through a shared library."
    )
    if any("one_cpu" in lock.traits for lock in locks.all):
        note += " † For one core only."
    if locks.left_out:
        note += f" Not measured: {', '.join(locks.left_out)}."
    return Figure(
        "cost-and-blocking",
        "Uncontended cost against worst blocking",
        ", ".join(dict.fromkeys([*(_unit(g, locks) for g in locks.groups), locks.time_unit])),
        partial(_draw, locks, picked, width, heights),
        note,
        (width / 72, height / 72),
    )


def _unit(group: Group, locks: Locks) -> str:
    return "real ns on the host" if group.loops and locks.costs.emulated else group.unit


def _draw(
    locks: Locks, picked: Collection[str], width: float, heights: list[float], canvas: Canvas
) -> None:
    inner = width - _LEFT - _RIGHT
    room = _LEADER + max(len(_label(lock)) for lock in locks.all) * LETTER * _SIZE
    marks = locks.section_ms, locks.section_ms + locks.middle_ms
    waits = [*marks, *(lock.worst for lock in locks.all if lock.worst)]
    low, high = min(waits) / 1.25, max(waits)
    high *= (high / low) ** (room / (inner - room))
    top: float = _LEGEND
    # The panel of the costlier locks is the upper one, as on one axis.
    for group, height in zip(locks.groups[::-1], heights[::-1], strict=True):
        ax = axes_at(canvas, _LEFT, top + _TITLE, inner, height)
        top += _TITLE + height
        ax.set(xscale="log", xlim=(low, high))
        ax.set_title(_title(group), loc="left", size=_SIZE, weight="bold", pad=4)
        ax.set_ylabel(_unit(group, locks), size=_SIZE, labelpad=2)
        ax.tick_params(which="both", labelsize=8, pad=2, labelbottom=group is locks.groups[0])
        ax.grid(False, axis="x")
        for mark in marks:
            ax.axvline(mark, color="#b5bcc4", linestyle="--", linewidth=0.8, zorder=1)
        ax.set_ylim(0, 1.12 * group.locks[-1].cost or 1)
        ax.locator_params(axis="y", nbins=5)
        _points(ax, group.locks, picked, (inner, height), room)
    ax.set_xlabel(f"worst blocking, {locks.time_unit}", size=_SIZE, labelpad=2)
    handles = [Line2D([], [], linestyle="", label=name, **look) for name, look in _LOOKS.items()]
    spacing: dict[str, Any] = {"handlelength": 1, "handletextpad": 0.4, "columnspacing": 0.9}
    canvas.legend(
        handles=handles, ncols=3, loc="upper left", borderaxespad=0, frameon=False, **spacing
    )


def _title(group: Group) -> str:
    if not group.in_kernel:
        return "No kernel entry when uncontended"
    entries = {lock.kernel_entries for lock in group.locks}
    if len(entries) == 1 and (count := entries.pop()):
        return f"Kernel entries when uncontended: {count:g}"
    return "In the kernel even when uncontended"


def _label(lock: Lock) -> str:
    name = lock.name if len(lock.name) <= _LONGEST_NAME else f"{lock.name[: _LONGEST_NAME - 1]}…"
    return name + ("†" if "one_cpu" in lock.traits else "")


def _points(
    ax: Axes, locks: Sequence[Lock], picked: Collection[str], size: tuple[float, float], room: float
) -> None:
    """Points crowd, so the names stand in columns clear of them, each with a line to its point."""
    (low, high), top = ax.get_xlim(), ax.get_ylim()[1]
    across = {k.name: size[0] * math.log(max(k.worst / low, 1), high / low) for k in locks}
    columns: list[list[Lock]] = []
    for lock in sorted(locks, key=lambda lock: across[lock.name]):
        if not columns or across[lock.name] - across[columns[-1][-1].name] > room:
            columns.append([])
        columns[-1].append(lock)
    for column in columns:
        left = across[column[-1].name] + _LEADER
        column.sort(key=lambda lock: lock.cost)
        places = spread([lock.cost / top * size[1] for lock in column], _LINE, size[1])
        for lock, up in zip(column, places, strict=True):
            is_picked, point = lock.name in picked, (max(lock.worst, low), lock.cost)
            look = list(_LOOKS.values())[0 if is_picked else 1 if "bounded" in lock.traits else 2]
            ax.plot(*point, clip_on=False, zorder=3 + is_picked, **look)
            end = low * (high / low) ** ((left - 2) / size[0]), up / size[1] * top
            ax.plot(*zip(point, end, strict=True), color="#9aa3ad", linewidth=0.6, zorder=2)
            ax.text(
                left / size[0],
                up / size[1],
                _label(lock),
                transform=ax.transAxes,
                size=_SIZE,
                va="center",
                weight="bold" if is_picked else "normal",
                bbox={"facecolor": "white", "edgecolor": "none", "pad": 0},
            )


def spread(wanted: Sequence[float], gap: float, length: float) -> list[float]:
    """The places nearest to the rising ``wanted`` that are ``gap`` apart and within ``length``."""
    steps = gap * np.arange(len(wanted))
    runs: list[list[float]] = []
    # Without the steps the places only have to rise, so neighbours that fall share their mean.
    for place in np.asarray(wanted) - steps:
        runs.append([place])
        while len(runs) > 1 and np.mean(runs[-2]) > np.mean(runs[-1]):
            runs[-2:] = [runs[-2] + runs[-1]]
    rising = np.array([np.mean(run) for run in runs for _ in run])
    return list(np.clip(rising, gap / 2, length - gap / 2 - steps[-1]) + steps)
