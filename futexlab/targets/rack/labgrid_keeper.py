"""The process that holds a labgrid place until its input closes, as it does however a run ends.

``keep PLACE RUN TOKEN SECONDS`` tells how that goes, in lines of a word and a text.
``require PLACE RUN`` fails unless that run holds the place.
"""

from __future__ import annotations

import os
import select
import signal
import sys
import time
from contextlib import suppress

from futexlab.errors import FutexlabError
from futexlab.support.progress import duration
from futexlab.targets.rack.labgrid_hold import Hold, RefusedError, require_held

QUEUED, HELD, FAILED, LOST, STUCK, DONE = "queued", "held", "failed", "lost", "stuck", "done"
# Well within the minute for which labgrid keeps a place for a reservation.
_LONGEST_PAUSE_SECONDS = 15
_RELEASE_PATIENCE_SECONDS = 600


def keep(hold: Hold, wait_seconds: float) -> None:
    # They may come to all of a run's processes at once, while it still needs the board.
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda *_: None)
    try:
        if _take(hold, wait_seconds):
            _tell(HELD)
            _watch(hold)
    except FutexlabError as error:
        _tell(FAILED, str(error))
    finally:
        _give_back(hold)


def _take(hold: Hold, wait_seconds: float) -> bool:
    began = time.monotonic()
    while True:
        try:
            if not (obstacle := hold.try_to_take()):
                return True
            why = f"behind {obstacle}"
        except RefusedError:
            raise
        except FutexlabError as error:
            why = f"while {error}"
        waited = time.monotonic() - began
        if waited >= wait_seconds:
            limit = f"futexlab_labgrid_wait_seconds is {wait_seconds:g}"
            raise FutexlabError(f"it has queued for {duration(waited)} {why} ({limit})")
        _tell(QUEUED, why)
        if _has_ended(min(_pause_after(waited), wait_seconds - waited)):
            return False


def _watch(hold: Hold) -> None:
    ended = False
    while not ended:
        ended = _has_ended(_LONGEST_PAUSE_SECONDS)
        # A coordinator that cannot be reached has not given the place away for that.
        with suppress(FutexlabError):
            if loss := hold.loss():
                return _tell(LOST, loss)


def _give_back(hold: Hold) -> None:
    began = time.monotonic()
    while (waited := time.monotonic() - began) < _RELEASE_PATIENCE_SECONDS:
        try:
            hold.give_back()
            return _tell(DONE)
        except FutexlabError as error:
            if waited > 1:
                _tell(STUCK, str(error))
        time.sleep(_pause_after(waited))


def _pause_after(waited: float) -> float:
    return min(1 + waited / 10, _LONGEST_PAUSE_SECONDS)


def _has_ended(within: float) -> bool:
    return bool(select.select([sys.stdin], [], [], within)[0])


def _tell(kind: str, text: str = "") -> None:
    with suppress(BrokenPipeError):
        os.write(1, f"{kind} {' '.join(text.split())}\n".encode(errors="replace"))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["keep", place, run, token, seconds]:
            keep(Hold(place, run, token), float(seconds))
        case ["require", place, run]:
            try:
                require_held(place, run)
            except FutexlabError as error:
                sys.exit(str(error))
        case _:
            sys.exit(__doc__)
