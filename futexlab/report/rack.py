"""The page that compares a rack's boards. Each board's own report lies below it."""

from __future__ import annotations

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.findings import Cell, Number, Table
from futexlab.model.series import SeriesKey
from futexlab.model.summary import SummaryRow, natural_order, summarise
from futexlab.report import rack_claims
from futexlab.report.page import report_folder
from futexlab.report.run import ReportError, write_board_report
from futexlab.report.tables import Origin
from futexlab.results.folder import BOARDS
from futexlab.results.manifest import Manifest
from futexlab.results.normalise import has_samples, open_run
from futexlab.results.rack import BoardState, RackFolder

_STATISTICS = {"p50": "Median", "p99": "99th percentile", "max": "Maximum", "mean": "Mean"}
_NOTE = (
    "A percentage is the change against the first board of its row. It is no verdict: "
    "`futexlab compare` judges two boards by their repetitions."
)
_LONG_TABLE = 40

Rows = dict[tuple[SeriesKey, str], SummaryRow]


@dataclass(frozen=True)
class _Board:
    state: BoardState
    manifest: Manifest
    rows: Rows
    complete: bool

    @property
    def status(self) -> str:
        if self.complete:
            return "complete"
        done = all(experiment.complete for experiment in self.manifest.experiments)
        return "recovered" if done and self.state.incidents else "failed"


def write_rack_report(run_dir: Path, reports_dir: Path, catalogue: Catalogue) -> Path:
    """What is missing raises ``ReportError`` once the rest is written."""
    folder = RackFolder.open(run_dir)
    rack = folder.manifest()
    destination = reports_dir / folder.name
    if (destination / "index.html").exists():
        _require_samples(folder, rack.boards, destination)
    boards, runs, claims, problems = {}, {}, {}, []
    for name, state in rack.boards.items():
        try:
            run = runs[name] = open_run(folder.board(name).path)
            rows = (summarise(series)[0] for series in run.store.series())
            by_key = {(row.key, row.unit): row for row in rows}
            boards[name] = _Board(state, run.manifest, by_key, run.complete)
            index = write_board_report(run.folder.path, destination / BOARDS, catalogue)
            claims[name] = rack_claims.read_claims(index)
        except ReportError as error:
            problems.append(f"{name}: {error}")
            claims[name] = rack_claims.read_claims(error.index)
        except FutexlabError as error:
            problems.append(f"{name}: {error}")
    origin = _origin(boards, rack.complete and not problems)
    with report_folder(destination) as page:
        shutil.copyfile(folder.manifest_path, page.path / folder.manifest_path.name)
        across = rack_claims.across_processors(runs, catalogue, page, origin)
        papers = rack_claims.by_paper(claims, across.claim if across else None)
        page.write_page(
            "rack.html",
            rack=rack,
            boards=boards,
            problems=problems,
            overview=page.add_table("rack", _overview(boards), origin),
            setup=page.add_table("rack", _setup(boards), origin),
            interrupts=page.add_table("rack", _interrupts(boards), origin),
            across=across,
            papers={
                paper: [page.add_table("claims", table, origin) for table in tables]
                for paper, tables in papers.items()
            },
            experiments={
                experiment: [page.add_table(experiment, table, origin) for table in tables]
                for experiment, tables in _comparisons(boards).items()
            },
        )
    if problems:
        raise ReportError(problems, destination / "index.html")
    return destination / "index.html"


def _require_samples(folder: RackFolder, names: Iterable[str], destination: Path) -> None:
    """The report of a pruned run has more than a new one would."""
    kept = [folder.board(name) for name in names if folder.board(name).manifest_path.exists()]
    if gone := [board.name for board in kept if not has_samples(board)]:
        raise FutexlabError(
            f"the samples of {', '.join(gone)} are gone, so the report in {destination} stays as "
            "it is. --reports writes one of the other boards elsewhere."
        )


def _origin(boards: Mapping[str, _Board], complete: bool) -> Origin:
    origins = {name: Origin.of(board.manifest) for name, board in boards.items()}
    return Origin(
        ", ".join(f"{name}: {origin.board}" for name, origin in origins.items()),
        ", ".join(dict.fromkeys(origin.kernel for origin in origins.values())),
        "" if complete else "INCOMPLETE RUN",
    )


