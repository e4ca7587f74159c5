"""arm64, whose instruction set is A64."""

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

_ENCODINGS: dict[Kind, Encodings] = {
    Kind.ATOMIC: (
        (0x3FE00000, 0x08400000),  # ldxr, ldaxr
        (0xBFE00000, 0x88600000),  # ldxp, ldaxp
        (0x3FA07C00, 0x08A07C00),  # cas
        (0xBFA07C00, 0x08207C00),  # casp
        (0x3F208C00, 0x38200000),  # ldadd, ldclr, ldeor, ldset, and the minima and maxima
        (0x3F20FC00, 0x38208000),  # swp
    ),
    Kind.BARRIER: ((0xFFFFF09F, 0xD503309F),),  # dsb, dmb, isb, sb
    Kind.ORDERED: (
        (0x3F008000, 0x08008000),  # ldar, stlr, ldaxr, stlxr, their pairs, and cas that releases
        (0x3FE07C00, 0x08E07C00),  # casa
        (0xBFE07C00, 0x08607C00),  # caspa
        (0x3FA00C00, 0x38A00000),  # ldapr, and the other atomics that acquire
        (0x3F600C00, 0x38600000),  # those that release
        (0x3F200C00, 0x19000000),  # ldapur, stlur
    ),
    Kind.SYSTEM_CALL: ((0xFFE0001F, 0xD4000001),),
    Kind.COUNTER: ((0xFFFFFFE0, 0xD53B9D00),),
    Kind.ON: ((ALL_BITS, 0xD503201F | MARK_ON << 5),),
    Kind.OFF: ((ALL_BITS, 0xD503201F | MARK_OFF << 5),),
    Kind.SAVES_THREAD: ANYTHING,
}


def _vectors(functions: Functions) -> list[Vector]:
    return vector_table(functions["vectors"].start, 128, (False, True, True, True) * 4)


def _returns(functions: Functions) -> list[Site]:
    return [Site.in_kernel(functions, ALL_BITS, 0xD69F03E0)]  # eret


# A reading is isb and mrs.
ARM64 = Architecture(by_bits(_ENCODINGS), (1, 0), "cpu_switch_to", _vectors, _returns)
