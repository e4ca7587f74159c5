"""The simulator's locks: who gets one next, and at what level its holder runs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping

from futexlab.rta.locking.model import Protocol
from futexlab.rta.locking.scheduler import Scheduler, Thread

_BOOSTED = 1 << 40
"""Far enough above the base priorities to count requests down from."""

Ceilings = Mapping[tuple[str, int], int]
"""For a lock and a CPU."""


class Locks(ABC):
    """The caller of either method is running. Its CPU is dispatched afterwards."""

    def __init__(self, scheduler: Scheduler, ceilings: Ceilings):
        self.scheduler, self.ceilings = scheduler, ceilings
        self.owners: dict[str, Thread] = {}
        self.waiters: defaultdict[str, list[Thread]] = defaultdict(list)

    @abstractmethod
    def lock(self, thread: Thread, lock: str) -> bool:
        """Whether it got the lock. If not, it sleeps."""

    @abstractmethod
    def unlock(self, thread: Thread, lock: str) -> Thread | None:
        """The sleeper that now owns the lock, for the caller to wake."""

    def _take(self, thread: Thread, lock: str) -> None:
        self.owners[lock] = thread
        thread.held.append(lock)
        thread.awaited = None

    def _wait(self, thread: Thread, lock: str) -> None:
        self.waiters[lock].append(thread)
        thread.awaited = lock
        self.scheduler.sleep(thread)

    def _give_up(self, thread: Thread, lock: str) -> None:
        del self.owners[lock]
        thread.held.pop()

    def _hand_over(self, lock: str, *, in_turn: bool = False) -> Thread | None:
        if not (waiters := self.waiters[lock]):
            return None
        heir = waiters[0] if in_turn else max(waiters, key=lambda waiter: waiter.level)
        waiters.remove(heir)
        self._take(heir, lock)
        return heir

    def _inherited(self, thread: Thread) -> int:
        lent = [waiter.level for lock in thread.held for waiter in self.waiters[lock]]
        return max([thread.priority, *lent])


class _Mpcp(Locks):
    in_turn = False

    def _boost(self, thread: Thread, lock: str) -> int:
        return _BOOSTED + self.ceilings[lock, thread.cpu]

    def lock(self, thread: Thread, lock: str) -> bool:
        thread.boost = self._boost(thread, lock)
        if lock in self.owners:
            self._wait(thread, lock)
            return False
        self._take(thread, lock)
        self.scheduler.move(thread, thread.boost)
        return True

    def unlock(self, thread: Thread, lock: str) -> Thread | None:
        self._give_up(thread, lock)
        self.scheduler.move(thread, thread.priority)
        if heir := self._hand_over(lock, in_turn=self.in_turn):
            heir.level = heir.boost
        return heir


class _Fmlp(_Mpcp):
    in_turn = True
    _requests = 0

    def _boost(self, thread: Thread, lock: str) -> int:
        self._requests += 1
        return _BOOSTED - self._requests


class _Ceiling(Locks):
    """A holder never sleeps, and no other user of its lock can preempt it. So nobody waits."""

    def lock(self, thread: Thread, lock: str) -> bool:
        self._take(thread, lock)
        self.scheduler.move(thread, max(thread.level, self.ceilings[lock, thread.cpu]))
        return True

    def unlock(self, thread: Thread, lock: str) -> None:
        self._give_up(thread, lock)
        ceilings = [self.ceilings[held, thread.cpu] for held in thread.held]
        self.scheduler.move(thread, max([thread.priority, *ceilings]))


class _Pcp(Locks):
    """A thread waits for the lock whose ceiling keeps it out, and then asks again."""

    def lock(self, thread: Thread, lock: str) -> bool:
        for held, owner in self.owners.items():  # An outer lock comes before those inside it.
            local = owner is not thread and owner.cpu == thread.cpu
            if local and self.ceilings[held, thread.cpu] >= thread.priority:
                self._wait(thread, held)
                self.scheduler.move(owner, self._inherited(owner))
                return False
        self._take(thread, lock)
        return True

    def unlock(self, thread: Thread, lock: str) -> None:
        self._give_up(thread, lock)
        self.scheduler.move(thread, self._inherited(thread))
        for waiter in self.waiters.pop(lock, ()):
            waiter.awaited = None
            self.scheduler.wake(waiter)


class _Inherit(Locks):
    def lock(self, thread: Thread, lock: str) -> bool:
        if lock not in self.owners:
            self._take(thread, lock)
            return True
        self._wait(thread, lock)
        while thread.awaited and (owner := self.owners[thread.awaited]).level < thread.level:
            self.scheduler.move(owner, thread.level)
            if owner.awaited:  # A waiter whose priority changes queues again.
                self.waiters[owner.awaited].remove(owner)
                self.waiters[owner.awaited].append(owner)
            thread = owner
        return False

    def unlock(self, thread: Thread, lock: str) -> Thread | None:
        self._give_up(thread, lock)
        self.scheduler.move(thread, self._inherited(thread))
        return self._hand_over(lock)


LOCKS: Mapping[Protocol, type[Locks]] = {
    "mpcp": _Mpcp,
    "fmlp": _Fmlp,
    "pcp": _Pcp,
    "ceiling": _Ceiling,
    "inherit": _Inherit,
}
