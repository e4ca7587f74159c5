"""The claims that ``requeue-interference`` decides."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from futexlab.experiments.claims import ClaimTest, Need, Outcome
from futexlab.experiments.detfutex.common import OURS, STOCK
from futexlab.experiments.ledger import UnfitError
from futexlab.model.numbers import percent, readable
from futexlab.results.view import ExperimentResults

if TYPE_CHECKING:
    import pandas as pd

BUCKETS = ("alpha_source", "alpha_destination", "beta_source", "beta_destination")
COLLISIONS = {"pattern-a": "pppp", "pattern-b": "ppqq", "pattern-c": "pqqp", "pattern-d": "pqrs"}
PATTERNS = tuple(COLLISIONS)
SHARING = ("private-alone", "private-beside", "shared-alone", "shared-beside")
_BESIDE = (*PATTERNS, "private-beside")

SEVERAL = 3
TOLERANCE = 0.10
STRETCH = 32
"""Curves are compared by the medians of this many calls, which a timer interrupt cannot move."""


def bucket_names(buckets: Sequence[int]) -> str:
    """A letter for each bucket, in order of first appearance."""
    distinct = list(dict.fromkeys(buckets))
    return "".join("pqrs"[distinct.index(bucket)] for bucket in buckets)


def collisions_confirmed(results: ExperimentResults, variant: str, case: str) -> bool:
    rows = results.rows(variant, case, "buckets")
    return len(rows) > 0 and all(
        bucket_names(row) == COLLISIONS[case] for row in rows[list(BUCKETS)].to_numpy().tolist()
    )


def _median(
    results: ExperimentResults, variant: str, case: str, metric: str = "requeue"
) -> float | None:
    median = results.median(variant, case, metric)
    if median is not None and case in PATTERNS and not collisions_confirmed(results, variant, case):
        raise UnfitError(f"The kernel did not confirm the hash collisions of {case}")
    return median


def _curve(results: ExperimentResults, case: str) -> pd.Series[float]:
    rows = results.rows(OURS, case, "requeue")
    return rows.groupby((rows["index"] - 1) // STRETCH)["cost"].median()


def _emulated_hold(results: ExperimentResults, variant: str, case: str) -> float | None:
    """What stands in for alpha's wait on an emulator. Hardware needs none."""
    return _median(results, variant, case, "hold") if results.emulated else 0


def _collisions_cost(results: ExperimentResults, a: float, b: float, d: float) -> Outcome:
    return min(a, b) >= SEVERAL * d, (
        f"The median is {readable(d)} {results.counter_unit} in D. "
        f"A costs {a / d:.1f} times as much, and B {b / d:.1f} times."
    )


def _ours_is_unmoved(results: ExperimentResults, median_alone: float, *_: float) -> Outcome:
    alone = _curve(results, "private-alone")
    changes = {}
    for case in _BESIDE:
        relative = (_curve(results, case) / alone - 1).dropna()
        changes[case] = max(relative.tolist(), key=abs)
    worst = max(changes, key=lambda case: abs(changes[case]))
    return abs(changes[worst]) <= TOLERANCE, (
        f"Alone, the median is {readable(median_alone)} {results.counter_unit}. The largest change "
        f"in any {STRETCH} successive calls is {percent(changes[worst])}, in {worst}."
    )


def _waits(results: ExperimentResults, c: float, d: float, in_a: float, in_c: float) -> Outcome:
    unit = results.counter_unit
    if not results.emulated:
        return c >= SEVERAL * d, f"The median is {readable(d)} {unit} in D and {readable(c)} in C."
    return None, (
        "Only hardware shows one CPU waiting for another. Beta holds the lock that alpha needs "
        f"for a median of {readable(in_c)} {unit} in C and {readable(in_a)} in A. Alpha's own "
        f"call takes {readable(c)} in C."
    )


def _sharing_costs(results: ExperimentResults, private: float, shared: float) -> Outcome:
    evidence = f"The medians are {readable(shared)} and {readable(private)} {results.counter_unit}."
    return shared > private, evidence


CLAIMS = (
    ClaimTest(
        "collisions-cost",
        f"On Linux, a requeue in patterns A and B costs {SEVERAL} or more times one in D.",
        _collisions_cost,
        [Need(_median, STOCK, f"pattern-{letter}") for letter in "abd"],
    ),
    ClaimTest(
        "no-interference",
        f"On {OURS}, a private requeue stays within {TOLERANCE:.0%} of its cost alone under "
        "every pattern.",
        _ours_is_unmoved,
        [Need(_median, OURS, case) for case in ("private-alone", *_BESIDE)],
    ),
    ClaimTest(
        "waits-for-lock",
        "On Linux, alpha waits for beta's lock in pattern C, and so costs several times D.",
        _waits,
        [Need(_median, STOCK, f"pattern-{letter}") for letter in "cd"]
        + [Need(_emulated_hold, STOCK, f"pattern-{letter}") for letter in "ac"],
    ),
    ClaimTest(
        "sharing-costs",
        f"On {OURS}, shared futexes cost more than private ones.",
        _sharing_costs,
        [Need(_median, OURS, f"{kind}-alone") for kind in ("private", "shared")],
    ),
)
