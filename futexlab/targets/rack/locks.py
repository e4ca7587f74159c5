"""The controller's half of a lease. It covers the time in which a board reboots and cannot tell."""

from __future__ import annotations

import fcntl
import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from futexlab.errors import FutexlabError

_MOST_TEXT_BYTES = 500


@contextmanager
def board_lock(folder: str, address: str, holder: str) -> Iterator[None]:
    """The kernel gives it back when its process ends, however that happens."""
    name = f"futexlab-board-{hashlib.sha256(address.encode()).hexdigest()[:16]}.lock"
    with open(_open_shared(Path(folder).expanduser() / name), "r+b") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            other = file.read(_MOST_TEXT_BYTES).decode(errors="replace") or "another run"
            raise FutexlabError(f"it is leased to {other}") from None
        file.truncate()
        file.write(holder.encode())
        file.flush()
        yield


def _open_shared(path: Path) -> int:
    """For all users. In /tmp, Linux refuses O_CREAT for another user's file."""
    with suppress(FileExistsError):
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
        os.fchmod(descriptor, 0o666)
        return descriptor
    return os.open(path, os.O_RDWR | os.O_NOFOLLOW)


@contextmanager
def run_lock(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FutexlabError(f"the run {folder} is still going") from None
        yield
    finally:
        os.close(descriptor)
