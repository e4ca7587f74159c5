"""``cross-cpu``: what a contended inheriting fulock costs when its holder is on another CPU."""

from __future__ import annotations

from futexlab.model.experiment import Experiment, Job, PlanContext, arguments
from futexlab.model.findings import Cell, Findings, Number, Table
from futexlab.model.numbers import relative_change
from futexlab.results.view import ExperimentResults

BASELINE = "fulock-pi"
VARIANTS = (BASELINE, "fulock-pi-asym")
CASES = ("running", "sleeping")
METRICS = ("lock", "unlock", "pair")

METHOD = """\
A holder on one CPU hands the lock to a more urgent waiter on another. A pair is the lock that \
blocks plus the unlock that wakes it, both by calls of librtfutex.a, each without the time that \
its thread was off the CPU. While the waiter asks, the holder is running or sleeping. A waiter of \
fulock-pi-asym interrupts a running holder and waits for the answer, which is the price of the \
unlock without an atomic.

An emulated board counts that interrupt's handler as part of the lock call. It has no figure for \
the time that the interrupt takes to arrive, or that a cache line takes to move, and on hardware \
those may be most of the price. A sample counts only if the waiter slept. prio-inherit is left \
out, since Linux lets its waiter spin for as long as the holder runs."""


def plan(context: PlanContext) -> list[Job]:
    rounds = context.by_profile(smoke=5, default=100, paper=100_000)
    return [
        Job(name, "fl-cross-cpu", arguments(variant=name, rounds=rounds), 0.5 + rounds * 1e-3, 2)
        for name in context.variants
    ]


def _row(results: ExperimentResults, case: str, variant: str) -> list[Cell]:
    def median(metric: str) -> Number:
        own, base = (results.median(name, case, metric) for name in (variant, BASELINE))
        return Number(own, change=None if variant == BASELINE else relative_change(own, base))

    return [case, variant, *map(median, METRICS)]


def analyse(results: ExperimentResults) -> Findings:
    rows = [
        _row(results, case, variant)
        for case in CASES
        for variant in results.variants
        if results.median(variant, case, "pair") is not None
    ]
    table = Table(
        "hand-over",
        "A hand-over between two CPUs",
        results.counter_unit,
        ("holder", "variant", *METRICS),
        rows,
        note=f"Medians, with changes against {BASELINE}.",
    )
    return Findings(METHOD, tables=[table] if rows else [])


EXPERIMENTS = [
    Experiment("cross-cpu", "Contention across CPUs", None, VARIANTS, plan, analyse, order=77)
]
