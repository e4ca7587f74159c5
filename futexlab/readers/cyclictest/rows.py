"""Collects the rows of ``-v`` into batches, and finds where another run's rows begin."""

from __future__ import annotations

import numpy as np

from futexlab.model.reading import ReadError
from futexlab.readers.cyclictest.columns import Rows
from futexlab.readers.cyclictest.run import Runs
from futexlab.readers.cyclictest.samples import Samples, by_thread, first_step_back

_BATCH = 1 << 15


class RowBatch:
    def __init__(self, runs: Runs):
        self.waiting = 0
        """How many rows are yet to be added to a run."""
        self._runs = runs
        self._parts: list[Rows] = []
        self._singles: list[tuple[int, ...]] = []

    def add(self, rows: Rows) -> None:
        self._gather_singles()
        self._parts.append(rows)
        self.waiting += len(rows.line)

    def add_one(self, *fields: int) -> None:
        self._singles.append(fields)
        self.waiting += 1

    def end_block(self) -> None:
        """The parts are slices, each of which keeps its whole block in memory."""
        if self._parts or self.waiting >= _BATCH:
            self.flush()

    def flush(self) -> None:
        if self.waiting:
            self._gather_singles()
            parts, self._parts, self.waiting = self._parts, [], 0
            self._add_rows(
                Rows(*map(np.concatenate, zip(*parts, strict=True))) if parts[1:] else parts[0]
            )

    def _gather_singles(self) -> None:
        if self._singles:
            self._parts.append(Rows(*np.array(self._singles, np.int64).T))
            self._singles = []

    def _add_rows(self, rows: Rows) -> None:
        while len(rows.line):
            run, threads = self._runs.last, dict(by_thread(rows))
            back = first_step_back(threads, run.samples)
            if run.histogram or (run.statuses and (not run.samples or back == rows.line[0])):
                self._runs.begin()
            elif back is None:
                # Rows go on after a status that SIGUSR1 asked for, and it is out of date.
                run.statuses.clear()
                for thread, mine in threads.items():
                    if thread not in run.samples:
                        run.samples[thread] = Samples(int(mine.cycle[0]), int(mine.value[0]))
                    run.samples[thread].add(mine)
                return
            elif len(rows.line) > 1:
                half = len(rows.line) // 2
                self._add_rows(rows.part(slice(half)))
                rows = rows.part(slice(half, None))
            elif rows.cycle[0] == 0:
                self._runs.begin()
            else:
                thread = int(rows.thread[0])
                cause = f"thread {thread} goes back from cycle {run.samples[thread].last_cycle:,}"
                raise ReadError(f"{cause} to {rows.cycle[0]:,}: rows are repeated or mixed", back)
