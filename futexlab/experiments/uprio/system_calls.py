"""The system calls that ``monitor-mutex`` counts, against the paper's section 7."""

from __future__ import annotations

from functools import partial

from futexlab.experiments import bands
from futexlab.experiments.claims import ClaimTest, Outcome
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, needed
from futexlab.experiments.uprio.published import SYSTEM_CALLS, VARIANTS
from futexlab.model.findings import Number, Table
from futexlab.results.view import ExperimentResults

CASES = (*SYSTEM_CALLS, "wait-harried", "notify-harried")
_WORST = [case for case in SYSTEM_CALLS if case.endswith("-worst")]

_NOTE = (
    "lock and unlock are contended. wait and notify count a whole sequence from lock to unlock, "
    "and notify releases two waiters. The worst cases are the paper's, which defer one "
    "preemption. The harried cases defer one in every section, and preempt a notifier before it "
    "unlocks. Each figure is the most of any round."
)


def _rounds(results: ExperimentResults, variant: str, case: str) -> tuple[float, float]:
    """The fewest and the most calls of any round."""
    found = results.distribution(variant, case, "system-calls")
    least, most = (found.min, found.max) if found else (None, None)
    return needed(results, variant, least), needed(results, variant, most)


def _counted(variant: str, case: str, results: ExperimentResults) -> float:
    """A worst case is the most that the operation took in any round of any of its cases."""
    operation, _, kind = case.partition("-")
    if kind != "worst":
        return _rounds(results, variant, case)[0]
    return max(_rounds(results, variant, c)[1] for c in CASES if c.startswith(f"{operation}-"))


def _published(variant: str) -> dict[str, int]:
    return {case: calls[VARIANTS.index(variant)] for case, calls in SYSTEM_CALLS.items()}


def _quantity(variant: str, case: str, better: bands.Better = None) -> Quantity:
    operation, _, kind = case.partition("-")
    return Quantity(
        f"{variant}'s " + ("uncontended pair" if case == "free-pair" else f"{kind} {operation}"),
        partial(_counted, variant, case),
        bands.exactly(_published(variant)[case], better),
        "system calls",
        guarantee=True,
    )


def _worst(variant: str, better: bands.Better, remark: str) -> PaperClaim:
    lock, unlock, wait, notify = (_published(variant)[case] for case in _WORST)
    return PaperClaim(
        f"system-calls-{variant}",
        "Sections 7.1 and 7.2",
        f"At worst, {variant} makes {wait} system calls to lock, wait and unlock, and {notify} to "
        "lock, notify and unlock.",
        f"{lock} to lock, {unlock} to unlock, {wait} for the sequence that waits and {notify} for "
        "the one that notifies",
        [_quantity(variant, case, better) for case in _WORST],
        remark=remark,
    )


def _one_for_each_operation(results: ExperimentResults) -> Outcome:
    try:
        found = {case: _counted("syscall", case, results) for case in SYSTEM_CALLS}
    except UnfitError as gap:
        return None, f"{gap}."
    wrong = [
        f"{case} takes {found[case]:.0f}, not {calls}"
        for case, calls in _published("syscall").items()
        if found[case] != calls
    ]
    return not wrong, f"{'; '.join(wrong) or f'All {len(CASES)} cases do'}."


CLAIMS: tuple[PaperClaim | ClaimTest, ...] = (
    PaperClaim(
        "system-calls-best",
        "Sections 1, 7.1 and 7.2",
        "Like futex, monitor makes no system call uncontended, and without preemption one to "
        "block, wake, wait or notify.",
        "None for an uncontended pair, and one for each of the others, however many are notified",
        [
            _quantity(variant, case)
            for variant in ("monitor", "futex")
            for case in SYSTEM_CALLS
            if case not in _WORST
        ],
    ),
    _worst(
        "monitor",
        "lower",
        "The paper's worst wait and notify allow for one deferred preemption at most. Every "
        "section in the monitor can defer one, and the harried cases make each do so",
    ),
    _worst(
        "futex",
        None,
        "On Linux's futexes, notifying is a system call that wakes one waiter. If that runs before "
        "the notifier unlocks, the unlock needs a call too",
    ),
    # It holds by the baseline's definition, so it would add a reproduced claim for nothing.
    ClaimTest(
        "system-calls-syscall",
        "syscall makes one system call for each operation, as the paper's baseline does.",
        _one_for_each_operation,
    ),
)


def _most(results: ExperimentResults, variant: str, case: str) -> Number:
    found = results.distribution(variant, case, "system-calls")
    return Number(found.max if found else None)


def tables(results: ExperimentResults) -> list[Table]:
    ours = Table(
        key="system-calls",
        title="System calls, counted",
        unit="calls",
        columns=("case", *VARIANTS),
        rows=[(case, *(_most(results, v, case) for v in VARIANTS)) for case in CASES],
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
