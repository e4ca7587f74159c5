"""Means of measured series, and claims that compare them."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from futexlab.model.findings import Claim, Verdict
from futexlab.model.numbers import readable

if TYPE_CHECKING:
    from futexlab.results.view import ExperimentResults


@dataclass(frozen=True)
class Cost:
    name: str
    value: float | None
    why_missing: str


def mean(results: ExperimentResults, variant: str, case: str, metric: str = "pair") -> float | None:
    found = results.distribution(variant, case, metric)
    return found.mean if found else None


def ratio(value: float | None, base: float | None) -> float | None:
    return value / base if value is not None and base else None


def needs_hardware(claim: Claim, reason: str) -> Claim:
    """The same claim, on an emulator that cannot decide it."""
    return Claim(claim.key, claim.statement, Verdict.NOT_DECIDABLE, reason)


def _undecided(key: str, statement: str, *costs: Cost) -> Claim:
    reasons = dict.fromkeys(cost.why_missing for cost in costs if cost.value is None)
    return Claim(key, statement, Verdict.NOT_DECIDABLE, "; ".join(reasons) + ".")


def _listed(unit: str, *costs: Cost) -> str:
    return ", ".join(f"{cost.name} {readable(cost.value)}" for cost in costs) + f" {unit}"


def ascending(key: str, statement: str, unit: str, *costs: Cost) -> Claim:
    """The claim that each of ``costs`` is less than the next."""
    values = [cost.value for cost in costs if cost.value is not None]
    if len(values) < len(costs):
        return _undecided(key, statement, *costs)
    holds = all(low < high for low, high in pairwise(values))
    return Claim(key, statement, Verdict.of(holds), f"{_listed(unit, *costs)}.")


def at_most(key: str, statement: str, unit: str, part: Cost, share: float, whole: Cost) -> Claim:
    """The claim that ``part`` costs at most ``share`` of ``whole``."""
    found = ratio(part.value, whole.value)
    if found is None:
        return _undecided(key, statement, part, whole)
    evidence = f"{_listed(unit, part, whole)}: {found:.1%}."
    return Claim(key, statement, Verdict.of(found <= share), evidence)
