"""What ``futexlab eval`` left behind, board by board."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.nightly.folder import NightlyFolder
from futexlab.nightly.state import Night, Result
from futexlab.report.tables import Origin
from futexlab.results.folder import BOARDS, RACK_MANIFEST, RunFolder
from futexlab.results.rack import RackFolder
from futexlab.support.files import key_of


@dataclass(frozen=True)
class BoardRun:
    path: Path
    report: Path
    """Where its page would be, from the folder of reports."""


def boards_of(run: Path) -> dict[str, BoardRun]:
    if (run / RACK_MANIFEST).is_file():
        rack = RackFolder.open(run)
        return {
            name: BoardRun(rack.board(name).path, Path(rack.name, BOARDS, name, "index.html"))
            for name in rack.manifest().boards
        }
    folder = RunFolder.open(run)
    return {folder.manifest().target: BoardRun(folder.path, Path(folder.name, "index.html"))}


def collect(folder: NightlyFolder, night: Night) -> None:
    """Enter each board's run in the night, unjudged."""
    for run in sorted(folder.of(night).glob("results/[0-9]*")):
        try:
            for board, found in boards_of(run).items():
                night.boards[board] = _result(folder, night, found)
        except FutexlabError as error:
            night.errors.append(str(error))
    # eval's own error repeats those of the boards.
    told = {
        line.strip() for r in night.boards.values() for e in r.errors for line in e.splitlines()
    }
    night.errors = [
        "\n".join(line for line in error.splitlines() if not line.endswith(tuple(told - {""})))
        for error in night.errors
    ]


def _result(folder: NightlyFolder, night: Night, found: BoardRun) -> Result:
    try:
        manifest = RunFolder(found.path).manifest()
    except FutexlabError as error:
        return Result(errors=[str(error)])
    report = folder.of(night) / "reports" / found.report
    checksums = sorted(manifest.checksums.values())
    return Result(
        run=folder.relative(found.path),
        report=folder.relative(report) if report.is_file() else None,
        origin=Origin.of(manifest).line(""),
        build=key_of(*checksums)[:8] if checksums else "",
        complete=manifest.complete,
        errors=manifest.errors or ([] if manifest.complete else ["the run is incomplete"]),
    )
