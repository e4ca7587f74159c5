"""Reads a task set of either kind: clients and servers, or tasks and locks."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.rta.locking.model import System
from futexlab.rta.locking.reading import system_of
from futexlab.rta.locking.rt_app import parse_rt_app
from futexlab.rta.model import Call, Client, Overheads, Server, TaskSet
from futexlab.rta.table import Table, load, shown
from futexlab.support.text import decode

_MAX_BYTES = 1 << 20


def read_taskset(path: Path) -> TaskSet | System:
    """The content decides which it is, whatever the file's name."""
    try:
        with path.open("rb") as file:
            return _either(_decoded(file.read(_MAX_BYTES + 1)))
    except OSError as error:
        raise FutexlabError(f"{path}: {error.strerror}") from error
    except FutexlabError as error:
        raise FutexlabError(f"{path}: {error}") from error


def parse_taskset(text: str) -> TaskSet:
    """Clients and servers only."""
    return _taskset_of(load(text))


def _either(text: str) -> TaskSet | System:
    if text.lstrip().startswith(("{", "/*", "//")):  # No TOML begins so.
        return parse_rt_app(text)
    values = load(text)
    locking = [key for key in ("tasks", "locks") if key in values]
    calling = [key for key in ("clients", "servers") if key in values]
    if locking and calling:
        raise FutexlabError(
            f"there are both {locking[0]} and {calling[0]}; a file has either tasks and locks, "
            "or clients and servers"
        )
    if not locking and not calling:
        top = Table("", values, ("format", "tasks", "locks", "clients", "servers", "overheads"))
        top.check_format()
        top.refuse("there is no client or task: add a table such as [clients.NAME] or [tasks.NAME]")
    return system_of(values) if locking else _taskset_of(values)


def _taskset_of(document: object) -> TaskSet:
    top = Table("", document, ("format", "clients", "servers", "overheads"))
    top.check_format()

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


def _server(name: str, values: object) -> Server:
    return Server(name, Table(f"servers.{name}", values, ("priority",)).priority())


def _client(name: str, values: object, servers: Mapping[str, Server]) -> Client:
    keys = ("priority", "period_ms", "compute_ms", "calls", "deadline_ms", "offset_ms")
    table = Table(f"clients.{name}", values, keys)
    priority = table.priority()
    period, deadline = table.period_and_deadline()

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
    table = Table(where, values, ("server", "time_ms"))
    name = table.required("server")
    if not isinstance(name, str) or name not in servers:
        table.refuse(f"there is no server {shown(name)}; servers: {', '.join(servers) or 'none'}")
    if servers[name].priority >= priority:
        table.refuse(
            f"the analysis needs {name}'s priority, {servers[name].priority}, to be below "
            f"its client's, {priority} (a larger number is more urgent)"
        )
    return Call(name, table.time("time_ms"))


def _overheads(values: object) -> Overheads:
    table = Table("overheads", values, ("release_ms", "call_ms", "tick_ms", "tick_period_ms"))
    tick, tick_period = table.tick()
    return Overheads(
        release=table.time("release_ms", default=0),
        call=table.time("call_ms", default=0),
        tick=tick,
        tick_period=tick_period,
    )
