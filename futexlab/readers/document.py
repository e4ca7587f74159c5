"""A file's text, of which the part that can grow without end is tallied as it streams by."""

from __future__ import annotations

from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from futexlab.model.reading import Hints, NotResultsError, ReadError, Reading
from futexlab.readers import cyclictest
from futexlab.readers.lines import BLOCK
from futexlab.readers.text import check_size, read_blocks

_GLANCE = 2048


@dataclass
class Document:
    text: str = ""
    """All of it, unless it is a long log of cyclictest: then only the other lines."""
    log: cyclictest.Log | None = None
    line_numbers: array[int] = field(default_factory=lambda: array("q"))
    """With ``log``, where each line of ``text`` is in the file."""

    @classmethod
    def open(cls, path: Path) -> Document:
        document = cls()
        blocks = read_blocks(path)
        held: list[str] = []
        size = 0
        for block in blocks:
            held.append(block)
            size += len(block)
            if size > BLOCK * 2 and cyclictest.is_running(block[-_GLANCE:]):
                document._stream(held, blocks)
                return document
            check_size(size)
        document.text = "".join(held)
        if not document.text or document.text.isspace():
            raise NotResultsError("the file is empty")
        return document

    def streamed(self, hints: Hints) -> list[Reading]:
        """The readings of the lines that are not in ``text``."""
        return self.log.readings(hints) if self.log else []

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Gives errors about ``text`` the line numbers of the file."""
        try:
            yield
        except ReadError as error:
            if error.line and error.line <= len(self.line_numbers):
                raise ReadError(error.cause, self.line_numbers[error.line - 1]) from error
            raise

    def _stream(self, held: list[str], blocks: Iterator[str]) -> None:
        self.log = cyclictest.Log()
        kept, size = [], 0
        for block in chain(held, blocks):
            if others := self.log.feed(block):
                self.line_numbers.extend(number for number, _ in others)
                kept.append("".join(line for _, line in others))
                size += len(kept[-1]) + len(others) * self.line_numbers.itemsize
                check_size(size)
        self.text = "".join(kept)
