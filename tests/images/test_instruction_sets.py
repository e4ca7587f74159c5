"""ARMv7 code is Thumb-2 because we ask for it, and an image says what it got."""

import subprocess

import pytest

from futexlab.builder import kconfig, packages
from futexlab.builder.buildroot_config import board_options
from futexlab.builder.instruction_sets import instruction_sets
from futexlab.model.platforms import ARCHITECTURES
from futexlab.support import assets
from futexlab.support.processes import build_environment
from tests.catalogue import CATALOGUE
from tests.images.libraries import armv7_library

ARMV7 = ARCHITECTURES["armv7"]
BOARDS = [board for board in CATALOGUE.boards.values() if board.arch == "armv7"]
KERNEL = "CONFIG_ARM=y\nCONFIG_THUMB2_KERNEL=y\n"


@pytest.mark.parametrize("description", BOARDS, ids=lambda board: board.name)
def test_the_kernel_and_buildroot_are_asked_for_thumb_2(description):
    assert kconfig.requested(description.fragments)["CONFIG_THUMB2_KERNEL"] == "y"
    assert board_options(description.name)["BR2_ARM_INSTRUCTIONS_THUMB2"] == "y"


@pytest.mark.parametrize(("flags", "expected"), [((), "thumb-2"), (("CFLAGS=-O2",), "a32")])
def test_the_workloads_are_thumb_2_with_a_compiler_that_prefers_a32(tmp_path, flags, expected):
    """Whoever gives CFLAGS, as Buildroot does, chooses."""
    packages.ensure(packages.cross_toolchain(ARMV7))
    workloads = assets.root() / "workloads"
    source = tmp_path / "one.c"
    source.write_text("void one(void);\nvoid one(void) {}\n")
    library = tmp_path / "lib" / "librtfutex.so.1"
    tools = f"CROSS_COMPILE={ARMV7.cross_compile}", f"CC={ARMV7.cross_compile}gcc -marm"
    command = ["make", f"O={tmp_path}", f"LIB_SOURCES={source}", *tools, *flags, library]
    subprocess.run(command, cwd=workloads, env=build_environment(), check=True)
    assert instruction_sets(KERNEL, {library.name: library.read_bytes()})["workloads"] == expected


@pytest.mark.parametrize("description", BOARDS, ids=lambda board: board.name)
def test_the_busy_loop_assembles_for_each_boards_cpu(tmp_path, description):
    """Thumb-2's shortest branches reach 126 bytes, and where GCC uses them depends on the CPU."""
    packages.ensure(packages.cross_toolchain(ARMV7))
    (cpu,) = (name for name in board_options(description.name) if name.startswith("BR2_cortex"))
    settings = f"CROSS_COMPILE={ARMV7.cross_compile}", f"MCPU={cpu[4:].replace('_', '-')}"
    work = tmp_path / "obj" / "bench" / "work.o"
    command = ["make", f"O={tmp_path}", *settings, work]
    subprocess.run(command, cwd=assets.root() / "workloads", env=build_environment(), check=True)
    assert work.stat().st_size


def test_each_part_is_read_by_itself(tmp_path):
    a32, thumb = (armv7_library(tmp_path, flag) for flag in ("-marm", "-mthumb"))
    files = {"usr/bin/librtfutex.so.1": a32, "lib/libc.so.6": thumb, "lib/libm.so": b"GROUP()"}
    assert instruction_sets(KERNEL, files | {"bin/program": a32}) == {
        "kernel": "thumb-2",
        "workloads": "a32",
        "libraries": "thumb-2",
    }
    assert instruction_sets("CONFIG_ARM=y\n", files | {"lib/libz.so.1.3": a32}) == {
        "kernel": "a32",
        "workloads": "a32",
        "libraries": "a32+thumb-2",
    }
    assert instruction_sets("CONFIG_ARM64=y\n", files) == {}


@pytest.mark.exhaustive
def test_the_default_image_is_thumb_2_throughout(board):
    recorded = board("qemu-armv7").image.manifest.instruction_sets
    assert recorded == dict.fromkeys(("kernel", "workloads", "libraries"), "thumb-2")
