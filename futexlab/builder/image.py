"""The default image: a kernel, an initramfs and a manifest of what is in them."""

from __future__ import annotations

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from futexlab.builder import cpio, packages
from futexlab.builder.cache import Cache
from futexlab.builder.instruction_sets import instruction_sets
from futexlab.builder.kernel import KernelBuild
from futexlab.builder.packaged_source import packaged_source
from futexlab.builder.rootfs import build_rootfs
from futexlab.builder.workloads import build_workloads
from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.kernels import DEFAULT_KERNEL, KernelChoice
from futexlab.model.platforms import DEFAULT_SERIES
from futexlab.model.sources import OURS, Sources
from futexlab.results.manifest import KernelInfo, PatchInfo
from futexlab.support.files import key_of, read_files, sha256_of
from futexlab.support.processes import version_of
from futexlab.support.stored import write_json

KERNEL = "kernel"
CONFIG = "kernel.config"
INITRAMFS = "initramfs.cpio"
SYMBOLS = "System.map"
_FILES = (KERNEL, CONFIG, INITRAMFS, SYMBOLS)
CONSOLE_SHELL = "etc/futexlab/console-shell"
"""The file without which the init opens no shell."""


class ImageManifest(BaseModel):
    format: int = 1
    board: str
    builder: str = "default"
    """Or ``buildroot``."""
    build_id: str = ""
    """What the running board has in /etc/futexlab/build-id."""
    kernel: KernelInfo
    versions: dict[str, str]
    instruction_sets: dict[str, str] = {}
    """On ARMv7, whether the ``kernel``, ``workloads`` and ``libraries`` are A32 or Thumb-2."""
    checksums: dict[str, str]
    """SHA-256 of each file beside the manifest."""


@dataclass(frozen=True)
class Image:
    folder: Path
    manifest: ImageManifest

    @classmethod
    def open(cls, folder: Path) -> Image:
        """Refuses an image whose files are not the ones that its manifest describes."""
        try:
            manifest = ImageManifest.model_validate_json((folder / "manifest.json").read_bytes())
            for name, checksum in manifest.checksums.items():
                if sha256_of(folder / name) != checksum:
                    raise ValueError(f"{name} does not match its checksum")
        except (OSError, ValueError, ValidationError) as error:
            raise FutexlabError(
                f"the image {folder} is damaged: {error}. Delete it to have it built again."
            ) from error
        return cls(folder, manifest)

    @property
    def is_preempt_rt(self) -> bool:
        """A user's own options can make it so without the flavour."""
        config = (self.folder / CONFIG).read_bytes() if CONFIG in self.manifest.checksums else b""
        flavours = self.manifest.kernel.flavour.split("+")
        return "preempt-rt" in flavours or b"CONFIG_PREEMPT_RT=y" in config.splitlines()


def build_image(
    cache: Cache,
    board: Board,
    choice: KernelChoice = DEFAULT_KERNEL,
    flavours: Sequence[str] = (),
    sources: Sources = OURS,
) -> Image:
    """Build whatever is out of date. Quick steps go first, so that their errors come early."""
    arch = board.architecture
    with cache.locked():
        kernel_build = KernelBuild(cache, board, choice, flavours, sources)
        kernel_build.require_applicable()
        rootfs = build_rootfs(cache, arch.debian)
        programs = build_workloads(cache, arch.cross_compile, board.compile_for, sources)
        kernel = kernel_build.kernel()
        overlay = sources.below("images/overlay/", "") | (
            {CONSOLE_SHELL: b""} if board.qemu else {}
        )

        patches = [PatchInfo(name=each.path.name, sha256=each.sha256) for each in choice.patches]
        packaged = packaged_source(cache, choice.packaged) if choice.packaged else None

        def assemble(folder: Path) -> None:
            files = overlay | read_files(programs, "usr/local/bin/")
            ours = {name: cpio.file(data) for name, data in files.items()}
            archive = cpio.archive(ours | {"dev/console": cpio.CONSOLE})
            initramfs = (rootfs / "rootfs.cpio").read_bytes() + archive
            (folder / INITRAMFS).write_bytes(initramfs)
            shutil.copyfile(kernel.image, folder / KERNEL)
            shutil.copyfile(kernel.config, folder / CONFIG)
            shutil.copyfile(kernel.symbols, folder / SYMBOLS)
            manifest = ImageManifest(
                board=board.name,
                kernel=KernelInfo(
                    release=kernel.release,
                    flavour=kernel.flavour,
                    source=kernel.source.name,
                    patches=patches,
                    commit=choice.commit,
                ),
                versions={
                    "gcc": version_of(f"{arch.cross_compile}gcc"),
                    **packages.installed_versions(packages.cross_toolchain(arch)),
                    **({packaged.package: packaged.version} if packaged else {}),
                    **json.loads((rootfs / "packages.json").read_text()),
                    **sources.versions,
                },
                instruction_sets=instruction_sets(
                    kernel.config.read_text(), cpio.contents(initramfs)
                ),
                checksums={name: sha256_of(folder / name) for name in _FILES},
            )
            write_json(folder / "manifest.json", manifest)

        names = kernel.folder.name, kernel.source.name, *(patch.name for patch in patches)
        names += (choice.commit,) if choice.commit else ()
        key = key_of(*names, rootfs.name, programs.name, overlay)
        return Image.open(cache.product("images", f"{board.name}-{key}", assemble))


def needed_packages(board: Board, kernel: KernelChoice = DEFAULT_KERNEL) -> list[str]:
    """Another series' source goes into the cache instead."""
    arch = board.architecture
    source = [DEFAULT_SERIES.debian_source] if kernel.packaged == DEFAULT_SERIES.name else []
    tools = [*packages.KERNEL, *arch.kernel_packages, *packages.ROOTFS]
    return [*packages.cross_toolchain(arch), *source, *tools]
