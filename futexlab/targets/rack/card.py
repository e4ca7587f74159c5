"""A board's own SD card: an image's, with a host key that lasts."""

from __future__ import annotations

import shutil
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from futexlab.builder import packages
from futexlab.builder.board_image import SD_CARD
from futexlab.builder.image import INITRAMFS, KERNEL
from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.support import assets
from futexlab.support.files import replacing
from futexlab.targets.prebuilt import open_image
from futexlab.targets.rack.identity import Identity, new_identity

HOST_KEY = "host-key.cpio"
"""The boot script adds it to an initramfs from the network."""
BOOT_SCRIPT = "boot.scr"

_SECTOR_BYTES = 512
# In the master boot record, the first partition's first sector.
_FIRST_SECTOR = slice(454, 458)
_MIB = 1 << 20


def write_card(image_folder: Path, output: Path) -> str:
    """Returns the public host key. The file holds the private one, so it is its owner's alone."""
    image = open_image(image_folder)
    if SD_CARD not in image.manifest.checksums:
        raise FutexlabError(f"the image {image_folder} has no {SD_CARD}")
    if output.exists():
        raise FutexlabError(f"{output} exists already. Name a new file, and copy that to the card")
    packages.ensure(packages.CARD)
    identity = new_identity()
    with replacing(output) as draft:
        draft.touch(0o600)
        shutil.copyfile(image.folder / SD_CARD, draft)
        personalise(draft, image.folder, identity)
    return identity.public_key


def personalise(card: Path, image_folder: Path, identity: Identity) -> None:
    """The card's own initramfs gets the key too, so that any boot loader can start it as it is."""
    initramfs = identity.appended_to((image_folder / INITRAMFS).read_bytes())
    put_files(card, {INITRAMFS: initramfs, HOST_KEY: identity.archive})


def assemble_card(card: Path, image_folder: Path, board: Board) -> None:
    """What post-image.sh would make for an emulated board, without Buildroot's tools."""
    files = {name: (image_folder / name).read_bytes() for name in (KERNEL, INITRAMFS)}
    sectors = (sum(map(len, files.values())) // _MIB + 64) * _MIB // _SECTOR_BYTES
    bootable, fat32 = 0x80, 0x0C
    partition = struct.pack("<B3xB3xII", bootable, fat32, _MIB // _SECTOR_BYTES, sectors)
    with card.open("wb") as file:
        file.write(bytes(446) + partition.ljust(64, b"\0") + b"\x55\xaa")
        file.truncate(_MIB + sectors * _SECTOR_BYTES)
    _mtools(card, {}, "mformat", "-F", "-T", str(sectors))
    put_files(card, files | {BOOT_SCRIPT: boot_script(board)})


def boot_script(board: Board) -> bytes:
    """boot.cmd, in the wrapping of `mkimage -A arm -T script -C none`."""
    assert board.architecture.boot_command
    text = (assets.root() / "buildroot-external/board/common/boot.cmd").read_text()
    text = text.replace("@CONSOLE@", board.console)
    script = text.replace("@BOOT@", board.architecture.boot_command).encode()
    data = struct.pack(">II", len(script), 0) + script
    magic, linux, arm, kind = 0x27051956, 5, 2, 6
    rest = struct.pack(">4xI8xIBBB33x", len(data), zlib.crc32(data), linux, arm, kind)
    header_sum = zlib.crc32(struct.pack(">II", magic, 0) + rest)
    return struct.pack(">II", magic, header_sum) + rest + data


def put_files(card: Path, files: Mapping[str, bytes]) -> None:
    _mtools(card, files, "mcopy", "-o", *files)


def _mtools(card: Path, files: Mapping[str, bytes], tool: str, *arguments: str) -> None:
    with card.open("rb") as file:
        sector = int.from_bytes(file.read(_SECTOR_BYTES)[_FIRST_SECTOR], "little")
    with tempfile.TemporaryDirectory(prefix="futexlab-") as scratch:
        Path(scratch, SD_CARD).symlink_to(card.absolute())  # To mtools, @@ in a name is special.
        for name, data in files.items():
            Path(scratch, name).write_bytes(data)
        command = [tool, "-i", f"{SD_CARD}@@{sector * _SECTOR_BYTES}", *arguments, "::"]
        answer = subprocess.run(command, cwd=scratch, capture_output=True, text=True)
    if answer.returncode:
        raise FutexlabError(f"cannot write to the card: {answer.stderr.strip()}")
