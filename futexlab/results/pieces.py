"""Files that a board sends piece by piece, among its records."""

from __future__ import annotations

from pathlib import Path, PurePosixPath

from futexlab.results.bundle import DamageError


def append_piece(folder: Path, name: str, piece: bytes) -> None:
    """The board's ``name`` for the file cannot lead out of ``folder``."""
    within = PurePosixPath(name)
    if within.is_absolute() or ".." in within.parts or not within.parts:
        raise DamageError(f"is corrupt: it has a file named {str(within)!r}")
    path = folder / within
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(piece)
