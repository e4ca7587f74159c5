"""Building the few instructions that try KVM out, before there is a kernel to boot."""

from __future__ import annotations

from pathlib import Path

from futexlab.builder import packages
from futexlab.model.boards import Board
from futexlab.support import assets
from futexlab.support.processes import run_logged

DONE = "futexlab's test guest has finished"
# Under a second for any CPU that has KVM, and minutes for a KVM that interprets instructions.
_ROUNDS = 1 << 29


def build_kvm_guest(board: Board, folder: Path) -> Path:
    """An image in ``folder``, for QEMU's ``-kernel``. It prints ``DONE`` on the serial port."""
    packages.ensure(packages.cross_toolchain(board.architecture))
    tools = board.architecture.cross_compile
    source = assets.root() / "workloads" / "kvm-guest" / f"{board.arch}.S"
    for command in (
        [f"{tools}gcc", "-c", f"-DROUNDS={_ROUNDS}", f'-DDONE="{DONE}"', str(source), "-oguest.o"],
        [f"{tools}objcopy", "--output-target=binary", "--only-section=.text", "guest.o", "guest"],
    ):
        run_logged("building the test guest", command, folder / "build.log", cwd=folder)
    return folder / "guest"
