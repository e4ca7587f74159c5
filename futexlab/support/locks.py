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
    path: Path, busy: Callable[[str], None], holder: str = "", *, all_users: bool = False
) -> Iterator[int]:
    """Yields the descriptor. The lock ends with the last process that has it, however that ends.

    ``holder`` is left in the file for those who find it locked. Their ``busy`` is called with
    that text, and either raises or returns to wait. A folder holds no text, and is not changed.
    """
    # FileLock would open the path itself, but takes no folder and no other user's file in /tmp.
    is_file = not path.is_dir()
    descriptor = _open_file(path, all_users) if is_file else os.open(path, os.O_RDONLY)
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


def _open_file(path: Path, all_users: bool) -> int:
    """In /tmp, Linux refuses O_CREAT for another user's file."""
    with suppress(FileExistsError):
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
        if all_users:
            os.fchmod(descriptor, 0o666)
        return descriptor
    return os.open(path, os.O_RDWR | os.O_NOFOLLOW)
