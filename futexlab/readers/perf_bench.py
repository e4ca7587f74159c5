"""The output of ``perf bench futex``: hash, lock-pi, wake, wake-parallel and requeue."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from futexlab.model.distribution import Distribution
from futexlab.model.reading import Hints, ReadError, Reading
from futexlab.model.series import Observed, SeriesKey
from futexlab.readers.commands import Command
from futexlab.readers.lines import ELISION, log_lines, unreadable

_SIGNS = re.compile(r"futex/|run summary \[|\[run +\d+\]:|ops/sec \]", re.IGNORECASE)
_HEADING = re.compile(r"running 'futex/([\w-]+)'|running futex/([\w-]+) benchmark")
_SETTINGS = re.compile(r"run summary \[pid \d+\]: \D{0,20}(\d{1,9}) threads(.*)")
_TIME = r" in (?P<value>\d{1,15}[.,]\d{1,9}) ms"
_WAKE = r"(?:wokeup|requeued|avg per-thread latency|awoke and requeued) [^\[]{1,60}?"
_ROWS = (
    re.compile(rf"\[run +(?P<index>\d{{1,9}})\]: {_WAKE}{_TIME}"),
    re.compile(
        r"\[thread +(?P<index>\d{1,9})\] futex(?:: (?P<address>\w+) |[^\[]{1,80})"
        r"\[ (?P<value>\d{1,15}) ops/sec \]"
    ),
)
_FOOTERS = (
    re.compile(rf"(?:^|(?=.{{1,100}} ms \(\+-)){_WAKE}{_TIME}"),
    re.compile(r"averaged (?P<value>\d{1,15}) operations/sec"),
)
_PIECE = re.compile(
    r"\[run \d|\]: (wok|req|avg|awo)|\d\.\d{4} ms|futex(es)?: 0x|ops/sec|run summary \["
)
_WHOLE_SETTINGS = re.compile(r"at a time|\d secs")
_PROGRAM = re.compile(r"perf\S*\s+bench\s+(?:-\S+\s+)*futex\s+lock-pi")
_MULTI = "a futex each"
_UNKNOWN_MODE = (
    "without rows or a command line it does not show whether -M gave each thread a futex"
)
# How each benchmark's lines give it away, should the heading be missing.
_WORDS = {
    "wake-parallel": ("per-thread latency", "threads waking up"),
    "requeue": ("requeu",),
    "wake": ("wokeup", "waking up"),
    "hash": ("futexes",),
    "lock-pi": ("pi lock", "futex:"),
}
_NOTES = {
    "hash": "each sample is one thread's rate; the mean is per thread, not a total",
    "lock-pi": "each sample is one thread's rate; the mean is per thread, not a total",
    "wake": "each sample is the time to wake all the threads",
    "requeue": "each sample is the time to requeue all the threads",
    "wake-parallel": "each sample is already a mean over threads, so max is not a worst case",
}
_RATES = ("hash", "lock-pi")


@dataclass
class _Benchmark:
    name: str | None = None
    case: str = ""
    rows: dict[int, float] = field(default_factory=dict)
    mean: float | None = None
    addresses: set[str] = field(default_factory=set)
    is_elided: bool = False
    ends_elided: bool = False
    command: Command | None = None
    damage: ReadError | None = None


def read(text: str, hints: Hints) -> list[Reading]:
    """Each call of a benchmark is one repetition. Its "runs" are that repetition's samples."""
    if not _SIGNS.search(text):
        return []
    readings = []
    calls: Counter[tuple[str | None, str]] = Counter()
    for benchmark in _benchmarks(text):
        if benchmark.name == "lock-pi":
            benchmark.case = ", ".join(filter(None, [benchmark.case, *_modes(benchmark)]))
        calls[benchmark.name, benchmark.case] += 1
        readings += _readings(benchmark, str(calls[benchmark.name, benchmark.case]))
    return readings


def _benchmarks(text: str) -> list[_Benchmark]:
    found = [_Benchmark()]
    for number, original in _unwrapped(text):
        line = " ".join(original.lower().split())
        if command := Command.find(original, _PROGRAM):
            found.append(_Benchmark(command=command))
        if heading := _HEADING.search(line):
            typed = None if found[-1].name else found[-1].command
            found.append(_Benchmark(heading[1] or heading[2], command=typed))
        rest = _take(found, line, number)
        current = found[-1]
        if _PIECE.search(rest) and not current.damage:
            cause = f"{unreadable(original, number, 'perf bench').cause}, so rows are missing"
            current.damage = ReadError(cause, number)
        if rest != line:
            named = (name for name, words in _WORDS.items() if any(w in line for w in words))
            current.name = current.name or next(named, None)
        elif ELISION.fullmatch(line):
            current.is_elided = current.ends_elided = True
        if current.mean is not None:
            found.append(_Benchmark())
    return [benchmark for benchmark in found if benchmark.name in _NOTES]


