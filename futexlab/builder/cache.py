"""The build cache, which lives outside the checkout so that a fresh clone reuses it."""

from __future__ import annotations

import fcntl
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.support.progress import say

_ALWAYS_KEPT = 8
_KEPT_SECONDS = 7 * 24 * 3600


@dataclass(frozen=True)
class Cache:
    path: Path

    @classmethod
    def default(cls) -> Cache:
        base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return cls(Path(os.environ.get("FUTEXLAB_CACHE") or base / "futexlab").resolve())

    def log(self, name: str) -> Path:
        return self.path / "logs" / f"{name}.log"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold this while building. Finished products never change, and need no lock."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            file = (self.path / "lock").open("w")
        except OSError as error:
            raise FutexlabError(
                f"cannot use the cache {self.path}: {error.strerror}. "
                "Set FUTEXLAB_CACHE to a folder that you may write to."
            ) from error
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say(f"Waiting for another futexlab that is building in {self.path} ...")
                fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def product(self, kind: str, key: str, make: Callable[[Path], None]) -> Path:
        """The folder for ``key``. If there is none yet, ``make`` fills an empty one."""
        folder = self.path / kind / key
        if not folder.is_dir():
            draft = folder.with_name(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            make(draft)
            draft.rename(folder)
            _prune(folder.parent)
        os.utime(folder)
        return folder


def _prune(kind: Path) -> None:
    by_last_use = sorted(kind.iterdir(), key=lambda folder: folder.stat().st_mtime)
    for folder in by_last_use[:-_ALWAYS_KEPT]:
        if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
            # Renamed first, so that an interrupted removal leaves no half product.
            shutil.rmtree(folder.rename(kind / ".draft"))
