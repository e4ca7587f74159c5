"""Where a traced job's code is: in the kernel, or in one of the files that it has mapped."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from futexlab.targets.plugin.instruction_sets import A32_AND_THUMB, A64, InstructionSet
from futexlab.targets.plugin.symbols import Symbols

KERNEL = "kernel"
_UNNAMED = "(no symbol)"
_ARMV7_VECTORS = 0xFFFF0000
_ARMV7_INTERRUPTS = (False,) * 6 + (True, True)
_ARM64_INTERRUPTS = (False, True, True, True) * 4

Addresses = NDArray[np.uint64]


class TraceError(Exception):
    """A trace cannot be counted."""


@dataclass(frozen=True)
class Kernel:
    instructions: InstructionSet
    symbols: Symbols
    switch: int
    """The function that swaps threads. It first stores to the outgoing thread's own place."""
    vectors: int
    vector_bytes: int
    interrupts: tuple[bool, ...]
    """For each exception vector, whether what arrives there is not the running code's doing."""

    @classmethod
    def of(cls, arch: str, symbols: Symbols) -> Kernel:
        def address(name: str) -> int:
            if name not in symbols.by_name:
                raise TraceError(f"the kernel has no symbol {name}")
            return symbols.by_name[name].start

        if arch == "arm64":
            switch, vectors = address("cpu_switch_to"), address("vectors")
            return cls(A64, symbols, switch, vectors, 128, _ARM64_INTERRUPTS)
        # Linux copies the vectors to their place, so only a system without it has the symbol.
        vectors = address("vectors") if "vectors" in symbols.by_name else _ARMV7_VECTORS
        return cls(A32_AND_THUMB, symbols, address("__switch_to"), vectors, 4, _ARMV7_INTERRUPTS)

    def vector_of(self, addresses: Addresses) -> NDArray[np.int64]:
        """The number of the exception vector that each is in, or -1."""
        numbers = (addresses - np.uint64(self.vectors)) // np.uint64(self.vector_bytes)
        return np.where(numbers < len(self.interrupts), numbers.astype(np.int64), -1)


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
