"""Debian packages of a kernel for this machine, made by Linux's own bindeb-pkg."""

from __future__ import annotations

import shutil
from pathlib import Path
from types import MappingProxyType

from futexlab.builder import kconfig, package_config
from futexlab.builder.cache import Cache
from futexlab.builder.kbuild import Kbuild
from futexlab.builder.package_config import Options
from futexlab.builder.tree import KernelTree
from futexlab.model.kernels import KernelChoice
from futexlab.model.platforms import Architecture
from futexlab.model.sources import OURS, Sources

_SOURCE_NAME = "linux-futexlab"
# The user's config as Kconfig completes it, before our changes.
_COMPLETED = ".config.given"


class PackagedKernel(Kbuild):
    _environment = MappingProxyType(
        {"KBUILD_BUILD_USER": "futexlab", "KBUILD_BUILD_HOST": "futexlab", "LOCALVERSION": ""}
    )

    def __init__(
        self,
        cache: Cache,
        arch: Architecture,
        given: Options,
        *,
        preempt_rt: bool = False,
        source: Path | None = None,
        sources: Sources = OURS,
    ) -> None:
        self._given = given
        self._preempt_rt = preempt_rt
        # With a prefix, the headers would be packaged for another compiler than the user's.
        prefix = "" if arch.is_native else arch.cross_compile
        name = f"{prefix}package-preempt-rt" if preempt_rt else f"{prefix}package"
        settings = kconfig.render(given) + repr(package_config.needs(given, preempt_rt))
        super().__init__(cache, name, arch, prefix, KernelChoice(source=source), sources, settings)

    def changes(self) -> tuple[str, str]:
        """In words: what we changed in the config, and what else differs."""
        output = self.output(self.configured_tree())
        before, after = (kconfig.parse((output / n).read_text()) for n in (_COMPLETED, ".config"))
        needs = package_config.needs(before, self._preempt_rt)
        return (
            package_config.explain(needs, before, after),
            package_config.side_effects(needs, self._given, before, after),
        )

    def build(self, version: str, folder: Path) -> str:
        """Put the image's and the headers' packages into ``folder``. Returns the release."""
        tree = self.configured_tree()
        settings = (
            f"KDEB_PKGVERSION={version}",
            f"KDEB_SOURCENAME={_SOURCE_NAME}",
            "KDEB_CHANGELOG_DIST=unstable",
            # It would ask for build-essential, and so for a C++ compiler that nothing uses.
            "DPKG_FLAGS=--no-check-builddeps",
        )
        title = "Building the kernel's packages (with a distribution's config, hours at first)"
        try:
            self._make_at_length(tree, title, *settings, "bindeb-pkg")
            release = (self.output(tree) / "include/config/kernel.release").read_text().strip()
            # Not linux-libc-dev, which would replace Debian's own.
            for kind in ("image", "headers"):
                name = f"linux-{kind}-{release}_{version}_{self._arch.debian}.deb"
                shutil.move(tree.path / name, folder)
        finally:
            for left in tree.path.glob(f"linux-*_{version}_*"):
                left.unlink()
        return release

    def _configure(self, tree: KernelTree) -> None:
        self.output(tree).mkdir(exist_ok=True)
        before = self._completed(tree, self._given)
        (self.output(tree) / _COMPLETED).write_text(kconfig.render(before))
        wanted = package_config.wanted_by(package_config.needs(before, self._preempt_rt))
        kconfig.verify(wanted, self._completed(tree, kconfig.merge(before, wanted)))

    def _completed(self, tree: KernelTree, options: Options) -> dict[str, str]:
        config = self.output(tree) / ".config"
        config.write_text(kconfig.render(options))
        self.make(tree, "olddefconfig")
        return kconfig.parse(config.read_text())
