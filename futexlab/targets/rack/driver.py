"""Running plans on one board of a rack, through the playbooks."""

from __future__ import annotations

from itertools import takewhile
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.plan import Plan
from futexlab.targets.base import Driver, Lost, Work, hang_seconds
from futexlab.targets.outcome import Boot
from futexlab.targets.rack.ansible import Failure, Play
from futexlab.targets.rack.control import NOT_OURS, Control
from futexlab.targets.rack.inbox import Inbox, name_of
from futexlab.targets.rack.watchdog import MEASURING, Watchdog

# A power cycle would not help, or would hit another's run.
_FINAL = (*NOT_OURS, "unfit", "controller")
# Wall-clock seconds for one of an emulated board's, on a host that several of them share.
_EMULATION_SLOWDOWN = 300


class RackDriver(Driver):
    def __init__(self, control: Control, image: Path, work: Work, inbox: Inbox) -> None:
        self.retries = control.settings.retries
        self.inbox = inbox
        self.control = control
        self._settings = control.settings
        self._image = image
        self._work = work
        self._resuming = inbox.deployed

    def attempt(self) -> Lost | None:
        control, waiting = self.control, self.inbox.waiting
        before = len(waiting)
        failure = None
        if not control.claimed:
            failure = control.claim()
            kept = {"was_ours": "yes", "boot_id": self.inbox.boot_id}
            self._resuming &= not failure and control.facts.items() >= kept.items()
        elif not self._resuming and not control.may_hold_lease:
            failure = control.take(control.patience)
        resuming = self._resuming and not failure and bool(self._for_this_boot())
        failure = failure or self._measure(resuming)
        # Its next batch may run in the same boot.
        self._resuming = self._work.shares and not failure
        if not failure or self._work.stop.is_set():
            return None
        self._refuse_if_final(failure)
        # A kernel that has warned is not measured again, and a board need not have waited for
        # a killed run. Both just need a new boot.
        used = resuming or len(waiting) < before
        if not waiting or failure.cause in ["spoiled"] * used + ["unleased"] * resuming:
            return None
        control.may_hold_lease = failure.cause != "unreachable"
        boot = waiting[0] if failure.task == MEASURING else None
        during = boot.title if boot else f'"{failure.task}"'
        return Lost(f"during {during}, " * bool(failure.task) + failure.message, boot)

    def recover(self) -> str:
        self.inbox.empty()
        if not self._settings.can_power_cycle:
            return "It has no power control, and was tried again"
        if self.control.claimed and (failure := self.control.reclaim()):
            self._refuse_if_final(failure)
        if not self.control.claimed or self._work.stop.is_set():
            return "It was tried again"
        trouble = self.control.cycle()
        self.control.may_hold_lease &= bool(trouble)
        return f"Its power cycle failed: {trouble.message}" if trouble else "It was power cycled"

    def _refuse_if_final(self, failure: Failure) -> None:
        if failure.cause in NOT_OURS:
            self.control.disown()
        if failure.cause in _FINAL and not self._work.stop.is_set():
            raise FutexlabError(failure.message)

    def _sharing_of(self, boot: Boot) -> str:
        """The same for the plans that may run in one boot."""
        if self._settings.boot_each_plan:
            return boot.title
        if self._settings.boot_each_repetition:
            return f"repetition {boot.plan.tasks[0].repetition}"
        return "all"

    def _for_this_boot(self) -> list[Boot]:
        serves = self.inbox.serves
        return list(takewhile(lambda boot: self._sharing_of(boot) == serves, self.inbox.waiting))

    def _measure(self, resuming: bool) -> Failure | None:
        """As many plans as one boot will run."""
        self.control.require_place()
        if not resuming:
            self.inbox.begin_boot(self._sharing_of(self.inbox.waiting[0]))
        failure = self._run("measure.yml" if resuming else "site.yml")
        while failure and failure.cause == "silent" and self._for_this_boot():
            if self._work.stop.is_set():
                break
            # The silence may be that of a connection which dropped without notice.
            before = len(self.inbox.waiting)
            second = self._run("measure.yml", overdue=name_of(self.inbox.waiting[0]))
            if second and second.cause not in _FINAL and len(self.inbox.waiting) == before:
                break
            failure = second
        return failure

    def _run(self, playbook: str, overdue: str = "") -> Failure | None:
        control, boots = self.control, self._for_this_boot()
        last = len(boots) == len(self.inbox.waiting) and not self._work.shares
        # Nobody may take it between the end of the lease and the switch.
        release = last and not self._settings.power_off_command
        watchdog = Watchdog(control.console, self.inbox, self._timeout)

        def should_stop(play: Play) -> bool:
            self.inbox.store_finished()
            if play.task:
                self._work.show(play.task.lower())
            return watchdog.has_expired(play) or self._work.stop.is_set()

        control.may_hold_lease = True
        variables = {
            "futexlab_image": self._image,
            "futexlab_plans": [self.inbox.plan_file(boot) for boot in boots],
            "futexlab_output": self.inbox.path,
            "futexlab_resume": playbook == "measure.yml",
            "futexlab_overdue": overdue,
            "futexlab_release": release,
        }
        failure = control.play(playbook, variables, should_stop)
        self.inbox.store_finished()
        if not failure:
            control.may_hold_lease = not release
            return None
        failure = watchdog.verdict or failure
        words = f" ({watchdog.last_words})" if watchdog.last_words else ""
        return Failure(failure.cause, failure.message + words, failure.task)

    def _timeout(self, plan: Plan) -> float:
        """After how long a silence the board has hung."""
        slowdown = _EMULATION_SLOWDOWN if self._settings.description.qemu else 0
        limits = [task.limit_seconds + slowdown * task.seconds for task in plan.tasks]
        by_plan = 120 + (max(limits) if self.control.console.heard_runner else sum(limits))
        return self._settings.hang_seconds or hang_seconds() or by_plan
