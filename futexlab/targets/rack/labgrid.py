"""Boards' places in labgrid: which they are, and holding them. futexlab_power cycles them."""

from __future__ import annotations

import os
import queue
import secrets
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from futexlab.errors import FutexlabError
from futexlab.support.progress import say
from futexlab.support.terminal import printable
from futexlab.targets.rack import labgrid_client as client
from futexlab.targets.rack import labgrid_keeper as keeper
from futexlab.targets.rack.inventory import Settings
from futexlab.targets.rack.labgrid_hold import require_held

_RUN = secrets.token_hex(8)
_RUN_VARIABLE = "__FUTEXLAB_LABGRID_RUN"
_POLL_SECONDS = 0.2
_RENEW_SECONDS = 20
_users_tokens: dict[str, str] = {}
"""The user's own reservations, by the places that ``+TOKEN`` stood for."""


def with_places(boards: list[Settings]) -> list[Settings]:
    """Each with its place's full name. One error names every board whose place is of no use."""
    require_tools(boards)
    found, problems = [], []
    names: dict[str, str] = {}
    for board in boards:
        try:
            name = _name_of(board, boards)
            if name and (first := names.setdefault(name, board.name)) != board.name:
                raise FutexlabError(f"{name} is the place of {first} too")
            found.append(board.model_copy(update={"labgrid_place": name}))
        except FutexlabError as error:
            problems.append(f"\n  {board.name}: {printable(str(error))}")
    if problems:
        raise FutexlabError(f"these boards' labgrid places cannot be used:{''.join(problems)}")
    if os.environ.get("LG_PLACE") and len(names) < len(boards):
        say("Warning: LG_PLACE is not used, since the run has several boards.")
    # By this the role futexlab_power asks whether the place is still ours.
    os.environ[_RUN_VARIABLE] = _RUN
    return found


def require_tools(boards: Sequence[Settings]) -> None:
    """Contacts nothing."""
    implied = len(boards) == 1 and any(map(os.environ.get, ("LG_PLACE", "LG_ENV")))
    placed = [board for board in boards if board.labgrid_place or implied]
    if placed and not shutil.which(client.CLIENT):
        names = ", ".join(board.name for board in placed)
        source = "" if placed[0].labgrid_place else " by LG_PLACE or LG_ENV"
        raise FutexlabError(
            f"{client.CLIENT} is not installed, but these have a labgrid place{source}: {names}"
        )
    names = ", ".join(board.name for board in placed if not board.console_command)
    if names and not (shutil.which("microcom") or shutil.which("telnet")):
        raise FutexlabError(f"labgrid needs microcom or telnet for the console of {names}")


def console_command(place: str) -> str:
    return shlex.join([*client.STATELESS, f"--place={place}", "console", "--loop"])


@contextmanager
def acquired(
    settings: Settings, stop: threading.Event, show: Callable[[str], None]
) -> Iterator[Callable[[], None]]:
    """Queues for the place. What it yields raises an error if the place has been lost since.

    So does the end of the block, since another's use of the board spoils what was measured.
    """
    place = settings.labgrid_place
    show("acquiring its labgrid place")
    token = _users_tokens.get(place) or os.environ.get("LG_TOKEN", "")
    held = _Keeper(place, token, settings.labgrid_wait_seconds)
    try:
        _queue(held, settings, stop, show)
        yield lambda: require_held(place, _RUN)
    finally:
        loss = held.end(settings.name)
    if loss:
        raise FutexlabError(f"its labgrid place {place} was lost during the run: {loss}")


