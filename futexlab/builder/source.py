"""Getting a private copy of the kernel's source into the cache. The original is only read."""

from __future__ import annotations

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from futexlab.builder import packages
from futexlab.builder.cache import Cache
from futexlab.builder.git import Repository
from futexlab.builder.packaged_source import packaged_source
from futexlab.builder.tree import KernelTree
from futexlab.errors import FutexlabError
from futexlab.model.kernels import DEFAULT_KERNEL, KernelChoice
from futexlab.model.platforms import ARCHITECTURES, OLDEST_SERIES, SUPPORTED_LINUX, series_number
from futexlab.support.files import key_of, remove, remove_whole, sha256_of, write_if_changed
from futexlab.support.processes import run_logged
from futexlab.support.progress import step
from futexlab.support.text import decode

_NOT_SOURCE = re.compile(
    r"(^|/)\.git$|^\.build-|^\.futexlab$|^include/config$|(^|/)include/generated$|\.(o|a|ko|cmd)$"
)
_BUILT_OR_OURS = re.compile(r"\.build-|\.futexlab(/|$)|include/(config|generated)/")


def series_of(tree: Path, origin: Path) -> str:
    """Refuses one that is too old."""
    makefile = tree / "Makefile"
    text = decode(makefile.read_bytes()) if makefile.is_file() else ""
    return series_in(text if (tree / "Kconfig").is_file() else "", origin)


def series_in(makefile: str, origin: Path | str) -> str:
    """The same from the text of the tree's Makefile."""
    found = re.search(r"^VERSION = (\d+)\nPATCHLEVEL = (\d+)$", makefile, re.MULTILINE)
    if not found:
        raise FutexlabError(f"{origin} is not a Linux source tree")
    series = ".".join(found.groups())
    if series_number(series) < series_number(OLDEST_SERIES):
        raise FutexlabError(f"{origin} is Linux {series}, but futexlab needs {SUPPORTED_LINUX}")
    return series


def _stamp(path: Path) -> str:
    """Changes whenever the file does, even if its modification time is put back."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _is_inner_link(tree: Path, name: str) -> bool:
    """Only these stay links. Through any other, the build could write to the user's files."""
    path = tree / name
    if not path.is_symlink() or path.readlink().is_absolute():
        return False
    return not os.path.normpath(Path(name).parent / path.readlink()).startswith("..")


@contextmanager
def _following(tree: KernelTree, stamps: Mapping[str, str]) -> Iterator[list[str] | None]:
    """Yields the files that the caller has to write, or ``None`` if the copy is up to date."""
    record = tree.state / "copied.json"
    copied = json.loads(record.read_text()) if record.exists() else {}
    gone = copied.keys() - stamps.keys()
    changed = [name for name, stamp in stamps.items() if copied.get(name) != stamp]
    if not gone and not changed:
        yield None
        return
    # Until the copy is whole, it is unknown what these files hold.
    write_if_changed(record, json.dumps(copied | dict.fromkeys([*gone, *changed])).encode())
    tree.forget([*gone, *changed])
    for name in gone:
        # An interrupted call may have put a folder in a file's place, or the reverse.
        if (tree.path / name).is_symlink() or (tree.path / name).is_file():
            remove(tree.path, name)
    yield changed
    write_if_changed(record, json.dumps(stamps).encode())


class Tarball:
    def __init__(self, cache: Cache, path: Path) -> None:
        self.path = path
        self._cache = cache
        seen = key_of(str(path), _stamp(path))
        memo = cache.product("tarballs", seen, self._note_checksum)
        self.identity = (memo / "sha256").read_text()

    def _note_checksum(self, folder: Path) -> None:
        (folder / "sha256").write_text(sha256_of(self.path))

    def checkout(self) -> KernelTree:
        return KernelTree(self._cache.product("linux", self.identity[:16], self._unpack))

    def _unpack(self, folder: Path) -> None:
        unpacked = folder / ".unpacked"
        unpacked.mkdir()
        with step(f"Unpacking {self.path}"):
            command = ["tar", "--no-same-owner", "-xf", str(self.path), "-C", str(unpacked)]
            run_logged(f"unpacking {self.path}", command, self._cache.log("unpack"))
        entries = list(unpacked.iterdir())
        top = entries[0] if len(entries) == 1 and entries[0].is_dir() else unpacked
        series_of(top, self.path)
        for entry in list(top.iterdir()):
            entry.rename(folder / entry.name)
        shutil.rmtree(unpacked)
        if (folder / ".config").exists() or (folder / "include" / "config").exists():
            _remove_build_products(folder, self._cache)


