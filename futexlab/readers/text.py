"""From a file as somebody saved it to plain lines of text."""

from __future__ import annotations

import gzip
import re
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.reading import NotResultsError, ReadError
from futexlab.readers.lines import BLOCK
from futexlab.support.text import decode_blocks

MOST_BYTES = 256 << 20
"""Of text that is held in memory."""

_ARCHIVES = {
    b"PK\x03\x04": "a zip or Excel file",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"BZh91AY": "bzip2",
}
_ESCAPE = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")
_NOISE = "\x00\x1a\ufeff\u200b"
_CONTROL = re.compile(r"[\x01-\x07\x0e-\x19\x1c-\x1f]")


def read_blocks(path: Path) -> Iterator[str]:
    """Whole lines: unpacked and decoded, with plain line ends and without terminal escapes."""
    rest = ""
    for number, decoded in enumerate(_decoded(path)):
        if not number and len(_CONTROL.findall(decoded[:4096])) > len(decoded[:4096]) * 0.05:
            raise NotResultsError("it is not a text file")
        text = rest + decoded
        # The line feed after a last carriage return may be in the next block.
        end = text.rfind("\n") + 1 or text.rstrip("\r").rfind("\r") + 1
        rest = text[end:]
        check_size(len(rest))
        if end:
            yield _plain(text[:end])
    if rest:
        yield _plain(rest)


def check_size(held: int) -> None:
    if held > MOST_BYTES:
        raise ReadError(
            f"it is larger than the limit of {MOST_BYTES >> 20} MiB, unpacked. Only the -v rows "
            "and the status lines of cyclictest may be longer"
        )


def _plain(text: str) -> str:
    for character in _NOISE:
        if character in text:  # Searching is many times quicker than replacing nothing.
            text = text.replace(character, "")
    if "\r" in text:
        text = text.replace("\r\n", "\n") if "\r\r" not in text else re.sub(r"\r+\n?", "\n", text)
        text = text.replace("\r", "\n")
    return unicodedata.normalize("NFC", _ESCAPE.sub("", text) if "\x1b" in text else text)


def _decoded(path: Path) -> Iterator[str]:
    try:
        yield from decode_blocks(_unpacked(path))
    except EOFError as error:
        raise ReadError("the gzip data is truncated") from error
    except (gzip.BadGzipFile, zlib.error) as error:
        raise ReadError(f"the gzip data is corrupt ({error})") from error
    except OSError as error:
        raise ReadError(error.strerror or str(error)) from error
    except FutexlabError as error:
        raise ReadError(str(error)) from error


def _unpacked(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        head = file.peek(8)
        for magic, kind in _ARCHIVES.items():
            if head.startswith(magic):
                raise NotResultsError(f"it is {kind}; unpack it, or save it as CSV")
        source = gzip.GzipFile(fileobj=file) if head.startswith(b"\x1f\x8b") else file
        while block := source.read(BLOCK):
            yield block + source.readline(BLOCK)
