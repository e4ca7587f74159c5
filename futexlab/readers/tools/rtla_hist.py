"""The output of ``rtla timerlat hist``, and of ``rtla osnoise hist``, which has the same layout."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

from futexlab.model.reading import ReadError, Reading
from futexlab.model.series import Observed
from futexlab.readers.tools import rtla
from futexlab.readers.tools.figures import Bucket, from_buckets
from futexlab.readers.tools.log import DECIMAL, WHOLE, Line, Log, pattern, record

SIGNS = ("rtla", "irq-0", "thr-0", "usr-0", "over:")

_TITLE = record(r"# ?rtla (?:timerlat|osnoise) histogram")
_UNIT = record(r"# ?time unit is \w+ \((?P<unit>us|ns)\)")
_COLUMN = r"(?:irq|thr|usr|cpu)-\d{3,5}"
_HEADING = record(rf"index(?P<columns>(?: {_COLUMN})+)")
_BARE_HEADING = pattern(rf"{_COLUMN}(?: {_COLUMN})*")
_ROW = pattern(rf"(?P<index>{WHOLE})(?P<counts>(?: {WHOLE})+)")
_CLOSING = pattern(rf"(?P<name>over|count|min|avg|max):(?P<cells>(?: ?(?:{DECIMAL}|-)(?![\d.]))+)")
_ALL = pattern(r"all:(?: (?:irq|thr|usr))+")
_HEADING_MARKS = re.compile(rf"index {_COLUMN}")
_ROW_MARKS = re.compile(r"^\d+(?: \d|$)|\d \d+ \d+$")
_CLOSING_MARKS = re.compile(r"\b(?:over|count|min|avg|max): ?[\d-]")
_FIELD_WIDTH = 10


@dataclass
class _Histogram:
    unit: str | None = None
    columns: list[str] = field(default_factory=list)
    rows: dict[int, list[int]] = field(default_factory=dict)
    closing: dict[str, list[str]] = field(default_factory=dict)
    totals: set[str] | None = None
    """The closing lines seen under ``ALL:``, which only add the columns up."""
    notes: list[str] = field(default_factory=list)

    def take(self, line: Line) -> None:
        """Takes a line that follows the heading, if it is part of the histogram."""
        if line.read(_ALL):
            self.totals = set()
        elif note := rtla.closing_note(line):
            self.notes.append(note)
        elif "max" in (self.closing if self.totals is None else self.totals):
            return
        elif closing := line.read(_CLOSING):
            self._close(line, closing["name"], closing["cells"].split())
        elif not self.closing and (row := line.read(_ROW)):
            if int(row["index"]) <= next(reversed(self.rows), -1):
                raise ReadError("the histogram is damaged: its rows are out of order", line.number)
            self.rows[int(row["index"])] = [*map(int, self._cells(line, row["counts"].split()))]
        else:
            if not self.closing:
                line.refuse_if_data(_ROW_MARKS, "rtla")
            if list(self.closing) != ["over"] or line.text.startswith("count"):
                line.refuse_if_data(_CLOSING_MARKS, "rtla")

    def _close(self, line: Line, name: str, cells: list[str]) -> None:
        if self.totals is not None:
            self.totals.add(name)
            return
        is_count = name in ("over", "count")
        if name in self.closing or (is_count and not "".join(cells).isdigit()):
            raise ReadError(f"the histogram's line '{name}:' is damaged or repeated", line.number)
        line.refuse_if_cut(_FIELD_WIDTH)
        self.closing[name] = self._cells(line, cells)

    def _cells(self, line: Line, cells: list[str]) -> list[str]:
        if len(cells) != len(self.columns):
            cause = f"the histogram has {len(self.columns)} columns, but this line has {len(cells)}"
            raise ReadError(f"{cause}; it is truncated or damaged", line.number)
        return cells


def read(log: Log) -> list[Reading]:
    """Each histogram is one repetition."""
    readings = []
    for run, histogram in enumerate(_histograms(log), 1):
        readings += _readings(histogram, str(run), log)
    return readings


def _histograms(log: Log) -> list[_Histogram]:
    found: list[_Histogram] = []
    current: _Histogram | None = None
    previous = ""
    early_notes: list[str] | None = []
    for line in log.lines():
        if line.read(_TITLE):
            found.append(current := _Histogram(notes=early_notes or []))
            early_notes = None
        elif start := line.read(_UNIT) or line.read(_HEADING):
            if not current or current.columns:
                found.append(current := _Histogram())
            if start.re is _UNIT:
                current.unit = start["unit"]
            else:
                current.columns = start["columns"].split()
        elif current and not current.columns and _BARE_HEADING.fullmatch(line.text):
            cause = "with --no-index, rtla does not say what its rows stand for; run it without"
            raise ReadError(cause, line.number)
        elif line.text.startswith("cpu count"):  # What follows belongs to a table of rtla top.
            current = early_notes = None
        elif not found and early_notes is not None and (note := rtla.closing_note(line)):
            early_notes.append(note)  # Buffering can put the closing remarks first.
        else:
            line.refuse_if_data(_HEADING_MARKS, "rtla")
            if current and current.columns:
                current.take(line)
        untaken = "" if line.number in log.taken else line.text
        if re.match(r"over: ?\d", previous) and re.match(r"count: ?\d", untaken):
            cause = "rtla's histogram lacks the line that names its columns, as with --no-header"
            raise ReadError(cause, line.number)
        previous = untaken
    return found


def _readings(histogram: _Histogram, run: str, log: Log) -> list[Reading]:
    if not histogram.columns:
        raise ReadError("rtla's histogram has no columns: it is truncated, or nothing was sampled")
    # With --no-summary, "over:" is the only closing line.
    needed = ("count", "min", "max") if set(histogram.closing) - {"over"} else ("over",)
    if missing := [name for name in needed if name not in histogram.closing]:
        raise ReadError(f"rtla's histogram is truncated: its line '{missing[0]}:' is missing")
    if len(set(histogram.columns)) < len(histogram.columns):
        raise ReadError("rtla's histogram is damaged: it names a column twice")
    unit = log.unit(histogram.unit, "rtla's line '# Time unit is' is missing")
    # The width of the buckets is not printed. It divides every index, so it is at most this.
    width = math.gcd(*histogram.rows) or math.inf
    kinds = [name[:3] for name in histogram.columns]
    readings = []
    for kind in rtla.METRICS:
        for column in (index for index, other in enumerate(kinds) if other == kind):
            observed, notes = _observe(histogram, column, width)
            cpu = str(int(histogram.columns[column][4:]))
            notes += histogram.notes
            readings.append(Reading(rtla.key(kind, kinds), unit, observed, run, cpu, (*notes,), 1))
    return readings


def _observe(histogram: _Histogram, column: int, width: float) -> tuple[Observed, list[str]]:
    cells = {name: line[column] for name, line in histogram.closing.items() if line[column] != "-"}
    least, mean, most = (float(cells[k]) if k in cells else None for k in ("min", "avg", "max"))
    buckets = [Bucket(i, i + width - 1, counts[column]) for i, counts in histogram.rows.items()]
    overflows = int(cells.get("over", 0))
    buckets.append(Bucket(max(histogram.rows, default=-1) + 1, math.inf, overflows))
    found = sum(bucket.n for bucket in buckets)
    stated = int(cells.get("count", found))
    if stated < found:
        raise ReadError(
            f"rtla's histogram is damaged: {histogram.columns[column].upper()} holds "
            f"{found:,} samples, but its count is {stated:,}"
        )
    notes = []
    if stated > found:
        buckets.append(Bucket(0, math.inf, stated - found))
        notes.append("rows of the histogram are missing; their samples count, with unknown values")
    if overflows and most is None:
        notes.append("there are overflows and no closing lines, so the maximum is unknown")
    return from_buckets(buckets, least, mean, most, overflows), notes
