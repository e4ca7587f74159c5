"""The tables of a task set's file. Every refusal names the entry at fault."""

from __future__ import annotations

import difflib
import re
import tomllib
from collections.abc import Collection, Mapping
from decimal import Decimal
from typing import NoReturn

from futexlab.errors import FutexlabError
from futexlab.rta.model import MS, Overheads, ms_text
from futexlab.support.terminal import printable

FORMAT = 1
MAX_PRIORITY = 97
MAX_TASKS = 2_000
"""Of clients, servers, tasks and locks, each. The result has a term for each pair of tasks."""
MAX_MS = 3_600_000
_MAX_NAME = 40
_MOST_HINTS = 16


def plain(text: str) -> str:
    """Text pasted from a web page has no-break spaces, which no error message could show."""
    return text.replace("\N{NO-BREAK SPACE}", " ").replace("\r\n", "\n").replace("\r", "\n")


def load(text: str) -> dict[str, object]:
    try:
        # Decimal, because 0.1 ms must be exactly 100,000 ns.
        return tomllib.loads(plain(text), parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        found = re.search(r"\(at line (\d+),", str(error))
        line = quoted_line(text, int(found[1])) if found else ""
        raise FutexlabError(f"not valid TOML: {printable(str(error))}{line}") from error


def quoted_line(text: str, number: int) -> str:
    """The end of a message about that line."""
    line = "".join(plain(text).split("\n")[number - 1 : number]).strip()
    return f", in: {printable(line[:60])}" if line else ""


def shown(value: object) -> str:
    try:
        text = f'"{value}"' if isinstance(value, str) else str(value)
    except ValueError:  # Python reads any hexadecimal number, but prints only 4,300 digits.
        return "a number of thousands of digits"
    return printable(text if len(text) <= 50 else f"{text[:50]}...")


def hint(word: str, known: Collection[str]) -> str:
    """What to write instead of a word that is not among those ``known``."""
    lowered = {each.lower(): each for each in known}
    if close := difflib.get_close_matches(word.lower(), lowered, n=1):
        return f"did you mean {lowered[close[0]]}?"
    more = ", ..." if len(known) > _MOST_HINTS else ""
    return f"known: {', '.join(list(known)[:_MOST_HINTS]) or 'none'}{more}"


class Table:
    """A TOML table at ``where``, which may hold only ``keys``."""

    def __init__(self, where: str, values: object, keys: tuple[str, ...]):
        self.where = where
        if not isinstance(values, dict):
            self.refuse(f"expected a table with {', '.join(keys)}, not {shown(values)}")
        self.values: Mapping[str, object] = values
        for key in values:
            if key not in keys:
                self.refuse(f"unknown key {shown(key)}; {hint(key, keys)}")

    def refuse(self, why: str) -> NoReturn:
        raise FutexlabError(f"{self.where}: {why}" if self.where else why)

    def required(self, key: str) -> object:
        if key not in self.values:
            self.refuse(f"{key} is missing")
        return self.values[key]

    def named(self, key: str) -> list[tuple[str, object]]:
        tables = self.values.get(key, {})
        if not isinstance(tables, dict):
            self.refuse(f"write each of the {key} as a table [{key}.NAME]")
        if len(tables) > MAX_TASKS:
            self.refuse(f"there are {len(tables):,} {key}, and the limit is {MAX_TASKS:,}")
        for name in tables:
            self.check_name(key, name)
        return list(tables.items())

    def check_name(self, key: str, name: str) -> None:
        if not 0 < len(name) <= _MAX_NAME or not name.isprintable() or name != name.strip():
            self.refuse(
                f"{key}: the name {shown(name)} must be 1 to {_MAX_NAME} printable "
                "characters, with no space at either end"
            )

    def check_format(self) -> None:
        if self.values.get("format", FORMAT) != FORMAT:
            self.refuse(f"this version reads format {FORMAT}, not {shown(self.values['format'])}")

    def whole(self, key: str, least: int, most: int, *, default: int | None = None) -> int:
        value = self.required(key) if default is None else self.values.get(key, default)
        if type(value) is not int or not least <= value <= most:
            self.refuse(
                f"{key} must be a whole number from {least} to {most:,}, not {shown(value)}"
            )
        return value

    def priority(self) -> int:
        return self.whole("priority", 1, MAX_PRIORITY)

    def period_and_deadline(self) -> tuple[int, int]:
        period = self.time("period_ms", positive=True)
        deadline = self.time("deadline_ms", default=period, positive=True)
        if deadline > period:
            self.refuse(
                f"the analysis needs deadline_ms to be at most the period, {ms_text(period)}"
            )
        return period, deadline

    def tick(self) -> tuple[int, int]:
        """Its cost and its period. No period is assumed for a tick that costs something."""
        tick = self.time("tick_ms", default=0)
        period = None if tick else Overheads().tick_period
        return tick, self.time("tick_period_ms", default=period, positive=True)

    def time(self, key: str, *, default: int | None = None, positive: bool = False) -> int:
        if default is not None and key not in self.values:
            return default
        value = self.required(key)
        if isinstance(value, bool) or not isinstance(value, int | Decimal):
            self.refuse(f"{key} must be a number of milliseconds such as 4.5, not {shown(value)}")
        ms = Decimal(value)
        if not ms.is_finite() or not 0 <= ms <= MAX_MS or (positive and not ms):
            least = "above 0" if positive else "at least 0"
            self.refuse(f"{key} must be {least} and at most {MAX_MS:,}, not {shown(value)}")
        if ms != round(ms, 6):
            self.refuse(f"{key} = {shown(value)} is finer than a nanosecond; use six decimals")
        return int(ms * MS)
