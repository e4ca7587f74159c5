"""Reading the ``X(number, CONSTANT, prefix, "name", traits)`` tables in librtfutex's headers."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache

from futexlab.errors import FutexlabError
from futexlab.support import assets
from futexlab.support.choices import require_known

_FORM = 'X(number, CONSTANT, prefix, "name", traits)'
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_TABLE = re.compile(r"^\s*#\s*define\s+(RTF_\w+_VARIANTS)\(X\)(.*)", re.MULTILINE)
_ENTRY = re.compile(r'X\(\s*([1-9]\d*)\s*,\s*(\w+)\s*,\s*(\w+)\s*,\s*"([^"]*)"\s*,([^()]*)\)')


@dataclass(frozen=True)
class Entry:
    number: int
    constant: str
    prefix: str
    name: str
    traits: frozenset[str]
    """In lower case and without ``RTF_``."""


@dataclass(frozen=True)
class Table:
    macro: str
    entries: tuple[Entry, ...]


def without_comments(source: bytes) -> str:
    """C as the preprocessor sees it: with continued lines joined, and no comments."""
    return _COMMENT.sub(" ", re.sub(r"\\\r?\n", " ", source.decode(errors="replace")))


def read_tables(header: bytes) -> list[Table]:
    return [
        Table(macro, _entries(macro, body))
        for macro, body in _TABLE.findall(without_comments(header))
    ]


def _entries(macro: str, body: str) -> tuple[Entry, ...]:
    if rest := " ".join(_ENTRY.sub("", body).split()):
        raise FutexlabError(f"{macro} has '{rest}', which is not of the form {_FORM}")
    return tuple(
        Entry(int(number), constant, prefix, name, _traits(traits))
        for number, constant, prefix, name, traits in _ENTRY.findall(body)
    )


def _traits(expression: str) -> frozenset[str]:
    words = [word.strip() for word in expression.split("|") if word.strip() != "0"]
    require_known("trait", words, known_traits())
    return frozenset(word.removeprefix("RTF_").lower() for word in words)


@cache
def known_traits() -> tuple[str, ...]:
    """The paragraph of ``rtfutex/base.h`` that defines them is the only list."""
    base = assets.root() / "workloads/librtfutex/include/rtfutex/base.h"
    paragraph = base.read_text(encoding="utf-8").partition("/* Traits:")[2].partition("\n\n")[0]
    return tuple(re.findall(r"#define (RTF_\w+)", paragraph))


@cache
def library_tables() -> dict[str, Table]:
    """The package's own tables, by family."""
    headers = sorted((assets.root() / "workloads/librtfutex/include/rtfutex").glob("*.h"))
    return {header.stem: table for header in headers for table in read_tables(header.read_bytes())}
