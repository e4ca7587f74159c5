"""The part of ``fast-path`` that times each fast path alone, on the host's own CPU."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from futexlab.experiments import plots
from futexlab.layers import Layer
from futexlab.model.distribution import Floats
from futexlab.model.experiment import Job, PlanContext, arguments
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.results.view import ExperimentResults

PROGRAM = "fl-fast-loop"
BARE = "cas"
# Fetched together, since most of a fetch is reading the lists of packages.
_PACKAGES = ("libnsync-dev", "libnsync1", "musl", "musl-dev", "?name(^libabsl[0-9]+$)")
PEERS = {
    name: Layer(_PACKAGES, program=f"{PROGRAM}-{name}") for name in ("musl", "nsync", "abseil")
}
INLINE, SHARED, PRELOAD = "loop", "loop-shared", "loop-preload"
CASES = {INLINE: "inline", SHARED: "through a shared library", PRELOAD: "under the preload"}
BASELINES = ("glibc-normal", "prio-inherit")
"""In the case ``loop-shared``, which is how a program calls them."""
CONFIDENCE = 0.95
_LINES_IN_A_PAGE = 64

METHOD = """\
These are real times of the fast path alone: an uncontended lock and unlock, as a mean over a \
loop, with all that they touch in the cache. The code is the shipped code. Case loop has it \
inline, loop-shared calls librtfutex.so, and loop-preload makes pthread calls under \
librtfutex-preload.so. glibc, musl, nsync and Abseil are called in their own shared libraries, \
Abseil with its deadlock detection off. cas is one compare-and-swap and one releasing store, the \
limit for a lock that works across CPUs.

No kernel half takes part, and no protocol check runs first. The thread's page is ordinary \
memory, and a system call in the loop fails the job. So these figures say nothing about \
contention, about what the scheduler's hooks add, or about the tail.

A repetition is a fresh process with two threads, on one CPU. By its own CPU time it times four \
alignments of the loop, each three times. The middle one of the three counts, since a hypervisor \
can stall a loop unseen, and the others are set apart. The repetitions come in rounds, and each \
round has every lock and case once, in seeded order. An interval covers the variation between \
rounds, and not that between machines, compilers or days."""


def _cases_of(variant: str, context: PlanContext) -> tuple[str, ...]:
    if variant not in context.locks:
        return (INLINE,) if variant == BARE else (SHARED,)
    traits = context.locks[variant].traits
    if "fast_path" not in traits:
        return ()
    return (SHARED, PRELOAD) if "libc_mutex" in traits else tuple(CASES)


def plan(context: PlanContext) -> list[Job]:
    rounds = context.by_profile(smoke=3, default=20, paper=100)
    pairs = context.by_profile(smoke=100_000, default=200_000, paper=1_000_000)
    rng = context.rng("order of the loops")

    def job(variant: str, case: str, line: int) -> Job:
        layer = PEERS.get(variant)
        chosen = () if layer else arguments(variant=variant)
        return Job(
            variant,
            layer.program if layer else PROGRAM,
            (*chosen, *arguments(case=case, pairs=pairs, line=line)),
            seconds=pairs * 1e-7,
            part=case,
            layers=(layer,) if layer else (),
        )

    series = [(v, case) for v in context.variants for case in _cases_of(v, context)]
    jobs = []
    for _ in range(rounds):
        # Two addresses that differ by whole pages can delay each other, so the lock's varies.
        line = rng.randrange(_LINES_IN_A_PAGE)
        jobs += [job(variant, case, line) for variant, case in rng.sample(series, len(series))]
    return jobs


@dataclass(frozen=True)
class Ratio:
    value: float
    low: float | None = None
    high: float | None = None


def ratio_of_means(times: Floats, base: Floats) -> Ratio:
    """Its interval is Student's, by the delta method, over the rounds that both sides have.

    Pairing takes out what slowed a whole round. A missing round only makes it less effective.
    """
    from scipy.special import stdtrit

    value, n = float(times.mean() / base.mean()), min(len(times), len(base))
    if n < 2:
        return Ratio(value)
    error = np.std(times[:n] - value * base[:n], ddof=1) / math.sqrt(n) / base.mean()
    margin = float(stdtrit(n - 1, (1 + CONFIDENCE) / 2) * error)
    return Ratio(value, max(value - margin, 0), value + margin)


def _repetitions(results: ExperimentResults) -> dict[tuple[str, str], Floats]:
    """Each process's mean, by variant and case."""
    return {
        (variant, case): results.values(variant, case, "pair")
        for variant in results.variants
        for case in CASES
        if results.distribution(variant, case, "pair")
    }


def ratio(results: ExperimentResults, variant: str, case: str, baseline: str) -> Ratio | None:
    """Against the baseline as a program calls it. ``None`` unless both were timed."""
    timed = results.once(_repetitions)
    times, base = timed.get((variant, case)), timed.get((baseline, SHARED))
    return None if times is None or base is None else ratio_of_means(times, base)


def _in_order(results: ExperimentResults, case: str) -> dict[str, Floats]:
    found = {v: times for (v, c), times in results.once(_repetitions).items() if c == case}
    return dict(sorted(found.items(), key=lambda item: item[1].mean()))


def _title(results: ExperimentResults) -> str:
    board = results.manifest.board
    return f"The fast path alone on {board.description or board.name}"


def _table(results: ExperimentResults, case: str) -> Table:
    columns = ["lock", "repetitions", "mean"]
    rows: dict[str, list[Cell]] = {
        variant: [variant, Number(len(times)), Number(float(times.mean()), 2)]
        for variant, times in _in_order(results, case).items()
    }
    for baseline in (name for name in BASELINES if name in _in_order(results, SHARED)):
        columns += [f"of {baseline}", f"interval, of {baseline}"]
        for variant, row in rows.items():
            found = ratio(results, variant, case, baseline)
            assert found
            is_itself = (variant, case) == (baseline, SHARED)
            known = found.low is not None and not is_itself
            row += [Number(found.value, 2), f"{found.low:.3f} to {found.high:.3f}" if known else ""]
    return Table(
        case,
        f"{_title(results)}: {CASES[case]}",
        "ns",
        columns,
        list(rows.values()),
        note=f"Case {case}: one pair, as a mean over a loop. Ratios are to glibc's mutexes "
        f"without the preload, with {CONFIDENCE:.0%} intervals from the repetitions.",
    )


def _draw(results: ExperimentResults, variants: list[str], canvas: plots.Canvas) -> None:
    ax = canvas.subplots()
    for index, (case, marker) in enumerate(zip(CASES, "oxs", strict=True)):
        if timed := _in_order(results, case):
            means = [times.mean() for times in timed.values()]
            rows = [variants.index(variant) + (index - 1) / 5 for variant in timed]
            ax.plot(means, rows, marker, color=plots.PALETTE[4 + index], label=CASES[case])
    ax.set_yticks(range(len(variants)), variants)
    ax.invert_yaxis()
    ax.set_xlim(left=0)
    ax.set_xlabel("ns for a pair, mean over a loop")
    plots.add_legend(ax)


def analyse(results: ExperimentResults) -> Findings:
    timed = results.once(_repetitions)
    if not timed:
        return Findings("")
    quickest_first = sorted(timed, key=lambda series: timed[series].mean())
    variants = list(dict.fromkeys(variant for variant, _ in quickest_first))
    draw, size = partial(_draw, results, variants), (9, 1.2 + len(variants) / 4)
    return Findings(
        METHOD,
        tables=[_table(results, case) for case in CASES if _in_order(results, case)],
        figures=[Figure("loops", _title(results), "ns", draw, size=size)],
    )
