"""Sets of source files by content: reading, hashing and writing only what changed."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path

Files = Mapping[str, bytes]
"""Contents by relative path."""


def read_files(folder: Path, prefix: str = "") -> dict[str, bytes]:
    """Everything below ``folder`` but hidden files, editors' backups and byte code."""
    files = {}
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        ignored = any(p[0] in ".#" or p[-1] == "~" or p == "__pycache__" for p in relative.parts)
        if path.is_file() and not ignored:
            files[f"{prefix}{relative}"] = path.read_bytes()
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
    draft = path.with_name(f".{path.name}.new")
    draft.write_bytes(data)
    draft.chmod(0o755 if data.startswith(b"#!") else 0o644)
    draft.replace(path)


def remove(root: Path, name: str) -> None:
    """Remove a file, and the folders below ``root`` that this leaves empty."""
    (root / name).unlink(missing_ok=True)
    for parent in Path(name).parents[:-1]:
        if not (root / parent).is_dir() or any((root / parent).iterdir()):
            break
        (root / parent).rmdir()
