"""One boot, from its launch to what came of it."""

from __future__ import annotations

import shutil
import time
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from futexlab.errors import FutexlabError
from futexlab.model.plan import Task
from futexlab.support import processes
from futexlab.support.progress import duration
from futexlab.targets.base import hang_seconds
from futexlab.targets.collector import Collector
from futexlab.targets.console import ConsoleLog
from futexlab.targets.outcome import Boot, Outcome, last_words, read_outcome
from futexlab.targets.scratch import Scratch

if TYPE_CHECKING:
    from futexlab.targets.local import LocalTarget

STREAM = ".records"
"""The file in a boot's scratch folder that the runner's output ends up in."""
TAKEN_IN = ".taken-in"
"""Appears there whenever a plan's intake has dealt with a job."""
STOPPED = "stopped before its end"
_FULL_BELOW_BYTES = 1 << 20
_DISK_FULL = "cannot store the results: No space left on device"
_DEAD_IDLE_SECONDS = 120


@dataclass(frozen=True)
class Timeout:
    """How long a board may be silent before it counts as hung."""

    wall_seconds: float
    cpu_seconds: float | None = None
    """Of the emulator. Unlike the wall clock, this does not depend on the host's load."""


class Session:
    def __init__(self, target: LocalTarget, boot: Boot) -> None:
        self.boot = boot
        self._target = target
        self._override = Timeout(seconds) if (seconds := hang_seconds()) else None
        self._trouble: str | None = None
        self._started = self._heard = self._moved = time.monotonic()
        self._cpu = self._cpu_when_heard = 0.0
        # Beside the results: if the disk fills up, removing this makes room for the manifest.
        self._scratch = Scratch(boot.raw.parent)
        with ExitStack() as undo:
            undo.callback(self._scratch.remove)
            self._supervisor = supervisor = target.supervisor()
            undo.callback(supervisor.close)
            here = self._scratch.path
            intake, run = boot.plan.intake, boot.raw.parent.parent
            to_store = intake(run) if intake else target.to_store(boot.plan, here)
            self._collector = Collector(here / STREAM, boot.raw, boot.traces, boot.run, to_store)
            self._console = ConsoleLog(boot.console)
            command = supervisor.command(target.launch_command(boot.plan, here, boot.console))
            with (
                boot.console.open("ab") as console,
                self._scratch.nameless(target.large_files) as files,
            ):
                inherited = *files, *supervisor.descriptors
                self._process = processes.start(command, console, cwd=here, pass_fds=inherited)
            undo.callback(processes.stop, self._process)
            supervisor.begin(self._process)
            undo.pop_all()

    @property
    def jobs_done(self) -> int:
        return self._collector.jobs_done

    @property
    def task(self) -> Task | None:
        """The one that is running."""
        running = self._collector.jobs_begun > self.jobs_done
        return self.boot.plan.tasks[self.jobs_done] if running else None

    @property
    def _program(self) -> Task | None:
        """The task that is running, if it is a user's program."""
        task = self.task
        return task if task and task.role == "measure" and self.boot.plan.users_program else None

    def is_over(self) -> bool:
        """Collect what has arrived, and see whether the board has ended or hung."""
        # An emulator that cannot write makes the board wait for ever, and the next would too.
        if self._disk_is_full():
            raise FutexlabError(_DISK_FULL)
        if self._process.poll() is not None or self._supervisor.has_ended():
            return True
        now, cpu = time.monotonic(), processes.cpu_seconds(self._process)
        if cpu > self._cpu:
            self._cpu, self._moved = cpu, now
        done = self.jobs_done
        if self._collector.collect():
            self._heard, self._cpu_when_heard = now, cpu
            if self.boot.plan.intake and self.jobs_done > done:
                (self._scratch.path / TAKEN_IN).touch()
            self._console.begin_stretch()
        self._console.trim()
        if self._has_timed_out(now):
            self._trouble = self._overdue(now)
        return bool(self._trouble or self._collector.damage)

    def _overdue(self, now: float) -> str:
        waited = duration(now - self._heard)
        printing = self._console.grew_within((now - self._heard) / 2)
        if self._program:
            doing = ", still printing" if printing else ""
            return f"the program did not end in {waited}{doing} (--seconds gives it longer)"
        if printing:
            return f"the board hung: it kept printing, but no job ended for {waited}"
        return f"the board hung: it was silent for {waited}"

    def _disk_is_full(self) -> bool:
        return shutil.disk_usage(self._scratch.path).free < _FULL_BELOW_BYTES

    def _has_timed_out(self, now: float) -> bool:
        timeout = self._override or self._target.timeout(self.boot.plan, self.task)
        if now - self._heard > timeout.wall_seconds:
            return True
        if timeout.cpu_seconds is None:
            return False
        # An emulator that skips idle time rests only when no CPU will ever wake again.
        resting = now - max(self._moved, self._heard) > _DEAD_IDLE_SECONDS
        return resting or self._cpu - self._cpu_when_heard > timeout.cpu_seconds

    def finish(self, stopped: bool = False) -> Outcome:
        """End the board if it still runs, and keep all that it has handed over."""
        steal = self._supervisor.steal()
        processes.stop(self._process)
        self._supervisor.close()
        if spoilt := self._supervisor.trouble:
            spoilt = "; ".join(filter(None, [last_words(self._console.text()), spoilt]))
        trouble = STOPPED if stopped else spoilt or self._trouble
        try:
            for path in self._scratch.path.iterdir():
                if path.name != STREAM and not path.is_symlink() and path.is_file():
                    path.unlink()
            self._collector.collect()
            self._collector.flush()
            self._console.trim()
        except OSError as error:
            trouble = f"cannot store the results: {error.strerror}"
        finally:
            self._scratch.remove()
        during = f", during `{' '.join(self.task.argv)}`" if self.task else ""
        if program := self._program:
            during = f", during the run of {program.part} under {program.variant}"
        seconds = time.monotonic() - self._started
        trouble = trouble or self._collector.damage
        raw = self.boot.raw
        outcome = read_outcome(raw, seconds, trouble, self._why_it_stopped, during, stopped)
        outcome.steal = steal
        # Even if the records are whole.
        if spoilt and not any(error.startswith(spoilt) for error in outcome.errors):
            outcome.errors.append(spoilt)
        return outcome

    def _why_it_stopped(self) -> str:
        if words := last_words(self._console.text()):
            return words
        status = self._process.returncode
        how = f"killed by signal {-status}" if status < 0 else f"exit status {status}"
        return f"the board stopped early ({how}) and its records are truncated"
