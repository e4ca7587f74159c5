"""Files by content, and changes to them that happen whole or not at all."""

from __future__ import annotations

import hashlib
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

Files = Mapping[str, bytes]
"""Contents by relative path."""


def read_files(folder: Path, prefix: str = "", *, follow: bool = False) -> dict[str, bytes]:
    """Everything below ``folder`` but hidden files, editors' backups and byte code.

    With ``follow``, that includes linked folders, and a link that leads nowhere is an error.
    """
    files = {}
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if any(p[0] in ".#" or p[-1] == "~" or p == "__pycache__" for p in relative.parts):
            continue
        if path.is_file() or (follow and not path.exists()):
            files[f"{prefix}{relative}"] = path.read_bytes()
        elif follow and path.is_symlink():
            files |= read_files(path, f"{prefix}{relative}/", follow=True)
    return files


def key_of(*inputs: str | Files) -> str:
    """A short name for exactly these inputs."""
    plain = [
        item
        if isinstance(item, str)
        else sorted((name, hashlib.sha256(data).hexdigest()) for name, data in item.items())
        for item in inputs
    ]
    return hashlib.sha256(repr(plain).encode()).hexdigest()[:16]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.read_bytes() == data


def write_if_changed(path: Path, data: bytes) -> None:
    """Make goes by time stamps, so a file gets a new one exactly when its content changes."""
    if holds(path, data):
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, data, 0o755 if data.startswith(b"#!") else 0o644)


@contextmanager
def replacing(path: Path, draft: Path | None = None) -> Iterator[Path]:
    """Make a file, a link or a folder at the name that this yields. It then becomes ``path``.

    An error, such as a full disk, leaves ``path`` as it was and no draft. A caller that holds a
    lock may name the draft, so that what a killed process left there is cleared away.
    """
    draft = draft or path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    old = draft.with_name(f"{draft.name}.old")
    _delete(draft, old)
    try:
        yield draft
        if _is_folder(draft) and path.exists():
            path.rename(old)  # No rename replaces a folder that has something in it.
        draft.replace(path)
    finally:
        _delete(draft, old)


def write_whole(path: Path, data: bytes, mode: int | None = None, *, sync: bool = False) -> None:
    """``mode`` holds before the first byte is there. With ``sync``, a power cut too leaves the
    old file or the new one."""
    with replacing(path) as draft:
        draft.touch(mode or 0o666)
        if mode:
            draft.chmod(mode)  # Whatever the umask says.
        with draft.open("wb") as file:
            file.write(data)
            if sync:
                file.flush()
                os.fsync(file.fileno())


def new_folder(parent: Path, name: str) -> Path:
    """If ``name`` is taken, also by a process that asks at the same moment, it gets a number."""
    parent.mkdir(parents=True, exist_ok=True)
    path, attempt = parent / name, 1
    while True:
        with suppress(FileExistsError):
            path.mkdir()
            return path
        attempt += 1
        path = parent / f"{name}-{attempt}"


def remove_whole(folder: Path) -> None:
    """Renamed first, so that an interrupted removal leaves no half folder under its name."""
    doomed = folder.with_name(f".{folder.name}.pruned")
    _delete(doomed)
    if folder.exists():
        _delete(folder.rename(doomed))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _delete(*paths: Path) -> None:
    for path in paths:
        if _is_folder(path):
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def remove(root: Path, name: str) -> None:
    """Remove a file, and the folders below ``root`` that this leaves empty."""
    (root / name).unlink(missing_ok=True)
    for parent in Path(name).parents[:-1]:
        if not (root / parent).is_dir() or any((root / parent).iterdir()):
            break
        (root / parent).rmdir()
