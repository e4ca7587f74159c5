"""The user's public SSH keys, which are the only way into a board."""

from __future__ import annotations

import base64
import binascii
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.support.text import decode

_USUAL_NAMES = ("id_ed25519.pub", "id_ecdsa.pub", "id_rsa.pub")


def usual_key() -> Path | None:
    candidates = (Path.home() / ".ssh" / name for name in _USUAL_NAMES)
    return next((path for path in candidates if path.is_file()), None)


def read_public_keys(path: Path) -> bytes:
    """The text for authorized_keys. A mistake here would show only as a board that refuses."""
    try:
        text = decode(path.read_bytes())
    except OSError as error:
        raise FutexlabError(f"cannot read the SSH key {path}: {error.strerror}") from error
    if "PRIVATE KEY" in text:
        raise FutexlabError(
            f"{path} is a private key. The image takes the public one, usually {path}.pub"
        )
    keys = []
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            if not any(map(_is_key, line.split(), line.split()[1:])):
                raise FutexlabError(f"{path}, line {number}: this is not a public SSH key")
            keys.append(f"{line}\n")
    if not keys:
        raise FutexlabError(f"{path} holds no public SSH key")
    return "".join(keys).encode()


def _is_key(kind: str, encoded: str) -> bool:
    """A key is a sequence of counted strings, of which the first repeats its kind."""
    try:
        rest = base64.b64decode(encoded, validate=True)
    except (binascii.Error, ValueError):
        return False
    strings = []
    while len(rest) >= (end := 4 + int.from_bytes(rest[:4])):
        strings.append(rest[4:end])
        rest = rest[end:]
    return not rest and len(strings) > 1 and strings[0] == kind.encode()
