"""A board's own SD card: an image's, with a host key that lasts."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from pathlib import Path

from futexlab.builder import packages
from futexlab.builder.board_image import SD_CARD
from futexlab.builder.image import INITRAMFS
from futexlab.errors import FutexlabError
from futexlab.support.files import replacing
from futexlab.targets.prebuilt import open_image
from futexlab.targets.rack.identity import new_identity

_SECTOR_BYTES = 512
# In the master boot record, the first partition's first sector.
_FIRST_SECTOR = slice(454, 458)


def write_card(image_folder: Path, output: Path) -> str:
    """Returns the public host key. The file holds the private one, so it is its owner's alone."""
    image = open_image(image_folder)
    if SD_CARD not in image.manifest.checksums:
        raise FutexlabError(f"the image {image_folder} has no {SD_CARD}")
    if output.exists():
        raise FutexlabError(f"{output} exists already. Name a new file, and copy that to the card")
    packages.ensure(["mtools"])
    identity = new_identity()
    with replacing(output) as draft, tempfile.TemporaryDirectory(prefix="futexlab-") as scratch:
        draft.touch(0o600)
        card = shutil.copyfile(image.folder / SD_CARD, draft)
        Path(scratch, SD_CARD).symlink_to(card.absolute())  # To mcopy, @@ in a name is special.
        initramfs = (image.folder / INITRAMFS).read_bytes()
        padding = bytes(-len(initramfs) % 4)
        Path(scratch, INITRAMFS).write_bytes(initramfs + padding + identity.archive)
        with card.open("rb") as file:
            sector = int.from_bytes(file.read(_SECTOR_BYTES)[_FIRST_SECTOR], "little")
        copy = ["mcopy", "-o", "-i", f"{SD_CARD}@@{sector * _SECTOR_BYTES}", INITRAMFS, "::"]
        answer = subprocess.run(copy, cwd=scratch, capture_output=True, text=True)
        if answer.returncode:
            raise FutexlabError(f"cannot put the key on the card: {answer.stderr.strip()}")
    return identity.public_key
