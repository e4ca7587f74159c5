"""Whether SSH has the keys for a board. Nothing here connects to one."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections import defaultdict
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.targets.rack.inventory import Connection


def check_access(connection: Connection) -> str:
    """Returns what tells this board from all others, under whichever name they go."""
    options = _ssh_options(connection)
    _require_login_key(connection, options)
    host, port = options["hostname"][0], options["port"][0]
    known_as = next(iter(options["hostkeyalias"]), host if port == "22" else f"[{host}]:{port}")
    files = options["userknownhostsfile"] + options["globalknownhostsfile"]
    # ssh prints several paths, and one with a space in it, in the same way.
    paths = [Path(part).expanduser() for line in files for part in (line, *line.split())]
    known = any(
        subprocess.run(["ssh-keygen", "-F", known_as, "-f", path], capture_output=True).stdout
        for path in paths
        if path.is_file()
    )
    if not known and not options["knownhostscommand"]:
        raise FutexlabError(
            f"its host key is missing: {files[0]} has none for {known_as}. "
            "`futexlab rack card` makes a card with a lasting key, and prints the line to add"
        )
    return " ".join([*options["proxyjump"], *options["proxycommand"], f"{host}:{port}"])


def _ssh_options(connection: Connection) -> dict[str, list[str]]:
    """As ssh itself works them out, with the user's ssh_config."""
    try:
        given = shlex.split(connection.ssh_options)
    except ValueError as error:
        raise FutexlabError(f"its SSH options are malformed: {error}") from error
    port = ["-p", str(connection.port)] if connection.port else []
    query = ["ssh", "-G", *port, *given, "--", connection.host]
    answer = subprocess.run(query, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if answer.returncode:
        raise FutexlabError(f"ssh refuses its settings: {answer.stderr.strip()}")
    options = defaultdict(list)
    for line in answer.stdout.splitlines():
        name, _, value = line.partition(" ")
        options[name].append(value)
    return options


def _require_login_key(connection: Connection, options: dict[str, list[str]]) -> None:
    agent = os.environ.get("SSH_AUTH_SOCK") or options["identityagent"]
    if connection.key:
        path = Path(connection.key).expanduser()
        if not path.is_file():
            raise FutexlabError(f"its SSH key {path} is missing")
        load = ["ssh-keygen", "-y", "-P", "", "-f", str(path)]
        answer = subprocess.run(load, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        if answer.returncode and not agent:
            raise FutexlabError(
                f"its SSH key {path} is unusable. Without an agent, it must be a private key that "
                f"has no passphrase and that only you may read ({answer.stderr.splitlines()[-1]})"
            )
        return
    # ssh expands tokens such as %h only when it connects.
    files = options["identityfile"]
    if not agent and not any("%" in name or Path(name).expanduser().is_file() for name in files):
        raise FutexlabError(
            "its SSH key is missing: it has no ansible_ssh_private_key_file, there is no agent, "
            f"and ssh finds none of {', '.join(files)}"
        )
