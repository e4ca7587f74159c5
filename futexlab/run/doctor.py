"""Trying on each board of a rack, one by one, the things that a night depends on."""

from __future__ import annotations

import secrets
import stat
import time
from collections.abc import Callable
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.results.rack import BoardFolder
from futexlab.run.checkup import Finding, checkup_plan, judge
from futexlab.run.driving import Assignment, drive
from futexlab.run.interrupts import interrupts_deferred
from futexlab.support.files import remove_whole
from futexlab.support.locks import locked
from futexlab.targets.outcome import Boot, Outcome
from futexlab.targets.rack.ansible import Failure
from futexlab.targets.rack.control import Control, Lease, this_process
from futexlab.targets.rack.driver import RackDriver
from futexlab.targets.rack.locks import lock_folder
from futexlab.targets.rack.machine import RackBoard
from futexlab.targets.rack.target import Rack

CHECKS = (
    *("set-up", "reachability", "power", "console", "boot path"),
    *("counter", "clock", "tuning", "temperature"),
)
# A switch may act some time after its command has returned.
_SWITCH_SECONDS = 30
_SETTLE_SECONDS = 5
_NEW_CARD = (
    "Write its card with `futexlab rack card`, and put the line that this prints into known_hosts "
    "in place of any other for it. Its image must have been built with your SSH key."
)
_UNREACHED = {
    "refused": _NEW_CARD,
    "leased": "Wait for that run to end. A board with another system needs a futexlab card.",
    "unreachable": (
        "Switch it on, or set futexlab_power_on_command. Check its cable and its card, and that "
        "ansible_host is the address that it prints on its console."
    ),
}
_UNDEPLOYED = {
    "kexec": "See its console log. futexlab_deploy: netboot is the other way, if its type has it.",
    "netboot": (
        "See its console log. DHCP must name the TFTP server as next-server, that server must "
        "serve futexlab_tftp_folder, and futexlab_mac must be U-Boot's Ethernet address."
    ),
}


def examine(rack: Rack, inventory: Path, logs: Path) -> dict[str, list[Finding]]:
    """Each board is power cycled and deployed to. One that is another's is left alone."""
    lease = Lease(inventory.absolute(), secrets.token_hex(8), f"rack doctor ({this_process()})")
    builds, problems = rack.survey(lambda: lease)
    boards = [build() for build in builds]
    for board in boards:
        board.ready_for([])

    def refuse(_holder: str) -> None:
        raise FutexlabError(f"another rack doctor writes to {logs}. Give this one other --logs")

    logs.mkdir(parents=True, exist_ok=True)
    with locked(logs, refuse), interrupts_deferred() as stop:
        examinations = [_Examination(board, logs.absolute() / board.name) for board in boards]
        drive(rack.name, examinations, stop)
    remedy = "Correct that in the inventory, or on this machine."
    found = {name: [Finding("set-up", "FAILED", text, remedy)] for name, text in problems.items()}
    found |= {each.board.name: each.findings for each in examinations}
    for each in examinations:
        if each.error:
            each.findings.append(Finding("set-up", "FAILED", each.error, remedy))
    return {name: _completed(findings) for name, findings in sorted(found.items())}


def _completed(findings: list[Finding]) -> list[Finding]:
    by_check = {check: Finding(check, "not checked") for check in CHECKS}
    return list((by_check | {finding.check: finding for finding in findings}).values())


class _Kept:
    """Listens to a board whose run is not stored."""

    outcome: Outcome | None = None

    def started(self, boot: Boot) -> None:
        pass

    def ended(self, boot: Boot, outcome: Outcome) -> None:
        self.outcome = outcome

    def note_incident(self, incident: str) -> None:
        pass

    def note(self, remark: str) -> None:
        pass


