"""Figures 1 and 7: what another process's futexes do to the cost of a requeue."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from futexlab.experiments import plots
from futexlab.experiments.claims import judge
from futexlab.experiments.detfutex import common, published, requeue_claims
from futexlab.experiments.detfutex.common import OURS, STOCK, VARIANTS
from futexlab.experiments.detfutex.requeue_claims import BUCKETS, PATTERNS, SHARING
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.results.view import ExperimentResults

THREADS = 512

METHOD = f"""\
Two processes, alpha and beta, each have a CPU and {THREADS} waiting threads (half as many in \
the smoke profile). Alpha requeues its threads one at a time from a source futex to a \
destination, and times each system call. Beta requeues all of its own, and back.

The kernel tells each process the hash bucket of any address, and they pick their four \
futexes by it. In pattern A all four share a bucket. In B each process's two share one. In C \
alpha's source shares with beta's destination, and the reverse. In D none do. detfutex gets \
addresses that collide in the same way, and also runs alone and beside beta, on private and \
on shared futexes. Both its futexes are mutexes that somebody holds, so nobody is woken.

On hardware beta starts 0.5 µs before each of alpha's calls. Emulated CPUs take turns and \
cannot overlap, so there beta finishes first, and a sample is alpha's own instructions. A \
second run times beta's longest hold of a kernel lock, which is what alpha would have to wait \
for where they share that lock. To save time on the emulator, beta moves before only every \
8th call in that run, and before every 64th in both runs of the smoke profile."""


def plan(context: PlanContext) -> list[Job]:
    threads = context.by_profile(smoke=THREADS // 2, default=THREADS, paper=THREADS)
    jobs = []
    for variant in context.variants:
        for metric, usually in (("requeue", 1), ("hold", 8)):
            every = context.by_profile(smoke=64, default=usually, paper=1)
            pace = ("--every", str(every if context.takes_turns else 1))
            args = ("--variant", variant, "--metric", metric, "--threads", str(threads), *pace)
            program = "fl-requeue-interference"
            jobs.append(Job(variant, program, args, 10, cpus=2, needs_probe=True, part=metric))
    return jobs


def analyse(results: ExperimentResults) -> Findings:
    unit = results.counter_unit
    figures = [
        Figure(
            "requeue-by-pattern",
            "Alpha's requeue of one thread, by pattern of hash collisions",
            unit,
            partial(_draw_patterns, results, "requeue", False),
            "After Figure 1. Each dot is one call.",
        ),
        Figure(
            "hold-by-pattern",
            "Beta's longest hold of a kernel lock",
            unit,
            partial(_draw_patterns, results, "hold", True),
            "On Linux alpha needs the same lock in patterns A and C. On detfutex it never does.",
        ),
    ]
    if OURS in results.variants:
        title = "Alpha's requeue of one thread on detfutex, private and shared"
        draw = partial(_draw_sharing, results)
        figures.append(Figure("requeue-by-sharing", title, unit, draw, "After Figure 7."))
    tables = [_costs(results), published.REQUEUE, _buckets(results)]
    return Findings(METHOD, judge(results, requeue_claims.CLAIMS), tables, figures)


def _scatter(
    ax: plots.Axes, results: ExperimentResults, variant: str, cases: Sequence[str], metric: str
) -> None:
    # Later cases get smaller dots, so that those with equal costs all stay visible.
    colours = (*plots.PALETTE[1:4], plots.PALETTE[0])
    for case, colour, size in zip(cases, colours, (5, 3.6, 2.3, 0.8), strict=True):
        rows = results.rows(variant, case, metric)
        if len(rows):
            ax.plot(rows["index"], rows["cost"], "o", markersize=size, color=colour, label=case)
    ax.set(title=variant, xlabel="number of alpha's requeue", ylabel=results.counter_unit)
    plots.add_legend(ax)


def _draw_patterns(
    results: ExperimentResults, metric: str, log: bool, canvas: plots.Canvas
) -> None:
    for ax, variant in zip(canvas.subplots(1, 2, sharey=True), (STOCK, OURS), strict=True):
        _scatter(ax, results, variant, PATTERNS, metric)
        if log:
            ax.set_yscale("log")
        else:
            ax.update_datalim([(0, 0)])


def _draw_sharing(results: ExperimentResults, canvas: plots.Canvas) -> None:
    _scatter(canvas.subplots(), results, OURS, SHARING, "requeue")


def _costs(results: ExperimentResults) -> Table:
    rows: list[list[Cell]] = [
        [
            variant,
            case,
            *common.median_and_max(results.distribution(variant, case, "requeue")),
            *common.median_and_max(results.distribution(variant, case, "hold")),
        ]
        for variant in results.variants
        for case in (*PATTERNS, *SHARING)
        if case in results.cases(variant)
    ]
    figures = ("requeue, median", "requeue, max", "beta's hold, median", "beta's hold, max")
    title = "Alpha's requeue, and beta's longest hold of a lock"
    return Table("requeue-cost", title, results.counter_unit, ("variant", "case", *figures), rows)


def _buckets(results: ExperimentResults) -> Table:
    rows: list[list[Cell]] = []
    for variant in results.variants:
        for case in PATTERNS:
            found = results.rows(variant, case, "buckets")
            if len(found):
                first = requeue_claims.bucket_names(found[list(BUCKETS)].iloc[0].tolist())
                confirmed = requeue_claims.collisions_confirmed(results, variant, case)
                rows.append(
                    [variant, case, *first, Number(len(found)), "yes" if confirmed else "no"]
                )
    names = [name.replace("_", "'s ") for name in BUCKETS]
    return Table(
        "buckets",
        "The hash buckets that the kernel reported",
        "buckets",
        ["variant", "case", *names, "jobs", "as planned in all"],
        rows,
        note="Equal letters in a row are one bucket of Linux's futex hash table.",
        detail=True,
    )


EXPERIMENT = Experiment(
    name="requeue-interference",
    title="Interference between two processes that requeue threads",
    paper=published.PAPER,
    variants=VARIANTS,
    plan=plan,
    analyse=analyse,
    order=30,
)
