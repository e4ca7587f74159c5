"""The text of pi_stress, which counts the priority inversions that it got through."""

from __future__ import annotations

import re

from futexlab.model.reading import CUT_SHORT, ReadError, Reading
from futexlab.model.series import Observed, SeriesKey
from futexlab.readers.tools.log import WHOLE, Log, record

SIGNS = ("inversion", "stress test")

_START = record("starting pi stress test")
_PROGRESS = record(r"current inversions: \d+")
_DEADLOCK = record(r"watchdog triggered: group (?P<group>\d+) is deadlocked!")
_TOTAL = record(rf"total inversions? performed: (?P<total>{WHOLE})")
_MARKS = re.compile(r"inversions? performed: ?(?:\d|$)")
_KEY = SeriesKey("pi_stress", "", "", "inversions")


def read(log: Log) -> list[Reading]:
    """Each total is one repetition. It depends on how long the test ran, so it is not judged."""
    readings: list[Reading] = []
    notes: list[str] = []
    is_running = has_started = False
    for line in log.lines():
        if line.read(_START):
            if has_started:
                raise _no_total(notes)
            is_running = has_started = True
        elif line.read(_PROGRESS):
            is_running = True
        elif deadlock := line.read(_DEADLOCK):
            is_running = True
            notes.append(f"{CUT_SHORT}: group {deadlock['group']} was deadlocked")
        elif total := line.read(_TOTAL):
            if line.is_unfinished:
                raise ReadError("the file is truncated in or after pi_stress's total", line.number)
            observed, run = Observed.of([int(total["total"])]), str(len(readings) + 1)
            readings.append(Reading(_KEY, "count", observed, run, notes=(*notes,), judged=False))
            notes, is_running, has_started = [], False, False
        else:
            line.refuse_if_data(_MARKS, "pi_stress")
    if is_running:
        raise _no_total(notes)
    return readings


def _no_total(notes: list[str]) -> ReadError:
    cause = "pi_stress did not print its total: it hung or was killed, or the file is truncated"
    return ReadError("; ".join([cause, *notes[:1]]))
