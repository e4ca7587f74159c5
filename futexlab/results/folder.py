"""The layout of ``results/<run>/``."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.results.bundle import Bundle
from futexlab.results.manifest import Manifest
from futexlab.support.files import new_folder, replacing

LATEST = "latest"
RACK_MANIFEST = "rack.json"
BOARDS = "boards"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def open(cls, path: Path) -> RunFolder:
        """An existing run. Links are followed, so that ``name`` is never ``latest``."""
        if not path.exists():
            raise FutexlabError(f"{path} does not exist")
        refuse_rack(path)
        folder = cls(path.resolve())
        if not folder.manifest_path.is_file():
            raise FutexlabError(f"{path} is not a run: it has no manifest.json")
        return folder

    def lay_out(self) -> None:
        for name in ("raw", "console"):
            (self.path / name).mkdir(parents=True)

    def boards(self) -> list[RunFolder]:
        return [self]

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def manifest_path(self) -> Path:
        return self.path / "manifest.json"

    @property
    def summary_path(self) -> Path:
        return self.path / "summary.csv"

    @property
    def traces_path(self) -> Path:
        return self.path / "traces"

    @property
    def host_times(self) -> RunFolder:
        """A run of its own, with what an emulated run has timed on the machine that it ran on."""
        return RunFolder(self.path / "host")

    def raw_path(self, experiment: str, repetition: int) -> Path:
        return self.path / "raw" / f"{experiment}.{repetition}.flr.zst"

    def raw_files(self) -> list[Path]:
        """Those that are there, whatever the manifest says."""
        return sorted(self.path.glob("raw/[!.]*.flr.zst"))

    def console_path(self, experiment: str, repetition: int) -> Path:
        return self.path / "console" / f"{experiment}.{repetition}.log"

    def manifest(self) -> Manifest:
        return Manifest.read(self.manifest_path)

    def bundles(self) -> list[Bundle]:
        """One for each boot in the manifest. A file that has gone missing shows as damage."""
        return [Bundle(self.path / boot.raw) for boot in self.manifest().boots]

    def mark_latest(self) -> None:
        """Point ``latest`` here, unless the run is incomplete."""
        if self.manifest().complete:
            link_latest(self.path)


def create_folder(results: Path, started: datetime, target: str, profile: str) -> Path:
    return new_folder(results, f"{started:%Y%m%d-%H%M%S}-{target}-{profile}")


def link_latest(run: Path) -> None:
    with replacing(run.with_name(LATEST)) as draft:
        draft.symlink_to(run.name)


def refuse_rack(path: Path) -> None:
    """Samples of different boards are never pooled."""
    if (path / RACK_MANIFEST).is_file():
        boards = ", ".join(str(board) for board in sorted((path / BOARDS).glob("*")))
        raise FutexlabError(f"{path} is a rack's run. Name one of its boards: {boards}")
