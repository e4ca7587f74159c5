"""Boards of one type that share a run: each takes the next batch when it has finished its last."""

from __future__ import annotations

import threading
from collections.abc import Sequence

from futexlab.results.rack import BoardFolder
from futexlab.run.driving import INTERRUPTED, Assignment
from futexlab.run.ledger import Ledger
from futexlab.support.files import remove_whole
from futexlab.targets.base import Machine
from futexlab.targets.outcome import Boot

_POLL_SECONDS = 0.2


class Pool:
    """The batches of one ledger that have not ended, and who has which."""

    def __init__(self, ledger: Ledger, machines: Sequence[Machine]) -> None:
        self.ledger = ledger
        self._changed = threading.Condition()
        self._queue: list[list[Boot]] = []
        self._held: dict[str, list[Boot]] = {}
        # A resumed run's board carries on with its batch, which it may be running still.
        for batch in ledger.open_batches():
            if (holder := ledger.holder_of(batch)) and holder not in self._held:
                self._held[holder] = batch
            else:
                self._queue.append(batch)
        self.works = [Sharer(machine, self) for machine in machines]

    @property
    def jobs_queued(self) -> int:
        return sum(len(boot.plan.tasks) for batch in list(self._queue) for boot in batch)

    def held_by(self, board: str) -> list[Boot]:
        return self.ledger.claim(self._held[board], board) if board in self._held else []

    def take(self, board: str, stop: threading.Event, patient: bool) -> list[Boot]:
        """A ``patient`` board waits while another has a batch that it may yet give back."""
        with self._changed:
            self._held.pop(board, None)
            self._changed.notify_all()
            while patient and self._held and not self._queue and not stop.is_set():
                self._changed.wait(_POLL_SECONDS)
            if self._queue and not stop.is_set():
                self._held[board] = self._queue.pop(0)
            return self.held_by(board)

    def leave(self, board: str) -> None:
        """Its batch goes last, since a plan that hangs one board may hang them all."""
        with self._changed:
            batch = self._held.pop(board, None)
            if batch and batch in self.ledger.open_batches():
                self._queue.append(batch)
            self._changed.notify_all()

    def conclude(self) -> str | None:
        """Why not all plans ran. If they did, a board's failure is only an incident."""
        errors = {work.machine.name: work.error for work in self.works}
        failures = [f"{name}: {e}" for name, e in errors.items() if e not in (None, INTERRUPTED)]
        if self.ledger.open_batches():
            return "; ".join([*failures, *[INTERRUPTED] * (len(failures) < len(errors))])
        for failure in failures:
            self.ledger.note_incident(f"{failure}. The other boards ran its share")
        return None


class Sharer(Assignment):
    shares = True

    def __init__(self, machine: Machine, pool: Pool) -> None:
        folder = BoardFolder(pool.ledger.folder.path).member(machine.name)
        super().__init__(machine, folder.path, pool.held_by(machine.name), pool.ledger)
        self._pool = pool
        folder.console_log.parent.mkdir(parents=True, exist_ok=True)
        if not self.waiting:
            # What it handed over of a batch that has gone to another.
            remove_whole(folder.inbox)

    @property
    def jobs_queued(self) -> int:
        return self._pool.jobs_queued

    def _work(self) -> None:
        """It is given back while it waits, and not touched at all if there is nothing for it."""
        try:
            while self._has_plans(patient=True):
                super()._work()
                self.show("idle")
        finally:
            self._pool.leave(self.machine.name)

    def _has_plans(self, patient: bool = False) -> bool:
        if not self.waiting:
            self.waiting += self._pool.take(self.machine.name, self.stop, patient)
        return bool(self.waiting)

    def _about_this_board(self, text: str) -> str:
        return f"{self.machine.name}: {text}"
