"""A board's place in labgrid, through labgrid-client. The role futexlab_power cycles it."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from futexlab.errors import FutexlabError

_CLIENT = "labgrid-client"
_TIMEOUT_SECONDS = 120


def require_client() -> None:
    if not shutil.which(_CLIENT):
        raise FutexlabError(f"it has a futexlab_labgrid_place, but {_CLIENT} is not installed")


def console_command(place: str) -> str:
    return shlex.join([_CLIENT, f"--place={place}", "console", "--loop"])


@contextmanager
def acquired(place: str) -> Iterator[None]:
    """A place that this user holds already, by hand or from a killed run, stays so."""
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
