"""Whether this machine has a KVM that we may use, as far as that shows without a guest."""

from __future__ import annotations

import errno
import grp
import os
import platform
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.platforms import ARCHITECTURES

DEVICE = Path("/dev/kvm")


def native_board(boards: Mapping[str, Board]) -> Board | None:
    """The emulated board whose image this machine's CPUs can run."""
    found = (arch.kvm for arch in ARCHITECTURES.values() if arch.is_native)
    return next((boards[kvm.board] for kvm in found if kvm), None)


def require_native_board(boards: Mapping[str, Board]) -> Board:
    if board := native_board(boards):
        return board
    possible = " or ".join(name for name, arch in ARCHITECTURES.items() if arch.kvm)
    raise FutexlabError(
        f"the target kvm needs a machine that is {possible}, and this one is {platform.machine()}"
    )


def require_device(board: Board) -> None:
    try:
        os.close(os.open(DEVICE, os.O_RDWR))
    except PermissionError as error:
        raise refusal(board, f"no permission to open {DEVICE}. {_how_to_be_let_in()}") from error
    except OSError as error:
        absent = error.errno == errno.ENOENT
        what = f"there is no {DEVICE}" if absent else f"cannot open {DEVICE}: {error.strerror}"
        raise refusal(
            board,
            f"{what}. Turn virtualisation on in the firmware and load Linux's KVM module. "
            "A virtual machine needs nested virtualisation, and a container needs "
            f"--device {DEVICE}",
        ) from error


def refusal(board: Board, why: str) -> FutexlabError:
    return FutexlabError(f"{why}.\nThe target {board.name} needs no KVM, but is emulated.")


def _how_to_be_let_in() -> str:
    status = DEVICE.stat()
    if status.st_gid and status.st_mode & stat.S_IWGRP and status.st_gid not in os.getgroups():
        with suppress(KeyError):
            group = grp.getgrgid(status.st_gid).gr_name
            return f"Join its group with `sudo usermod -aG {group} $USER`, and log in again"
    return f"Have root let you read and write it, as `setfacl -m u:$USER:rw {DEVICE}` does"
