"""jitterdebugger's status lines, and its ``results.json``."""

from __future__ import annotations

import math
import re
from dataclasses import replace

from futexlab.model.reading import CUT_SHORT, Form, ReadError, Reading
from futexlab.model.series import Observed, SeriesKey
from futexlab.readers.commands import Command
from futexlab.readers.documents import Json, as_written_by, number, whole
from futexlab.readers.rt_tests import DOUBTFUL_MINIMUM
from futexlab.readers.tools.figures import NOTHING, Bucket, Status, from_buckets
from futexlab.readers.tools.frames import Run, Runs
from futexlab.readers.tools.log import DECIMAL, WHOLE, Log, record

SIGNS = ('"cpu"', "avg:")

_KEY = SeriesKey("jitterdebugger", "", "", "latency")
_JSON_SIGN = re.compile(r'"cpu"\s*:\s*\{\s*"\d+"\s*:\s*\{|"cpus_online"\s*:', re.IGNORECASE)
# cyclictest has "Act:" between these two.
_TEXT_SIGN = re.compile(r"C:\s*\d+\s+Min:\s*\d+\s+Avg:", re.IGNORECASE)
_STATUS = record(
    rf"t: ?(?P<thread>\d{{1,5}}) \( ?(?P<pid>{WHOLE})\) (?:a: ?\d+ )?c: ?(?P<n>{WHOLE}) "
    rf"min: ?(?P<min>{WHOLE}) avg: ?(?P<avg>{DECIMAL}|-?nan) max: ?(?P<max>{WHOLE})"
)
_BREAK = record(r"thread \d+ on cpu \d+ hit (?P<value>\d+) (?P<unit>us|ns) latency")
_PROGRAM = re.compile(r"jitterdebugger(?=\s+-|$)", re.IGNORECASE)
_NANOSECONDS = re.compile(r"\s(-[sv]*N|--nsec)")
_MARKS = re.compile(r"c: ?\d+ min: ?\d+ avg:|avg: ?\d+\.\d\d max:|\) a: ?\d+ c:")
_BEGINNING = re.compile(r"t(?::[\d ()]*(?:a:?[\d ]*)?c?)?")
_UNITS = {1: "ns", 1000: "us"}
_FIELD_WIDTH = 10


def read(log: Log) -> list[Reading]:
    """Each document is one repetition, and so is each run of status lines that has none."""
    runs = []
    for document in log.documents(_JSON_SIGN, _is_result):
        with as_written_by("jitterdebugger"):
            runs.append(_from_document(document))
    documented = list(runs)
    for run in _status_runs(log):
        if twin := next((other for other in documented if _ends_as(run, other)), None):
            documented.remove(twin)
            continue
        unit, notes = _unit(run, log), run.all_notes()
        runs.append(
            [
                Reading(_KEY, unit, status.observed(), None, thread, notes, 1, form=run.form)
                for thread, status in run.threads.items()
            ]
        )
    return [replace(r, run=str(number)) for number, run in enumerate(runs, 1) for r in run]


def _is_result(document: Json) -> bool:
    cpus = document.get("cpu")
    return isinstance(cpus, dict) and any(
        isinstance(cpu, dict) and {"histogram", "count"} <= cpu.keys() for cpu in cpus.values()
    )


def _from_document(document: Json) -> list[Reading]:
    system = dict(document.get("sysinfo") or {})
    # Version 3 brought nanoseconds, and this key with them.
    if whole(document.get("version", 1)) < 3:
        system.setdefault("resolution_in_ns", 1000)
    resolution = whole(system.pop("resolution_in_ns"))
    if resolution not in _UNITS:
        raise ValueError(f"it has no resolution of {resolution} ns")
    facts = tuple((f"system.{name}", str(value)) for name, value in system.items())
    unit = _UNITS[resolution]
    threads = {name: _observe(cpu, resolution) for name, cpu in document["cpu"].items()}
    return [
        Reading(_KEY, unit, observed, None, name, resolution=1, facts=facts, form=Form.JSON)
        for name, observed in threads.items()
    ]


def _observe(cpu: Json, resolution: int) -> Observed:
    if not (n := whole(cpu["count"])):
        return NOTHING
    buckets = [Bucket(whole(k), whole(k), whole(count)) for k, count in cpu["histogram"].items()]
    overflows = n - sum(bucket.n for bucket in buckets)
    if overflows < 0:
        raise ReadError(f"a thread's histogram holds more samples than its count of {n}")
    # The histogram ends at one millisecond, and what lies beyond is only in the count.
    buckets.append(Bucket(10**6 // resolution, math.inf, overflows))
    least, mean, most = (number(cpu[name]) for name in ("min", "avg", "max"))
    return from_buckets(buckets, least, mean, most, overflows)


def _status_runs(log: Log) -> list[Run]:
    runs = Runs()
    for line in log.lines(_STATUS) if _TEXT_SIGN.search(log.text) else ():
        if status := line.read(_STATUS):
            line.refuse_if_cut(_FIELD_WIDTH)
            n, least, most = map(int, status.group("n", "min", "max"))
            figures = Status(n, least, float(status["avg"]), most) if n else Status()
            runs.add(status["thread"], int(status["pid"]), figures)
        elif stop := line.read(_BREAK):
            runs.current.notes["stop"] = f"{CUT_SHORT}: it hit {stop['value']} {stop['unit']}"
        elif command := Command.find(line.original, _PROGRAM):
            runs.start(" ".join(["", *command.words]) if command.is_whole else "")
        else:
            line.refuse_if_data(_MARKS, "jitterdebugger")
            line.refuse_if_begun(_BEGINNING)
    return runs.filled()


def _ends_as(run: Run, document: list[Reading]) -> bool:
    """Whether a document in the same log holds the end of this run."""
    final = {
        r.thread: Status(r.observed.n, r.observed.quantile(0) or 0, 0, r.observed.quantile(1) or 0)
        for r in document
    }
    return final.keys() == run.threads.keys() and all(
        status.can_become(final[thread]) and (run.is_redrawn or status.n == final[thread].n)
        for thread, status in run.threads.items()
    )


def _unit(run: Run, log: Log) -> str:
    """Status lines look the same with ``-N``."""
    if _NANOSECONDS.search(run.command):
        return "ns"
    least = min((status.least for status in run.threads.values() if status.n), default=0)
    if least < DOUBTFUL_MINIMUM:
        return log.hints.unit or "us"
    doubt = f"a least latency of {least:,.0f} suggests nanoseconds (-N)"
    return log.unit(None, f"jitterdebugger's text does not say, and {doubt}")
