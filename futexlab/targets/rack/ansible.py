"""Running our playbooks through ansible-runner."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ansible_runner

from futexlab.support import assets

_POLL_SECONDS = 0.5
_MOST_LINES = 12
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class Failure:
    cause: str
    """One of those that the action futexlab_script lists."""
    message: str
    task: str = ""
    alive: bool = False
    """Whether a board that did not answer has accepted a connection."""


@dataclass
class Play:
    """A playbook's progress, and then its result."""

    task: str = ""
    """The one that is running."""
    tasks_begun: int = 0
    shown: dict[str, Any] = field(default_factory=dict)
    """For each host, the last message that a task showed."""
    failures: dict[str, Failure] = field(default_factory=dict)
    """For each host, its first."""
    output: list[str] = field(default_factory=list)
    succeeded: bool = False

    def note(self, event: Mapping[str, Any]) -> bool:
        """Returns whether ansible-runner is to store the event."""
        kind, data = event["event"], event.get("event_data", {})
        result = data.get("res", {})
        if text := _COLOURS.sub("", event.get("stdout", "")).replace("\r", "").strip():
            self.output.append(text)
        if kind == "runner_on_start":
            self.task = data["task"]
            self.tasks_begun += 1
        elif kind == "runner_on_ok":
            self.task = ""
            self.shown[data["host"]] = result.get("msg")
        elif kind in ("runner_on_failed", "runner_item_on_failed", "runner_on_unreachable"):
            message = str(result.get("stderr") or result.get("msg") or "no reason was given")
            on_board = data.get("task_action") == "futexlab_script"
            cause = result.get("cause", "failed" if on_board else "controller")
            failure = Failure(cause, message.strip(), data["task"], result.get("alive", False))
            self.failures.setdefault(data["host"], failure)
        return False

    def complaint(self) -> str:
        """What Ansible said first, where no task failed. It tries each format on an inventory."""
        return "\n".join(self.output[:_MOST_LINES]).strip() or "Ansible ended without a word"


class Ansible:
    def __init__(self, inventory: Path, scratch: Path) -> None:
        self._inventory = inventory.absolute()
        self._scratch = scratch

    def run(
        self,
        playbook: str,
        limit: str | None = None,
        variables: Mapping[str, object] | None = None,
        should_stop: Callable[[Play], bool] = lambda play: False,
    ) -> Play:
        play = Play()
        errors: list[Exception] = []

        def cancelled() -> bool:
            # ansible-runner would pass the error on without ending the playbook.
            try:
                return bool(errors) or should_stop(play)
            except Exception as error:
                errors.append(error)
                return True

        with tempfile.TemporaryDirectory(dir=self._scratch) as private:
            given = Path(private, "variables.yml")
            given.write_text(_literal(variables or {}), encoding="utf-8")
            command = [
                # ansible-runner would let the playbook outlive a killed futexlab.
                *("--pdeathsig", "KILL", "--"),
                *(sys.executable, "-P", "-m", "ansible.cli.playbook"),
                *("--inventory", str(self._inventory), "--extra-vars", f"@{given}"),
                *([f"--limit={limit}"] if limit else []),
                str(assets.root() / "playbooks" / playbook),
            ]
            runner = ansible_runner.run(
                private_data_dir=private,
                # As by hand: relative paths and ansible.cfg are those of the working directory.
                project_dir=str(Path.cwd()),
                binary="setpriv",
                cmdline=shlex.join(command),
                envvars=self._environment(),
                settings={"pexpect_timeout": _POLL_SECONDS},
                suppress_env_files=True,
                quiet=True,
                event_handler=play.note,
                cancel_callback=cancelled,
            )
        play.succeeded = runner.status == "successful"
        if not play.succeeded:
            self.hang_up()
        if errors:
            raise errors[0]
        return play

    def hang_up(self) -> None:
        """Close the shared connections. One to a dead board would never notice by itself."""
        for socket in (self._scratch / "ssh").glob("*"):
            command = ["ssh", "-F", os.devnull, "-S", str(socket), "-O", "exit", "board"]
            subprocess.run(command, capture_output=True)

    def _environment(self) -> dict[str, str]:
        return {
            "ANSIBLE_SSH_CONTROL_PATH_DIR": str(self._scratch / "ssh"),
            "ANSIBLE_LOCAL_TEMP": str(self._scratch / "local"),
            "ANSIBLE_REMOTE_TEMP": str(self._scratch / "local"),
            "ANSIBLE_PIPELINING": "1",
            "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1",
            "PYTHONWARNINGS": "ignore",
            # Under cron there is no locale, and Ansible refuses to start.
            "LC_ALL": "C.UTF-8",
        } | _config()


@contextmanager
def ansible_for(inventory: Path) -> Iterator[Ansible]:
    # Not below $TMPDIR: the path of a socket may have only about a hundred bytes.
    with tempfile.TemporaryDirectory(prefix="futexlab-", dir="/tmp") as scratch:
        ansible = Ansible(inventory, Path(scratch))
        try:
            yield ansible
        finally:
            ansible.hang_up()


def _config() -> dict[str, str]:
    """Ours, if the user has none. By default an idle playbook wakes a thousand times a second."""
    places = (Path("ansible.cfg"), Path.home() / ".ansible.cfg", Path("/etc/ansible/ansible.cfg"))
    if "ANSIBLE_CONFIG" in os.environ or any(place.exists() for place in places):
        return {}
    return {"ANSIBLE_CONFIG": str(assets.root() / "playbooks" / "ansible.cfg")}


def _literal(variables: Mapping[str, object]) -> str:
    """As YAML whose text Ansible takes for no template.

    The tag is on the whole. On a single text it would turn "on" into a truth, and "1" a number.
    """
    return f"!unsafe {json.dumps(variables, default=str, ensure_ascii=False)}"
