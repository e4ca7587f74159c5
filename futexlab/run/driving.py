"""Getting boards through their plans, side by side. Retries and Ctrl-C are handled here alone."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

from futexlab.errors import FutexlabError, describe_os_error
from futexlab.support.progress import Step, say, step
from futexlab.targets.base import Driver, Lost, Machine
from futexlab.targets.outcome import Boot, Outcome

INTERRUPTED = "the run was interrupted"


class Listener(Protocol):
    """Whoever keeps a board's results."""

    def started(self, boot: Boot) -> None: ...

    def ended(self, boot: Boot, outcome: Outcome) -> Boot | None:
        """Returns a further boot for what this one has left undone, if any."""

    def note_incident(self, incident: str) -> None: ...

    def note(self, remark: str) -> None: ...


class Assignment:
    """One board's share of a run."""

    shares = False

    def __init__(
        self, machine: Machine, folder: Path, boots: Sequence[Boot], listener: Listener
    ) -> None:
        self.machine = machine
        self.folder = folder
        self.waiting = list(boots)
        self.stop = threading.Event()
        self.error: str | None = None
        """Why it did not run all its plans."""
        self.doing = "starting"
        self.jobs_ended = self.jobs_running = 0
        self.label = ""
        self.on_progress: Callable[[], None] = lambda: None
        self._listener = listener

    @property
    def jobs_queued(self) -> int:
        """Those that wait for whichever board is free first."""
        return 0

    def started(self, boot: Boot) -> None:
        self._listener.started(boot)

    def ended(self, boot: Boot, outcome: Outcome) -> None:
        if not outcome.stopped:
            self.waiting.remove(boot)
            self.jobs_ended += len(boot.plan.tasks)
        if further := self._listener.ended(boot, outcome):
            self.waiting.insert(0, further)

    def show(self, doing: str, jobs_done: int = 0) -> None:
        self.doing, self.jobs_running = doing, jobs_done
        self.on_progress()

    def note(self, remark: str) -> None:
        self._listener.note(self._about_this_board(remark))
        say(f"  {self.label}{remark}")

    def run(self) -> None:
        """What goes wrong ends up in ``error``, and does not stop the other boards."""
        try:
            self._work()
        except FutexlabError as cause:
            self.error = str(cause)
        except OSError as cause:
            self.error = describe_os_error(cause)
        except Exception as bug:
            self.error = repr(bug)
            raise
        self.show("FAILED" if self.error else "done")
        if self.label and self.error not in (None, INTERRUPTED):
            say(f"  {self.label}{self.error}")

    def _work(self) -> None:
        with self.machine.use(self) as driver:
            self._persist(driver)

    def _has_plans(self) -> bool:
        return bool(self.waiting)

    def _about_this_board(self, text: str) -> str:
        return text

    def _persist(self, driver: Driver) -> None:
        retries = driver.retries
        while self._has_plans():
            lost = driver.attempt()
            if self.waiting and self.stop.is_set():
                raise FutexlabError(INTERRUPTED)
            if self.waiting and lost:
                if not retries:
                    raise FutexlabError(f"{lost.incident}. No retry is left")
                retries -= 1
                self._recover(driver, lost)

    def _recover(self, driver: Driver, lost: Lost) -> None:
        if lost.during:
            # A plan that always hangs must not use up the retries before the others have run.
            self.waiting.remove(lost.during)
            self.waiting.append(lost.during)
        incident = f"{lost.incident}. {driver.recover()}"
        self._listener.note_incident(self._about_this_board(incident))
        say(f"  {self.label}{incident}")


def drive(target: str, assignments: Sequence[Assignment], stop: threading.Event) -> None:
    """Returns once every board has ended, failed, or wound down after ``stop``."""
    several = len(assignments) > 1
    with (
        step(f"Running on {f'{len(assignments)} boards' if several else target}") as progress,
        ThreadPoolExecutor(max(len(assignments), 1)) as pool,
    ):
        for each in assignments:
            each.stop, each.on_progress = stop, lambda: _show(progress, assignments)
            each.label = "" if each.machine.name == target else f"{each.machine.name}: "
        running = [pool.submit(each.run) for each in assignments]
    for future in running:
        future.result()


def _show(progress: Step, assignments: Sequence[Assignment]) -> None:
    done = sum(each.jobs_ended + each.jobs_running for each in assignments)
    total = sum(
        each.jobs_ended + sum(len(boot.plan.tasks) for boot in list(each.waiting))
        for each in assignments
    )
    # Boards of one type have one queue.
    total += sum({e.machine.board.name: e.jobs_queued for e in assignments if e.shares}.values())
    doing = "; ".join(each.label + each.doing for each in assignments)
    progress.update(f"{done} of {total} jobs done; {doing}")
