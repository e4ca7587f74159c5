"""Figures that may be unknown: arithmetic, and text for people and for programs."""

from __future__ import annotations

import math

UNKNOWN = "\N{EN DASH}"


def ratio(value: float | None, base: float | None) -> float | None:
    return value / base if value is not None and base else None


def difference(value: float | None, base: float | None) -> float | None:
    return None if value is None or base is None else value - base


def relative_change(value: float | None, base: float | None) -> float | None:
    return difference(ratio(value, base), 1)


def exact(value: float | None) -> int | float | None:
    """A figure for CSV or JSON: whole numbers without a point, others to 12 digits."""
    if value is None or not math.isfinite(value):
        return None
    rounded = value if value == int(value) else float(f"{value:.12g}")
    return int(rounded) if rounded == int(rounded) else rounded


def digits_for(value: float | None) -> int:
    """How many decimals show ``value`` to about four digits, without trailing zeros."""
    if not value or not math.isfinite(value):
        return 0
    most = max(0, 3 - math.floor(math.log10(abs(value))))
    if 10 <= abs(value) < 10_000 and round(value, 2) == value:
        most = 2  # A figure that a file states, such as 296.02, is shown as stated.
    return len(f"{value:.{most}f}".partition(".")[2].rstrip("0"))


def readable(value: float | None, digits: int | None = None) -> str:
    """A figure for people. Unknown is a dash."""
    if value is None or math.isnan(value):
        return UNKNOWN
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    return f"{value:z,.{digits_for(value) if digits is None else digits}f}"


def percent(change: float | None) -> str:
    """A relative change with its sign. Rounding never makes a reduction look complete."""
    if change is None or math.isnan(change):
        return UNKNOWN
    if change == 0:
        return "0%"
    if abs(change) > 1000:
        return "over +100,000%" if change > 0 else "under -100,000%"
    if -1 < change < -0.995:
        return f"{max(100 * change, -99.9):.1f}%"
    digits = 1 if abs(change) < 0.0995 else 0
    return f"{100 * change:+,.{digits}f}%"
