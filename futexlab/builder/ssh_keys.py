"""The user's public SSH keys, which are the only way into a board."""

from __future__ import annotations

from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_identity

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
    """Options may come before a line's key, and a comment after it."""
    try:
        load_ssh_public_identity(f"{kind} {encoded}".encode())
    except (ValueError, UnsupportedAlgorithm):
        return False
    return True
