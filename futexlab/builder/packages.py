"""Installing the Debian packages that a job needs and this machine lacks."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence

from futexlab.builder import programs
from futexlab.errors import FutexlabError
from futexlab.model.platforms import Architecture
from futexlab.support.progress import say

NATIVE = (*programs.NATIVE, "libc6-dev")
KERNEL = (*programs.KERNEL, "libc6-dev")
ROOTFS = ("mmdebstrap", "debian-archive-keyring")
SSH = ("openssh-client",)
CARD = ("mtools",)
U_BOOT = (*CARD, "u-boot-qemu")
LINUX_SOURCE = "linux-source-"
"""With a series, a package that goes into the cache instead if this machine's apt lacks it."""


def cross_toolchain(architecture: Architecture) -> tuple[str, ...]:
    """Debian's own compiler answers to its triplet, too."""
    if architecture.is_native:
        return "gcc", "libc6-dev"
    return programs.cross_compiler(architecture), f"libc6-dev-{architecture.debian}-cross"


def installed_versions(packages: Iterable[str]) -> dict[str, str]:
    """The version of each of these packages that is installed."""
    if not shutil.which("dpkg-query"):
        return {}
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package} ${Version}\n"]
    listing = subprocess.run([*query, *packages], capture_output=True, text=True).stdout
    rows = (line.split() for line in listing.splitlines())
    return {row[1]: row[2] for row in rows if row[0] == "installed"}


def uses_apt() -> bool:
    """Other systems may have both programs too, but did not get them through dpkg."""
    return bool(shutil.which("apt-get")) and "dpkg" in installed_versions(["dpkg"])


def require(packages: Iterable[str]) -> None:
    """For a command that promises to install nothing."""
    if missing := _missing(packages):
        raise FutexlabError(
            f"packages are missing, and this command installs nothing. {_by_hand(missing)}"
        )


def ensure(packages: Iterable[str]) -> None:
    """Say what is missing, then install it. Other systems are only told what they lack."""
    packages = list(packages)
    if not uses_apt():
        programs.require(packages)
        return
    if not (missing := _missing(packages)):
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
    if not (missing := _missing(packages)):
        return
    if _run([*apt, "install", "--yes", "--no-install-recommends", *missing]):
        return
    if unknown := _not_offered(missing):
        raise FutexlabError(
            f"apt offers no {', '.join(unknown)}. Its sources must include Debian's main, "
            f"or Ubuntu's main and universe. {programs.CONTAINER}"
        )
    raise FutexlabError(f"the packages could not be installed. {_by_hand(missing)}")


def _missing(packages: Iterable[str]) -> list[str]:
    wanted = sorted(set(packages))
    installed = installed_versions(wanted)
    missing = [package for package in wanted if package not in installed]
    fetched = _not_offered([package for package in missing if package.startswith(LINUX_SOURCE)])
    return [package for package in missing if package not in fetched]


def _not_offered(packages: Sequence[str]) -> list[str]:
    """As far as is known: an apt that has no lists yet may turn out to offer anything."""
    if not packages or not _ask("apt-get", "indextargets", "Identifier: Packages"):
        return []
    offered = set(_ask("apt-cache", "pkgnames").split())
    return [package for package in packages if package not in offered]


def _ask(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout


def _by_hand(missing: Iterable[str]) -> str:
    names = " ".join(missing)
    return f"As root, run: apt-get update && apt-get install --no-install-recommends {names}"


def _run(command: list[str]) -> bool:
    say(f"+ {shlex.join(command)}")
    return subprocess.run(command, stdout=sys.__stderr__).returncode == 0
