"""The logs of rt-app: one for each task, alone or joined into one file."""

from __future__ import annotations

import re
from array import array
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from futexlab.model.distribution import Distribution
from futexlab.model.reading import Hints, ReadError, Reading
from futexlab.model.series import Observed, SeriesKey
from futexlab.readers.lines import ELISION, log_lines, unfinished_line

_SIGNS = re.compile(r'#\s?idx[\s,;"]+perf', re.IGNORECASE)
_SEPARATOR = re.compile(r'[\s,;"]+')
_ROW = re.compile(r'-?\d{1,18}([\s,;"]+-?\d{1,18})*(\s+-)?', re.ASCII)
_ROW_START = re.compile(r'\d+[\s,;"]+\d+[\s,;"]+\d', re.ASCII)
_PIECE_OF_ROW = re.compile(r'(?<![\w.:-])(?:-?\d{1,18}+[\s,;"]++){7}-?\d', re.ASCII)
_FILE_NAME = re.compile(r"(?:==> )?(?:\S*/)?([^\s/]+)\.log(?: <==)?", re.IGNORECASE)
_COLUMNS = ("idx", "run", "period", "slack", "c_period", "wu_lat")
_LAST_FIELD_WIDTH = 11
_USUAL_WIDTH = 11
_UNTIMED = (
    "rows of tasks without a timer are 0 here, which is not a perfect latency; "
    "timer-wakeup has only the real ones"
)
_MISSED = "a missed period has no wake-up, and is counted in misses and miss-rate"
_ELIDED = "rows were left out of the log, and the figures are of the others only"


@dataclass
class _Task:
    name: str | None
    header: list[str]
    cells: array[int] = field(default_factory=lambda: array("q"))
    is_elided: bool = False

    def column(self, name: str) -> np.ndarray[tuple[int, ...], np.dtype[np.int64]]:
        rows = np.asarray(self.cells, dtype=np.int64).reshape(-1, len(self.header))
        return rows[:, self.header.index(name)]


def read(text: str, hints: Hints) -> list[Reading]:
    if not _SIGNS.search(text):
        return []
    readings = []
    seen: Counter[str] = Counter()
    tasks = _tasks(text)
    for task in tasks:
        name = task.name or (f"{task.cells[0]}" if task.cells else "without rows")
        seen[name] += 1
        readings += _readings(task, name, str(seen[name]) if len(tasks) > 1 else None)
    return readings


def _tasks(text: str) -> list[_Task]:
    tasks: list[_Task] = []
    name, unfinished = None, unfinished_line(text)
    for number, line in log_lines(text):
        if tasks and _ROW.fullmatch(line):
            cells = _SEPARATOR.split(line)
            last_width = len(line) - len(line.rstrip("-0123456789").rstrip())
            is_cut = number == unfinished and "  " in line and last_width < _LAST_FIELD_WIDTH
            if len(cells) != len(tasks[-1].header) or cells[-1] == "-" or is_cut:
                raise ReadError("the row is truncated or damaged", number)
            tasks[-1].cells.extend(map(int, cells))
        elif tasks and (_ROW_START.match(line) or _PIECE_OF_ROW.search(line)):
            raise ReadError("the row is damaged: other text runs into it", number)
        elif _ROW.fullmatch(line) and len(_SEPARATOR.split(line)) == _USUAL_WIDTH:
            raise ReadError("the row has no header before it; its log's start is missing", number)
        elif tasks and ELISION.fullmatch(line):
            tasks[-1].is_elided = True
        elif start := _SIGNS.search(line):
            header = _SEPARATOR.split(line[start.start() :].lower().lstrip("# "))
            if missing := [column for column in _COLUMNS if column not in header]:
                raise ReadError(f"the header is truncated: it lacks {', '.join(missing)}", number)
            tasks.append(_Task(name, header))
            name = None
        elif file := _FILE_NAME.fullmatch(line):
            name = file[1]
    return tasks


def _readings(task: _Task, thread: str, run: str | None) -> list[Reading]:
    def reading(
        metric: str, samples: Distribution, *notes: str, unit: str = "us", judged: bool = True
    ) -> Reading:
        key, step = SeriesKey("rt-app", "", "", metric), 1 if unit == "us" else 0
        said = tuple(filter(None, (*notes, _ELIDED if task.is_elided else "")))
        return Reading(key, unit, Observed.exactly(samples), run, thread, said, step, judged)

    # Without a timer a phase has no wake-up, and rt-app logs a latency and a slack of 0. A phase
    # that ends after its timer was due does not sleep, and logs a latency of 0 as well.
    latency, slack = task.column("wu_lat"), task.column("slack")
    timed = task.column("c_period") > 0
    awake = timed & (slack <= 0) & (latency == 0)
    misses, periods = int((awake | (timed & (slack < 0))).sum()), int(timed.sum())
    untimed, missed = "" if timed.all() else _UNTIMED, _MISSED if awake.any() else ""
    readings = [
        reading("wu_lat", Distribution.of(latency), untimed, missed, judged=False),
        reading("run", Distribution.of(task.column("run"))),
        reading("period", Distribution.of(task.column("period")), judged=False),
    ]
    if periods:
        rate = Distribution([100 * misses / periods], [periods], is_loop=True)
        readings += [
            reading("timer-wakeup", Distribution.of(latency[timed & ~awake]), missed),
            reading("slack", Distribution.of(slack[timed]), judged=False),
            reading("misses", Distribution.of([misses]), unit="count", judged=False),
            reading("miss-rate", rate, unit="%"),
        ]
    return readings
