"""A board's place in labgrid, through labgrid-client. The role futexlab_power cycles it."""

from __future__ import annotations

import shlex
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from futexlab.errors import FutexlabError
from futexlab.targets.rack.inventory import Settings

_CLIENT = "labgrid-client"
_TIMEOUT_SECONDS = 120


def with_places(boards: list[Settings]) -> list[Settings]:
    placed = ", ".join(board.name for board in boards if board.labgrid_place)
    if placed and not shutil.which(_CLIENT):
        raise FutexlabError(f"{_CLIENT} is not installed, but these have a labgrid place: {placed}")
    return boards


def console_command(place: str) -> str:
    return shlex.join([_CLIENT, f"--place={place}", "console", "--loop"])


@contextmanager
def acquired(
    settings: Settings, stop: threading.Event, show: Callable[[str], None]
) -> Iterator[None]:
    """A place that this user holds already, by hand or from a killed run, stays so."""
    place = settings.labgrid_place
    show("acquiring its labgrid place")
    status, said = _ask(place, "acquire")
    if status and f"You have already acquired place {place}." not in said:
        raise FutexlabError(f"cannot acquire its labgrid place {place}: {said}")
    try:
        yield
    finally:
        if not status:
            with suppress(FutexlabError):
                _ask(place, "release")


def _ask(place: str, action: str) -> tuple[int, str]:
    try:
        answer = subprocess.run(
            [_CLIENT, f"--place={place}", action],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired as error:
        raise FutexlabError(f"labgrid does not answer about the place {place}") from error
    return answer.returncode, (answer.stderr or answer.stdout).strip()
