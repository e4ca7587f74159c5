"""Replacing a traced job's notes with what its trace says, on their way into the raw file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

import numpy as np

from futexlab.results.bundle import Header, decode, encode, stored_frame
from futexlab.results.records import Record, Rows, Samples
from futexlab.support.files import Files
from futexlab.targets.plugin.code import Code, Kernel, Mapping, TraceError
from futexlab.targets.plugin.counting import Counted, TooLongError, count, rounds_in
from futexlab.targets.plugin.symbols import Symbols, file_symbols, kernel_symbols

FOLDER = ".plugin"
"""Where in a boot's scratch folder the plugin writes."""
_UNITS = {
    "instructions": "instructions",
    "atomics": "atomics",
    "barriers": "barriers",
    "ordered-accesses": "accesses",
    "kernel-entries": "entries",
    "switches": "switches",
    "cache-lines": "lines",
}


class PluginRecords:
    """The notes are the tables of workloads/experiments/anatomy/watch.c."""

    def __init__(self, folder: Path, arch: str, system_map: Path, files: Files) -> None:
        """``files`` are those that the board starts with."""

        @cache
        def symbols(path: str) -> Symbols:
            data = files.get(path.removeprefix("/"))
            return file_symbols(data) if data else Symbols()

        self._folder = folder
        self._kernel = cache(lambda: Kernel.of(arch, kernel_symbols(system_map.read_text())))
        self._symbols = symbols
        self._traces = 0
        self._mappings: list[Rows] = []
        self._rounds: list[Rows] = []

    def to_store(self, header: Header, payload: bytes) -> bytes:
        """What goes into the raw file for this record of the board's."""
        record = decode(header, payload)
        if isinstance(record, Rows) and (record.case == "code" or record.table == "rounds"):
            (self._mappings if record.case == "code" else self._rounds).append(record)
            return b""
        if header["kind"] != "done" or not self._mappings:
            return stored_frame(header, payload)
        trace, counted = self._folder / str(self._traces), b""
        try:
            if header["status"] == "ok":
                counted = b"".join(map(encode, self._count(trace)))
        except TraceError as error:
            status = "unsupported" if isinstance(error, TooLongError) else "failed"
            header = header | {"status": status, "reason": str(error)}
        trace.unlink(missing_ok=True)
        self._traces, self._mappings, self._rounds = self._traces + 1, [], []
        return counted + stored_frame(header, payload)

    def _count(self, trace: Path) -> Iterator[Record]:
        mappings = [
            Mapping(PurePosixPath(rows.table).name, start, end, offset, self._symbols(rows.table))
            for rows in self._mappings
            for start, end, offset in rows.cells.tolist()
        ]
        code = Code(self._kernel(), mappings)
        traced = list(rounds_in(trace)) if trace.exists() else []
        if len(traced) != (made := sum(len(rows.cells) for rows in self._rounds)):
            raise TraceError(f"the plugin traced {len(traced)} whole rounds of {made}")
        rounds = iter(traced)
        for rows in self._rounds:
            noted = zip(rows.cells.tolist(), rounds, strict=False)
            kept = [count(events, code, ticks) for (keep, ticks), events in noted if keep]
            yield from _samples(rows.case, kept)
            yield from _functions(rows.case, [each for each in kept if not each.disturbance])


def _samples(case: str, rounds: Sequence[Counted]) -> Iterator[Samples]:
    for apart in dict.fromkeys(each.disturbance for each in rounds):
        for metric, unit in _UNITS.items():
            values = [each.totals[metric] for each in rounds if each.disturbance == apart]
            yield Samples(case, metric, unit, np.array(values, np.uint32), apart)


def _functions(case: str, rounds: Sequence[Counted]) -> Iterator[Rows]:
    """A table for each metric and file, with a row for each sample and a column for a function."""
    for metric in rounds[0].functions if rounds else ():
        places = sorted({place for each in rounds for place in each.functions[metric]})
        for file in dict.fromkeys(file for file, _ in places):
            names = tuple(name for owner, name in places if owner == file)
            cells = [[each.functions[metric][file, name] for name in names] for each in rounds]
            yield Rows(case, f"{metric} in {file}", names, np.array(cells, np.int64))
