"""What the three experiments share."""

from __future__ import annotations

from futexlab.model.findings import Claim, Verdict
from futexlab.results.view import ExperimentResults


def arguments(**options: object) -> tuple[str, ...]:
    """A program's command line: ``up_to=8`` gives ``--up-to 8``."""
    pairs = ((f"--{name.replace('_', '-')}", str(value)) for name, value in options.items())
    return tuple(word for pair in pairs for word in pair)


def time_unit(results: ExperimentResults, unit: str) -> str:
    return f"emulated {unit}" if results.emulated else unit


def undecided(key: str, statement: str, results: ExperimentResults, variant: str) -> Claim:
    """A claim that lacks ``variant``'s figures."""
    return Claim(key, statement, Verdict.NOT_DECIDABLE, results.why_missing(variant))
