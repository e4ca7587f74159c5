"""``lazy-decision``: what each lazy variant adds to one fixed scheduling decision."""

from __future__ import annotations

from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Cell, Findings, Number, Table
from futexlab.model.numbers import difference
from futexlab.results.view import ExperimentResults

STOCK = "stock"
CASES = ("unchanged", "entered", "left")

METHOD = """\
A pinned SCHED_FIFO thread times sched_yield() with nobody to yield to, so the scheduler makes the \
same decision every time. It does so before it opens a domain (stock), and then as a user of the \
variant: with nothing new since the last decision (unchanged), just after locking (entered), and \
just after unlocking (left). Where a variant boosts its holder, entered applies the boost, and \
the unlock has dropped it before left. The table has the medians' differences from stock. \
sched-overhead shows how they average out in a task set.

The probe is off, so on an emulated board the largest samples may hold another CPU's turn."""


def plan(context: PlanContext) -> list[Job]:
    rounds = context.by_profile(smoke=50, default=500, paper=100_000)
    return [
        Job(
            variant,
            "fl-lazy-decision",
            ("--variant", variant, "--rounds", str(rounds)),
            seconds=0.2 + rounds / 50_000,
        )
        for variant in context.variants
    ]


def added(results: ExperimentResults, variant: str, case: str) -> float | None:
    return difference(*(results.median(variant, each, "yield") for each in (case, STOCK)))


def analyse(results: ExperimentResults) -> Findings:
    rows: list[list[Cell]] = [
        [
            variant,
            Number(results.median(variant, STOCK, "yield")),
            *(Number(added(results, variant, case)) for case in CASES),
        ]
        for variant in results.variants
    ]
    columns = ["variant", "stock call", *(f"added, {case}" for case in CASES)]
    table = Table("added", "Added cost of one decision", results.counter_unit, columns, rows)
    return Findings(method=METHOD, tables=[table])


EXPERIMENTS = [
    Experiment(
        name="lazy-decision",
        title="One scheduling decision under each lazy variant",
        paper=None,
        variants=(lambda variant: "pinned" in variant.traits,),
        plan=plan,
        analyse=analyse,
        order=92,
    )
]
