"""One night from start to end. The caller holds the folder's lock."""

from __future__ import annotations

import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from futexlab.comparison.sides import open_side
from futexlab.comparison.verdicts import Settings
from futexlab.errors import FutexlabError, describe_os_error
from futexlab.nightly import judging, messages, trends
from futexlab.nightly.bisecting import KERNEL_SOURCE
from futexlab.nightly.folder import NightlyFolder
from futexlab.nightly.history import write_history
from futexlab.nightly.measuring import Steps, checkout_of, revisions
from futexlab.nightly.notifying import notify
from futexlab.nightly.pruning import Policy, prune
from futexlab.nightly.references import advance
from futexlab.nightly.runs import collect
from futexlab.nightly.state import Night, State, Status
from futexlab.readers import Hints
from futexlab.results.normalise import open_run
from futexlab.support import assets
from futexlab.support.progress import say


@dataclass(frozen=True)
class Orders:
    """What the user wants of every night."""

    arguments: tuple[str, ...] = ()
    """For ``futexlab eval``."""
    bisect_options: tuple[str, ...] = ()
    trees: Mapping[str, Path] = field(default_factory=dict)
    """The user's sources by what they are, so that a night can name their commits."""
    before: str | None = None
    notify: str | None = None
    settings: Settings = field(default_factory=Settings)
    policy: Policy = field(default_factory=Policy)
    limit_seconds: float = 23 * 3600
    echo: bool = False


def run_night(
    folder: NightlyFolder, state: State, orders: Orders, lock: int, notes: list[str]
) -> Night:
    """What goes wrong is in the night's errors. Only an unwritable state or Ctrl-C is raised."""
    started = datetime.now(UTC)
    # A new policy may be what makes room for tonight. Its problems come up again at the end.
    prune(folder, state, orders.policy, started)
    folder.save(state)
    night = state.begin(started, folder.new_night(started))
    night.notes = notes
    folder.save(state)
    try:
        with _noting(night.errors):
            _measure(folder, night, orders, lock)
        collect(folder, night)
        judge_night(folder, state, night, orders.settings)
    except KeyboardInterrupt:
        _cut_off(folder, night, orders, "the night was interrupted")
        _publish(folder, state, night, orders)
        raise
    with _noting(night.errors):
        advance(folder, state, night)
    night.finished = datetime.now(UTC)
    night.to_notify = bool(orders.notify) and night.status is not Status.GOOD
    folder.save(state)
    night.errors += prune(folder, state, orders.policy, night.finished)
    _publish(folder, state, night, orders)
    return night


def judge_night(folder: NightlyFolder, state: State, night: Night, settings: Settings) -> None:
    """What an incomplete run did finish is judged too: one broken job must not hide the rest."""
    if not night.boards and not night.errors:
        night.errors.append("futexlab eval left no run")
    for name, result in night.boards.items():
        with _noting(result.errors):
            if result.run and (result.complete or _has_series(folder.path / result.run)):
                new = replace(open_side(str(folder.path / result.run), Hints()), name=night.name)
                trends.write(folder.path / result.run, night.name, name, new.series)
                if name in state.boards:
                    share = judging.shared(settings, len(night.boards))
                    judging.judge(folder, night, name, state.boards[name], new, share)


def recover(folder: NightlyFolder, state: State, orders: Orders) -> None:
    """Close the books of a night that was killed."""
    for night in state.nights:
        if not night.finished:
            _cut_off(folder, night, orders, "the night was killed, or the machine went down")
            _publish(folder, state, night, orders)


def deliver(folder: NightlyFolder, state: State, command: str | None) -> bool:
    """Returns whether all messages are out. The others are tried again at the next start."""
    waiting = [night for night in state.nights if night.to_notify] if command else []
    for night in waiting:
        try:
            notify(command or "", folder, messages.of_night(folder, state, night))
            night.to_notify = False
            folder.save(state)
        except FutexlabError as error:
            say(f"Error: the message about {night.name} is kept for the next start: {error}")
    return not any(night.to_notify for night in waiting)


def _measure(folder: NightlyFolder, night: Night, orders: Orders, lock: int) -> None:
    steps = Steps(folder.log(night), lock, orders.limit_seconds, time.monotonic(), orders.echo)
    if orders.before:
        steps.shell("the --before command", orders.before)
    night.revisions = revisions({"futexlab": assets.root(), **orders.trees})
    if KERNEL_SOURCE in orders.trees:
        night.kernel = checkout_of(orders.trees[KERNEL_SOURCE])
        night.bisect_options = list(orders.bisect_options)
    places = [f"--{name}={folder.of(night) / name}" for name in ("results", "reports")]
    steps.evaluate([*orders.arguments, *places])


def _has_series(run: Path) -> bool:
    return bool(open_run(run).store.segments)


def _cut_off(folder: NightlyFolder, night: Night, orders: Orders, why: str) -> None:
    collect(folder, night)
    night.errors.append(why)
    for result in night.boards.values():
        result.errors = result.errors or ["it was not judged"]
    night.cut_off, night.finished = True, datetime.now(UTC)
    night.to_notify = bool(orders.notify)


def _publish(folder: NightlyFolder, state: State, night: Night, orders: Orders) -> None:
    folder.save(state)
    with _noting(night.errors):
        write_history(folder, state)
    night.to_notify = bool(orders.notify) and night.status is not Status.GOOD
    folder.save(state)


@contextmanager
def _noting(errors: list[str]) -> Iterator[None]:
    """Nobody is watching, so even a bug has to end in a notification."""
    try:
        yield
    except Exception as error:
        errors.append(describe(error))


def describe(error: Exception) -> str:
    if isinstance(error, FutexlabError):
        return str(error)
    if isinstance(error, OSError):
        return describe_os_error(error)
    return "".join(traceback.format_exception(error)).rstrip()
