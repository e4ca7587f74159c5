"""The plugin and the counting on A32 and Thumb-2, in a system too small to need a kernel build."""

import subprocess
from pathlib import Path

import pytest

from futexlab.builder import packages
from futexlab.builder.cache import Cache
from futexlab.builder.plugin import build_plugin, plugin_option
from futexlab.model.platforms import ARCHITECTURES
from futexlab.support import assets
from futexlab.targets.plugin.code import Code, Kernel, Mapping
from futexlab.targets.plugin.counting import count, rounds_in
from futexlab.targets.plugin.symbols import Symbols, kernel_symbols

pytestmark = [pytest.mark.board, pytest.mark.concurrent]

ARMV7 = ARCHITECTURES["armv7"]


def trace_of(folder, *flags):
    packages.ensure([*packages.cross_toolchain(ARMV7), ARMV7.qemu_package, *packages.NATIVE])
    cache = Cache.default()
    with cache.locked():
        plugin = build_plugin(cache, ARMV7.qemu)

    def run(*command):
        return subprocess.check_output(command, cwd=folder, text=True, timeout=60)

    source, include = Path(__file__).with_name("armv7.S"), f"-I{assets.root() / 'workloads'}"
    linking = "-nostdlib", "-static", "-Wl,-Ttext=0x40200000,--build-id=none"
    run(f"{ARMV7.cross_compile}gcc", "-Wa,-mimplicit-it=thumb", *flags, include, *linking, source)
    machine = "-nodefaults", "-display", "none", "-machine", "virt", "-cpu", "cortex-a15"
    run(ARMV7.qemu, *machine, "-icount", "0", "-kernel", "a.out", *plugin_option(plugin, "."))
    symbols = kernel_symbols(run(f"{ARMV7.cross_compile}nm", "a.out"))
    user = Mapping("user", *(symbols.by_name[n].start for n in ("user", "user_end")), 0, Symbols())
    return list(rounds_in(folder / "0")), Code(Kernel.of("armv7", symbols), [user])


@pytest.mark.parametrize("thumb", [False, True], ids=["a32", "thumb-2"])
def test_every_metric_is_what_the_assembly_says(tmp_path, thumb):
    rounds, code = trace_of(tmp_path, *["-DTHUMB"] * thumb)
    # What the counter sees includes a reading's two instructions, and in the last round the 9 of
    # the second thread and the 8 that bring the first one back.
    ticks = 16 + thumb, 9, (11 + 2 + 9 + 8) + (1 + 2)
    atomics, exceptions, threads = (
        count(events, code, each) for events, each in zip(rounds, ticks, strict=True)
    )

    def nonzero(counted):
        return {metric: total for metric, total in counted.totals.items() if total}

    assert nonzero(atomics) == {
        "instructions": 14 + thumb,
        "atomics": 4,
        "barriers": 3,
        "cache-lines": 2,
    }
    # The undefined instruction does not count.
    assert nonzero(exceptions) == {"instructions": 7, "kernel-entries": 2}
    assert exceptions.functions["instructions"] == {
        ("user", "(no symbol)"): 2,
        ("kernel", "vectors"): 2,
        ("kernel", "call"): 2,
        ("kernel", "skip"): 1,
    }
    assert nonzero(threads) == {
        "instructions": 12,
        "kernel-entries": 1,
        "switches": 1,
        "cache-lines": 2,
    }