def _overview(boards: Mapping[str, _Board]) -> Table:
    rows: list[list[Cell]] = []
    for name, board in boards.items():
        seen = [boot.conditions for boot in board.manifest.boots if boot.conditions]
        heat = [c.max_celsius for c in seen if c.max_celsius is not None]
        throttled = [c.throttled for c in seen]
        rates = [c.min_counter_khz for c in seen if c.min_counter_khz]
        origin = Origin.of(board.manifest)
        rows.append(
            [
                *(name, board.status, origin.board, origin.kernel, board.state.build_id),
                Number(sum(boot.complete for boot in board.manifest.boots)),
                Number(max(heat, default=None), 1),
                "yes" if any(throttled) else "no" if set(throttled) == {False} else "unknown",
                Number(min(rates, default=0) / 1000 or None),
            ]
        )
    columns = ("name", "verdict", "type", "kernel", "build", "plans done", "max °C", "throttled")
    note = "A plan is one repetition of one experiment, or some minutes of it in the paper profile."
    return Table("boards", "Boards", "", (*columns, "least counter MHz"), rows, note)


def _interrupts(boards: Mapping[str, _Board]) -> Table:
    counts: dict[str, dict[str, Counter[int]]] = defaultdict(lambda: defaultdict(Counter))
    for name, board in boards.items():
        for boot in board.manifest.boots:
            if boot.conditions and boot.conditions.interrupts:
                counts[boot.experiment][name].update(boot.conditions.interrupts)

    def told(by_cpu: Counter[int]) -> str:
        came = [f"{count:,} on CPU {cpu}" for cpu, count in sorted(by_cpu.items()) if count]
        return ", ".join(came) or ("none" if by_cpu else "unknown")

    rows: list[list[Cell]] = [
        [experiment, *(told(own[name]) for name in boards)] for experiment, own in counts.items()
    ]
    note = (
        "Over all jobs and repetitions, on the CPUs that the jobs could use. Timers are left out. "
        "Most jobs keep to the first CPUs, and a spare CPU takes the interrupts off all of them."
    )
    return Table("interrupts", "Interrupts of devices", "", ("experiment", *boards), rows, note)


def _setup(boards: Mapping[str, _Board]) -> Table:
    setups = [board.manifest.setup for board in boards.values()]
    names = dict.fromkeys(name for setup in setups for name in setup if name != "inventory_name")
    rows = [[name, *(setup.get(name, "unknown") for setup in setups)] for name in names]
    return Table("setup", "Set-up, as read back on each board", "", ("setting", *boards), rows)


def _comparisons(boards: Mapping[str, _Board]) -> dict[str, list[Table]]:
    """A row has one unit, so instructions are never set against cycles."""
    keys: dict[str, list[tuple[SeriesKey, str]]] = defaultdict(list)
    for key, unit in dict.fromkeys(entry for board in boards.values() for entry in board.rows):
        keys[key.experiment].append((key, unit))
    columns = ("variant", "case", "metric", "unit", *boards)
    tables: dict[str, list[Table]] = defaultdict(list)
    for experiment, entries in keys.items():
        entries.sort(key=lambda entry: [natural_order(part) for part in (*entry[0], entry[1])])
        for statistic, title in _STATISTICS.items():
            rows: list[list[Cell]] = []
            for key, unit in entries:
                found = [board.rows.get((key, unit)) for board in boards.values()]
                values = [row.figures[statistic] if row else None for row in found]
                if any(value is not None for value in values):
                    rows.append([*key[1:], unit, *_against_first(values)])
            if rows:
                folded = bool(tables[experiment]) or len(rows) > _LONG_TABLE
                table = Table(statistic, title, "", columns, rows, _NOTE, detail=folded)
                tables[experiment].append(table)
    return tables


def _against_first(values: list[float | None]) -> list[Number]:
    first, base = next((i, value) for i, value in enumerate(values) if value is not None)
    digits = 0 if all(value is None or value == round(value) for value in values) else 1
    return [
        Number(
            value, digits, value / base - 1 if value is not None and base and i > first else None
        )
        for i, value in enumerate(values)
    ]
