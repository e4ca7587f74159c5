"""``results/<run>/`` of a rack: ``rack.json``, and an ordinary run folder for each board."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.request import Request
from futexlab.results.folder import BOARDS, RACK_MANIFEST, RunFolder, link_latest
from futexlab.results.run_record import RunRecord
from futexlab.support.stored import Extensible

FORMAT = 1
RACK = "rack"


class BoardState(Extensible):
    """Of one board, or of all those of one type if they share the run."""

    type: str
    deploy: str
    image: Path
    build_id: str
    members: list[str] = []
    """The boards that share it."""
    complete: bool = False
    incidents: list[str] = []
    """Each time that it hung, died or came up wrong, and what was done about it."""
    error: str | None = None
    """Why it did not run all its plans."""


class RackManifest(RunRecord):
    """It is complete if every board ran every job without an incident."""

    NEWEST_FORMAT = FORMAT
    COMPLAINT = "does not describe a rack's run"

    format: int = FORMAT
    inventory: Path
    request: Request
    lease_id: str
    boards: dict[str, BoardState]
    reports: Path | None = None
    """Where its report goes, also when it is resumed."""

    @property
    def hosts(self) -> dict[str, BoardState]:
        """By their names in the inventory."""
        states = self.boards.items()
        return {host: state for name, state in states for host in state.members or [name]}


class BoardFolder(RunFolder):
    """One boot serves many plans, so they share a console log."""

    @property
    def console_log(self) -> Path:
        return self.path / "console" / "board.log"

    def console_path(self, experiment: str, repetition: int) -> Path:
        return self.console_log

    def member(self, name: str) -> BoardFolder:
        """In a shared run, one board's logs, plans and inbox."""
        return BoardFolder(self.path / "members" / name)

    @property
    def ansible_log(self) -> Path:
        return self.path / "ansible.log"

    @property
    def plans(self) -> Path:
        return self.path / "plans"

    @property
    def inbox(self) -> Path:
        """What the playbooks have collected, until it is stored."""
        return self.path / ".inbox"


@dataclass(frozen=True)
class RackFolder:
    path: Path

    @classmethod
    def open(cls, path: Path) -> RackFolder:
        if not path.exists():
            raise FutexlabError(f"{path} does not exist")
        if not (path / RACK_MANIFEST).is_file():
            raise FutexlabError(f"{path} is not a rack's run: it has no {RACK_MANIFEST}")
        return cls(path.resolve())

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def manifest_path(self) -> Path:
        return self.path / RACK_MANIFEST

    def board(self, name: str) -> BoardFolder:
        return BoardFolder(self.path / BOARDS / name)

    def boards(self) -> list[BoardFolder]:
        return [self.board(name) for name in self.manifest().boards]

    def manifest(self) -> RackManifest:
        return RackManifest.read(self.manifest_path)

    def write(self, manifest: RackManifest) -> None:
        manifest.write(self.manifest_path)

    def mark_latest(self) -> None:
        """Point ``latest`` here, unless the run is incomplete."""
        if self.manifest().complete:
            link_latest(self.path)


def open_folder(path: Path) -> RunFolder | RackFolder:
    """An existing run of any target."""
    return RackFolder.open(path) if (path / RACK_MANIFEST).is_file() else RunFolder.open(path)
