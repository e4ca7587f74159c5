"""The claims that ``requeue-interference`` decides."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from futexlab.experiments.detfutex.common import OURS, STOCK, median
from futexlab.model.findings import Claim, Verdict
from futexlab.model.numbers import percent, readable
from futexlab.results.view import ExperimentResults

if TYPE_CHECKING:
    import pandas as pd

BUCKETS = ("alpha_source", "alpha_destination", "beta_source", "beta_destination")
COLLISIONS = {"pattern-a": "pppp", "pattern-b": "ppqq", "pattern-c": "pqqp", "pattern-d": "pqrs"}
PATTERNS = tuple(COLLISIONS)
SHARING = ("private-alone", "private-beside", "shared-alone", "shared-beside")

SEVERAL = 3
TOLERANCE = 0.10
STRETCH = 32
"""Curves are compared by the medians of this many calls, which a timer interrupt cannot move."""


class _UndecidedError(Exception):
    """Why a claim has no verdict."""


def bucket_names(buckets: Sequence[int]) -> str:
    """A letter for each bucket, in order of first appearance."""
    distinct = list(dict.fromkeys(buckets))
    return "".join("pqrs"[distinct.index(bucket)] for bucket in buckets)


def collisions_confirmed(results: ExperimentResults, variant: str, case: str) -> bool:
    rows = results.rows(variant, case, "buckets")
    return len(rows) > 0 and all(
        bucket_names(row) == COLLISIONS[case] for row in rows[list(BUCKETS)].to_numpy().tolist()
    )


def judge(results: ExperimentResults) -> list[Claim]:
    claims = []
    for key, statement, decide in _CLAIMS:
        try:
            holds, evidence = decide(results)
            claims.append(Claim(key, statement, Verdict.of(holds), evidence))
        except _UndecidedError as reason:
            claims.append(Claim(key, statement, Verdict.NOT_DECIDABLE, str(reason)))
    return claims


def _median(results: ExperimentResults, variant: str, case: str, metric: str = "requeue") -> float:
    distribution = results.distribution(variant, case, metric)
    if distribution is None:
        raise _UndecidedError(results.why_missing(variant))
    if case in PATTERNS and not collisions_confirmed(results, variant, case):
        raise _UndecidedError(f"The kernel did not confirm the hash collisions of {case}.")
    return median(distribution)


def _curve(results: ExperimentResults, case: str) -> pd.Series[float]:
    _median(results, OURS, case)
    rows = results.rows(OURS, case, "requeue")
    return rows.groupby((rows["index"] - 1) // STRETCH)["cost"].median()


def _collisions_cost(results: ExperimentResults) -> tuple[bool, str]:
    a, b, d = (_median(results, STOCK, f"pattern-{letter}") for letter in "abd")
    evidence = (
        f"The median is {readable(d)} {results.counter_unit} in D. "
        f"A costs {a / d:.1f} times as much, and B {b / d:.1f} times."
    )
    return min(a, b) >= SEVERAL * d, evidence


def _ours_is_unmoved(results: ExperimentResults) -> tuple[bool, str]:
    alone = _curve(results, "private-alone")
    changes = {}
    for case in (*PATTERNS, "private-beside"):
        relative = (_curve(results, case) / alone - 1).dropna()
        changes[case] = max(relative.tolist(), key=abs)
    worst = max(changes, key=lambda case: abs(changes[case]))
    evidence = (
        f"Alone, the median is {readable(_median(results, OURS, 'private-alone'))} "
        f"{results.counter_unit}. The largest change in any {STRETCH} successive calls is "
        f"{percent(changes[worst])}, in {worst}."
    )
    return abs(changes[worst]) <= TOLERANCE, evidence


def _waits_for_lock(results: ExperimentResults) -> tuple[bool, str]:
    c, d = (_median(results, STOCK, f"pattern-{letter}") for letter in "cd")
    unit = results.counter_unit
    if not results.emulated:
        return c >= SEVERAL * d, f"The median is {readable(d)} {unit} in D and {readable(c)} in C."
    in_a, in_c = (_median(results, STOCK, f"pattern-{letter}", "hold") for letter in "ac")
    raise _UndecidedError(
        "Only hardware shows one CPU waiting for another. Beta holds the lock that alpha needs "
        f"for a median of {readable(in_c)} {unit} in C and {readable(in_a)} in A. Alpha's own "
        f"call takes {readable(c)} in C."
    )


def _sharing_costs(results: ExperimentResults) -> tuple[bool, str]:
    private, shared = (_median(results, OURS, f"{kind}-alone") for kind in ("private", "shared"))
    evidence = f"The medians are {readable(shared)} and {readable(private)} {results.counter_unit}."
    return shared > private, evidence


_CLAIMS = (
    (
        "collisions-cost",
        f"On Linux, a requeue in patterns A and B costs {SEVERAL} or more times one in D.",
        _collisions_cost,
    ),
    (
        "no-interference",
        f"On {OURS}, a private requeue stays within {TOLERANCE:.0%} of its cost alone under "
        "every pattern.",
        _ours_is_unmoved,
    ),
    (
        "waits-for-lock",
        "On Linux, alpha waits for beta's lock in pattern C, and so costs several times D.",
        _waits_for_lock,
    ),
    ("sharing-costs", f"On {OURS}, shared futexes cost more than private ones.", _sharing_costs),
)
