"""Splits a log into runs, a block at a time. People often append one run to another."""

from __future__ import annotations

import re

from futexlab.model.reading import Hints, ReadError, Reading
from futexlab.readers.commands import Command
from futexlab.readers.cyclictest import columns, status, unit
from futexlab.readers.cyclictest.columns import Rows
from futexlab.readers.cyclictest.histogram import (
    FOOTER,
    HEADING,
    PADDED_ROW,
    Histogram,
    footer_name,
)
from futexlab.readers.cyclictest.rows import RowBatch
from futexlab.readers.cyclictest.run import Runs
from futexlab.readers.cyclictest.samples import ROW
from futexlab.readers.cyclictest.status_lines import StatusLines
from futexlab.readers.lines import bare, unreadable

_FLAGS = re.IGNORECASE | re.ASCII
_N = r"\d{1,15}+"
_ONLY_ROWS = re.compile(rf"(?>(?:{ROW.pattern}\s*)+)", _FLAGS)
_ROW_AMID_TEXT = re.compile(rf"(?<![\d:.]){ROW.pattern}", _FLAGS)
_PIECE_OF_ROW = re.compile(r"(?<![\w:.])\d+:(?:\s+\d+:|\d{8,}:|\s{2,}-?\d+\b)|^:\s+\d", _FLAGS)
_CUT_ROW = re.compile(r"\d+(:\s*(\d+:?)?)?", _FLAGS)
_FRAME = re.compile(r"policy:|(\d+\.\d\d ){3}\d+/\d+ \d+$", _FLAGS)
_FIRST_WORDS = re.compile(r"thread 0 interval:", _FLAGS)
_OWN_WORDS = re.compile(
    r"# /dev/cpu_dma_latency|warn:|info:|(max|online) cpus =|thread \d+ (interval|using)", _FLAGS
)
_BREAK = re.compile(rf"#\s*break value:\s*({_N})", _FLAGS)
_SMIS = re.compile(rf"#\s*SMIs:((?:\s+{_N})+)", _FLAGS)
_VERBOSE = "cyclictest -v"
_CUT_SAMPLE = "the file is truncated in the middle of a sample"
_MOST_COMMANDS = 100


