"""The one way from a request to a stored run, for every target: plan, build, boot, collect."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import MADE_BY
from futexlab.model.request import Request
from futexlab.results.folder import RunFolder, create_folder
from futexlab.results.manifest import Manifest
from futexlab.results.normalise import require_intact
from futexlab.results.rack import RackFolder, RackManifest, open_folder
from futexlab.run.driving import Assignment, drive
from futexlab.run.forecast import describe, forecast, is_long
from futexlab.run.interrupts import interrupts_deferred
from futexlab.run.ledger import Ledger, RackLedger
from futexlab.run.manifests import new_manifest, require_extension, require_same
from futexlab.run.planning import BoardPlan, plan_board
from futexlab.run.selection import select
from futexlab.run.sharing import Pool
from futexlab.support.files import new_folder
from futexlab.support.locks import locked
from futexlab.support.progress import say
from futexlab.targets import reopen_target
from futexlab.targets.base import Target, by_folder, hang_seconds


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
    boards = plan_boards(request, target, catalogue)
    for board in boards:
        _announce(board, request)
    built = [board.build() for board in boards]
    started = datetime.now(UTC)
    kind = f"{request.profile}-traced" if request.trace_buffer_kib else request.profile
    path = new_folder(results, name) if name else create_folder(results, started, target.name, kind)
    rack = target.rack_manifest(path.name, started, request)
    with run_locked(path):
        for board, provenance in zip(boards, built, strict=True):
            folder = _folder_of(board, path, rack)
            run = f"{path.name}/{folder.name}" if rack else path.name
            folder.lay_out()
            manifest = new_manifest(run, started, request, target, board, provenance, catalogue)
            manifest.write(folder.manifest_path)
        return _run(target, boards, path, rack)


def resume(path: Path, catalogue: Catalogue, reports: Path | None = None) -> Measured:
    """Run what a killed, interrupted or failed run left undone, with the same images."""
    folder = open_folder(path)
    with run_locked(folder.path):
        earlier = folder.manifest()
        for board in folder.boards():
            require_intact(board.path)
            require_extension(board.manifest(), catalogue)
        if earlier.request is None:
            raise FutexlabError(f"{path} cannot be resumed: it does not record what was asked for")
        for name in MADE_BY.keys() & earlier.request.experiments:
            raise FutexlabError(f"{path} cannot be resumed: `{MADE_BY[name]}` made it")
        rack = earlier if isinstance(earlier, RackManifest) else None
        if rack and reports:
            rack.reports = reports.absolute()
            rack.write(folder.manifest_path)
        if earlier.complete:
            return Measured(folder, earlier, interrupted=False)
        target = reopen_target(catalogue, earlier)
        boards = plan_boards(earlier.request, target, catalogue)
        manifests = [_folder_of(planned, folder.path, rack).manifest() for planned in boards]
        for planned, manifest in zip(boards, manifests, strict=True):
            _announce(planned, earlier.request, manifest)
        for planned, manifest in zip(boards, manifests, strict=True):
            require_same(manifest, planned, planned.build())
        return _run(target, boards, folder.path, rack)


def require_writable(folder: Path) -> None:
    """Better to learn it now than after the build. Nothing is created yet."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise FutexlabError(f"cannot write to {folder}: {error.strerror}") from error


def run_locked(run: Path) -> AbstractContextManager[int]:
    def refuse(_holder: str) -> None:
        raise FutexlabError(f"the run {run} is still going")

    return locked(run, refuse)


def plan_boards(request: Request, target: Target, catalogue: Catalogue) -> list[BoardPlan]:
    if request.trace_buffer_kib and not target.can_trace:
        raise FutexlabError(
            "this target cannot be traced: tracing needs an emulated board or kvm, with the "
            "default image, since LTTng's modules are built for its kernel"
        )
    if request.share and not target.can_share:
        raise FutexlabError(f"only the boards of a rack can share a run, and this is {target.name}")
    hang_seconds()
    selections = select(request, catalogue.experiments, catalogue.variants)
    groups = by_folder(target.machines(), request).values()
    return [plan_board(selections, request, each, catalogue.variants) for each in groups]


def _announce(board: BoardPlan, request: Request, earlier: Manifest | None = None) -> None:
    ahead = forecast(board, earlier.boots if earlier else ())
    if ahead.left and is_long(board, request.profile):
        say(describe(board, ahead, resumed=bool(earlier)))


def _folder_of(board: BoardPlan, run: Path, rack: RackManifest | None) -> RunFolder:
    return RackFolder(run.absolute()).board(board.name) if rack else RunFolder(run)


def _assign(
    board: BoardPlan, ledger: Ledger
) -> tuple[Sequence[Assignment], Callable[[], str | None]]:
    """Who runs its plans, and a way to learn afterwards why not all of them ran."""
    if board.sharers:
        pool = Pool(ledger, board.sharers)
        return pool.works, pool.conclude
    work = Assignment(board.machine, ledger.folder.path, ledger.boots, ledger)
    return [work], lambda: work.error


def _run(
    target: Target, boards: Sequence[BoardPlan], path: Path, rack: RackManifest | None
) -> Measured:
    interrupted = False
    try:
        with interrupts_deferred() as stop:
            overall = RackLedger(RackFolder(path.absolute()), rack) if rack else None
            ledgers = [Ledger(_folder_of(b, path, rack), b, overall) for b in boards]
            shares = [_assign(*each) for each in zip(boards, ledgers, strict=True)]
            try:
                drive(target.name, [work for works, _ in shares for work in works], stop)
            finally:
                for ledger, (_, why_not_all) in zip(ledgers, shares, strict=True):
                    ledger.close(why_not_all())
                if overall:
                    overall.close()
    except KeyboardInterrupt:
        interrupted = True
    whole = overall or ledgers[0]
    return Measured(whole.folder, whole.manifest, interrupted)
