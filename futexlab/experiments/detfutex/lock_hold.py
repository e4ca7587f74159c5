"""How long wake-all and requeue-all keep a kernel lock, against the number of waiters."""

from __future__ import annotations

import math
from contextlib import suppress
from functools import partial
from itertools import product

from futexlab.experiments import bands, plots
from futexlab.experiments.claims import ClaimTest, Need, Outcome, judge
from futexlab.experiments.detfutex import common, hashes, problems, published
from futexlab.experiments.detfutex.common import BASELINE, OURS, SIZES, STOCK, VARIANTS
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError
from futexlab.model.experiment import Experiment, Job, PlanContext, arguments
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.model.numbers import readable
from futexlab.results.view import ExperimentResults

OPERATIONS = ("wake-all", "requeue-all")

METHOD = f"""\
Threads of one priority wait on one private futex. A more urgent thread on their CPU wakes \
them all, or requeues them all to a held mutex in another hash bucket. The kernel times each \
hold of the bucket locks or of the address tree's lock, and a sample of "hold" is the longest \
within one call. Linux holds its locks once for the whole call, with interrupts on. detfutex \
holds its lock once for each waiter, with interrupts off. Both wake threads after unlocking.

On PREEMPT_RT a bucket's lock is a sleeping lock, so its holder can be preempted. Whoever needs \
the bucket still waits for the whole hold.

"whole-call" is the system call from a job without the probe, with any interrupts in it. That is \
the price of the short holds. "call" is the same with the probe, which adds to every hold.

{hashes.METHOD}"""


def plan(context: PlanContext) -> list[Job]:
    most, samples = context.by_profile(smoke=(256, 3), default=(4096, 10), paper=(4096, 100))
    seconds = 2 + most * (samples + 5) / 10_000
    jobs = []
    for variant, metric in product(context.variants, ("hold", "whole-call")):
        args = common.choosing(variant) + arguments(metric=metric, most=most, samples=samples)
        jobs.append(Job(variant, "fl-lock-hold", args, seconds, needs_probe=True))
    return common.with_baseline(context, jobs)


def analyse(results: ExperimentResults) -> Findings:
    unit = results.counter_unit

    def draw(metric: str, canvas: plots.Canvas) -> None:
        for ax, operation in zip(canvas.subplots(1, 2, sharey=True), OPERATIONS, strict=True):
            curves = {v: common.by_size(results, v, operation, metric) for v in common.SHOWN}
            common.draw_by_size(ax, operation, unit, curves)
            ax.set_yscale("log")

    note = "Lines are medians over the calls, and crosses are maxima."
    figures = [
        Figure(f"{metric}-by-waiters", title, unit, partial(draw, metric), note)
        for metric, title in (
            ("hold", "The longest hold of a lock in one call"),
            ("whole-call", "The whole call"),
        )
    ]
    tables = [_price(results), *(_table(results, operation) for operation in OPERATIONS)]
    tables = [*problems.tables(results), *tables, *hashes.tables(results)]
    return Findings(METHOD, judge(results, CLAIMS), tables, figures)


def _wide_series(results: ExperimentResults, variant: str, operation: str) -> common.Series:
    return common.wide_series(results, variant, operation, "hold")


def _span(results: ExperimentResults, operation: str, series: common.Series) -> str:
    fewest, most = min(series), max(series)
    return (
        f"{operation}: {readable(series[fewest].median)} {results.counter_unit} with {fewest} "
        f"waiters and {readable(series[most].median)} with {most:,}"
    )


def _is_linear(results: ExperimentResults, *measured: common.Series) -> Outcome:
    spans = "; ".join(map(partial(_span, results), OPERATIONS, measured))
    return all(common.growth(s) >= max(s) / min(s) / 2 for s in measured), f"Medians. {spans}."


def _over_logarithm(operation: str, results: ExperimentResults) -> float:
    """At the number of waiters where it is greatest."""
    series = _wide_series(results, OURS, operation)
    first, *later = (common.median(holds) / math.log2(size) for size, holds in series.items())
    return max(later) / first


def _on_holds(results: ExperimentResults) -> str:
    with suppress(UnfitError):
        spans = "; ".join(_span(results, o, _wide_series(results, OURS, o)) for o in OPERATIONS)
        cases = results.cases(OURS)
        apart = sum(d.n for case in cases for d in results.set_apart(OURS, case, "hold").values())
        turns = f". {apart:,} calls are set apart, as another CPU had a turn in one of their holds"
        return f"The medians are, for {spans}{turns if apart else ''}"
    return ""


CLAIMS: list[PaperClaim | ClaimTest] = [
    PaperClaim(
        f"hold-{OURS}",
        "Sections V-F and IX",
        f"What {OURS} does without a preemption point grows at most with the logarithm of the "
        "waiters.",
        "O(log n), by analysis",
        [
            Quantity(
                f"{operation}: growth of the hold over that of log n",
                partial(_over_logarithm, operation),
                bands.at_most(1, is_ratio=True),
            )
            for operation in OPERATIONS
        ],
        remark=_on_holds,
    ),
    *(
        ClaimTest(
            key,
            f"On {kernel}, Linux's longest hold grows at least half as fast as the waiters.",
            _is_linear,
            [Need(_wide_series, variant, operation) for operation in OPERATIONS],
        )
        for key, variant, kernel in (
            ("hold-futex", STOCK, "the ordinary kernel"),
            ("hold-futex-rt", BASELINE, "PREEMPT_RT"),
        )
    ),
]


def _price(results: ExperimentResults) -> Table:
    rows: list[list[Cell]] = []
    for operation in OPERATIONS:
        most = max(common.by_size(results, OURS, operation, "whole-call"), default=None)
        for variant in common.shown(results) if most else ():
            case, row = f"{operation}-{most}", list[Cell]([operation, Number(most), variant])
            for metric in ("hold", "whole-call"):
                ours, theirs = (results.median(v, case, metric) for v in (OURS, variant))
                row += [Number(theirs), Number(ours / theirs if ours and theirs else None, 4)]
            rows.append(row)
    figures = ("longest hold", f"{OURS}'s over it", "whole call", f"{OURS}'s over that")
    title = "What the short hold costs in the whole call"
    columns = ["operation", "waiters", "variant", *figures]
    return Table("hold-price", title, results.counter_unit, columns, rows, note="Medians.")


def _table(results: ExperimentResults, operation: str) -> Table:
    rows, variants = [], common.shown(results)
    for size in SIZES:
        case = f"{operation}-{size}"
        if not any(case in results.cases(variant) for variant in variants):
            continue
        row: list[Cell] = [Number(size)]
        for variant in variants:
            row += common.median_and_max(results.distribution(variant, case, "hold"))
            row.append(Number(results.median(variant, case, "whole-call")))
        rows.append(row)
    figures = ("hold, median", "hold, max", "whole call, median")
    columns = ["waiters", *(f"{variant} {figure}" for variant in variants for figure in figures)]
    title = f"The longest hold in a {operation}, and the whole call"
    return Table(f"hold-{operation}", title, results.counter_unit, columns, rows)


EXPERIMENT = Experiment(
    name="lock-hold",
    title="How long wake-all and requeue-all hold a kernel lock",
    paper=published.PAPER,
    variants=VARIANTS,
    plan=plan,
    analyse=analyse,
    order=32,
    memory_mib=common.WAITER_POOL_MEMORY_MIB,
)
