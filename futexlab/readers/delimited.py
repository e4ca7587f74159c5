"""CSV as spreadsheets and people write it: any separator, title rows, and local numbers."""

from __future__ import annotations

import csv
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from futexlab.model.distribution import Floats
from futexlab.model.reading import ReadError, quoted
from futexlab.readers.lines import raw_lines, unfinished_line

_HEADER_WITHIN = 5000
_LONGEST_HEADER = 4096
_SEPARATORS = ",;\t|"
_MAIL_QUOTING = re.compile(r"(?:> ?)+")
_SPACES = str.maketrans("\N{MINUS SIGN}\xa0\u202f\u2009'\u2019", "-     ")
_OTHER_MARK = {".": ",", ",": "."}
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}(?:[{other} ]\d{{2,3}})*[{other} ]\d{{3}})"
        rf"([{mark}]\d*)?([eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, other in _OTHER_MARK.items()
}


@dataclass
class Sheet:
    text: str
    separator: str
    header_line: int
    names: list[str]
    skipped: list[int] = field(default_factory=list)
    """The lines that held a lone remark instead of a row."""

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row below the header, with its line number and one cell for each name."""
        lines = islice(raw_lines(self.text), self.header_line, None)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        width = len(self.names)
        ordinary_endings: set[str] = set()
        self.skipped = []
        try:
            for row in reader:
                line = self.header_line + reader.line_num
                # There may be millions of rows. One that ends like an earlier one is plain.
                if len(row) == width and row[-1] in ordinary_endings:
                    yield line, row
                elif self._is_data(row, line):
                    if len(ordinary_endings) < 100 and row[width - 1].strip():
                        ordinary_endings.add(row[width - 1])
                    yield line, row[:width]
        except csv.Error as error:
            raise ReadError(f"it is not valid CSV ({error})", self.header_line) from error

    def column(self, name: str) -> int | None:
        if self.names.count(name) > 1:
            raise ReadError(f"there are two columns named {name!r}", self.header_line)
        return self.names.index(name) if name in self.names else None

    def notes(self) -> tuple[str, ...]:
        if not self.skipped:
            return ()
        first = self.skipped[0]
        return (f"passed over {len(self.skipped)} line(s) without figures, first line {first}",)

    @cached_property
    def _unfinished_line(self) -> int | None:
        return unfinished_line(self.text)

    def _is_data(self, row: list[str], line: int) -> bool:
        width = len(self.names)
        if row and _name(row[0]) == self.names[0] and _names(row) == self.names:
            return False  # Joined files repeat the header.
        filled = sum(1 for cell in row if cell.strip())
        if filled == 0:
            return False
        if (filled == 1 and line != self._unfinished_line) or (
            len(row) < width and row[0].startswith("#")
        ):
            self.skipped.append(line)
            return False
        if len(row) < width:
            raise ReadError(f"the row is truncated: it has {len(row)} of {width} cells", line)
        if any(cell.strip() for cell in row[width:]):
            cause = f"the row has {len(row)} cells for {width} columns"
            raise ReadError(f"{cause}; quote cells that hold {self.separator!r}", line)
        return True


def find_sheet(text: str, wanted: Collection[str]) -> Sheet | None:
    """The table whose header has all the ``wanted`` names, if there is one near the top."""
    for number, line in enumerate(islice(raw_lines(text), _HEADER_WITHIN), 1):
        lower = line[:_LONGEST_HEADER].lower()
        if all(name in lower for name in wanted):
            if quoting := _MAIL_QUOTING.match(lower):
                prefix = re.compile(rf"^{re.escape(quoting[0].rstrip())} ?", re.MULTILINE)
                text, lower = prefix.sub("", text), lower[quoting.end() :]
            for separator in _SEPARATORS:
                names = _names(next(csv.reader([lower], delimiter=separator)))
                if set(wanted) <= set(names):
                    return Sheet(text, separator, number, names)
    return None


def label(cell: str) -> str:
    """A cell's text, less its padding and the apostrophe that kept it from being a formula."""
    text = cell.strip()
    return text[1:] if text[:2] in ("'=", "'+", "'-", "'@") else text


class NumberError(ValueError):
    def __init__(self, cell: str, cause: str):
        super().__init__(f"{quoted(cell.strip())} {cause}")
        self.cell = cell


def decimal_mark(columns: Collection[Sequence[str]], separator: str) -> str:
    """The mark that the numbers prove, or else the one that goes with the separator."""
    usual = "," if separator == ";" else "."
    unusual = _OTHER_MARK[usual]
    if not any(unusual in "".join(cells) for cells in columns):
        return usual
    doubtful = None
    for cell in (cell for cells in columns for cell in cells):
        marks = _marks(cell)
        if len(marks) == 1:
            return marks[0]
        if marks and unusual in cell:
            doubtful = doubtful or cell
    if doubtful:
        cause = "may have a decimal mark or a thousands mark; say --decimal . or --decimal ,"
        raise NumberError(doubtful, cause)
    return usual


def parse_numbers(cells: Sequence[str], mark: str) -> Floats:
    if mark == "." and re.fullmatch(r"[-+.\deE]*", "".join(cells), re.ASCII):
        try:
            values = np.array(cells, dtype=np.float64)
        except ValueError:
            pass  # The slow way names the cell.
        else:
            if np.abs(values).max(initial=0) < 1e100:
                return values
    return np.array([parse_number(cell, mark) for cell in cells])


def parse_number(cell: str, mark: str) -> float:
    text = cell.translate(_SPACES).strip()
    if not text:
        raise NumberError(cell, "is where a number should be")
    if not _NUMBER[mark].fullmatch(text):
        clash = f" with the decimal mark {mark!r} that this file has" if _marks(cell) else ""
        raise NumberError(cell, f"is not a number{clash}")
    value = float(text.replace(" ", "").replace(_OTHER_MARK[mark], "").replace(",", "."))
    if not math.fabs(value) < 1e100:
        raise NumberError(cell, "is too large to be a measurement")
    return value


def _marks(cell: str) -> list[str]:
    """The decimal marks with which ``cell`` is a number."""
    text = cell.translate(_SPACES).strip()
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]


def _name(cell: str) -> str:
    return " ".join(cell.strip().strip('"#').lower().split())


def _names(row: list[str]) -> list[str]:
    names = [_name(cell) for cell in row]
    while names and not names[-1]:
        names.pop()
    return names
