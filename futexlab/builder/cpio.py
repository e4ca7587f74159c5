"""Writing an initramfs whose bytes depend on names and contents alone.

cpio(1) would record owners, times and inode numbers, and needs root for a device node.
"""

from __future__ import annotations

import stat
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

_HEADER_BYTES = 110
_LAST = "TRAILER!!!"


@dataclass(frozen=True)
class Entry:
    mode: int
    data: bytes = b""
    device: tuple[int, int] = (0, 0)


CONSOLE = Entry(stat.S_IFCHR | 0o600, device=(5, 1))
FOLDER = Entry(stat.S_IFDIR | 0o755)


def file(data: bytes) -> Entry:
    """Programs are known by content, since wheels and copies do not all keep a file's mode."""
    return Entry(stat.S_IFREG | (0o755 if data.startswith((b"#!", b"\x7fELF")) else 0o644), data)


def link(target: str) -> Entry:
    return Entry(stat.S_IFLNK | 0o777, target.encode())


def archive(entries: Mapping[str, Entry]) -> bytes:
    """The "newc" format, with parent folders added. Linux unpacks several in a row."""
    parents = {str(p): FOLDER for name in entries for p in PurePosixPath(name).parents[:-1]}
    members = [*sorted((parents | dict(entries)).items()), (_LAST, Entry(0))]
    return b"".join(_member(inode, *member) for inode, member in enumerate(members, 1))


def contents(data: bytes) -> dict[str, bytes]:
    """What archives in a row hold, by name. A later member replaces an earlier one."""
    found = {}
    offset = 0
    while offset < len(data):
        size, name_size = (int(data[offset + at : offset + at + 8], 16) for at in (54, 94))
        offset += _HEADER_BYTES
        name = data[offset : offset + name_size - 1].decode()
        offset += name_size + -(offset + name_size) % 4
        if name != _LAST:
            found[name] = data[offset : offset + size]
        offset += size + -(offset + size) % 4
    return found


def _member(inode: int, name: str, entry: Entry) -> bytes:
    path = name.encode() + b"\0"
    owner, group, links, modified, checksum = 0, 0, 1, 0, 0
    of_file = (inode, entry.mode, owner, group, links, modified, len(entry.data), 0, 0)
    numbers = (*of_file, *entry.device, len(path), checksum)
    header = b"070701" + b"".join(b"%08x" % number for number in numbers)
    return _padded(header + path) + _padded(entry.data)


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 4)
