"""A boot's console log while the board appends to it. No job can fill the disk through it."""

from __future__ import annotations

import math
import os
import time
from pathlib import Path

from futexlab.support.text import decode

HEAD_BYTES = 16 << 20
TAIL_BYTES = 64 << 10
_GAP = b"\n[futexlab: output is left out here]\n"


class ConsoleLog:
    """Of each stretch of output, it keeps the head and the tail."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stretch = self._size = 0
        self._grew = -math.inf
        path.write_bytes(b"")

    def begin_stretch(self) -> None:
        """A job has begun or ended."""
        self.trim()
        self._stretch = self._size

    def trim(self) -> None:
        size = self._path.stat().st_size
        if size > self._size:
            self._grew = time.monotonic()
        self._size, head = size, self._stretch + HEAD_BYTES
        if size > head + len(_GAP) + TAIL_BYTES:
            with self._path.open("r+b", buffering=0) as log:
                tail = os.pread(log.fileno(), TAIL_BYTES, size - TAIL_BYTES)
                log.seek(head)
                log.write(_GAP + tail)
                self._size = log.truncate()

    def grew_within(self, seconds: float) -> bool:
        return time.monotonic() - self._grew < seconds

    def text(self) -> str:
        return decode(self._path.read_bytes())
