"""Section III-C: blocking that needs kernel memory, and boosting an unrelated process."""

from __future__ import annotations

from futexlab.experiments.claims import ClaimTest, Need, Outcome, judge
from futexlab.experiments.detfutex import published
from futexlab.experiments.detfutex.common import OURS, STOCK
from futexlab.experiments.ledger import UnfitError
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
thread at priority 10. For futex the lock is one of Linux's PI futexes. For picv the thread \
waits on a condition variable, having asked for the sleeper as its helper. Meanwhile a third \
thread reads the sleeper's effective priority from /proc.

In "own-thread" the sleeper is in the waiter's process. That is the control: the wait must \
block, and every variant with inheritance must raise the sleeper. "no-memory" is the same, \
with Linux's fault injection set to fail the waiter's next slab allocation. In "stranger" the \
sleeper is in another process and domain, which has no part in the lock.

The result for picv covers its condition variable only. The mutex beside it is one of Linux's \
PI futexes, and has both problems. The experiment runs only in a futexlab image, on processes \
that it starts itself."""


def plan(context: PlanContext) -> list[Job]:
    attempts = context.by_profile(smoke=4, default=20, paper=200)
    seconds = 1 + attempts / 10
    return [
        Job(v, "fl-isolation", arguments(variant=v, attempts=attempts), seconds, needs_probe=True)
        for v in context.variants
    ]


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
    return Findings(METHOD, judge(results, CLAIMS), [table])


def _seen(results: ExperimentResults, variant: str, case: str) -> dict[str, int] | None:
    """The counts of ``case``, provided that the control behaved."""
    control, seen = results.counts(variant, "own-thread"), results.counts(variant, case)
    if not control or not seen:
        return None
    if control["blocked"] < control["attempts"]:
        raise UnfitError("The wait did not block even in the control")
    if case == "stranger" and variant != OURS and control["raised"] < control["attempts"]:
        raise UnfitError("No raise was seen even in the control")
    return seen


def _memory(variant: str) -> ClaimTest:
    def test(_: ExperimentResults, seen: dict[str, int]) -> Outcome:
        immune = seen["blocked"] == seen["attempts"] and not seen["allocated"]
        return seen["out-of-memory"] > 0 if variant == STOCK else immune, (
            f"Of {seen['attempts']} waits, {seen['allocated']} tried to allocate, "
            f"{seen['out-of-memory']} failed with ENOMEM and {seen['blocked']} blocked."
        )

    statement = (
        "Blocking on one of Linux's PI futexes fails when a kernel allocation fails."
        if variant == STOCK
        else f"Blocking with {variant} needs no kernel allocation."
    )
    return ClaimTest(f"memory-{variant}", statement, test, [Need(_seen, variant, "no-memory")])


def _boosting(variant: str) -> ClaimTest:
    def test(results: ExperimentResults, seen: dict[str, int]) -> Outcome:
        control = results.counts(variant, "own-thread")
        return (seen["raised"] > 0) == (variant == STOCK), (
            f"The stranger was raised in {seen['raised']} of {seen['attempts']} attempts, and a "
            f"thread of the waiter's own process in {control['raised']} of {control['attempts']}."
        )

    statement = (
        "One of Linux's PI futexes can raise a thread of an unrelated process."
        if variant == STOCK
        else f"A wait with {variant} does not raise a thread of an unrelated process."
    )
    return ClaimTest(f"boost-{variant}", statement, test, [Need(_seen, variant, "stranger")])


CLAIMS = [claim(variant) for claim in (_memory, _boosting) for variant in VARIANTS]

EXPERIMENT = Experiment(
    name="isolation",
    title="Failed allocations, and boosting an unrelated process",
    paper=published.PAPER,
    variants=VARIANTS,
    plan=plan,
    analyse=analyse,
    order=33,
)
