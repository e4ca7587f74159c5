"""Building a board's kernel."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from futexlab.builder import kconfig
from futexlab.builder.cache import Cache
from futexlab.builder.kbuild import Kbuild
from futexlab.builder.tree import KernelTree
from futexlab.model.boards import Board
from futexlab.model.kernels import DEFAULT_KERNEL, KernelChoice
from futexlab.model.platforms import KERNEL_SERIES
from futexlab.model.sources import OURS, Sources
from futexlab.support.files import Files, key_of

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


class KernelBuild(Kbuild):
    """One board's kernel. ``flavours`` are further fragments, with a build folder of their own."""

    _environment = _REPRODUCIBLE

    def __init__(
        self,
        cache: Cache,
        board: Board,
        kernel: KernelChoice = DEFAULT_KERNEL,
        flavours: Sequence[str] = (),
        sources: Sources = OURS,
    ) -> None:
        self._flavour = "+".join(flavours) or "default"
        arch = board.architecture
        further = [name for each in flavours for name in arch.flavour_fragments.get(each, ())]
        self._lines = kconfig.read_fragments([*board.fragments, *flavours, *further], sources)
        name = "-".join([board.same_kernel_as or board.name, *flavours])
        hooks = "unpatched" not in flavours
        super().__init__(
            cache, name, arch, arch.cross_compile, kernel, sources, repr(self._lines), hooks=hooks
        )

    def kernel(self) -> Kernel:
        key = key_of(*self._inputs(), self._additions, repr(_REPRODUCIBLE))
        folder = self._cache.product("kernels", f"{self._name}-{key}", self._build)
        return Kernel(folder, self._source.path, self._flavour)

    def module_interface(self) -> str:
        """A key for what modules are compiled against. The drivers' C files are not in it."""
        headers = {n: data for n, data in self._additions.items() if n.startswith("include/")}
        return key_of(*self._inputs(), headers, self.kernel().config.read_text())

    def make_modules(self, folder: Path, *settings: str, on_line: Callable[[str], None]) -> None:
        """Build the external modules in ``folder``, for the kernel that ``kernel`` returns."""
        tree = self.configured_tree()
        # The build folder may hold another version by now, and has no list of symbols yet.
        self.make(tree, "modules", on_line=on_line)
        self.make(tree, f"M={folder}", *settings, "modules", on_line=on_line)

    def _inputs(self) -> list[str | Files]:
        return [self._basis, self._patches, *(patch.sha256 for patch in self._users_patches)]

    def _configure(self, tree: KernelTree) -> None:
        config = self.output(tree) / ".config"
        wanted = kconfig.resolve(self._lines, kconfig.defined_in(tree.path))
        if self._series(tree) not in KERNEL_SERIES:
            wanted["CONFIG_RTFUTEX"] = "n"
        self.make(tree, "tinyconfig")
        merged = kconfig.merge(kconfig.parse(config.read_text()), wanted)
        config.write_text(kconfig.render(merged))
        self.make(tree, "olddefconfig")
        kconfig.verify(wanted, kconfig.parse(config.read_text()))

    def _build(self, folder: Path) -> None:
        tree = self.configured_tree()
        output = self.output(tree)
        hint = "" if (output / "vmlinux.o").exists() else " (the first time takes minutes)"
        title = f"Building the kernel for {self._name}{hint}"
        self._make_at_length(tree, title, self._arch.kernel_image)
        boot = output / "arch" / self._arch.kernel / "boot"
        shutil.copyfile(boot / self._arch.kernel_image, folder / "kernel")
        shutil.copyfile(output / ".config", folder / "config")
        shutil.copyfile(output / "System.map", folder / "System.map")
        shutil.copyfile(output / "include" / "config" / "kernel.release", folder / "release")
