"""Having one board of a rack to ourselves: its locks, its lease, its power and its console."""

from __future__ import annotations

import os
import platform
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.sources import BOARDS, Sources
from futexlab.results.rack import BoardFolder
from futexlab.support.progress import duration
from futexlab.targets.base import Attendant
from futexlab.targets.rack import labgrid
from futexlab.targets.rack.ansible import Failure, Play, ansible_for
from futexlab.targets.rack.console import Console
from futexlab.targets.rack.inventory import Settings
from futexlab.targets.rack.locks import board_lock

NOT_OURS = ("leased", "refused")
"""The causes of a failure after which a board is not touched again."""
_RELEASE_SECONDS = 60
_MAY_BE_IN_USE = (
    "{}, but it shows signs of life. Another controller may be measuring on it, or it runs another "
    "system, so it was not power cycled. The playbook power.yml does that by hand, and a run does "
    "if futexlab_exclusive is set"
)
_WAS_OFF = (
    "The board did not answer at the start, and was power cycled. "
    "If it is kept off, futexlab_power_on_command saves the wait."
)


@dataclass(frozen=True)
class Lease:
    """What the boards of a run share."""

    inventory: Path
    id: str
    holder: str


def this_process() -> str:
    return f"process {os.getpid()} on {platform.node()}"


def _left_alone(silence: Failure) -> Failure:
    return Failure("leased", _MAY_BE_IN_USE.format(silence.message))


