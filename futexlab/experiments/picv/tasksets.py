"""The task sets that client-server runs: the paper's, a user's and random ones."""

from __future__ import annotations

import itertools
import random
from dataclasses import replace
from functools import cache
from importlib import resources
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.rta.analysis import analyse
from futexlab.rta.model import MS, Call, Client, Overheads, Server, TaskSet
from futexlab.rta.reader import parse_taskset, read_taskset

_MAX_TASKS = 64
_MAX_CALLS = 256
_PERIODS = range(MS // 2, 10_000 * MS + 1)
_MAX_UTILISATION = 4

# Random sets leave this much room, so that they still have bounds with a board's overheads.
_ROOM = Overheads(release=MS // 20, call=MS // 10, tick=MS // 20)


@cache
def paper_taskset() -> TaskSet:
    return parse_taskset(resources.files("futexlab.rta").joinpath("example.toml").read_text())


def runnable_taskset(path: str) -> TaskSet:
    """A user's file, if a board can run it in reasonable time. Else ``ValueError``."""
    try:
        taskset = read_taskset(Path(path).expanduser())
        if not isinstance(taskset, TaskSet):
            raise ValueError(
                f"{path} has tasks and locks, not clients and servers; "
                "run it with `futexlab rta --run`"
            )
        analyse(taskset)
    except FutexlabError as error:
        raise ValueError(str(error)) from error

    calls = [len(client.calls) for client in taskset.clients]
    if max(len(taskset.clients), len(taskset.servers), *calls) > _MAX_TASKS:
        raise ValueError(f"a run takes at most {_MAX_TASKS} clients, servers, and calls a client")
    if sum(calls) > _MAX_CALLS:
        raise ValueError(f"a run takes at most {_MAX_CALLS} calls in all")
    for client in taskset.clients:
        if client.period not in _PERIODS or client.offset > _PERIODS[-1]:
            raise ValueError(
                f"clients.{client.name}: a run needs a period from 0.5 ms to 10 s, and an "
                "offset of at most 10 s"
            )
    if taskset.utilisation > _MAX_UTILISATION:
        raise ValueError(
            f"the set needs {taskset.utilisation:.0%} of the CPU; a run allows "
            f"{_MAX_UTILISATION:.0%}"
        )
    return taskset


def arguments(taskset: TaskSet) -> tuple[str, ...]:
    """The set as ``fl-client-server`` reads it."""
    numbers = {server.name: number for number, server in enumerate(taskset.servers)}
    words: list[object] = ["--servers", len(taskset.servers), "--clients", len(taskset.clients)]
    for server in taskset.servers:
        words += ["--name", server.name, "--priority", server.priority]
    for client in taskset.clients:
        words += ["--name", client.name, "--priority", client.priority, "--period", client.period]
        words += ["--deadline", client.deadline, "--offset", client.offset]
        words += ["--compute", client.compute, "--calls", len(client.calls)]
        for call in client.calls:
            words += ["--server", numbers[call.server], "--time", call.time]
    return tuple(map(str, words))


def random_taskset(rng: random.Random, *, staggered: bool) -> TaskSet:
    """A schedulable set in which some client can be blocked."""
    while True:
        taskset = _draw(rng)
        responses = analyse(replace(taskset, overheads=_ROOM))
        if all(r.bound is not None for r in responses) and any(r.blockers for r in responses):
            return _staggered(taskset) if staggered else taskset


def _draw(rng: random.Random) -> TaskSet:
    """Periods are log-uniform from 5 to 50 ms, and priorities rate-monotonic."""
    servers = tuple(Server(f"server{n}", 10 + n) for n in range(rng.randint(1, 3)))
    periods = sorted(round(50 * 10 ** rng.random()) * MS // 10 for _ in range(rng.randint(2, 6)))
    loads = _split(rng, rng.uniform(0.3, 0.8), len(periods))
    clients = []
    for number, (period, load) in enumerate(zip(periods, loads, strict=True)):
        compute, *times = map(round, _split(rng, load * period, 1 + rng.randint(0, 3)))
        calls = tuple(Call(rng.choice(servers).name, time) for time in times)
        clients.append(Client(f"client{number}", 90 - number, period, period, compute, calls))
    return TaskSet(tuple(clients), servers)


def _split(rng: random.Random, total: float, parts: int) -> list[float]:
    """Uniform among all the ways to divide ``total``."""
    cuts = [0, *sorted(rng.uniform(0, total) for _ in range(parts - 1)), total]
    return [high - low for low, high in itertools.pairwise(cuts)]


def _staggered(taskset: TaskSet) -> TaskSet:
    """Release each client just after the next less urgent one has begun its first call.

    Releasing all at once is not the worst case, because nobody is blocked then.
    """
    clients, offset = [], 0
    for client in reversed(taskset.clients):
        clients.append(replace(client, offset=offset))
        if client.calls:
            offset += client.compute + _ROOM.call
    return replace(taskset, clients=tuple(reversed(clients)))
