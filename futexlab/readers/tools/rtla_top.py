"""The table of ``rtla timerlat top``, printed once with ``-q`` or redrawn every second."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from futexlab.model.reading import CUT_SHORT, ReadError, Reading
from futexlab.readers.tools import rtla
from futexlab.readers.tools.figures import Status
from futexlab.readers.tools.log import WHOLE, Line, Log, record

SIGNS = ("timer latency", "cpu count")

_HEADING = record(
    r"(?:(?P<days>\d{1,6}) (?P<h>\d\d):(?P<m>\d\d):(?P<s>\d\d) ?\| ?)?"
    r"irq timer latency \((?P<unit>us|ns)\).*"
)
_COLUMNS = record(r"cpu count ?\| ?cur min avg max.*")
_CELL = rf"(?: ?(?:{WHOLE}|-)(?!\d))"
# Where a rewrap puts the last bar at the start of a line, it is taken for quoting and removed.
_ROW = record(
    rf"(?P<cpu>\d{{1,5}}) #(?P<n>{WHOLE})"
    rf"(?P<cells>(?: ?\|{_CELL}{{4}}){{2}}(?:(?: ?\|)?{_CELL}{{4}})?)"
)
_ALL = record(
    rf"all #(?P<n>{WHOLE}) e(?P<e>\d\d?)(?P<cells>(?: ?\|{_CELL}{{3,4}}){{2,3}})"
    r"(?: \|(?P<glued>.*))?"
)
_MARKS = re.compile(r"(?:\d|all) #\d+(?: e\d+)? ?(?:\||$)|\|(?: ?\d+\b){4}|irq timer latency \(")
_BEGINNING = re.compile(r"\d+(?: #)?")
_KINDS = ("irq", "thr", "usr")
_FIELD_WIDTH = 10
# The table is redrawn every second. A loaded machine may be this many seconds late with it.
_LONGEST_PAUSE = 5


@dataclass
class _Table:
    unit: str | None = None
    seconds: int | None = None
    kinds: int = 0
    """How many of ``_KINDS`` it has."""
    cpus: dict[str, list[Status]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    is_redrawn: bool = False

    @property
    def n(self) -> int:
        return sum(figures[0].n for figures in self.cpus.values())


def read(log: Log) -> list[Reading]:
    """Each run is one repetition. Of a redrawn table, the last drawing counts."""
    runs: list[_Table] = []
    for table in _tables(log):
        if runs and _redraws(table, runs[-1]):
            earlier = runs.pop()
            if left_out := earlier.cpus.keys() - table.cpus.keys():
                table.notes.append(f"{CUT_SHORT}: its last table lacks CPU {min(left_out)}")
            table.cpus, table.is_redrawn = earlier.cpus | table.cpus, True
        runs.append(table)
    readings = []
    for run, table in enumerate(runs, 1):
        if not table.cpus:
            raise ReadError("rtla's table has no rows: it is truncated, or nothing was sampled")
        unit = log.unit(table.unit, "rtla's heading 'IRQ Timer Latency' is missing")
        kinds = _KINDS[: len(next(iter(table.cpus.values())))]
        notes = tuple(table.notes)
        readings += [
            Reading(rtla.key(kind, kinds), unit, status.observed(), str(run), cpu, notes, 1)
            for kind in rtla.METRICS
            for cpu, row in table.cpus.items()
            for other, status in zip(kinds, row, strict=True)
            if other == kind
        ]
    return readings


def _tables(log: Log) -> list[_Table]:
    tables: list[_Table] = []
    for line in log.lines(_ROW, _ALL):
        if heading := line.read(_HEADING):
            tables.append(_Table(heading["unit"], _seconds(heading)))
        elif line.read(_COLUMNS):
            if not tables or tables[-1].cpus:
                tables.append(_Table())
            tables[-1].kinds = line.text.count("| cur")
        elif tables and (row := line.read(_ROW)):
            _add_row(tables[-1], row, line)
        elif tables and (total := line.read(_ALL)):
            _check_total(tables[-1], total, line)
            # Without figures from user space this row has no line end, so the next line joins it.
            if note := rtla.closing_note(replace(line, text=total["glued"] or "")):
                tables[-1].notes.append(note)
        elif tables and (note := rtla.closing_note(line)):
            tables[-1].notes.append(note)
        elif tables:
            line.refuse_if_data(_MARKS, "rtla timerlat top")
            line.refuse_if_begun(_BEGINNING)
    return tables


def _seconds(heading: re.Match[str]) -> int | None:
    if heading["days"] is None:
        return None
    days, hours, minutes, seconds = map(int, heading.group("days", "h", "m", "s"))
    return ((days * 24 + hours) * 60 + minutes) * 60 + seconds


def _add_row(table: _Table, row: re.Match[str], line: Line) -> None:
    line.refuse_if_cut(_FIELD_WIDTH)
    cells = re.findall(r"\d+|-", row["cells"])
    groups = [cells[start : start + 4] for start in range(0, len(cells), 4)]
    is_uneven = len(groups) < table.kinds or (table.cpus and len(groups) != table.kinds)
    is_partial = any("-" in group and set(group) != {"-"} for group in groups)
    if is_uneven or is_partial:
        raise ReadError("this row of rtla's table is truncated or damaged", line.number)
    if row["cpu"] in table.cpus:
        raise ReadError(f"rtla's table has a second row for CPU {row['cpu']}", line.number)
    # Only interrupts are counted. A thread can have run before the first of them was seen.
    n = max(int(row["n"]), 1)
    table.kinds = len(groups)
    table.cpus[row["cpu"]] = [
        Status() if most == "-" else Status(n, int(least), int(mean), int(most))
        for _, least, mean, most in groups
    ]


def _check_total(table: _Table, total: re.Match[str], line: Line) -> None:
    if line.is_unfinished:
        return
    maxima = [group.split()[-1] for group in total["cells"].split("|")[1:]]
    for kind, most in enumerate(maxima[: table.kinds]):
        found = max((row[kind].most for row in table.cpus.values()), default=0)
        if most != "-" and int(most) > found:
            cause = f"rows of rtla's table are missing: no CPU has its maximum of {most}"
            raise ReadError(cause, line.number)
    if int(total["n"]) * 10 ** int(total["e"]) > table.n:
        raise ReadError("rows of rtla's table are missing: its count is too high", line.number)


def _redraws(table: _Table, earlier: _Table) -> bool:
    """Whether ``table`` shows the same run as ``earlier``, and not one that was appended to it."""
    if table.seconds is None or earlier.seconds is None or table.unit != earlier.unit:
        return False
    pause = table.seconds - earlier.seconds
    if not 0 <= pause <= _LONGEST_PAUSE or earlier.notes:
        return False
    if not table.cpus or not earlier.cpus:
        return True
    shared = table.cpus.keys() & earlier.cpus.keys()
    pairs = [p for cpu in shared for p in zip(earlier.cpus[cpu], table.cpus[cpu], strict=False)]
    if not pairs or table.kinds != earlier.kinds or not all(a.can_become(b) for a, b in pairs):
        return False
    # Two quiet runs of about the same length can fit each other by chance. Their counts do not
    # grow with the time between them, though.
    before, after = (sum(pair[side].n for pair in pairs) for side in (0, 1))
    has_grown = pause and (after - before) * earlier.seconds * 2 >= before * pause
    is_repeated = all(a == b for a, b in pairs)
    return bool(earlier.is_redrawn or has_grown or is_repeated)
