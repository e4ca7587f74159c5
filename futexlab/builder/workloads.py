"""Building the programs that run on the board."""

from __future__ import annotations

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from futexlab.builder.cache import Cache
from futexlab.errors import FutexlabError
from futexlab.model.sources import OURS, Sources
from futexlab.support.files import (
    Files,
    holds,
    key_of,
    read_files,
    remove,
    sha256_of,
    write_if_changed,
)
from futexlab.support.processes import run_logged, version_of
from futexlab.support.progress import step


def build_workloads(
    cache: Cache,
    cross_compile: str,
    cpu: str | None = None,
    sources: Sources = OURS,
    goal: str = "programs",
) -> Path:
    """A folder of programs. An empty prefix builds for this machine.

    With ``cpu`` they may use all of that CPU's instructions. ``goal`` is the Makefile's.
    """
    files = _files(sources)
    toolchain = _toolchain_identity(cross_compile)
    name = f"{cross_compile}{cpu or ''}".rstrip("-") or "host"
    name += "" if goal == "programs" else f"-{goal}"

    def build(folder: Path) -> None:
        work = cache.path / "workloads" / name
        _bring_up_to_date(work, files, toolchain)
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        settings = "O=../out", f"CROSS_COMPILE={cross_compile}", f"MCPU={cpu or ''}"
        make = ["make", jobs, *settings, goal]
        log = cache.log(f"workloads-{name}")
        with step(f"Building the workloads for {name}") as progress:
            run_logged(
                "building the workloads",
                make,
                log,
                cwd=work / "workloads",
                on_line=lambda line: progress.update(line.rpartition(" ")[2]),
            )
        shutil.copytree(work / "out" / "bin", folder, dirs_exist_ok=True)

    return cache.product("programs", f"{name}-{key_of(toolchain, files)}", build)


def build_against(cache: Cache, cross_compile: str, program: str, sysroot: Path) -> Path:
    """One program that needs the headers and libraries in ``sysroot``, a product of the cache."""
    sources = _files(OURS)

    def build(folder: Path) -> None:
        with step(f"Building {program}"), tempfile.TemporaryDirectory() as scratch:
            work = Path(scratch)
            for name, data in sources.items():
                write_if_changed(work / name, data)
            # make cannot cope with every path that a cache may have.
            (work / "sysroot").symlink_to(sysroot)
            settings = "O=../out", f"CROSS_COMPILE={cross_compile}", "SYSROOT=../sysroot"
            make = ["make", *settings, f"../out/bin/{program}"]
            run_logged(f"building {program}", make, cache.log(program), cwd=work / "workloads")
            shutil.copy(work / "out" / "bin" / program, folder)

    key = key_of(_toolchain_identity(cross_compile), sysroot.parent.name, sources)
    return cache.product("programs", f"{program}-{key}", build) / program


def _files(sources: Sources) -> Files:
    return sources.below("workloads/") | sources.below("drivers/rtfutex/include/")


def _toolchain_identity(cross_compile: str) -> str:
    """The C library is part of it: its mutexes are among the things measured."""
    compiler = f"{cross_compile}gcc"
    query = [compiler, "-print-file-name=libc.a"]
    libc = Path(subprocess.run(query, capture_output=True, text=True).stdout.strip())
    if not libc.is_absolute():
        raise FutexlabError(f"{compiler} has no static C library (libc.a)")
    return key_of(version_of(compiler), version_of(f"{cross_compile}ld"), sha256_of(libc))


def _bring_up_to_date(work: Path, sources: Files, toolchain: str) -> None:
    """Copy what changed, and drop the outputs whose staleness make would not see."""
    present = read_files(work / "workloads", "workloads/") | read_files(
        work / "drivers", "drivers/"
    )
    recipes = {name: data for name, data in sources.items() if name.endswith(("Makefile", ".mk"))}
    key = key_of(toolchain, recipes).encode()
    gone = present.keys() - sources.keys()
    if gone or not holds(work / "recipe", key):
        shutil.rmtree(work / "out", ignore_errors=True)
    for name in gone:
        remove(work, name)
    for name, data in sources.items():
        write_if_changed(work / name, data)
    write_if_changed(work / "recipe", key)
