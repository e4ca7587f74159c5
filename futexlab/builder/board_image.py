"""A board image: what Buildroot built, in the layout of the default image."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from futexlab import __version__
from futexlab.builder import buildroot_config, kconfig, packages
from futexlab.builder.buildroot import KEYS, PREREQUISITES, BuildrootBuild, source_files
from futexlab.builder.buildroot_config import EXTERNAL, Release, require_plain_path
from futexlab.builder.cache import Cache
from futexlab.builder.image import CONFIG, INITRAMFS, KERNEL, Image, ImageManifest
from futexlab.builder.instruction_sets import instruction_sets
from futexlab.builder.source_facts import series_in
from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.platforms import require_default_series
from futexlab.model.sources import OURS, Sources
from futexlab.results.manifest import KernelInfo
from futexlab.support.files import replacing, sha256_of
from futexlab.support.processes import version_of
from futexlab.support.stored import write_json

DEVICE_TREE = "board.dtb"
SD_CARD = "sdcard.img"
U_BOOT = "u-boot.bin"
BUILDROOT_CONFIG = "buildroot.config"
_MANIFEST = "manifest.json"
_KERNEL_HASHES = f"{EXTERNAL}/patches/linux/linux.hash"


@dataclass(frozen=True)
class Order:
    board: Board
    release: Release
    flavour: str = "default"
    public_keys: bytes = b""
    config: Path | None = None
    """Further Buildroot options, which override the defconfig's."""
    kernel_tarball: Path | None = None
    sources: Sources = OURS

    @property
    def name(self) -> str:
        return self.board.name + ("" if self.flavour == "default" else f"-{self.flavour}")


def build_board_image(cache: Cache, order: Order, images: Path) -> Image:
    """Writes the folder ``images/<order.name>``. A failed build leaves the last one in place."""
    require_plain_path(cache.path, "Set FUTEXLAB_CACHE to another folder.")
    folder = images / order.name
    build = BuildrootBuild(cache, order.release, order.name)
    options, files = _inputs(order, build)
    _require_replaceable(folder)
    packages.ensure(PREREQUISITES)
    with build.locked():
        build.run(options, files)
        with replacing(folder) as draft:
            _collect(order, build, draft)
            _require_replaceable(folder)
    return Image.open(folder)


def _inputs(order: Order, build: BuildrootBuild) -> tuple[dict[str, str], dict[str, bytes]]:
    options = buildroot_config.board_options(order.board.name, order.sources)
    changes = buildroot_config.flavour_options(order.board, order.flavour)
    # The same path with and without keys, since a changed option would start the build over.
    changes["BR2_PACKAGE_FUTEXLAB_SYSTEM_AUTHORIZED_KEYS"] = f'"{build.sources / KEYS}"'
    # It has effect only without keys, so it too can be the same with and without.
    if order.board.qemu:
        changes["BR2_PACKAGE_FUTEXLAB_SYSTEM_CONSOLE_SHELL"] = "y"
    files = source_files(order.sources) | {KEYS: order.public_keys}
    if tarball := order.kernel_tarball:
        if tarball.is_dir():
            raise FutexlabError(
                f"{tarball} is a tree, but Buildroot patches only a tarball. In a git tree, "
                "`git archive --prefix=linux/ -o linux.tar.gz HEAD` makes one."
            )
        require_plain_path(tarball, "Move it.")
        require_default_series("board images", tarball, series_in(tarball))
        changes |= buildroot_config.tarball_options(tarball)
        files[_KERNEL_HASHES] = f"sha256  {sha256_of(tarball)}  {tarball.name}\n".encode()
    if order.config:
        changes = kconfig.merge(changes, buildroot_config.read_options(order.config.expanduser()))
    return kconfig.merge(options, changes), files


def _require_replaceable(folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(folder.parent, os.W_OK):
        raise FutexlabError(f"no permission to write to {folder.parent}")
    ours = {_MANIFEST, KERNEL, CONFIG, INITRAMFS, DEVICE_TREE, SD_CARD, U_BOOT, BUILDROOT_CONFIG}
    if folder.exists() and (others := sorted({p.name for p in folder.iterdir()} - ours)):
        raise FutexlabError(
            f"{folder} would be replaced, but holds {', '.join(others)}, which is no part of an "
            "image. Move that away."
        )


def _collect(order: Order, build: BuildrootBuild, folder: Path) -> None:
    info = build.packages()
    linux = build.output / str(info["linux"]["build_dir"])
    built = build.output / "images"
    names = [KERNEL, INITRAMFS, SD_CARD, *([DEVICE_TREE] if order.board.device_tree else [])]
    # A real board has its U-Boot on the card or in its flash. An emulator is given it as a file.
    if order.board.qemu and (built / U_BOOT).exists():
        names.append(U_BOOT)
    origins = {name: built / name for name in names}
    origins |= {CONFIG: linux / ".config", BUILDROOT_CONFIG: build.output / ".config"}
    folder.mkdir()
    for name, origin in origins.items():
        shutil.copyfile(origin, folder / name)

    release = (linux / "include" / "config" / "kernel.release").read_text().strip()
    source = order.kernel_tarball.name if order.kernel_tarball else f"linux-{release}.tar.xz"
    manifest = ImageManifest(
        board=order.board.name,
        builder="buildroot",
        build_id=(built / "build-id").read_text().strip(),
        kernel=KernelInfo(release=release, flavour=order.flavour, source=source),
        # Buildroot calls the version of any tarball "custom".
        versions=_versions(order, build, info) | {"linux": release} | order.sources.versions,
        instruction_sets=instruction_sets((folder / CONFIG).read_text(), _libraries(build)),
        checksums={name: sha256_of(folder / name) for name in origins},
    )
    write_json(folder / _MANIFEST, manifest)


def _libraries(build: BuildrootBuild) -> dict[str, bytes]:
    """Not through links, whose absolute targets would be this machine's files."""
    paths = (build.output / "target").rglob("*.so*")
    return {str(p): p.read_bytes() for p in paths if p.is_file() and not p.is_symlink()}


def _versions(
    order: Order, build: BuildrootBuild, info: Mapping[str, Mapping[str, object]]
) -> dict[str, str]:
    compiler = min((build.output / "host" / "bin").glob("*-linux*-gcc"))
    return {
        "buildroot": order.release.version,
        "futexlab": __version__,
        "gcc": version_of(str(compiler)),
        **{
            name: str(package["version"])
            for name, package in sorted(info.items())
            if package.get("type") == "target" and package.get("version")
        },
    }
