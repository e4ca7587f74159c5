"""Section III-C: blocking that needs kernel memory, and boosting an unrelated process."""

from __future__ import annotations

from functools import partial

from futexlab.experiments import bands
from futexlab.experiments.claims import ClaimTest, Need, Outcome, judge
from futexlab.experiments.detfutex import common, hashes, published
from futexlab.experiments.detfutex.common import BASELINE, OURS, STOCK
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError
from futexlab.model.experiment import Experiment, Job, PlanContext, arguments
from futexlab.model.findings import Cell, Findings, Number, Table
from futexlab.results.view import ExperimentResults

VARIANTS = (STOCK, OURS, "fulock-pi", "picv")

COLUMNS = {
    "own thread: blocked": ("own-thread", "blocked"),
    "own thread: raised": ("own-thread", "raised"),
    "no memory: blocked": ("no-memory", "blocked"),
    "no memory: ENOMEM": ("no-memory", "out-of-memory"),
    "stranger: raised": ("stranger", "raised"),
}

METHOD = """\
A new thread at priority 50 waits, with a timeout, for a lock whose word names a sleeping \
thread at priority 10. For futex the lock is one of Linux's PI futexes, on the kernel's \
default hash. For picv the thread waits on a condition variable, having asked for the sleeper as \
its helper. Meanwhile a third thread reads the sleeper's effective priority from /proc.

In "own-thread" the sleeper is in the waiter's process. That is the control: the wait must \
block, and every variant with inheritance must raise the sleeper. "no-memory" is the same, \
with Linux's fault injection set to fail the waiter's next slab allocation. In "stranger" the \
sleeper is in another process and domain, which has no part in the lock. If Linux refuses a \
private PI futex with such an owner, as 7.3 does, the waiter uses the same word as a shared one.

detfutex has no inheritance, so it has no means of raising anybody, and no claim rests on its \
"stranger" column. The result for picv covers its condition variable only. The mutex beside it \
is one of Linux's PI futexes, and has both problems. The experiment runs only in a futexlab \
image, on processes that it starts itself."""


def plan(context: PlanContext) -> list[Job]:
    attempts = context.by_profile(smoke=4, default=20, paper=200)
    seconds = 1 + attempts / 10
    jobs = [
        Job(v, "fl-isolation", arguments(variant=v, attempts=attempts), seconds, needs_probe=True)
        for v in context.variants
    ]
    return common.with_baseline(context, jobs)


def analyse(results: ExperimentResults) -> Findings:
    rows: list[list[Cell]] = [
        [
            variant,
            Number(results.count(variant, "stranger", "attempts")),
            *(Number(results.count(variant, *where)) for where in COLUMNS.values()),
        ]
        for variant in results.variants
    ]
    table = Table(
        "isolation", "What became of each wait", "waits", ["variant", "attempts", *COLUMNS], rows
    )
    return Findings(METHOD, judge(results, CLAIMS), [table, *hashes.tables(results)])


def counts_of(results: ExperimentResults, variant: str, case: str) -> dict[str, int]:
    """The counts of ``case``, provided that the control behaved."""
    control, seen = results.counts(variant, "own-thread"), results.counts(variant, case)
    if not control or not seen:
        raise UnfitError(results.why_missing(variant))
    if control["blocked"] < control["attempts"]:
        raise UnfitError("The wait did not block even in the control")
    if case == "stranger" and control["raised"] < control["attempts"]:
        raise UnfitError("No raise was seen even in the control")
    return seen


def _share(name: str, variant: str, case: str, count: str, expected: int) -> Quantity:
    def find(results: ExperimentResults) -> float:
        seen = counts_of(results, variant, case)
        return seen[count] / seen["attempts"]

    return Quantity(name, find, bands.exactly(expected), "of the waits", guarantee=True)


def _memory(exposed: bool, _: ExperimentResults, seen: dict[str, int]) -> Outcome:
    immune = seen["blocked"] == seen["attempts"] and not seen["allocated"]
    return seen["out-of-memory"] > 0 if exposed else immune, (
        f"Of {seen['attempts']} waits, {seen['allocated']} tried to allocate, "
        f"{seen['out-of-memory']} failed with ENOMEM and {seen['blocked']} blocked."
    )


def _boosting(exposed: bool, _: ExperimentResults, seen: dict[str, int]) -> Outcome:
    return (seen["raised"] > 0) == exposed, (
        f"The stranger was raised in {seen['raised']} of {seen['attempts']} attempts, and a "
        "thread of the waiter's own process in all."
    )


def _own_checks(variant: str, key: str, memory: str, boosting: str) -> list[ClaimTest]:
    return [
        ClaimTest(
            f"{name}-{key}", text, partial(test, variant == STOCK), [Need(counts_of, variant, on)]
        )
        for name, text, test, on in (
            ("memory", memory, _memory, "no-memory"),
            ("boost", boosting, _boosting, "stranger"),
        )
    ]


CLAIMS: list[PaperClaim | ClaimTest] = [
    PaperClaim(
        "memory-futex",
        "Section III-C, issue 2",
        "Blocking on one of Linux's PI futexes fails when the kernel is out of memory.",
        "The wait fails, by analysis",
        [_share("Linux: waits that fail for memory", BASELINE, "no-memory", "out-of-memory", 1)],
    ),
    PaperClaim(
        "boost-futex",
        "Section III-C, issue 3",
        "One of Linux's PI futexes can raise a thread of an unrelated process.",
        "Any thread can be raised, by analysis",
        [_share("Linux: waits that raise a stranger", BASELINE, "stranger", "raised", 1)],
    ),
    PaperClaim(
        f"memory-{OURS}",
        "Section V, for Requirement 3",
        f"Blocking with {OURS} needs no kernel allocation.",
        "No allocation, by design",
        [
            _share(f"{OURS}: waits that allocate", OURS, "no-memory", "allocated", 0),
            _share(f"{OURS}: waits that block without memory", OURS, "no-memory", "blocked", 1),
        ],
    ),
    *_own_checks(
        STOCK,
        "ordinary",
        "On the ordinary kernel too, blocking on a PI futex fails when an allocation fails.",
        "On the ordinary kernel too, a PI futex can raise a thread of an unrelated process.",
    ),
]
for _variant in ("fulock-pi", "picv"):
    CLAIMS += _own_checks(
        _variant,
        _variant,
        f"Blocking with {_variant} needs no kernel allocation.",
        f"A wait with {_variant} does not raise a thread of an unrelated process.",
    )

EXPERIMENT = Experiment(
    name="isolation",
    title="Failed allocations, and boosting an unrelated process",
    paper=published.PAPER,
    variants=VARIANTS,
    plan=plan,
    analyse=analyse,
    order=33,
)
