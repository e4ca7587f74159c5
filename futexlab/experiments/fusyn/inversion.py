"""Priority inversion, with every protocol and with none."""

from __future__ import annotations

from futexlab.experiments.claims import judge
from futexlab.experiments.fusyn import progress, three_threads
from futexlab.experiments.fusyn.published import PAPER
from futexlab.model.experiment import Experiment, Job, PlanContext, arguments
from futexlab.model.findings import Findings
from futexlab.model.variants import mutex_variants
from futexlab.results.view import ExperimentResults

PROGRAM = "fl-inversion"
SLICES = 20
CLAIMS = (progress.CLAIM, *three_threads.CLAIMS)


def _three_threads_job(context: PlanContext, variant: str) -> Job:
    rounds = context.by_profile(smoke=4, default=60, paper=1000)
    args = arguments(
        variant=variant,
        case=three_threads.CASE,
        section_us=three_threads.SECTION_US,
        middle_us=three_threads.MIDDLE_US,
        rounds=rounds,
    )
    return Job(variant, PROGRAM, args, seconds=1 + rounds * 0.015, part=three_threads.CASE)


def _progress_job(context: PlanContext, variant: str) -> Job:
    # The paper seems to lower TB after about 40 seconds. Its figure is garbled in our scan.
    slice_us = context.by_profile(smoke=2_500, default=10_000, paper=1_000_000)
    args = arguments(variant=variant, case=progress.CASE, slice_us=slice_us, slices=SLICES)
    seconds = 1 + len(progress.PHASES) * SLICES * slice_us / 1e6
    return Job(variant, PROGRAM, args, seconds, cpus=2, part=progress.CASE)


def plan(context: PlanContext) -> list[Job]:
    return [_three_threads_job(context, variant) for variant in context.variants] + [
        _progress_job(context, variant)
        for variant in context.variants
        if variant in progress.VARIANTS
    ]


def analyse(results: ExperimentResults) -> Findings:
    return Findings(
        method=f"{progress.METHOD}\n\n{three_threads.METHOD}",
        claims=judge(results, CLAIMS),
        tables=three_threads.tables(results) + progress.tables(results),
        figures=progress.figures(results) + three_threads.figures(results),
    )


EXPERIMENT = Experiment(
    name="inversion",
    title="Priority inversion",
    paper=PAPER,
    variants=mutex_variants(),
    plan=plan,
    analyse=analyse,
    order=40,
    time_shift=4,
)
