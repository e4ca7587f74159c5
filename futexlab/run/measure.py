"""From a request to a run's folder with its raw results."""

from __future__ import annotations

import platform
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from futexlab import __version__
from futexlab.errors import FutexlabError, describe_os_error
from futexlab.experiments import all_experiments
from futexlab.model.experiment import Experiment
from futexlab.model.plan import Plan
from futexlab.model.variants import all_variants
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import ExperimentInfo, Manifest
from futexlab.run import tracing as recording
from futexlab.run.boots import run_boots
from futexlab.run.interrupts import interrupts_deferred
from futexlab.run.ledger import Ledger
from futexlab.run.planning import Repetition, plan_repetition, split_by_outside_io
from futexlab.run.selection import Request, Selection, select
from futexlab.support.progress import duration, say
from futexlab.targets.base import Machine, Provenance, Target
from futexlab.targets.session import Boot, Outcome


@dataclass(frozen=True)
class Measured:
    folder: RunFolder
    manifest: Manifest
    interrupted: bool


def measure(
    request: Request,
    target: Target,
    results: Path,
    experiments: Mapping[str, Experiment] | None = None,
) -> Measured:
    """Raises only before the first boot. What goes wrong later is in the manifest's errors."""
    traced = bool(request.trace_buffer_kib)
    if traced and not target.can_trace:
        raise FutexlabError(
            "tracing needs an emulated board with the default image, "
            "since LTTng's modules are built for its kernel"
        )
    variants = all_variants()
    selections = select(request, experiments or all_experiments(), variants)
    repetitions = [
        plan_repetition(selection, number, request, target, variants)
        for selection in selections
        for number in range(request.repeats)
    ]
    if target.board.takes_turns:
        repetitions = [part for whole in repetitions for part in split_by_outside_io(whole)]
    require_writable(results)
    provenance = target.prepare()
    packages = target.provide_for(repetition.plan for repetition in repetitions)

    started = datetime.now(UTC)
    kind = f"{request.profile}-traced" if traced else request.profile
    folder = RunFolder.create(results, started, target.board.name, kind)
    provenance = replace(provenance, versions=provenance.versions | packages)
    manifest = new_manifest(
        folder.name, started, request, target, provenance, selections, repetitions
    )
    return Measured(folder, manifest, _run(target, Ledger(folder, manifest, repetitions)))


def new_manifest(
    run: str,
    started: datetime,
    request: Request,
    target: Machine,
    provenance: Provenance,
    selections: Sequence[Selection],
    repetitions: Sequence[Repetition],
) -> Manifest:
    traced = bool(request.trace_buffer_kib)
    return Manifest(
        run=run,
        started=started,
        target=target.board.name,
        board=target.board,
        kernel=provenance.kernel,
        unit=target.unit(Plan(())),
        profile=request.profile,
        seed=request.seed,
        repetitions=request.repeats,
        experiments=[_describe(selection, repetitions, target) for selection in selections],
        versions={"futexlab": __version__, "python": platform.python_version()}
        | provenance.versions,
        checksums=provenance.checksums,
        traced=traced,
        notes=[*provenance.notes, *([recording.NOTE] if traced else [])],
    )


def require_writable(folder: Path) -> None:
    """Better to learn it now than after the build. Nothing is created yet."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise FutexlabError(f"cannot write to {folder}: {error.strerror}") from error


def _describe(
    selection: Selection, repetitions: Sequence[Repetition], target: Machine
) -> ExperimentInfo:
    plan = next(r.plan for r in repetitions if r.experiment == selection.experiment.name)
    return ExperimentInfo(
        name=selection.experiment.name,
        variants=list(selection.variants),
        unit=target.unit(plan),
        time_shift=plan.time_shift,
        options=selection.option_texts,
    )


def _run(target: Target, ledger: Ledger) -> bool:
    """Returns whether the user interrupted it."""

    def ended(boot: Boot, outcome: Outcome) -> None:
        ledger.ended(boot, outcome)
        how = "FAILED after" if outcome.errors else "done in"
        say(f"  {boot.title}: {how} {duration(outcome.wall_seconds)}")

    error, interrupted = None, False
    try:
        run_boots(target, ledger.boots, ended, ledger.started, ledger.rest_of)
    except KeyboardInterrupt:
        error, interrupted = "the run was interrupted", True
    except OSError as cause:
        error = describe_os_error(cause)
    except FutexlabError as cause:
        error = str(cause)
    try:
        with interrupts_deferred():
            ledger.close(error)
    except KeyboardInterrupt:
        interrupted = True
    except OSError as cause:
        ledger.manifest.complete = False
        ledger.manifest.errors.append(f"cannot write the manifest: {cause.strerror}")
    return interrupted
