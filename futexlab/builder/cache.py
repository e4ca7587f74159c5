"""The build cache, which lives outside the checkout so that a fresh clone reuses it."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.support.files import remove_whole, replacing
from futexlab.support.locks import locked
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
        waiting = f"Waiting for another futexlab that is building in {self.path} ..."
        with ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(locked(self.path / "lock", lambda holder: say(waiting)))
            except OSError as error:
                raise FutexlabError(
                    f"cannot use the cache {self.path}: {error.strerror}. "
                    "Set FUTEXLAB_CACHE to a folder that you may write to."
                ) from error
            yield

    def product(self, kind: str, key: str, make: Callable[[Path], None]) -> Path:
        """The folder for ``key``. If there is none yet, ``make`` fills an empty one."""
        folder = self.path / kind / key
        if not folder.is_dir():
            with replacing(folder, folder.with_name(".draft")) as draft:
                draft.mkdir(parents=True)
                make(draft)
            _prune(folder.parent)
        os.utime(folder)
        return folder


def _prune(kind: Path) -> None:
    by_last_use = sorted(kind.iterdir(), key=lambda folder: folder.stat().st_mtime)
    for folder in by_last_use[:-_ALWAYS_KEPT]:
        if time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
            remove_whole(folder)