class _Keeper:
    """Our end of labgrid_keeper."""

    def __init__(self, place: str, token: str, wait_seconds: int) -> None:
        self.news: queue.SimpleQueue[tuple[str, str]] = queue.SimpleQueue()
        self._place = place
        self._process = subprocess.Popen(
            [sys.executable, "-m", keeper.__name__, "keep", place, _RUN, token, str(wait_seconds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            # Whoever kills the run's process group must not hit it.
            start_new_session=True,
        )
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def end(self, board: str) -> str | None:
        """Returns how the place was lost, if it was."""
        assert self._process.stdin
        self._process.stdin.close()
        loss = None
        while True:
            kind, text = self.news.get()
            if kind in (keeper.LOST, keeper.FAILED):
                loss = loss or text
            elif kind == keeper.DONE:
                self._listener.join()
                return loss
            elif kind == keeper.STUCK:
                say(
                    f"Warning: {board}: its labgrid place {self._place} is not given back yet, "
                    f"which is tried for ten more minutes: {printable(text)}"
                )
                return loss

    def _listen(self) -> None:
        assert self._process.stdout
        kind = last = ""
        with self._process.stdout as lines:
            for line in lines:
                kind, _, text = (last := line.strip()).partition(" ")
                self.news.put((kind, text))
        if status := self._process.wait():
            why = f"with {last}" if status > 0 else f"by signal {-status}"
            self.news.put((keeper.FAILED, f"the process that held it was ended {why}"))
        self.news.put((keeper.DONE, ""))


def _queue(
    held: _Keeper, settings: Settings, stop: threading.Event, show: Callable[[str], None]
) -> None:
    place, has_said = settings.labgrid_place, False
    while not stop.is_set():
        with suppress(queue.Empty):
            kind, text = held.news.get(timeout=_POLL_SECONDS)
            if kind == keeper.HELD:
                return
            if kind == keeper.FAILED:
                raise FutexlabError(f"cannot acquire its labgrid place {place}: {text}")
            if kind == keeper.QUEUED:
                show(doing := printable(f"queueing for its labgrid place {place} {text}"))
                if not has_said:
                    say(f"  {settings.name}: {doing}")
                has_said = True
            if kind in (keeper.DONE, keeper.STUCK):
                held.news.put((kind, text))
                raise FutexlabError(f"the process that was to hold the place {place} has crashed")
    raise FutexlabError("the run was interrupted")


def _pattern_of(board: Settings, boards: Sequence[Settings]) -> str:
    if board.labgrid_place or len(boards) > 1:
        return board.labgrid_place
    return os.environ.get("LG_PLACE") or (client.place_of_env() if os.environ.get("LG_ENV") else "")


def _name_of(board: Settings, boards: Sequence[Settings]) -> str:
    if not (pattern := _pattern_of(board, boards)):
        return ""
    if pattern.startswith("+"):
        pattern = _allocated_to(pattern[1:] or os.environ.get("LG_TOKEN", ""), board)
    place = client.place(pattern)
    # labgrid takes any part of a name, so a missing bone-1 would have bone-10 power cycled.
    known = [place.name, *place.aliases, *(alias.partition(":")[2] for alias in place.aliases)]
    if pattern not in known:
        raise FutexlabError(f"there is no place {pattern}. Did you mean {place.name}?")
    if os.environ.get("LG_ENV") and not (board.power_command and board.console_command):
        client.place(place.name, with_env=True)
    if not board.labgrid_place:
        variable = "LG_PLACE" if os.environ.get("LG_PLACE") else "LG_ENV"
        say(printable(f"{board.name} has the labgrid place {place.name}, by {variable}."))
    return place.name


def _allocated_to(token: str, board: Settings) -> str:
    """Waits for the user's reservation, and keeps it from expiring while the images are built."""
    if not token:
        raise FutexlabError("the place + needs a reservation's token in LG_TOKEN")

    def look() -> client.Reservation:
        found = next((each for each in client.reservations() if each.token == token), None)
        if not found or found.state in ("expired", "invalid"):
            raise FutexlabError(f"the reservation {token} has expired, or never existed")
        return found

    reservation = look()
    if not reservation.place and board.labgrid_wait_seconds:
        say(f"Waiting for the labgrid reservation {token} of {board.name}.")
        with suppress(FutexlabError):
            client.ask("wait", token, seconds=board.labgrid_wait_seconds)
        reservation = look()
    if not reservation.place:
        limit = f"futexlab_labgrid_wait_seconds is {board.labgrid_wait_seconds}"
        raise FutexlabError(f"the reservation {token} has no place yet ({limit})")
    _users_tokens[reservation.place] = token
    threading.Thread(target=_renew, args=[token], daemon=True).start()
    return reservation.place


def _renew(token: str) -> None:
    with suppress(FutexlabError):
        while True:
            client.ask("wait", token)
            time.sleep(_RENEW_SECONDS)
