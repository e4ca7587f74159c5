"""One run's hold on one labgrid place.

labgrid knows a place's holder only as ``host/user``, which all of a user's runs share. Two things
tell them apart, and both are kept by the coordinator, so they work across containers too.

The turn is a reservation that no place matches. It waits for as long as its run renews it, and
expires a minute after. Of one user's runs, only that with the oldest turn may touch the place.

The mark is an entry among the place's allowed users, which releasing clears. A place that the
user has when the turn comes was acquired by hand if it has no mark, and stays acquired. With one,
a dead run has left it, and this run releases it.
"""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from contextlib import suppress

from futexlab.errors import FutexlabError
from futexlab.support import processes
from futexlab.targets.rack import labgrid_client as client
from futexlab.targets.rack.labgrid_client import Place, Reservation

_MARK = "futexlab/run-"


class RefusedError(FutexlabError):
    """Waiting would not help."""


class Hold:
    """Each method may be called again after an error."""

    def __init__(self, place: str, run: str, users_token: str) -> None:
        self._place = place
        self._run = run
        self._users_token = users_token
        self._user = ""
        self._turn = self._reservation = ""
        self._had_turn = False
        self._must_release = False
        self._held: Place | None = None
        self._renewers: dict[str, subprocess.Popen[bytes]] = {}

    def try_to_take(self) -> str | None:
        """What is in the way, or ``None`` once the place is ours."""
        if not self._has_turn():
            return "another run of yours"
        place = client.place(self._place)
        is_first_look, self._had_turn = not self._had_turn, True
        if place.holder == self._user and is_first_look:
            if not _marks(place):
                self._held = place
                return None
            self._must_release = True
            if place.reservation != self._users_token:
                self._reservation = place.reservation or ""
        if not (place.holder == self._user and self._must_release):
            if not self._is_reserved_for_us(place):
                self._queue()
                place = client.place(self._place)
            if not self._is_reserved_for_us(place):
                return place.holder or "another reservation"
            self._acquire()
        client.ask(f"--place={self._place}", "allow", _MARK + self._run)
        self._held = client.place(self._place)
        return None

    def loss(self) -> str | None:
        """What has become of the place, if it is no longer ours alone."""
        assert self._held
        has_turn, place = self._has_turn(), client.place(self._place)
        if place.holder != self._user:
            return f"{place.holder} has it now" if place.holder else "it was released"
        if not has_turn or _marks(place) != _marks(self._held):
            return "it was acquired again in your name"
        return None

    def give_back(self) -> None:
        """The turn goes last, so that the user's next run finds the place free."""
        if self._must_release:
            if self._is_ours(client.place(self._place)):
                client.ask(f"--place={self._place}", "release-from", self._user)
                # A client that is told to end exits with 0, whatever it has done.
                if self._is_ours(client.place(self._place)):
                    raise FutexlabError("labgrid has not released it")
            self._must_release = False
        for renewer in self._renewers.values():
            processes.stop(renewer)
        for token in filter(None, (self._reservation, self._turn)):
            # It has expired, or will.
            with suppress(FutexlabError):
                client.ask("cancel-reservation", token)

    def _has_turn(self) -> bool:
        listed = client.reservations()
        if not any(each.token == self._turn and each.state == "waiting" for each in listed):
            self._turn = client.reserve(*_turn_filters(self._place, self._run))
            listed = client.reservations()
        self._renew(self._turn)
        turn = _turn_if_first(listed, self._place, self._run)
        self._user = turn.owner if turn else self._user
        return bool(turn)

    def _queue(self) -> None:
        states = {each.token: each.state for each in client.reservations()}
        if states.get(self._reservation) not in ("waiting", "allocated", "acquired"):
            self._reservation = client.reserve(f"name={self._place}")
        self._renew(self._reservation)

    def _is_reserved_for_us(self, place: Place) -> bool:
        return not place.holder and place.reservation in (self._reservation, self._users_token)

    def _acquire(self) -> None:
        # It may take effect although its answer is lost.
        self._must_release = True
        try:
            client.ask(f"--place={self._place}", "acquire")
        except FutexlabError as error:
            # Whatever else goes by the user's name may use our reservation too.
            self._must_release = "already acquired" not in str(error)
            if self._is_reserved_for_us(client.place(self._place)):
                raise RefusedError(str(error)) from error
            raise

    def _is_ours(self, place: Place) -> bool:
        if place.holder != self._user:
            return False
        return not self._held or _marks(place) == _marks(self._held)

    def _renew(self, token: str) -> None:
        if token not in self._renewers or self._renewers[token].poll() is not None:
            self._renewers[token] = client.renewing(token)


def require_held(place: str, run: str) -> None:
    """For other processes than the one with the ``Hold``."""
    turn = _turn_if_first(client.reservations(), place, run)
    if not turn or client.place(place).holder != turn.owner:
        raise FutexlabError(f"this run no longer holds the labgrid place {place}")


def _turn_filters(place: str, run: str) -> tuple[str, str]:
    return f"futexlab_turn={place}", f"futexlab_run={run}"


def _turn_if_first(listed: Sequence[Reservation], place: str, run: str) -> Reservation | None:
    for_place, of_run = _turn_filters(place, run)
    turns = [each for each in listed if each.state == "waiting" and for_place in each.filters]
    owners = {turn.owner for turn in turns if of_run in turn.filters}
    first = next((turn for turn in turns if turn.owner in owners), None)
    return first if first and of_run in first.filters else None


def _marks(place: Place) -> set[str]:
    return {user for user in place.allowed if user.startswith(_MARK)}