class Control:
    """Use it inside ``connected``."""

    def __init__(
        self, settings: Settings, lease: Lease, folder: BoardFolder, attendant: Attendant
    ) -> None:
        self.settings = settings
        self.claimed = False
        """Whether a silence is ours to end: we have leased it, or found that nobody can have."""
        self.may_hold_lease = False
        self.facts: dict[str, str] = {}
        """What it told when it was last leased."""
        self.require_place: Callable[[], None] = lambda: None
        """Raises if it had a labgrid place, and that is another's now."""
        self._switched_on = False
        self._lease = lease
        self._folder = folder
        self._attendant = attendant
        self._booting = False

    @contextmanager
    def connected(self, address: str, sources: Sources) -> Iterator[None]:
        settings, place = self.settings, self.settings.labgrid_place
        with ExitStack() as stack:
            # The place comes first: a run queues for that, and is refused a lock.
            if place:
                attendant = self._attendant
                held = labgrid.acquired(settings, attendant.stop, attendant.show)
                self.require_place = stack.enter_context(held)
            stack.enter_context(board_lock(settings.lock_folder, address, self._lease.holder))
            command = settings.console_command or (place and labgrid.console_command(place))
            self.console = stack.enter_context(closing(Console(command, self._folder.console_log)))
            # The playbooks read the boards' descriptions, among which are the user's own.
            self._types = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="futexlab-")))
            for name, data in sources.below(BOARDS, "").items():
                (self._types / name).write_bytes(data)
            self._ansible = stack.enter_context(ansible_for(self._lease.inventory))
            stack.callback(self._give_back)
            self.console.read()
            yield

    def claim(self, outwait_leases: bool = True) -> Failure | None:
        """Switch it on, and lease it. It is power cycled only if nobody else can be using it."""
        settings = self.settings
        self._switched_on = bool(settings.power_on_command)
        if settings.power_on_command and (trouble := self.switch("on")):
            self._attendant.note(f"Its futexlab_power_on_command failed: {trouble.message}")
        waited = self.patience
        failure = self.take(waited)
        if not failure or failure.cause != "unreachable" or not settings.can_power_cycle:
            return failure
        if not settings.is_exclusive and not outwait_leases:
            return failure
        if not settings.is_exclusive:
            # Another's deployment would be over by then, and a lease without a command expired.
            longest = max(settings.lease_seconds, settings.boot_seconds)
            self._attendant.show(f"silent; waiting {duration(longest)} for any lease to expire")
            was_alive, failure = failure.alive, self.take(max(longest - waited, 0), quietly=True)
            if not failure or failure.cause != "unreachable":
                return failure
            if was_alive or self._shows_life(failure) or self.console.heard_runner:
                return _left_alone(failure)
        self.claimed = True
        if trouble := self.cycle():
            also = f", and its power cycle failed: {trouble.message}"
            return replace(failure, message=failure.message + also)
        self._attendant.note(_WAS_OFF)
        return self.take(self.patience)

    def reclaim(self) -> Failure | None:
        """Why a board that we have lost must not be power cycled.

        If it has rebooted it has forgotten our lease, and may be another's by now.
        """
        failure = self.take(0)
        # Its console would have shown a reboot.
        is_ours = self.settings.is_exclusive or self.console.heard_runner
        if failure and not is_ours and self._shows_life(failure):
            failure = self.take(self.settings.reconnect_seconds)
            if failure and self._shows_life(failure):
                return _left_alone(failure)
        return failure if failure and failure.cause in NOT_OURS else None

    def _shows_life(self, failure: Failure) -> bool:
        """Only a running system refuses a connection, unless its port is an emulator's."""
        refuses = "Connection refused" in failure.message and not self.settings.description.qemu
        return failure.alive or refuses

    @property
    def patience(self) -> int:
        """For how many seconds it may fail to answer now."""
        return self.settings.boot_seconds if self._booting else self.settings.reconnect_seconds

    def take(self, seconds: int, quietly: bool = False) -> Failure | None:
        """Lease it, if it answers within that time."""
        if not quietly:
            self._attendant.show("leasing it")
        held, self.may_hold_lease = self.may_hold_lease, True
        play = self._run("lease.yml", {"futexlab_reconnect_seconds": seconds}, self._listening)
        failure = self._failure_of(play)
        if not failure:
            self.facts = play.shown[self.settings.name]
            self.claimed, self._booting = True, False
        elif failure.cause in NOT_OURS:
            self.disown()
        elif failure.cause == "unreachable":
            self.may_hold_lease = held
        return failure

    def disown(self) -> None:
        """It has turned out to be another's."""
        self.claimed = self.may_hold_lease = self._switched_on = False

    def cycle(self) -> Failure | None:
        self._attendant.show("power cycle")
        trouble = self.play("power.yml", {}, self._listening)
        self._booting = not trouble
        return trouble

    def switch(self, state: str) -> Failure | None:
        """``on`` harms nobody. ``off`` is not cut short by Ctrl-C."""
        self._attendant.show(f"switching it {state}")
        should_stop = self._listening if state == "on" else lambda play: False
        trouble = self.play("switch.yml", {"futexlab_switch": state}, should_stop)
        self._booting = state == "on" and not trouble
        return trouble

    def play(
        self, playbook: str, variables: Mapping[str, object], should_stop: Callable[[Play], bool]
    ) -> Failure | None:
        return self._failure_of(self._run(playbook, variables, should_stop))

    def _listening(self, play: Play) -> bool:
        self.console.read()
        return self._attendant.stop.is_set()

    def _give_back(self) -> None:
        """A lease that cannot be given back expires, and one on a board that is off is gone."""
        wanted_off = self.settings.power_off_command and (self.claimed or self._switched_on)
        if wanted_off and (why_not := self._switch_off()):
            self._attendant.note(f"It was not switched off: {why_not}")
        if self.may_hold_lease:
            limits = {"futexlab_boot_seconds": _RELEASE_SECONDS, "__futexlab_ours": self.claimed}
            self.play("release.yml", limits, lambda play: False)

    def _switch_off(self) -> str | None:
        """It may have rebooted and been taken since we last heard from it."""
        try:
            self.require_place()
        except FutexlabError as error:
            return str(error)
        seconds = min(self.patience, _RELEASE_SECONDS) if self._booting else 0
        asked = self.play("lease.yml", {"futexlab_reconnect_seconds": seconds}, lambda play: False)
        self.may_hold_lease = not asked
        if asked and (asked.cause in NOT_OURS or not self.settings.is_exclusive):
            return f"{asked.message}, and may be another's"
        if trouble := self.switch("off"):
            return f"its futexlab_power_off_command failed: {trouble.message}"
        self.may_hold_lease = False
        return None

    def _run(
        self, playbook: str, variables: Mapping[str, object], should_stop: Callable[[Play], bool]
    ) -> Play:
        shared = {
            "futexlab_lease_id": self._lease.id,
            "futexlab_lease_holder": self._lease.holder,
            "futexlab_labgrid_place": self.settings.labgrid_place,
            "__futexlab_boards": self._types,
        }
        play = self._ansible.run(playbook, self.settings.name, {**shared, **variables}, should_stop)
        with self._folder.ansible_log.open("a", encoding="utf-8", errors="replace") as log:
            log.writelines(f"{text}\n" for text in play.output)
        return play

    def _failure_of(self, play: Play) -> Failure | None:
        if play.succeeded:
            return None
        stopped = f"Ansible stopped early (see {self._folder.ansible_log})"
        return play.failures.get(self.settings.name) or Failure("controller", stopped)
