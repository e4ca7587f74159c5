"""A user's program as an experiment, so that its run is stored and reported like any other."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from futexlab.experiments.programs import tables
from futexlab.experiments.programs.launch import Launch
from futexlab.experiments.programs.sites import FACT_PREFIX, LockCase, source_places
from futexlab.model.experiment import PROGRAM, Experiment
from futexlab.model.findings import Findings
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import Manifest
from futexlab.results.records import Count

if TYPE_CHECKING:
    from futexlab.results.view import ExperimentResults


def analyse(results: ExperimentResults) -> Findings:
    programs = sorted(
        {c for v in results.variants for c in results.cases(v) if results.count(v, c, "runs")}
    )
    found = [tables.run_times(results, programs), tables.locks(results, programs)]
    return Findings(
        method=tables.method(results),
        tables=[table for table in found if table.rows],
        figures=tables.figures(results, programs[0]) if programs else [],
    )


EXPERIMENT = Experiment(PROGRAM, "Your program", None, (), lambda _: [], analyse)
"""Enough to report such a run. It is not among those that ``futexlab eval`` finds."""


def experiment_for(
    launch: Launch, variants: tuple[str, ...], files: Mapping[str, bytes], samples: int, mib: int
) -> Experiment:
    return replace(
        EXPERIMENT,
        variants=variants,
        plan=lambda context: launch.jobs(context.variants, samples),
        memory_mib=mib,
        files=files,
        users_program=True,
    )


def name_sites(folder: RunFolder, manifest: Manifest, files: Mapping[str, Path]) -> None:
    """Look the call sites up now, since the program may have changed by the next report."""
    used = {
        (job.variant, lock.site)
        for bundle in folder.bundles()
        for job in bundle
        for count in job.of_kind(Count)
        if (lock := LockCase.parse(count.case))
    }
    places = source_places({site for _, site in used}, files, manifest.board.arch)
    for variant, site in sorted(used):
        if site in places:
            facts = manifest.job_setup.setdefault(f"{PROGRAM}/{variant}", {})
            facts[FACT_PREFIX + site] = [places[site]]
    manifest.write(folder.manifest_path)
