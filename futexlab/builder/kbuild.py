"""Running Linux's make in a tree that has our patches and drivers."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path

from futexlab.builder import ports
from futexlab.builder.cache import Cache
from futexlab.builder.patching import patched_files
from futexlab.builder.source import open_source, series_of
from futexlab.builder.tree import KernelTree
from futexlab.errors import FutexlabError
from futexlab.model.kernels import KernelChoice
from futexlab.model.platforms import KERNEL_SERIES, Architecture
from futexlab.model.sources import Sources
from futexlab.support import assets
from futexlab.support.files import Files, holds, key_of, read_files
from futexlab.support.processes import build_environment, run_logged, version_of
from futexlab.support.progress import step


class Kbuild(ABC):
    """One build folder in that tree. It is configured anew when ``settings`` change.

    Use it with the cache locked.
    """

    _environment: Mapping[str, str]

    def __init__(
        self,
        cache: Cache,
        name: str,
        arch: Architecture,
        cross_compile: str,
        kernel: KernelChoice,
        sources: Sources,
        settings: str,
        *,
        hooks: bool = True,
    ) -> None:
        if re.search(r"[\s:]", str(cache.path)):
            raise FutexlabError(
                f"Linux cannot be built in {cache.path}, which has a space or a colon in it. "
                "Set FUTEXLAB_CACHE to another folder."
            )
        self._cache = cache
        self._name = name
        self._arch = arch
        self._cross_compile = cross_compile
        self._source = open_source(cache, kernel)
        self._users_patches = kernel.patches
        self._hooks = hooks
        patches = read_files(assets.root() / "kernel-configs" / "patches")
        self._patches = {name: data for name, data in patches.items() if name.endswith(".patch")}
        self._additions = sources.below("drivers/rtfutex/")
        self._additions |= sources.below("drivers/rtfutex/include/", "include/")
        tools = [version_of(cross_compile + tool) for tool in ("gcc", "ld")]
        ported = {name: series.families for name, series in KERNEL_SERIES.items()}
        self._basis = key_of(self._source.identity, *tools, settings, repr(ported))

    def configured_tree(self) -> KernelTree:
        """The patched tree, ready for ``make``."""
        tree = self._source.checkout()
        overlay = tree.lay_over(*self._ours_for(tree), self._users_patches)
        menus = {name: data for name, data in overlay.items() if "Kconfig" in name}
        key = key_of(self._basis, menus).encode()
        stamp = self.output(tree) / ".futexlab-configured"
        if not holds(stamp, key):
            stamp.unlink(missing_ok=True)
            with step(f"Configuring the kernel for {self._name}"):
                self._configure(tree)
            stamp.write_bytes(key)
        return tree

    def require_applicable(self) -> None:
        """Refuse a user's patch that does not apply. Nothing is built or changed."""
        if not self._users_patches:
            return
        tree = self._source.checkout()
        makefile = tree.overlay(*self._ours_for(tree), self._users_patches).get("Makefile")
        series = self._series(tree)
        version = "\nVERSION = {}\nPATCHLEVEL = {}\n".format(*series.split("."))
        if makefile and version.encode() not in b"\n" + makefile:
            raise FutexlabError(
                f"the patches turn Linux {series} into another series, which futexlab builds "
                "differently. Apply them to a tree, and name that with --kernel-src (KERNEL_SRC=)."
            )

    def output(self, tree: KernelTree) -> Path:
        # Directly inside the tree, Kbuild uses relative paths, so the cache can be moved.
        return tree.path / f".build-{self._name}"

    def make(
        self, tree: KernelTree, *goals: str, on_line: Callable[[str], None] = lambda line: None
    ) -> None:
        command = [
            "make",
            f"-j{len(os.sched_getaffinity(0))}",
            f"ARCH={self._arch.kernel}",
            f"CROSS_COMPILE={self._cross_compile}",
            f"O={self.output(tree).name}",
            *goals,
        ]
        run_logged(
            f"building the kernel for {self._name}",
            command,
            self._cache.log(f"kernel-{self._name}"),
            cwd=tree.path,
            env=build_environment(**self._environment),
            on_line=on_line,
        )

    def compile_ours(self) -> list[Path]:
        """Compile only the drivers and the patched files, with warnings as errors.

        Returns the drivers' archive and the other objects. Nothing is linked.
        """
        tree = self.configured_tree()
        patches, _ = self._ours_for(tree)
        patched = {name for name in patched_files(patches) if ports.is_built_for(self._arch, name)}
        objects = sorted({tree.object_of(name) for name in patched if name.endswith(".c")})
        with step(f"Compiling the drivers and the patched files for {self._name}"):
            self.make(tree, "KCFLAGS=-Werror", "drivers/rtfutex/", *objects)
        return [self.output(tree) / name for name in ("drivers/rtfutex/built-in.a", *objects)]

    def _make_at_length(self, tree: KernelTree, title: str, *goals: str) -> None:
        compiled = 0
        with step(title) as progress:

            def count(line: str) -> None:
                nonlocal compiled
                compiled += line.startswith("  CC ")
                progress.update(f"{compiled} files compiled, at {line.rpartition(' ')[2]}")

            self.make(tree, *goals, on_line=count)

    def _series(self, tree: KernelTree) -> str:
        return series_of(tree.path, self._source.path)

    def _ours_for(self, tree: KernelTree) -> tuple[Files, Files]:
        """The patches, and the files that are added."""
        series = self._series(tree)
        patches = ports.patches_for(tree, series, self._arch, self._patches, hooks=self._hooks)
        return patches, ports.drivers_for(series, self._additions)

    @abstractmethod
    def _configure(self, tree: KernelTree) -> None:
        """Write the build folder's .config."""
