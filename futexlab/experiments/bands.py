"""Which of our values reproduce a paper's. The tolerances here are the same for every claim."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

from futexlab.model.findings import Verdict
from futexlab.model.numbers import readable

Better = Literal["lower", "higher"] | None
"""The side on which the paper's proposal gains. ``None`` where a figure is no merit of it."""

FACTOR = 1.5
"""How far a ratio may lie from the paper's. One ratio in Zuepke's Table 2 differs by as much
between his three cores."""
SAME = 1.1
"""The ratio up to which two figures count as alike."""


@dataclass(frozen=True)
class Band:
    """From ``low`` to ``high``, both included. ``None`` is an open end."""

    published: float | None
    """``None`` where the paper states a limit and prints no figure."""
    low: float | None
    high: float | None
    better: Better = None
    is_ratio: bool = False

    def verdict(self, value: float) -> Verdict:
        if self.low is not None and value < self.low:
            return Verdict.BETTER if self.better == "lower" else Verdict.NOT_REPRODUCED
        if self.high is not None and value > self.high:
            return Verdict.BETTER if self.better == "higher" else Verdict.NOT_REPRODUCED
        return Verdict.REPRODUCED

    def __str__(self) -> str:
        low, high = short(self.low), short(self.high)
        if self.low is None or self.high is None:
            accepted = f"at most {high}" if self.low is None else f"at least {low}"
        else:
            accepted = f"exactly {low}" if self.low == self.high else f"from {low} to {high}"
        return accepted + (f", and {self.better} is better" if self.better else "")


def ratio(published: float, better: Better = "lower") -> Band:
    """A difference that the paper found, as one figure divided by another.

    Ours must be within ``FACTOR`` of it, and show from half to twice its logarithm. So no
    difference at all never reproduces one, however small that was.
    """
    half, twice = sorted((math.sqrt(published), published**2))
    low, high = max(published / FACTOR, half), min(published * FACTOR, twice)
    return Band(published, low, high, better, is_ratio=True)


def alike(published: float | None = None, better: Better = None) -> Band:
    """A ratio of two figures that the paper calls the same, or of the ends of a flat curve."""
    ends = 1, published or 1
    return Band(published, min(ends) / SAME, max(ends) * SAME, better, is_ratio=True)


def near(published: float, better: Better = None) -> Band:
    """A figure that the workload sets and not the hardware, such as a response time."""
    return Band(published, published / SAME, published * SAME, better)


def exactly(published: float, better: Better = None) -> Band:
    """A number of events."""
    return Band(published, published, published, better)


def at_most(limit: float, published: float | None = None, *, is_ratio: bool = False) -> Band:
    """A limit that the paper states, where the claim is not about the distance from it."""
    return Band(published, None, limit, is_ratio=is_ratio)


def at_least(limit: float, published: float | None = None, *, is_ratio: bool = False) -> Band:
    return Band(published, limit, None, is_ratio=is_ratio)


def short(value: float | None) -> str:
    """To three digits, or in whole numbers."""
    if not value or not math.isfinite(value):
        return readable(value)
    return readable(round(value, max(0, 2 - math.floor(math.log10(abs(value))))))
