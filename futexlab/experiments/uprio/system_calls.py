"""The system calls that ``monitor-mutex`` counts, against the paper's section 7."""

from __future__ import annotations

from typing import TYPE_CHECKING

from futexlab.experiments.uprio.published import SYSTEM_CALLS, VARIANTS
from futexlab.model.findings import Claim, Number, Table, Verdict
from futexlab.model.numbers import readable

if TYPE_CHECKING:
    from futexlab.results.view import ExperimentResults

CASES = (*SYSTEM_CALLS, "wait-harried", "notify-harried")

_NOTE = (
    "lock and unlock are contended. wait and notify count a whole sequence from lock to unlock, "
    "and notify releases two waiters. The worst cases are the paper's, which defer one "
    "preemption. The harried cases defer one in every section, which the paper does not count."
)


def _counted(results: ExperimentResults, variant: str, case: str) -> float | None:
    """The median, since on hardware a stray kernel thread can add a preemption to a round."""
    found = results.distribution(variant, case, "system-calls")
    return found.quantile(0.5) if found else None


def _claim(results: ExperimentResults, variant: str) -> Claim:
    key = f"system-calls-{variant}"
    statement = f"The system calls of {variant} match the paper's best and worst cases."
    counted = {case: _counted(results, variant, case) for case in SYSTEM_CALLS}
    if None in counted.values():
        return Claim(key, statement, Verdict.NOT_DECIDABLE, f"{results.why_missing(variant)}.")

    expected = {case: calls[VARIANTS.index(variant)] for case, calls in SYSTEM_CALLS.items()}
    differences = [
        f"{case} takes {readable(calls)}, not {expected[case]}"
        for case, calls in counted.items()
        if calls != expected[case]
    ]
    evidence = f"{len(counted) - len(differences)} of {len(counted)} cases match"
    if not differences:
        return Claim(key, statement, Verdict.REPRODUCED, f"{evidence}.")
    evidence = f"{evidence}: {'; '.join(differences)}."
    return Claim(key, statement, Verdict.NOT_REPRODUCED, evidence)


def claims(results: ExperimentResults) -> list[Claim]:
    return [_claim(results, variant) for variant in reversed(VARIANTS)]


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
