"""The image's base and its layers: Debian packages, unpacked without emulation and without root."""

from __future__ import annotations

import json
import os
import platform
import posixpath
import re
import shutil
import stat
import tempfile
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from futexlab.builder import cpio, mirrors
from futexlab.builder.apt import private_apt
from futexlab.builder.cache import Cache
from futexlab.builder.elf import linkage_of
from futexlab.builder.workloads import build_against
from futexlab.errors import FutexlabError
from futexlab.layers import Layer
from futexlab.model.platforms import ARCHITECTURES
from futexlab.support import assets
from futexlab.support.files import key_of
from futexlab.support.processes import run_logged
from futexlab.support.progress import step

ARCHIVE = "rootfs.cpio"
_LIBRARY = re.compile(r"(?:usr/)?lib/(?:[^/]+-linux-[^/]+/)?([^/]+)")
_IN_USR = re.compile(r"usr/((?:s?bin|lib|lib64)/[^/]+)")

Entries = Mapping[str, cpio.Entry]


def build_rootfs(cache: Cache, debian_arch: str) -> Path:
    """A folder with rootfs.cpio, and the versions of what is in it in packages.json."""
    recipe = _recipe()
    identity = f"{recipe!r} with links to {_IN_USR.pattern}"
    return _build(cache, debian_arch, recipe["packages"], identity, _without(recipe["drop"]))


def build_layer(cache: Cache, debian_arch: str, layer: Layer) -> Path:
    """The same for a layer, without what the base has already."""
    base = build_rootfs(cache, debian_arch)
    if layer.program:
        return _build_with_program(cache, debian_arch, layer)

    def choose(entries: Entries) -> Entries:
        if layer.keep:
            chosen = with_libraries(entries, layer.keep)
        else:
            chosen = _without(_recipe()["drop"])(entries)
        present = cpio.contents((base / ARCHIVE).read_bytes())
        return {name: entry for name, entry in chosen.items() if name not in present}

    return _build(cache, debian_arch, layer.packages, f"{layer!r} on {base.name}", choose)


def unpack_packages(
    cache: Cache, packages: Sequence[str], arch: str | None = None, *, security: bool = False
) -> Path:
    """A folder with their files in root/, and packages.json. By default they are for the host.

    ``security`` adds Debian's security updates, where alone a newer kernel's packages may be.
    """
    suite, whose = mirrors.own_suite(), arch or platform.machine()
    further = [f"{suite}-security"] if security else []

    def fetch(folder: Path) -> None:
        with step(f"Fetching Debian's {', '.join(packages)} for {whose}"):
            sources = [mirrors.own_source(arch), *mirrors.own_sources(further, arch)]
            versions = _extract_alone(cache, sources, packages, folder / "root", arch)
        (folder / "packages.json").write_text(json.dumps(versions))

    return cache.product("packages", f"{whose}-{key_of(suite, *further, *packages)}", fetch)


def _build_with_program(cache: Cache, arch: str, layer: Layer) -> Path:
    unpacked = unpack_packages(cache, layer.packages, arch)
    (prefix,) = (each.cross_compile for each in ARCHITECTURES.values() if each.debian == arch)
    program = build_against(cache, prefix, layer.program, unpacked / "root")

    def build(folder: Path) -> None:
        name = f"usr/local/bin/{layer.program}"
        entries = {**_entries(unpacked / "root"), name: cpio.file(program.read_bytes())}
        (folder / ARCHIVE).write_bytes(cpio.archive(with_libraries(entries, [name, *layer.keep])))
        shutil.copy(unpacked / "packages.json", folder)

    return cache.product("layers", f"{arch}-{key_of(program.parent.name, repr(layer))}", build)


def unpack_alone(cache: Cache, suite: str, package: str) -> tuple[Path, str]:
    """The files and version of a package of any Debian release, without its dependencies."""

    def fetch(folder: Path) -> None:
        with step(f"Fetching Debian's {package} from {suite}"):
            sources = mirrors.debian_sources([suite])
            versions = _extract_alone(cache, sources, [package], folder / "root")
        (folder / "version").write_text(versions[package])

    folder = cache.product("packages", f"{package}-{suite}", fetch)
    return folder / "root", (folder / "version").read_text()


