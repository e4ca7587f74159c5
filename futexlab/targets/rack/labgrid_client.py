"""Asking labgrid's coordinator, through the user's own labgrid-client."""

from __future__ import annotations

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from string import Template

import yaml

from futexlab.errors import FutexlabError, describe_os_error
from futexlab.support import processes

CLIENT = "labgrid-client"
STATELESS = (CLIENT, "--state=", "--initial-state=")
"""With LG_STATE, each call would first have a strategy boot the board."""
_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Place:
    name: str
    aliases: list[str]
    holder: str | None
    """As ``host/user``."""
    allowed: frozenset[str]
    reservation: str | None


@dataclass(frozen=True)
class Reservation:
    token: str
    owner: str
    state: str
    filters: frozenset[str]
    place: str | None


def ask(*words: str, with_env: bool = False, seconds: float = _TIMEOUT_SECONDS) -> str:
    try:
        answer = subprocess.run(
            [*(STATELESS if with_env else _without_env()), *words],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
        )
    except subprocess.TimeoutExpired as error:
        raise FutexlabError(f"labgrid gave no answer in {seconds:g} s") from error
    except OSError as error:
        raise FutexlabError(describe_os_error(error)) from error
    if answer.returncode:
        lines = (answer.stderr.strip() or answer.stdout.strip()).splitlines() or ["it failed"]
        said = "; ".join(dict.fromkeys(lines[-1:] if "Traceback" in answer.stderr else lines))
        raise FutexlabError(f"labgrid says: {said.replace(f'{CLIENT}: ', '')}")
    return answer.stdout


def place_of_env() -> str:
    """The first that LG_ENV names. A file for local hardware has none."""
    try:
        return _found(r"^Place '(.+)':$", ask("show", with_env=True))
    except FutexlabError as error:
        if re.search("No RemotePlace found|place pattern not specified", str(error)):
            return ""
        raise


def place(pattern: str, with_env: bool = False) -> Place:
    text = ask(f"--place={pattern}", "show", with_env=with_env)
    name = _found(r"^Place '(.+)':$", text)
    # The resources that follow are indented alike.
    own = re.split(r"^\w+ resource '", text, flags=re.MULTILINE)[0]
    holder, aliases, allowed = (_field(own, key) for key in ("acquired", "aliases", "allowed"))
    return Place(
        name,
        aliases.split(", ") if aliases else [],
        None if holder == "None" else holder,
        frozenset(allowed.split(", ") if allowed else ()),
        _field(own, "reservation"),
    )


def reservations() -> list[Reservation]:
    """In the order in which they are served."""
    parts = re.split(r"^Reservation '(\w+)':$", ask("reservations"), flags=re.MULTILINE)[1:]
    return [
        Reservation(
            token,
            _found(r"^  owner: (.+)$", text),
            _found(r"^  state: (\w+)$", text),
            frozenset(_found(r"^  filters:\n    \w+: (.*)$", text).split()),
            next(iter(re.findall(r"^  allocations:\n    \w+: (.+)$", text, re.MULTILINE)), None),
        )
        for token, text in zip(parts[::2], parts[1::2], strict=True)
    ]


def reserve(*filters: str) -> str:
    return _found(r"^export LG_TOKEN=(\w+)$", ask("reserve", "--shell", *filters))


def renewing(token: str) -> subprocess.Popen[bytes]:
    """A reservation expires after a minute without this, which ends once it no longer waits."""
    return processes.start([*_without_env(), "wait", token], subprocess.DEVNULL)


def _without_env() -> list[str]:
    """With LG_ENV, ``acquire`` would take every place of that file, whatever --place says."""
    address = _coordinator_of(Path(env)) if (env := os.environ.get("LG_ENV")) else None
    return [*STATELESS, "--config=", *([f"--coordinator={address}"] if address else [])]


def _coordinator_of(env: Path) -> str | None:
    """In labgrid it takes precedence over LG_COORDINATOR."""
    try:
        node = yaml.compose(env.read_bytes(), yaml.SafeLoader)
        for key in ("options", "coordinator_address"):
            entries = node.value if isinstance(node, yaml.MappingNode) else []
            node = next((value for name, value in entries if name.value == key), None)
        if not isinstance(node, yaml.ScalarNode):
            return None
        text = str(node.value)
        return Template(text).substitute(os.environ) if node.tag == "!template" else text
    except OSError as error:
        raise FutexlabError(f"cannot read LG_ENV: {describe_os_error(error)}") from error
    except KeyError as error:
        raise FutexlabError(f"{env}, which is LG_ENV, needs the variable {error}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise FutexlabError(f"{env}, which is LG_ENV, is not valid: {error}") from error


def _field(text: str, key: str) -> str | None:
    found = re.findall(rf"^  {key}: (.*)$", text, re.MULTILINE)
    return found[-1] if found else None


def _found(pattern: str, text: str) -> str:
    if not (found := re.search(pattern, text, re.MULTILINE)):
        raise FutexlabError(f"{CLIENT} gave an unexpected answer: {text.strip()[:200]!r}")
    return found[1]
