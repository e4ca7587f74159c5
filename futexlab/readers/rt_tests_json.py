"""The ``--json`` output of cyclictest and the other programs of rt-tests."""

from __future__ import annotations

import re
from dataclasses import replace
from email.utils import parsedate_to_datetime
from pathlib import PurePosixPath

from futexlab.model.distribution import Distribution
from futexlab.model.reading import CUT_SHORT, Form, ReadError, Reading
from futexlab.model.series import Observed, SeriesKey
from futexlab.readers import oslat_json, rt_tests
from futexlab.readers.documents import Json, as_written_by, documents, number, whole
from futexlab.readers.lines import raw_lines, unprefixed

_SIGNS = re.compile(r'"(file_version|rt_test_version:?|num_threads)"\s*:', re.IGNORECASE)
_TOOLS = re.compile(
    "cyclictest|cyclicdeadline|oslat|pi_stress|pmqtest|ptsematest|rt-migrate-test|signaltest"
    "|sigwaittest|ssdd|svsematest"
)
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_MIGRATE_LOOPS = 50


def read(text: str) -> tuple[list[Reading], str]:
    """Each document is one repetition. Also returns the text around them, on the same lines."""
    if "{" not in text or not _SIGNS.search(text):
        return [], text
    text = "".join(unprefixed(line) or "\n" for line in raw_lines(text))
    readings: list[Reading] = []
    around: list[str] = []
    taken = run = 0
    for start, end, document in documents(text, _SIGNS, suffix=":"):
        if "thread" in document or "file_version" in document:
            run += 1
            with as_written_by("rt-tests"):
                readings += [replace(r, form=Form.JSON) for r in _read_document(document, str(run))]
            around += text[taken:start], "\n" * text.count("\n", start, end)
            taken = end
    return readings, "".join([*around, text[taken:]])


def _read_document(document: Json, run: str) -> list[Reading]:
    command = " ".join(str(document.get("cmdline") or "").split())
    tool = _tool(document, command)
    notes = tuple(f"{CUT_SHORT}: {why}" for why in _stops(document, command, tool))
    if "inversion" in document:
        inversions = Observed.of([whole(document["inversion"])])
        key = SeriesKey(tool, "", "", "inversions")
        return [Reading(key, "count", inversions, run, notes=notes, judged=False)]
    if not document.get("thread"):
        raise ReadError(f"this output of {tool} holds no measurements")
    threads = document["thread"]
    if len(threads) < whole(document.get("num_threads", 0)):
        raise ReadError(f"it has {len(threads)} of {document['num_threads']} threads")
    unit = "ns" if whole(document.get("resolution_in_ns") or 0) else "us"
    key = rt_tests.latency_key(tool)
    facts = _facts(document, command)
    if width := oslat_json.bin_width(command) if tool == "oslat" else None:
        notes += (oslat_json.WIDE_NOTE.format(width),)
    return [
        Reading(key, unit, _observe(thread, command), run, name, notes, width or 1, facts=facts)
        for name, thread in threads.items()
    ]


def _facts(document: Json, command: str) -> tuple[tuple[str, str], ...]:
    facts = {f"system.{name}": value for name, value in (document.get("sysinfo") or {}).items()}
    facts["version"] = document.get("rt_test_version")
    facts["command"] = re.sub(r"\s--(json|histfile)[= ]\S+", "", command)
    return tuple((name, str(value)) for name, value in facts.items() if value not in (None, ""))


def _tool(document: Json, command: str) -> str:
    program = PurePosixPath(command.split()[0]).name.lower() if command.split() else ""
    if named := _TOOLS.search(program):
        return named[0]
    return "cyclictest" if "resolution_in_ns" in document else program or "rt-tests"


def _observe(thread: Json, command: str) -> Observed:
    if "freq" in thread:
        return _observe_oslat(thread, command)
    figures = thread.get("receiver", thread)
    bins = {whole(k): whole(n) for k, n in (thread.get("histogram") or {}).items()}
    n = _cycles(thread, command)
    if n == 0:
        return Observed.exactly(Distribution())
    least, most = number(figures["min"]), number(figures["max"])
    mean = None if figures.get("avg") is None else number(figures["avg"])
    size = rt_tests.whole_option(command, "hH", "histogram", "histofall")
    if not bins and not size:
        return rt_tests.from_extremes(n, least, mean, most)
    # The JSON has no count of overflows. They are the cycles that no bin holds.
    overflows = n - sum(bins.values())
    if overflows < 0:
        raise ReadError(f"a thread's histogram holds more samples than its {n} cycles")
    limit = max(size or 0, max(bins, default=-1) + 1)
    return rt_tests.from_histogram(bins, overflows, limit, least, mean, most)


def _observe_oslat(thread: Json, command: str) -> Observed:
    histogram = thread.get("histogram") or {}
    bins = {number(edge): whole(n) for edge, n in histogram.items()}
    least, most = (number(thread[name]) if bins else 0 for name in ("min", "max"))
    mean = None if thread["avg"] is None else number(thread["avg"])
    width = oslat_json.bin_width(command)
    has_decimals = "." in "".join(histogram)
    if has_decimals or (width or 0) % 1:
        least, most = least / 1000, most / 1000
    # Versions differ in how a bias shifts the bins, and only the command line has their width.
    is_biased = oslat_json.BIAS.search(command)
    stated = None if is_biased or width or has_decimals else mean  # With these it is wrong.
    if (is_biased and min(bins, default=least) != least) or (has_decimals and not width):
        return rt_tests.from_extremes(sum(bins.values()), least, stated, most)
    return oslat_json.observe(bins, width, least, stated, most)


def _cycles(thread: Json, command: str) -> int:
    if "sender" in thread:
        return whole(thread["sender"]["samples"])
    if "total" not in thread:
        return whole(thread["cycles"])
    # rt-migrate-test states only the sum and the mean, which confirm the number of loops.
    loops = rt_tests.whole_option(command, "l", "loops") or _MIGRATE_LOOPS
    if abs(number(thread["total"]) / loops - number(thread["avg"])) >= 1:
        raise ReadError(f"{CUT_SHORT}, and it does not say after how many of its {loops} loops")
    return loops


def _stops(document: Json, command: str, tool: str) -> list[str]:
    """An interrupted program still returns 0, so compare what it did with its command line."""
    reasons: list[str | None] = []
    if number(document.get("return_code") or 0):
        reasons.append(f"{tool} returned {document['return_code']}")
    threads = (document.get("thread") or {}).values()
    cycles = [_cycles(t, command) for t in threads if "cycles" in t or "sender" in t]
    if cycles:
        reasons.append(rt_tests.too_few_loops(command, max(cycles)))
    loops = rt_tests.whole_option(command, "l", "loops")
    duration = rt_tests.option(command, "D", "duration")
    if duration and not (loops and max(cycles, default=0) >= loops):
        wanted = int(duration.rstrip("smhdSMHD")) * _SECONDS.get(duration[-1].lower(), 1)
        lasted = _seconds(document)
        if lasted is not None and lasted < wanted - 1 and "inversion" not in document:
            reasons.append(f"it lasted {lasted:,.0f} of {wanted:,} seconds")
    return list(filter(None, reasons))


def _seconds(document: Json) -> float | None:
    try:
        start, end = (parsedate_to_datetime(document[k]) for k in ("start_time", "end_time"))
        return (end - start).total_seconds()
    except (KeyError, TypeError, ValueError):
        return None
