"""``monitor-mutex``: three ways to build a mutex (the rest of the paper's Table 2)."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from futexlab.experiments import plots
from futexlab.experiments.uprio import costs, published, system_calls
from futexlab.experiments.uprio.published import VARIANTS
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Claim, Figure, Findings, Number, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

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

_IN_TURNS = (
    "Emulated CPUs take turns, so a trylock figure is the sum of all their instructions, with "
    "next to no contention and no cache traffic."
)


def plan(context: PlanContext) -> list[Job]:
    loops = context.by_profile(smoke=1, default=8, paper=32)
    # A short loop costs little, and one in a few spans another emulated CPU's turn.
    counts = dict.fromkeys(CPUS, loops) | {"uncontended": 8 * loops, "calls": min(loops, 5)}
    return [
        Job(
            variant,
            "fl-monitor-mutex",
            ("--variant", variant, "--case", case, "--loops", str(counts[case])),
            seconds=0.1 + 0.1 * loops,
            cpus=cpus,
            part=case,
        )
        for variant in context.variants
        for case, cpus in CPUS.items()
    ]


def _costs(results: ExperimentResults, case: str) -> list[costs.Cost]:
    return [costs.Cost(v, costs.mean(results, v, case), results.why_missing(v)) for v in VARIANTS]


def _trylock_claim(results: ExperimentResults, cores: int) -> Claim:
    case = f"trylock-{cores}"
    syscall, futex, monitor = _costs(results, case)
    statement = f"With {cores} cores trying at once, futex beats monitor, which beats syscall."
    claim = costs.ascending(case, statement, results.counter_unit, futex, monitor, syscall)
    return costs.needs_hardware(claim, _IN_TURNS) if results.emulated else claim


def _uncontended_claims(results: ExperimentResults) -> list[Claim]:
    unit = results.counter_unit
    syscall, futex, monitor = _costs(results, "uncontended")
    cheapest = "Uncontended, futex costs less than monitor."
    half = "Uncontended, monitor costs at most half of syscall."
    return [
        costs.ascending("futex-below-monitor", cheapest, unit, futex, monitor),
        costs.at_most("monitor-half-of-syscall", half, unit, monitor, 0.5, syscall),
    ]


def _same_core_claims(results: ExperimentResults) -> list[Claim]:
    unit = results.counter_unit
    syscall, futex, monitor = _costs(results, "same-core")
    price = "Blocking on one core, syscall costs less than monitor: a fast path has its price."
    simpler = "Blocking on one core, monitor costs less than futex."
    return [
        costs.ascending("blocking-syscall", price, unit, syscall, monitor),
        costs.ascending("blocking-monitor", simpler, unit, monitor, futex),
    ]


def _against_syscall(results: ExperimentResults, case: str, variant: str) -> float | None:
    return costs.ratio(costs.mean(results, variant, case), costs.mean(results, "syscall", case))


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
                Number(costs.mean(results, variant, case), 1),
                Number(_against_syscall(results, case, variant), 2),
            )
            for case, variant in published.MUTEXES
        ],
        note=_IN_TURNS if results.takes_turns else "",
    )


def _draw(results: ExperimentResults, cases: list[str], canvas: Canvas) -> None:
    axes = canvas.subplots(1, len(cases), sharey=True, squeeze=False)[0]
    for ax, case in zip(axes, cases, strict=True):
        ratios = {v: _against_syscall(results, case, v) for v in VARIANTS[1:]}
        ours = {variant: ratio for variant, ratio in ratios.items() if ratio is not None}
        ax.bar(list(ours), list(ours.values()), 0.6, color=[plots.colour(v) for v in ours])
        for core, (name, marker) in enumerate(zip(published.CORES, "sod", strict=True)):
            base = published.MUTEXES[case, "syscall"][core]
            theirs = [costs.ratio(published.MUTEXES[case, v][core], base) for v in ours]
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
        claims=[
            *_uncontended_claims(results),
            *_same_core_claims(results),
            *(_trylock_claim(results, cores) for cores in (2, 4)),
            *system_calls.claims(results),
        ],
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
