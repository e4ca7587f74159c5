"""Telling a hung board from one that measures, without asking it."""

from __future__ import annotations

import time
from collections.abc import Callable

from futexlab.model.plan import Plan
from futexlab.support.progress import duration
from futexlab.targets.outcome import last_words
from futexlab.targets.rack.ansible import Failure, Play
from futexlab.targets.rack.console import RUNNER, Console
from futexlab.targets.rack.inbox import Inbox

MEASURING = "Measure and collect"
"""The one task of the playbooks that has no time limit of its own."""


class Watchdog:
    def __init__(self, console: Console, inbox: Inbox, timeout: Callable[[Plan], float]) -> None:
        self.verdict: Failure | None = None
        self.last_words = ""
        self._console = console
        self._inbox = inbox
        self._timeout = timeout
        self._progress = (0, 0)
        self._heard = time.monotonic()

    def has_expired(self, play: Play) -> bool:
        lines = self._console.read()
        self.last_words = self.last_words or last_words(lines) or ""
        if play.task != MEASURING or not self._inbox.waiting:
            return False
        boot = self._inbox.waiting[0]
        stream = self._inbox.stream(boot)
        progress = play.tasks_begun, stream.stat().st_size if stream.exists() else 0
        # A sick kernel, or a console command that keeps failing, prints other lines without end.
        if RUNNER in lines or progress != self._progress:
            self._progress, self._heard = progress, time.monotonic()
        silence = time.monotonic() - self._heard
        if "Kernel panic" in lines:
            self.verdict = Failure("failed", "its kernel panicked", MEASURING)
        elif silence > self._timeout(boot.plan):
            message = f"it hung: it was silent for {duration(silence)}"
            self.verdict = Failure("silent", message, MEASURING)
        return bool(self.verdict)
