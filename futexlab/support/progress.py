"""Progress of long steps on standard error: a live line on a terminal, plain lines in a log."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

LOG_INTERVAL_SECONDS = 20.0


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


class Step:
    """Call ``update`` as often as you like; a log gets a line now and then."""

    def __init__(self, title: str, live: Progress | None) -> None:
        self._title = title
        self._live = live
        self._task = live.add_task(title) if live else None
        self._started = self._logged = time.monotonic()

    @property
    def elapsed(self) -> str:
        return duration(time.monotonic() - self._started)

    def update(self, detail: str) -> None:
        if self._live and self._task is not None:
            self._live.update(self._task, description=f"{self._title}: {detail}")
        elif time.monotonic() - self._logged >= LOG_INTERVAL_SECONDS:
            self._logged = time.monotonic()
            say(f"  [{self.elapsed}] {detail}")


@contextmanager
def step(title: str) -> Iterator[Step]:
    with ExitStack() as stack:
        live = None
        if sys.stderr.isatty():
            text = TextColumn("{task.description}", markup=False)
            columns = SpinnerColumn(), TimeElapsedColumn(), text
            live = Progress(*columns, console=Console(stderr=True), transient=True)
            stack.enter_context(live)
        else:
            say(f"{title} ...")
        current = Step(title, live)
        yield current
    say(f"{title}: done in {current.elapsed}")
