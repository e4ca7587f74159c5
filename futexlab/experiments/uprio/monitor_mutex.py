"""``monitor-mutex``: three ways to build a mutex (the rest of the paper's Table 2)."""

from __future__ import annotations

from functools import partial

from futexlab.experiments import plots
from futexlab.experiments.claims import judge
from futexlab.experiments.uprio import mutex_claims, processors, published, system_calls
from futexlab.experiments.uprio.published import VARIANTS
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Figure, Findings, Number, Table
from futexlab.model.numbers import ratio
from futexlab.results.view import ExperimentResults

CPUS = {"uncontended": 1, "same-core": 1, "trylock-2": 2, "trylock-4": 4, "calls": 2}

METHOD = """\
Every timing is a mean over loops of 1,024, with the loop's overhead in it. uncontended is a lock \
and an unlock, with the fast path inline.

For same-core, a more urgent thread on the same core is woken to take the mutex, once from inside \
a section and once with the mutex free. The difference is one lock that blocks, one unlock that \
wakes and two context switches. The kernel's count of sleeps proves each block.

In trylock-2 and trylock-4, that many cores leave a spinning barrier, try until each has held the \
mutex once, and meet again.

System calls are counted in scripted scenarios: by the kernel for syscall and monitor, and by the \
library for futex. To bring about a worst case, another core wakes a rival while the thread is \
inside the monitor."""


def plan(context: PlanContext) -> list[Job]:
    """A timed case has several processes, since on hardware their layout in memory counts."""
    jobs, loops = context.by_profile(smoke=(1, 1), default=(8, 1), paper=(8, 4))
    # A short loop costs little, and one in a few spans another emulated CPU's turn.
    counts = dict.fromkeys(CPUS, loops) | {"uncontended": 8 * loops, "calls": min(jobs, 5)}
    return [
        Job(
            variant,
            "fl-monitor-mutex",
            ("--variant", variant, "--case", case, "--loops", str(counts[case])),
            seconds=0.1 * counts[case] if case == "calls" else 0.05 * loops,
            cpus=cpus,
            part=case,
        )
        for variant in context.variants
        for case, cpus in CPUS.items()
        for _ in range(1 if case == "calls" else jobs)
    ]


CLAIMS = (*mutex_claims.CLAIMS, processors.CLAIM, *system_calls.CLAIMS)


def _cost(results: ExperimentResults, variant: str, case: str) -> float | None:
    return results.mean(variant, case, "pair")


def _against_syscall(results: ExperimentResults, case: str, variant: str) -> float | None:
    return ratio(_cost(results, variant, case), _cost(results, "syscall", case))


def _table(results: ExperimentResults) -> Table:
    return Table(
        key="mutexes",
        title="Lock and unlock pairs, as loop means",
        unit=results.counter_unit,
        columns=("case", "variant", "mean", "against syscall"),
        rows=[
            (
                f"{case} (CPUs in turns)" if results.takes_turns and CPUS[case] > 1 else case,
                variant,
                Number(_cost(results, variant, case), 1),
                Number(_against_syscall(results, case, variant), 2),
            )
            for case, variant in published.MUTEXES
        ],
        note=f"{mutex_claims.IN_TURNS}." if results.takes_turns else "",
    )


def _draw(results: ExperimentResults, cases: list[str], canvas: plots.Canvas) -> None:
    axes = canvas.subplots(1, len(cases), sharey=True, squeeze=False)[0]
    for ax, case in zip(axes, cases, strict=True):
        ratios = {v: _against_syscall(results, case, v) for v in VARIANTS[1:]}
        ours = {variant: share for variant, share in ratios.items() if share is not None}
        ax.bar(list(ours), list(ours.values()), 0.6, color=[plots.colour(v) for v in ours])
        for core, (name, marker) in enumerate(zip(published.CORES, "sod", strict=True)):
            base = published.MUTEXES[case, "syscall"][core]
            theirs = [ratio(published.MUTEXES[case, v][core], base) for v in ours]
            label = f"published, {name}"
            ax.plot(list(ours), theirs, marker, color="black", fillstyle="none", label=label)
        ax.axhline(1, color="grey", linestyle=":")
        ax.set_title(case)
    axes[0].set_ylabel("cost, as a multiple of syscall's")
    plots.add_legend(axes[0])


def _figures(results: ExperimentResults) -> list[Figure]:
    cases = [
        case
        for case, cpus in CPUS.items()
        if not (results.emulated and cpus > 1)
        and any(_against_syscall(results, case, variant) for variant in VARIANTS[1:])
    ]
    title = "Against the system-call baseline: this run (bars) and the paper (marks)"
    figure = Figure("ratios", title, results.counter_unit, partial(_draw, results, cases))
    return [figure] if cases else []


def analyse(results: ExperimentResults) -> Findings:
    table = _table(results)
    return Findings(
        method=METHOD,
        claims=judge(results, CLAIMS),
        tables=[
            table,
            published.table_2(table.key, ("case", "variant"), published.MUTEXES),
            *system_calls.tables(results),
        ],
        figures=_figures(results),
    )


EXPERIMENT = Experiment(
    name="monitor-mutex",
    title="Mutexes by system call, futex and monitor",
    paper=published.PAPER,
    variants=VARIANTS,
    plan=plan,
    analyse=analyse,
    order=21,
)
