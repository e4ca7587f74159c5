"""The default image, with what a board needs to be reached over SSH and to boot another."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

from futexlab.builder import cpio, packages
from futexlab.builder.cache import Cache
from futexlab.builder.image import INITRAMFS, Image
from futexlab.builder.rootfs import ARCHIVE, build_layer
from futexlab.layers import Layer
from futexlab.model.boards import Board
from futexlab.support.files import key_of, sha256_of
from futexlab.support.stored import write_json

_ACCESS = Layer(("dropbear-bin", "kexec-tools"), keep=("usr/sbin/dropbear", "sbin/kexec"))
_ACCOUNTS = {"etc/passwd": b"root:*:0:0:root:/root:/bin/sh\n", "etc/group": b"root:*:0:\n"}


def for_rack(cache: Cache, image: Image, board: Board, layers: Iterable[Layer] = ()) -> Image:
    """``image`` as `make image` would have it, and with these layers. Buildroot's stay as they are.

    It is a separate image so that other boots need not unpack these files.
    """
    wanted = [*([] if image.manifest.build_id else [_ACCESS]), *sorted(set(layers))]
    if image.manifest.builder != "default" or not wanted:
        return image
    packages.ensure(packages.ROOTFS)
    arch = board.architecture.debian
    with cache.locked():
        built = [build_layer(cache, arch, layer) for layer in wanted]
        archives = [(folder / ARCHIVE).read_bytes() for folder in built]
        added = {str(number): data for number, data in enumerate(archives)}
        build_id = key_of(image.manifest.model_dump_json(), added, _ACCOUNTS)

        def assemble(folder: Path) -> None:
            for name in image.manifest.checksums:
                shutil.copyfile(image.folder / name, folder / name)
            files = _ACCOUNTS | {"etc/futexlab/build-id": f"{build_id}\n".encode()}
            with (folder / INITRAMFS).open("ab") as initramfs:
                initramfs.writelines(archives)
                initramfs.write(cpio.archive({n: cpio.file(data) for n, data in files.items()}))
            manifest = image.manifest.model_copy(deep=True, update={"build_id": build_id})
            manifest.checksums[INITRAMFS] = sha256_of(folder / INITRAMFS)
            for layer, source in zip(wanted, built, strict=True):
                versions = json.loads((source / "packages.json").read_text())
                manifest.versions |= {n: versions[n] for n in layer.packages if n in versions}
            write_json(folder / "manifest.json", manifest)

        return Image.open(cache.product("images", f"{image.manifest.board}-{build_id}", assemble))