class _Examination(Assignment):
    def __init__(self, board: RackBoard, logs: Path) -> None:
        self.board = board
        self.findings: list[Finding] = []
        self._settings = board.settings
        self._logs = folder = BoardFolder(logs)
        self._kept = _Kept()
        remove_whole(folder.inbox)
        folder.console_log.parent.mkdir(parents=True, exist_ok=True)
        boot = Boot(
            "checkup", checkup_plan(board.settings), logs / "checkup.flr.zst", folder.console_log
        )
        super().__init__(board, logs, [boot], self._kept)

    def _work(self) -> None:
        self.findings.append(self._set_up())
        try:
            with self.board.use(self) as driver:
                if self._reach(driver.control) and self._power(driver.control):
                    self._deploy_and_measure(driver)
        except FutexlabError as error:
            remedy = "Wait until it is free, or check its futexlab_labgrid_place."
            self._fail("reachability", str(error), remedy)

    def _fail(self, check: str, detail: str, remedy: str) -> bool:
        self.findings.append(Finding(check, "FAILED", detail, remedy))
        return False

    def _set_up(self) -> Finding:
        folder = lock_folder(self._settings.lock_folder)
        if folder.stat().st_mode & stat.S_IWOTH:
            remedy = "Name a futexlab_lock_folder that only the lab's group may write to, or none."
            return Finding("set-up", "warning", f"any user can take its lock in {folder}", remedy)
        return Finding("set-up", "ok", f"keys, folders and the image {self.board.image.folder}")

    def _reach(self, control: Control) -> bool:
        if failure := control.claim(outwait_leases=False):
            remedy = _UNREACHED.get(failure.cause, f"See {self._logs.ansible_log}.")
            return self._fail("reachability", failure.message, remedy)
        self.findings.append(Finding("reachability", "ok", "it answers, with the known host key"))
        return True

    def _power(self, control: Control) -> bool:
        """Returns whether the board is still there."""
        settings = self._settings
        ways: dict[str, Callable[[Control], Failure | None]] = {}
        if settings.can_power_cycle:
            ways["futexlab_power_command" if settings.power_command else "labgrid"] = Control.cycle
        if settings.power_off_command and settings.power_on_command:
            ways["switching off and on"] = self._off_and_on
        for name, way in ways.items():
            before = control.facts["boot_id"]
            if trouble := way(control):
                remedy = "Run the command by hand, as the user who runs the nights."
                self._fail("power", f"{name}: {trouble.message}", remedy)
                return not control.take(control.patience)
            if failure := self._await_change(control, control.patience):
                remedy = "It must start from its card by itself when the power returns."
                remedy = _NEW_CARD if failure.cause == "refused" else remedy
                return self._fail("power", f"after {name}, {failure.message}", remedy)
            if control.facts["boot_id"] == before:
                remedy = "It may switch another port, or the board has a second supply."
                self._fail("power", f"{name} did not restart it", remedy)
                return True
        if settings.power_on_command and (trouble := self._on_again(control)):
            remedy = "Every run begins with it, so it must succeed and leave a running board alone."
            self._fail("power", f"futexlab_power_on_command: {trouble.message}", remedy)
        elif settings.can_power_cycle:
            self.findings.append(Finding("power", "ok", f"it restarts by {', and by '.join(ways)}"))
        else:
            remedy = "Set futexlab_power_command or futexlab_labgrid_place."
            self.findings.append(Finding("power", "warning", "a hang would end its night", remedy))
        return True

    def _on_again(self, control: Control) -> Failure | None:
        before = control.facts["boot_id"]
        if trouble := control.switch("on"):
            return trouble
        if self._await_change(control, 0, _SETTLE_SECONDS) or control.facts["boot_id"] != before:
            return control.take(control.patience) or Failure("failed", "it restarted the board")
        return None

    def _off_and_on(self, control: Control) -> Failure | None:
        if trouble := control.switch("off"):
            return trouble
        if not self._await_change(control, 0):
            return Failure("failed", "it is still on after futexlab_power_off_command")
        return control.switch("on")

    def _await_change(
        self, control: Control, patience: int, seconds: int = _SWITCH_SECONDS
    ) -> Failure | None:
        """Asks the board until it has restarted or is silent, or the switch has had its time."""
        before, deadline = control.facts["boot_id"], time.monotonic() + seconds
        while not (failure := control.take(patience)):
            if (
                control.facts["boot_id"] != before
                or time.monotonic() > deadline
                or self.stop.wait(1)
            ):
                break
        return failure

    def _deploy_and_measure(self, driver: RackDriver) -> None:
        try:
            lost = driver.attempt()
            trouble = lost.incident if lost else ""
        except FutexlabError as error:
            trouble = str(error)
        method, outcome = self._settings.method, self._kept.outcome
        if not driver.inbox.boot_id:
            self._fail("boot path", trouble, _UNDEPLOYED[method])
            return
        self.findings.append(Finding("boot path", "ok", f"it booted its image by {method}"))
        if not driver.inbox.deployed:
            remedy = "Change that setting in its firmware, its kernel or the inventory."
            self._fail("tuning", trouble, remedy)
        elif not outcome or len(outcome.jobs) < len(checkup_plan(self._settings).tasks):
            cause = trouble or "; ".join(outcome.errors if outcome else ())
            remedy = f"See {self._logs.console_log}. A weak power supply resets a board under load."
            self._fail("clock", f"it did not get through a short plan: {cause}", remedy)
        else:
            self.findings += [self._console(driver.control), *judge(self._settings, outcome)]

    def _console(self, control: Control) -> Finding:
        control.console.read()
        if not self._settings.has_console:
            remedy = "Set futexlab_console_command or futexlab_labgrid_place."
            return Finding(
                "console", "warning", "a panic would leave no trace, and be noticed late", remedy
            )
        if control.console.heard_runner:
            return Finding("console", "ok", "the runner's lines come through")
        remedy = (
            f"Its command must print {self._settings.description.console} at 115200 baud, and no "
            f"other program may have that port. What it printed is in {self._logs.console_log}."
        )
        return Finding("console", "FAILED", "the runner's lines do not come through", remedy)
