"""What the running kernel's devices offer to this user."""

from __future__ import annotations

import errno
import grp
import os
from pathlib import Path

VARIANTS = Path("/dev/rtfutex")
PROBE = Path("/dev/rtfutex-probe")
USER_COUNTER = Path("/sys/module/rtfutex/parameters/user_counter")
"""Only where the counter can be closed to user space."""


def how_to_get_variants() -> str | None:
    """If the kernel has them, and this user may not. Opening the device would patch hooks in."""
    if VARIANTS.exists() and not os.access(VARIANTS, os.R_OK | os.W_OK):
        return _how_to_get(VARIANTS)
    return None


def why_no_probe() -> str | None:
    """Programs that use the probe read its counter, too."""
    try:
        os.close(os.open(PROBE, os.O_RDWR))
    except OSError as error:
        if error.errno == errno.ENOENT:
            return "needs the futexlab kernel's probe"
        if error.errno == errno.EACCES:
            return f"needs permission to use {PROBE}: {_how_to_get(PROBE)}"
        if error.errno == errno.ENODEV:
            return "needs a cycle counter, and this CPU has none"
        if error.errno == errno.EXDEV:
            return "needs the probe, which names threads as the host does: run outside a container"
        return f"needs {PROBE}: {error.strerror}"
    if USER_COUNTER.exists() and USER_COUNTER.read_text().strip() != "Y":
        return f"needs the cycle counter, which root opens with `echo 1 > {USER_COUNTER}`"
    return None


def _how_to_get(device: Path) -> str:
    group = device.stat().st_gid
    names = [entry.gr_name for entry in grp.getgrall() if group and entry.gr_gid == group]
    if not names:
        return "run as root, or install rtfutex-access from `make kernel-package`"
    return f'join its group with `sudo adduser "$USER" {names[0]}`, and log in again'
