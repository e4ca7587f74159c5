"""A lasting host key for a board's own image, the one that it boots after a power cycle."""

from __future__ import annotations

import stat
from dataclasses import dataclass

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from futexlab.builder import cpio

_KIND = b"ssh-ed25519"
_PRIVATE_FOLDER = cpio.Entry(stat.S_IFDIR | 0o700)


@dataclass(frozen=True)
class Identity:
    public_key: str
    """As in known_hosts, after the host's name."""
    archive: bytes
    """A cpio archive of the private key."""

    def appended_to(self, initramfs: bytes) -> bytes:
        return initramfs + bytes(-len(initramfs) % 4) + self.archive


def new_identity(authorized_keys: bytes | None = None) -> Identity:
    """Without ``authorized_keys``, the image's own stay."""
    key = Ed25519PrivateKey.generate()
    public = key.public_key().public_bytes_raw()
    files = {"etc/dropbear/dropbear_ed25519_host_key": _blob(key.private_bytes_raw() + public)}
    folders = {"etc/dropbear": _PRIVATE_FOLDER}
    if authorized_keys:
        files["root/.ssh/authorized_keys"] = authorized_keys
        folders |= {"root": _PRIVATE_FOLDER, "root/.ssh": _PRIVATE_FOLDER}
    entries = {name: cpio.Entry(stat.S_IFREG | 0o600, data) for name, data in files.items()}
    line = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()
    return Identity(line, cpio.archive(folders | entries))


def _blob(key: bytes) -> bytes:
    """SSH's counted strings. dropbear stores a private key in the same way."""
    return b"".join(len(part).to_bytes(4) + part for part in (_KIND, key))
