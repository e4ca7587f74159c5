"""Moving a board's baseline and last good run: by a good night, or by the user's decision."""

from __future__ import annotations

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

from futexlab.comparison.sides import open_side
from futexlab.comparison.statistics import LEAST_REPETITIONS
from futexlab.errors import FutexlabError
from futexlab.nightly import held, trends
from futexlab.nightly.folder import NightlyFolder, file_name
from futexlab.nightly.judging import BASELINE, open_reference
from futexlab.nightly.runs import boards_of
from futexlab.nightly.state import Acceptance, Board, Night, Reference, State, Status
from futexlab.readers import Hints
from futexlab.support.choices import require_known
from futexlab.support.files import replacing

LATEST = "latest"
_ACCEPTABLE = (Status.REGRESSION, Status.FAILURE)


def advance(folder: NightlyFolder, state: State, night: Night) -> None:
    """Only a good run becomes the last good one, so a regression is flagged until it is settled."""
    for name, result in night.boards.items():
        if result.status is Status.GOOD and result.run:
            reference = Reference(name=night.name, run=result.run)
            if name in state.boards:
                held.move_on(folder, state.boards[name], result, reference)
            else:
                state.boards[name] = Board(baseline=reference, last_good=reference)
                result.pinned = True


def pin(folder: NightlyFolder, state: State, which: str, boards: Sequence[str]) -> list[str]:
    """Start anew from a night, or from a run made elsewhere. Returns what was done."""
    is_night = which == LATEST or any(night.name == which for night in state.nights)
    if not is_night and Path(which).is_dir():
        references = _copied(folder, Path(which), boards)
    else:
        night = _night(state, which)
        chosen = _chosen(night.name, night.boards, boards)
        references = {name: _reference(folder, night, name) for name in chosen}
        for name in references:
            night.boards[name].pinned = True
    for name, reference in references.items():
        state.boards[name] = Board(baseline=reference, last_good=reference)
    return [f"{name}: the baseline is {ref.name}" for name, ref in references.items()]


def accept(folder: NightlyFolder, state: State, which: str, boards: Sequence[str]) -> list[str]:
    """Take a night's changes as intended. Other series stay tied to the baseline."""
    night = _night(state, which)
    chosen = _chosen(night.name, night.boards, boards)
    flagged = [name for name in chosen if night.boards[name].status in _ACCEPTABLE]
    # A board that was down is no reason to keep the others' alarm ringing.
    usable = flagged if boards else [n for n in flagged if night.boards[n].complete] or flagged
    if not usable:
        raise FutexlabError(f"{night.name} has nothing to accept. --pin starts anew from it.")
    references = {name: _reference(folder, night, name) for name in usable}
    for name in references:
        _require_current(state, night, name)
    done = []
    for name, reference in references.items():
        board, result = state.boards[name], night.boards[name]
        worse = {w.series for v in result.verdicts if BASELINE in v.roles for w in v.worse}
        for earlier in board.accepted:
            earlier.series = [key for key in earlier.series if key not in worse]
        board.accepted.append(Acceptance(reference=reference, series=sorted(worse)))
        board.accepted = [entry for entry in board.accepted if entry.series]
        held.move_on(folder, board, result, reference)
        result.accepted = True
        done.append(
            f"{name}: {night.name} is the last good run, and the baseline for {len(worse)} series"
        )
    return done


def _require_current(state: State, night: Night, name: str) -> None:
    """Its verdicts say what is accepted, so they have to be about today's references."""
    board = state.boards.get(name)
    against = [verdicts.against for verdicts in night.boards[name].verdicts for _ in verdicts.roles]
    if night.boards[name].accepted:
        raise FutexlabError(f"{night.name} is already accepted for {name}")
    if not board or against != [board.last_good.name, board.baseline.name]:
        raise FutexlabError(
            f"{night.name} has no verdicts against the present last good run and baseline of "
            f"{name}. Accept a later night, or --pin this one."
        )


def _night(state: State, which: str) -> Night:
    if not state.nights:
        raise FutexlabError(f"there is no night yet, and {which} is not a run's folder")
    for night in reversed(state.nights):
        if which in (LATEST, night.name):
            return night
    recent = ", ".join(night.name for night in state.nights[-3:])
    raise FutexlabError(f"there is no night called {which}. The latest are {recent}")


def _chosen(source: str, present: Iterable[str], wanted: Sequence[str]) -> list[str]:
    names = list(present)
    if not names:
        raise FutexlabError(f"{source} measured nothing")
    require_known("board", wanted, names)
    return list(wanted or names)


def _reference(folder: NightlyFolder, night: Night, name: str) -> Reference:
    result = night.boards[name]
    if not (result.complete and result.run):
        raise FutexlabError(f"{night.name} is incomplete on {name}. --board picks other boards.")
    if result.pruned:
        raise FutexlabError(f"the samples of {night.name} on {name} were pruned")
    reference = Reference(name=night.name, run=result.run)
    open_reference(folder, reference)
    return reference


def _copied(folder: NightlyFolder, run: Path, boards: Sequence[str]) -> dict[str, Reference]:
    """A copy, since nothing protects the original from being tidied away."""
    found, references = boards_of(run), {}
    originals = {
        name: _fit_as_baseline(found[name].path, f"{run} ({name})")
        for name in _chosen(str(run), found, boards)
    }
    for name, original in originals.items():
        title = run.resolve().name
        home = folder.path / "pinned" / file_name(name)
        copy = home / title
        while copy.exists():
            copy = copy.with_name(f"{copy.name}+")
        with replacing(copy, home / ".draft") as draft:
            shutil.copytree(original, draft)
            trends.write(draft, copy.name, name, open_side(str(draft), Hints()).series)
        references[name] = Reference(name=copy.name, run=folder.relative(copy))
    return references


def _fit_as_baseline(run: Path, title: str) -> Path:
    source = open_side(str(run), Hints()).source
    if not (source.run and source.run.complete):
        raise FutexlabError(f"{title} is incomplete, or its samples are gone")
    if source.traced:
        raise FutexlabError(f"{title} was traced, and nights are not")
    if source.run.manifest.repetitions < LEAST_REPETITIONS:
        raise FutexlabError(f"{title} has one repetition, and a verdict needs several")
    return run
