"""picv-overhead: the durations of kernel functions, as in Figures 10 to 12 and 14."""

from __future__ import annotations

from functools import partial

from futexlab.experiments import plots
from futexlab.experiments.claims import judge
from futexlab.experiments.picv.durations import (
    CASES,
    FUNCTIONS,
    SCENARIOS,
    UNHELPED,
    Durations,
    Scenario,
    all_durations,
)
from futexlab.experiments.picv.overhead_claims import CLAIMS
from futexlab.experiments.picv.published import PAPER, VARIANTS
from futexlab.model.distribution import Distribution
from futexlab.model.experiment import Experiment, Job, PlanContext, arguments
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.model.numbers import relative_change
from futexlab.results.view import ExperimentResults

_METHOD = """\
Producers, annoyers and consumers have rising priorities. With the queue locked, a producer works \
for 10 to 100 ms on an item, and then sleeps for a second. A consumer works as long on each item. \
An annoyer works for 300 ms and sleeps for a second. Producers and consumers help each other. \
These times are divided by 1,000, except in the paper profile: there by 10 on an emulated board, \
and not at all on hardware. A scenario's name counts its producers, consumers and annoyers. The \
largest may use every CPU, and the others share one.

A duration is time on the CPU, so that of a wait leaves out the sleep. Whole calls and the \
functions inside them are timed in separate runs, and an empty measurement is taken off. A call \
that sleeps also holds the cost of recording its context switch. Only picv donates and withdraws. \
do-futex mixes all commands, and unlock-pi those with and without a waiter, so verdicts use \
neither."""


def plan(context: PlanContext) -> list[Job]:
    jobs = []
    for run in range(context.by_profile(smoke=1, default=6, paper=6)):
        for name, scenario in SCENARIOS.items():
            jobs += [
                _job(context, variant, name, scenario, what, run)
                for variant in context.variants
                for what in ("calls", "spans")
            ]
        if "picv" in context.variants:
            jobs.append(_job(context, "picv", UNHELPED, SCENARIOS["1p-1c-1a"], "spans", run))
    return jobs


def _job(
    context: PlanContext, variant: str, case: str, scenario: Scenario, what: str, run: int
) -> Job:
    seconds = context.by_profile(smoke=16, default=60, paper=60)
    second_ms = context.by_profile(smoke=1, default=1, paper=100 if context.takes_turns else 1000)
    args = arguments(
        variant=variant,
        time=what,
        case=case,
        producers=scenario.producers,
        consumers=scenario.consumers,
        annoyers=scenario.annoyers,
        pinned=int(scenario.pinned),
        helpers=int(case != UNHELPED),
        second=second_ms * 1_000_000,
        seconds=seconds,
        seed=context.rng(f"figure {scenario.figure}, run {run}").getrandbits(32),
    )
    return Job(
        variant,
        "fl-picv-overhead",
        args,
        0.2 + (seconds + 2) * second_ms / 1000,
        cpus=1 if scenario.pinned else 2,
        needs_probe=True,
        part=case,
    )


def analyse(results: ExperimentResults) -> Findings:
    found, unit = results.once(all_durations), results.counter_unit
    mapping = Table(
        "functions",
        "What stands for each of the paper's functions",
        "",
        ("metric", "in the paper", "here"),
        [(name, f"{function.theirs}()", function.ours) for name, function in FUNCTIONS.items()],
    )
    note = "A bar is the mean, and its line reaches from the minimum to the 99th percentile."
    draw = partial(_draw, found, unit)
    figure = Figure("durations", "Kernel function durations", unit, draw, note, (9.0, 6.0))
    return Findings(_METHOD, judge(results, CLAIMS), [_table(found, unit), mapping], [figure])


def _cells(found: Distribution | None, base: Distribution | None = None) -> list[Cell]:
    if not found or not found.mean:
        return [Number(None)] * 3
    change = relative_change(found.mean, base.mean if base else None)
    return [Number(found.n), Number(found.mean, change=change), Number(found.max)]


def _table(durations: Durations, unit: str) -> Table:
    rows = []
    for case in CASES:
        for name in FUNCTIONS:
            condvar, picv = (durations.get((variant, case, name)) for variant in VARIANTS)
            if condvar or picv or case != UNHELPED:
                rows.append([case, name, *_cells(condvar), *_cells(picv, condvar)])
    figures = (f"{variant} {what}" for variant in VARIANTS for what in ("n", "mean", "max"))
    columns = ("scenario", "function", *figures)
    return Table("durations", "Kernel function durations", unit, columns, rows)


def _draw(durations: Durations, unit: str, canvas: plots.Canvas) -> None:
    axes = canvas.subplots(2, 2, sharex=True, sharey=True).flat
    for ax, (case, scenario) in zip(axes, SCENARIOS.items(), strict=True):
        for side, variant in zip((-0.2, 0.2), VARIANTS, strict=True):
            colour = plots.colour(variant)
            ax.plot([], [], color=colour, linewidth=6, label=variant)
            for place, name in enumerate(FUNCTIONS):
                if found := durations.get((variant, case, name)):
                    low, high = (found.quantile(q) or 0 for q in (0, 0.99))
                    ax.barh(place + side, found.mean or 0, 0.38, color=colour)
                    ax.hlines(place + side, low, high, color="black", linewidth=0.8)
        ax.set_yticks(range(len(FUNCTIONS)), list(FUNCTIONS))
        ax.set(title=f"{case} (Figure {scenario.figure})", xlabel=unit)
        ax.set_ylim(len(FUNCTIONS) - 0.5, -0.5)
        ax.label_outer()
    plots.add_legend(canvas.axes[0])


EXPERIMENT = Experiment(
    name="picv-overhead",
    title="Durations of kernel functions",
    paper=PAPER,
    variants=VARIANTS,
    plan=plan,
    analyse=analyse,
    order=52,
)
