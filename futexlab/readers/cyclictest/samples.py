"""The samples that ``-v`` prints, tallied as they come so that a log may have any length."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping

import numpy as np

from futexlab.model.distribution import Distribution
from futexlab.model.series import Observed
from futexlab.readers.cyclictest.columns import Numbers, Rows

_N = r"\d{1,15}+"
# The thread, the cycle, the latency and with --smi a count. A cycle of 8 digits fills its field.
ROW = re.compile(rf"({_N}):(\s+{_N}|\d{{8,15}}):(\s*-?{_N})(?:\s+({_N})(?!:))?", re.ASCII)
_LEAST_BATCH = 1 << 14


class Samples:
    """One thread's rows in one run."""

    def __init__(self, first_cycle: int, first_value: int):
        self.first_cycle = self.last_cycle = first_cycle
        self.smis = 0
        self._begins_with_zero = first_cycle == first_value == 0
        self._tally = Distribution()
        self._waiting: list[Numbers] = []
        self._count = 0

    def add(self, rows: Rows) -> None:
        self.last_cycle = int(rows.cycle[-1])
        self.smis += int(rows.smis.sum())
        self._waiting.append(rows.value.copy())
        self._count += len(rows.value)
        # Merging costs as much as the tally is long, which with -N it is.
        if self._count >= max(_LEAST_BATCH, 2 * len(self._tally.values)):
            self.tally()

    @property
    def rows(self) -> int:
        return self._tally.n + self._count

    @property
    def cycles(self) -> int:
        """How many the thread made at least. Rows of 0 repeat the cycle before them."""
        return max(self.last_cycle + 1, self.rows)

    def printed(self, stated: Observed | None) -> Distribution:
        """Less a false first zero.

        signaltest and old versions of cyclictest print each sample one cycle late, and so
        begin with an empty slot of their buffer.
        """
        tally = self.tally()
        if not self._begins_with_zero:
            return tally
        rest = Distribution(tally.values, tally.counts - (tally.values == 0))
        if stated is not None and stated.n:
            is_false = stated.quantile(0) != 0
        else:
            is_false = (rest.min or 0) > 1
        return rest if is_false else tally

    def could_be(self, stated: Observed) -> bool:
        """Whether these rows can be from the run that has these closing figures."""
        printed = self.printed(stated)
        if not printed.n or not stated.n:
            return self.cycles <= stated.n
        least, most = stated.low.values[0], stated.high.values[-1]
        return bool(
            self.cycles <= stated.n and least <= printed.values[0] and printed.values[-1] <= most
        )

    def observe(self, stated: Observed | None) -> tuple[Observed, str | None]:
        """With a remark that has ``{}`` for the thread, if the rows are not the whole run."""
        printed = self.printed(stated)
        if stated is None:
            unknown, missing = Observed.between(1, None, None, None), self.cycles - self.rows
            if missing:
                return _with_gaps(printed, missing, unknown), _missing(missing)
            remark = "the first row of thread {} is a false 0, and is left out"
            return Observed.exactly(printed), remark if printed.n < self.cycles else None
        if missing := stated.n - printed.n:
            return _with_gaps(printed, missing, stated), _missing(missing)
        if (printed.min, printed.max) != (stated.quantile(0), stated.quantile(1)):
            # A slow console lets the thread overwrite samples that are yet to be printed.
            return stated, "the rows of thread {} lack its extremes, so only its summary counts"
        return Observed.exactly(printed), None

    def tally(self) -> Distribution:
        if self._waiting:
            self._tally += Distribution.of(np.concatenate(self._waiting))
            self._waiting, self._count = [], 0
        return self._tally


def by_thread(rows: Rows) -> Iterator[tuple[int, Rows]]:
    """Each thread's rows, in their order."""
    # NumPy sorts small integers in linear time.
    threads = rows.thread.astype(np.min_scalar_type(int(rows.thread.max())))
    order = np.argsort(threads, kind="stable")
    threads = threads[order]
    for mine in np.split(order, np.flatnonzero(threads[1:] != threads[:-1]) + 1):
        yield int(rows.thread[mine[0]]), rows.part(mine)


def first_step_back(threads: Mapping[int, Rows], earlier: Mapping[int, Samples]) -> int | None:
    """The number of the first line whose cycle does not follow its thread's previous one."""
    lines = []
    for thread, rows in threads.items():
        steps = np.diff(rows.cycle, prepend=earlier[thread].last_cycle if thread in earlier else -1)
        # cyclictest moves its printed cycle on only for a latency above 0.
        lines += rows.line[(steps < 0) | ((steps == 0) & (rows.value != 0))][:1].tolist()
    return min(lines, default=None)


def _missing(count: int) -> str:
    return f"{count:,} of thread {{}}'s samples are missing from the log"


def _with_gaps(printed: Distribution, missing: int, stated: Observed) -> Observed:
    least, most = float(stated.low.values[0]), float(stated.high.values[-1])
    # An extreme that no row shows is one of the missing samples.
    unseen = sorted({v for v in (least, most) if math.isfinite(v) and v not in printed.values})
    if len(unseen) <= missing:
        printed, missing = printed + Distribution.of(unseen), missing - len(unseen)
    if not missing:
        return Observed.exactly(printed)
    low = printed + Distribution([least], [missing])
    high = printed + Distribution([most], [missing])
    return Observed(low, high, stated.mean, stated=stated.stated)
