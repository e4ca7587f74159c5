"""``building-blocks``: the parts of a futex and of a monitor (the top of the paper's Table 2)."""

from __future__ import annotations

from futexlab.experiments.claims import judge
from futexlab.experiments.ledger import PaperClaim, quotient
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
    jobs, loops = context.by_profile(smoke=(1, "4"), default=(8, "8"), paper=(8, "8"))
    return [
        Job(variant, "fl-building-blocks", ("--variant", variant, "--loops", loops), seconds=0.05)
        for variant in context.variants
        for _ in range(jobs)
    ]


_BARRIERS, _CAS, _SPIN, _PRIO, _CALL = published.BLOCKS
_FUTEX, _MONITOR = ("uncontended", "futex"), ("uncontended", "monitor")

CLAIMS = (
    PaperClaim(
        "system-call-dominates",
        "Table 2 and Observation 1",
        "A null system call costs 5 to 22 times as much as a compare-and-swap.",
        costs.cycles(_CALL, _CAS),
        [costs.quantity("null system call / CAS", costs.over(_CALL, _CAS), costs.UNWEIGHED)],
    ),
    PaperClaim(
        "priority-pair",
        "Table 2 and Observation 2",
        "Raising and restoring the priority adds little: a fraction of a spinlock pair, and "
        "3 to 11% of a null system call.",
        costs.cycles(_PRIO, _SPIN, _CALL),
        [
            costs.quantity(
                f"priority pair / {name}", costs.over(_PRIO, row), costs.UNWEIGHED, "lower"
            )
            for name, row in (("spinlock pair", _SPIN), ("null system call", _CALL))
        ],
    ),
    PaperClaim(
        "atomics-dominate",
        "Table 2, Observation 3 and the abstract",
        "Atomics and barriers make up about half of an uncontended futex pair, and two spinlock "
        "pairs at least half of a monitor pair.",
        costs.cycles(_BARRIERS, _CAS, _FUTEX, _SPIN, _MONITOR),
        [
            costs.quantity(
                "two CAS and barriers / futex pair",
                lambda cost: quotient(2 * cost(_CAS) + cost(_BARRIERS), cost(_FUTEX)),
                costs.UNWEIGHED,
            ),
            costs.quantity(
                "two spinlock pairs / monitor pair",
                lambda cost: quotient(2 * cost(_SPIN), cost(_MONITOR)),
                costs.UNWEIGHED,
            ),
        ],
    ),
)


def analyse(results: ExperimentResults) -> Findings:
    values = {case: costs.block(results, case) for case in CASES}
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
