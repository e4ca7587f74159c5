"""The histogram that ``cyclictest -h`` and ``-H`` print."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from futexlab.model.distribution import Distribution
from futexlab.model.reading import ReadError, quoted
from futexlab.model.series import Observed
from futexlab.readers.lines import ELISION
from futexlab.readers.rt_tests import from_extremes, from_histogram

HEADING = re.compile(r"#\s*histogram$", re.IGNORECASE)
FOOTER = re.compile(
    r"(?:#\s*|^(?=[a-z ]+:\s*\d{5}))"
    r"(total(?=:[\s,;\"]*(?:\d|$))|(?:min|avg|max) latenc(?:ies|ys)|histogram overflows):([^#]*)",
    re.IGNORECASE,
)
# Six-digit process IDs are not padded with zeros, as some field of nearly every row is.
PADDED_ROW = re.compile(r"(?<![\d.:])(?=(?:\d{6,15}\s+){0,4}0)\d{6,15}(?:\s+\d{6,15})+", re.ASCII)
_NUMBERS = re.compile(r'[\s,;"]*+(?>(?:\d{1,15}+(?:[\s,;"]++|$))+)', re.ASCII)
_LEADING_NUMBERS = re.compile(r'(?>(?:[\s,;"]*+\d{1,15}+(?![\d\[]|\.\d))*)', re.ASCII)
_PIECE = re.compile(r"(?<![\w.:])0\d{5}(?!\w)|^\d+\s+\d+\s+\d", re.ASCII)
_REQUIRED = ("min latencies", "avg latencies", "max latencies", "histogram overflows")
_FOOTER_DIGITS = 5


@dataclass
class Histogram:
    """Newer versions leave out the empty rows and the line of totals, so neither is needed."""

    has_heading: bool = False
    rows: dict[int, list[int]] = field(default_factory=dict)
    footer: dict[str, list[int]] = field(default_factory=dict)
    is_elided: bool = False

    def add_line(self, line: str, number: int) -> bool:
        """Takes a line from between the heading and the footer. False if it is console noise."""
        if _NUMBERS.fullmatch(line):
            self.add_row(line, number)
        elif row := PADDED_ROW.search(line):
            rest = f"{line[: row.start()]} {line[row.end() :]}"
            if _PIECE.search(rest) or line[row.end() :].startswith("["):
                raise _damaged_row(number)
            self.add_row(row[0], number)
        elif _PIECE.search(line):
            raise _damaged_row(number)
        elif ELISION.fullmatch(line):
            self.is_elided = True
        else:
            return False
        return True

    def add_row(self, row: str, number: int) -> None:
        value, *counts = _integers(row)
        width = len(next(iter(self.rows.values()), counts))
        if len(counts) != width or not counts:
            raise _damaged_row(number)
        if value in self.rows:
            raise ReadError(f"the histogram has a second row for {value}", number)
        self.rows[value] = counts

    def add_footer(self, found: re.Match[str], number: int, may_be_cut: bool) -> None:
        leading = _LEADING_NUMBERS.match(found[2])
        numbers = re.findall(r"\d+", leading[0] if leading else "")
        has_remark = not _NUMBERS.fullmatch(found[2])
        if has_remark and numbers and len(numbers[0]) >= _FOOTER_DIGITS:
            # The remark may begin with a number of its own, which has no padding.
            while len(numbers[-1]) < _FOOTER_DIGITS and not numbers[-1].startswith("0"):
                numbers.pop()
        is_padded = any(len(digits) > 1 and digits.startswith("0") for digits in numbers)
        is_cut = is_padded and (may_be_cut or has_remark) and len(numbers[-1]) < _FOOTER_DIGITS
        if not numbers or is_cut:
            raise ReadError(f"the line {quoted(found[1])} is truncated or damaged", number)
        self.footer[footer_name(found)] = [int(digits) for digits in numbers]

    def threads(self) -> dict[int, Observed]:
        if missing := [name for name in _REQUIRED if name not in self.footer]:
            lacking = f"its closing line '# {missing[0].title()}'"
            if not self.rows and not self.has_heading:
                raise ReadError(f"the histogram's footer is incomplete: it lacks {lacking}")
            raise ReadError(
                f"the histogram is truncated: without {lacking} the overflows and the maximum "
                "are unknown"
            )
        # With -H every row ends in a sum, and so do some closing lines, but never this one.
        count = len(self.footer["min latencies"])
        for name, numbers in self.footer.items():
            if len(numbers) not in (count, count + 1):
                raise ReadError(f"the line '# {name.title()}' is truncated or damaged")
        for value, counts in self.rows.items():
            if len(counts) < count or counts[count:] not in ([], [sum(counts[:count])]):
                raise ReadError(f"the histogram's row for {value} does not fit {count} threads")
        if "total" not in self.footer and self.is_elided:
            raise ReadError(f"rows of the histogram were left out, {_NO_TOTAL}")
        if "total" not in self.footer and not self.rows and not self.has_heading:
            raise ReadError(f"it has only the footer of a histogram, {_NO_TOTAL}")
        return {thread: self._thread(thread) for thread in range(count)}

    def notes(self) -> list[str]:
        if not any(map(self._unlisted, range(len(self.footer["min latencies"])))):
            return []
        return ["rows of the histogram are left out; its closing lines give n and the extremes"]

    def _unlisted(self, thread: int) -> int:
        found = sum(counts[thread] for counts in self.rows.values())
        total = self.footer["total"][thread] if "total" in self.footer else found
        is_excerpt = self.is_elided or not self.has_heading or not self.rows
        if found > total or (found < total and not is_excerpt):
            raise ReadError(
                f"the histogram is truncated or damaged: the bins of thread {thread} hold "
                f"{found:,} samples, but its total is {total:,}"
            )
        return total - found

    def _thread(self, thread: int) -> Observed:
        bins = {value: counts[thread] for value, counts in self.rows.items()}
        least, mean, most, overflows = (self.footer[name][thread] for name in _REQUIRED)
        if not (unlisted := self._unlisted(thread)):
            return from_histogram(bins, overflows, max(bins, default=-1) + 1, least, mean, most)
        listed = Distribution(list(bins), list(bins.values()))
        if listed.n and not least <= listed.values[0] <= listed.values[-1] <= most:
            raise ReadError(f"the bins of thread {thread} lie outside its stated extremes")
        rest = from_extremes(unlisted + overflows, least, mean, most)
        return replace(rest, low=rest.low + listed, high=rest.high + listed, overflows=overflows)


_NO_TOTAL = "and without a line '# Total' the number of samples is unknown"


def footer_name(found: re.Match[str]) -> str:
    return found[1].lower().replace("latencys", "latencies")


def _damaged_row(number: int) -> ReadError:
    return ReadError("the histogram's row is truncated or damaged", number)


def _integers(text: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", text)]
