"""The decoder, the plugin and the counting on x86-64, all without a kernel build."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from futexlab.builder import packages
from futexlab.builder.cache import Cache
from futexlab.builder.plugin import build_plugin, plugin_option
from futexlab.model.platforms import ARCHITECTURES
from futexlab.support import assets
from futexlab.targets.plugin.arch.x86_64 import X86_64
from futexlab.targets.plugin.architecture import Kind
from futexlab.targets.plugin.code import Code, Kernel, Mapping, TraceError
from futexlab.targets.plugin.counting import count, rounds_in
from futexlab.targets.plugin.symbols import Symbols, file_symbols, kernel_symbols

pytestmark = [pytest.mark.board, pytest.mark.concurrent]

PC = ARCHITECTURES["x86_64"]
GCC = f"{PC.cross_compile}gcc", f"-I{assets.root() / 'workloads'}", "-nostdlib", "-static"
KINDS = {
    Kind.ATOMIC: (
        "lock cmpxchg %edx, (%rdi)",
        "lock cmpxchg16b 4096(%r8, %r9, 8)",
        "lock xaddw %ax, %gs:(%r8d)",
        "lock btsq $10, (%rax)",
        "lock addl $1, (%rsp)",
        "lock addl $0, (%rdi)",
        "lock orq $0, (%r12)",
        "lock andl $0, (%rsp)",
        "xchg %al, (%rdi)",
        "xchg %r9w, %fs:10(%r8d)",
        "xchg %rax, 0(%rip)",
    ),
    Kind.BARRIER: (
        "mfence",
        "lfence",
        "sfence",
        "serialize",
        "lock addl $0, -4(%rsp)",
        "lock addl $0, 10(%rsp)",
        "lock orq $0, (%rsp)",
    ),
    Kind.SYSTEM_CALL: ("syscall", "int $0x80", "int3"),
    Kind.COUNTER: ("rdtsc",),
    Kind.ON: ("nopl FL_NOP_DISPLACEMENT(FL_MARK_ON)(%rax)",),
    Kind.OFF: ("nopl FL_NOP_DISPLACEMENT(FL_MARK_OFF)(%rax)",),
    Kind.SAVES_THREAD: ("mov %rsp, 24(%rdi)", "mov %rsp, 2840(%rdi)"),
    Kind(0): (
        "cmpxchg %rdx, %gs:(%rdi)",
        # What Linux makes of the lock prefix when it has one CPU.
        "ds cmpxchg %edx, (%rdi)",
        "xchg %rbx, %rdx",
        "xchg %ax, %ax",
        "mov $0xf0, %al",
        "and $-16, %rsp",
        "clflush (%rax)",
        "xsave (%rax)",
        "incsspq %rax",
        "tpause %eax",
        "pause",
        "rep movsb",
        "nopl FL_MARK_ON(%rax)",
        ".nops 7",
        "sysretq",
        "mov 24(%rdi), %rsp",
    ),
}


def run(folder, *command):
    return subprocess.check_output(command, cwd=folder, text=True, timeout=60)


def assemble(folder, instructions):
    """A program in which each is a function, named by its number."""
    packages.ensure(packages.cross_toolchain(PC))
    lines = [
        f".type f{n}, @function; f{n}: {text}; .size f{n}, . - f{n}"
        for n, text in enumerate(instructions)
    ]
    (folder / "a.S").write_text("\n".join(['#include "qemu-plugin/marks.h"', *lines, ""]))
    run(folder, *GCC, "-Wl,-e0", "a.S")
    return (folder / "a.out").read_bytes()


def test_what_the_assembler_makes_is_of_its_kind(tmp_path):
    known = {text: kind for kind, texts in KINDS.items() for text in texts}
    program = assemble(tmp_path, known)
    functions = file_symbols(program).by_name
    code = (program[functions[f"f{n}"].start : functions[f"f{n}"].end] for n in range(len(known)))
    kinds = (X86_64.kind_of(int.from_bytes(each[:8], "little")) for each in code)
    assert dict(zip(known, kinds, strict=True)) == known


def test_a_function_at_an_odd_address_is_not_taken_for_thumb_code(tmp_path):
    symbols = file_symbols(assemble(tmp_path, ["ret"] * 3))
    addresses = symbols.by_name["f0"].start + np.arange(3, dtype=np.uint64)
    assert symbols.names_of(addresses) == ["f0", "f1", "f2"]


def test_a_kernel_whose_entries_have_other_names_is_refused():
    symbols = kernel_symbols("10 T __switch_to_asm\n20 T asm_exc_page_fault\n30 T _etext")
    with pytest.raises(TraceError, match="no symbol asm_sysvec_apic_timer_interrupt"):
        Kernel.of("x86_64", symbols)


@pytest.fixture(scope="module")
def rounds(tmp_path_factory):
    """Those of x86_64.S, each checked against what the emulator's own counter saw."""
    folder = tmp_path_factory.mktemp("x86_64")
    packages.ensure([*packages.cross_toolchain(PC), PC.qemu_package, *packages.NATIVE])
    cache = Cache.default()
    with cache.locked():
        plugin = build_plugin(cache, PC.qemu)
    linking = "-Wl,-Ttext-segment=0x200000,--build-id=none"
    run(folder, *GCC, linking, Path(__file__).with_name("x86_64.S"))
    machine = "-nodefaults", "-display", "none", "-no-reboot", "-debugcon", "file:ticks"
    booting = "-cpu", "qemu64,pdpe1gb=on", "-icount", "0", "-kernel", "a.out"
    run(folder, PC.qemu, *machine, *booting, *plugin_option(plugin, "."))

    symbols = kernel_symbols(run(folder, f"{PC.cross_compile}nm", "a.out"))
    user = Mapping("user", *(symbols.by_name[n].start for n in ("user", "user_end")), 0, Symbols())
    code = Code(Kernel.of("x86_64", symbols), [user])
    *ticks, second, first = np.fromfile(folder / "ticks", "<u4").tolist()
    names = "kinds", "string", "exceptions", "interrupt", "threads"
    traced = zip(names, rounds_in(folder / "0"), [*ticks, first + second], strict=True)
    return {name: count(events, code, seen) for name, events, seen in traced}


def nonzero(counted):
    assert not counted.disturbance
    return {metric: total for metric, total in counted.totals.items() if total}


def test_instructions_of_any_length_count_once(rounds):
    known = {"instructions": 9, "atomics": 2, "barriers": 2, "cache-lines": 3}
    assert nonzero(rounds["kinds"]) == known


def test_a_string_instruction_counts_for_each_repetition_and_once_more(rounds):
    assert nonzero(rounds["string"]) == {"instructions": 2 + 20 + 1, "cache-lines": 3}


def test_calls_and_faults_are_entries_and_what_faults_counts_once(rounds):
    totals = nonzero(rounds["exceptions"])
    assert (totals["kernel-entries"], totals["atomics"]) == (2, 1)
    assert rounds["exceptions"].functions["instructions"] == {
        ("user", "(no symbol)"): 3,
        ("kernel", "entry_SYSCALL_64"): 4,
        ("kernel", "asm_exc_page_fault"): 3,
    }


def test_an_interrupt_sets_a_round_apart(rounds):
    assert rounds["interrupt"].disturbance == "interrupted"


def test_a_thread_is_followed_whatever_the_depth_of_its_stack(rounds):
    totals = nonzero(rounds["threads"])
    assert (totals["kernel-entries"], totals["switches"]) == (2, 2) and "barriers" not in totals
    assert rounds["threads"].functions["instructions"]["user", "(no symbol)"] == 5 + 1
