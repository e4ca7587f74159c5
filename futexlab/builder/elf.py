"""What a program or library needs in order to be loaded."""

from __future__ import annotations

import io
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.dynamic import DynamicSegment
from elftools.elf.elffile import ELFFile

_DEBIAN_NAMES = {"EM_AARCH64": "arm64", "EM_ARM": "armhf", "EM_X86_64": "amd64", "EM_386": "i386"}


@dataclass(frozen=True)
class Linkage:
    architecture: str
    """As Debian calls it."""
    has_loader: bool
    """A program without one is static."""
    libraries: tuple[str, ...]


def linkage_of(data: bytes) -> Linkage | None:
    """None for what is not a whole ELF file."""
    try:
        file = ELFFile(io.BytesIO(data))
        segments = list(file.iter_segments())
        dynamic = [segment for segment in segments if isinstance(segment, DynamicSegment)]
        tags = [tag for segment in dynamic for tag in segment.iter_tags("DT_NEEDED")]
    except ELFError:
        return None
    machine = str(file["e_machine"])
    return Linkage(
        _DEBIAN_NAMES.get(machine, machine),
        any(segment["p_type"] == "PT_INTERP" for segment in segments),
        tuple(vars(tag)["needed"] for tag in tags),
    )


def has_symbols(path: Path) -> bool:
    """Whether it has them for all its functions, or names a file that does."""
    try:
        with path.open("rb") as file:
            names = {section.name for section in ELFFile(file).iter_sections()}
    except (ELFError, OSError):
        return False
    return ".symtab" in names or ".gnu_debuglink" in names
