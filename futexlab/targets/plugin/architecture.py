"""What the counting must know of an architecture. Each has its answers in a file of arch/."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntFlag, auto
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from futexlab.targets.plugin.symbols import Function

# The numbers of workloads/qemu-plugin/marks.h.
MARK_ON, MARK_OFF = 0x7E, 0x7F

Functions = Mapping[str, Function]
Encodings = tuple[tuple[int, int], ...]
"""Each is a mask, and what the bits under it must be."""

ALL_BITS = 0xFFFFFFFF
ANYTHING: Encodings = ((0, 0),)


class Kind(IntFlag):
    ATOMIC = auto()
    """A load that begins an exclusive pair, or an instruction that reads, changes and writes."""
    BARRIER = auto()
    ORDERED = auto()
    """A special access that acquires, releases or does both."""
    SYSTEM_CALL = auto()
    """It enters the kernel, and unlike one that faults it is then done."""
    COUNTER = auto()
    """A read of the cycle counter."""
    ON = auto()
    OFF = auto()
    SAVES_THREAD = auto()
    """From the first of these in a switch on, the first access is to the outgoing thread's own
    place, which is the same at each of its switches."""


class Vector(NamedTuple):
    """Code that the CPU runs when it takes an exception."""

    start: int
    end: int
    is_interrupt: bool
    """Whether what arrives there is not the running code's doing."""


class Site(NamedTuple):
    """The instructions in a range whose first eight bytes, under the mask, are these bits."""

    start: int
    end: int
    mask: int = 0
    bits: int = 0

    @classmethod
    def at(cls, address: int) -> Site:
        return cls(address, address + 1)

    @classmethod
    def in_kernel(cls, functions: Functions, mask: int, bits: int) -> Site:
        return cls(min(f.start for f in functions.values()), (1 << 64) - 1, mask, bits)


@dataclass(frozen=True)
class Architecture:
    kind_of: Callable[[int], Kind]
    """Given an instruction's first eight bytes, as a little-endian number."""
    around_reading: tuple[int, int]
    """How many instructions ``fl_cycles()`` has before and after the one that reads the counter."""
    switch: str
    """The kernel's function that swaps threads."""
    vectors: Callable[[Functions], list[Vector]]
    """Given the kernel's functions. One that is missing is a ``KeyError``."""
    returns: Callable[[Functions], list[Site]]
    """Likewise, the instructions that return from an exception or a system call."""
    further_entries: tuple[str, ...] = ()
    """Where system calls arrive that pass no vector."""

    def kinds_of(self, opcodes: NDArray[np.uint64]) -> NDArray[np.uint8]:
        distinct, order = np.unique(opcodes, return_inverse=True)
        return np.array([self.kind_of(opcode) for opcode in distinct.tolist()], np.uint8)[order]


def by_bits(table: Mapping[Kind, Encodings]) -> Callable[[int], Kind]:
    @cache
    def kind_of(opcode: int) -> Kind:
        found = (k for k, each in table.items() if any(opcode & m == bits for m, bits in each))
        return Kind(sum(found))

    return kind_of


def vector_table(start: int, size: int, interrupts: Sequence[bool]) -> list[Vector]:
    """Vectors of one size, side by side."""
    return [
        Vector(start + number * size, start + (number + 1) * size, is_interrupt)
        for number, is_interrupt in enumerate(interrupts)
    ]
