"""One board's night against its last good run and its baseline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from futexlab.comparison.result import Comparison, Status
from futexlab.comparison.sides import Side, differences, match, open_side
from futexlab.comparison.statistics import Outcome
from futexlab.comparison.verdicts import Judged, Pair, Settings, family_size, judge_all, judge_pair
from futexlab.errors import FutexlabError
from futexlab.model.numbers import exact
from futexlab.model.series import SeriesKey
from futexlab.nightly import held
from futexlab.nightly.folder import NightlyFolder, file_name
from futexlab.nightly.state import Board, Night, Reference, Verdicts, Worse
from futexlab.readers import Hints
from futexlab.report import comparison as page
from futexlab.report.page import slug
from futexlab.results.manifest import Manifest

LAST_GOOD, BASELINE = "last good", "baseline"
_MOST_FIGURES = 6


class _HeldSide(NamedTuple):
    """An earlier run, with just the series of which it is the reference for some statistic."""

    side: Side
    figures: set[tuple[SeriesKey, str]]


def open_reference(folder: NightlyFolder, reference: Reference) -> Side:
    side = open_side(str(folder.path / reference.run), Hints())
    if side.source.run is None:
        raise FutexlabError(f"the samples of {reference.name} are gone")
    return replace(side, name=reference.name)


def shared(settings: Settings, boards: int) -> Settings:
    """The confidence is the whole night's: more boards must not bring more false alarms."""
    return replace(settings, confidence=1 - (1 - settings.confidence) / (2 * boards))


def judge(
    folder: NightlyFolder, night: Night, name: str, board: Board, new: Side, settings: Settings
) -> None:
    """Enter the verdicts in the board's result, and whatever stood in their way."""
    result = night.boards[name]
    is_one = board.last_good == board.baseline and not board.accepted
    for roles in [[LAST_GOOD, BASELINE]] if is_one else [[LAST_GOOD], [BASELINE]]:
        reference = board.last_good if LAST_GOOD in roles else board.baseline
        try:
            base = open_reference(folder, reference)
            if BASELINE in roles:
                base = _with_accepted(folder, base, board)
            earlier = _held_sides(folder, board) if LAST_GOOD in roles else []
            comparison = _compare(base, new, settings, earlier)
        except FutexlabError as error:
            result.errors.append(
                f"no verdict against {reference.name} ({' and '.join(roles)}): {error}. "
                "--pin starts anew from a night of your choice."
            )
            continue
        verdicts = Verdicts(
            against=reference.name,
            roles=roles,
            tally={str(outcome): count for outcome, count in comparison.tally.items()},
            worse=_worse(comparison, board, roles),
            new_series=len(comparison.matching.only_new),
            earlier=_count_held(comparison, earlier),
        )
        result.verdicts.append(verdicts)
        vanished = _vanished(comparison) if LAST_GOOD in roles and result.complete else []
        if vanished:
            listed = "; ".join(map(str, vanished[:3])) + ("; ..." if len(vanished) > 3 else "")
            result.errors.append(
                f"{len(vanished)} series of {reference.name} have no samples any more: {listed}"
            )
        figures = min(len({worse.series for worse in verdicts.worse}), _MOST_FIGURES)
        home = folder.of(night) / "comparisons" / file_name(name) / slug(roles[0])
        verdicts.page = folder.relative(page.write_comparison(comparison, home, figures))
        if LAST_GOOD in roles:
            held.write(home / held.FILE, held.left_behind(board, comparison, vanished))
            verdicts.held = folder.relative(home / held.FILE)


def require_same_work(base: Side, new: Side) -> None:
    """Another duration or option changes the figures, and is no change in what is measured."""
    before, after = _manifest(base), _manifest(new)
    if before.profile != after.profile:
        raise FutexlabError(f"its profile was {before.profile}, and is now {after.profile}")
    if before.board.name != after.board.name:
        raise FutexlabError(f"the board was a {before.board.name}, and is now a {after.board.name}")
    options = {info.name: info.options for info in before.experiments}
    for info in after.experiments:
        if options.get(info.name, info.options) != info.options:
            raise FutexlabError(f"the options of {info.name} have changed")


def _manifest(side: Side) -> Manifest:
    assert side.source.manifest
    return side.source.manifest


def _held_sides(folder: NightlyFolder, board: Board) -> list[_HeldSide]:
    found = []
    for entry in board.held:
        side, keys = open_reference(folder, entry.reference), {key for key, _ in entry.figures}
        side = replace(side, series=[series for series in side.series if series.key in keys])
        found.append(_HeldSide(side, set(entry.figures)))
    return found


