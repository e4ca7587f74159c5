"""A console log's lines, and the rule that none which looks like data is dropped unseen.

A reader takes its lines from ``log_lines``, which removes what consoles, loggers and mail put
before them. Each line that the reader has no use for goes through ``refuse_if_data``.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator

from futexlab.model.reading import ReadError, quoted

BLOCK = 1 << 20
# A line with which somebody says that they left others out.
ELISION = re.compile(
    r"[\[(<{\s#-]*(?:\.{2,}|(?:\. ){2,}\.|…|⋮|[\s.]*(?:snip|snipped|cut|trimmed)[\s.]*)[\])>}\s-]*",
    re.IGNORECASE,
)
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_DATE = r"(?:\d{4}[-/]\d\d[-/]\d\d[T ]|(?:[a-z]{3} )?[a-z]{3} [ \d]\d )"
_PREFIXES = (
    r"[>|](?=\s|>|$)|>",  # Quoted mail.
    r"\^[C\\Z]",  # The terminal's echo of a signal.
    rf"\[ *\d[\d.:T Z+/-]{{3,40}}\]|\[{_DATE}{_CLOCK}(?: \d{{4}})?\]",  # printk, serial loggers.
    r"(?:<\d>)?\[ *\d+\.\d+\](?:\[ *[TC]\d+\])?",
    # syslog and the journal. Two words of a tool's own, as in "Counter Freq:", have capitals.
    rf"{_DATE}{_CLOCK} \w[\w.-]* (?:[\w.@/-]+\[\d+\]|(?-i:[a-z][a-z\d_.@/-]*)):(?=\s|$)",
    rf"{_DATE}{_CLOCK} std(?:out|err) F(?=\s|$)|\[pod/[\w./-]+\]",  # Containers' logs.
    r"[\w.@/-]+\[\d+\]:(?=\s|$)",  # A service's output on the console.
    rf"{_DATE}?{_CLOCK}(?=\s|$)",
)
# The longest alternatives come first, since the first that fits is taken.
_PREFIX = re.compile(rf"(?:\s*(?:{'|'.join(reversed(_PREFIXES[:-1]))}|{_PREFIXES[-1]}))+", re.I)


def blocks_of(text: str) -> Iterator[str]:
    """Whole lines, about ``BLOCK`` characters at a time."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + BLOCK) + 1 or len(text)
        yield text[start:end]
        start = end


def raw_lines(text: str) -> Iterator[str]:
    """The lines with their ends, without a second copy of a large text."""
    for block in blocks_of(text):
        yield from io.StringIO(block, newline="\n")


def unprefixed(line: str) -> str:
    """A line without time stamps, mail quoting or an echoed ``^C``."""
    prefix = _PREFIX.match(line)
    return line[prefix.end() :] if prefix else line


def bare(line: str) -> str:
    """A line without time stamps, mail quoting, an echoed ``^C`` or padding."""
    line = unprefixed(line.replace("\xa0", " ").replace("^C", ""))
    # A spreadsheet quotes lines, and pads them with separators.
    return line.strip().rstrip(",; \t").strip('" ')


def log_lines(text: str) -> Iterator[tuple[int, str]]:
    """The bare lines that hold something, numbered from 1."""
    for number, raw in enumerate(raw_lines(text), 1):
        if line := bare(raw):
            yield number, line


def unfinished_line(text: str) -> int | None:
    """The last line's number if it has no line end, so that it may have been cut."""
    return None if text.endswith("\n") else text.count("\n") + 1


def refuse_if_data(line: str, number: int, marks: re.Pattern[str], tool: str) -> None:
    """For a line that was not read. ``marks`` finds any piece of ``tool``'s figures in it."""
    if marks.search(line):
        raise unreadable(line, number, tool)


def unreadable(line: str, number: int, tool: str) -> ReadError:
    cause = f"{quoted(line)} looks like figures of {tool}, but is truncated or damaged"
    return ReadError(cause, number)
