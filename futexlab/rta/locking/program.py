"""The linear programs of Brandenburg, "Improved Analysis and Evaluation of Real-Time Semaphore
Protocols for P-FP Scheduling" (RTAS 2013): one for each task, side by side in columns.

The paper has a direct, an indirect and a preemption fraction for each request. The requests of
one task for one lock are alike, so each variable here is the sum of theirs.

No constraint joins the requests of the task's own CPU to those of the others, unless it is slack
at an optimum. The local part is maximised by taking the longest sections first. So is the remote
part, unless a request could serve in two ways and another needs one of them.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from futexlab.rta.locking.arrays import MANY, Counts, Mask, Times, first_of, starts
from futexlab.rta.locking.blocking import Blocking, Effort
from futexlab.rta.locking.bound import Blocker
from futexlab.rta.locking.requests import Requests
from futexlab.rta.locking.solver import Family, maximise

_MOST_SOLVED = 5_000
"""Above so many requests in all programs, those with a proven optimum skip the solver."""
_BATCH = 1_000


@dataclass(frozen=True)
class Program:
    """Each array is an upper limit, in the rows and columns of ``Requests``."""

    requests: Requests
    issued: Counts
    """Constraint 1: a request blocks in one way at most."""
    arrivals: Counts
    """Constraint 11: preemptions by each less urgent task of the same CPU."""
    direct: Counts
    indirect: Counts
    indirect_of_task: Counts
    of_task: Counts | None = None
    """Direct and indirect together."""
    pooled: Mask | None = None
    """The remote rows that together block directly once for each request of the column."""
    remote_time: Times | None = None

    def solve(self, windows: Times, effort: Effort, local: Counts | None = None) -> Blocking:
        """``local`` takes the place of the local part's own optimum."""
        rows = self.requests
        # A task that has passed its deadline is not worth the solver's time.
        alive = windows <= rows.tasks.deadline
        local = self.local() if local is None else local
        remote, relaxed = self._remote()
        least, most = self._remote_time(remote), self._remote_time(relaxed)
        if effort is not Effort.AT_LEAST and (columns := alive & (least < most)).any():
            better, limit = self._by_gain(columns)
            remote = np.where(self._remote_time(better) > least, better, remote)
            least, most = (
                self._remote_time(remote),
                np.where(columns, np.minimum(limit, most), most),
            )
        columns = alive & (least < most)
        if effort is Effort.SOLVED and np.count_nonzero(self._open()) <= _MOST_SOLVED:
            columns = alive & (most > 0)
        if effort in (Effort.EXACT, Effort.SOLVED):
            for batch in self._batches(columns, (most - least) / windows):
                solution, optimum = self.optimum(batch)
                remote = np.where(batch, solution, remote)
                least = np.where(batch, self._remote_time(solution), least)
                most = np.where(batch, np.minimum(optimum, most), most)
        unproven = alive & (least < most)
        times = least
        if effort is not Effort.AT_LEAST:
            remote, times = np.where(unproven, relaxed, remote), np.where(unproven, most, least)
        total = times + (local * rows.local_length[:, None]).sum(axis=0)
        return Blocking(
            total, times, partial(_blockers, rows, local + remote, times), not unproven.any()
        )

    def most_remote(self) -> Times:
        return self._remote_time(self._remote()[1])

    def optimum(self, columns: Mask) -> tuple[Counts, Times]:
        """HiGHS on the remote parts of these columns: a solution, and a limit on its value."""
        rows, width = self.requests, len(columns)
        row, column = np.nonzero(self._open() & columns)
        both = np.tile(np.arange(len(row)), 2)
        is_direct = np.arange(len(both)) < len(row)
        always = np.ones(len(both), bool)
        by_task = (rows.task[row] * width + column)[both]
        at = row[both], column[both]
        families = [
            Family(always, both, self.issued[at]),
            Family(~is_direct, by_task, self.indirect_of_task[at]),
        ]
        if self.of_task is not None:
            families.append(Family(always, by_task, self.of_task[at]))
        if self.pooled is not None:
            by_lock = (rows.lock[row] * width + column)[both]
            families.append(Family(is_direct & self.pooled[at], by_lock, rows.wanted[at]))
        limits = np.minimum(
            np.where(is_direct, self.direct[at], self.indirect[at]), self.issued[at]
        )
        values, shares = maximise(rows.length[at[0]], limits, families)
        solution = np.zeros_like(self.issued)
        np.add.at(solution, at, values)
        return solution, np.bincount(at[1], shares, width).astype(float)

    def _batches(self, columns: Mask, doubt: Times) -> Iterator[Mask]:
        """The most doubtful first, while the solver has work left. The rest keep an upper bound."""
        sizes, work = np.count_nonzero(self._open(), axis=0), self.requests.tasks.work
        batch = np.zeros_like(columns)
        for column in np.argsort(-doubt, kind="stable"):
            if columns[column] and work.may_solve(int(sizes[column])):
                batch[column] = True
                # The simplex method takes more than twice as long for twice the size.
                if sizes[batch].sum() >= _BATCH:
                    yield batch
                    batch = np.zeros_like(columns)
        if batch.any():
            yield batch

    def _by_gain(self, columns: Mask) -> tuple[Counts, Times]:
        """A solution in which each pool takes what adds most, and an upper bound on the optimum.

        A request that already blocks indirectly adds only the one of its task that can take its
        place. The bound assumes that there are enough of those, and mostly there are.
        """
        rows = self.requests
        assert self.pooled is not None
        rows.tasks.work.spend(60, len(rows.task) * (len(columns) + 2 * int(columns.sum())))
        issued, length = self.issued * rows.remote, rows.length[:, None]
        direct = np.minimum(issued, self.direct)
        offered = direct * self.pooled
        left = issued - direct + offered
        indirect = self._indirect(left)
        waiting = length * (indirect < np.minimum(left, self.indirect))
        first, group = np.unique(rows.task_start, return_inverse=True)
        substitute = np.minimum(np.maximum.reduceat(waiting, first)[group], length)

        spare = np.minimum(offered, left - indirect)
        amounts = np.vstack([spare, offered - spare])[:, columns]
        gains = np.vstack([np.broadcast_to(length, spare.shape), substitute])[:, columns]
        locks = np.tile(rows.lock, 2)
        order = np.lexsort((-gains, np.broadcast_to(locks[:, None], gains.shape)), axis=0)
        locks.sort()
        taken = np.zeros_like(amounts)
        in_order = np.take_along_axis(amounts, order, 0)
        most = rows.taken[:, columns][locks]
        np.put_along_axis(taken, order, first_of(in_order, most, starts(locks)), 0)

        limit: Times = ((direct - offered + indirect) * length).sum(axis=0)
        limit[columns] += (taken * gains).sum(axis=0)
        pool = np.zeros_like(issued)
        pool[:, columns] = taken[: len(pool)] + taken[len(pool) :]
        return direct - offered + pool + self._indirect(left - pool), limit

    def _open(self) -> Mask:
        variables: Mask = self.requests.remote & (self.direct + self.indirect > 0)
        return variables

    def local(self) -> Counts:
        """Constraint 9: more urgent tasks of the same CPU interfere, and so do equal ones."""
        rows = self.requests
        issued = self.issued * (rows.below & ~rows.remote)
        # Constraint 11 of FMLP+ covers all three ways. For MPCP, see that module.
        indirect = self._indirect(issued) if self.pooled is not None else np.zeros_like(issued)
        return indirect + first_of(issued - indirect, self.arrivals, rows.task_start)

    def _remote(self) -> tuple[Counts, Counts]:
        """A feasible solution, and the optimum if pooled requests could block in both ways.

        Constraint 10: no remote request preempts.
        """
        rows = self.requests
        issued = self.issued * rows.remote
        direct = np.minimum(issued, self.direct)
        if self.pooled is None:
            found = direct + self._indirect(issued - direct)
            if self.of_task is not None:
                found = first_of(found, self.of_task, rows.task_start)
            return found, found
        order = np.lexsort((-rows.length, rows.lock))
        pool = direct * self.pooled
        direct -= pool
        pool[order] = first_of(pool[order], rows.wanted[order], starts(rows.lock[order]))
        left = issued - direct
        direct += pool
        return direct + self._indirect(left - pool), direct + self._indirect(left)

    def _indirect(self, left: Counts) -> Counts:
        offered = np.minimum(left, self.indirect)
        return first_of(offered, self.indirect_of_task, self.requests.task_start)

    def _remote_time(self, counts: Counts) -> Times:
        times: Times = (counts * self.requests.length[:, None]).sum(axis=0)
        return times if self.remote_time is None else np.minimum(times, self.remote_time)


def _blockers(rows: Requests, counts: Counts, remote_times: Times, column: int) -> list[Blocker]:
    """The longest first. Where Constraint 20 binds, the last is cut short."""
    found, left = [], int(remote_times[column])
    used = np.flatnonzero(counts[:, column])
    used = used[np.argsort(-rows.time[used], kind="stable")]
    fields = (rows.task, rows.lock, rows.time, rows.remote[:, column], counts[:, column])
    for task, lock, each, remote, count in zip(*(f[used].tolist() for f in fields), strict=True):
        time, sections = count * each, count
        if remote and count < MANY:
            if time > left:
                time, sections = left, -(-left // each)
            left -= time
        if sections:
            name = rows.tasks.tasks[task].name
            found.append(Blocker(name, rows.names[lock], remote, sections, time))
    return found
