"""A paper's claim: where it stands, what was published, and how our figures decide it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from futexlab.experiments.bands import Band, short
from futexlab.model.findings import Claim, Value, Verdict
from futexlab.results.redraws import redraws
from futexlab.results.view import ExperimentResults

_BY_PRECEDENCE = (Verdict.NOT_REPRODUCED, Verdict.NOT_DECIDABLE, Verdict.BETTER)


class UnfitError(Exception):
    """Why the data cannot decide a claim."""


def needed(results: ExperimentResults, variant: str, figure: float | None) -> float:
    """One of ``variant``'s figures, without which a quantity has no value."""
    if figure is None:
        raise UnfitError(results.why_missing(variant))
    return figure


def quotient(value: float, base: float) -> float:
    if not base:
        raise UnfitError("the figure to compare with is zero")
    return value / base


@dataclass(frozen=True)
class Quantity:
    """A figure that both the paper and a run have."""

    name: str
    find: Callable[[ExperimentResults], float]
    """Raises :class:`UnfitError` if there is none. It also gets halves of the run, so it must
    give a rate or a statistic, and no total."""
    band: Band
    measured_in: str | Callable[[ExperimentResults], str] = ""
    """If not in the unit of the board's counter."""
    hardware: str = ""
    """Why an emulator's figure cannot decide it, if so. That figure is still shown."""
    guarantee: bool = False
    """Whether one sample can refute it. It is then judged on the whole run alone."""

    def verdict(self, results: ExperimentResults, value: float | None) -> Verdict:
        if value is None or (self.hardware and results.emulated):
            return Verdict.NOT_DECIDABLE
        return self.band.verdict(value)


class _Reading:
    """A quantity's value in the run and in each redraw."""

    def __init__(self, quantity: Quantity, results: ExperimentResults):
        self._quantity, self._results = quantity, results
        self.ours, self.gap = self._find(results)
        if quantity.hardware and results.emulated:
            self.gap = quantity.hardware
        fixed = quantity.guarantee or self.ours is None
        self._others = [self.ours if fixed else self._find(r)[0] for r in results.once(redraws)]
        self.verdict = quantity.verdict(results, self.ours)
        self.redrawn = [
            self.verdict if value is None else quantity.verdict(results, value)
            for value in self._others
        ]

    def _find(self, results: ExperimentResults) -> tuple[float | None, str]:
        try:
            found = float(self._quantity.find(results))
        except UnfitError as gap:
            return None, str(gap)
        # NaN is below and above no limit, and would be in every band.
        return (None, f"{self._quantity.name} is no number") if math.isnan(found) else (found, "")

    def value(self) -> Value:
        quantity, band, unit = self._quantity, self._quantity.band, self._quantity.measured_in
        found = [value for value in self._others if value is not None]
        return Value(
            quantity.name,
            band.published,
            self.ours,
            unit(self._results) if callable(unit) else unit or self._results.counter_unit,
            band.is_ratio,
            (band.low, band.high),
            (min(found), max(found)) if found and not quantity.guarantee else None,
            self.verdict if set(self.redrawn) <= {self.verdict} else Verdict.INCONCLUSIVE,
            bool(quantity.hardware) and self._results.emulated,
        )


@dataclass(frozen=True)
class PaperClaim:
    """It is reproduced if every quantity is in its band, in the run and in every redraw."""

    key: str
    where: str
    statement: str
    published: str
    """The paper's value or statement."""
    quantities: Sequence[Quantity] = ()
    untested: str = ""
    """Why no run can decide it. Only for a claim without quantities."""
    remark: str | Callable[[ExperimentResults], str] = ""
    """What the figures leave out, or why they differ."""

    def judged(self, results: ExperimentResults) -> Claim:
        readings = [_Reading(quantity, results) for quantity in self.quantities]
        verdict = _together([reading.verdict for reading in readings])
        redrawn = [_together(each) for each in zip(*(r.redrawn for r in readings), strict=True)]
        values = [reading.value() for reading in readings]
        sentences = [_deviation(value) for value in values if value.verdict in _DEVIATIONS]
        if others := [each for each in redrawn if each != verdict]:
            instead = " or ".join(dict.fromkeys(others))
            sentences += [f"This run gives {verdict}, and {len(others)} of {len(redrawn)} redraws"]
            sentences[-1] += f" give {instead}"
            verdict = Verdict.INCONCLUSIVE
        elif verdict == Verdict.REPRODUCED:
            sentences.insert(0, "Every figure is in its range")
        sentences += [*dict.fromkeys(reading.gap for reading in readings), self.untested]
        sentences.append(self.remark(results) if callable(self.remark) else self.remark)
        return Claim(
            self.key,
            self.statement,
            verdict,
            " ".join(f"{text.strip().rstrip('.')}." for text in sentences if text),
            self.where,
            self.published,
            "; ".join(_ours(value) for value in values if value.ours is not None) or "not measured",
            "; ".join(f"{each.name}: {each.band}" for each in self.quantities) or "none",
            values,
        )


def _together(verdicts: Sequence[Verdict]) -> Verdict:
    """One figure refutes a claim, and only all of them bear it out."""
    otherwise = Verdict.REPRODUCED if verdicts else Verdict.NOT_DECIDABLE
    return next((each for each in _BY_PRECEDENCE if each in verdicts), otherwise)


def _ours(value: Value) -> str:
    unit = f"times, in {value.measured_in}" if value.is_ratio else value.measured_in
    return f"{value.name}: {short(value.ours)} {unit}"


_DEVIATIONS = (Verdict.BETTER, Verdict.NOT_REPRODUCED, Verdict.INCONCLUSIVE)


def _deviation(value: Value) -> str:
    theirs = "" if value.published is None else f" against the paper's {short(value.published)}"
    text = f"{value.name} is {short(value.ours)}{theirs}"
    if value.verdict == Verdict.INCONCLUSIVE and value.redrawn:
        return f"{text}, and from {' to '.join(map(short, value.redrawn))} in the redraws"
    return text if theirs else f"{text}, which is out of range"
