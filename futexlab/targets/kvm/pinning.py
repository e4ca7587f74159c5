"""Pinning a guest's CPUs before it runs, and reading their steal time once it has ended."""

from __future__ import annotations

import asyncio
import os
import socket
import subprocess
import time
from collections.abc import Collection, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any

from qemu.qmp import QMPClient, QMPError

from futexlab.errors import FutexlabError
from futexlab.results.virtual import Steal
from futexlab.support.processes import Command
from futexlab.targets.kvm.cores import Placement
from futexlab.targets.supervisor import Supervisor

_ANSWER_SECONDS = 30
_SILENCE = (QMPError, OSError, EOFError)


class Pinning(Supervisor):
    """QEMU waits before the guest's first instruction, and keeps its threads after the last."""

    def __init__(self, placement: Placement) -> None:
        self._placement = placement
        self._ours, self._theirs = socket.socketpair()
        self.descriptors = (self._theirs.fileno(),)
        self._loop = asyncio.new_event_loop()
        self._monitor = QMPClient()
        self._allowed = os.sched_getaffinity(0)
        self._statistics: list[Path] = []
        self._began = 0.0
        self._waited_before: list[float] = []

    def command(self, plain: Command) -> Command:
        # There QEMU finds the CPU model and the counter for the guest, and its nearest memory.
        cores = ",".join(str(core.cpu) for core in self._placement.cpus)
        return [
            *("taskset", "--cpu-list", cores, *plain, "-S", "-no-shutdown"),
            *("-chardev", f"socket,id=monitor,fd={self._theirs.fileno()}"),
            *("-mon", "monitor,mode=control"),
        ]

    def begin(self, process: subprocess.Popen[bytes]) -> None:
        self._theirs.close()
        try:
            self._await(self._monitor.connect(self._ours))
            cpus = sorted(self._ask("query-cpus-fast"), key=lambda cpu: cpu["cpu-index"])
            threads = [cpu["thread-id"] for cpu in cpus]
            self._pin_all(process.pid, threads)
            self._statistics = [Path(f"/proc/{process.pid}/task/{t}/schedstat") for t in threads]
            self._began, self._waited_before = time.monotonic(), self._waited()
            self._ask("cont")
        except _SILENCE as error:
            why = str(error) or f"no answer in {_ANSWER_SECONDS} s"
            self.trouble = f"QEMU did not start the guest ({why})"

    def _pin_all(self, pid: int, threads: list[int]) -> None:
        if len(set(threads)) < len(threads):
            raise FutexlabError("QEMU runs several of the guest's CPUs in one thread")
        for process in (pid, os.getpid()):
            _confine(process, self._placement.others_on)
        # A plan may ask for fewer CPUs than there are cores.
        for thread, core in zip(threads, self._placement.cpus[: len(threads)], strict=True):
            os.sched_setaffinity(thread, {core.cpu})
        self._read_back(threads)

    def _read_back(self, threads: list[int]) -> None:
        for number, (thread, core) in enumerate(zip(threads, self._placement.cpus, strict=False)):
            if (found := os.sched_getaffinity(thread)) != {core.cpu}:
                self.trouble = (
                    f"the guest's CPU {number} was pinned to the host's CPU {core.cpu}, "
                    f"but may run on {', '.join(map(str, sorted(found)))}"
                )

    def has_ended(self) -> bool:
        if self.trouble:
            return True
        # If QEMU has died or hangs, the session finds out for itself.
        with suppress(*_SILENCE):
            # A cpuset that changes undoes the pinning.
            self._read_back([int(path.parent.name) for path in self._statistics])
            status = self._ask("query-status")["status"]
            if status not in ("running", "shutdown"):
                self.trouble = f"QEMU stopped the guest ({status})"
            return bool(self.trouble or status != "running")
        return False

    def steal(self) -> Steal | None:
        with suppress(OSError):
            if self._waited_before:
                spans = zip(self._waited_before, self._waited(), strict=True)
                return Steal(
                    seconds=[round(after - before, 6) for before, after in spans],
                    of_seconds=round(time.monotonic() - self._began, 6),
                )
        return None

    def close(self) -> None:
        with suppress(*_SILENCE):
            self._await(self._monitor.disconnect())
        self._loop.close()
        self._ours.close()
        self._theirs.close()
        _confine(os.getpid(), self._allowed)

    def _waited(self) -> list[float]:
        """Each thread's time on a run queue, which is what KVM tells its guest as steal time."""
        return [int(path.read_text().split()[1]) / 1e9 for path in self._statistics]

    def _ask(self, command: str) -> Any:
        return self._await(self._monitor.execute(command))

    def _await(self, call: Coroutine[Any, Any, object]) -> object:
        return self._loop.run_until_complete(asyncio.wait_for(call, _ANSWER_SECONDS))


def _confine(pid: int, cpus: Collection[int]) -> None:
    for thread in Path(f"/proc/{pid}/task").iterdir():
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cpus)
