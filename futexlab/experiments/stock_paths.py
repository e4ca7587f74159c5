"""``stock-paths``: Linux's own futex calls and context switches, in a program with no variant."""

from __future__ import annotations

from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Cell, Findings, Number, Table
from futexlab.model.numbers import difference
from futexlab.results.view import ExperimentResults

VARIANT = "linux"
ALONE, BESIDE_DOMAIN = "alone", "beside-domain"
CASES = {
    "wake-nobody": "FUTEX_WAKE with no waiter",
    "wait-changed": "FUTEX_WAIT on a word that has changed",
    "timed-wait-changed": "The same with a deadline",
    "requeue-nobody": "FUTEX_CMP_REQUEUE with no waiter",
    "pi-uncontended": "FUTEX_LOCK_PI and FUTEX_UNLOCK_PI with no waiter",
    "yield": "sched_yield() to an equal and back: two switches",
    "wake-and-wait": "Waking a more urgent thread, which waits again: two switches",
    "pi-contended": "The same inside a PI mutex that it then wants: four switches",
}

METHOD = """\
A pinned SCHED_FIFO thread that uses no variant times single rounds of each case. The table has \
medians, less that of an empty measurement. It runs first while no domain exists (alone), and then \
with one open, which turns the scheduler's hooks on for every thread (beside-domain). To see what \
the patches cost, compare the run with one of FLAVOUR=unpatched.

The probe is off, so on an emulated board the largest samples may hold another CPU's turn."""


def plan(context: PlanContext) -> list[Job]:
    rounds = context.by_profile(smoke=50, default=1000, paper=100_000)
    args = ("--rounds", str(rounds))
    return [Job(VARIANT, "fl-stock-paths", args, seconds=0.1 + rounds / 10_000)]


def cost(results: ExperimentResults, case: str, metric: str = ALONE) -> float | None:
    """The median round, without the cost of measuring it."""
    probe = results.median(VARIANT, "empty", "probe")
    return difference(results.median(VARIANT, case, metric), probe)


def analyse(results: ExperimentResults) -> Findings:
    rows: list[list[Cell]] = [
        [case, what, *(Number(cost(results, case, metric)) for metric in (ALONE, BESIDE_DOMAIN))]
        for case, what in CASES.items()
    ]
    columns = ["case", "one round", ALONE, BESIDE_DOMAIN]
    table = Table("rounds", "Median cost of a round", results.counter_unit, columns, rows)
    return Findings(method=METHOD, tables=[table])


EXPERIMENTS = [
    Experiment(
        name="stock-paths",
        title="Linux's own futex calls and context switches",
        paper=None,
        variants=(VARIANT,),
        plan=plan,
        analyse=analyse,
        order=91,
    )
]
