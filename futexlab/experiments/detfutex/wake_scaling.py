"""Figure 6: what one wake costs as the number of waiters grows."""

from __future__ import annotations

from collections.abc import Mapping

from futexlab.experiments import plots
from futexlab.experiments.claims import ClaimTest, Need, Outcome, judge
from futexlab.experiments.detfutex import common, published
from futexlab.experiments.detfutex.common import OURS, SIZES, VARIANTS, Series
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.model.numbers import readable
from futexlab.results.view import ExperimentResults

KINDS = {"same": "on the same futex", "distinct": "on distinct futexes"}
MOST_GROWTH = 1.5

Measured = Mapping[str, Mapping[str, Series]]

METHOD = """\
Threads of one priority wait on private futexes: all on the same one, which fills a queue, \
or each on its own, which fills the address tree. A more urgent thread on their CPU times \
the system call that wakes one of them. That thread waits again before the next sample, so \
the number of waiters stays the same. Among distinct futexes, the seed picks which to wake.

A sample includes making the thread runnable and the cost of an empty measurement, but no \
context switch. Maxima include timer interrupts."""


def plan(context: PlanContext) -> list[Job]:
    most, samples = context.by_profile(smoke=(256, 20), default=(4096, 500), paper=(4096, 4096))
    seed = context.rng("futexes").getrandbits(32)
    settings = ("--most", str(most), "--samples", str(samples), "--seed", str(seed))
    return [
        Job(variant, "fl-wake-scaling", ("--variant", variant, *settings), 5 + samples / 500)
        for variant in context.variants
    ]


def analyse(results: ExperimentResults) -> Findings:
    measured = {
        kind: {variant: common.by_size(results, variant, kind, "wake") for variant in VARIANTS}
        for kind in KINDS
    }
    unit = results.counter_unit

    def draw(canvas: plots.Canvas) -> None:
        for ax, kind in zip(canvas.subplots(1, 2, sharey=True), KINDS, strict=True):
            common.draw_by_size(ax, f"Waiters {KINDS[kind]}", unit, measured[kind])
            ax.update_datalim([(SIZES[0], 0)])

    note = "After Figure 6. Lines are medians, and crosses are maxima."
    return Findings(
        METHOD,
        judge(results, CLAIMS),
        [*(_table(kind, unit, measured) for kind in KINDS), published.WAKE],
        [Figure("wake-by-waiters", "Waking one thread", unit, draw, note)],
    )


def _from_fewest(results: ExperimentResults, variant: str, kind: str) -> Series | None:
    series = common.by_size(results, variant, kind, "wake")
    return series if SIZES[0] in series else None


def _scales(results: ExperimentResults, series: Series) -> Outcome:
    growth, most = common.growth(series), max(series)
    evidence = (
        f"The median goes from {readable(series[SIZES[0]].median)} to "
        f"{readable(series[most].median)} {results.counter_unit}: {growth:.2f} times."
    )
    if most < SIZES[-1]:
        return None, f"This run stops at {most:,} waiters. {evidence}"
    return growth <= MOST_GROWTH, evidence


CLAIMS = [
    ClaimTest(
        f"wake-{kind}",
        f"With waiters {where}, a {OURS} wake among {SIZES[-1]:,} costs at most "
        f"{MOST_GROWTH} times a wake among {SIZES[0]}.",
        _scales,
        [Need(_from_fewest, OURS, kind)],
    )
    for kind, where in KINDS.items()
]


def _table(kind: str, unit: str, measured: Measured) -> Table:
    rows: list[list[Cell]] = [
        [
            Number(size),
            *(n for v in VARIANTS for n in common.median_and_max(measured[kind][v].get(size))),
        ]
        for size in SIZES
    ]
    columns = ["waiters", *(f"{v} {figure}" for v in VARIANTS for figure in ("median", "max"))]
    beside = None if kind == "same" else "wake-same"
    title = f"Waking one of the waiters {KINDS[kind]}"
    return Table(f"wake-{kind}", title, unit, columns, rows, beside=beside)


EXPERIMENT = Experiment(
    name="wake-scaling",
    title="The cost of a wake against the number of waiters",
    paper=published.PAPER,
    variants=VARIANTS,
    plan=plan,
    analyse=analyse,
    order=31,
    memory_mib=common.WAITER_POOL_MEMORY_MIB,
)
