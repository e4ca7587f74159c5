"""Figures whose last good run stays behind, because no later night has vouched for them.

A night on which a statistic is inconclusive may hide a regression in it. Were that night its
next reference, the regression would never show.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from futexlab.comparison.result import Comparison
from futexlab.comparison.statistics import LEAST_REPETITIONS, Outcome
from futexlab.comparison.verdicts import Pair
from futexlab.errors import FutexlabError
from futexlab.model.series import SeriesKey
from futexlab.nightly.folder import NightlyFolder
from futexlab.nightly.state import Board, Held, Reference, Result

FILE = "held.json"
_LIST = TypeAdapter(list[Held])


def left_behind(board: Board, comparison: Comparison, vanished: list[SeriesKey]) -> list[Held]:
    """What the board would hold if this night became its last good run."""
    earlier = {figure: entry.reference for entry in board.held for figure in entry.figures}
    references: dict[str, Reference] = {}
    figures = defaultdict(list)
    for figure in _unvouched(comparison, set(vanished)):
        reference = earlier.get(figure, board.last_good)
        references[reference.run] = reference
        figures[reference.run].append(figure)
    return [Held(reference=references[run], figures=figures[run]) for run in sorted(references)]


def write(path: Path, held: list[Held]) -> None:
    """Beside the night's comparison: in ``state.json`` these lists would pile up."""
    path.write_bytes(_LIST.dump_json(held) + b"\n")


def move_on(folder: NightlyFolder, board: Board, result: Result, reference: Reference) -> None:
    """Make the result's run the last good one, for all figures but those that it left behind."""
    held: list[Held] = []
    for path in (folder.path / v.held for v in result.verdicts if v.held):
        try:
            held += _LIST.validate_json(path.read_bytes())
        except (OSError, ValidationError) as error:
            raise FutexlabError(f"{path} is missing or damaged") from error
    board.last_good, board.held = reference, held


def _unvouched(comparison: Comparison, vanished: set[SeriesKey]) -> Iterator[tuple[SeriesKey, str]]:
    for judged in comparison.judged:
        # A reference that can give no verdict is not worth keeping.
        if len(judged.pair.repetitions[0]) >= LEAST_REPETITIONS:
            for statistic, change in judged.changes.items():
                if change.verdict is Outcome.INCONCLUSIVE:
                    yield judged.pair.base.key, statistic
    unmeasured = set(comparison.matching.only_base) - vanished
    for series in comparison.base.series:
        if series.key in unmeasured and (alone := Pair(series, series)).can_be_judged:
            yield from ((series.key, statistic) for statistic in alone.statistics())
