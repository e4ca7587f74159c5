"""One board's way through a run: deploy, measure, and recover when it hangs or dies."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass

from futexlab.errors import FutexlabError, describe_os_error
from futexlab.model.plan import Plan
from futexlab.results.rack import BoardFolder, BoardState, RackManifest
from futexlab.run.ledger import Ledger
from futexlab.support.progress import say
from futexlab.targets.rack import labgrid
from futexlab.targets.rack.ansible import Ansible, Failure, Play, ansible_for
from futexlab.targets.rack.console import Console
from futexlab.targets.rack.inbox import Inbox, name_of
from futexlab.targets.rack.inventory import Settings
from futexlab.targets.rack.locks import board_lock
from futexlab.targets.rack.machine import RackBoard
from futexlab.targets.rack.watchdog import MEASURING, Watchdog
from futexlab.targets.session import patience_override

INTERRUPTED = "the run was interrupted"
# A power cycle would not help, or would hit another's run.
_FINAL = ("leased", "refused", "unfit", "controller")


@dataclass(frozen=True)
class Assignment:
    settings: Settings
    address: str
    board: RackBoard
    folder: BoardFolder
    ledger: Ledger


@dataclass(frozen=True)
class Rack:
    """What the boards of a run share."""

    manifest: RackManifest
    holder: str
    stop: threading.Event
    save: Callable[[], None]


class Driver:
    def __init__(self, rack: Rack, job: Assignment) -> None:
        self.name = job.settings.name
        self.inbox = Inbox(job.folder, job.ledger, job.board)
        self.doing = "starting"
        self._rack = rack
        self._job = job
        self._settings = job.settings
        self._state: BoardState = rack.manifest.boards[self.name]
        self._hang_seconds = job.settings.hang_seconds or (
            (override := patience_override()) and override.wall_seconds
        )
        self._may_hold_lease = False
        self._cycled = False

    def run(self) -> None:
        """What goes wrong ends up in the board's state and manifest."""
        error = None
        try:
            self.inbox.store_finished()
            if self.inbox.waiting:
                self._with_board()
        except FutexlabError as cause:
            error = str(cause)
        except OSError as cause:
            error = describe_os_error(cause)
        self._state.error = error
        self.doing = "FAILED" if error else "done"
        if error and error != INTERRUPTED:
            say(f"  {self.name}: {error}")

    def _with_board(self) -> None:
        settings, place = self._settings, self._settings.labgrid_place
        with ExitStack() as stack:
            stack.enter_context(
                board_lock(settings.lock_folder, self._job.address, self._rack.holder)
            )
            if place:
                stack.enter_context(labgrid.acquired(place))
            command = settings.console_command or (place and labgrid.console_command(place))
            self._console = stack.enter_context(
                closing(Console(command, self._job.folder.console_log))
            )
            self._ansible: Ansible = stack.enter_context(ansible_for(self._rack.manifest.inventory))
            stack.callback(self._release)
            self._console.read()
            self._work()

    def _work(self) -> None:
        retries, resuming = self._settings.retries, self.inbox.deployed
        while self.inbox.waiting:
            before = len(self.inbox.waiting)
            failure = self._measure(resuming)
            used = resuming or len(self.inbox.waiting) < before
            # A kernel that has warned is not measured again, and a board need not have waited for
            # a killed run. Both just need a new boot.
            expected = ["spoiled"] * used + ["unleased"] * resuming
            resuming = False
            if failure and failure.cause in _FINAL:
                self._may_hold_lease &= failure.cause in ("unfit", "controller")
                raise FutexlabError(failure.message)
            if failure and failure.cause not in expected and self.inbox.waiting:
                self._recover(failure, retries)
                retries -= 1

    def _measure(self, resuming: bool) -> Failure | None:
        """As many plans as one boot will run."""
        if not resuming:
            self.inbox.empty()
        failure = self._attempt("measure.yml" if resuming else "site.yml")
        while failure and failure.cause == "silent" and self.inbox.waiting:
            # The silence may be that of a connection which dropped without notice.
            before = len(self.inbox.waiting)
            second = self._attempt("measure.yml", overdue=name_of(self.inbox.waiting[0]))
            if second and second.cause not in _FINAL and len(self.inbox.waiting) == before:
                break
            failure = second
        return failure

    def _attempt(self, playbook: str, overdue: str = "") -> Failure | None:
        boots = self.inbox.waiting[: 1 if self._settings.boot_each_plan else None]
        last = len(boots) == len(self.inbox.waiting)
        watchdog = Watchdog(self._console, self.inbox, self._patience)

        def should_stop(play: Play) -> bool:
            self.inbox.store_finished()
            if play.task:
                self.doing = play.task.lower()
            return watchdog.barks(play) or self._rack.stop.is_set()

        self._may_hold_lease = True
        variables = {
            "futexlab_image": self._state.image,
            "futexlab_plans": [self.inbox.plan_file(boot) for boot in boots],
            "futexlab_output": self.inbox.path,
            "futexlab_resume": playbook == "measure.yml",
            "futexlab_overdue": overdue,
            "futexlab_release": last,
            "__futexlab_power_cycled": self._cycled,
        }
        failure = self._play(playbook, variables, should_stop)
        self.inbox.store_finished()
        if not failure:
            self._may_hold_lease = not last
            return None
        if self._rack.stop.is_set() and self.inbox.waiting:
            raise FutexlabError(INTERRUPTED)
        failure = watchdog.verdict or failure
        words = f" ({watchdog.last_words})" if watchdog.last_words else ""
        return Failure(failure.cause, failure.message + words, failure.task)

    def _patience(self, plan: Plan) -> float:
        board = self._job.board
        return self._hang_seconds or board.silent_seconds(plan, self._console.heard_runner)

    def _recover(self, failure: Failure, retries: int) -> None:
        waiting = self.inbox.waiting
        during = waiting[0].title if failure.task == MEASURING else f'"{failure.task}"'
        incident = f"during {during}, {failure.message}" if failure.task else failure.message
        if not retries:
            self._may_hold_lease = failure.cause != "unreachable"
            raise FutexlabError(f"{incident}. No retry is left")
        self.inbox.empty()
        if failure.task == MEASURING:
            # A plan that always hangs must not use up the retries before the others have run.
            waiting.append(waiting.pop(0))
        remedy = "It has no power control, and was tried again"
        if self._settings.power_command or self._settings.labgrid_place:
            self.doing = "power cycle"
            trouble = self._play("power.yml", {}, lambda play: self._rack.stop.is_set())
            self._cycled = not trouble
            remedy = (
                f"Its power cycle failed: {trouble.message}" if trouble else "It was power cycled"
            )
        self._state.incidents.append(f"{incident}. {remedy}")
        self._job.ledger.note_error(self._state.incidents[-1])
        self._rack.save()
        say(f"  {self.name}: {self._state.incidents[-1]}")

    def _release(self) -> None:
        """A lease that cannot be given back expires."""
        if self._may_hold_lease:
            self._play("release.yml", {"futexlab_boot_seconds": 60}, lambda play: False)

    def _play(
        self, playbook: str, variables: Mapping[str, object], should_stop: Callable[[Play], bool]
    ) -> Failure | None:
        lease = {
            "futexlab_lease_id": self._rack.manifest.lease_id,
            "futexlab_lease_holder": self._rack.holder,
        }
        play = self._ansible.run(playbook, self.name, {**lease, **variables}, should_stop)
        with self._job.folder.ansible_log.open("a", encoding="utf-8", errors="replace") as log:
            log.writelines(f"{text}\n" for text in play.output)
        if play.succeeded:
            return None
        stopped = f"Ansible stopped early (see {self._job.folder.ansible_log})"
        return play.failures.get(self.name) or Failure("controller", stopped)
