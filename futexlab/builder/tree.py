"""Laying our patches and drivers over the cached kernel tree, and taking them off again."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.support.files import Files, remove, write_if_changed
from futexlab.support.processes import build_environment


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

    def lay_over(self, patches: Files, additions: Files) -> dict[str, bytes]:
        """Make the tree the original plus exactly these. Returns the files that differ."""
        overlay = self._patched(patches) | dict(additions)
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
            write_if_changed(self.path / name, data)
        self._note(overlay)
        return overlay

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

    def _patched(self, patches: Files) -> dict[str, bytes]:
        """What the patches make of the originals, worked out away from the tree."""
        names = patched_files(patches)
        overlaid = self._overlaid()
        with tempfile.TemporaryDirectory() as scratch:
            for name in names:
                original = (self._originals if name in overlaid else self.path) / name
                if original.is_file():
                    write_if_changed(Path(scratch, name), original.read_bytes())
            for title, patch in sorted(patches.items()):
                _apply(title, patch, scratch)
            return {name: Path(scratch, name).read_bytes() for name in names}


def patched_files(patches: Files) -> set[str]:
    return {
        name.decode()
        for patch in patches.values()
        for name in re.findall(rb"^\+\+\+ b/(\S+)", patch, re.MULTILINE)
    }


def _apply(title: str, patch: bytes, folder: str) -> None:
    # No fuzz: a scheduler hook that lands in a place that only looks right is worse than an error.
    command = ["patch", "-p1", "--batch", "--forward", "--fuzz=0", "--reject-file=-"]
    result = subprocess.run(
        command, input=patch, cwd=folder, capture_output=True, env=build_environment()
    )
    if result.returncode:
        said = (result.stdout + result.stderr).decode(errors="replace").strip()
        raise FutexlabError(f"{title} does not apply to this kernel source:\n{said}")
