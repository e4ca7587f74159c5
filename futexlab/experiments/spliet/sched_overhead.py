"""``sched-overhead``: what deferred updates add to the scheduler (the paper's Figure 1)."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from futexlab.experiments import plots
from futexlab.experiments.claims import judge
from futexlab.experiments.spliet import published, shift, table, tasksets
from futexlab.experiments.spliet.published import PAPER, baseline
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.results.view import ExperimentResults

STOCK = "prio-inherit"
_PAPERS = (STOCK, "pcp", "pcp-du-pf", "pcp-du-bool", *published.THREE_CORES)

METHOD = """\
The task sets are those of lock-overhead. The kernel times every scheduling decision on the \
tasks' cores, from before it looks at the outgoing thread's page until it has written the \
incoming thread's. The context switch itself is not included. An empty measurement costs {probe}, \
and is not taken off.

Under prio-inherit none of our hooks runs, so it shows the stock scheduler. pcp-du-pf changes its \
page's protection after the decision, on the way back to user space. That is timed apart, and \
counted in what the variant adds. The other papers' lazy variants run the one-core task sets too."""


def _groups(variants: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Lazy variants from elsewhere have no baseline in this paper, and join the first."""
    others = (variant for variant in variants if variant not in _PAPERS)
    return {
        "one-core": (STOCK, "pcp", "pcp-du-pf", "pcp-du-bool", *others),
        "three-cores": (STOCK, *published.THREE_CORES),
    }


def plan(context: PlanContext) -> list[Job]:
    sets, milliseconds = context.by_profile(smoke=(1, 30), default=(8, 60), paper=(300, 5000))
    return [
        job
        for group, variants in _groups(context.variants).items()
        for variant in variants
        if variant in context.variants
        for job in tasksets.jobs(context, variant, group, "scheduler", sets, milliseconds)
    ]


def over_stock(results: ExperimentResults, variant: str) -> float | None:
    return shift.added(results, variant, STOCK, shift.group_of(variant))


def _tables(results: ExperimentResults) -> list[Table]:
    rows: list[list[Cell]] = [
        [
            variant,
            group,
            Number(decisions.n),
            Number(decisions.mean, 1),
            Number(decisions.quantile(0.99)),
            Number(decisions.max),
            Number(shift.added(results, variant, STOCK, group)),
            Number(
                None
                if variant == STOCK or variant not in _PAPERS
                else shift.added(results, variant, baseline(variant), group)
            ),
        ]
        for group, variants in _groups(results.variants).items()
        for variant in variants
        if (decisions := results.distribution(variant, group, "schedule"))
    ]
    columns = ["variant", "case", "samples", "avg", "99%", "max", "over stock", "over baseline"]
    costs = Table("decisions", "Cost of a scheduling decision", results.counter_unit, columns, rows)
    return [costs, *shift.tables(results)]


def _draw(results: ExperimentResults, canvas: plots.Canvas) -> None:
    groups = _groups(results.variants)
    grid = canvas.subplots(len(groups), 2)
    for (left, right), (group, variants) in zip(grid, groups.items(), strict=True):
        curves = {v: results.distribution(v, group, "schedule") for v in variants}
        plots.cdf(left, curves, results.counter_unit, legend=False)
        plots.tail(right, curves, results.counter_unit)
        left.set_title(table.GROUP_TITLES[group])
        right.set_title("Tail")


def analyse(results: ExperimentResults) -> Findings:
    method = METHOD.format(probe=table.probe_cost(results))
    figure = Figure(
        key="figure-1",
        title="Figure 1: cost of a scheduling decision",
        unit=results.counter_unit,
        draw=partial(_draw, results),
        size=(9.0, 5.6),
    )
    return Findings(method, judge(results, shift.CLAIMS), _tables(results), [figure])


EXPERIMENT = Experiment(
    name="sched-overhead",
    title="Scheduler overheads",
    paper=PAPER,
    variants=(
        *_groups(())["one-core"],
        lambda variant: "pinned" in variant.traits and variant.name not in _PAPERS,
        *published.THREE_CORES,
    ),
    plan=plan,
    analyse=analyse,
    order=11,
)
