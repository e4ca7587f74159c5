"""The system calls that ``monitor-mutex`` counts, against the paper's section 7."""

from __future__ import annotations

from functools import partial

from futexlab.experiments.claims import ClaimTest, Need, Outcome
from futexlab.experiments.uprio.published import SYSTEM_CALLS, VARIANTS
from futexlab.model.findings import Number, Table
from futexlab.model.numbers import readable
from futexlab.results.view import ExperimentResults

CASES = (*SYSTEM_CALLS, "wait-harried", "notify-harried")

_NOTE = (
    "lock and unlock are contended. wait and notify count a whole sequence from lock to unlock, "
    "and notify releases two waiters. The worst cases are the paper's, which defer one "
    "preemption. The harried cases defer one in every section, which the paper does not count."
)


def _counted(results: ExperimentResults, variant: str, case: str) -> float | None:
    """The median, since on hardware a stray kernel thread can add a preemption to a round."""
    return results.median(variant, case, "system-calls")


def _match(variant: str, _: ExperimentResults, *counted: float) -> Outcome:
    column = VARIANTS.index(variant)
    differences = [
        f"{case} takes {readable(calls)}, not {expected[column]}"
        for (case, expected), calls in zip(SYSTEM_CALLS.items(), counted, strict=True)
        if calls != expected[column]
    ]
    evidence = f"{len(counted) - len(differences)} of {len(counted)} cases match"
    listed = f": {'; '.join(differences)}" if differences else ""
    return not differences, f"{evidence}{listed}."


CLAIMS = [
    ClaimTest(
        f"system-calls-{variant}",
        f"The system calls of {variant} match the paper's best and worst cases.",
        partial(_match, variant),
        [Need(_counted, variant, case) for case in SYSTEM_CALLS],
    )
    for variant in reversed(VARIANTS)
]


def tables(results: ExperimentResults) -> list[Table]:
    ours = Table(
        key="system-calls",
        title="System calls, counted",
        unit="calls",
        columns=("case", *VARIANTS),
        rows=[(case, *(Number(_counted(results, v, case)) for v in VARIANTS)) for case in CASES],
        note=_NOTE,
    )
    theirs = Table(
        key="system-calls-published",
        title="The paper's section 7",
        unit="calls",
        columns=ours.columns,
        rows=[(case, *map(Number, calls)) for case, calls in SYSTEM_CALLS.items()],
        published=True,
        beside=ours.key,
    )
    return [ours, theirs]
