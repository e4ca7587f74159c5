"""A log that several readers go through in turn. A line that one has read is hidden from the next.

Lines are matched in lower case and with single spaces, so patterns are written that way.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from futexlab.model.reading import Hints, ReadError
from futexlab.readers.documents import Json, documents
from futexlab.readers.lines import bare, raw_lines, unfinished_line, unreadable

WHOLE = r"\d{1,20}"
DECIMAL = r"\d{1,20}(?:\.\d{1,20})?"
# No line of figures is longer, even with three columns for each of a thousand CPUs.
_LONGEST = 1 << 16
_MOST_PIECES = 50
_REMARK = r"(?: (?:[<(#\[*^!←]|//).*)?"
# After a time stamp, a label such as "Samples recorded:" would pass for syslog's host and program.
_STAMP = re.compile(r"^.{0,20}\d\d:\d\d:\d\d\S{0,20} +(?=[A-Z][a-z]+ [A-Za-z]+:\s)")
_LAST_FIELD = re.compile(r" *[\d.]{1,40}$")


def pattern(body: str) -> re.Pattern[str]:
    """A whole line, which somebody may have followed with a remark such as ``<-- spike``."""
    return re.compile(rf"(?P<body>{body}){_REMARK}", re.ASCII)


def record(body: str) -> re.Pattern[str]:
    """A line that cannot be mistaken, so that words before and after it do no harm either."""
    return re.compile(rf"\D{{0,60}}?(?P<body>{body})(?:{_REMARK}| \D+)", re.ASCII)


@dataclass
class Line:
    number: int
    text: str
    original: str
    is_unfinished: bool
    taken: set[int]

    def read(self, form: re.Pattern[str]) -> re.Match[str] | None:
        """Takes the line if it has this form."""
        if found := form.fullmatch(self.text):
            self.taken.add(self.number)
        return found

    def refuse_if_data(self, marks: re.Pattern[str], tool: str) -> None:
        if marks.search(self.text):
            raise unreadable(self.original, self.number, tool)

    def refuse_if_begun(self, beginning: re.Pattern[str]) -> None:
        """For a line that was not read, but may be all that is left of a line of figures."""
        if self.is_unfinished and beginning.fullmatch(self.text):
            raise ReadError("the file is truncated in the middle of a line", self.number)

    def refuse_if_cut(self, width: int) -> None:
        """For a line whose last number is printed ``width`` characters wide, spaces included."""
        if self.is_unfinished and "  " in self.original:
            last = _LAST_FIELD.search(self.original[-80:])
            if last and len(last[0]) < width:
                raise ReadError("the file is truncated in the middle of a number", self.number)


@dataclass
class Log:
    text: str
    hints: Hints
    name: str = ""
    taken: set[int] = field(default_factory=set)

    def lines(self, *wrapped: re.Pattern[str]) -> Iterator[Line]:
        """The lines not yet taken. One of a ``wrapped`` form is joined if mail broke it up."""
        lines = self._untaken()
        line = next(lines, None)
        while line:
            following, last = next(lines, None), line.number
            while following and following.number == last + 1 < line.number + _MOST_PIECES:
                if not any(_is_broken(line, following, form) for form in wrapped):
                    break
                self.taken.add(last := following.number)
                line.text += f" {following.text}"
                line.original += f" {following.original}"
                line.is_unfinished = False
                following = next(lines, None)
            yield line
            line = following

    def documents(self, sign: re.Pattern[str], is_wanted: Callable[[Json], bool]) -> Iterator[Json]:
        """Takes the wanted JSON documents."""
        for start, end, document in documents(self.text, sign):
            if is_wanted(document):
                self.take_span(start, end)
                yield document

    def take_span(self, start: int, end: int) -> int:
        """Takes the lines that these characters lie on, and returns the first one's number."""
        first = self.text.count("\n", 0, start) + 1
        self.taken.update(range(first, first + self.text.count("\n", start, end) + 1))
        return first

    def rest(self) -> str:
        """The text with the same line numbers, and nothing on the lines that were taken."""
        if not self.taken:
            return self.text
        numbered = enumerate(raw_lines(self.text), 1)
        return "".join("\n" if number in self.taken else raw for number, raw in numbered)

    def unit(self, stated: str | None, what: str) -> str:
        """The file's own word, or else the user's."""
        if unit := stated or self.hints.unit:
            return unit
        raise ReadError(f"its unit is unknown: {what}. Say --unit ns or --unit us")

    def _untaken(self) -> Iterator[Line]:
        unfinished = unfinished_line(self.text)
        for number, raw in enumerate(raw_lines(self.text), 1):
            if number not in self.taken and (original := bare(_STAMP.sub("", raw))):
                text = " ".join(original[:_LONGEST].lower().split())
                yield Line(number, text, original, number == unfinished, self.taken)


def _is_broken(line: Line, following: Line, form: re.Pattern[str]) -> bool:
    if form.fullmatch(following.text):
        return False
    joined = form.fullmatch(f"{line.text} {following.text}")
    if not joined or joined.start("body") >= len(line.text):
        return False
    # A line that is whole without its last columns goes on only if the next holds nothing else.
    return joined.end("body") == len(joined.string) or not form.fullmatch(line.text)
