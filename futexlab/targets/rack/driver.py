"""Running plans on one board of a rack, through the playbooks."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.plan import Plan
from futexlab.model.sources import BOARDS, Sources
from futexlab.targets.base import Driver, Lost, Work, hang_seconds
from futexlab.targets.rack import labgrid
from futexlab.targets.rack.ansible import Failure, Play, ansible_for
from futexlab.targets.rack.console import Console
from futexlab.targets.rack.inbox import Inbox, name_of
from futexlab.targets.rack.inventory import Settings
from futexlab.targets.rack.locks import board_lock
from futexlab.targets.rack.watchdog import MEASURING, Watchdog

# A power cycle would not help, or would hit another's run.
_FINAL = ("leased", "refused", "unfit", "controller")
# Wall-clock seconds for one of an emulated board's, on a host that several of them share.
_EMULATION_SLOWDOWN = 300


@dataclass(frozen=True)
class Lease:
    """What the boards of a run share."""

    inventory: Path
    id: str
    holder: str


class RackDriver(Driver):
    def __init__(
        self, settings: Settings, image: Path, lease: Lease, work: Work, inbox: Inbox
    ) -> None:
        self.retries = settings.retries
        self.inbox = inbox
        self._settings = settings
        self._image = image
        self._lease = lease
        self._work = work
        self._resuming = inbox.deployed
        self._may_hold_lease = False
        self._cycled = False

    @contextmanager
    def connected(self, address: str, sources: Sources) -> Iterator[None]:
        settings, place = self._settings, self._settings.labgrid_place
        with ExitStack() as stack:
            stack.enter_context(board_lock(settings.lock_folder, address, self._lease.holder))
            if place:
                stack.enter_context(labgrid.acquired(settings, self._work.stop, self._work.show))
            command = settings.console_command or (place and labgrid.console_command(place))
            self._console = stack.enter_context(
                closing(Console(command, self.inbox.folder.console_log))
            )
            # The playbooks read the boards' descriptions, among which are the user's own.
            self._types = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="futexlab-")))
            for name, data in sources.below(BOARDS, "").items():
                (self._types / name).write_bytes(data)
            self._ansible = stack.enter_context(ansible_for(self._lease.inventory))
            stack.callback(self._release)
            self._console.read()
            yield

    def attempt(self) -> Lost | None:
        waiting, resuming, self._resuming = self.inbox.waiting, self._resuming, False
        before = len(waiting)
        failure = self._measure(resuming)
        # Its next batch runs in the same boot.
        self._resuming = self._work.shares and not failure and not self._settings.boot_each_plan
        if not failure or self._work.stop.is_set():
            return None
        if failure.cause in _FINAL:
            self._may_hold_lease &= failure.cause in ("unfit", "controller")
            raise FutexlabError(failure.message)
        # A kernel that has warned is not measured again, and a board need not have waited for
        # a killed run. Both just need a new boot.
        used = resuming or len(waiting) < before
        if not waiting or failure.cause in ["spoiled"] * used + ["unleased"] * resuming:
            return None
        self._may_hold_lease = failure.cause != "unreachable"
        boot = waiting[0] if failure.task == MEASURING else None
        during = boot.title if boot else f'"{failure.task}"'
        return Lost(f"during {during}, " * bool(failure.task) + failure.message, boot)

    def recover(self) -> str:
        self.inbox.empty()
        if not self._settings.power_command and not self._settings.labgrid_place:
            return "It has no power control, and was tried again"
        self._work.show("power cycle")
        trouble = self._play("power.yml", {}, lambda play: self._work.stop.is_set())
        self._cycled = not trouble
        return f"Its power cycle failed: {trouble.message}" if trouble else "It was power cycled"

    def _measure(self, resuming: bool) -> Failure | None:
        """As many plans as one boot will run."""
        if not resuming:
            self.inbox.empty()
        failure = self._run("measure.yml" if resuming else "site.yml")
        while failure and failure.cause == "silent" and self.inbox.waiting:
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
        boots = self.inbox.waiting[: 1 if self._settings.boot_each_plan else None]
        last = len(boots) == len(self.inbox.waiting) and not self._work.shares
        watchdog = Watchdog(self._console, self.inbox, self._timeout)

        def should_stop(play: Play) -> bool:
            self.inbox.store_finished()
            if play.task:
                self._work.show(play.task.lower())
            return watchdog.has_expired(play) or self._work.stop.is_set()

        self._may_hold_lease = True
        variables = {
            "futexlab_image": self._image,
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
        failure = watchdog.verdict or failure
        words = f" ({watchdog.last_words})" if watchdog.last_words else ""
        return Failure(failure.cause, failure.message + words, failure.task)

    def _timeout(self, plan: Plan) -> float:
        """After how long a silence the board has hung."""
        slowdown = _EMULATION_SLOWDOWN if self._settings.description.qemu else 0
        limits = [task.limit_seconds + slowdown * task.seconds for task in plan.tasks]
        by_plan = 120 + (max(limits) if self._console.heard_runner else sum(limits))
        return self._settings.hang_seconds or hang_seconds() or by_plan

    def _release(self) -> None:
        """A lease that cannot be given back expires."""
        if self._may_hold_lease:
            self._play("release.yml", {"futexlab_boot_seconds": 60}, lambda play: False)

    def _play(
        self, playbook: str, variables: Mapping[str, object], should_stop: Callable[[Play], bool]
    ) -> Failure | None:
        shared = {
            "futexlab_lease_id": self._lease.id,
            "futexlab_lease_holder": self._lease.holder,
            "futexlab_labgrid_place": self._settings.labgrid_place,
            "__futexlab_boards": self._types,
        }
        play = self._ansible.run(
            playbook, self._settings.name, {**shared, **variables}, should_stop
        )
        with self.inbox.folder.ansible_log.open("a", encoding="utf-8", errors="replace") as log:
            log.writelines(f"{text}\n" for text in play.output)
        if play.succeeded:
            return None
        stopped = f"Ansible stopped early (see {self.inbox.folder.ansible_log})"
        return play.failures.get(self._settings.name) or Failure("controller", stopped)
