"""The analysis, term by term, for people and for programs."""

from __future__ import annotations

from collections.abc import Sequence

from futexlab.model.numbers import UNKNOWN, exact
from futexlab.rta.analysis import Response
from futexlab.rta.model import MS, TaskSet, ms_text
from futexlab.support.terminal import aligned

_NUMBERS = ("priority", "deadline", "own", "blocking", "interference", "overhead", "bound")


def as_text(taskset: TaskSet, responses: Sequence[Response]) -> str:
    with_overhead = any(response.overhead for response in responses)
    rows = [_row(response, with_overhead) for response in responses]
    parts = [
        "Times are in ms.\n" + aligned(("client", *_NUMBERS, "verdict"), rows, right=_NUMBERS),
        *(_terms(response) for response in responses),
        _verdict(taskset, responses),
    ]
    return "\n\n".join(parts)


def as_json(taskset: TaskSet, responses: Sequence[Response]) -> dict[str, object]:
    return {
        "format": 1,
        "schedulable": all(response.bound is not None for response in responses),
        "utilisation": exact(taskset.utilisation),
        "clients": [_object(response) for response in responses],
    }


def _ms(ns: int | None) -> float | None:
    return None if ns is None else ns / MS


def _object(response: Response) -> dict[str, object]:
    client = response.client
    return {
        "name": client.name,
        "priority": client.priority,
        "deadline_ms": _ms(client.deadline),
        "bound_ms": _ms(response.bound),
        "own_ms": _ms(client.demand),
        "blocking_ms": _ms(response.blocking),
        "interference_ms": _ms(response.interference),
        "overhead_ms": _ms(response.overhead),
        "blockers": [
            {"client": b.client, "server": b.call.server, "time_ms": _ms(b.call.time)}
            for b in response.blockers
        ],
        "preemptions": [
            {"client": p.client, "jobs": p.jobs, "each_ms": _ms(p.each)}
            for p in response.preemptions
        ],
    }


def _row(response: Response, with_overhead: bool) -> list[str]:
    client = response.client
    times = (client.deadline, client.demand, response.blocking, response.interference)
    return [
        client.name,
        str(client.priority),
        *map(ms_text, times),
        ms_text(response.overhead) if with_overhead else "",
        UNKNOWN if response.bound is None else ms_text(response.bound),
        "may miss" if response.bound is None else "meets",
    ]


def _terms(response: Response) -> str:
    client = response.client
    terms = {
        "own": [
            f"{ms_text(client.compute)} computing",
            *(f"{ms_text(call.time)} in {call.server}" for call in client.calls),
        ],
        "blocking": [
            f"{ms_text(b.call.time)} for {b.client} in {b.call.server}" for b in response.blockers
        ],
        "interference": [
            f"{p.jobs} x {ms_text(p.each)} for {p.client}" for p in response.preemptions
        ],
        "overhead": [ms_text(response.overhead)] if response.overhead else [],
    }
    heading = f"{client.name}: {ms_text(response.total)} ms"
    if response.bound is None:
        heading += f" when the iteration passed its deadline of {ms_text(client.deadline)} ms"
    lines = [f"  {name:<13} {' + '.join(parts)}" for name, parts in terms.items() if parts]
    return "\n".join([heading, *lines])


def _verdict(taskset: TaskSet, responses: Sequence[Response]) -> str:
    load = f"The clients and their calls need {taskset.utilisation:.1%} of the CPU."
    late = [response.client.name for response in responses if response.bound is None]
    if late:
        return f"Not schedulable: a deadline may be missed by {', '.join(late)}. {load}"
    return f"Schedulable: every client meets its deadline. {load}"
