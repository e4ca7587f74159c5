"""Whether an ARMv7 image's code is A32 or Thumb-2, as read from what was built."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from futexlab.builder import kconfig
from futexlab.support.files import Files

A32 = "a32"
THUMB_2 = "thumb-2"
_LIBRARY = re.compile(r".+\.so(\.\d+)*")


def instruction_sets(kernel_config: str, files: Files) -> dict[str, str]:
    """Of the ``kernel``, our ``workloads`` and the other ``libraries`` among the image's files.

    Programs have lost their symbols, so each is spoken for by the libraries built along with it.
    Other architectures have one instruction set, and get no entries.
    """
    config = kconfig.parse(kernel_config)
    if config.get("CONFIG_ARM") != "y":
        return {}
    libraries = {PurePosixPath(name).name: data for name, data in files.items()}
    libraries = {name: data for name, data in libraries.items() if _LIBRARY.fullmatch(name)}
    ours = {name for name in libraries if name.startswith("librtfutex")}
    found = {
        "kernel": THUMB_2 if config.get("CONFIG_THUMB2_KERNEL") == "y" else A32,
        "workloads": _of_all(libraries[name] for name in ours),
        "libraries": _of_all(libraries[name] for name in libraries.keys() - ours),
    }
    return {part: names for part, names in found.items() if names}


def _of_all(libraries: Iterable[bytes]) -> str:
    return "+".join(sorted({name for data in libraries if (name := _of_library(data))}))


def _of_library(data: bytes) -> str | None:
    """That of most of its functions, since a few may be in assembly. None if it is no library."""
    try:
        table = ELFFile(io.BytesIO(data)).get_section_by_name(".dynsym")
    except ELFError:
        return None
    if not isinstance(table, SymbolTableSection):
        return None
    # The lowest bit of its address says that a function is Thumb code.
    counts = Counter(
        THUMB_2 if symbol["st_value"] & 1 else A32
        for symbol in table.iter_symbols()
        if symbol["st_info"]["type"] == "STT_FUNC" and symbol["st_shndx"] != "SHN_UNDEF"
    )
    return counts.most_common(1)[0][0] if counts else None
