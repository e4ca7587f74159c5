"""Giving a file or a folder to one process at a time."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import lock_descriptor

_MOST_HOLDER_BYTES = 500


@contextmanager
def locked(
    path: Path, busy: Callable[[str], None], holder: str = "", *, as_folder: bool = False
) -> Iterator[int]:
    """Yields the descriptor. The lock ends with the last process that has it, however that ends.

    ``holder`` is left in the file for those who find it locked. Their ``busy`` is called with
    that text, and either raises or returns to wait. A folder holds no text, and is not changed.
    With ``as_folder``, a new file can be opened by just those who may write to its folder.
    """
    # FileLock would open the path itself, but takes no folder, and may be refused O_CREAT.
    is_file = not path.is_dir()
    descriptor = _open_file(path, as_folder) if is_file else os.open(path, os.O_RDONLY)
    try:
        if not lock_descriptor(descriptor, blocking=False):
            other = os.pread(descriptor, _MOST_HOLDER_BYTES, 0) if is_file else b""
            busy(other.decode(errors="replace").strip())
            lock_descriptor(descriptor)
        if is_file:
            os.ftruncate(descriptor, 0)
            os.write(descriptor, holder.encode())
        yield descriptor
    finally:
        os.close(descriptor)


def _open_file(path: Path, as_folder: bool) -> int:
    """In a sticky folder, Linux refuses O_CREAT for another user's file."""
    with suppress(FileExistsError):
        mode = 0o600 if as_folder else 0o666
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
        if as_folder:
            _share_like(descriptor, path.parent.stat())
        return descriptor
    return os.open(path, os.O_RDWR | os.O_NOFOLLOW)


def _share_like(descriptor: int, folder: os.stat_result) -> None:
    """Reading is enough to take a lock, so those who may not write may not read either."""
    writers = folder.st_mode & 0o022
    if writers == 0o020:
        # We may have the folder as its owner or by an access list, without being in its group.
        with suppress(PermissionError):
            os.fchown(descriptor, -1, folder.st_gid)
    os.fchmod(descriptor, 0o600 | writers | writers << 1)
