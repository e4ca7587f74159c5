"""Status lines that a tool prints once, or redraws until it ends. Only the last drawing counts."""

from __future__ import annotations

from dataclasses import dataclass, field

from futexlab.model.reading import Form
from futexlab.readers.tools.figures import Status

LIVE_NOTE = "these are the last figures drawn, which may be from just before the run's end"


@dataclass
class Run:
    command: str = ""
    pids: dict[str, int] = field(default_factory=dict)
    threads: dict[str, Status] = field(default_factory=dict)
    is_redrawn: bool = False
    notes: dict[str, str] = field(default_factory=dict)
    """By what they are about, so that a later drawing's note replaces an earlier one."""

    @property
    def form(self) -> Form:
        return Form.RUNNING if self.is_redrawn else Form.TEXT

    def all_notes(self) -> tuple[str, ...]:
        return (*self.notes.values(), *([LIVE_NOTE] if self.is_redrawn else []))


@dataclass
class Runs:
    """Tells a further drawing of one run from a further run that was appended to the log."""

    all: list[Run] = field(default_factory=lambda: [Run()])

    @property
    def current(self) -> Run:
        return self.all[-1]

    def filled(self) -> list[Run]:
        return [run for run in self.all if run.threads]

    def start(self, command: str) -> None:
        self.all.append(Run(command))

    def add(self, thread: str, pid: int, status: Status) -> None:
        if thread in self.current.threads:
            if self._is_later(thread, pid, status):
                self.current.is_redrawn = True
            else:
                self.start(self.current.command)
        self.current.pids[thread] = pid
        self.current.threads[thread] = status

    def _is_later(self, thread: str, pid: int, status: Status) -> bool:
        run, earlier = self.current, self.current.threads[thread]
        if run.pids[thread] not in (0, pid) or not earlier.can_become(status):
            return False
        # Boards give the same PIDs after each boot, and a quiet run makes the same loops.
        return run.is_redrawn or status.n > earlier.n or status == earlier
