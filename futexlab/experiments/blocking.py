"""``blocking``: how long the most urgent thread waits, in one scenario for every mutex."""

from __future__ import annotations

from futexlab.experiments.claims import ClaimTest, Outcome, judge
from futexlab.model.distribution import Distribution
from futexlab.model.experiment import Experiment, Job, PlanContext, arguments
from futexlab.model.findings import Cell, Findings, Number, Table
from futexlab.model.variants import mutex_variants
from futexlab.results.view import ExperimentResults

CASE, METRIC = "inversion", "blocking"
SECTION_US, MIDDLE_US = 100, 1000
INSIDE_SHARE = 0.9
"""Work is timed by calibration, so on hardware the latest releases can miss the section."""

METHOD = """\
On one CPU a low thread holds the lock for a section of {:g} ms. During it, timers release a high \
thread, which wants the lock, and a middle thread, which computes for {:g} ms. The first release \
falls at the section's start, and the others at seeded instants that are the same for every variant.

Blocking runs from the high thread's release until it has the lock. So it includes the timer's \
interrupt, the context switches, and any time for which a ceiling or a boost keeps that thread \
from asking. It is the worst that was seen with one lock and one holder, and no bound: nested \
locks and other CPUs can add to it. A tick that falls into the longest round adds its own time, \
so small differences between the maxima do not rank the variants."""


def plan(context: PlanContext) -> list[Job]:
    rounds = context.by_profile(smoke=2, default=12, paper=1000)
    options = arguments(
        case=CASE,
        section_us=SECTION_US,
        middle_us=MIDDLE_US,
        rounds=rounds,
        seed=context.rng("phases").getrandbits(32),
    )
    return [
        Job(variant, "fl-inversion", arguments(variant=variant) + options, 0.1 + rounds * 0.002)
        for variant in context.variants
    ]


def scenario(results: ExperimentResults) -> tuple[int, int]:
    """The section and the middle thread's work in ns, as run or, without data, as planned."""
    for variant in results.variants:
        if len(rows := results.rows(variant, CASE, "scenario")):
            return int(rows["section"].iloc[0]), int(rows["middle"].iloc[0])
    return SECTION_US * 1000, MIDDLE_US * 1000


def _measured(results: ExperimentResults) -> dict[str, tuple[Distribution, int]]:
    """Each variant's blocking, and the rounds in which the holder was inside at the release."""
    return {
        variant: (blocking, results.count(variant, CASE, "holder inside") or 0)
        for variant in results.variants
        if (blocking := results.distribution(variant, CASE, METRIC))
    }


def _holder_was_inside(results: ExperimentResults) -> Outcome:
    found = _measured(results)
    if not found:
        return None, "No variant was measured."
    least = min(found, key=lambda variant: found[variant][1] / found[variant][0].n)
    blocking, inside = found[least]
    evidence = f"The lowest share was {inside:,} of {blocking.n:,} releases ({least})."
    return inside >= INSIDE_SHARE * blocking.n, evidence


CHECK = ClaimTest(
    "holder-inside",
    f"Under every variant, the low thread holds the lock at {INSIDE_SHARE:.0%} of the releases "
    "or more.",
    _holder_was_inside,
)


def analyse(results: ExperimentResults) -> Findings:
    rows: list[list[Cell]] = []
    for variant, (blocking, inside) in _measured(results).items():
        ms = blocking.scaled(1e-6)
        times = Number(ms.median, 2), Number(ms.max, 2)
        rows.append([variant, Number(blocking.n), Number(inside), *times])
    columns = ("variant", "releases", "holder inside", "p50", "max")
    table = Table("worst", "Blocking of the high thread", results.time_unit("ms"), columns, rows)
    method = METHOD.format(*(ns / 1e6 for ns in scenario(results)))
    return Findings(method, judge(results, [CHECK]), [table] if rows else [])


EXPERIMENTS = [
    Experiment(
        name="blocking",
        title="Worst blocking",
        paper=None,
        variants=mutex_variants(),
        plan=plan,
        analyse=analyse,
        order=69,
    )
]
