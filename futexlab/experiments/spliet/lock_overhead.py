"""``lock-overhead``: what each protocol's lock and unlock cost (the paper's Table 1)."""

from __future__ import annotations

from functools import partial

from futexlab.experiments import plots
from futexlab.experiments.claims import judge
from futexlab.experiments.spliet import claims, own, table, tasksets
from futexlab.experiments.spliet.published import CASES, ONE_CORE, OPERATIONS, PAPER, THREE_CORES
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Figure, Findings
from futexlab.results.view import ExperimentResults

METHOD = """\
Periodic SCHED_FIFO threads each take one shared lock once a period: five threads on one core \
for the uniprocessor protocols, and six on three cores for the others. Each task set is drawn \
from the seed, with periods of 600 to 800 µs, sections of 25 to 45 µs and another 25 to 65 µs of \
work around them, all of it polluting the cache. Every variant runs the same task sets.

The counter is read before and after each operation. {suspension} An operation is contended if \
the lock reports that it waited or woke a waiter. Every other one is uncontended, also an \
unlock that ends a deferred preemption. Interrupts stay in the samples, and so does the cost of \
an empty measurement, which is {probe}. The tables and claims compare equal numbers of samples, \
drawn at random; the figures show all of them."""

_SUSPENSION = {
    "context switch timestamps": "The kernel's timestamps of each context switch take out the "
    "time that the thread was suspended.",
    "thread CPU time": "This kernel has no probe, so an operation during which the thread was "
    "suspended is measured by the thread's CPU time, which is coarser.",
}


def plan(context: PlanContext) -> list[Job]:
    sets = context.by_profile(smoke=1, default=10, paper=300)
    # One core needs longer for its thousand contended samples: one lock in ten is contended.
    milliseconds = {
        "one-core": context.by_profile(smoke=100, default=300, paper=5000),
        "three-cores": context.by_profile(smoke=50, default=150, paper=5000),
    }
    return [
        job
        for group, variants in own.groups(context.variants, context.options).items()
        for variant in variants
        if variant in context.variants
        for job in tasksets.jobs(context, variant, group, "locks", sets, milliseconds[group])
    ]


def _method(results: ExperimentResults) -> str:
    first = next(iter(results.variants), "")
    source = next(iter(results.facts(first).get("suspended time taken out by", [])), "")
    return METHOD.format(suspension=_SUSPENSION.get(source, ""), probe=table.probe_cost(results))


def _draw(results: ExperimentResults, group: str, is_tail: bool, canvas: plots.Canvas) -> None:
    plot = plots.tail if is_tail else plots.cdf
    variants = own.groups(results.variants, results.options)[group]
    grid = canvas.subplots(len(CASES), len(OPERATIONS), sharex="row", sharey="row")
    for row, case in zip(grid, CASES, strict=True):
        for ax, operation in zip(row, OPERATIONS, strict=True):
            curves = {v: table.samples(results, v, case, operation) for v in variants}
            plot(ax, curves, results.counter_unit, log_x=True, legend=ax is grid[0][-1])
            ax.set_title(f"{case} {operation}")
        row[-1].set_ylabel("")


def _figures(results: ExperimentResults) -> list[Figure]:
    return [
        Figure(
            key=f"{group}-{'tail' if is_tail else 'cdf'}",
            title=f"{table.GROUP_TITLES[group]}: {'tails' if is_tail else 'distributions'}",
            unit=results.counter_unit,
            draw=partial(_draw, results, group, is_tail),
            size=(9.0, 5.4),
        )
        for group, variants in own.groups(results.variants, results.options).items()
        if set(variants) & set(results.variants)
        for is_tail in (False, True)
    ]


def analyse(results: ExperimentResults) -> Findings:
    overheads = results.once(table.Overheads)
    extras = [table.deferred_unlocks(results), table.before_equalising(overheads)]
    return Findings(
        method=_method(results),
        claims=judge(results, claims.CLAIMS),
        tables=[*own.tables(results), *table.main_tables(overheads), *filter(None, extras)],
        figures=_figures(results),
    )


EXPERIMENT = Experiment(
    name="lock-overhead",
    title="Lock and unlock overheads",
    paper=PAPER,
    variants=(*ONE_CORE, *THREE_CORES, lambda variant: variant.own),
    plan=plan,
    analyse=analyse,
    order=10,
    options=(own.GROUP,),
)
