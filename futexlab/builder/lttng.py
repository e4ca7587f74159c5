"""LTTng's kernel modules, built for one of our kernels, as an archive for the initramfs."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from futexlab.builder import cpio
from futexlab.builder.cache import Cache
from futexlab.builder.kernel import KernelBuild
from futexlab.builder.rootfs import unpack_alone
from futexlab.errors import FutexlabError
from futexlab.model.platforms import series_number
from futexlab.support import assets
from futexlab.support.files import key_of, read_files
from futexlab.support.processes import run_logged
from futexlab.support.progress import step

WRAPPER = "fl-traced"
"""A script in images/lttng/, which runs one job in a session of its own."""
PACKAGE = "lttng-modules-dkms"
HOST_PACKAGES = ("kmod",)
# Debian 12's version does not compile against our kernels.
_SUITE = "trixie"
# The last one that this version knows. Newer modules need newer tools than the image has.
_NEWEST_LINUX = "6.14"
_ARCHIVE = "modules.cpio"
# Where each of our files in images/lttng/ goes in the source of lttng-modules.
_ADDITIONS = {
    "lttng-probe-rtfutex.c": "src/probes/lttng-probe-rtfutex.c",
    "no-syscalls.h": "no-syscalls.h",
    "probes.Kbuild": "src/probes/Kbuild",
    "rtfutex.h": "include/instrumentation/events/rtfutex.h",
}


def require_traceable(series: str) -> None:
    if series_number(series) > series_number(_NEWEST_LINUX):
        raise FutexlabError(
            f"Linux {series} cannot be traced: the LTTng modules that go with the image's tools "
            f"build for Linux {_NEWEST_LINUX} at most"
        )


def build_tracer(cache: Cache, kernel_build: KernelBuild) -> tuple[bytes, str]:
    """The modules and the script that traces a job, and their version. Lock the cache first."""
    ours = read_files(assets.root() / "images" / "lttng")
    additions = {place: ours[name] for name, place in _ADDITIONS.items()}
    package, version = unpack_alone(cache, _SUITE, PACKAGE)

    def build(folder: Path) -> None:
        with (
            step("Building LTTng's modules (this takes a minute or two)") as progress,
            tempfile.TemporaryDirectory(dir=folder) as scratch,
        ):
            source = Path(scratch, "lttng")
            shutil.copytree(next(package.glob("usr/src/lttng-modules-*")), source)
            for place, data in (additions | {"src/tests/Kbuild": b""}).items():
                (source / place).write_bytes(data)
            kernel_build.make_modules(
                source / "src",
                "CONFIG_LTTNG=m",
                "CONFIG_HAVE_SYSCALL_TRACEPOINTS=",
                f"CFLAGS_MODULE=-include {source}/no-syscalls.h",
                on_line=lambda line: progress.update(line.rpartition("/")[2]),
            )
            root = Path(scratch, "root")
            _install(cache, source.rglob("*.ko"), root, kernel_build.kernel().release)
            entries = {name: cpio.file(data) for name, data in read_files(root).items()}
        (folder / _ARCHIVE).write_bytes(cpio.archive(entries))

    key = key_of(kernel_build.module_interface(), version, additions)
    modules = (cache.product("lttng", key, build) / _ARCHIVE).read_bytes()
    return modules + cpio.archive({f"usr/local/bin/{WRAPPER}": cpio.file(ours[WRAPPER])}), version


def _install(cache: Cache, modules: Iterable[Path], root: Path, release: str) -> None:
    """LTTng's daemon loads them through libkmod, which insists on all of depmod's indexes."""
    home = root / "lib" / "modules" / release
    home.mkdir(parents=True)
    for module in modules:
        shutil.copy(module, home)
    for name in ("modules.order", "modules.builtin", "modules.builtin.modinfo"):
        (home / name).touch()
    depmod = shutil.which("depmod") or "/sbin/depmod"
    run_logged("indexing LTTng's modules", [depmod, "-b", root, release], cache.log("depmod"))
