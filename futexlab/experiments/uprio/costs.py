"""Tests of claims that compare named costs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

from futexlab.experiments.claims import Outcome
from futexlab.model.numbers import readable
from futexlab.results.view import ExperimentResults


def _counted(results: ExperimentResults) -> str:
    return results.counter_unit


def _listed(names: Sequence[str], costs: Sequence[float]) -> str:
    return ", ".join(f"{name} {readable(cost)}" for name, cost in zip(names, costs, strict=True))


def ascending(
    names: Sequence[str], unit: Callable[[ExperimentResults], str] = _counted
) -> Callable[..., Outcome]:
    """That each cost is less than the next."""

    def test(results: ExperimentResults, *costs: float) -> Outcome:
        holds = all(low < high for low, high in pairwise(costs))
        return holds, f"{_listed(names, costs)} {unit(results)}."

    return test


def at_most(share: float, names: Sequence[str]) -> Callable[..., Outcome]:
    """That the first cost is at most ``share`` of the second."""

    def test(results: ExperimentResults, part: float, whole: float) -> Outcome:
        listed = f"{_listed(names, (part, whole))} {results.counter_unit}"
        if not whole:
            return None, f"{listed}."
        return part / whole <= share, f"{listed}: {part / whole:.1%}."

    return test
