"""A user's program as an experiment, so that its run is stored and reported like any other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from futexlab.experiments.programs import narration, tables, timelines
from futexlab.experiments.programs.advice import advice
from futexlab.experiments.programs.intake import Intake
from futexlab.experiments.programs.inversions import verdicts
from futexlab.experiments.programs.launch import Launch
from futexlab.model.experiment import PROGRAM, Experiment, Job, PlanContext
from futexlab.model.findings import Findings, Table

if TYPE_CHECKING:
    from futexlab.results.view import ExperimentResults

_DRAWN_OF_EACH = 3
_MOST_DRAWN = 24
_METHOD = """

Each wait of 10 us or more is explained from the kernel's schedule. Its time goes to the thread \
at the end of the chain of holders: as their work while that runs, as inversion while a thread \
that is less urgent than the waiter has its CPU, and otherwise to more urgent threads or to sleep. \
A less urgent thread that a ceiling or a boost has raised is counted apart."""


def programs_of(results: ExperimentResults) -> list[str]:
    timed = ("run-time", "recorded-run-time")
    cases = ((variant, case) for variant in results.variants for case in results.cases(variant))
    return sorted({c for v, c in cases if any(results.unit(v, c, metric) for metric in timed)})


def conclusion(results: ExperimentResults, most_cases: int | None = None) -> list[str]:
    """The lines of the diagnosis, and the advice."""
    found = results.once(verdicts)
    advised = advice(results, found, programs_of(results)[0]) if found else []
    lines = narration.diagnosis(found, most_cases)
    return [*lines, "Advice", *(f"  {line}" for line in advised), ""] if advised else lines


def tables_of(results: ExperimentResults) -> list[Table]:
    programs = programs_of(results)
    found = [tables.run_times(results, programs), tables.own_results(results, programs)]
    found += [tables.locks(results, programs), tables.inversions(results.once(verdicts), programs)]
    return [table for table in found if table.rows]


def analyse(results: ExperimentResults) -> Findings:
    programs, found = programs_of(results), results.once(verdicts)
    each = min(_DRAWN_OF_EACH, max(1, _MOST_DRAWN // max(len(found), 1)))
    drawn = [
        timelines.figure(verdict.variant, number, case)
        for verdict in found
        for number, case in enumerate(verdict.cases[:each], 1)
    ]
    export = timelines.perfetto(found)
    return Findings(
        method=tables.method(results) + _METHOD * bool(found),
        tables=tables_of(results),
        figures=[*drawn, *(tables.figures(results, programs[0]) if programs else [])],
        conclusion="\n".join(conclusion(results)),
        downloads=[export] if export else [],
    )


EXPERIMENT = Experiment(PROGRAM, "Your program", None, (), lambda _: [], analyse)
"""Enough to analyse such a run. It is not among those that ``futexlab eval`` finds."""


def experiment_for(
    launch: Launch,
    variants: tuple[str, ...],
    files: Mapping[str, bytes],
    samples: int,
    mib: int,
    intake: Intake,
) -> Experiment:
    def plan(context: PlanContext) -> list[Job]:
        return launch.phased(context).jobs(context.variants, samples)

    return replace(
        EXPERIMENT,
        variants=variants,
        plan=plan,
        memory_mib=mib,
        files=files,
        users_program=True,
        side_by_side=True,
        intake=intake.for_boot,
    )
