"""The controller's half of a lease. It covers the time in which a board reboots and cannot tell."""

from __future__ import annotations

import hashlib
from contextlib import AbstractContextManager
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.support.locks import locked

# The same under cron, which has none of a login's XDG variables.
_OWN_FOLDER = "~/.local/state/futexlab/locks"


def lock_folder(named: str) -> Path:
    """Without a name, one that only this user can enter."""
    folder = Path(named or _OWN_FOLDER).expanduser()
    if not named:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    return folder


def board_lock(folder: str, address: str, holder: str) -> AbstractContextManager[int]:
    def refuse(other: str) -> None:
        raise FutexlabError(f"it is leased to {other or 'another run'}")

    name = f"futexlab-board-{hashlib.sha256(address.encode()).hexdigest()[:16]}.lock"
    return locked(lock_folder(folder) / name, refuse, holder, as_folder=True)
