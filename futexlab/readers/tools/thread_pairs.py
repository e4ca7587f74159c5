"""The text of pmqtest, ptsematest, sigwaittest and svsematest, which time pairs of threads."""

from __future__ import annotations

import re

from futexlab.model.reading import CUT_SHORT, Form, ReadError, Reading, most_unprinted
from futexlab.model.series import SeriesKey
from futexlab.readers import rt_tests
from futexlab.readers.tools.figures import Status
from futexlab.readers.tools.frames import Run, Runs
from futexlab.readers.tools.log import WHOLE, Log, record

SIGNS = ("-> #", "cycles")

_TOOLS = "pmqtest|ptsematest|sigwaittest|svsematest"
_COMMAND = re.compile(rf"(?:^|[\s/])((?:{_TOOLS})(?:\s+-.*|$))", re.IGNORECASE)
_THREAD = r"id ?\d+, p-?\d+, cpu ?-?\d+"
_PAIR = record(
    rf"#?(?P<receiver>\d{{1,6}}): id ?(?P<pid>{WHOLE}), p-?\d+, cpu ?-?\d+, i\d+; "
    rf"#\d+: {_THREAD}, (?:to (?P<timeouts>{WHOLE}), )?cycles (?P<n>{WHOLE})"
)
_FIGURES = record(
    rf"#?\d+ -> #(?P<receiver>\d{{1,6}})(?: \(not yet ready\)|, min ?(?P<min>-?{WHOLE}), "
    rf"cur ?-?\d+, avg ?(?P<avg>-?{WHOLE}), max ?(?P<max>-?{WHOLE}))"
)
_MARKS = re.compile(r"#\d+: id\d|\d -> #\d+,|, cur ?\d+, avg|cpu\d+, (?:to \d+, )?cycles")
_FIELD_WIDTH = 5
_UNNAMED = "ptsematest-like"
_UNNAMED_NOTE = (
    "ptsematest, sigwaittest and svsematest print alike; put the tool's name into the file's "
    "name, or its command line into the file, to keep them apart"
)


def read(log: Log) -> list[Reading]:
    """Each run is one repetition, and each pair is a thread, numbered as in the JSON.

    Even with ``-q`` the threads still run while the figures are printed.
    """
    readings = []
    for number, run in enumerate(_runs(log), 1):
        tool = _tool(run, log.name)
        is_forked = re.search(r"\s(-f|--fork)", run.command) and tool != "pmqtest"
        key = SeriesKey(tool, "", "processes" if is_forked else "", "latency")
        notes = [note for note in run.all_notes() if note]
        most_cycles = max(status.n for status in run.threads.values())
        at_the_end = most_cycles + most_unprinted(most_cycles)
        if not run.is_redrawn and rt_tests.too_few_loops(run.command, at_the_end):
            notes.append(f"{CUT_SHORT}: {rt_tests.too_few_loops(run.command, most_cycles)}")
        if tool == _UNNAMED:
            notes.append(_UNNAMED_NOTE)
        readings += [
            Reading(
                key, "us", status.observed(), str(number), pair, tuple(notes), 1, form=Form.RUNNING
            )
            for pair, status in run.threads.items()
        ]
    return readings


def _runs(log: Log) -> list[Run]:
    if not re.search(r"-> #\d|#\d+:\s+ID\d", log.text, re.IGNORECASE):
        return []
    runs = Runs()
    announced: dict[str, re.Match[str]] = {}
    for line in log.lines(_PAIR, _FIGURES):
        if pair := line.read(_PAIR):
            if _name(pair) in announced:
                _close(announced, runs.current)
            announced[_name(pair)] = pair
        elif figures := line.read(_FIGURES):
            line.refuse_if_cut(_FIELD_WIDTH)
            if _name(figures) not in announced:
                cause = f"the line '#{figures['receiver']}: ID', with the cycles, is missing"
                raise ReadError(f"{cause} for this pair of threads", line.number)
            _add(runs, announced.pop(_name(figures)), figures)
        elif command := _COMMAND.search(line.original):
            _close(announced, runs.current)
            runs.start(command[1])
        else:
            line.refuse_if_data(_MARKS, "ptsematest or its kin")
    _close(announced, runs.current)
    return runs.filled()


def _name(found: re.Match[str]) -> str:
    return str(int(found["receiver"]) // 2)


def _add(runs: Runs, pair: re.Match[str], figures: re.Match[str]) -> None:
    status = Status()
    # Until its first sample, a pair's minimum is -1.
    if figures["min"] not in (None, "-1"):
        least, mean, most = map(int, figures.group("min", "avg", "max"))
        status = Status(int(pair["n"]), least, mean, most)
    runs.add(_name(pair), int(pair["pid"]), status)
    if pair["timeouts"]:
        note = f"pair {_name(pair)} had {int(pair['timeouts']):,} timeouts"
        runs.current.notes[f"timeouts {_name(pair)}"] = note if int(pair["timeouts"]) else ""


def _close(announced: dict[str, re.Match[str]], run: Run) -> None:
    """Pairs whose latencies never came keep those of an earlier drawing, if there is one."""
    for name, pair in announced.items():
        if not run.is_redrawn or run.pids.get(name) != int(pair["pid"]):
            receiver = pair["receiver"]
            raise ReadError(f"it is truncated: the latencies of thread #{receiver} are missing")
        run.notes["cut"] = f"{CUT_SHORT}: one drawing of its figures is incomplete"
    announced.clear()


def _tool(run: Run, file_name: str) -> str:
    """Only pmqtest counts timeouts. Nothing else in their output tells the four apart."""
    if any(about.startswith("timeouts") for about in run.notes):
        return "pmqtest"
    names: list[str] = re.findall(_TOOLS, f"{file_name} {run.command.partition(' ')[0]}".lower())
    return names[-1] if names else _UNNAMED
