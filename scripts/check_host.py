"""Names the programs that `make eval` would miss. It needs no more than Python's own library."""

import os
import sys
import tomllib

from futexlab.builder import programs
from futexlab.errors import FutexlabError
from futexlab.model.platforms import ARCHITECTURES
from futexlab.support import assets


def needed(target: str) -> list[str]:
    """As Debian's packages. What is not known this early, the command asks for when it starts."""
    if target == "host":
        return [*programs.NATIVE]
    boards = {path.stem: path for path in (assets.root() / "images" / "boards").glob("*.toml")}
    board = tomllib.loads(boards[target].read_text()) if target in boards else {}
    if "qemu" not in board:
        return []
    arch = ARCHITECTURES[board["arch"]]
    if os.environ.get("IMAGE"):
        return [arch.qemu_package]
    compiler = [] if arch.is_native else [programs.cross_compiler(arch)]
    return [*programs.KERNEL, *compiler, "mmdebstrap", arch.qemu_package]


if __name__ == "__main__":
    # A run that is resumed has a target of its own, and so has an image.
    implied = os.environ.get("RESUME") or os.environ.get("IMAGE")
    try:
        programs.require(needed(os.environ.get("TARGET") or ("" if implied else "qemu-arm64")))
    except FutexlabError as error:
        sys.exit(f"Error: {error}")
