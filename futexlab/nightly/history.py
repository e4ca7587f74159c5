"""The history page, and for each board a page with the trend of every series."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from futexlab.model.findings import Cell, Number, Table
from futexlab.model.numbers import digits_for, percent
from futexlab.model.series import SeriesKey
from futexlab.model.summary import natural_order
from futexlab.nightly import charts, messages, trends
from futexlab.nightly.charts import BoardTrends
from futexlab.nightly.folder import NightlyFolder, file_name
from futexlab.nightly.state import Board, Night, Result, State
from futexlab.nightly.trends import Measure
from futexlab.report.page import PendingFigure, report_folder
from futexlab.report.tables import Origin

NIGHTS_SHOWN = 90
_MOST_WORSE = 12
_TONES = {"good": "good", "inconclusive": "open", "regression": "bad", "failure": "open"}
_COMMON = {"messages": messages, "tones": _TONES}


@dataclass(frozen=True)
class _Section:
    name: str
    anchor: str
    board: Board | None
    night: Night
    """The latest in which the board took part."""
    result: Result
    worse: Table
    figure: PendingFigure | None


def write_history(folder: NightlyFolder, state: State) -> Path:
    nights = state.nights[-NIGHTS_SHOWN:]
    names = sorted({name for night in nights for name in night.boards}, key=natural_order)
    with report_folder(folder.path) as report:
        sections = []
        for name in names:
            night, result = state.results_of(name)[-1]
            shown = _trends(folder, state, nights, name)
            origins = (r.origin for _, r in reversed(state.results_of(name)) if r.origin)
            origin = Origin(f"{name}, last seen as {next(origins, 'nothing')}")
            _write_board_page(folder, state, name, shown, origin)
            figure = charts.figure(file_name(name), shown)
            pending = report.plan_figure("trends", figure, origin) if figure else None
            worse, board = _worse_table(state, night, name), state.boards.get(name)
            sections.append(_Section(name, file_name(name), board, night, result, worse, pending))
        with report.drawing():
            figures = {s.name: s.figure.finish() for s in sections if s.figure}
        report.write_page(
            "history.html",
            state=state,
            nights=nights[::-1],
            sections=sections,
            figures=figures,
            logs={n.name: folder.relative(folder.log(n)) for n in nights if folder.log(n).exists()},
            **_COMMON,
        )
    return folder.page


def _trends(folder: NightlyFolder, state: State, nights: list[Night], name: str) -> BoardTrends:
    flagged: dict[tuple[object, ...], set[int]] = defaultdict(set)
    for place, night in enumerate(nights):
        for verdicts in night.boards.get(name, Result()).verdicts:
            for worse in verdicts.worse:
                flagged[worse.series, worse.statistic].add(place)
    baseline: dict[Measure, float] = {}
    if board := state.boards.get(name):
        sources = [(board.baseline, None), *((a.reference, a.series) for a in board.accepted)]
        for reference, keys in sources:
            for measure, points in trends.read([folder.path / reference.run]).items():
                if keys is None or measure.series in keys:
                    baseline[measure] = points[0].value
    runs = [night.boards.get(name, Result()).run for night in nights]
    found = trends.read([folder.path / run if run else None for run in runs])
    return BoardTrends(nights, found, flagged, baseline)


def _worse_table(state: State, night: Night, name: str) -> Table:
    rows: list[list[Cell]] = [
        [
            str(worse.series),
            worse.statistic.replace("p999", "p99.9"),
            worse.unit,
            " and ".join(verdicts.roles),
            *(Number(value, digits_for(value)) for value in (worse.base, worse.new)),
            percent(worse.change),
            messages.first_flagged(state, night, name, worse).name,
        ]
        for verdicts in night.boards[name].verdicts
        for worse in verdicts.worse[:_MOST_WORSE]
    ]
    columns = ("series", "statistic", "unit", "against", "then", "now", "change", "worse since")
    return Table("worse", "The largest changes for the worse", "", columns, rows)


def _write_board_page(
    folder: NightlyFolder, state: State, name: str, shown: BoardTrends, origin: Origin
) -> None:
    experiments: dict[str, dict[tuple[SeriesKey, str], list[Measure]]] = defaultdict(dict)
    for measure in sorted(shown.trends, key=lambda measure: natural_order(str(measure.series))):
        rows = experiments[measure.series.experiment]
        rows.setdefault((measure.series, measure.unit), []).append(measure)
    with report_folder(folder.path / "boards" / file_name(name)) as report:
        report.write_page(
            "history_board.html",
            name=name,
            origin=origin,
            shown=shown,
            experiments=experiments,
            results=state.results_of(name)[::-1],
            sparkline=charts.sparkline,
            **_COMMON,
        )
