"""The one way from a request to a stored run, for every target: plan, build, boot, collect."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import PROGRAM
from futexlab.model.request import Request
from futexlab.results.folder import RunFolder, create_folder
from futexlab.results.manifest import Manifest
from futexlab.results.normalise import require_intact
from futexlab.results.rack import RackFolder, RackManifest, open_folder
from futexlab.run.driving import Assignment, drive
from futexlab.run.interrupts import interrupts_deferred
from futexlab.run.ledger import Ledger, RackLedger
from futexlab.run.manifests import new_manifest, require_extension, require_same
from futexlab.run.planning import BoardPlan, plan_board
from futexlab.run.selection import select
from futexlab.support.files import new_folder
from futexlab.support.locks import locked
from futexlab.targets import reopen_target
from futexlab.targets.base import Target, hang_seconds


@dataclass(frozen=True)
class Measured:
    folder: RunFolder | RackFolder
    manifest: Manifest | RackManifest
    interrupted: bool


def measure(
    request: Request, target: Target, results: Path, catalogue: Catalogue, name: str | None = None
) -> Measured:
    """Raises only before any board is touched. What goes wrong later is in the manifest.

    The run's folder in ``results`` is named after its time, unless it is given a ``name``.
    """
    require_writable(results)
    boards = _plan(request, target, catalogue)
    started = datetime.now(UTC)
    kind = f"{request.profile}-traced" if request.trace_buffer_kib else request.profile
    path = new_folder(results, name) if name else create_folder(results, started, target.name, kind)
    rack = target.rack_manifest(path.name, started, request)
    with _locked(path):
        for board in boards:
            folder = _folder_of(board, path, rack)
            run = f"{path.name}/{folder.name}" if rack else path.name
            folder.lay_out()
            manifest = new_manifest(run, started, request, target, board, catalogue)
            manifest.write(folder.manifest_path)
        return _run(target, boards, path, rack)


def resume(path: Path, catalogue: Catalogue, reports: Path | None = None) -> Measured:
    """Run what a killed, interrupted or failed run left undone, with the same images."""
    folder = open_folder(path)
    with _locked(folder.path):
        earlier = folder.manifest()
        for board in folder.boards():
            require_intact(board.path)
            require_extension(board.manifest(), catalogue)
        if earlier.request is None:
            raise FutexlabError(f"{path} cannot be resumed: it does not record what was asked for")
        if PROGRAM in earlier.request.experiments:
            raise FutexlabError(f"{path} cannot be resumed: `futexlab run` made it")
        rack = earlier if isinstance(earlier, RackManifest) else None
        if rack and reports:
            rack.reports = reports.absolute()
            rack.write(folder.manifest_path)
        if earlier.complete:
            return Measured(folder, earlier, interrupted=False)
        target = reopen_target(catalogue, earlier)
        boards = _plan(earlier.request, target, catalogue)
        for planned in boards:
            require_same(_folder_of(planned, folder.path, rack).manifest(), planned)
        return _run(target, boards, folder.path, rack)


def require_writable(folder: Path) -> None:
    """Better to learn it now than after the build. Nothing is created yet."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise FutexlabError(f"cannot write to {folder}: {error.strerror}") from error


def _locked(run: Path) -> AbstractContextManager[int]:
    def refuse(_holder: str) -> None:
        raise FutexlabError(f"the run {run} is still going")

    return locked(run, refuse)


def _plan(request: Request, target: Target, catalogue: Catalogue) -> list[BoardPlan]:
    if request.trace_buffer_kib and not target.can_trace:
        raise FutexlabError(
            "this target cannot be traced: tracing needs an emulated board or kvm, with the "
            "default image, since LTTng's modules are built for its kernel"
        )
    hang_seconds()
    selections = select(request, catalogue.experiments, catalogue.variants)
    return [plan_board(selections, request, each, catalogue.variants) for each in target.machines()]


def _folder_of(board: BoardPlan, run: Path, rack: RackManifest | None) -> RunFolder:
    return RackFolder(run.absolute()).board(board.machine.name) if rack else RunFolder(run)


def _run(
    target: Target, boards: Sequence[BoardPlan], path: Path, rack: RackManifest | None
) -> Measured:
    interrupted = False
    try:
        with interrupts_deferred() as stop:
            overall = RackLedger(RackFolder(path.absolute()), rack) if rack else None
            ledgers = [Ledger(_folder_of(b, path, rack), b.repetitions, overall) for b in boards]
            works = [
                Assignment(board.machine, ledger.folder.path, ledger.boots, ledger)
                for board, ledger in zip(boards, ledgers, strict=True)
            ]
            try:
                drive(target.name, works, stop)
            finally:
                for ledger, work in zip(ledgers, works, strict=True):
                    ledger.close(work.error)
                if overall:
                    overall.close()
    except KeyboardInterrupt:
        interrupted = True
    whole = overall or ledgers[0]
    return Measured(whole.folder, whole.manifest, interrupted)