def _extract_alone(
    cache: Cache,
    sources: Sequence[mirrors.Source],
    packages: Sequence[str],
    root: Path,
    arch: str | None = None,
) -> dict[str, str]:
    what = f"fetching {', '.join(packages)}"
    with private_apt(sources, cache.log(packages[0]), arch) as apt:
        apt.update(what)
        return _versions(apt.unpack(what, packages, root))


def with_libraries(entries: Entries, patterns: Sequence[str]) -> Entries:
    """The matching entries, and all that they lead to as links or as programs."""
    libraries = {found[1]: name for name in entries if (found := _LIBRARY.fullmatch(name))}
    wanted = []
    for pattern in patterns:
        matches = [name for name in entries if fnmatchcase(name, pattern)]
        if not matches:
            raise FutexlabError(f"the packages have no file like {pattern}")
        wanted += matches
    chosen = {}
    while wanted:
        name = wanted.pop()
        if name in chosen or name not in entries:
            continue
        entry = chosen[name] = entries[name]
        if stat.S_ISLNK(entry.mode):
            target = posixpath.join("/", posixpath.dirname(name), entry.data.decode())
            wanted.append(posixpath.normpath(target).lstrip("/"))
        elif linkage := linkage_of(entry.data):
            wanted += [libraries[needed] for needed in linkage.libraries if needed in libraries]
    return chosen


def _recipe() -> dict[str, Any]:
    return tomllib.loads((assets.root() / "images" / "rootfs.toml").read_text())


def _without(drop: Sequence[str]) -> Callable[[Entries], Entries]:
    return lambda entries: {
        name: entry
        for name, entry in entries.items()
        if not any(fnmatchcase(name, pattern) for pattern in drop)
    }


def _build(
    cache: Cache,
    arch: str,
    packages: Sequence[str],
    identity: str,
    choose: Callable[[Entries], Entries],
) -> Path:
    suite = mirrors.own_suite()

    def build(folder: Path) -> None:
        title = f"Fetching Debian's {', '.join(packages)} for {arch}"
        with step(title), tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, "root")
            versions = _extract(cache, suite, arch, packages, root)
            (folder / "packages.json").write_text(json.dumps(versions))
            (folder / ARCHIVE).write_bytes(cpio.archive(choose(_entries(root))))

    return cache.product("rootfs", f"{arch}-{key_of(suite, identity)}", build)


def _extract(
    cache: Cache, suite: str, arch: str, packages: Sequence[str], root: Path
) -> dict[str, str]:
    command = [
        *mirrors.EXTRACTING,
        f"--architectures={arch}",
        f"--include={','.join(packages)}",
        '--extract-hook=ls "$1/var/cache/apt/archives" > "$1/../fetched"',
        *(f"--aptopt={line}" for line in mirrors.proxy_settings()),
        suite,
        str(root),
        mirrors.own_source(arch).line,
    ]
    run_logged("fetching the image's packages", command, cache.log("rootfs"), env=os.environ)
    return _versions((root.parent / "fetched").read_text().split())


def _versions(debs: Iterable[str]) -> dict[str, str]:
    files = [name.split("_") for name in debs]
    return {parts[0]: unquote(parts[1]) for parts in files if len(parts) == 3}


def _entries(root: Path) -> Entries:
    entries = {}
    for path in root.rglob("*"):
        name = str(path.relative_to(root))
        if path.is_symlink():
            entries[name] = cpio.link(str(path.readlink()))
        elif path.is_file():
            entries[name] = cpio.file(path.read_bytes())
    return with_old_places(entries)


def with_old_places(entries: Entries) -> Entries:
    """Since Debian 13, packages count on /bin and /lib being links into /usr.

    Ours stay folders, since a later archive with a file in one would replace the link.
    """
    if any(fnmatchcase(name, "lib/*/libc.so.6") for name in entries):
        return entries
    moved = (found for name in entries if (found := _IN_USR.fullmatch(name)))
    return {found[1]: cpio.link(f"/{found[0]}") for found in moved} | dict(entries)