class Log:
    def __init__(self) -> None:
        self.lines = 0
        """How many whole lines it was fed."""
        self._runs = Runs()
        self._rows = RowBatch(self._runs)
        self._statuses = StatusLines(self._runs, self._begin_summary)
        self._preface = unit.Preface()
        self._command: Command | None = None
        """The line before, if it may go on."""
        self._unfinished: int | None = None
        self._has_padded_rows = False
        self._narrow_row: ReadError | None = None
        """A row with too little padding passes as typed by hand, until the log shows otherwise."""

    def feed(self, block: str) -> list[tuple[int, str]]:
        """Takes whole lines, and returns those that are not cyclictest's, with their numbers."""
        first, self.lines = self.lines + 1, self.lines + block.count("\n")
        self._unfinished = None if block.endswith("\n") else self.lines + 1
        self._statuses.unfinished = self._unfinished
        others = []
        for part in columns.split(block, first):
            if isinstance(part, Rows):
                self._begin_rows()
                self._rows.add(part)
                self._has_padded_rows = True
            elif (line := bare(part[1])) and not self._take(part[0], line):
                others.append(part)
        self._rows.end_block()
        return others

    def readings(self, hints: Hints) -> list[Reading]:
        """Each run is one repetition."""
        if self._narrow_row and self._has_padded_rows:
            raise self._narrow_row
        self._statuses.release()
        self._rows.flush()
        runs = [part for run in self._runs.all if run.has_data for part in run.untangled()]
        return [r for number, run in enumerate(runs, 1) for r in run.readings(str(number), hints)]

    def _take(self, number: int, line: str) -> bool:
        if self._statuses.goes_on(number, line):
            return True
        if _ONLY_ROWS.fullmatch(line):
            return self._take_rows(number, line)
        if not status.FOREIGN.search(line) and self._statuses.take(number, line):
            return True
        return self._histogram(number, line) or self._take_rows(number, line) or self._words(line)

    def _begin_data(self) -> None:
        """Before any figures: a command line since the last ones has begun another run."""
        self._command = None
        if self._preface.commands:
            self._rows.flush()
            self._runs.begin_if(self._runs.last.has_data and self._preface.whole)
            if not self._runs.last.has_data:
                self._runs.last.preface = self._preface
            self._preface = unit.Preface()

    def _begin_summary(self) -> None:
        self._rows.flush()
        self._begin_data()

    def _words(self, line: str) -> bool:
        """A line without figures. Commands are left in the log, as they may be other tools'."""
        preface = self._preface
        if self._command and (longer := self._command.continued(line)):
            preface.commands[-1] = self._command = longer
            return False
        self._command = None
        self._statuses.in_frame = _FRAME.match(line) is not None
        if self._statuses.in_frame:
            return True
        if _FIRST_WORDS.match(line):
            self._rows.flush()
            self._runs.begin_if(self._runs.last.has_data)
        elif stop := _BREAK.search(line):
            self._runs.last.stops.append(f"a latency of {int(stop[1])} ended it (--breaktrace)")
        elif smis := _SMIS.match(line):
            self._runs.last.smis = max(map(int, smis[1].split()))
        elif command := Command.find(line, unit.PROGRAM):
            preface.commands = [*preface.commands[-_MOST_COMMANDS:], command]
            self._command, preface.is_adjacent = command, True
        elif preface.commands and not _OWN_WORDS.match(line):
            preface.mentions_nanoseconds |= preface.is_adjacent and bool(
                unit.NANOSECONDS.search(line)
            )
            preface.is_adjacent = False
        return False

    def _histogram(self, number: int, line: str) -> bool:
        histogram = self._runs.last.histogram
        is_open = histogram is not None and not histogram.footer and not self._rows.waiting
        if footers := list(FOOTER.finditer(line)):
            self._begin_summary()
            if histogram and is_open:
                histogram.add_line(line[: footers[0].start()], number)
            for found in footers:
                histogram = self._runs.last.histogram
                if histogram is None or footer_name(found) in histogram.footer:
                    histogram = self._start_histogram()
                histogram.add_footer(found, number, number == self._unfinished)
        elif HEADING.search(line):
            self._start_histogram().has_heading = True
        elif histogram and is_open:
            return histogram.add_line(line, number)
        elif PADDED_ROW.fullmatch(line):
            self._start_histogram().add_row(line, number)
        else:
            return False
        return True

    def _start_histogram(self) -> Histogram:
        self._begin_summary()
        self._runs.begin_if(self._runs.last.histogram)
        self._runs.last.histogram = Histogram()
        return self._runs.last.histogram

    def _begin_rows(self) -> None:
        self._statuses.release()
        self._begin_data()

    def _take_rows(self, number: int, line: str) -> bool:
        """Among other text, or among padded rows, only its full width shows that a row is whole."""
        is_alone = _ONLY_ROWS.fullmatch(line)
        rest = []
        end = 0
        for row in (ROW if is_alone else _ROW_AMID_TEXT).finditer(line):
            is_padded = len(row[2]) >= status.FIELD_WIDTH
            is_narrow = is_padded and len(row[3]) < status.FIELD_WIDTH
            if is_narrow and number == self._unfinished and row.end() == len(line):
                raise ReadError(_CUT_SAMPLE, number)
            is_whole = is_padded and not is_narrow
            if is_whole or (is_alone and not (is_narrow and self._has_padded_rows)):
                self._begin_rows()
                self._rows.add_one(*(int(field or 0) for field in row.groups()), number)
                self._has_padded_rows |= is_whole
                if is_narrow:
                    self._narrow_row = unreadable(line, number, _VERBOSE)
                rest.append(line[end : row.start()])
                end = row.end()
        return self._take_piece(number, line, " ".join([*rest, line[end:]])) or end > 0

    def _take_piece(self, number: int, line: str, rest: str) -> bool:
        if self._narrow_row and line.isdigit():
            raise self._narrow_row
        run = self._runs.last
        if not self._rows.waiting and (not run.samples or run.statuses or run.histogram):
            return False
        if number == self._unfinished and _CUT_ROW.fullmatch(line):
            raise ReadError(_CUT_SAMPLE, number)
        if not _PIECE_OF_ROW.search(rest):
            return False
        self._rows.flush()
        run = self._runs.last
        # The second half of a row that a kernel message split is no further row.
        run.damaged_rows += run.last_damage is None or run.last_damage.line != number - 1
        run.last_damage = unreadable(line, number, _VERBOSE)
        return True
