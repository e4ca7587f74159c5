"""``fast-path``: what a lock and unlock cost under every mutex, beside other libraries' own."""

from __future__ import annotations

from functools import partial

from futexlab.experiments import fast_path_time, plots
from futexlab.experiments.fast_path_time import BARE
from futexlab.layers import Layer
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.model.numbers import relative_change
from futexlab.model.variants import Rule, mutex_variants
from futexlab.results.view import ExperimentResults

PROGRAM = "fl-fast-path"
# Fetched together, since most of a fetch is reading the lists of packages.
_PACKAGES = ("libnsync-dev", "libnsync1", "musl", "musl-dev")
LIBRARIES = {
    "musl": Layer(_PACKAGES, ("lib/ld-musl-*",), program=f"{PROGRAM}-musl"),
    "nsync": Layer(_PACKAGES, program=f"{PROGRAM}-nsync"),
}
BASELINES = {"uncontended": "glibc-normal", "contended": "prio-inherit"}
_BOTH = "single operations"
_TITLES = {"uncontended": "An uncontended pair", "contended": "A hand-over on one core"}

METHOD = """\
One dynamically linked program measures single operations of every lock, in a process with \
several threads. glibc's, musl's and nsync's mutexes are called in Debian's shared libraries; for \
musl the whole program is built against musl. Our variants are measured twice: with the fast path \
inline, and through rtf_mutex_lock and rtf_mutex_unlock in librtfutex.so, which is the case that \
ends in "-shared". cas is one compare-and-swap and one releasing store. It cannot wait, and is \
the limit for a lock that works across CPUs. A count of instructions is not a time: an atomic \
counts as one or a few, and takes most of a fast path's time on a real CPU.

An uncontended sample is one lock and one unlock, with the tests of their results, while no other \
thread uses the lock. The least cost of an empty measurement is taken off each reading, also in \
summary.csv. Interrupts stay in the samples.

A contended sample is a lock that blocks plus the unlock that wakes it, on one core, each without \
the time that its thread was off the CPU. Together they hold two context switches. The waiter is \
more urgent than the holder. A sample counts only if the waiter slept and the lock says so: the \
waiter changed the lock's bytes, or the kernel counted its wait. The waiter's own unlock \
afterwards is shown apart, since some locks enter the kernel once more for it."""


def plan(context: PlanContext) -> list[Job]:
    pairs = context.by_profile(smoke=20, default=1000, paper=1_000_000)
    hand_overs = context.by_profile(smoke=5, default=100, paper=100_000)

    def job(variant: str, pairs: int, hand_overs: int, part: str = _BOTH) -> Job:
        layer = LIBRARIES.get(variant)
        chosen = () if layer else ("--variant", variant)
        return Job(
            variant,
            layer.program if layer else PROGRAM,
            (*chosen, "--pairs", str(pairs), "--hand-overs", str(hand_overs)),
            seconds=0.5 + pairs * 2e-5 + hand_overs * 2e-4,
            part=part,
            layers=(layer,) if layer else (),
        )

    sleeping = [variant for variant in context.variants if variant in (*context.locks, *LIBRARIES)]
    jobs = [job(variant, pairs, hand_overs) for variant in sleeping]
    if BARE in context.variants:
        # The program refuses the second, so that the report says why there is no such figure.
        jobs += [job(BARE, pairs, 0, "uncontended"), job(BARE, 0, hand_overs, "contended")]
    return jobs


def _costs(results: ExperimentResults, case: str) -> dict[str, tuple[float | None, float | None]]:
    """Inline and through a shared library, the least first."""
    costs = {}
    for variant in results.variants:
        first, shared = (results.median(variant, c, "pair") for c in (case, f"{case}-shared"))
        if first is not None:
            # The records say it, whether or not the variant is still known.
            is_inline = shared is not None or variant == BARE
            costs[variant] = (first, shared) if is_inline else (None, first)
    return dict(sorted(costs.items(), key=lambda item: results.median(item[0], case, "pair") or 0))


def _table(results: ExperimentResults, case: str) -> Table:
    baseline = BASELINES[case]
    base = results.median(baseline, case, "pair")
    parts = ("lock", "unlock", "next-unlock") if case == "contended" else ()

    def compared(variant: str, cost: float | None) -> Number:
        return Number(cost, change=None if variant == baseline else relative_change(cost, base))

    rows: list[list[Cell]] = []
    for variant, costs in _costs(results, case).items():
        samples = results.distribution(variant, case, "pair")
        assert samples
        rows.append(
            [
                variant,
                *(compared(variant, cost) for cost in costs),
                *(Number(figure) for figure in (samples.quantile(0.99), samples.max)),
                *(Number(results.median(variant, case, part)) for part in parts),
            ]
        )
    return Table(
        case,
        _TITLES[case],
        results.counter_unit,
        ("lock", "inline", "shared library", "99%", "max", *(f"its {part}" for part in parts)),
        rows,
        note=f"Medians, with changes against {baseline}. The later columns are of the inline "
        "form where there is one.",
    )


def _draw(results: ExperimentResults, case: str, canvas: plots.Canvas) -> None:
    ax = canvas.subplots()
    costs = _costs(results, case)
    for column, (label, marker) in enumerate((("inline", "o"), ("shared library", "x"))):
        points = [(row, each[column]) for row, each in enumerate(costs.values()) if each[column]]
        rows, values = [row for row, _ in points], [value or 0 for _, value in points]
        ax.plot(values, rows, marker, color=plots.PALETTE[4 + column], label=label)
    ax.set_yticks(range(len(costs)), list(costs))
    ax.invert_yaxis()
    if case == "uncontended":
        ax.set_xscale("log")
    else:
        ax.set_xlim(left=0)
    ax.set_xlabel(f"{results.counter_unit}, median")
    plots.add_legend(ax)


def analyse(results: ExperimentResults) -> Findings:
    sizes = {case: len(_costs(results, case)) for case in BASELINES}
    cases = [case for case in BASELINES if sizes[case]]
    unit = results.counter_unit
    times = fast_path_time.analyse(results)
    figures = [
        Figure(c, _TITLES[c], unit, partial(_draw, results, c), size=(9, 1.2 + sizes[c] / 6))
        for c in cases
    ]
    return Findings(
        method="\n\n".join([times.method, METHOD if cases else ""]).strip(),
        tables=[*times.tables, *(_table(results, case) for case in cases)],
        figures=[*times.figures, *figures],
    )


VARIANTS: tuple[str | Rule, ...] = (*mutex_variants(), *LIBRARIES, *fast_path_time.PEERS, BARE)
EXPERIMENTS = [
    Experiment(
        "fast-path",
        "Every mutex beside its peers",
        None,
        VARIANTS,
        plan,
        analyse,
        order=75,
        host_plan=fast_path_time.plan,
    )
]
