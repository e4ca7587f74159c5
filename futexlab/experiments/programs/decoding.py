"""The records in which ``fl-run`` hands over its diagnosis, and the names of what they number."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeVar

from futexlab.experiments.programs.symbols import Address, Symbols
from futexlab.results.bundle import Header
from futexlab.results.diagnoses import (
    Activity,
    Cause,
    Diagnosis,
    Episode,
    Group,
    Kind,
    Link,
    Place,
    Runner,
    Sight,
    Span,
    Thread,
)
from futexlab.results.records import Rows

Row = dict[str, int]
E = TypeVar("E")
_NAME_BYTES = 15
_PLACES = {"place", "wait_place", "culprit"}


def numbered(members: Iterable[E], number: int) -> E:
    return list(members)[number]


class Decoder:
    """For one job. The other methods come after its last record."""

    def __init__(self, symbols: Symbols, program: str) -> None:
        self._symbols = symbols
        self._inherited_name = program.encode()[:_NAME_BYTES].decode(errors="replace")
        self._names: dict[str, dict[int, Header]] = defaultdict(dict)
        self._tables: dict[str, list[Row]] = defaultdict(list)
        self._places: dict[int, Place] = {}

    def take_name(self, header: Header) -> None:
        self._names[header["of"]][header["number"]] = header

    def take_rows(self, rows: Rows) -> None:
        cells = rows.cells.tolist()
        self._tables[rows.table] += [dict(zip(rows.columns, row, strict=True)) for row in cells]

    def look_up_places(self) -> None:
        modules = {number: header["name"] for number, header in self._names["module"].items()}
        stacks: dict[int, list[Address]] = defaultdict(list)
        for frame in self._tables["frames"]:
            stacks[frame["place"]].append((modules.get(frame["module"], ""), frame["offset"]))
        self._places = self._symbols.places(stacks)

    def place(self, number: int) -> Place:
        return self._places.get(number, ())

    def diagnosis(self, variant: str, repetition: int) -> Diagnosis | None:
        if not self._tables["watch"]:
            return None
        watch = self._tables["watch"][0]
        return Diagnosis.model_validate(
            watch
            | {
                "variant": variant,
                "repetition": repetition,
                "sight": numbered(Sight, watch["sight"]),
                "obstacle": self._names["obstacle"][0]["name"],
                "groups": [Group.model_validate(self._named(g)) for g in self._tables["groups"]],
                "episodes": [self._episode(*each) for each in enumerate(self._tables["episodes"])],
            }
        )

    def _name(self, tid: int) -> str:
        """One that still has its process's name is better known by its function."""
        header = self._names["thread"].get(tid, {"name": "", "start": 0})
        start = self.place(header["start"])
        if (
            header["name"] in ("", self._inherited_name)
            and start
            and "+0x" not in start[0].function
        ):
            return start[0].function
        return str(header["name"] or "thread")

    def _thread(self, tid: int, priority: int) -> Thread:
        return Thread(tid=tid, name=self._name(tid), priority=priority)

    def _named(self, row: Row) -> dict[str, object]:
        kinds = {"kind": Kind, "wait_kind": Kind, "cause": Cause, "activity": Activity}
        named: dict[str, object] = dict(row)
        named |= {key: numbered(kinds[key], row[key]) for key in kinds.keys() & row}
        return named | {key: self.place(row[key]) for key in _PLACES & set(row)}

    def _episode(self, number: int, row: Row) -> Episode:
        links, runners, spans = (
            [each for each in self._tables[table] if each["episode"] == number]
            for table in ("links", "runners", "spans")
        )
        tids = {row["tid"], *(link[key] for link in links for key in ("waiter", "holder"))}
        tids |= {runner[key] for runner in runners for key in ("tid", "instead_of")}
        tids |= {span[key] for span in spans for key in ("last", "runner")}
        details = {
            "waiter": self._thread(row["tid"], row["priority"]),
            "split": {cause: row[cause] for cause in Cause},
            "links": [
                Link.model_validate(
                    self._named(link) | {"holder": self._thread(link["holder"], link["priority"])}
                )
                for link in links
            ],
            "runners": [
                Runner.model_validate(
                    self._named(each) | {"thread": self._thread(each["tid"], each["priority"])}
                )
                for each in runners
            ],
            "spans": sorted(
                (Span.model_validate(self._named(span)) for span in spans), key=lambda s: s.since
            ),
            "names": {tid: self._name(tid) for tid in sorted(tids - {0})},
        }
        return Episode.model_validate(self._named(row) | details)
