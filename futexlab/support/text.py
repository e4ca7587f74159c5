"""The one place where the bytes of a user's file become text."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator

import chardet

from futexlab.errors import FutexlabError

_NARROW = ("utf-8", "utf-8-sig", "cp1252")
_ALL = (*_NARROW, "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# A power cut or a serial line leaves runs of zeros, which would pass for a sign of UTF-16.
_ZEROS = bytes(8)


def decode(data: bytes) -> str:
    """UTF-8, UTF-16, UTF-32 or Windows-1252, less any byte-order mark.

    Binary data comes out as nonsense, which is for the caller's parser to refuse.
    """
    return data.decode(_encoding(data, _ALL), errors="replace")


def decode_blocks(blocks: Iterable[bytes]) -> Iterator[str]:
    """The text of a file that is too large to decode at once, and comes in whole lines."""
    decoder, encoding = None, ""
    for number, block in enumerate(blocks):
        if decoder is None and block.isascii() and b"\0" not in block:
            yield block.decode("ascii")  # This says nothing about the encoding yet.
            continue
        if decoder is None:
            encoding = _encoding(block, _NARROW if number else _ALL)
            decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
        yield decoder.decode(block)
    if decoder and decoder.decode(b"", final=True):
        raise FutexlabError(f"the {encoding[:6].upper()} text is truncated")


def _encoding(data: bytes, among: tuple[str, ...]) -> str:
    """chardet names none for binary data, and a log with line noise can look like that."""
    data = data.replace(_ZEROS, b"")
    found = chardet.detect(data, include_encodings=among, max_bytes=len(data) + 1)
    return found["encoding"] or "utf-8"
