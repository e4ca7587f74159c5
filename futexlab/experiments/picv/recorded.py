"""The task sets that ``fl-client-server`` ran, rebuilt from its records alone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, fields, replace

from futexlab.results.view import ExperimentResults
from futexlab.rta.analysis import analyse
from futexlab.rta.model import Call, Client, Overheads, Server, TaskSet

Row = dict[str, int]


@dataclass(frozen=True)
class RecordedSet:
    stated: TaskSet
    """With the WCETs, and no overheads."""
    executed: TaskSet
    """With the most CPU time that each piece of work took, and the boot's worst overheads."""
    worst: Mapping[str, int]
    """The longest response time of each client that had a job."""

    def bounds(self) -> dict[str, int | None]:
        """With the overheads inside the recurrence."""
        return {response.client.name: response.bound for response in analyse(self.executed)}


def in_ms(results: ExperimentResults) -> str:
    return results.time_unit("ms")


def recorded_sets(results: ExperimentResults, variant: str, case: str) -> list[RecordedSet]:
    """``case`` is "taskset" for the paper's or the user's, or "random"."""
    clients, calls, servers = (
        _by_job(results, variant, case, table) for table in ("clients", "calls", "servers")
    )
    names = _names(results, variant) if case == "taskset" else {}
    overheads = _worst_overheads(results, variant)

    found = []
    for job, rows in clients.items():
        stated, executed = (
            _taskset(rows, calls[job], servers[job], names, column) for column in ("wcet", "took")
        )
        pairs = zip(stated.clients, rows, strict=True)
        worst = {client.name: row["worst"] for client, row in pairs if row["jobs"]}
        found.append(RecordedSet(stated, replace(executed, overheads=overheads[job[0]]), worst))
    return found


def _by_job(
    results: ExperimentResults, variant: str, case: str, table: str
) -> dict[tuple[int, int], list[Row]]:
    grouped = defaultdict(list)
    for record in results.rows(variant, case, table).to_dict("records"):
        row = {str(column): int(value) for column, value in record.items()}
        if "work" in row:
            # Older runs lack the column, and a client without jobs has 0 in it.
            row["took"] = max(row["work"], row.get("took", 0))
        grouped[row["run"], row["job"]].append(row)
    return grouped


def _names(results: ExperimentResults, variant: str) -> dict[tuple[str, int], str]:
    return {
        (kind, int(results.rows(variant, case, kind)["number"].iloc[0])): case
        for case in results.cases(variant)
        for kind in ("client", "server")
        if kind in results.tables(variant, case)
    }


def _worst_overheads(results: ExperimentResults, variant: str) -> dict[int, Overheads]:
    """By repetition. One job takes few samples, so all of a boot's jobs count."""
    worst: dict[int, Overheads] = {}
    for case in ("taskset", "random"):
        for (run, _), (row,) in _by_job(results, variant, case, "overheads").items():
            seen = Overheads(*(row[field.name] for field in fields(Overheads)))
            worst[run] = Overheads(*map(max, astuple(seen), astuple(worst.get(run, seen))))
    return worst


def _taskset(
    clients: Sequence[Row],
    calls: Sequence[Row],
    servers: Sequence[Row],
    names: Mapping[tuple[str, int], str],
    column: str,
) -> TaskSet:
    def name(kind: str, row: Row) -> str:
        return names.get((kind, row[kind]), f"{kind}{row[kind]}")

    def client(row: Row) -> Client:
        own = (Call(name("server", c), c[column]) for c in calls if c["client"] == row["client"])
        timing = (row["priority"], row["period"], row["deadline"], row[column])
        return Client(name("client", row), *timing, tuple(own), row["offset"])

    return TaskSet(
        tuple(map(client, clients)),
        tuple(Server(name("server", row), row["priority"]) for row in servers),
    )