class UserTree:
    """A tree that its owner goes on editing. The copy follows it file by file."""

    def __init__(self, cache: Cache, path: Path) -> None:
        if cache.path.is_relative_to(path):
            raise FutexlabError(f"the cache {cache.path} may not lie inside the kernel tree {path}")
        self.path = path
        self._cache = cache
        self._stamps = {name: _stamp(path / name) for name in self._walk("")}
        self.identity = key_of(str(path), json.dumps(self._stamps, sort_keys=True))

    def _walk(self, prefix: str) -> Iterator[str]:
        for entry in list(os.scandir(self.path / prefix)):
            name = prefix + entry.name
            if _NOT_SOURCE.search(name):
                continue
            if entry.is_file() or (entry.is_dir() and _is_inner_link(self.path, name)):
                yield name
            elif entry.is_dir() and not (entry.is_symlink() and self._leads_up(name)):
                yield from self._walk(f"{name}/")

    def _leads_up(self, name: str) -> bool:
        path = self.path / name
        return path.parent.resolve().is_relative_to(path.resolve())

    def _copy(self, name: str, tree: Path) -> None:
        copy = tree / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        shutil.copy(self.path / name, copy, follow_symlinks=not _is_inner_link(self.path, name))

    def checkout(self) -> KernelTree:
        tree = KernelTree(self._cache.product("linux", key_of(str(self.path)), lambda _: None))
        with _following(tree, self._stamps) as changed:
            if changed is not None:
                with step(f"Copying {self.path}") as progress:
                    for done, name in enumerate(changed):
                        progress.update(f"{done} of {len(changed)} files")
                        self._copy(name, tree.path)
                    if ".config" in self._stamps or (self.path / "include" / "config").exists():
                        _remove_build_products(tree.path, self._cache)
        return tree


class GitCommit:
    """A commit of the user's repository. One work tree in the cache serves all its commits.

    Git's listing says which files differ, so the others are neither written nor looked at.
    """

    def __init__(self, cache: Cache, path: Path, commit: str) -> None:
        self._repository = Repository(path)
        self._cache = cache
        self._commit = commit
        self.path = self._repository.path
        self.identity = key_of("git", self._repository.tree_of(commit))

    def series(self) -> str:
        top = self._repository.files(self._commit, below=False)
        is_linux = {"Makefile", "Kconfig"} <= top.keys()
        makefile = self._repository.text(top["Makefile"].blob) if is_linux else ""
        return series_in(makefile, f"commit {self._commit[:12]} of {self.path}")

    def checkout(self) -> KernelTree:
        # Before the work tree is given up for a commit that cannot be built.
        self.series()
        key = key_of("git", str(self._repository.store))
        tree = KernelTree(self._cache.product("linux", key, lambda _: None))
        stamps = {
            name: f"{entry.mode} {entry.blob}"
            for name, entry in self._repository.files(self._commit).items()
            if name != ".config" and not _BUILT_OR_OURS.match(name)
        }
        with _following(tree, stamps) as changed:
            if changed:
                with step(f"Checking out {len(changed):,} files of {self._commit[:12]}"):
                    self._write(changed, tree)
        return tree

    def _write(self, names: list[str], tree: KernelTree) -> None:
        clone = self._repository.clone(tree.state / "git")
        try:
            with self._repository.needing_files():
                clone.check_out(self._commit, names, tree.path)
        finally:
            remove_whole(clone.path)
        for name in names:
            if (tree.path / name).is_symlink() and not _is_inner_link(tree.path, name):
                remove(tree.path, name)


def _remove_build_products(tree: Path, cache: Cache) -> None:
    """Kbuild refuses a tree that was built in. Our own build folders are spared."""
    spare = r"RCS_FIND_IGNORE=\( -name '.build-*' -o -name .futexlab \) -prune -o"
    for arch in ARCHITECTURES.values():
        command = ["make", f"ARCH={arch.kernel}", spare, "mrproper"]
        run_logged("cleaning the copy of the kernel tree", command, cache.log("clean"), cwd=tree)


def locate_source(path: Path) -> Path:
    path = path.expanduser().resolve()
    if not path.exists():
        raise FutexlabError(
            f"the kernel source {path} does not exist. "
            f"KERNEL_SRC (--kernel-src) takes a tree or tarball of {SUPPORTED_LINUX}."
        )
    if path.is_dir():
        series_of(path, path)
    return path


def open_source(
    cache: Cache, kernel: KernelChoice = DEFAULT_KERNEL
) -> Tarball | UserTree | GitCommit:
    """The user's commit, tree or tarball, or else Debian's."""
    if kernel.packaged:
        return Tarball(cache, packaged_source(cache, kernel.packaged).tarball)
    assert kernel.source
    if kernel.commit:
        return GitCommit(cache, kernel.source, kernel.commit)
    path = locate_source(kernel.source)
    return UserTree(cache, path) if path.is_dir() else Tarball(cache, path)


def series_chosen(cache: Cache, kernel: KernelChoice) -> str:
    """Only a user's tarball is unpacked for this."""
    if kernel.packaged:
        return kernel.packaged
    assert kernel.source
    if kernel.commit:
        return GitCommit(cache, kernel.source, kernel.commit).series()
    path = locate_source(kernel.source)
    if path.is_dir():
        return series_of(path, path)
    packages.ensure(packages.KERNEL)
    with cache.locked():
        return series_of(Tarball(cache, path).checkout().path, path)
