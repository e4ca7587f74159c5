"""The papers' claims across a rack's boards."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from futexlab.experiments.bands import short
from futexlab.experiments.uprio import processors
from futexlab.experiments.uprio.published import PAPER
from futexlab.model.catalogue import Catalogue
from futexlab.model.findings import Cell, Claim, Number, Table
from futexlab.model.numbers import UNKNOWN
from futexlab.report.page import ReportFolder, ShownTable
from futexlab.report.sections import published_origin
from futexlab.report.tables import Origin
from futexlab.report.verdicts import citation
from futexlab.results.normalise import Run
from futexlab.results.view import ExperimentResults

Document = Mapping[str, Any]
"""A board's ``claims.json``."""


@dataclass(frozen=True)
class AcrossProcessors:
    paper: str
    claim: Claim
    tables: list[ShownTable]


def across_processors(
    runs: Mapping[str, Run], catalogue: Catalogue, page: ReportFolder, origin: Origin
) -> AcrossProcessors | None:
    """``None`` unless several boards ran the experiment."""
    every = {n: ExperimentResults(run, processors.EXPERIMENT, catalogue) for n, run in runs.items()}
    boards = {name: results for name, results in every.items() if results.variants}
    if len(boards) < 2:
        return None
    ours, theirs = processors.tables(boards)
    shown = [
        page.add_table("processors", ours, origin),
        page.add_table("processors", theirs, published_origin(PAPER)),
    ]
    return AcrossProcessors(citation(PAPER), processors.judged(boards), shown)


def read_claims(report_index: Path) -> Document:
    document: Document = json.loads(report_index.with_name("claims.json").read_bytes())
    return document


def by_paper(boards: Mapping[str, Document], judged: Claim | None) -> dict[str, list[Table]]:
    """Each paper's verdicts and values, but for the claim that all boards decide together."""
    names = {p["paper"]: p["name"] for document in boards.values() for p in document["papers"]}
    found: dict[str, dict[tuple[str, str], dict[str, Any]]] = {}
    for board, document in boards.items():
        for claim in document["claims"]:
            if not judged or (claim["paper"], claim["key"]) != (PAPER.key, judged.key):
                claims = found.setdefault(claim["paper"], {})
                claims.setdefault((claim["experiment"], claim["key"]), {})[board] = claim
    return {names[key]: _tables(str(key), list(boards), each) for key, each in found.items()}


def _tables(
    paper: str, boards: list[str], claims: Mapping[tuple[str, str], Mapping[str, Any]]
) -> list[Table]:
    verdicts: list[list[Cell]] = []
    values: dict[tuple[str, str, str], dict[str, Any]] = {}
    for (experiment, key), on in claims.items():
        where = next(iter(on.values()))["where"]
        verdicts.append([key, where, *(on[b]["verdict"] if b in on else UNKNOWN for b in boards)])
        for board, claim in on.items():
            for value in claim["values"]:
                values.setdefault((experiment, key, value["name"]), {})[board] = value
    rows: list[list[Cell]] = [
        [
            key,
            name,
            _number(next(iter(on.values()))["published"]),
            *(_number(on[board]["ours"] if board in on else None) for board in boards),
            ", ".join(dict.fromkeys(_unit(on, board) for board in on)),
        ]
        for (_, key, name), on in values.items()
    ]
    columns = ("claim", "figure", "published", *boards, "ours in")
    return [
        Table(f"{paper}-verdicts", "Verdicts", "", ("claim", "where", *boards), verdicts),
        Table(f"{paper}-values", "The paper's values beside ours", "", columns, rows, detail=True),
    ]


def _number(value: float | None) -> Number:
    return Number(value, len(short(value).partition(".")[2]))


def _unit(on: Mapping[str, Any], board: str) -> str:
    """With the board's name, where the boards differ in it."""
    units = {n: f"{'ratio of ' if v['is_ratio'] else ''}{v['measured_in']}" for n, v in on.items()}
    return units[board] if len(set(units.values())) == 1 else f"{board}: {units[board]}"
