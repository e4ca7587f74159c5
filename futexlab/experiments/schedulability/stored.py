"""The overheads that a stored run measured, for ``futexlab rta --overheads``."""

from __future__ import annotations

from dataclasses import astuple
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.experiments.picv import client_server
from futexlab.experiments.picv.recorded import recorded_sets
from futexlab.experiments.schedulability import curves, overheads
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import TASK_SET
from futexlab.results.normalise import Run, open_run
from futexlab.results.rack import open_folder
from futexlab.results.view import ExperimentResults
from futexlab.rta.locking.model import ACROSS_CPUS, Costs
from futexlab.rta.model import Overheads


def one_board(path: Path) -> Run:
    boards = open_folder(path).boards()
    if len(boards) != 1:
        folders = ", ".join(str(board.path) for board in boards)
        raise FutexlabError(f"{path} has several boards. Name the folder of one: {folders}")
    return open_run(boards[0].path)


def origin(run: Run) -> str:
    manifest = run.manifest
    return f"{manifest.run} on {manifest.board.label}, kernel {manifest.kernel.label}"


def lock_costs(run: Run, catalogue: Catalogue, several_cpus: bool) -> dict[str, Costs]:
    """A board with one CPU has seen no hand-over between CPUs."""
    found: dict[str, Costs] = {}
    for name in (curves.NAME, TASK_SET):
        results = ExperimentResults(run, name, catalogue)
        found |= {
            variant: costs
            for variant, costs in overheads.measured(results).items()
            if results.cpus > 1
            or not (several_cpus and overheads.protocol_in(results, variant) in ACROSS_CPUS)
        }
    if not found:
        raise _lacking(run, curves.NAME)
    return found


def call_costs(run: Run, catalogue: Catalogue) -> Overheads:
    results = ExperimentResults(run, client_server.EXPERIMENT.name, catalogue)
    seen = [astuple(each.executed.overheads) for each in recorded_sets(results, "picv", "taskset")]
    if not seen:
        raise _lacking(run, results.name)
    return Overheads(*map(max, zip(*seen, strict=True)))


def _lacking(run: Run, experiment: str) -> FutexlabError:
    return FutexlabError(
        f"{run.folder.path} has not measured the overheads that this set needs. "
        f"`futexlab eval --experiments {experiment}` does, on the same target"
    )
