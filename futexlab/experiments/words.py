"""Bands for what a paper says only in words: "slightly", "small", "comparable", "roughly".

Any one limit for such a word would be ours. So two figures that are alike bear it out, two that
differ by more than ``FACTOR`` refute it, and between these the word does not decide.
"""

from __future__ import annotations

from dataclasses import dataclass

from futexlab.experiments.bands import FACTOR, SAME, Band, short
from futexlab.model.findings import Verdict

REMARK = "The paper says this in words, which do not decide a figure between the two limits."


@dataclass(frozen=True, kw_only=True)
class Worded(Band):
    arguable: Band
    """Wider than the band itself. Only a value outside it refutes the word."""

    def verdict(self, value: float) -> Verdict:
        strict = super().verdict(value)
        if strict == Verdict.NOT_REPRODUCED and self.arguable.verdict(value) != strict:
            return Verdict.NOT_DECIDABLE
        return strict

    def __str__(self) -> str:
        below = "" if self.arguable.low is None else f"below {short(self.arguable.low)} or "
        return f"{super().__str__()} (refuted {below}above {short(self.arguable.high)})"


LITTLE_MORE = Worded(None, 1 / SAME, SAME, "lower", True, arguable=Band(None, None, FACTOR))
ROUGHLY_EQUAL = Worded(1, 1 / SAME, SAME, None, True, arguable=Band(None, 1 / FACTOR, FACTOR))
SMALL_SHARE = Worded(
    None, None, 1 - 1 / SAME, None, True, arguable=Band(None, None, 1 - 1 / FACTOR)
)
"""A part that makes the whole only a little more than the rest."""