def _unwrapped(text: str) -> Iterator[tuple[int, str]]:
    """The settings are wider than a mail, and a command may go on after a backslash."""
    held: tuple[int, str] | None = None
    for number, line in log_lines(text):
        if held:
            (number, line), held = (held[0], f"{held[1].removesuffix(chr(92))} {line}"), None
        lower = " ".join(line.lower().split())
        is_open = "run summary [" in lower and not _WHOLE_SETTINGS.search(lower)
        if (is_open or (line.endswith("\\") and _PROGRAM.search(line))) and len(line) < 200:
            held = number, line
        else:
            yield number, line
    if held:
        yield held


def _take(found: list[_Benchmark], line: str, number: int) -> str:
    """Takes the settings, rows and closing mean wherever they stand, and returns what is left."""
    if settings := _SETTINGS.search(line):
        if found[-1].case or found[-1].rows or found[-1].damage:
            found.append(_Benchmark())
        found[-1].case, line = _case(settings[1], settings[2]), settings[2]
    current = found[-1]
    for pattern in _ROWS:
        for row in pattern.finditer(line):
            if int(row["index"]) in current.rows:
                raise ReadError("a benchmark's output is truncated: another one begins", number)
            current.rows[int(row["index"])] = float(row["value"].replace(",", "."))
            current.addresses.update(filter(None, [row.groupdict().get("address")]))
            current.ends_elided = False
        line = pattern.sub("", line).strip()
    if footer := _FOOTERS[0].search(line) or _FOOTERS[1].search(line):
        current.mean = float(footer["value"].replace(",", "."))
        line = f"{line[: footer.start()]} {line[footer.end() :]}"
    return line


def _modes(benchmark: _Benchmark) -> list[str]:
    """lock-pi's settings line leaves out -M, which shows in the addresses, and -S."""
    words = benchmark.command.words if benchmark.command else []

    def has(letter: str, name: str) -> bool:
        return any(re.fullmatch(rf"-[mMsS]*{letter}\w*|--{name}", word) for word in words)

    addresses = benchmark.addresses
    is_multi = len(addresses) > 1 if len(benchmark.rows) > 1 else has("M", "multi")
    return ["shared"] * has("S", "shared") + [_MULTI] * is_multi


def _case(threads: str, rest: str) -> str:
    """The settings that make two calls incomparable."""
    kinds = (r"\[(shared|private)\]", r"(\d+ threads waking)", r"to (pi) ", r"(\d+ at a time)")
    settings = [found[1] for kind in kinds if (found := re.search(kind, rest))]
    if futexes := re.search(r"operating on (\d+)", rest):
        settings.append(f"{futexes[1]} futexes")
    return ", ".join([f"{threads} threads", *(s for s in settings if s != "1 at a time")])


def _readings(benchmark: _Benchmark, run: str) -> list[Reading]:
    name, rows = benchmark.name or "", benchmark.rows
    is_rate = name in _RATES
    if benchmark.damage:
        raise benchmark.damage
    if benchmark.mean is None:
        raise ReadError(f"the output of futex/{name} is truncated: its closing mean is missing")
    first = 0 if is_rate else 1
    threads = re.match(r"\d+", benchmark.case) if is_rate else None
    expected = int(threads[0]) if threads else max(rows, default=first - 1) + 1 - first
    missing = expected - len(rows)
    is_numbered = all(first <= index < first + expected for index in rows)
    if rows and (not is_numbered or (missing and not benchmark.is_elided)):
        raise ReadError(f"the output of futex/{name} is damaged: some of its rows are missing")
    key = SeriesKey("perf-bench-futex", "", benchmark.case, name)
    unit, step = ("ops/s", 1) if is_rate else ("ms", 1e-4 if name == "wake-parallel" else 1e-3)

    def reading(observed: Observed, thread: str | None = None, note: str = "") -> Reading:
        return Reading(
            key, unit, observed, run, thread, (_NOTES[name], *filter(None, [note])), step
        )

    # With --silent only the mean is printed, and rows left out at the end cannot be counted.
    if not rows or (benchmark.ends_elided and not threads):
        mean = Distribution([benchmark.mean], [max(expected, 1) if threads else 1], is_loop=True)
        note = _UNKNOWN_MODE if name == "lock-pi" and not benchmark.command else ""
        return [reading(Observed.exactly(mean), None, note)]
    listed = Distribution.of(list(rows.values()))
    if missing:
        low, high = (listed + Distribution([bound], [missing]) for bound in (0, math.inf))
        note = f"{missing:,} row(s) were left out, and count as samples of unknown value"
        return [reading(Observed(low, high, benchmark.mean), None, note)]
    if is_rate:
        return [reading(Observed.of([r]), str(t)) for t, r in rows.items()]
    return [reading(Observed.exactly(listed))]
