"""What a system without apt needs in place of Debian's packages.

scripts/check_host.py imports this before any of futexlab's Python dependencies is installed.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable

from futexlab.errors import FutexlabError
from futexlab.model.platforms import ARCHITECTURES, Architecture

CONTAINER = "`make docker-eval` runs in a container that has all it needs: see docs/container.md."
NATIVE = ("make", "gcc")
KERNEL = (*NATIVE, "bc", "bison", "flex", "patch", "perl", "xz-utils")

_NAMESAKES = (
    *("bash", "bc", "bison", "bzip2", "cpio", "file", "flex", "g++", "gawk", "gcc", "git", "gzip"),
    *("make", "patch", "perl", "pigz", "rsync", "sed", "sysbench", "tar", "unzip", "wget"),
)
# Libraries, headers and data lie elsewhere on each system, and are not looked for.
_PROGRAMS = {
    **{name: (name,) for name in _NAMESAKES},
    "binutils": ("ld",),
    "kmod": ("depmod",),
    "mmdebstrap": ("mmdebstrap", "apt-get", "dpkg-deb"),
    "mtools": ("mcopy",),
    "openssh-client": ("ssh", "ssh-keygen"),
    "rt-tests": ("cyclictest",),
    "xz-utils": ("xz",),
}


def cross_compiler(architecture: Architecture) -> str:
    """The package."""
    return f"gcc-{architecture.triplet.replace('_', '-')}"


def require(packages: Iterable[str]) -> None:
    """Names all that is missing at once."""
    if lacking := [name for package in sorted(set(packages)) for name in _missing(package)]:
        raise FutexlabError(
            f"these programs are missing: {', '.join(lacking)}. futexlab installs packages only "
            f"on a system that apt manages. {CONTAINER}"
        )


def _missing(package: str) -> list[str]:
    architectures = ARCHITECTURES.values()
    # Debian has one package for both ARM emulators, and a board needs only one of them.
    if emulators := [arch.qemu for arch in architectures if arch.qemu_package == package]:
        return [] if any(map(_is_there, emulators)) else [" or ".join(emulators)]
    compilers = [f"{a.cross_compile}gcc" for a in architectures if cross_compiler(a) == package]
    return [name for name in compilers or _PROGRAMS.get(package, ()) if not _is_there(name)]


def _is_there(program: str) -> bool:
    # An ordinary user's PATH lacks depmod's folder.
    further = ":/sbin" if program == "depmod" else ""
    return bool(shutil.which(program, path=os.environ.get("PATH", os.defpath) + further))