def _with_held(base: Side, earlier: Sequence[_HeldSide]) -> Side:
    """With the series that only earlier runs have, or that have too few repetitions in it."""
    series = {each.key: each for each in base.series}
    notes = []
    for side, figures in earlier:
        for each in side.series:
            kept = series.get(each.key)
            if not (kept and Pair(kept, kept).can_be_judged):
                series[each.key] = each
        notes.append(f"{len(figures)} figures are held to those of {side.name}")
    source = replace(base.source, warnings=(*base.source.warnings, *notes))
    return replace(base, series=list(series.values()), source=source)


def _rejudged(
    judged: list[Judged], base: Side, new: Side, settings: Settings, earlier: _HeldSide
) -> list[Judged]:
    """Each statistic that is held takes its verdict against the earlier run instead."""
    side, figures = earlier
    require_same_work(side, new)
    series = {each.key: each for each in (*base.series, *side.series)}
    pairs = {p.base.key: p for p in match(replace(base, series=list(series.values())), new).pairs}
    family, keys = family_size([each.pair for each in judged]), {key for key, _ in figures}
    result = []
    for each in judged:
        key, changes = each.pair.base.key, dict(each.changes)
        if key in keys:
            again = judge_pair(pairs[key], settings, family).changes
            changes |= {name: change for name, change in again.items() if (key, name) in figures}
        result.append(replace(each, changes=changes))
    return result


def _count_held(comparison: Comparison, earlier: Sequence[_HeldSide]) -> int:
    judged = {(j.pair.base.key, statistic) for j in comparison.judged for statistic in j.changes}
    return sum(len(judged & each.figures) for each in earlier)


def _compare(base: Side, new: Side, settings: Settings, earlier: Sequence[_HeldSide]) -> Comparison:
    require_same_work(base, new)
    base = _with_held(base, earlier)
    matching = match(base, new)
    if any(pair.base.key.variant != pair.new.key.variant for pair in matching.pairs):
        raise FutexlabError("they have no variant in common")
    judged = judge_all(matching.pairs, settings)
    for each in earlier:
        judged = _rejudged(judged, base, new, settings, each)
    comparison = Comparison(base, new, settings, matching, judged, differences(base, new))
    if comparison.status is Status.TOO_FEW_REPETITIONS:
        raise FutexlabError("no series has two repetitions on both sides")
    return comparison


def _with_accepted(folder: NightlyFolder, baseline: Side, board: Board) -> Side:
    series = {each.key: each for each in baseline.series}
    notes = []
    for entry in board.accepted:
        accepted = open_reference(folder, entry.reference).series
        series |= {each.key: each for each in accepted if each.key in entry.series}
        notes.append(f"{len(entry.series)} series are the accepted ones of {entry.reference.name}")
    source = replace(baseline.source, warnings=(*baseline.source.warnings, *notes))
    return replace(baseline, series=list(series.values()), source=source)


def _stand_in(board: Board, roles: Sequence[str], key: SeriesKey, statistic: str) -> str | None:
    """The run that takes the reference's place for this figure."""
    found = [e.reference for e in board.accepted if BASELINE in roles and key in e.series]
    found += [
        e.reference for e in board.held if LAST_GOOD in roles and (key, statistic) in e.figures
    ]
    return found[-1].name if found else None


def _worse(comparison: Comparison, board: Board, roles: Sequence[str]) -> list[Worse]:
    found = [
        Worse(
            series=judged.pair.new.key,
            statistic=statistic,
            unit=judged.pair.base.unit,
            base=exact(change.base),
            new=exact(change.new),
            change=exact(change.change),
            against=_stand_in(board, roles, judged.pair.base.key, statistic),
        )
        for judged in comparison.judged
        for statistic, change in judged.changes.items()
        if change.verdict is Outcome.WORSE
    ]
    return sorted(found, key=lambda worse: -abs(worse.change or float("inf")))


def _vanished(comparison: Comparison) -> list[SeriesKey]:
    """A kernel that has lost a variant gives a complete run, in which nothing is worse."""
    asked = {(e.name, v) for e in _manifest(comparison.new).experiments for v in e.variants}
    repetitions = _manifest(comparison.base).repetitions
    return [
        series.key
        for series in comparison.base.series
        if series.key in comparison.matching.only_base
        and series.key[:2] in asked
        # A rare case may have no samples by chance.
        and sum(1 for run in series.runs.values() if run.n) == repetitions
    ]
