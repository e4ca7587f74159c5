"""The files that have systemd or cron start the nights. Installing them is up to the user."""

from __future__ import annotations

import hashlib
import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.nightly.folder import NightlyFolder
from futexlab.report.page import slug
from futexlab.support.files import write_whole

# Neither scheduler passes on the environment of the shell in which the schedule was made.
_KEPT = re.compile(r"PATH|PYTHONPATH|XDG_CACHE_HOME|FUTEXLAB_\w+|ANSIBLE_CONFIG|LG_\w+")

_SERVICE = """\
[Unit]
Description=futexlab's nightly run

[Service]
Type=oneshot
ExecStart=/bin/sh "{script}"
# futexlab ends its own children, so that what they have measured is kept.
KillMode=mixed
TimeoutStopSec=3min
"""

_TIMER = """\
[Unit]
Description=futexlab's nightly run at {at:%H:%M}

[Timer]
OnCalendar=*-*-* {at:%H:%M}:00
Persistent=true
# These starts do nothing unless a night was missed or cut off, or a notification is waiting.
OnCalendar=*-*-* *:{check:02}:00

[Install]
WantedBy=timers.target
"""

_CRONTAB = """\
# {tag}: the hourly start does nothing unless a night or a notification is overdue.
{at.minute} {at.hour} * * * /bin/sh {script} >/dev/null # {tag}
{check} * * * * /bin/sh {script} >/dev/null # {tag}
"""


@dataclass(frozen=True)
class Schedule:
    script: Path
    service: Path
    timer: Path
    crontab: Path

    @property
    def tag(self) -> str:
        """On each of its cron lines, so that installing them again replaces them."""
        return f"futexlab-nightly-{hashlib.sha256(os.fsencode(self.script)).hexdigest()[:8]}"

    def instructions(self) -> str:
        script, service, timer, crontab = (shlex.quote(str(p)) for p in vars(self).values())
        return (
            f"Wrote {script}, which holds the options.\n"
            "Nothing is installed yet. With systemd:\n"
            f"  systemctl --user link {service}\n"
            f"  systemctl --user enable --now {timer}\n"
            "  loginctl enable-linger    # so that it runs while you are logged out\n"
            "Or with cron:\n"
            f"  (crontab -l | sed /{self.tag}/d; cat {crontab}) | crontab -"
        )


def write_schedule(folder: NightlyFolder, at: time, arguments: Sequence[str]) -> Schedule:
    """The user's words go into a shell script, so that neither scheduler interprets them."""
    home = folder.path / "schedule"
    if re.search(r"[\x00-\x1f\x7f\\]", str(home)):
        raise FutexlabError(
            f"cron cannot be given a path with a backslash or control character: {str(home)!r}"
        )
    unit = f"futexlab-{slug(folder.path.name)}"
    files = Schedule(*(home / n for n in ("run.sh", f"{unit}.service", f"{unit}.timer", "crontab")))
    script, check = str(files.script), (at.minute + 30) % 60
    for_systemd = script.replace("%", "%%").replace("$", "$$").replace('"', r"\"")
    for_cron = shlex.quote(script).replace("%", r"\%")
    home.mkdir(parents=True, exist_ok=True)
    # A notification command may hold a token.
    write_whole(files.script, os.fsencode(_script([*arguments, f"--due={at:%H:%M}"])), 0o700)
    for path, text in (
        (files.service, _SERVICE.format(script=for_systemd)),
        (files.timer, _TIMER.format(at=at, check=check)),
        (files.crontab, _CRONTAB.format(at=at, check=check, script=for_cron, tag=files.tag)),
    ):
        write_whole(path, os.fsencode(text), 0o644)
    return files


def _script(arguments: Sequence[str]) -> str:
    kept = sorted(name for name in os.environ if _KEPT.fullmatch(name) and name.isascii())
    words = [
        f"exec {shlex.quote(sys.executable)} -m futexlab nightly",
        *map(shlex.quote, arguments),
    ]
    lines = [
        "#!/bin/sh",
        "# Written by `futexlab nightly --schedule`. It runs a night if one is due.",
        *(f"export {name}={shlex.quote(os.environ[name])}" for name in kept),
        f"cd {shlex.quote(str(Path.cwd()))} || exit 2",
        " \\\n  ".join(words),
    ]
    return "\n".join(lines) + "\n"
