"""What the paper concludes from Table 1, checked against ours."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from futexlab.experiments.spliet import published
from futexlab.experiments.spliet.published import DEFERRED_UPDATE, OPERATIONS, baseline
from futexlab.experiments.spliet.table import Overheads, change
from futexlab.model.findings import Claim, Verdict
from futexlab.model.numbers import percent, readable

MIN_SAMPLES = {"avg": 30, "99%": 1000, "max": 1000}
"""With fewer than this, a statistic decides nothing."""

SAME = 0.10
"""How much dearer counts as "no dearer"."""


@dataclass(frozen=True)
class Comparison:
    """That ``variant`` costs less than ``factor`` times ``other``."""

    variant: str
    other: str
    case: str
    operation: str
    statistic: str = "avg"
    factor: float = 1.0


def decide(overheads: Overheads, key: str, statement: str, parts: Iterable[Comparison]) -> Claim:
    """One comparison that fails refutes the claim. It is reproduced only if all can be made."""
    evidence, gaps, holds = [], [], True
    for part in parts:
        where = (part.case, part.operation, part.statistic)
        value, other = (overheads.get(name, *where) for name in (part.variant, part.other))
        if value is None or not other:
            gaps.append(overheads.results.why_missing(part.other if value else part.variant))
        elif overheads.equalised[part.variant, *where[:2]].n < MIN_SAMPLES[part.statistic]:
            gaps.append(f"the {part.statistic} needs {MIN_SAMPLES[part.statistic]:,} samples")
        else:
            holds &= value < part.factor * other
            evidence.append(
                f"{part.variant} {part.operation} {part.statistic} {readable(value)} against "
                f"{part.other}'s {readable(other)} ({percent(value / other - 1)})"
            )
    verdict = Verdict.NOT_DECIDABLE if holds and gaps else Verdict.of(holds)
    return Claim(key, statement, verdict, "; ".join([*evidence, *dict.fromkeys(gaps)]) + ".")


def _average_reduction(overheads: Overheads, variant: str) -> Claim:
    # The paper states whole percentages, and those are the ones to reach.
    cuts = {
        operation: round(
            change(published.overhead, variant, "uncontended", operation, "avg") or 0, 2
        )
        for operation in OPERATIONS
    }
    claim = decide(
        overheads,
        f"average-{variant}",
        f"Against {baseline(variant)}, {variant} cuts the average uncontended lock by "
        f"{-cuts['lock']:.0%} and the unlock by {-cuts['unlock']:.0%}, or more.",
        (
            Comparison(variant, baseline(variant), "uncontended", operation, factor=1 + cut)
            for operation, cut in cuts.items()
        ),
    )
    calls = overheads.results.count(variant, "uncontended", "unlocks with a system call")
    if not calls or variant not in published.THREE_CORES:
        return claim
    cause = (
        f" {calls:,} of its uncontended unlocks made a system call, to end a boost that Linux's "
        "balancer had seen. The paper's partitioned scheduler needs none."
    )
    return replace(claim, evidence=claim.evidence + cause)


def _below_baselines(overheads: Overheads, key: str, statistic: str, name: str) -> Claim:
    return decide(
        overheads,
        key,
        f"Deferred updates also lower the {name} of the uncontended lock and unlock.",
        (
            Comparison(variant, baseline(variant), "uncontended", operation, statistic)
            for variant in DEFERRED_UPDATE
            for operation in OPERATIONS
        ),
    )


def _spin_delays(overheads: Overheads) -> Claim:
    key = "wake-outside-the-lock"
    statement = "Waking outside the queue's spinlock shortens the longest contended lock."
    if overheads.results.emulated:
        why = "The gain is time spent spinning on another CPU, which needs parallel hardware."
        return Claim(key, statement, Verdict.NOT_DECIDABLE, why)
    parts = (
        Comparison(f"{p}-new", f"{p}-orig", "contended", "lock", "max") for p in ("mpcp", "fmlp")
    )
    return decide(overheads, key, statement, parts)


def _no_contention_under_a_ceiling(overheads: Overheads) -> Claim:
    key, statement = "prio-protect-contention", "No contention arises under prio-protect."
    plain, contended = (
        overheads.results.distribution("prio-protect", case, "lock") for case in published.CASES
    )
    if not plain:
        why = overheads.results.why_missing("prio-protect")
        return Claim(key, statement, Verdict.NOT_DECIDABLE, f"{why}.")
    count = contended.n if contended else 0
    evidence = f"{count:,} of {plain.n + count:,} locks were contended."
    return Claim(key, statement, Verdict.of(not count), evidence)


_ORDERINGS = {
    "against-glibc": (
        "Uncontended, both forms of PCP-DU cost less than prio-inherit, and pcp costs less "
        "than prio-protect.",
        [
            Comparison(variant, other, "uncontended", operation)
            for variant, other in (
                ("pcp-du-pf", "prio-inherit"),
                ("pcp-du-bool", "prio-inherit"),
                ("pcp", "prio-protect"),
            )
            for operation in OPERATIONS
        ],
    ),
    "page-fault-trade-off": (
        "The page fault is a trade: pcp-du-pf locks faster than pcp-du-bool when uncontended, "
        "and slower when contended.",
        [
            Comparison("pcp-du-pf", "pcp-du-bool", "uncontended", "lock"),
            Comparison("pcp-du-bool", "pcp-du-pf", "contended", "lock"),
        ],
    ),
    "one-core-contended": (
        "On one core, deferred updates make the contended case dearer than under pcp.",
        [
            Comparison("pcp", variant, "contended", operation)
            for variant in ("pcp-du-pf", "pcp-du-bool")
            for operation in OPERATIONS
        ],
    ),
    "worst-case-like-glibc": (
        f"pcp-du-bool's contended maxima are no worse than prio-inherit's (within {SAME:.0%}).",
        [
            Comparison("pcp-du-bool", "prio-inherit", "contended", operation, "max", 1 + SAME)
            for operation in OPERATIONS
        ],
    ),
    "three-cores-contended": (
        f"On three cores, deferred updates make the contended case no dearer (within {SAME:.0%}).",
        [
            Comparison(variant, baseline(variant), "contended", operation, factor=1 + SAME)
            for variant in ("mpcp-du", "fmlp-du")
            for operation in OPERATIONS
        ],
    ),
    "logical-clock": (
        "Stamping requests with a counter instead of the clock makes the FMLP+ lock cheaper.",
        [Comparison("fmlp-new", "fmlp-orig", "uncontended", "lock")],
    ),
}


def _maxima(overheads: Overheads) -> Claim:
    claim = _below_baselines(overheads, "uncontended-max", "max", "maximum")
    caveat = "An uncontended maximum is set by whichever interrupt lands in the operation."
    return replace(claim, evidence=f"{claim.evidence} {caveat}")


def check(overheads: Overheads) -> list[Claim]:
    return [
        *(_average_reduction(overheads, variant) for variant in DEFERRED_UPDATE),
        _below_baselines(overheads, "uncontended-p99", "99%", "99th percentile"),
        _maxima(overheads),
        *(decide(overheads, key, *claim) for key, claim in _ORDERINGS.items()),
        _spin_delays(overheads),
        _no_contention_under_a_ceiling(overheads),
    ]
