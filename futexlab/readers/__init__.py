"""Readers of other tools' result files, which are recognised by their content.

``read_file`` and ``read_folder`` give whole series. For output that is already in memory, use
``read_results``.
"""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.distribution import Distribution
from futexlab.model.reading import (
    CUT_SHORT,
    Form,
    Hints,
    NotResultsError,
    Output,
    Reader,
    ReadError,
    Reading,
)
from futexlab.model.series import Observed, Series, SeriesKey
from futexlab.model.summary import natural_order
from futexlab.readers.assemble import assemble
from futexlab.readers.document import Document
from futexlab.readers.formats import READERS
from futexlab.readers.twins import best, count_once

# The classes are what a user's own reader needs.
__all__ = [
    "READERS",
    "Distribution",
    "Hints",
    "Observed",
    "Output",
    "ReadError",
    "Reader",
    "Reading",
    "SeriesKey",
    "read_file",
    "read_folder",
    "read_results",
]

MOST_FILES = 10_000
_NO_HINTS = Hints()
_SUFFIXES = re.compile(r"(\.(txt|json|log|out|hist|csv|tsv|gz))+$", re.IGNORECASE)


def read_results(text: str, name: str, hints: Hints = _NO_HINTS) -> list[Series]:
    """The series in a tool's output. Errors call it ``name``."""
    with _naming(name):
        return _of_one_file(_read(Document(text), name, hints))


def read_file(path: Path, hints: Hints = _NO_HINTS) -> list[Series]:
    with _naming(path):
        return _of_one_file(_read(Document.open(path), str(path), hints))


def read_folder(folder: Path, hints: Hints = _NO_HINTS) -> tuple[list[Series], list[str]]:
    """Each file holds further repetitions. Returns the series, and warnings about the files."""
    warnings = []
    by_stem: dict[tuple[str, SeriesKey], list[Reading]] = {}
    originals: dict[bytes, str] = {}
    logs: Counter[tuple[Path, str | None]] = Counter()
    for path in _files(folder):
        name = str(path.relative_to(folder))
        with _naming(path):
            try:
                document = Document.open(path)
                readings = _read(document, str(path), hints)
            except NotResultsError as error:
                warnings.append(f"passed over {name}: {str(error).partition('.')[0]}")
                continue
        original = originals.setdefault(_digest(document, readings), name)
        if original != name and any(reading.observed.n for reading in readings):
            warnings.append(f"{name} is the same as {original}; a copy is no further evidence")
        # A task's second log in one folder starts that folder's second repetition.
        task = (path.parent, readings[0].thread)
        logs[task] += 1
        shared_run = f"{path.parent.relative_to(folder)} #{logs[task]}"
        readings = [_from_file(reading, name, shared_run) for reading in readings]
        for key in dict.fromkeys(reading.key for reading in readings):
            mine = [reading for reading in readings if reading.key == key]
            slot = (_SUFFIXES.sub("", name), key)
            if slot in by_stem and _extremes(by_stem[slot]) == _extremes(mine):
                warnings.append(f"{name} and its namesake are one run, and count once")
                by_stem[slot] = best([by_stem[slot], mine])
            else:
                by_stem[(name, key) if slot in by_stem else slot] = mine
    if not by_stem:
        raise FutexlabError("\n".join([f"{folder} holds no results", *warnings[:5]]))
    with _naming(folder):
        readings, twins = count_once([r for readings in by_stem.values() for r in readings])
        _refuse_pieces(readings)
        series = assemble(readings)
    warnings += [f"{one} and {other} are one run, and count once" for one, other in twins]
    return series, list(dict.fromkeys(warnings))


def _of_one_file(readings: list[Reading]) -> list[Series]:
    return assemble(replace(r, run=r.run or "1") for r in count_once(readings)[0])


def _read(document: Document, name: str, hints: Hints) -> list[Reading]:
    readings, readers = document.streamed(hints), hints.readers or READERS
    with document.locating():
        output = Output(document.text, name, hints, is_streamed=document.log is not None)
        readings += [reading for reader in readers for reading in reader.read(output)]
    if not readings:
        known = "; ".join(reader.name for reader in readers)
        raise NotResultsError(f"its format is not recognised. Known are: {known}")
    if len({reading.form is Form.JSON for reading in readings}) > 1:
        # Text and JSON each number their runs from 1.
        return [replace(r, run=f"{r.run} (JSON)") if r.form is Form.JSON else r for r in readings]
    return readings


def _files(folder: Path) -> list[Path]:
    found = []
    for path in folder.rglob("*"):
        if path.is_file() and not any(p.startswith(".") for p in path.relative_to(folder).parts):
            if path.name == "manifest.json" and path.with_name("summary.csv").exists():
                raise FutexlabError(f"{folder} holds runs; name one, such as {path.parent}")
            found.append(path)
        if len(found) > MOST_FILES:
            raise FutexlabError(f"{folder} holds more than the limit of {MOST_FILES:,} files")
    return sorted(found, key=lambda path: (natural_order(str(path)), path))


def _from_file(reading: Reading, name: str, shared_run: str) -> Reading:
    notes = (f"{name}: {note}" if note.startswith(CUT_SHORT) else note for note in reading.notes)
    run = f"{name} #{reading.run}" if reading.run else shared_run
    return replace(reading, run=run, notes=tuple(notes))


def _extremes(readings: list[Reading]) -> list[tuple[int, float | None, float | None]]:
    return [(r.observed.n, r.observed.quantile(0), r.observed.quantile(1)) for r in readings]


def _digest(document: Document, readings: list[Reading]) -> bytes:
    """Of a long log only the figures are left to tell it by."""
    figures = [(reading.observed.n, reading.observed.mean) for reading in readings]
    return hashlib.sha256(f"{figures}{document.text}".encode()).digest()


def _refuse_pieces(readings: list[Reading]) -> None:
    """Each piece of a split ``-v`` log would count all the cycles before it once more."""
    ends = {(r.thread, r.cycles.stop): r.run for r in readings if r.cycles}
    for reading in readings:
        if reading.cycles and (earlier := ends.get((reading.thread, reading.cycles.start))):
            raise ReadError(
                f"{reading.run} goes on where {earlier} ends, so they are one run. Join them "
                "with cat: a -v log may have any length"
            )


@contextmanager
def _naming(source: Path | str) -> Iterator[None]:
    try:
        yield
    except ReadError as error:
        raise FutexlabError(f"{source}: {error}") from error
    except MemoryError as error:
        raise FutexlabError(f"{source}: there is not enough memory to read it") from error
