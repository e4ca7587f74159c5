"""Shared libraries to put into images."""

import subprocess
from pathlib import Path

from futexlab.builder import packages
from futexlab.model.platforms import ARCHITECTURES


def armv7_library(folder: Path, flag: str) -> bytes:
    """Two functions as ``flag`` has them, and one that is A32 in any case."""
    arch = ARCHITECTURES["armv7"]
    packages.ensure(packages.cross_toolchain(arch))
    source = 'void a(void) {} void b(void) {} __attribute__((target("arm"))) void c(void) {}'
    library = folder / "library"
    command = [f"{arch.cross_compile}gcc", flag, "-shared", "-s", "-xc", "-", "-o", str(library)]
    subprocess.run(command, input=source, text=True, check=True)
    return library.read_bytes()
