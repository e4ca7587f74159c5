"""The time from an unlock until the next owner runs: section 7, and Figures 8 and 9."""

from __future__ import annotations

from functools import partial

from futexlab.experiments import plots
from futexlab.experiments.claims import judge
from futexlab.experiments.fusyn import published
from futexlab.experiments.fusyn.ownership_claims import (
    CLAIMS,
    FEW_WAITERS,
    MANY_WAITERS,
    MOST_WAITERS,
    pair,
)
from futexlab.model.experiment import Experiment, Job, PlanContext, arguments
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.model.numbers import UNKNOWN, difference, ratio
from futexlab.results.view import ExperimentResults

OURS = published.VARIANT
VARIANTS = (
    "glibc-normal",
    "prio-inherit",
    "prio-protect",
    "fulock",
    OURS,
    "fulock-pp",
    "fulock-kco",
)
IO_LOADS = ("net-load", "disk-load")
LOADS = ("idle", *IO_LOADS)

METHOD = """\
Threads of equal priority on one CPU pass a lock round. The owner drops below the waiters, \
reads the counter and unlocks; the thread that has waited longest preempts it, and reads the \
counter as its lock call returns. A fulock's unlock is serialized here. A sample counts only if \
the next owner had slept in that call, and for a fulock the kernel confirms the length of the \
queue beforehand. The claims compare means, as the paper does. Jitter is the 99th percentile less \
the 1st. Hand-overs include the cost of one measurement; the uncontended pair has it taken off.

net-load is ten TCP streams over loopback. disk-load is four threads that read a scratch device \
past the page cache. Both are time-sharing threads, which run in the pauses between hand-overs, \
and on hardware on the other CPUs too. The emulator has no caches or buses, so there load can \
reach a hand-over only through interrupts and the scheduler's bookkeeping."""


def _job(context: PlanContext, variant: str, case: str, samples: int, **more: int) -> Job:
    seed = context.rng(case).getrandbits(32)
    args = arguments(variant=variant, case=case, samples=samples, seed=seed, **more)
    series = 19 if more else 1
    seconds = 2 + series * samples * 2e-4 + more.get("up_to", 0) * 1e-3
    return Job(
        variant, "fl-ownership-change", args, seconds, part=case, outside_io=case in IO_LOADS
    )


def plan(context: PlanContext) -> list[Job]:
    samples = context.by_profile(smoke=50, default=1000, paper=10_000)
    jobs = []
    for variant in context.variants:
        # Starting thousands of threads is most of the work.
        few, many = (MANY_WAITERS, MOST_WAITERS) if variant == OURS else (FEW_WAITERS, MANY_WAITERS)
        most = few if context.profile == "smoke" else many
        # One tick in a hand-over must not move the mean that a claim rests on.
        each = context.by_profile(smoke=20, default=1000 if variant == OURS else 200, paper=4096)
        jobs += [_job(context, variant, case, samples) for case in (*LOADS, "uncontended")]
        jobs.append(_job(context, variant, "waiters", each, up_to=most))
    return jobs


def _handover(results: ExperimentResults, variant: str, case: str) -> float | None:
    """Zero is a clock too coarse to see it."""
    return results.mean(variant, case, "handover") or None


def _by_waiters(results: ExperimentResults, variant: str) -> dict[int, float]:
    return {
        int(case.removeprefix("waiters-")): mean
        for case in results.cases(variant)
        if case.startswith("waiters-") and (mean := _handover(results, variant, case))
    }


def _load_table(results: ExperimentResults) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for variant in results.variants:
        for case in LOADS:
            samples = results.distribution(variant, case, "handover")
            if not samples:
                continue
            counts = results.counts(variant, case)
            rate = ratio(counts.get("load bytes"), counts.get("elapsed ns", 0) / 1e3)
            slower = ratio(samples.mean, _handover(results, variant, "idle"))
            jitter = difference(samples.quantile(0.99), samples.quantile(0.01))
            figures = (samples.mean, samples.median, samples.quantile(0.99), samples.max, jitter)
            rows.append((variant, case, *map(Number, figures), Number(slower, 2), Number(rate)))
    columns = ("variant", "case", "mean", "p50", "p99", "max", "jitter", "÷ idle", "load, MB/s")
    return Table("load", "Hand-over under load", results.counter_unit, columns, rows)


