"""client-server: Tables I and II and Figure 9, a user's own task set, and random sets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from futexlab.experiments import plots
from futexlab.experiments.claims import judge
from futexlab.experiments.picv import bounds, published, tasksets
from futexlab.experiments.picv.published import PAPER, VARIANTS
from futexlab.experiments.picv.recorded import RecordedSet, recorded_sets
from futexlab.experiments.picv.response_claims import CLAIMS, OWN_CHECK
from futexlab.model.experiment import Experiment, Job, Option, PlanContext
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.results.view import ExperimentResults
from futexlab.rta import analysis
from futexlab.rta.model import MS, TaskSet, ms_text

_MAX_PLOTS = 4
_STATISTICS = ("variant", "client", "average", "90th percentile", "maximum")

_METHOD = """\
All tasks are SCHED_FIFO threads on one CPU. A client's job computes, then pushes a request to \
a server's priority queue and waits for the reply in a queue of its own. Under picv the server \
is a helper of that wait. A response time runs from a job's planned release to its end.

Work is a counted busy loop. Each run first measures what a release, a call and the timer tick \
cost, and shortens the work so that with these it stays just below each WCET. "Bound" is the \
analysis of the WCETs, and "with overheads" adds the worst overheads measured in the same boot. \
"Of the shortened work" has those overheads too, but the most CPU time that each piece of work \
took, interrupts included, in place of its WCET. It can lie below the others, and holds for this \
run alone. Verdicts use it."""

_RANDOM_METHOD = """

