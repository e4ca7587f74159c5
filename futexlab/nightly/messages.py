"""A night in words: for the terminal, the notification and the page."""

from __future__ import annotations

from dataclasses import dataclass

from futexlab.model.numbers import percent, readable
from futexlab.nightly import bisecting
from futexlab.nightly.folder import NightlyFolder
from futexlab.nightly.state import Night, Result, State, Status, Verdicts, Worse
from futexlab.support.terminal import aligned, printable

_MOST_LISTED = 5


@dataclass(frozen=True)
class Message:
    status: Status
    subject: str
    body: str
    night: str = ""


def of_night(folder: NightlyFolder, state: State, night: Night) -> Message:
    lines = [*night.notes, *(line for error in night.errors for line in error.splitlines())]
    lines += [f"{name}: {revision}" for name, revision in night.revisions.items()]
    for name, result in night.boards.items():
        lines += ["", f"{name}: {label(result)}", *(f"  {x}" for x in details(state, night, name))]
    lines += ["", f"History: {folder.page}", f"Log: {folder.log(night)}"]
    subject = printable(f"futexlab nightly {night.name}: {headline(night)}")
    return Message(night.status, subject, _plain(lines), night.name)


def of_error(folder: NightlyFolder, error: str) -> Message:
    lines = [*error.splitlines(), "", f"Folder: {folder.path}"]
    return Message(Status.FAILURE, "futexlab nightly: failure", _plain(lines))


def headline(night: Night) -> str:
    boards = night.boards.items()
    failed = [name for name, result in boards if result.errors]
    regressed = [name for name, result in boards if result.regressed]
    parts = [f"failure on {', '.join(failed)}"] if failed else []
    if night.status is Status.FAILURE and not failed:
        parts.append("failure")
    if regressed:
        parts.append(f"regression on {', '.join(regressed)}")
    if undecided := [name for name, result in boards if result.status is Status.INCONCLUSIVE]:
        parts.append(f"inconclusive on {', '.join(undecided)}")
    return "; ".join(parts) or "no regression found"


def label(result: Result) -> str:
    marks = {"accepted": result.accepted, "pinned": result.pinned, "pruned": result.pruned}
    return ", ".join([result.status, *(mark for mark, applies in marks.items() if applies)])


def against(verdicts: Verdicts) -> str:
    return f"{verdicts.against} ({' and '.join(verdicts.roles)})"


def counts(verdicts: Verdicts) -> str:
    tally = ", ".join(f"{count} {outcome}" for outcome, count in verdicts.tally.items())
    if verdicts.earlier:
        tally += f"; {verdicts.earlier} of them against earlier nights"
    if verdicts.new_series:
        tally += f"; {verdicts.new_series} new series not compared"
    return tally


def first_flagged(state: State, night: Night, board: str, worse: Worse) -> Night:
    """The night since which this series has been worse, passing over those without verdicts."""
    first = night
    for earlier in reversed(state.nights[: state.nights.index(night)]):
        result = earlier.boards.get(board)
        if result is None:
            continue
        is_worse = any(w.series == worse.series for v in result.verdicts for w in v.worse)
        is_open = result.errors or result.status is Status.INCONCLUSIVE
        if result.accepted or result.pinned or not (is_worse or is_open):
            break
        first = earlier if is_worse else first
    return first


def listing(state: State) -> str:
    rows = []
    for night in state.nights:
        if not night.finished or not night.boards:
            rows.append([night.name, "", night.status if night.finished else "unfinished", ""])
        for name, result in night.boards.items():
            rows.append([night.name, name, label(result), result.build])
    lines = [aligned(("night", "board", "outcome", "build"), rows, ()) if rows else "No night yet."]
    for name, board in state.boards.items():
        text = f"{name}: baseline {board.baseline.name}, last good {board.last_good.name}"
        lines.append(printable(text))
    return "\n".join(lines)


def details(state: State, night: Night, name: str) -> list[str]:
    result = night.boards[name]
    lines = [line for error in result.errors[:_MOST_LISTED] for line in error.splitlines()]
    if len(result.errors) > _MOST_LISTED:
        lines.append(f"... and {len(result.errors) - _MOST_LISTED} more errors")
    if result.pinned and not result.verdicts:
        lines.append("This run is the baseline. There was nothing to compare it with.")
    if result.status is Status.INCONCLUSIVE:
        lines.append(
            "A regression could have gone unseen, so no reference has moved. More --repeats, a "
            "wider --tolerance or a quieter board may give verdicts. If it is a reference that is "
            "noisy, --pin another night."
        )
    for verdicts in result.verdicts:
        lines.append(f"Against {against(verdicts)}: {counts(verdicts)}")
        for worse in verdicts.worse[:_MOST_LISTED]:
            first = first_flagged(state, night, name, worse)
            lines.append(
                f"  {worse.series}, {worse.statistic}: {readable(worse.base)} to "
                f"{readable(worse.new)} {worse.unit} ({percent(worse.change)}), "
                + ("new" if first is night else f"since {first.name}")
            )
        if len(verdicts.worse) > _MOST_LISTED:
            lines.append(f"  ... and {len(verdicts.worse) - _MOST_LISTED} more")
    regressions = {worse.series: worse for each in result.verdicts for worse in each.worse}
    flagged = [(w, first_flagged(state, night, name, w)) for w in regressions.values()]
    return lines + bisecting.advice(state, name, flagged)


def _plain(lines: list[str]) -> str:
    """A board's console may have left control characters in an error.

    Spaces stay as they are, since a path in a command may have several in a row.
    """
    kept = (" ".join(map(printable, line.expandtabs(1).rstrip().split(" "))) for line in lines)
    return "\n".join(kept).strip("\n") + "\n"
