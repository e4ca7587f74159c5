"""Reads a task set from TOML. Every refusal names the entry at fault."""

from __future__ import annotations

import difflib
import tomllib
from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from typing import NoReturn

from futexlab.errors import FutexlabError
from futexlab.rta.model import MS, Call, Client, Overheads, Server, TaskSet, ms_text
from futexlab.support.terminal import printable
from futexlab.support.text import decode

FORMAT = 1
MAX_PRIORITY = 97
MAX_TASKS = 2_000
"""Of clients, and of servers. The result has a term for each pair of clients."""
_MAX_MS = 3_600_000
_MAX_NAME = 40
_MAX_BYTES = 1 << 20


def read_taskset(path: Path) -> TaskSet:
    try:
        with path.open("rb") as file:
            return parse_taskset(_decoded(file.read(_MAX_BYTES + 1)))
    except OSError as error:
        raise FutexlabError(f"{path}: {error.strerror}") from error
    except FutexlabError as error:
        raise FutexlabError(f"{path}: {error}") from error


def parse_taskset(text: str) -> TaskSet:
    top = _Table("", _load(text), ("format", "clients", "servers", "overheads"))
    if top.values.get("format", FORMAT) != FORMAT:
        top.refuse(f"this version reads format {FORMAT}, not {_shown(top.values['format'])}")

    servers = {name: _server(name, values) for name, values in top.named("servers")}
    clients = tuple(_client(name, values, servers) for name, values in top.named("clients"))
    if not clients:
        top.refuse("there is no client: add a table such as [clients.NAME]")
    for client in clients:
        if client.name in servers:
            top.refuse(f"{client.name} is both a client and a server; servers make no calls")
    return TaskSet(clients, tuple(servers.values()), _overheads(top.values.get("overheads", {})))


def _decoded(data: bytes) -> str:
    if len(data) > _MAX_BYTES:
        raise FutexlabError("over 1 MiB is too large for a task set")
    return decode(data)


def _load(text: str) -> object:
    # Text pasted from a web page has no-break spaces, which no error message could show.
    text = text.replace("\N{NO-BREAK SPACE}", " ").replace("\r\n", "\n").replace("\r", "\n")
    try:
        # Decimal, because 0.1 ms must be exactly 100,000 ns.
        return tomllib.loads(text, parse_float=Decimal)
    except (ValueError, ArithmeticError, RecursionError) as error:
        raise FutexlabError(f"not valid TOML: {printable(str(error))}") from error


def _shown(value: object) -> str:
    text = f'"{value}"' if isinstance(value, str) else str(value)
    return printable(text if len(text) <= 50 else f"{text[:50]}...")


class _Table:
    """A TOML table at ``where``, which may hold only ``keys``."""

    def __init__(self, where: str, values: object, keys: tuple[str, ...]):
        self.where = where
        if not isinstance(values, dict):
            self.refuse(f"expected a table with {', '.join(keys)}, not {_shown(values)}")
        self.values: Mapping[str, object] = values
        for key in values:
            if key not in keys:
                close = difflib.get_close_matches(key.lower(), keys, n=1)
                hint = f"did you mean {close[0]}?" if close else f"known: {', '.join(keys)}"
                self.refuse(f"unknown key {_shown(key)}; {hint}")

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
            if not 0 < len(name) <= _MAX_NAME or not name.isprintable() or name != name.strip():
                self.refuse(
                    f"{key}: the name {_shown(name)} must be 1 to {_MAX_NAME} printable "
                    "characters, with no space at either end"
                )
        return list(tables.items())

    def priority(self) -> int:
        value = self.required("priority")
        if type(value) is not int or not 1 <= value <= MAX_PRIORITY:
            self.refuse(
                f"priority must be a whole number from 1 to {MAX_PRIORITY}, not {_shown(value)}"
            )
        return value

    def time(self, key: str, *, default: int | None = None, positive: bool = False) -> int:
        if default is not None and key not in self.values:
            return default
        value = self.required(key)
        if isinstance(value, bool) or not isinstance(value, int | Decimal):
            self.refuse(f"{key} must be a number of milliseconds such as 4.5, not {_shown(value)}")
        ms = Decimal(value)
        if not ms.is_finite() or not 0 <= ms <= _MAX_MS or (positive and not ms):
            least = "above 0" if positive else "at least 0"
            self.refuse(f"{key} must be {least} and at most {_MAX_MS:,}, not {_shown(value)}")
        if ms != round(ms, 6):
            self.refuse(f"{key} = {_shown(value)} is finer than a nanosecond; use six decimals")
        return int(ms * MS)


def _server(name: str, values: object) -> Server:
    return Server(name, _Table(f"servers.{name}", values, ("priority",)).priority())


def _client(name: str, values: object, servers: Mapping[str, Server]) -> Client:
    keys = ("priority", "period_ms", "compute_ms", "calls", "deadline_ms", "offset_ms")
    table = _Table(f"clients.{name}", values, keys)
    priority = table.priority()
    period = table.time("period_ms", positive=True)
    deadline = table.time("deadline_ms", default=period, positive=True)
    if deadline > period:
        table.refuse(f"the analysis needs deadline_ms to be at most the period, {ms_text(period)}")

    listed = table.values.get("calls", [])
    if not isinstance(listed, list):
        table.refuse('calls must be a list such as [{ server = "NAME", time_ms = 4.5 }]')
    calls = tuple(
        _call(f"{table.where}, call {number}", call, priority, servers)
        for number, call in enumerate(listed, 1)
    )
    compute, offset = table.time("compute_ms"), table.time("offset_ms", default=0)
    return Client(name, priority, period, deadline, compute, calls, offset)


def _call(where: str, values: object, priority: int, servers: Mapping[str, Server]) -> Call:
    table = _Table(where, values, ("server", "time_ms"))
    name = table.required("server")
    if not isinstance(name, str) or name not in servers:
        table.refuse(f"there is no server {_shown(name)}; servers: {', '.join(servers) or 'none'}")
    if servers[name].priority >= priority:
        table.refuse(
            f"the analysis needs {name}'s priority, {servers[name].priority}, to be below "
            f"its client's, {priority} (a larger number is more urgent)"
        )
    return Call(name, table.time("time_ms"))


def _overheads(values: object) -> Overheads:
    table = _Table("overheads", values, ("release_ms", "call_ms", "tick_ms", "tick_period_ms"))
    tick = table.time("tick_ms", default=0)
    # No period is assumed for a tick that costs something.
    period = None if tick else Overheads().tick_period
    return Overheads(
        release=table.time("release_ms", default=0),
        call=table.time("call_ms", default=0),
        tick=tick,
        tick_period=table.time("tick_period_ms", default=period, positive=True),
    )
