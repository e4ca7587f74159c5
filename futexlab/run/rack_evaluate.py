"""A run on every board of an inventory, side by side."""

from __future__ import annotations

import os
import platform
import secrets
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from futexlab.errors import FutexlabError, describe_os_error
from futexlab.model.experiment import Experiment
from futexlab.results.normalise import discard_normalised, normalise, require_intact
from futexlab.results.rack import BoardState, RackFolder, RackManifest
from futexlab.run.interrupts import first_interrupt_noted, interrupts_deferred
from futexlab.run.ledger import Ledger
from futexlab.run.measure import require_writable
from futexlab.run.rack_preflight import Prepared, prepare, prepare_again
from futexlab.run.selection import Request
from futexlab.support.progress import step
from futexlab.targets.rack.driver import Assignment, Driver, Rack
from futexlab.targets.rack.images import ImageChoice
from futexlab.targets.rack.locks import run_lock

_UNFINISHED = "the run has not finished: it is still going, or it was killed"


@dataclass(frozen=True)
class RackRun:
    folder: RackFolder
    manifest: RackManifest
    interrupted: bool


def evaluate(
    request: Request,
    inventory: Path,
    results: Path,
    images: ImageChoice | None = None,
    experiments: Mapping[str, Experiment] | None = None,
    limit: str | None = None,
    reports: Path | None = None,
) -> RackRun:
    """Raises only before any board is touched. What goes wrong later is in the manifest."""
    require_writable(results)
    boards = prepare(request, inventory, images or ImageChoice(), experiments, limit)
    started = datetime.now(UTC)
    folder = RackFolder.create(results, started, request.profile)
    states = {
        board.settings.name: BoardState(
            type=board.settings.board,
            deploy=board.settings.method,
            image=board.image.folder,
            build_id=board.image.manifest.build_id,
        )
        for board in boards
    }
    manifest = RackManifest(
        run=folder.name,
        started=started,
        inventory=inventory.absolute(),
        request=request,
        lease_id=secrets.token_hex(8),
        boards=states,
        reports=reports.absolute() if reports else None,
    )
    with run_lock(folder.path):
        for board in boards:
            own = folder.board(board.settings.name)
            for name in ("raw", "console"):
                (own.path / name).mkdir(parents=True)
            board.new_manifest(manifest).write(own.manifest_path)
        return _run(folder, manifest, boards)


def resume(
    run: Path, experiments: Mapping[str, Experiment] | None = None, reports: Path | None = None
) -> RackRun:
    """Run what a killed, interrupted or failed run left undone, with the same images."""
    folder = RackFolder.open(run)
    with run_lock(folder.path):
        manifest = folder.manifest()
        for name in manifest.boards:
            require_intact(folder.board(name).path)
        if reports:
            manifest.reports = reports.absolute()
        return _run(folder, manifest, prepare_again(manifest, experiments))


def _run(folder: RackFolder, manifest: RackManifest, boards: Sequence[Prepared]) -> RackRun:
    saving = threading.Lock()

    def save() -> None:
        with saving:
            folder.write(manifest)

    jobs = [_assign(folder, manifest, board) for board in boards]
    manifest.complete, manifest.finished, manifest.errors = False, None, [_UNFINISHED]
    save()
    holder = f"the run {folder.name} (process {os.getpid()} on {platform.node()})"
    interrupted = False
    try:
        with interrupts_deferred() as stop:
            drivers = [Driver(Rack(manifest, holder, stop, save), job) for job in jobs]
            _drive(drivers)
            manifest.errors = []
            for job, driver in zip(jobs, drivers, strict=True):
                manifest.errors += _close(job, driver, manifest.boards[driver.name])
            manifest.complete, manifest.finished = not manifest.errors, datetime.now(UTC)
            save()
    except KeyboardInterrupt:
        interrupted = True
    except OSError as error:
        manifest.complete = False
        manifest.errors.append(f"cannot write the manifest: {error.strerror}")
    with first_interrupt_noted(interrupted) as noted:
        for job in jobs:
            # The report meets the same trouble, and names it.
            with suppress(FutexlabError, OSError):
                normalise(job.folder.path)
    return RackRun(folder, manifest, noted.is_set())


def _assign(folder: RackFolder, manifest: RackManifest, board: Prepared) -> Assignment:
    own, state = folder.board(board.settings.name), manifest.boards[board.settings.name]
    earlier = own.manifest()
    earlier.errors = [error for error in earlier.errors if error != state.error]
    state.error, state.complete = None, False
    ledger = Ledger(own, earlier, board.repetitions)
    if ledger.boots:
        discard_normalised(own)
    return Assignment(board.settings, board.address, board.machine, own, ledger)


def _drive(drivers: Sequence[Driver]) -> None:
    total = sum(len(driver.inbox.waiting) for driver in drivers)
    title = f"Running on {len(drivers)} board{'s' if len(drivers) > 1 else ''}"
    with step(title) as progress, ThreadPoolExecutor(len(drivers)) as pool:
        running = [pool.submit(driver.run) for driver in drivers]
        while wait(running, timeout=0.5).not_done:
            done = total - sum(len(driver.inbox.waiting) for driver in drivers)
            doing = "; ".join(f"{driver.name}: {driver.doing}" for driver in drivers)
            progress.update(f"{done} of {total} plans done; {doing}")
    for future in running:
        future.result()


def _close(job: Assignment, driver: Driver, state: BoardState) -> list[str]:
    """The board's errors, each with its name."""
    manifest = job.ledger.manifest
    try:
        driver.inbox.store_unfinished()
        if not driver.inbox.waiting:
            driver.inbox.empty()
        job.ledger.close(state.error)
    except OSError as error:
        manifest.complete = False
        manifest.errors.append(describe_os_error(error))
    state.complete = manifest.complete
    return [f"{driver.name}: {error}" for error in manifest.errors]
