"""ARMv7, whose instruction sets are A32 and Thumb-2."""

from __future__ import annotations

from futexlab.targets.plugin.architecture import (
    ALL_BITS,
    ANYTHING,
    MARK_OFF,
    MARK_ON,
    Architecture,
    Encodings,
    Functions,
    Kind,
    Site,
    Vector,
    by_bits,
    vector_table,
)

_HIGH_VECTORS = 0xFFFF0000

# QEMU does not tell a plugin which of A32 and Thumb-2 it runs, so both are looked for. Thumb-2's
# first half is in the low bits. Read as the other set, these are not what a compiler emits.
_ENCODINGS: dict[Kind, Encodings] = {
    Kind.ATOMIC: (
        (0x0F900FFF, 0x01900F9F),  # ldrex of any size
        (0x0F00FFF0, 0x0F00E850),  # Thumb-2 ldrex
        (0x0FEFFFF0, 0x0F4FE8D0),  # ldrexb, ldrexh
        (0x00FFFFF0, 0x007FE8D0),  # ldrexd
    ),
    Kind.BARRIER: (
        (0xFFFFFFE0, 0xF57FF040),  # dsb, dmb
        (0xFFFFFFF0, 0xF57FF060),  # isb
        (0xFFE0FFFF, 0x8F40F3BF),
        (0xFFF0FFFF, 0x8F60F3BF),
    ),
    Kind.SYSTEM_CALL: ((0x0FFFFFFF, 0x0F000000), (ALL_BITS, 0x0000DF00)),  # svc 0
    Kind.COUNTER: ((0xFFFF0FFF, 0xEE190F1D), (0x0FFFFFFF, 0x0F1DEE19)),
    Kind.ON: ((ALL_BITS, 0xE320F000 | MARK_ON), (ALL_BITS, 0x8000F3AF | MARK_ON << 16)),
    Kind.OFF: ((ALL_BITS, 0xE320F000 | MARK_OFF), (ALL_BITS, 0x8000F3AF | MARK_OFF << 16)),
    Kind.SAVES_THREAD: ANYTHING,
}
_RETURNS = (
    0xE1B0F00E,  # movs pc, lr
    0xE8DDFFFF,  # ldm sp, {r0-pc}^
    0x8F00F3DE,  # Thumb-2 subs pc, lr, #0
    0xC000E9BD,  # rfeia sp!
)


def _vectors(functions: Functions) -> list[Vector]:
    # Linux copies the vectors to their place, so only a system without it has the symbol.
    start = functions["vectors"].start if "vectors" in functions else _HIGH_VECTORS
    return vector_table(start, 4, (False,) * 6 + (True, True))


def _returns(functions: Functions) -> list[Site]:
    # The vectors' stubs change mode with the same instructions, and are above the vectors.
    kernel = min(function.start for function in functions.values()), _HIGH_VECTORS
    return [Site(*kernel, ALL_BITS, bits) for bits in _RETURNS]


# A reading is isb and mrc.
ARMV7 = Architecture(by_bits(_ENCODINGS), (1, 0), "__switch_to", _vectors, _returns)
