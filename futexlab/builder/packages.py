"""Installing the Debian packages that a job needs and this machine lacks."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable

from futexlab.errors import FutexlabError
from futexlab.model.platforms import Architecture
from futexlab.support.progress import say

NATIVE = ("make", "gcc", "libc6-dev")
KERNEL = (*NATIVE, "bc", "bison", "flex", "patch", "perl", "xz-utils")
ROOTFS = ("mmdebstrap", "debian-archive-keyring")
SSH = ("openssh-client",)
CARD = ("mtools",)
U_BOOT = (*CARD, "u-boot-qemu")


def cross_toolchain(architecture: Architecture) -> tuple[str, ...]:
    """Debian's own compiler answers to its triplet, too."""
    if architecture.is_native:
        return "gcc", "libc6-dev"
    triplet = architecture.triplet.replace("_", "-")
    return f"gcc-{triplet}", f"libc6-dev-{architecture.debian}-cross"


def installed_versions(packages: Iterable[str]) -> dict[str, str]:
    """The version of each of these packages that is installed."""
    if not shutil.which("dpkg-query"):
        return {}
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Version}\n"]
    listing = subprocess.run([*query, *packages], capture_output=True, text=True).stdout
    rows = (line.split() for line in listing.splitlines())
    return {row[1]: row[2] for row in rows if row[0] == "installed"}


def require(packages: Iterable[str]) -> None:
    """For a command that promises to install nothing."""
    if missing := _missing(packages):
        raise FutexlabError(
            f"packages are missing, and this command installs nothing. {_by_hand(missing)}"
        )


def ensure(packages: Iterable[str]) -> None:
    """Say what is missing, then install it. Other distributions bring their own tools."""
    if not shutil.which("dpkg-query") or not (missing := _missing(packages)):
        return
    names, by_hand = " ".join(missing), _by_hand(missing)
    if os.environ.get("FUTEXLAB_NO_INSTALL"):
        raise FutexlabError(f"packages are missing, and FUTEXLAB_NO_INSTALL is set. {by_hand}")
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if sudo and not shutil.which("sudo"):
        raise FutexlabError(f"no permission to install packages, and there is no sudo. {by_hand}")

    say(f"These Debian packages are missing and will now be installed: {names}")
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]
    # One unreachable source fails the update, though the others may have all that we need.
    _run([*apt, "update"])
    if not _run([*apt, "install", "--yes", "--no-install-recommends", *missing]):
        raise FutexlabError(f"the packages could not be installed. {by_hand}")


def _missing(packages: Iterable[str]) -> list[str]:
    wanted = sorted(set(packages))
    installed = installed_versions(wanted)
    return [package for package in wanted if package not in installed]


def _by_hand(missing: Iterable[str]) -> str:
    names = " ".join(missing)
    return f"As root, run: apt-get update && apt-get install --no-install-recommends {names}"


def _run(command: list[str]) -> bool:
    say(f"+ {shlex.join(command)}")
    return subprocess.run(command, stdout=sys.__stderr__).returncode == 0
