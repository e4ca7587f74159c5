"""Naming the function that an address is in."""

from __future__ import annotations

import io
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection
from numpy.typing import NDArray

# Labels of the linker's script, which share their address with the first function after them.
_LABEL = re.compile(r"_text_(start|end)$|^_[se]?(init)?text$")


class Function(NamedTuple):
    start: int
    end: int
    name: str


class Symbols:
    def __init__(self, functions: Sequence[Function] = ()) -> None:
        self.by_name = {function.name: function for function in functions}
        # Of several names for one function, the public one is most often the shortest.
        ranked = sorted(functions, key=lambda f: (f.start, len(f.name), f.name), reverse=True)
        self.functions = sorted({function.start: function for function in ranked}.values())
        """By address, with one name for each."""
        self._starts = np.array([function.start for function in self.functions], np.uint64)

    def names_of(self, addresses: NDArray[np.uint64]) -> list[str]:
        """Empty where there is no symbol."""
        after = np.searchsorted(self._starts, addresses, side="right").tolist()
        before = (self.functions[index - 1] if index else None for index in after)
        return [
            function.name if function and address < function.end else ""
            for address, function in zip(addresses.tolist(), before, strict=True)
        ]


def kernel_symbols(system_map: str) -> Symbols:
    # ARMv7's has symbols without a name, which begin no function.
    rows = [row for line in system_map.splitlines() if len(row := line.split()) == 3]
    ends = dict(pairwise(sorted({int(address, 16) for address, _, _ in rows})))
    return Symbols(
        [
            Function(start, ends[start], name)
            for address, kind, name in rows
            if kind in "TtWw" and (start := int(address, 16)) in ends and not _LABEL.search(name)
        ]
    )


def file_symbols(data: bytes) -> Symbols:
    """Of a program or library, by their offset in the file."""
    file = ELFFile(io.BytesIO(data))
    sections = list(file.iter_sections())
    functions = [
        Function(section["sh_offset"], section["sh_offset"] + section["sh_size"], "(PLT)")
        for section in sections
        if section.name.startswith(".plt")
    ]
    # The lowest bit says that a function is Thumb code. An x86 function can begin anywhere.
    flags = int(file["e_machine"] == "EM_ARM")
    for table in (section for section in sections if isinstance(section, SymbolTableSection)):
        for symbol in table.iter_symbols():
            if symbol["st_info"]["type"] == "STT_FUNC" and isinstance(symbol["st_shndx"], int):
                section = sections[symbol["st_shndx"]]
                start = (symbol["st_value"] & ~flags) - section["sh_addr"] + section["sh_offset"]
                functions.append(Function(start, start + symbol["st_size"], symbol.name))
    return Symbols([function for function in functions if function.end > function.start])
