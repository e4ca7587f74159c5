"""The text that oslat prints: a histogram with a column for each core."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field

from futexlab.model.reading import ReadError, Reading
from futexlab.model.series import Observed, SeriesKey
from futexlab.readers import oslat_json
from futexlab.readers.lines import ELISION
from futexlab.readers.tools.figures import Bucket, fits, from_buckets
from futexlab.readers.tools.log import DECIMAL, WHOLE, Line, Log, pattern, record

SIGNS = ("oslat", "(us):", "overflows)")

_VERSION = record(r"oslat v (?P<version>\d[\d.]*)")
_SETTING = pattern(r"(?P<name>workload|workload mem): (?P<value>no|memmove|\d+)(?: \(kib\))?")
_BIAS = record(rf"global bias set to (?P<bias>{DECIMAL}) \(us\)")
_STOP = record(r".*trace threshold \(\d+ us\) triggered on cpu (?P<cpu>\d+) with (?P<us>\S+) us!")
_CORES = pattern(r"core:(?P<cores>(?: \d{1,5})+)")
_FREQUENCIES = record(r"(?:counter|cpu) freq:(?: \d+)+ \(mhz\)")
_ROW = record(
    rf"(?P<label>\d{{1,12}}(?:\.\d\d\d)?) \(us\):(?P<cells>(?: {WHOLE})+)"
    r"(?P<last> \(including overflows\))?"
)
_CLOSING = record(
    rf"(?P<name>minimum|average|maximum|max-min):(?P<cells>(?: {DECIMAL})+) \(us\)"
    rf"|duration:(?: {DECIMAL})+ \(sec\)"
)
_ROW_MARKS = re.compile(r"(?<![\w.])[\d.]+ \(us\): \d|\d \(including")
_CLOSING_MARKS = re.compile(r"\b(?:minimum|average|maximum): \d|^\d+( \d+)*$")
_NANOSECONDS = 1000
_TRUNCATED = "oslat's histogram is truncated"


@dataclass
class _Run:
    settings: dict[str, str] = field(default_factory=dict)
    bias: float = 0
    cores: list[str] = field(default_factory=list)
    rows: dict[int, list[int]] = field(default_factory=dict)
    """By their labels in steps: microseconds, or nanoseconds where the labels have decimals."""
    steps_per_us: int = 1
    steps: list[tuple[int, int]] = field(default_factory=list)
    """The labels of rows that follow each other. The first row follows the bias."""
    follows_dots: bool = False
    """``-z`` prints dots in place of empty buckets."""
    has_last_row: bool = False
    closing: dict[str, list[float]] = field(default_factory=dict)

    @property
    def is_open(self) -> bool:
        return bool(self.cores) and "maximum" not in self.closing

    @property
    def bias_in_steps(self) -> int:
        return round(self.bias * self.steps_per_us)

    def widths(self) -> list[int]:
        """What the width of a bucket can be, in steps."""
        if not self.steps:
            return [1, math.gcd(*(label - self.bias_in_steps for label in self.rows)) or 1]
        width = max(min(label - previous for previous, label in self.steps), 1)
        for previous, label in self.steps:
            if label - previous != width:
                missing = (previous + width) / self.steps_per_us
                raise ReadError(
                    f"oslat's histogram is damaged: its row for {missing:g} us is missing"
                )
        return [width]

    def cells(self, text: str, line: Line) -> list[str]:
        cells = text.split()
        if len(cells) != len(self.cores):
            cause = f"oslat has {len(self.cores)} cores, but this line has {len(cells)} figures"
            raise ReadError(f"{cause}; it is truncated or damaged", line.number)
        return cells

    def add_row(self, row: re.Match[str], line: Line) -> None:
        self.steps_per_us = _NANOSECONDS if "." in row["label"] else 1
        label = int(row["label"].replace(".", ""))
        if self.has_last_row or label <= next(reversed(self.rows), 0):
            raise ReadError("oslat's histogram is damaged: its rows are out of order", line.number)
        if not self.follows_dots:
            self.steps.append((next(reversed(self.rows), self.bias_in_steps), label))
        self.follows_dots = False
        self.rows[label] = [int(cell) for cell in self.cells(row["cells"], line)]
        self.has_last_row = bool(row["last"])


def read(log: Log) -> list[Reading]:
    """Each histogram is one repetition."""
    readings = []
    for number, run in enumerate(_runs(log), 1):
        if not run.has_last_row:
            raise ReadError(f"{_TRUNCATED}: its last row, with the overflows, is missing")
        if not {"minimum", "maximum"} <= run.closing.keys():
            raise ReadError(f"{_TRUNCATED}: its line 'Minimum' or 'Maximum' is missing")
        workload = run.settings.get("workload", "no")
        case = "" if workload == "no" else f"{workload}, {run.settings.get('workload mem')} KiB"
        key = SeriesKey("oslat", "", case, "latency")
        facts = (("version", run.settings["version"]),) if "version" in run.settings else ()
        width, shift = _layout(run)
        threads, notes = _observe(run, width, shift)
        step = width / run.steps_per_us
        readings += [
            Reading(key, "us", observed, str(number), core, notes, step, facts=facts)
            for core, observed in zip(run.cores, threads, strict=True)
        ]
    return readings


def _runs(log: Log) -> list[_Run]:
    runs = [_Run()]

    def unstarted() -> _Run:
        if runs[-1].cores:
            runs.append(_Run())
        return runs[-1]

    is_oslat = bool(re.search(r"oslat|freq:|including overflows", log.text, re.IGNORECASE))
    for line in log.lines(_ROW, _CLOSING) if is_oslat else ():
        run = runs[-1]
        if version := line.read(_VERSION):
            runs.append(_Run({"version": version["version"]}))
        elif setting := line.read(_SETTING):
            unstarted().settings[setting["name"]] = setting["value"]
        elif bias := line.read(_BIAS):
            unstarted().bias = float(bias["bias"])
        elif stop := line.read(_STOP):
            cause = f"oslat stopped at {stop['us']} us on CPU {stop['cpu']} (--trace-threshold)"
            raise ReadError(f"{cause}, and then prints no histogram", line.number)
        elif cores := line.read(_CORES):
            unstarted().cores = cores["cores"].split()
        elif line.read(_FREQUENCIES):
            continue
        elif run.is_open and (row := line.read(_ROW)):
            run.add_row(row, line)
        elif run.is_open and ELISION.fullmatch(line.text):
            run.follows_dots = True
        elif run.cores and (closing := line.read(_CLOSING)):
            if closing["name"] in run.closing:
                raise ReadError("oslat's closing lines are repeated without a heading", line.number)
            if closing["name"]:
                run.closing[closing["name"]] = [*map(float, run.cells(closing["cells"], line))]
        elif _ROW.fullmatch(line.text):
            raise ReadError("oslat's histogram lacks its first line, 'Core:'", line.number)
        else:
            line.refuse_if_data(_ROW_MARKS, "oslat")
            if run.is_open and run.rows:
                line.refuse_if_data(_CLOSING_MARKS, "oslat")
    return [run for run in runs if run.rows or run.closing or (run.cores and run.settings)]


def _layout(run: _Run) -> tuple[int, int]:
    """The buckets' width, and by how many steps a label exceeds its bucket's highest value.

    That is none up to version 2.4, and one in 2.6. The version is often not in the file, but the
    extremes fit only one of the two.
    """
    extremes = list(enumerate(zip(run.closing["minimum"], run.closing["maximum"], strict=True)))
    for width in run.widths():
        for shift in (0, 1):
            if all(fits(_buckets(run, core, width, shift), *ends) for core, ends in extremes):
                return width, shift
    raise ReadError(
        "oslat's histogram is truncated or damaged: its buckets do not fit the lines "
        "'Minimum' and 'Maximum'"
    )


def _observe(run: _Run, width: int, shift: int) -> tuple[list[Observed], tuple[str, ...]]:
    cores = range(len(run.cores))
    minima, maxima = run.closing["minimum"], run.closing["maximum"]
    if width > 1:
        threads = [_by_edges(run, core, width) for core in cores]
        return threads, (oslat_json.WIDE_NOTE.format(width / run.steps_per_us),)
    # oslat's mean is of the labels. It is wrong with a bias, and with steps finer than 1 us.
    has_mean = run.steps_per_us == 1 and not run.bias and "average" in run.closing
    threads = []
    for core in cores:
        mean = run.closing["average"][core] - shift if has_mean else None
        is_beyond = maxima[core] > (max(run.rows) - shift) / run.steps_per_us
        buckets = _buckets(run, core, width, shift)
        overflows = buckets[-1].n if is_beyond else 0
        threads.append(from_buckets(buckets, minima[core], mean, maxima[core], overflows))
    notes = ("oslat's labels are one step above the latencies that they count",) if shift else ()
    return threads, notes


def _by_edges(run: _Run, core: int, width: int) -> Observed:
    """Wide buckets are read as in the JSON, so that the two give the same figures."""
    bins = {label / run.steps_per_us: row[core] for label, row in run.rows.items() if row[core]}
    least, most = (run.closing[name][core] for name in ("minimum", "maximum"))
    return oslat_json.observe(bins, width / run.steps_per_us, least, None, most)


def _buckets(run: _Run, core: int, width: int, shift: int) -> list[Bucket]:
    bias = run.bias_in_steps
    buckets = []
    for label, counts in run.rows.items():
        high = label - shift
        # What does not exceed the bias is counted as one step above it.
        low = 0 if bias and high - width <= bias else high - width + 1
        buckets.append(Bucket(low / run.steps_per_us, high / run.steps_per_us, counts[core]))
    return [*buckets[:-1], buckets[-1]._replace(high=math.inf)]
