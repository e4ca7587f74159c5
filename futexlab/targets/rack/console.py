"""Keeping a board's console, and listening to it."""

from __future__ import annotations

import os
import pty
import subprocess
import time
from pathlib import Path

from futexlab.support import processes

RUNNER = "fl-runner: "
"""What the runner's lines begin with."""
_RESTART_SECONDS = 5
# If futexlab is killed, only this shell is told. It passes that on to the user's whole pipeline.
_SUPERVISOR = 'trap "trap - TERM; kill 0" TERM; exec 3<&0; sh -c "$1" <&3 & wait'


class Console:
    """Without a command, the log stays empty."""

    def __init__(self, command: str, log: Path) -> None:
        self.heard_runner = False
        """Whether the runner's lines, one for each job, come through."""
        self._command = command
        self._log = log
        self._process: subprocess.Popen[bytes] | None = None
        self._started = 0.0
        self._unfinished_line = b""
        log.touch()
        self._offset = log.stat().st_size
        # Terminal programs end when their input does.
        self._terminal = pty.openpty()

    def read(self) -> str:
        """The whole lines that have come since the last call."""
        self._keep_running()
        with self._log.open("rb") as log:
            log.seek(self._offset)
            fresh = log.read()
        self._offset += len(fresh)
        lines, end, self._unfinished_line = (self._unfinished_line + fresh).rpartition(b"\n")
        self.heard_runner |= RUNNER.encode() in lines
        return (lines + end).decode(errors="replace")

    def close(self) -> None:
        if self._process:
            processes.stop(self._process)
        for descriptor in self._terminal:
            os.close(descriptor)

    def _keep_running(self) -> None:
        """A USB adapter or a console server may drop the line when the power goes."""
        if self._process and self._process.poll() is None:
            return
        if self._process:
            self.heard_runner = False
        if self._command and time.monotonic() - self._started > _RESTART_SECONDS:
            self._started = time.monotonic()
            with self._log.open("ab") as log:
                command = ["sh", "-c", _SUPERVISOR, "sh", self._command]
                self._process = processes.start(command, log, stdin=self._terminal[1])
