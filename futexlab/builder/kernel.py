"""Building Linux with our patches and drivers."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from futexlab.builder import kconfig
from futexlab.builder.cache import Cache
from futexlab.builder.source import open_source, series_of
from futexlab.builder.tree import KernelTree, patched_files
from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.sources import OURS, Sources
from futexlab.support import assets
from futexlab.support.files import holds, key_of, read_files
from futexlab.support.processes import build_environment, run_logged, version_of
from futexlab.support.progress import step

# What would otherwise differ between two builds of the same source.
_REPRODUCIBLE = {
    "KBUILD_BUILD_TIMESTAMP": "Thu Jan  1 00:00:00 UTC 1970",
    "KBUILD_BUILD_USER": "futexlab",
    "KBUILD_BUILD_HOST": "futexlab",
    "KBUILD_BUILD_VERSION": "1",
    "LOCALVERSION": "",
}


@dataclass(frozen=True)
class Kernel:
    folder: Path
    source: Path
    flavour: str

    @property
    def image(self) -> Path:
        return self.folder / "kernel"

    @property
    def config(self) -> Path:
        return self.folder / "config"

    @property
    def symbols(self) -> Path:
        return self.folder / "System.map"

    @property
    def release(self) -> str:
        return (self.folder / "release").read_text().strip()


class KernelBuild:
    """One board's kernel. ``flavours`` are further fragments, with a build folder of their own.

    Use it with the cache locked.
    """

    def __init__(
        self,
        cache: Cache,
        board: Board,
        source: Path | None = None,
        flavours: Sequence[str] = (),
        sources: Sources = OURS,
    ) -> None:
        if re.search(r"[\s:]", str(cache.path)):
            raise FutexlabError(
                f"Linux cannot be built in {cache.path}, which has a space or a colon in it. "
                "Set FUTEXLAB_CACHE to another folder."
            )
        self._cache = cache
        self._arch = board.architecture
        self._flavour = "+".join(flavours) or "default"
        self._name = "-".join([board.same_kernel_as or board.name, *flavours])
        further = [name for each in flavours for name in self._arch.flavour_fragments.get(each, ())]
        self._wanted = kconfig.requested([*board.fragments, *flavours, *further], sources)
        self._source = open_source(cache, source)
        patches = read_files(assets.root() / "kernel-configs" / "patches")
        self._patches = {name: data for name, data in patches.items() if name.endswith(".patch")}
        self._additions = sources.below("drivers/rtfutex/")
        self._additions |= sources.below("drivers/rtfutex/include/", "include/")
        tools = [version_of(self._arch.cross_compile + tool) for tool in ("gcc", "ld")]
        self._basis = key_of(self._source.identity, *tools, kconfig.render(self._wanted))

    def kernel(self) -> Kernel:
        key = key_of(self._basis, self._patches, self._additions, repr(_REPRODUCIBLE))
        folder = self._cache.product("kernels", f"{self._name}-{key}", self._build)
        return Kernel(folder, self._source.path, self._flavour)

    def configured_tree(self) -> KernelTree:
        """The patched tree, ready for ``make``."""
        tree = self._source.checkout()
        overlay = tree.lay_over(self._patches_for(tree), self._additions)
        menus = {name: data for name, data in overlay.items() if "Kconfig" in name}
        key = key_of(self._basis, menus).encode()
        stamp = self.output(tree) / ".futexlab-configured"
        if not holds(stamp, key):
            stamp.unlink(missing_ok=True)
            with step(f"Configuring the kernel for {self._name}"):
                self._configure(tree)
            stamp.write_bytes(key)
        return tree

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
            f"CROSS_COMPILE={self._arch.cross_compile}",
            f"O={self.output(tree).name}",
            *goals,
        ]
        run_logged(
            f"building the kernel for {self._name}",
            command,
            self._cache.log(f"kernel-{self._name}"),
            cwd=tree.path,
            env=build_environment(**_REPRODUCIBLE),
            on_line=on_line,
        )

    def compile_ours(self) -> list[Path]:
        """Compile only the drivers and the patched files, with warnings as errors.

        Returns the drivers' archive and the other objects. Nothing is linked.
        """
        tree = self.configured_tree()
        patched = patched_files(self._patches_for(tree))
        objects = sorted({tree.object_of(name) for name in patched if name.endswith(".c")})
        with step(f"Compiling the drivers and the patched files for {self._name}"):
            self.make(tree, "KCFLAGS=-Werror", "drivers/rtfutex/", *objects)
        return [self.output(tree) / name for name in ("drivers/rtfutex/built-in.a", *objects)]

    def module_interface(self) -> str:
        """A key for what modules are compiled against. The drivers' C files are not in it."""
        headers = {n: data for n, data in self._additions.items() if n.startswith("include/")}
        return key_of(self._basis, self._patches, headers, self.kernel().config.read_text())

    def make_modules(self, folder: Path, *settings: str, on_line: Callable[[str], None]) -> None:
        """Build the external modules in ``folder``, for the kernel that ``kernel`` returns."""
        tree = self.configured_tree()
        # The build folder may hold another version by now, and has no list of symbols yet.
        self.make(tree, "modules", on_line=on_line)
        self.make(tree, f"M={folder}", *settings, "modules", on_line=on_line)

    def _patches_for(self, tree: KernelTree) -> dict[str, bytes]:
        folder = f"{series_of(tree.path, self._source.path)}/"
        return {name: data for name, data in self._patches.items() if name.startswith(folder)}

    def _configure(self, tree: KernelTree) -> None:
        config = self.output(tree) / ".config"
        self.make(tree, "tinyconfig")
        merged = kconfig.merge(kconfig.parse(config.read_text()), self._wanted)
        config.write_text(kconfig.render(merged))
        self.make(tree, "olddefconfig")
        kconfig.verify(self._wanted, kconfig.parse(config.read_text()))

    def _build(self, folder: Path) -> None:
        tree = self.configured_tree()
        output = self.output(tree)
        hint = "" if (output / "vmlinux.o").exists() else " (the first time takes minutes)"
        compiled = 0
        with step(f"Building the kernel for {self._name}{hint}") as progress:

            def count(line: str) -> None:
                nonlocal compiled
                compiled += line.startswith("  CC ")
                progress.update(f"{compiled} files compiled, at {line.rpartition(' ')[2]}")

            self.make(tree, self._arch.kernel_image, on_line=count)
        boot = output / "arch" / self._arch.kernel / "boot"
        shutil.copyfile(boot / self._arch.kernel_image, folder / "kernel")
        shutil.copyfile(output / ".config", folder / "config")
        shutil.copyfile(output / "System.map", folder / "System.map")
        shutil.copyfile(output / "include" / "config" / "kernel.release", folder / "release")
