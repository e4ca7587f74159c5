# SPDX-License-Identifier: MIT
"""Runs one of a role's shell scripts on a board, in one SSH session and without Python.

``raw`` carries no binary data, and ``script`` needs five sessions and cannot reconnect.

script    A file in the role's files/. It is run after common.sh
args      Its arguments
send      A file of the controller's, for its standard input
receive   The file for what it prints after an empty line. That is written at its fact
          ``offset``, and the script finds the file's size in $RECEIVED
save      A JSON file for its facts, which are the lines ``name=value`` that it prints
retry_for For how many seconds to try again, if the board is unreachable or says "not yet"
hang_up   Whether to close the shared connection afterwards
shared    Whether to use it at all. One to a system that reboots would never hear of that

A failure has a ``cause``: unreachable, refused, leased, unleased, spoiled, unfit, controller or
failed. An unreachable board is ``alive`` if it has accepted a connection.
"""

from __future__ import annotations

import ctypes
import json
import os
import re
import shlex
import signal
import time
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.plugins.action import ActionBase

_COMMON = Path(__file__).parent.parent / "files" / "common.sh"
# The exit statuses that common.sh names.
_CAUSES = {71: "leased", 72: "unleased", 73: "spoiled", 74: "unfit"}
_NOT_YET, _MORE = 75, 76
_SSH_FAILED = 255
_REFUSALS = {
    "Host key verification failed": "its host key is not the one in known_hosts",
    "Permission denied (": "it does not accept the SSH key",
}
# What ssh says when the kernel has accepted, and the server gets no CPU.
_STARVED = re.compile(r"during banner exchange|Connection to \S+ port \d+ timed out")
# These go before the user's options, and an option's first value wins.
_CHECKED = "-o StrictHostKeyChecking=yes -o UpdateHostKeys=no -o BatchMode=yes -o ConnectTimeout=30"
# Keep-alive messages would be interrupts in the samples.
_SHARED = "-o ControlMaster=auto -o ControlPersist=30s -o ServerAliveInterval=0 -o TCPKeepAlive=no"
_UNSHARED = "-o ControlPath=none -o ServerAliveInterval=10"
# An attempt that outlasts ConnectTimeout did reach the board.
_CONNECTED_AFTER_SECONDS = 40
_PR_SET_PDEATHSIG = 1

_ARGUMENTS = {
    "script": {"type": "str", "required": True},
    "args": {"type": "list", "elements": "str", "default": []},
    "send": {"type": "path"},
    "receive": {"type": "path"},
    "save": {"type": "path"},
    "retry_for": {"type": "float", "default": 0},
    "hang_up": {"type": "bool", "default": False},
    "shared": {"type": "bool", "default": True},
}

Result = dict[str, Any]


class ActionModule(ActionBase):  # type: ignore[misc]
    _supports_check_mode = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> Result:
        super().run(tmp, task_vars)
        _, options = self.validate_argument_spec(_ARGUMENTS)
        # A worker has its own session. Left behind, it would write into a resumed run's files.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        assert task_vars
        lease = self._templar.template(task_vars["futexlab_lease_id"])
        if self._connection.transport != "ssh":
            return _failure("controller", "a board's ansible_connection has to be ssh")
        theirs = self._connection.get_option("ssh_args")
        ours = f"{_CHECKED} {_SHARED if options['shared'] else _UNSHARED}"
        self._connection.set_option("ssh_args", f"{ours} {theirs or ''}")
        try:
            result = self._converse(options, str(lease))
            if options["save"] and "facts" in result:
                _save(Path(options["save"]), result["facts"])
            if options["hang_up"]:
                self._connection.reset()
        except OSError as error:
            return _failure("controller", f"{error.filename or 'the controller'}: {error.strerror}")
        finally:
            self._connection.set_option("ssh_args", theirs)
        return result

    def _converse(self, options: dict[str, Any], lease: str) -> Result:
        script = _code(_COMMON) + _code(Path(self._find_needle("files", options["script"])))
        data = Path(options["send"]).read_bytes() if options["send"] else None
        target = Path(options["receive"]) if options["receive"] else None
        since, alive = time.monotonic(), False
        while True:
            received = target.stat().st_size if target and target.exists() else 0
            words = ["env", f"LEASE_ID={lease}", f"RECEIVED={received}", "sh", "-c", script, "sh"]
            began = time.monotonic()
            status, output, complaint = self._execute(shlex.join(words + options["args"]), data)
            if status in (0, _MORE):
                facts = _take(output, target)
                if not status:
                    return {"changed": True, "facts": facts}
                since = time.monotonic()
                continue
            if status not in (_NOT_YET, _SSH_FAILED):
                return _failure(_CAUSES.get(status, "failed"), complaint or f"status {status}")
            for sign, meaning in _REFUSALS.items():
                if sign in complaint:
                    return _failure("refused", meaning)
            if time.monotonic() - began > _CONNECTED_AFTER_SECONDS:
                since, alive = time.monotonic(), True
            alive |= bool(_STARVED.search(complaint))
            if time.monotonic() - since >= options["retry_for"]:
                if status == _NOT_YET:
                    return _failure("failed", complaint)
                last = complaint.splitlines()[-1].rpartition("ssh: ")[2] if complaint else ""
                message = f"it does not answer ({last or 'connection lost'})"
                return _failure("unreachable", message) | {"alive": alive}
            time.sleep(1)

    def _execute(self, command: str, data: bytes | None) -> tuple[int, bytes, str]:
        try:
            status, output, errors = self._connection.exec_command(command, data, sudoable=False)
        except AnsibleConnectionFailure as error:
            return _SSH_FAILED, b"", str(error).strip()
        return status, output, errors.decode(errors="replace").strip()


def _code(path: Path) -> str:
    """Without comments and indentation, since dropbear takes commands of at most 9,000 bytes."""
    lines = (line.strip() for line in path.read_text().splitlines())
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))


def _take(output: bytes, target: Path | None) -> dict[str, str]:
    head, _, payload = output.partition(b"\n\n")
    pairs = (line.partition("=") for line in head.decode(errors="replace").splitlines())
    facts = {name: value for name, equals, value in pairs if equals}
    if target:
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("ab") as file:
            file.truncate(int(facts.pop("offset")))
            file.write(payload)
            file.flush()
            # The board forgets these bytes as soon as it hears that we have them.
            os.fsync(file.fileno())
    return facts


def _save(path: Path, facts: dict[str, str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(json.dumps(facts, indent=2) + "\n")
    draft.replace(path)


def _failure(cause: str, message: str) -> Result:
    return {"failed": True, "cause": cause, "msg": message}
