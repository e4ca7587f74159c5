"""Finding a user's program, and seeing that the library can be loaded into it."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from futexlab.builder.elf import linkage_of
from futexlab.errors import FutexlabError
from futexlab.model.platforms import ARCHITECTURES
from futexlab.results.manifest import BoardInfo

# The compiler's own run-time libraries, which nobody thinks of as dependencies.
_PACKAGES = {
    "libstdc++.so.6": "libstdc++6",
    "libatomic.so.1": "libatomic1",
    "libgomp.so.1": "libgomp1",
}


@dataclass(frozen=True)
class Program:
    command: str
    """What starts it on the board."""
    path: Path | None
    """Where it is on this machine, unless it comes with a package."""
    files: Mapping[str, bytes]
    packages: tuple[str, ...]


def locate(name: str, board: BoardInfo, files: Sequence[Path], packages: Sequence[str]) -> Program:
    on_host = board.name == "host"
    found = name if "/" in name else shutil.which(name) if on_host else None
    path = Path(found or name)
    if not path.is_file():
        if packages and "/" not in name:
            return Program(name, None, _read(files), tuple(packages))
        hint = "" if "/" in name else ". For a program from Debian, name its package with --package"
        raise FutexlabError(f"there is no program {name}{hint}")

    libraries = _check(path, board)
    if on_host:
        if not os.access(path, os.X_OK):
            raise FutexlabError(f"{path} is not executable")
        # In its own place it still finds the libraries and data beside it.
        return Program(str(path.absolute()), path, _read(files), tuple(packages))
    needed = [_PACKAGES[library] for library in libraries if library in _PACKAGES]
    return Program(
        f"./{path.name}", path, _read([path, *files]), tuple(sorted({*packages, *needed}))
    )


def _read(paths: Sequence[Path]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for path in paths:
        data = path.read_bytes()
        if files.setdefault(path.name, data) != data:
            raise FutexlabError(f"two of the files are called {path.name}")
    return files


def _check(path: Path, board: BoardInfo) -> tuple[str, ...]:
    """Returns the libraries that it is linked with."""
    data = path.read_bytes()
    if data.startswith(b"#!"):
        return ()
    linkage = linkage_of(data)
    if not linkage:
        raise FutexlabError(f"{path} is neither an ELF program nor a script that begins with #!")
    if not linkage.has_loader:
        raise FutexlabError(
            f"{path} is statically linked, so no library can be preloaded into it. "
            "Link it dynamically."
        )
    # The host goes by the name that its kernel gives it.
    known = [each for name, each in ARCHITECTURES.items() if board.arch in (name, each.machine)]
    if known and linkage.architecture != known[0].debian:
        fitting = (n for n, each in ARCHITECTURES.items() if each.debian == linkage.architecture)
        other = "".join(f", or run it with --target qemu-{name}" for name in fitting)
        raise FutexlabError(
            f"{path} is built for {linkage.architecture}, but {board.name} is {known[0].debian}. "
            f"Build it with {known[0].cross_compile}gcc{other}."
        )
    return linkage.libraries