def _boosted(results: ExperimentResults, variant: str) -> str:
    """With how many waiters the unlocker had a boost to lose."""
    seen = {
        n: bool(rows["boosted"].all())
        for n in _by_waiters(results, variant)
        if len(rows := results.rows(variant, f"waiters-{n}", "unlocker"))
    }
    if all(seen.values()):
        return "always" if seen else UNKNOWN
    some = ", ".join(str(n) for n, boosted in seen.items() if boosted)
    return f"only with {some}" if some else "never"


def _waiters_table(results: ExperimentResults, curves: dict[str, dict[int, float]]) -> Table:
    rows: list[tuple[Cell, ...]] = [
        (
            variant,
            *(Number(means.get(n)) for n in (1, FEW_WAITERS, 128, MANY_WAITERS)),
            Number(ratio(means.get(MANY_WAITERS), means.get(1)), 2),
            _boosted(results, variant),
        )
        for variant, means in curves.items()
    ]
    columns = ("variant", "1 waiter", "10", "128", "2,048", "2,048 ÷ 1", "unlocker boosted")
    note = (
        "An unlocker that loses a boost pays for being requeued, so compare like with like. "
        "A stock PI mutex does not boost an owner that lowers itself below waiters who were "
        "already queued when it took over."
    )
    title = "Mean hand-over against the number of waiters"
    return Table("waiters", title, results.counter_unit, columns, rows, note)


def _pair_table(results: ExperimentResults) -> Table:
    rows = [(variant, Number(pair(results, variant))) for variant in results.variants]
    note = "Through rtf_mutex_lock() and rtf_mutex_unlock(), with nothing inlined."
    title = "Uncontended lock and unlock"
    return Table("pair", title, results.counter_unit, ("variant", "p50"), rows, note)


def _draw_waiters(curves: dict[str, dict[int, float]], unit: str, canvas: plots.Canvas) -> None:
    few, many = canvas.subplots(1, 2, sharey=True)
    for variant, means in curves.items():
        start = {n: mean for n, mean in means.items() if n <= FEW_WAITERS}
        look = {"marker": ".", "label": variant, **plots.style(variant)}
        few.plot(list(start), list(start.values()), **look)
        many.plot(list(means), list(means.values()), **look)
    few.set(xlabel="waiters", ylabel=f"mean hand-over, {unit}", ylim=(0, None))
    many.set(xlabel="waiters", xscale="log")
    plots.add_legend(many)


def _draw_tails(results: ExperimentResults, canvas: plots.Canvas) -> None:
    for ax, case in zip(canvas.subplots(1, len(LOADS), sharey=True), LOADS, strict=True):
        curves = {v: results.distribution(v, case, "handover") for v in results.variants}
        plots.tail(ax, curves, results.counter_unit, legend=case == LOADS[-1])
        ax.set_title(case)
        ax.label_outer()


def analyse(results: ExperimentResults) -> Findings:
    unit = results.counter_unit
    curves = {v: means for v in results.variants if (means := _by_waiters(results, v))}
    return Findings(
        method=METHOD,
        claims=judge(results, CLAIMS),
        tables=(
            _load_table(results),
            published.LOAD,
            _waiters_table(results, curves),
            published.WAITERS,
            _pair_table(results),
        ),
        figures=(
            Figure(
                "scaling",
                "Hand-over against the number of waiters",
                unit,
                partial(_draw_waiters, curves, unit),
                "The paper's Figures 8 (left) and 9 (right).",
            ),
            Figure("tails", "Hand-over under load", unit, partial(_draw_tails, results)),
        ),
    )


EXPERIMENT = Experiment(
    name="ownership-change",
    title="Ownership change",
    paper=published.PAPER,
    variants=VARIANTS,
    plan=plan,
    analyse=analyse,
    order=41,
)
