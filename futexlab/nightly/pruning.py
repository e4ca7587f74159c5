"""Deleting old nights' samples. Their manifests, summaries, logs, reports and trends stay."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from futexlab.errors import FutexlabError, describe_os_error
from futexlab.nightly.folder import NightlyFolder
from futexlab.nightly.state import Night, State
from futexlab.results import store
from futexlab.results.folder import RunFolder
from futexlab.results.normalise import has_samples, open_run, require_intact
from futexlab.support.files import remove_whole


@dataclass(frozen=True)
class Policy:
    """A night is kept if either limit keeps it. Without a limit, all are."""

    nights: int | None = None
    days: int | None = None

    def expired(self, nights: list[Night], now: datetime) -> list[Night]:
        if self.nights is None and self.days is None:
            return []
        # A row of failed builds or dead boards must not push out every night that has samples.
        measured = [
            place
            for place, night in enumerate(nights)
            if any(result.complete or result.verdicts for result in night.boards.values())
        ]
        older = nights[: min(measured[-(self.nights or 1) :], default=0)]
        return [n for n in older if not self.days or now - n.started > timedelta(self.days)]


def prune(folder: NightlyFolder, state: State, policy: Policy, now: datetime) -> list[str]:
    """Returns what went wrong. One run that cannot be pruned does not keep the others."""
    in_use = {reference.run for board in state.boards.values() for reference in board.references}
    problems = []
    for night in policy.expired(state.nights, now):
        for result in night.boards.values():
            if result.run and not (result.pruned or result.pinned or result.run in in_use):
                try:
                    _drop_samples(folder.path / result.run)
                    result.pruned = True
                except OSError as error:
                    problems.append(f"cannot prune {night.name}: {describe_os_error(error)}")
                except FutexlabError as error:
                    problems.append(f"cannot prune {night.name}: {error}")
    return problems


def _drop_samples(run: Path) -> None:
    """The run opens after every step, wherever a power cut falls."""
    if not run.exists():
        return
    folder = RunFolder.open(run)
    if has_samples(folder):
        # The summary is all that will be left, so it has to be there, whole and the run's own.
        require_intact(run)
        if open_run(run).summary_differs:
            raise FutexlabError(f"{folder.summary_path} is not what the run's samples give")
    for name in (store.FOLDER, "raw"):
        if (run / name).is_symlink():
            raise FutexlabError(f"{run / name} is a link, and what it leads to may not be ours")
        remove_whole(run / name)
