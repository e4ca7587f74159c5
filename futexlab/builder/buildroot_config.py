"""What Buildroot is asked to build: a release, a board's defconfig and the changes to it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.platforms import DEFAULT_SERIES, require_preempt_rt
from futexlab.model.sources import OURS, Sources
from futexlab.support.text import decode

SERIES = DEFAULT_SERIES.buildroot
EXTERNAL = "buildroot-external"
FLAVOURS = ("default", "preempt-rt")
WHERE_TO_GET = (
    f"Download the newest {SERIES}.x release from https://buildroot.org/download.html, "
    "unpack it, and name its folder with BUILDROOT= (--buildroot)."
)
_SETTING = re.compile(r"(BR2_\w+)=(.+)|# (BR2_\w+) is not set")


@dataclass(frozen=True)
class Release:
    path: Path
    version: str

    @classmethod
    def open(cls, path: Path | None) -> Release:
        if path is None:
            raise FutexlabError(f"board images are built with Buildroot. {WHERE_TO_GET}")
        path = path.expanduser().resolve()
        makefile = path / "Makefile"
        text = decode(makefile.read_bytes()) if makefile.is_file() else ""
        found = re.search(r"^export BR2_VERSION := (\S+)$", text, re.MULTILINE)
        if not found:
            raise FutexlabError(f"{path} is not an unpacked Buildroot. {WHERE_TO_GET}")
        if not found[1].startswith(SERIES):
            raise FutexlabError(
                f"{path} is Buildroot {found[1]}, but the images need {SERIES}. {WHERE_TO_GET}"
            )
        require_plain_path(path, "Move it.")
        return cls(path, found[1])


def require_plain_path(path: Path, remedy: str) -> None:
    """Buildroot puts paths into shell commands and make rules without quoting them."""
    if found := re.search(r"[^\w/.+-]", str(path)):
        raise FutexlabError(f"Buildroot cannot work in {path}, because of {found[0]!r}. {remedy}")


def defconfig_of(board: str) -> str:
    """Its path among our sources."""
    return f"{EXTERNAL}/configs/futexlab_{board.replace('-', '_')}_defconfig"


def board_options(board: str, sources: Sources = OURS) -> dict[str, str]:
    if (data := sources.file(defconfig_of(board))) is None:
        raise FutexlabError(f"Buildroot needs boards/{board}.defconfig beside {board}.toml")
    return _options(data, f"the defconfig of {board}")


def read_options(path: Path) -> dict[str, str]:
    return _options(path.read_bytes(), str(path))


def _options(data: bytes, origin: str) -> dict[str, str]:
    """Each option's value, with ``n`` for one that is not set."""
    options = {}
    for number, line in enumerate(decode(data).splitlines(), 1):
        if found := _SETTING.fullmatch(line := line.strip()):
            options[found[1] or found[3]] = found[2] or "n"
        elif line and not line.startswith("#"):
            raise FutexlabError(f"{origin}, line {number}: {line!r} is not a Buildroot option")
    return options


def flavour_options(board: Board, flavour: str) -> dict[str, str]:
    if flavour == "default":
        return {}
    require_preempt_rt(board.name, board.arch)
    return {"BR2_LINUX_KERNEL_EXT_RTFUTEX_PREEMPT_RT": "y"}


def tarball_options(tarball: Path) -> dict[str, str]:
    """Instead of the pinned kernel."""
    return {
        "BR2_LINUX_KERNEL_CUSTOM_VERSION": "n",
        "BR2_LINUX_KERNEL_CUSTOM_VERSION_VALUE": "n",
        "BR2_LINUX_KERNEL_CUSTOM_TARBALL": "y",
        "BR2_LINUX_KERNEL_CUSTOM_TARBALL_LOCATION": f'"file://{tarball}"',
    }
