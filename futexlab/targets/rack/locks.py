"""The controller's half of a lease. It covers the time in which a board reboots and cannot tell."""

from __future__ import annotations

import hashlib
from contextlib import AbstractContextManager
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.support.locks import locked


def board_lock(folder: str, address: str, holder: str) -> AbstractContextManager[int]:
    def refuse(other: str) -> None:
        raise FutexlabError(f"it is leased to {other or 'another run'}")

    name = f"futexlab-board-{hashlib.sha256(address.encode()).hexdigest()[:16]}.lock"
    return locked(Path(folder).expanduser() / name, refuse, holder, all_users=True)
