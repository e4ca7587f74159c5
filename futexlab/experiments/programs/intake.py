"""Takes in each job of a user's program as it ends, while the program is still the one that ran.

Its locks get their names, its diagnosis and its files go beside the raw file, and the series in
those files go into it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from futexlab.experiments.programs import outputs
from futexlab.experiments.programs.decoding import Decoder, numbered
from futexlab.experiments.programs.symbols import Symbols
from futexlab.model.lock_names import SITE_FACT, LockCase, LockNumbers, Origin
from futexlab.readers import Hints
from futexlab.results.bundle import Header, decode, encode, stored_frame
from futexlab.results.diagnoses import Diagnosis, Frame, Kind
from futexlab.results.pieces import append_piece
from futexlab.results.records import Count, Fact, Record, Rows, Samples
from futexlab.support.files import remove_whole

FILES = "files"
_SITE = re.compile(r"(?P<how>made|found) (?P<kind>\d) (?P<place>\d+)")
_KIND_WORDS = {Kind.WRITING: " rwlock", Kind.SEMAPHORE: " semaphore"}
_UNKNOWN = Frame(function="unknown")


@dataclass
class Intake:
    """For all boots of one run."""

    program: str
    symbols: Symbols
    hints: Hints
    numbers: LockNumbers = field(default_factory=LockNumbers)

    def for_boot(self, run: Path) -> _Boot:
        return _Boot(self, run)


class _Boot:
    def __init__(self, intake: Intake, run: Path) -> None:
        self._intake = intake
        self._run = run
        self._job: _Job | None = None

    def __call__(self, header: Header, payload: bytes) -> bytes:
        job, kind = self._job, header["kind"]
        if kind == "job" and header["role"] == "measure":
            self._job = _Job(self._intake, self._run, header["variant"], header["repetition"])
        elif job and kind == "done":
            self._job = None
            return b"".join(map(encode, job.finish())) + stored_frame(header, payload)
        elif job and kind != "cpu":
            job.take(header, payload)
            return b""
        return stored_frame(header, payload)


class _Job:
    def __init__(self, intake: Intake, run: Path, variant: str, repetition: int) -> None:
        self._intake = intake
        self._run = run
        self._which = variant, repetition
        self._decoder = Decoder(intake.symbols, intake.program)
        self._records: list[Record] = []
        self._users: dict[str, list[int]] = {}
        self._births: dict[str, int] = {}
        self._is_recorded = False
        self._folder: Path | None = None

    def take(self, header: Header, payload: bytes) -> None:
        record = decode(header, payload)
        if header["kind"] == "name":
            self._decoder.take_name(header)
        elif header["kind"] == "output":
            self._keep(header["path"], payload, bool(header["recorded"]))
        elif isinstance(record, Rows) and record.table == "users":
            self._users[record.case] = record.cells[:, 0].tolist()
            self._births[record.case] = int(record.cells[0, 1])
        elif isinstance(record, Rows):
            self._decoder.take_rows(record)
        elif record:
            self._records.append(record)

    def _keep(self, name: str, piece: bytes, is_recorded: bool) -> None:
        if not self._folder:
            variant, repetition = self._which
            self._folder = self._run / FILES / f"{variant}.{repetition}{'.recorded' * is_recorded}"
            self._is_recorded = is_recorded
            remove_whole(self._folder)
        append_piece(self._folder, name, piece)

    def finish(self) -> Iterator[Record]:
        self._decoder.look_up_places()
        yield from self._with_named_locks()
        if diagnosis := self._decoder.diagnosis(*self._which):
            diagnosis.write(self._run)
            yield from _worst_inversion(self._intake.program, diagnosis)
        if self._folder and not self._is_recorded:
            yield from outputs.records_of(self._folder, self._intake.hints)

    def _with_named_locks(self) -> Iterator[Record]:
        cases = {record.case for record in self._records if isinstance(record, Samples | Count)}
        locks = filter(None, map(LockCase.parse, sorted(cases)))
        sites = {lock: site for lock in locks if (site := self._site_of(lock))}
        origins = {
            lock: Origin(
                f"{frame.model_copy(update={'line': 0})}{word}",
                frame.line,
                lock.number,
                self._births.get(lock.case, 0),
            )
            for lock, (frame, word) in sites.items()
        }
        names = {}
        for lock, ordinal in self._intake.numbers.ordinals(origins).items():
            frame, word = sites[lock]
            names[lock.case] = f"{lock.program}: {origins[lock].site} {ordinal}"
            yield Fact(f"{SITE_FACT}{origins[lock].site} {ordinal}", f"{frame}{word}")
        for record in self._records:
            if isinstance(record, Samples | Count) and record.case in names:
                yield replace(record, case=names[record.case])
            else:
                yield record

    def _site_of(self, lock: LockCase) -> tuple[Frame, str] | None:
        """Which thread comes first to a lock that no call has made depends on the schedule."""
        found = _SITE.fullmatch(lock.site)
        if not found:
            return None
        users = self._users.get(lock.case, []) if found["how"] == "found" else []
        places = filter(None, map(self._decoder.place, users or [int(found["place"])]))
        frame = min(
            (place[0] for place in places),
            key=lambda frame: (not frame.line, frame.file, frame.function, frame.line),
            default=_UNKNOWN,
        )
        return frame, _KIND_WORDS.get(numbered(Kind, int(found["kind"])), "")


def _worst_inversion(program: str, diagnosis: Diagnosis) -> Iterator[Record]:
    """Less than the alarm counts as none, so that a few microseconds are no regression."""
    worst = max((group.inversion for group in diagnosis.groups if group.inverted), default=0)
    if worst or diagnosis.doubt < diagnosis.alarm:
        value = np.array([min(round(worst / 1000), 2**32 - 1)], np.uint32)
        yield Samples(program, "longest-inversion", "us", value)
