"""The layout of a nightly folder, and the lock that gives it to one process."""

from __future__ import annotations

import hashlib
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.nightly.state import Night, State
from futexlab.report.page import slug
from futexlab.support.files import new_folder
from futexlab.support.locks import locked


class BusyError(FutexlabError):
    """Another process has the folder."""


@dataclass(frozen=True)
class NightlyFolder:
    path: Path

    @classmethod
    def at(cls, path: Path) -> NightlyFolder:
        return cls(path.expanduser().resolve())

    @property
    def state_path(self) -> Path:
        return self.path / "state.json"

    @property
    def page(self) -> Path:
        return self.path / "index.html"

    def of(self, night: Night) -> Path:
        return self.path / "nights" / night.name

    def log(self, night: Night) -> Path:
        return self.of(night) / "log.txt"

    def relative(self, path: Path) -> str:
        return str(path.relative_to(self.path))

    def new_night(self, started: datetime) -> str:
        """Makes its folder, and returns its name."""
        return new_folder(self.path / "nights", f"{started.astimezone(UTC):%Y%m%d-%H%M%S}").name

    def load(self) -> State:
        if self.state_path.exists():
            return State.read(self.state_path)
        # Starting afresh would pin tonight's run, and hide whatever has changed.
        if any(self.path.glob("nights/*")):
            raise FutexlabError(
                f"{self.path} has nights but no state.json. Put state.json.old in its place, "
                "or start anew in another --folder."
            )
        if self.page.exists():
            raise FutexlabError(f"{self.page} is not a history page. Choose another --folder.")
        return State()

    def save(self, state: State) -> None:
        state.write(self.state_path)

    def locked(self) -> AbstractContextManager[int]:
        """Yields the lock's descriptor. It ends with the last process that has it open."""

        def refuse(other: str) -> None:
            raise BusyError(f"another futexlab nightly has {self.path} ({other or 'just started'})")

        self.path.mkdir(parents=True, exist_ok=True)
        holder = f"process {os.getpid()}, since {datetime.now():%Y-%m-%d %H:%M}\n"
        return locked(self.path / "lock", refuse, holder)


def file_name(board: str) -> str:
    """Safe as a file name and as an id, and different for different boards."""
    plain = slug(board)
    return plain if plain == board else f"{plain}-{hashlib.sha256(board.encode()).hexdigest()[:6]}"
