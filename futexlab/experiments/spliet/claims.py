"""What the paper concludes from Table 1, checked against ours."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from futexlab.experiments.claims import ClaimTest, Need, Outcome, all_of
from futexlab.experiments.spliet import published
from futexlab.experiments.spliet.published import DEFERRED_UPDATE, OPERATIONS, baseline
from futexlab.experiments.spliet.table import Overheads, change
from futexlab.model.distribution import Distribution
from futexlab.model.numbers import percent, readable
from futexlab.results.view import ExperimentResults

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

    def outcome(self, results: ExperimentResults) -> Outcome:
        overheads, where = results.once(Overheads), (self.case, self.operation, self.statistic)
        value, other = (overheads.get(name, *where) for name in (self.variant, self.other))
        if value is None or not other:
            return None, results.why_missing(self.other if value else self.variant)
        if overheads.equalised[self.variant, *where[:2]].n < MIN_SAMPLES[self.statistic]:
            return None, f"the {self.statistic} needs {MIN_SAMPLES[self.statistic]:,} samples"
        return value < self.factor * other, (
            f"{self.variant} {self.operation} {self.statistic} {readable(value)} against "
            f"{self.other}'s {readable(other)} ({percent(value / other - 1)})"
        )


def _ordering(
    key: str,
    statement: str,
    parts: Sequence[Comparison],
    remark: Callable[[ExperimentResults], str] = lambda results: "",
    hardware: str = "",
) -> ClaimTest:
    """Each part sees to its own data, since one is enough to refute the claim."""

    def test(results: ExperimentResults) -> Outcome:
        holds, evidence = all_of(part.outcome(results) for part in parts)
        return holds, evidence + remark(results)

    return ClaimTest(key, statement, test, hardware=hardware)


def _average_reduction(variant: str) -> ClaimTest:
    def cause(results: ExperimentResults) -> str:
        calls = results.count(variant, "uncontended", "unlocks with a system call")
        if not calls or variant not in published.THREE_CORES:
            return ""
        return (
            f" {calls:,} of its uncontended unlocks made a system call, to end a boost that "
            "Linux's balancer had seen. The paper's partitioned scheduler needs none."
        )

    # The paper states whole percentages, and those are the ones to reach.
    cuts = {
        operation: round(
            change(published.overhead, variant, "uncontended", operation, "avg") or 0, 2
        )
        for operation in OPERATIONS
    }
    return _ordering(
        f"average-{variant}",
        f"Against {baseline(variant)}, {variant} cuts the average uncontended lock by "
        f"{-cuts['lock']:.0%} and the unlock by {-cuts['unlock']:.0%}, or more.",
        [
            Comparison(variant, baseline(variant), "uncontended", operation, factor=1 + cut)
            for operation, cut in cuts.items()
        ],
        cause,
    )


def _below_baselines(key: str, statistic: str, name: str, caveat: str = "") -> ClaimTest:
    return _ordering(
        key,
        f"Deferred updates also lower the {name} of the uncontended lock and unlock.",
        [
            Comparison(variant, baseline(variant), "uncontended", operation, statistic)
            for variant in DEFERRED_UPDATE
            for operation in OPERATIONS
        ],
        lambda results: caveat,
    )


def _never_contended(results: ExperimentResults, plain: Distribution) -> Outcome:
    contended = results.distribution("prio-protect", "contended", "lock")
    count = contended.n if contended else 0
    return not count, f"{count:,} of {plain.n + count:,} locks were contended."


_INTERRUPTS = " An uncontended maximum is set by whichever interrupt lands in the operation."
CLAIMS = (
    *map(_average_reduction, DEFERRED_UPDATE),
    _below_baselines("uncontended-p99", "99%", "99th percentile"),
    _below_baselines("uncontended-max", "max", "maximum", _INTERRUPTS),
    _ordering(
        "against-glibc",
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
    _ordering(
        "page-fault-trade-off",
        "The page fault is a trade: pcp-du-pf locks faster than pcp-du-bool when uncontended, "
        "and slower when contended.",
        [
            Comparison("pcp-du-pf", "pcp-du-bool", "uncontended", "lock"),
            Comparison("pcp-du-bool", "pcp-du-pf", "contended", "lock"),
        ],
    ),
    _ordering(
        "one-core-contended",
        "On one core, deferred updates make the contended case dearer than under pcp.",
        [
            Comparison("pcp", variant, "contended", operation)
            for variant in ("pcp-du-pf", "pcp-du-bool")
            for operation in OPERATIONS
        ],
    ),
    _ordering(
        "worst-case-like-glibc",
        f"pcp-du-bool's contended maxima are no worse than prio-inherit's (within {SAME:.0%}).",
        [
            Comparison("pcp-du-bool", "prio-inherit", "contended", operation, "max", 1 + SAME)
            for operation in OPERATIONS
        ],
    ),
    _ordering(
        "three-cores-contended",
        f"On three cores, deferred updates make the contended case no dearer (within {SAME:.0%}).",
        [
            Comparison(variant, baseline(variant), "contended", operation, factor=1 + SAME)
            for variant in ("mpcp-du", "fmlp-du")
            for operation in OPERATIONS
        ],
    ),
    _ordering(
        "logical-clock",
        "Stamping requests with a counter instead of the clock makes the FMLP+ lock cheaper.",
        [Comparison("fmlp-new", "fmlp-orig", "uncontended", "lock")],
    ),
    _ordering(
        "wake-outside-the-lock",
        "Waking outside the queue's spinlock shortens the longest contended lock.",
        [Comparison(f"{p}-new", f"{p}-orig", "contended", "lock", "max") for p in ("mpcp", "fmlp")],
        hardware="The gain is time spent spinning on another CPU, which needs parallel hardware.",
    ),
    ClaimTest(
        "prio-protect-contention",
        "No contention arises under prio-protect.",
        _never_contended,
        [Need(ExperimentResults.distribution, "prio-protect", "uncontended", "lock")],
    ),
)
