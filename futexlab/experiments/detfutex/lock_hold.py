"""How long wake-all and requeue-all keep a kernel lock, against the number of waiters."""

from __future__ import annotations

from functools import partial

from futexlab.experiments import plots
from futexlab.experiments.claims import ClaimTest, Need, Outcome, judge
from futexlab.experiments.detfutex import common, published
from futexlab.experiments.detfutex.common import OURS, SIZES, STOCK, VARIANTS
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.model.numbers import readable
from futexlab.results.view import ExperimentResults

OPERATIONS = ("wake-all", "requeue-all")

# Over a narrower range of waiters, linear and logarithmic growth are too alike to judge.
LEAST_RANGE = 16

METHOD = """\
Threads of one priority wait on one private futex. A more urgent thread on their CPU wakes \
them all, or requeues them all to a held mutex in another hash bucket. The kernel times each \
hold of the bucket locks or of the address tree's lock, and a sample of "hold" is the longest \
within one call. Linux holds its locks once for the whole call, with interrupts on. detfutex \
holds its lock once for each waiter, with interrupts off. Both wake threads after unlocking.

"call" is the whole system call. It includes the probe's work for every hold, which makes it \
too high for detfutex. On the emulator, the longest calls may all span another CPU's turn, and \
then have no figure."""


def plan(context: PlanContext) -> list[Job]:
    most, samples = context.by_profile(smoke=(256, 3), default=(4096, 10), paper=(4096, 100))
    settings = ("--most", str(most), "--samples", str(samples))
    seconds = 2 + most * (samples + 5) / 10_000
    return [
        Job(variant, "fl-lock-hold", ("--variant", variant, *settings), seconds, needs_probe=True)
        for variant in context.variants
    ]


def analyse(results: ExperimentResults) -> Findings:
    unit = results.counter_unit

    def draw(canvas: plots.Canvas) -> None:
        for ax, operation in zip(canvas.subplots(1, 2, sharey=True), OPERATIONS, strict=True):
            holds = {v: common.by_size(results, v, operation, "hold") for v in VARIANTS}
            common.draw_by_size(ax, operation, unit, holds)
            ax.set_yscale("log")

    note = "Lines are medians over the calls, and crosses are maxima."
    return Findings(
        METHOD,
        judge(results, CLAIMS),
        [_table(results, operation) for operation in OPERATIONS],
        [Figure("hold-by-waiters", "The longest hold of a lock in one call", unit, draw, note)],
    )


def _wide_series(results: ExperimentResults, variant: str, operation: str) -> common.Series | None:
    series = common.by_size(results, variant, operation, "hold")
    return series if series and max(series) >= LEAST_RANGE * min(series) else None


def _grows(variant: str, results: ExperimentResults, *measured: common.Series) -> Outcome:
    holds, evidence = [], []
    for operation, series in zip(OPERATIONS, measured, strict=True):
        fewest, most, growth = min(series), max(series), common.growth(series)
        if variant == STOCK:
            holds.append(growth >= most / fewest / 2)
        else:
            holds.append(growth <= (most.bit_length() - 1) / (fewest.bit_length() - 1))
        evidence.append(
            f"{operation}: {readable(series[fewest].median)} {results.counter_unit} with "
            f"{fewest} waiters and {readable(series[most].median)} with {most:,}, "
            f"{growth:.1f} times"
        )
    return all(holds), f"Medians. {'; '.join(evidence)}."


CLAIMS = [
    ClaimTest(f"hold-{v}", text, partial(_grows, v), [Need(_wide_series, v, o) for o in OPERATIONS])
    for v, text in {
        STOCK: "Linux's longest hold grows in proportion to the waiters (at least half as fast).",
        OURS: f"The longest hold of {OURS} grows no faster than the logarithm of the waiters.",
    }.items()
]


def _table(results: ExperimentResults, operation: str) -> Table:
    rows = []
    for size in SIZES:
        case = f"{operation}-{size}"
        if not any(case in results.cases(variant) for variant in VARIANTS):
            continue
        row: list[Cell] = [Number(size)]
        for variant in VARIANTS:
            row += common.median_and_max(results.distribution(variant, case, "hold"))
            row.append(Number(results.median(variant, case, "call")))
        rows.append(row)
    figures = ("hold, median", "hold, max", "call, median")
    columns = ["waiters", *(f"{variant} {figure}" for variant in VARIANTS for figure in figures)]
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
