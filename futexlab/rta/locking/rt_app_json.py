"""rt-app's dialect of JSON: comments, trailing commas, and repeated keys whose order matters."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

import json5

from futexlab.errors import FutexlabError
from futexlab.rta.table import Table, plain, quoted_line, shown
from futexlab.support.terminal import printable

_MAX_CHARACTERS = 1 << 18
"""The parser is slow."""


class Object(dict[str, object]):
    def __init__(self, pairs: Iterable[tuple[str, object]] = ()):
        self.pairs = list(pairs)
        super().__init__(self.pairs)


def load(text: str) -> object:
    if len(text) > _MAX_CHARACTERS:
        raise FutexlabError("over 256 KiB is too large for an rt-app file")
    text = plain(text)
    try:
        return json5.loads(text, object_pairs_hook=Object)
    except RecursionError as error:
        raise FutexlabError("not valid rt-app JSON: it is nested too deeply") from error
    except ValueError as error:
        why = printable(str(error))
        if found := re.fullmatch(r"<string>:(\d+) (.*)", why):
            why = f"line {found[1]}: {found[2]}{quoted_line(text, int(found[1]))}"
        raise FutexlabError(f"not valid rt-app JSON: {why}") from error


def pairs_of(where: str, value: object) -> list[tuple[str, object]]:
    if not isinstance(value, Object):
        raise FutexlabError(f"{where}: expected an object in braces, not {shown(value)}")
    return value.pairs


def table_of(where: str, pairs: list[tuple[str, object]], keys: tuple[str, ...]) -> Table:
    """Of keys that are no events, so that a second one would silently replace the first."""
    table = Table(where, dict(pairs), keys)
    refuse_repeats(table, (key for key, _ in pairs))
    return table


def refuse_repeats(table: Table, keys: Iterable[str]) -> None:
    for key, count in Counter(keys).items():
        if count > 1:
            table.refuse(f"{shown(key)} is given {count} times")
