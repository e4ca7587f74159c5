"""Figures 1 and 7: what another process's futexes do to the cost of a requeue."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from itertools import product

from futexlab.experiments import plots
from futexlab.experiments.claims import judge
from futexlab.experiments.detfutex import (
    common,
    hashes,
    linux_claims,
    problems,
    published,
    requeue_claims,
    requeue_curves,
)
from futexlab.experiments.detfutex.common import OURS, RIVAL, VARIANTS
from futexlab.experiments.detfutex.requeue_curves import (
    AFTER,
    BUCKETS,
    COLLISIONS,
    DURING,
    PATTERNS,
    SHARING,
    WAITED,
)
from futexlab.model.experiment import Experiment, Job, PlanContext, arguments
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

Each case runs twice. In "requeue" beta has finished before alpha calls. In "overlap" alpha \
calls while beta is in its own system call, and the sample is all the time until alpha returns. \
The program counts how often beta really was. On hardware beta starts 0.5 µs ahead. On the \
emulator a timer stops beta's CPU 1.5 to 3 µs into its call, and it goes on only when alpha \
spins on a lock or is done. Further jobs time beta's holds of a kernel lock, and on the emulator \
count those that end within alpha's call.

The paper's Linux had the real-time patch, so its claims are tested on futex@rt. To save time on \
the emulator, beta moves for every 16th call in the default profile and every 32nd in the smoke \
profile. Each job's seed picks which, and its futexes.

{hashes.METHOD} With {RIVAL}, beta searches for futexes in alpha's buckets, and takes \
buckets of its own if it finds none. On such a kernel, "shared-c" and "shared-d" repeat patterns C \
and D with Linux's process-shared futexes."""


