"""The text of rt-migrate-test: a table of every wake-up, then each task's figures."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from futexlab.model.reading import ReadError, Reading
from futexlab.model.series import Observed, SeriesKey
from futexlab.readers.tools.figures import from_extremes
from futexlab.readers.tools.log import WHOLE, Log, pattern, record

SIGNS = ("(prio",)

_HEADING = pattern(r"iter:(?: \d+)+")
_ROW = pattern(rf"(?P<loop>\d+):(?P<cells>(?: {WHOLE})+)")
_WORK = pattern(r"(?:len|loops):(?: \d+)+")
_TASK = record(r"task (?P<task>\d{1,6}) \(prio \d+\) \(pid \d+\):")
_FIGURE = pattern(rf"(?P<name>max|min|tot|avg): (?P<value>{WHOLE}) us")
_FAILED = pattern("failed!")
_MARKS = re.compile(r"task \d+ \(prio \d+\) \(pid")
_NAMES = ("min", "avg", "max", "tot")


@dataclass
class _Run:
    rows: list[list[int]] = field(default_factory=list)
    tasks: dict[int, dict[str, int]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def read(log: Log) -> list[Reading]:
    """Each run is one repetition."""
    key = SeriesKey("rt-migrate-test", "", "", "latency")
    return [
        Reading(key, "us", observed, str(number), str(task), run.notes, resolution=1)
        for number, run in enumerate(_runs(log), 1)
        for task, observed in _observe(run).items()
    ]


def _runs(log: Log) -> list[_Run]:
    runs: list[_Run] = []
    figures: dict[str, int] | None = None
    for line in log.lines():
        if line.read(_HEADING):
            runs.append(_Run())
            figures = None
        elif task := line.read(_TASK):
            if not runs or int(task["task"]) in runs[-1].tasks:
                runs.append(_Run())
            figures = runs[-1].tasks[int(task["task"])] = {}
        elif figures is not None and len(figures) < len(_NAMES) and (found := line.read(_FIGURE)):
            figures[found["name"]] = int(found["value"])
        elif runs and not runs[-1].tasks and (row := line.read(_ROW)):
            runs[-1].rows.append([int(cell) for cell in row["cells"].split()])
        elif runs and line.read(_FAILED):
            runs[-1].notes = ("rt-migrate-test failed its check: tasks ran out of priority order",)
        elif not (runs and line.read(_WORK)):
            line.refuse_if_data(_MARKS, "rt-migrate-test")
    return runs


def _observe(run: _Run) -> dict[int, Observed]:
    tasks = range(max(len(run.tasks), *map(len, run.rows), 1))
    for task in tasks:
        if len(run.tasks.get(task, ())) < len(_NAMES):
            raise ReadError(f"rt-migrate-test's figures for task {task} are truncated or damaged")
    if not run.rows:
        n = _loops(run)
        return {t: from_extremes(n, f["min"], f["avg"], f["max"]) for t, f in run.tasks.items()}
    threads = {}
    for task in tasks:
        samples = [row[task] for row in run.rows if len(row) == len(tasks)]
        least, mean, most, total = (run.tasks[task][name] for name in _NAMES)
        # The total is of nanoseconds, so each row may have lost up to a microsecond.
        adds_up = samples and 0 <= total - sum(samples) <= len(samples)
        if not adds_up or (min(samples), total // len(samples), max(samples)) != (
            least,
            mean,
            most,
        ):
            raise ReadError(f"rt-migrate-test's table does not fit its figures for task {task}")
        threads[task] = Observed.of(samples)
    return threads


def _loops(run: _Run) -> int:
    """Without the table, the number of loops follows from the totals and the rounded means."""
    tasks = run.tasks.values()
    fewest = max(task["tot"] // (task["avg"] + 1) + 1 for task in tasks)
    if fewest != min((task["tot"] // task["avg"] for task in tasks if task["avg"]), default=0):
        raise ReadError("without its table, rt-migrate-test does not say how many loops it made")
    return fewest
