"""Telling kinds of ARM instructions by their bits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Encodings = tuple[tuple[int, int], ...]
"""Each is a mask, and what the bits under it must be."""

# The hints of workloads/qemu-plugin/marks.h.
_ON, _OFF = 0x7E, 0x7F
_ALL = 0xFFFFFFFF


@dataclass(frozen=True)
class InstructionSet:
    atomic: Encodings
    """Loads that begin an exclusive pair, and instructions that read, change and write."""
    barrier: Encodings
    ordered: Encodings
    """Accesses that acquire, release or do both."""
    system_call: Encodings
    counter: Encodings
    """Reads of the cycle counter."""
    on: Encodings
    off: Encodings


def matches(opcodes: NDArray[np.uint32], encodings: Encodings) -> NDArray[np.bool_]:
    found = np.zeros(len(opcodes), bool)
    for mask, bits in encodings:
        found |= opcodes & np.uint32(mask) == np.uint32(bits)
    return found


A64 = InstructionSet(
    atomic=(
        (0x3FE00000, 0x08400000),  # ldxr, ldaxr
        (0xBFE00000, 0x88600000),  # ldxp, ldaxp
        (0x3FA07C00, 0x08A07C00),  # cas
        (0xBFA07C00, 0x08207C00),  # casp
        (0x3F208C00, 0x38200000),  # ldadd, ldclr, ldeor, ldset, and the minima and maxima
        (0x3F20FC00, 0x38208000),  # swp
    ),
    barrier=((0xFFFFF09F, 0xD503309F),),  # dsb, dmb, isb, sb
    ordered=(
        (0x3F008000, 0x08008000),  # ldar, stlr, ldaxr, stlxr, their pairs, and cas that releases
        (0x3FE07C00, 0x08E07C00),  # casa
        (0xBFE07C00, 0x08607C00),  # caspa
        (0x3FA00C00, 0x38A00000),  # ldapr, and the other atomics that acquire
        (0x3F600C00, 0x38600000),  # those that release
        (0x3F200C00, 0x19000000),  # ldapur, stlur
    ),
    system_call=((0xFFE0001F, 0xD4000001),),
    counter=((0xFFFFFFE0, 0xD53B9D00),),
    on=((_ALL, 0xD503201F | _ON << 5),),
    off=((_ALL, 0xD503201F | _OFF << 5),),
)

# QEMU does not tell a plugin which of A32 and Thumb-2 it runs, so both are looked for. Thumb-2's
# first half is in the low bits. Read as the other set, these are not what a compiler emits.
A32_AND_THUMB = InstructionSet(
    atomic=(
        (0x0F900FFF, 0x01900F9F),  # ldrex of any size
        (0x0F00FFF0, 0x0F00E850),  # Thumb-2 ldrex
        (0x0FEFFFF0, 0x0F4FE8D0),  # ldrexb, ldrexh
        (0x00FFFFF0, 0x007FE8D0),  # ldrexd
    ),
    barrier=(
        (0xFFFFFFE0, 0xF57FF040),  # dsb, dmb
        (0xFFFFFFF0, 0xF57FF060),  # isb
        (0xFFE0FFFF, 0x8F40F3BF),
        (0xFFF0FFFF, 0x8F60F3BF),
    ),
    ordered=(),
    system_call=((0x0FFFFFFF, 0x0F000000), (_ALL, 0x0000DF00)),  # svc 0
    counter=((0xFFFF0FFF, 0xEE190F1D), (0x0FFFFFFF, 0x0F1DEE19)),
    on=((_ALL, 0xE320F000 | _ON), (_ALL, 0x8000F3AF | _ON << 16)),
    off=((_ALL, 0xE320F000 | _OFF), (_ALL, 0x8000F3AF | _OFF << 16)),
)
