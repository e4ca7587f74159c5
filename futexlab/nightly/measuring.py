"""A night's measuring. ``futexlab eval`` runs as a child, so that its crash is only a result."""

from __future__ import annotations

import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from futexlab.builder.git import GitError, Repository
from futexlab.errors import FutexlabError
from futexlab.nightly.state import Checkout
from futexlab.support import processes
from futexlab.support.progress import duration
from futexlab.support.text import decode

EVAL = (sys.executable, "-m", "futexlab", "eval")
_SECONDS_TO_WIND_DOWN = 120
_LINES_QUOTED = 12


@dataclass(frozen=True)
class Steps:
    """Runs a night's commands, with one log and one time limit for all of them."""

    log: Path
    lock: int
    limit_seconds: float
    began: float
    echo: bool

    def shell(self, what: str, command: str) -> None:
        # No lock for this one: a daemon that it left behind would hold it for good.
        self._run(what, ["sh", "-c", command], ())

    def evaluate(self, arguments: Sequence[str]) -> None:
        """If we are killed, the child holds the lock until it has wound down."""
        self._run("futexlab eval", [*EVAL, *arguments], (self.lock,))

    def _run(self, what: str, command: Sequence[str], keep: Sequence[int]) -> None:
        with self.log.open("ab") as output, self.log.open("rb") as reader:
            reader.read()
            said = b""
            process = processes.start(command, output, pass_fds=keep)
            try:
                while process.returncode is None:
                    if time.monotonic() - self.began > self.limit_seconds:
                        limit = duration(self.limit_seconds)
                        raise FutexlabError(f"{what} was stopped at the time limit of {limit}")
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(0.5)
                    said += (more := reader.read())
                    if self.echo:
                        sys.stderr.buffer.write(more)
                        sys.stderr.buffer.flush()
            finally:
                processes.stop(process, _SECONDS_TO_WIND_DOWN)
        if process.returncode:
            raise FutexlabError(f"{what} {ending(process.returncode)}{last_words(decode(said))}")


def ending(status: int) -> str:
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"ended with status {status}"


def last_words(output: str) -> str:
    """futexlab's own error if there is one, or else the last lines."""
    lines = output.rstrip().splitlines()
    first = next((i for i, line in enumerate(lines) if line.startswith("Error: ")), None)
    chosen = lines[-_LINES_QUOTED:] if first is None else lines[first : first + _LINES_QUOTED]
    return ":" + "".join(f"\n{line[:300]}" for line in chosen) if chosen else ""


def checkout_of(tree: Path) -> Checkout | None:
    """A tarball has none, nor has a tree that is not the top of a git checkout."""
    try:
        repository = Repository(tree)
        return Checkout(commit=repository.resolve("HEAD"), dirty=repository.is_dirty())
    except GitError:
        return None


def revisions(trees: Mapping[str, Path]) -> dict[str, str]:
    """The commit of each tree that is the top of a git checkout."""
    found = {}
    for name, tree in trees.items():
        if (tree / ".git").exists() and shutil.which("git"):
            query = ["git", "-C", str(tree), "describe", "--always", "--dirty", "--abbrev=12"]
            answer = subprocess.run(query, capture_output=True)
            if answer.returncode == 0:
                found[name] = decode(answer.stdout).strip()
    return found
