"""x86-64. QEMU says where each instruction ends, so only its first bytes need decoding."""

from __future__ import annotations

import re
from functools import cache

from futexlab.targets.plugin.architecture import (
    MARK_OFF,
    MARK_ON,
    Architecture,
    Functions,
    Kind,
    Site,
    Vector,
)

# Segments, sizes, lock, rep and REX.
_PREFIXES = rb"[\x26\x2e\x36\x3e\x64-\x67\xf0\xf2\xf3\x40-\x4f]*"
_LONG_NOP = b"\x0f\x1f\x80%c\x00FL"

# The first that matches decides.
_PATTERNS = (
    # lock add or lock or, of 0 to the stack: smp_mb() of Linux, and the full fence of GCC.
    (Kind.BARRIER, rb"\xf0\x48?\x83([\x04\x0c]\x24|[\x44\x4c]\x24.)\x00"),
    # lfence, mfence, sfence and serialize. With a prefix these are other instructions.
    (Kind.BARRIER, rb"\x0f\xae[\xe8-\xff]|\x0f\x01\xe8"),
    (Kind.ATOMIC, _PREFIXES + rb"\xf0"),
    # xchg with memory locks without being told to.
    (Kind.ATOMIC, _PREFIXES + rb"[\x86\x87][\x00-\xbf]"),
    (Kind.SYSTEM_CALL, rb"\x0f\x05|\xcc|\xcd"),  # syscall, int3, int
    (Kind.COUNTER, rb"\x0f\x31"),  # rdtsc
    (Kind.ON, re.escape(_LONG_NOP % MARK_ON)),
    (Kind.OFF, re.escape(_LONG_NOP % MARK_OFF)),
    # mov %rsp, N(%rdi). The pushes before it go to wherever the thread's stack has got to.
    (Kind.SAVES_THREAD, rb"\x48\x89[\x27\x67\xa7]"),
)

# A device's interrupt passes through a stub of two instructions before it gets here.
_INTERRUPT = re.compile(r"asm_(sysvec_\w+|(common|spurious)_interrupt|exc_(nmi|machine_check))")
_FAULT = re.compile(r"asm_exc_\w+")


@cache
def _kind_of(opcode: int) -> Kind:
    code = opcode.to_bytes(8, "little")
    return next((kind for kind, each in _PATTERNS if re.match(each, code, re.DOTALL)), Kind(0))


def _vectors(functions: Functions) -> list[Vector]:
    """Only the first instruction of each, since an entry calls out and is returned to."""
    # Every kernel has these two. Without them, Linux has changed how it names its entries.
    entries = {functions["asm_exc_page_fault"], functions["asm_sysvec_apic_timer_interrupt"]}
    entries |= {f for f in functions.values() if _INTERRUPT.match(f.name) or _FAULT.match(f.name)}
    return [Vector(f.start, f.start + 1, bool(_INTERRUPT.match(f.name))) for f in entries]


def _returns(functions: Functions) -> list[Site]:
    """sysretq, and of the iretq only that of the entry code: sync_core() has one too."""
    iretq = Site.at(functions["native_irq_return_iret"].start)
    return [Site.in_kernel(functions, (1 << 64) - 1, 0x070F48), iretq]


# A reading is lfence, rdtsc, mov and lfence.
X86_64 = Architecture(
    _kind_of, (1, 2), "__switch_to_asm", _vectors, _returns, ("entry_SYSCALL_64",)
)