Random sets do their full work. They have 2 to 6 clients with periods of 5 to 50 ms, up to 3 \
calls a job and up to 3 servers, and are drawn until schedulable. In every second set each \
client is first released just after a less urgent one has begun a call."""


def plan(context: PlanContext) -> list[Job]:
    own = context.options.get("taskset")
    taskset = own if isinstance(own, TaskSet) else tasksets.paper_taskset()
    # The paper's set repeats itself every 600 ms. Each job meets the tick at another phase.
    count, ms = context.by_profile(smoke=(2, 600), default=(6, 1_800), paper=(1, 60_000))
    if own:
        count, ms = 1, count * ms
    jobs = [_job(v, taskset, ms * MS, random=False) for v in context.variants] * count
    if own:
        return jobs

    duration = context.by_profile(smoke=0, default=600, paper=6_000) * MS
    sets, controls = context.by_profile(smoke=(10, 2), default=(60, 10), paper=(60, 10))
    for number in range(sets):
        rng = context.rng(f"task set {number}")
        drawn = tasksets.random_taskset(rng, staggered=bool(number % 2))
        variants = [v for v in context.variants if v == "picv" or number < controls]
        jobs += [_job(variant, drawn, duration, random=True) for variant in variants]
    return jobs


def _job(variant: str, taskset: TaskSet, duration: int, *, random: bool) -> Job:
    duration = max(duration, *(client.offset + 2 * client.period for client in taskset.clients))
    options = ("--variant", variant, "--duration", str(duration), "--random", str(int(random)))
    seconds = 0.4 + duration / (1000 * MS) * max(1, taskset.utilisation)
    return Job(variant, "fl-client-server", (*options, *tasksets.arguments(taskset)), seconds)


def analyse(results: ExperimentResults) -> Findings:
    runs = {variant: recorded_sets(results, variant, "taskset") for variant in VARIANTS}
    taskset = next((r.stated for sets in runs.values() for r in sets), tasksets.paper_taskset())
    stated = _stated_bounds(taskset)
    tables = [_responses(results, stated, runs["picv"]), _parameters(taskset), _overheads(runs)]
    if taskset != tasksets.paper_taskset():
        return Findings(_METHOD, judge(results, [OWN_CHECK]), tables, [_cdfs(results, stated)])

    tallies, claims = results.once(bounds.random_tallies), judge(results, CLAIMS)
    figures = [_cdfs(results, {name: stated[name] for name in published.BOUND_MS})]
    if any(tally.pairs for tally in tallies.values()):
        figures.append(bounds.figure(tallies))
    return Findings(_METHOD + _RANDOM_METHOD, claims, [*tables, _published()], figures)


def _ms(ns: int | None) -> Number:
    return Number(None if ns is None else ns / MS, 3)


def _stated_bounds(taskset: TaskSet) -> dict[str, int | None]:
    return {response.client.name: response.bound for response in analysis.analyse(taskset)}


def _bound_cell(found: Sequence[int | None]) -> Cell:
    return "may miss" if None in found else _ms(max(filter(None, found), default=0))


def _responses(
    results: ExperimentResults, stated: dict[str, int | None], runs: Sequence[RecordedSet]
) -> Table:
    burdened = [
        _stated_bounds(replace(run.stated, overheads=run.executed.overheads)) for run in runs
    ]
    executed = [run.bounds() for run in runs]
    rows: list[list[Cell]] = []
    for variant in results.variants:
        for name, bound in stated.items():
            if not (found := results.distribution(variant, name, "response")):
                continue
            measured = [Number(x, 3) for x in (found.mean, found.quantile(0.9), found.max)]
            limits: list[Cell] = [Number(None)] * 3
            if variant == "picv":
                of_runs = ([each[name] for each in kind] for kind in (burdened, executed))
                limits = [_bound_cell(each) for each in ([bound], *of_runs)]
            rows.append([variant, name, *measured, *limits])
    columns = (*_STATISTICS, "bound", "with overheads", "of the shortened work")
    return Table("response-times", "Response times and their bounds", "ms", columns, rows)


def _published() -> Table:
    rows: list[list[Cell]] = [
        [
            variant,
            name,
            *(Number(value, 3) for value in values),
            Number(published.BOUND_MS[name] if variant == "picv" else None),
        ]
        for (variant, name), values in published.RESPONSE_MS.items()
    ]
    return Table(
        "response-times-published",
        "Table II of the paper",
        "ms",
        (*_STATISTICS, "bound"),
        rows,
        published=True,
        beside="response-times",
    )


def _parameters(taskset: TaskSet) -> Table:
    rows: list[list[Cell]] = []
    for client in taskset.clients:
        calls = ", ".join(f"{ms_text(call.time)} in {call.server}" for call in client.calls)
        times = map(_ms, (client.period, client.deadline, client.compute))
        rows.append([client.name, Number(client.priority), *times, calls])
    for server in taskset.servers:
        rows.append([server.name, Number(server.priority), *[Number(None)] * 3, ""])
    columns = ("task", "priority", "period", "deadline", "computing", "calls")
    return Table("task-set", "The task set", "ms", columns, rows)


def _overheads(runs: dict[str, list[RecordedSet]]) -> Table:
    keys = ("release", "call", "tick", "tick_period")
    rows: list[list[Cell]] = [
        [variant, *(_ms(max(getattr(run.executed.overheads, k) for run in sets)) for k in keys)]
        for variant, sets in runs.items()
        if sets
    ]
    return Table(
        "overheads",
        "The worst overheads measured",
        "ms",
        ("variant", *(f"{key}_ms" for key in keys)),
        rows,
        note="Put these into a task set's [overheads] table to have futexlab rta count them.",
        detail=True,
    )


def _cdfs(results: ExperimentResults, stated: dict[str, int | None]) -> Figure:
    shown = dict(list(stated.items())[:_MAX_PLOTS])
    note = "A vertical line marks the bound under picv."
    if len(shown) < len(stated):
        note += f" These are the {_MAX_PLOTS} most urgent of {len(stated)} clients."
    return Figure("cdf", "Response times", "ms", partial(_draw_cdfs, results, shown), note)


def _draw_cdfs(
    results: ExperimentResults, stated: dict[str, int | None], canvas: plots.Canvas
) -> None:
    axes = canvas.subplots(1, len(stated), sharey=True, squeeze=False)[0]
    for ax, (name, bound) in zip(axes, stated.items(), strict=True):
        plots.cdf(ax, {v: results.distribution(v, name, "response") for v in VARIANTS}, "ms")
        if bound is not None:
            ax.axvline(bound / MS, color="grey", linewidth=0.8)
        ax.set_title(name)
        ax.label_outer()


EXPERIMENT = Experiment(
    name="client-server",
    title="Response times of clients that share servers",
    paper=PAPER,
    variants=VARIANTS,
    plan=plan,
    analyse=analyse,
    order=51,
    options=(
        Option(
            "taskset",
            "A task-set file, as for futexlab rta, to run instead of the built-in sets.",
            tasksets.runnable_taskset,
        ),
    ),
    # This only saves time: the bounds hold the overheads, whatever the clock makes of them.
    time_shift=1,
    one_cpu=True,
)