def plan(context: PlanContext) -> list[Job]:
    threads = context.by_profile(smoke=THREADS // 2, default=THREADS, paper=THREADS)
    every = context.by_profile(smoke=32, default=16, paper=1) if context.takes_turns else 1
    rng = context.rng("futexes")
    seeds = [rng.getrandbits(32) for _ in range(1 if context.profile == "smoke" else common.SEEDS)]
    jobs = [
        Job(
            variant,
            "fl-requeue-interference",
            common.choosing(variant)
            + arguments(metric=metric, threads=threads, every=every, seed=seed),
            2 + threads / every / 40,
            cpus=2,
            needs_probe=True,
            part="" if variant == RIVAL else metric,
        )
        for variant in context.variants
        for metric in ("requeue", "hold")
        # Linux's holds decide no claim.
        for seed in (seeds if metric == "requeue" or variant == OURS else seeds[:1])
    ]
    return common.with_baseline(context, jobs)


def analyse(results: ExperimentResults) -> Findings:
    unit = results.counter_unit
    figures = [
        Figure(key, title, unit, partial(_draw_patterns, results, metric), note)
        for key, title, metric, note in (
            (
                "overlap-by-pattern",
                "Alpha's requeue of one thread during beta's call, by pattern of hash collisions",
                DURING,
                "After Figure 1, on a logarithmic scale. Each dot is one call.",
            ),
            (
                "requeue-by-pattern",
                "Alpha's requeue of one thread after beta's call",
                AFTER,
                "Pattern A is the lower of its two lines in Figure 1. The slopes vary with each "
                "job's addresses.",
            ),
            (
                "hold-by-pattern",
                "Beta's longest hold of a kernel lock",
                "hold",
                "On Linux alpha needs the same lock in patterns A and C.",
            ),
        )
    ]
    if OURS in results.variants:
        title = "Alpha's requeue of one thread on detfutex, private and shared"
        note = "After Figure 7. Calls that an interrupt hit may lie above the plot."
        figures.append(Figure("requeue-by-sharing", title, unit, partial(_sharing, results), note))
    tables = [_costs(results), published.REQUEUE, _overlaps(results), _buckets(results)]
    tables = [*problems.tables(results), *tables, *hashes.tables(results)]
    claims = judge(results, [*linux_claims.CLAIMS, *requeue_claims.CLAIMS])
    return Findings(METHOD, claims, tables, figures)


def _scatter(
    ax: plots.Axes, results: ExperimentResults, variant: str, metrics: Mapping[str, str]
) -> None:
    # Later cases get smaller dots, so that those with equal costs all stay visible.
    colours = (*plots.PALETTE[1:4], plots.PALETTE[0])
    for case, colour, size in zip(metrics, colours, (5, 3.6, 2.3, 0.8), strict=True):
        rows = results.rows(variant, case, metrics[case])
        if len(rows):
            rows = rows.drop_duplicates(["index", "cost"])
            ax.plot(rows["index"], rows["cost"], "o", markersize=size, color=colour, label=case)
    ax.set(title=variant, xlabel="number of alpha's requeue")


def _draw_patterns(results: ExperimentResults, metric: str, canvas: plots.Canvas) -> None:
    variants = common.shown(results)
    axes = canvas.subplots(1, len(variants), sharey=True)
    for ax, variant in zip(axes, variants, strict=True):
        _scatter(ax, results, variant, dict.fromkeys(PATTERNS, metric))
        if metric == AFTER:
            ax.update_datalim([(0, 0)])
        else:
            ax.set_yscale("log")
    axes[0].set_ylabel(results.counter_unit)
    plots.add_legend(next((ax for ax in reversed(axes) if ax.get_lines()), axes[0]))


def _sharing(results: ExperimentResults, canvas: plots.Canvas) -> None:
    ax = canvas.subplots()
    metrics = {c: DURING if DURING in results.tables(OURS, c) else AFTER for c in SHARING}
    _scatter(ax, results, OURS, metrics)
    ax.set_ylabel(results.counter_unit)
    if medians := list(filter(None, (results.median(OURS, *each) for each in metrics.items()))):
        ax.set_ylim(0, 1.9 * max(medians))
    plots.add_legend(ax)


def _cases(results: ExperimentResults) -> list[tuple[str, str]]:
    every = product(common.SHOWN, (*COLLISIONS, *SHARING))
    return [(variant, case) for variant, case in every if case in results.cases(variant)]


def _costs(results: ExperimentResults) -> Table:
    metrics = {AFTER: "after beta", DURING: "during beta", "hold": "beta's hold"}
    rows: list[list[Cell]] = [
        [
            *case,
            *(n for m in metrics for n in common.median_and_max(results.distribution(*case, m))),
        ]
        for case in _cases(results)
    ]
    figures = [f"{name}, {figure}" for name in metrics.values() for figure in ("median", "max")]
    title = "Alpha's requeue, and beta's longest hold of a lock"
    note = (
        "On the emulator, a call that a timer's tick hits during beta's has the rest of that in it."
    )
    columns = ("variant", "case", *figures)
    return Table("requeue-cost", title, results.counter_unit, columns, rows, note)


def _overlaps(results: ExperimentResults) -> Table:
    rows: list[list[Cell]] = []
    for variant, case in _cases(results):
        if "tried" in (seen := results.counts(variant, case)):
            holds = results.values(variant, case, WAITED)
            split = [int(each.sum()) for each in (holds == 0, holds == 1, holds > 1)]
            counts = [seen["tried"], seen["overlapped"], *(split if len(holds) else [None] * 3)]
            rows.append([variant, case, *map(Number, counts)])
    return Table(
        "overlaps",
        "How often the two processes overlapped, and alpha waited",
        "calls",
        ["variant", "case", "tried", "overlapped", "no hold", "one hold", "more holds"],
        rows,
        note="The last three columns are from the jobs that time holds: how many of beta's "
        "ended within alpha's call.",
    )


def _buckets(results: ExperimentResults) -> Table:
    rows: list[list[Cell]] = []
    for variant in results.variants:
        for case in COLLISIONS:
            found = results.rows(variant, case, "buckets")
            if len(found):
                first = requeue_curves.bucket_names(found[list(BUCKETS)].iloc[0].tolist())
                confirmed = requeue_curves.collisions_confirmed(results, variant, case)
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
        note="Equal letters in a row are one bucket of Linux's futex hash. With a private hash, "
        "the plan is the pattern within each process.",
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
