"""``building-blocks``: the parts of a futex and of a monitor (the top of the paper's Table 2)."""

from __future__ import annotations

from futexlab.experiments.claims import ClaimTest, Need, judge
from futexlab.experiments.uprio import costs, published
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Findings, Number, Table
from futexlab.model.numbers import ratio
from futexlab.results.view import ExperimentResults

CASES = (*(case for (case,) in published.BLOCKS), "empty-loop")

METHOD = """\
One pinned SCHED_FIFO thread runs each building block in a loop of 1,024. A figure is the mean \
over such loops and, as in the paper, includes the loop's own overhead; empty-loop shows how much \
that is.

The blocks are an acquire and a release fence (barriers), one successful compare-and-swap without \
ordering (cas), an uncontended ticket lock and unlock (spin-pair), raising and restoring the user \
priority (prio-pair) and getuid() (null-syscall). All five are filed under monitor. The four that \
need no patched kernel are also filed under futex, and shown where monitor did not run."""


def plan(context: PlanContext) -> list[Job]:
    loops = str(context.by_profile(smoke=4, default=64, paper=64))
    return [
        Job(variant, "fl-building-blocks", ("--variant", variant, "--loops", loops), seconds=0.2)
        for variant in context.variants
    ]


def _cost(results: ExperimentResults, variant: str, case: str) -> float | None:
    return results.mean(variant if variant in results.variants else "futex", case, "pair")


CLAIMS = (
    ClaimTest(
        "priority-pair",
        "A priority pair costs at most 12% of a null system call.",
        costs.at_most(0.12, ("prio-pair", "null-syscall")),
        [Need(_cost, "monitor", case) for case in ("prio-pair", "null-syscall")],
    ),
    ClaimTest(
        "atomics-dominate",
        "A spinlock pair, with its atomic operations, costs more than a priority pair.",
        costs.ascending(("prio-pair", "spin-pair")),
        [Need(_cost, "monitor", case) for case in ("prio-pair", "spin-pair")],
        hardware="The emulator counts an atomic operation or a barrier as any instruction.",
    ),
)


def analyse(results: ExperimentResults) -> Findings:
    values = {case: _cost(results, "monitor", case) for case in CASES}
    shares = {case: ratio(value, values["null-syscall"]) for case, value in values.items()}
    table = Table(
        key="blocks",
        title="Building blocks, as loop means",
        unit=results.counter_unit,
        columns=("case", "mean", "against null-syscall"),
        rows=[(case, Number(values[case], 1), Number(shares[case], 3)) for case in CASES],
    )
    return Findings(
        method=METHOD,
        claims=judge(results, CLAIMS),
        tables=[table, published.table_2(table.key, ("case",), published.BLOCKS)],
    )


EXPERIMENT = Experiment(
    name="building-blocks",
    title="Building blocks of futexes and monitors",
    paper=published.PAPER,
    variants=("futex", "monitor"),
    plan=plan,
    analyse=analyse,
    order=20,
)
