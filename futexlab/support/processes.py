"""Running other programs so that none outlives futexlab."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

from futexlab.errors import FutexlabError

Command = Sequence[str | Path]
_COMPLAINT = re.compile(r"\b[Ee]rror[: ]|undefined reference|No space left|\*\*\*|^E: ")


def start(
    command: Command,
    output: IO[bytes] | int,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    pass_fds: Sequence[int] = (),
) -> subprocess.Popen[bytes]:
    """Start a process group that Ctrl-C does not reach. It is told to end if we are killed."""
    if not shutil.which(command[0]):
        raise FutexlabError(f"{command[0]} is not installed")
    return subprocess.Popen(
        ["setpriv", "--pdeathsig", "TERM", "--", *command],
        stdin=stdin,
        stdout=output,
        stderr=subprocess.STDOUT,
        cwd=cwd,
        env=env,
        pass_fds=pass_fds,
        # Not a session: the scheduler would give it a share of its own, and ignore `nice`.
        process_group=0,
    )


def stop(process: subprocess.Popen[bytes], seconds: float = 10) -> None:
    """End a process from ``start`` with its group, politely at first."""
    for how, timeout in ((signal.SIGTERM, seconds), (signal.SIGKILL, None)):
        if process.poll() is None:
            with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                os.killpg(process.pid, how)
                process.wait(timeout)


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    """How much CPU time a running process has used."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    user, system = fields[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def build_environment(**extra: str) -> dict[str, str]:
    """Without the caller's CFLAGS, MAKEFLAGS and the like, which no cache key would notice."""
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    return kept | {"LC_ALL": "C", "TZ": "UTC"} | extra


def run_logged(
    what: str,
    command: Command,
    log: Path,
    *,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    on_line: Callable[[str], None] = lambda line: None,
) -> None:
    """Run a command to its end. If it fails, the error shows the telling part of its output."""
    lines = []
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb", buffering=0) as file:
        process = start(command, subprocess.PIPE, cwd=cwd, env=env or build_environment())
        assert process.stdout
        with process.stdout:
            try:
                for raw in process.stdout:
                    file.write(raw)
                    lines.append(raw.decode(errors="replace").rstrip())
                    on_line(lines[-1])
                process.wait()
            finally:
                stop(process)
    if process.returncode:
        raise FutexlabError(f"{what} failed:\n{_excerpt(lines)}\nThe whole output is in {log}")


def _excerpt(lines: list[str]) -> str:
    first = next((i for i, line in enumerate(lines) if _COMPLAINT.search(line)), None)
    chosen = lines[-15:] if first is None else lines[max(first - 3, 0) : first + 30]
    return "\n".join(f"  {line}" for line in chosen)


def version_of(program: str) -> str:
    """The first line of ``program --version``."""
    result = subprocess.run(
        [program, "--version"], capture_output=True, text=True, env=build_environment()
    )
    if result.returncode:
        raise FutexlabError(f"{program} does not work: {result.stderr.strip()}")
    return result.stdout.partition("\n")[0]
