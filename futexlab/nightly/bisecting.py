"""The ``futexlab bisect`` commands for a night's regressions, or why there is none."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from futexlab.nightly.state import Night, State, Worse

KERNEL_SOURCE = "kernel source"
"""Its name among a night's revisions."""
_STEADIEST_FIRST = ("p50", "mean", "p99", "p999", "max")
_MOST_RANGES = 5
_OF_THE_KERNEL = ("--kernel-src=", "--flavour=", "--patch=")


class _Onset(NamedTuple):
    good: str
    """The name of the run that the figure was compared with."""
    bad: Night
    worse: Worse


def advice(state: State, board: str, flagged: Sequence[tuple[Worse, Night]]) -> list[str]:
    """``flagged`` has each regression with its first night. Each pair of nights gets one command,
    for the steadiest statistic with the largest change."""
    ranges: dict[tuple[str, str], _Onset] = {}
    for onset in sorted((_onset(board, *each) for each in flagged), key=_steadiness):
        ranges.setdefault((onset.good, onset.bad.name), onset)
    paragraphs = dict.fromkeys(tuple(_about(state, board, onset)) for onset in ranges.values())
    return [line for paragraph in list(paragraphs)[:_MOST_RANGES] for line in paragraph]


def _onset(board: str, tonight: Worse, first: Night) -> _Onset:
    """The last good run comes before the baseline among the verdicts, and is the nearer."""
    for verdicts in first.boards[board].verdicts:
        if own := [worse for worse in verdicts.worse if worse.series == tonight.series]:
            onsets = (_Onset(worse.against or verdicts.against, first, worse) for worse in own)
            return min(onsets, key=_steadiness)
    raise AssertionError(f"{tonight.series} is not worse in {first.name}")


def _steadiness(onset: _Onset) -> tuple[int, float]:
    return _STEADIEST_FIRST.index(onset.worse.statistic), -abs(onset.worse.change or 0)


def _about(state: State, board: str, onset: _Onset) -> Iterator[str]:
    bad, good = onset.bad, next((n for n in state.nights if n.name == onset.good), None)
    if not (bad.kernel and good and good.kernel):
        which = onset.good if bad.kernel else bad.name
        yield f"No bisect command: no git commit is recorded for the kernel of {which}."
        return
    if good.kernel.commit == bad.kernel.commit:
        both = f"{good.name} and {bad.name} both had commit {bad.kernel.commit[:12]}"
        yield f"No bisect command: {both}."
    else:
        yield f"To find the commit between {good.name} and {bad.name}:"
        yield f"  {_command(board, onset, good.kernel.commit, bad.kernel.commit)}"
    if dirty := [night.name for night in (good, bad) if night.kernel and night.kernel.dirty]:
        yield f"The kernel of {' and '.join(dirty)} also had changes that were not committed."
    if others := _other_changes(good, bad):
        yield f"Between those nights, this changed too: {', '.join(others)}."


def _command(board: str, onset: _Onset, good: str, bad: str) -> str:
    series, options = onset.worse.series, onset.bad.bisect_options
    own = f"--set={series.experiment}."
    words = [word for word in options if word.startswith(own) or not word.startswith("--set=")]
    if any(word.startswith("--inventory=") for word in options):
        words.append(f"--limit={board}")
    which = "--series", str(series), f"--statistic={onset.worse.statistic}"
    return shlex.join(["futexlab", "bisect", good[:12], bad[:12], *which, *words])


def _other_changes(good: Night, bad: Night) -> list[str]:
    names = [name for name in good.revisions | bad.revisions if name != KERNEL_SOURCE]
    changed = [name for name in names if good.revisions.get(name) != bad.revisions.get(name)]
    for option in _OF_THE_KERNEL:
        then, now = ([w for w in n.bisect_options if w.startswith(option)] for n in (good, bad))
        changed += [option.rstrip("=")] * (then != now)
    return changed
