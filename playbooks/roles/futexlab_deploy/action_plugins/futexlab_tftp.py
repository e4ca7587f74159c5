# SPDX-License-Identifier: MIT
"""Offers an image to a card's boot script (boot.cmd), or withdraws it. It runs on the controller.

root       The TFTP server's root
folder     The board's folder below that. Its identity.cpio becomes the end of the initramfs
image      The image's folder. Without it, the board's folder and entry are removed
checksums  The SHA-256 of each file to offer
mac        The name of the entry, as U-Boot spells its Ethernet address
arguments  The kernel's command line

Anyone can read what is offered.
"""

from __future__ import annotations

import hashlib
import re
import shutil
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

# The boot script loads the card's host key over the first of these zeros.
_ROOM_FOR_THE_KEY = bytes(64 << 10)
# A member of a cpio archive. It would also replace the card's.
_HOST_KEY = re.compile(rb"070701[0-9A-Fa-f]{104}(\./)?etc/dropbear/\w+_host_key\0")
_ARGUMENTS = {
    "root": {"type": "str", "required": True},
    "folder": {"type": "str", "required": True},
    "image": {"type": "str"},
    "checksums": {"type": "dict"},
    "mac": {"type": "str"},
    "arguments": {"type": "str"},
}


class ActionModule(ActionBase):  # type: ignore[misc]
    _supports_check_mode = False
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        _, options = self.validate_argument_spec(_ARGUMENTS)
        root, folder = Path(options["root"]), options["folder"]
        try:
            if options["image"]:
                settings = _publish(Path(options["image"]), root / folder, options["checksums"])
                settings |= {"bootargs": options["arguments"], "fl_folder": folder}
                _write((root / folder).with_name(options["mac"]), _entry(settings))
            else:
                _withdraw(root, folder)
        except OSError as error:
            message = f"{error.filename or root}: {error.strerror}"
            return {"failed": True, "cause": "controller", "msg": message}
        except ValueError as error:
            return {"failed": True, "cause": "controller", "msg": str(error)}
        return {"changed": True}


def _publish(image: Path, folder: Path, checksums: dict[str, str]) -> dict[str, str]:
    """Returns each file's CRC-32, in both byte orders."""
    settings = {}
    for name, checksum in checksums.items():
        data = (image / name).read_bytes()
        if hashlib.sha256(data).hexdigest() != checksum:
            raise ValueError(f"the {name} of {image} does not match its checksum")
        if name == "initramfs.cpio":
            inherited = (folder / "identity.cpio").read_bytes()
            data = b"".join([_ROOM_FOR_THE_KEY, data, bytes(-len(data) % 4), inherited])
            if _HOST_KEY.search(data):
                raise ValueError(
                    f"the {name} of {image} has a private host key, which a network boot would "
                    "make public. Build the image without one"
                )
        _write(folder / name, data)
        crc, stem = zlib.crc32(data), Path(name).stem
        settings[f"fl_{stem}_little"] = crc.to_bytes(4, "big").hex()
        settings[f"fl_{stem}_big"] = crc.to_bytes(4, "little").hex()
    for each in (folder.parent, folder):
        if (mode := each.stat().st_mode) & 0o555 != 0o555:
            each.chmod(mode | 0o555)
    return settings


def _entry(settings: dict[str, str]) -> bytes:
    """For `env import -t`, in which only a line's end and a backslash mean anything."""
    lines = (f"{name}={' '.join(value.split())}" for name, value in settings.items())
    return "".join(line.replace("\\", "\\\\") + "\n" for line in lines).encode()


def _write(path: Path, data: bytes) -> None:
    path.write_bytes(data)
    path.chmod(0o644)


def _withdraw(root: Path, folder: str) -> None:
    """The entry is found by its content, since the board may no longer tell its address."""
    for entry in (root / folder).parent.glob("??:*"):
        # Other boards' entries come and go meanwhile.
        with suppress(FileNotFoundError):
            if _entry({"fl_folder": folder}) in entry.read_bytes().splitlines(keepends=True):
                entry.unlink()
    shutil.rmtree(root / folder)
