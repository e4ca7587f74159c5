"""How large a system may be, and how much work its analysis may take."""

from __future__ import annotations

from futexlab.errors import FutexlabError
from futexlab.rta.locking.model import System

MAX_TASKS = 500
MAX_PAIRS = 1_000_000
"""Of a task, and any task's use of a lock. The blocking programs have variables for each."""
MAX_WORK = 2_500_000_000
MAX_SOLVED = 40_000
"""Requests in all the programs that one analysis gives to the solver."""

_WORK_OF_A_CALL = 1_000


class TooMuchWorkError(FutexlabError):
    """An analysis was given up."""


class Work:
    """Counts array elements and not seconds, so that no result depends on the machine."""

    def __init__(self, most: int = MAX_WORK) -> None:
        self.left = most
        self._solved = 0

    def may_solve(self, requests: int) -> bool:
        if self._solved + requests > MAX_SOLVED:
            return False
        self._solved += requests
        return True

    def spend(self, passes: int, elements: int) -> None:
        self.left -= passes * (_WORK_OF_A_CALL + elements)
        if self.left < 0:
            raise TooMuchWorkError(
                "the analysis did not settle within its limit of work: a CPU or a lock is busy "
                "all the time, or nearly, with periods far shorter than some deadline"
            )


def check_size(system: System) -> None:
    tasks = len(system.tasks)
    if tasks > MAX_TASKS:
        raise FutexlabError(f"there are {tasks:,} tasks, and the analysis takes {MAX_TASKS:,}")
    uses = sum(len({section.lock for section in task.all_sections}) for task in system.tasks)
    if tasks * uses > MAX_PAIRS:
        raise FutexlabError(
            f"the tasks use {uses:,} locks, if each counts its own, and with {tasks:,} tasks "
            f"the analysis takes {MAX_PAIRS // tasks:,}"
        )
