"""Where a traced job's code is: in the kernel, or in one of the files that it has mapped."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from futexlab.targets.plugin.arch.arm64 import ARM64
from futexlab.targets.plugin.arch.armv7 import ARMV7
from futexlab.targets.plugin.arch.x86_64 import X86_64
from futexlab.targets.plugin.architecture import Architecture, Vector
from futexlab.targets.plugin.symbols import Symbols

KERNEL = "kernel"
_UNNAMED = "(no symbol)"
_ARCHITECTURES = {"arm64": ARM64, "armv7": ARMV7, "x86_64": X86_64}

Addresses = NDArray[np.uint64]


class TraceError(Exception):
    """A trace cannot be counted."""


@dataclass(frozen=True)
class Kernel:
    architecture: Architecture
    symbols: Symbols
    switch: int
    vectors: Sequence[Vector]

    @classmethod
    def of(cls, arch: str, symbols: Symbols) -> Kernel:
        architecture = _ARCHITECTURES[arch]
        try:
            switch = symbols.by_name[architecture.switch].start
            vectors = architecture.vectors(symbols.by_name)
        except KeyError as missing:
            raise TraceError(f"the kernel has no symbol {missing.args[0]}") from None
        return cls(architecture, symbols, switch, sorted(vectors))

    def vector_of(self, addresses: Addresses) -> NDArray[np.int64]:
        """The place in ``vectors`` of the one that each is in, or -1."""
        starts = np.array([vector.start for vector in self.vectors], np.uint64)
        ends = np.array([vector.end for vector in self.vectors], np.uint64)
        places = np.searchsorted(starts, addresses, side="right") - 1
        return np.where(addresses < ends[places], places, -1)


@dataclass(frozen=True)
class Mapping:
    name: str
    start: int
    end: int
    offset: int
    symbols: Symbols


@dataclass(frozen=True)
class Code:
    kernel: Kernel
    mappings: Sequence[Mapping]

    def mapping_of(self, addresses: Addresses) -> NDArray[np.int64]:
        """The number of the mapping that each is in, or -1 for the kernel."""
        found = np.full(len(addresses), -1)
        for number, each in enumerate(self.mappings):
            found[(addresses >= np.uint64(each.start)) & (addresses < np.uint64(each.end))] = number
        return found

    def functions_of(self, path: Addresses) -> list[tuple[str, str]]:
        """The file and function of each instruction that one thread has run, in order.

        Code without a symbol, as in a stripped library, goes by the function that led into it.
        """
        distinct, order = np.unique(path, return_inverse=True)
        places = self._places(distinct)
        functions = []
        file_before = entered_by = ""
        for index in order.tolist():
            file, name = places[index]
            if file not in (KERNEL, file_before):
                file_before, entered_by = file, name
            if not name:
                name = f"(below {entered_by})" if entered_by and file != KERNEL else _UNNAMED
            functions.append((file, name))
        return functions

    def _places(self, addresses: Addresses) -> list[tuple[str, str]]:
        places = [(KERNEL, name) for name in self.kernel.symbols.names_of(addresses)]
        numbers = self.mapping_of(addresses)
        for number, each in enumerate(self.mappings):
            inside = np.flatnonzero(numbers == number)
            offsets = addresses[inside] - np.uint64(each.start) + np.uint64(each.offset)
            for index, name in zip(inside.tolist(), each.symbols.names_of(offsets), strict=True):
                places[index] = each.name, name
        return places
