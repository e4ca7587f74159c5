"""All that ``make kernel-package`` leaves in its folder. Nothing is installed on the way."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from futexlab.builder import package_config, package_library, packages
from futexlab.builder.cache import Cache
from futexlab.builder.package_kernel import PackagedKernel
from futexlab.builder.source import Tarball, series_of
from futexlab.errors import FutexlabError
from futexlab.model.platforms import (
    ARCHITECTURES,
    DEFAULT_SERIES,
    native_architecture,
    require_default_series,
)
from futexlab.model.sources import Sources
from futexlab.support.files import replacing
from futexlab.support.progress import say

CHANGES = "config-changes.txt"
_TOOLS = (*packages.KERNEL, *package_library.TOOLS, "cpio", "kmod", "libssl-dev", "rsync")


@dataclass(frozen=True)
class PackageSet:
    folder: Path
    release: str

    @property
    def names(self) -> Sequence[str]:
        return sorted(path.name.partition("_")[0] for path in self.folder.glob("*.deb"))


def build_package_set(
    cache: Cache,
    output: Path,
    config: Path | None,
    source: Path | None,
    sources: Sources,
    *,
    preempt_rt: bool,
) -> PackageSet:
    """They get a folder in ``output`` that is named after the kernel's release."""
    arch = native_architecture()
    if not arch or not shutil.which("dpkg-query"):
        raise FutexlabError(
            "the packages are built for the machine that builds them, which must run Debian or "
            f"a derivative on one of: {', '.join(each.debian for each in ARCHITECTURES.values())}"
        )
    with cache.locked():
        if source:
            tree = source if source.is_dir() else Tarball(cache, source).checkout().path
            require_default_series("kernel packages", source, series_of(tree, source))
        config = config or package_config.usual_config(cache, arch)
        given = package_config.read_config(config, arch)
        tools = [*_TOOLS, *arch.kernel_packages, *package_config.tools_for(given)]
        packages.require(tools if source else [*tools, DEFAULT_SERIES.debian_source])
        output.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=output) as scratch:
            draft = Path(scratch, "packages")
            draft.mkdir()
            kernel = PackagedKernel(
                cache, arch, given, preempt_rt=preempt_rt, source=source, sources=sources
            )
            ours, others = kernel.changes()
            changes = f"The config is {config}, with these changes.\n\n{ours}\n"
            say(changes)
            (draft / CHANGES).write_text(changes + others)
            # So that apt takes each build for an upgrade of the one before.
            version = datetime.now(UTC).strftime("%Y%m%d.%H%M%S")
            package_library.build_library_packages(cache, sources, version, draft)
            release = kernel.build(version, draft)
            with replacing(output / release) as finished:
                draft.rename(finished)
    return PackageSet(output / release, release)
