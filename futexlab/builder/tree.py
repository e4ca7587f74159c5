"""Laying patches and our drivers over the cached kernel tree, and taking them off again."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from futexlab.builder.patching import Changes, with_ours, with_users
from futexlab.model.kernels import Patch
from futexlab.support.files import Files, remove, write_if_changed


class KernelTree:
    """Remembers the original of every file that it replaced.

    So a changed patch rewrites only the files whose result differs, and the
    next build recompiles no more than those.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.state = path / ".futexlab"
        self._originals = self.state / "originals"
        self._record = self.state / "overlay.json"

    def overlay(self, patches: Files, additions: Files, users: Sequence[Patch] = ()) -> Changes:
        """The files that these make differ from the original. The tree stays as it is."""
        stock = partial(self._original, self._overlaid())
        ours = with_ours(stock, patches) | dict(additions)
        return ours | with_users(stock, ours, users)

    def lay_over(self, patches: Files, additions: Files, users: Sequence[Patch] = ()) -> Files:
        """Make the tree the original plus exactly these. Returns the files that differ."""
        overlay = self.overlay(patches, additions, users)
        before = self._overlaid()
        for name in overlay.keys() - before:
            remove(self._originals, name)
            if (self.path / name).is_file():
                write_if_changed(self._originals / name, (self.path / name).read_bytes())
        # Noted before any file changes, so that an interrupted call can be repeated.
        self._note(before | overlay.keys())
        for name in before - overlay.keys():
            if (self._originals / name).exists():
                write_if_changed(self.path / name, (self._originals / name).read_bytes())
            else:
                remove(self.path, name)
        for name, data in overlay.items():
            if data is None:
                remove(self.path, name)
            else:
                write_if_changed(self.path / name, data)
        self._note(overlay)
        return {name: data or b"" for name, data in overlay.items()}

    def forget(self, names: Iterable[str]) -> None:
        """These files are about to be replaced by new originals."""
        self._note(self._overlaid() - set(names))

    def object_of(self, source: str) -> str:
        """Some C files, such as the scheduler's classes, compile only as part of a neighbour."""
        path = self.path / source
        include = re.compile(rf'^#\s*include "{re.escape(path.name)}"'.encode(), re.MULTILINE)
        whole = (other for other in path.parent.glob("*.c") if include.search(other.read_bytes()))
        return str(next(whole, path).relative_to(self.path).with_suffix(".o"))

    def _overlaid(self) -> set[str]:
        return set(json.loads(self._record.read_text())) if self._record.exists() else set()

    def _note(self, names: Iterable[str]) -> None:
        write_if_changed(self._record, json.dumps(sorted(names)).encode())

    def _original(self, overlaid: set[str], name: str) -> bytes | None:
        path = (self._originals if name in overlaid else self.path) / name
        return path.read_bytes() if path.is_file() else None
