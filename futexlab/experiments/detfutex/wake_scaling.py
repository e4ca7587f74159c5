"""Figure 6: what one wake costs as the number of waiters grows."""

from __future__ import annotations

from collections.abc import Mapping

from futexlab.experiments import plots
from futexlab.experiments.claims import judge
from futexlab.experiments.detfutex import common, hashes, problems, published, wake_claims
from futexlab.experiments.detfutex.common import OURS, SIZES, VARIANTS, Series
from futexlab.experiments.detfutex.wake_claims import KINDS
from futexlab.model.experiment import Experiment, Job, PlanContext, arguments
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.results.view import ExperimentResults

Measured = Mapping[str, Mapping[str, Series]]

METHOD = f"""\
Threads of one priority wait on private futexes: all on the same one, which fills a queue, \
or each on its own, which fills the address tree. A more urgent thread on their CPU times \
the system call that wakes one of them. That thread waits again before the next sample, so \
the number of waiters stays the same. Among distinct futexes, the seed picks which to wake.

The claims rest on sweeps, in which all the waiters are woken one by one. As in Figure 6, that \
gives a cost for every number of waiters. The curve is the median of the sweeps at each number.

A sample includes making the thread runnable and the cost of an empty measurement, but no \
context switch. Maxima include timer interrupts.

{hashes.METHOD}"""


def plan(context: PlanContext) -> list[Job]:
    most, samples = context.by_profile(smoke=(256, 20), default=(4096, 500), paper=(4096, 4096))
    sweeps = context.by_profile(smoke=3, default=3, paper=20)
    sizes = {"most": most, "samples": samples, "sweeps": sweeps}
    seconds = 5 + samples / 500 + sweeps / 5
    jobs = []
    for variant in context.variants:
        # Only detfutex's samples decide a claim.
        parts = common.SEEDS if variant == OURS and context.profile != "smoke" else 1
        rng = context.rng("futexes")
        for _ in range(parts):
            args = common.choosing(variant) + arguments(**sizes, seed=rng.getrandbits(32))
            jobs.append(Job(variant, "fl-wake-scaling", args, seconds))
    return common.with_baseline(context, jobs)


def analyse(results: ExperimentResults) -> Findings:
    variants = common.shown(results)
    measured = {
        kind: {variant: common.by_size(results, variant, kind, "wake") for variant in variants}
        for kind in KINDS
    }
    unit = results.counter_unit

    def draw(canvas: plots.Canvas) -> None:
        for ax, kind in zip(canvas.subplots(1, 2, sharey=True), KINDS, strict=True):
            common.draw_by_size(ax, f"Waiters {KINDS[kind]}", unit, measured[kind])
            ax.update_datalim([(SIZES[0], 0)])

    def draw_sweeps(canvas: plots.Canvas) -> None:
        for ax, kind in zip(canvas.subplots(1, 2, sharey=True), KINDS, strict=True):
            colours = (plots.PALETTE[index] for index in (2, 1, 3, 0))
            for variant, colour in zip(common.SHOWN, colours, strict=True):
                if len(curve := wake_claims.sweep(results, variant, kind)):
                    ax.plot(curve.index, curve, ".", label=variant, markersize=2.5, color=colour)
            ax.set_xscale("log", base=2)
            ax.set(title=f"Waiters {KINDS[kind]}", xlabel="waiters", ylabel=unit)
            plots.add_legend(ax)

    figures = [
        Figure(
            "wake-sweeps",
            "Waking one thread, for every number of waiters",
            unit,
            draw_sweeps,
            "After Figure 6. Logarithmic growth is a straight line on these axes.",
        ),
        Figure(
            "wake-by-waiters",
            "Waking one thread that then waits again",
            unit,
            draw,
            "Lines are medians, and crosses are maxima.",
        ),
    ]
    tables = [_sweeps(results), published.WAKE, *(_table(k, unit, measured) for k in KINDS)]
    tables = [*problems.tables(results), *tables, *hashes.tables(results)]
    return Findings(METHOD, judge(results, wake_claims.CLAIMS), tables, figures)


def _sweeps(results: ExperimentResults) -> Table:
    rows: list[list[Cell]] = [
        [variant, where, Number(found.min), Number(found.mean), Number(found.max)]
        for variant in common.SHOWN
        for kind, where in KINDS.items()
        if (found := results.distribution(variant, f"{kind}-sweep", "wake"))
    ]
    title = "Waking one thread, over all the numbers of waiters"
    columns = ["variant", "waiters", "min", "mean", "max"]
    return Table("wake-overall", title, results.counter_unit, columns, rows)


def _table(kind: str, unit: str, measured: Measured) -> Table:
    curves = measured[kind]
    rows: list[list[Cell]] = [
        [Number(size), *(n for c in curves.values() for n in common.median_and_max(c.get(size)))]
        for size in SIZES
    ]
    columns = ["waiters", *(f"{v} {figure}" for v in curves for figure in ("median", "max"))]
    return Table(f"wake-{kind}", f"Waking one of the waiters {KINDS[kind]}", unit, columns, rows)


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
