"""Writes a seeded log of ``cyclictest -v``: four threads at 1 kHz."""

from __future__ import annotations

import gzip
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from futexlab.model.distribution import Distribution

THREADS = 4
DAY = 350_000_000
"""Rows, rounded up."""
# cyclictest prints each thread's new samples every 10 ms.
_BURST = 10
_BLOCK = 400_000
_WIDTH = 8


def write_logs(plain: Path, packed: Path, rows: int) -> Distribution:
    """Writes the same rows twice, and returns their latencies."""
    latencies = Distribution()
    with plain.open("wb") as file, gzip.open(packed, "wb", compresslevel=1) as archive:
        for text, values in _blocks(rows):
            file.write(text)
            archive.write(text)
            latencies += Distribution(*np.unique(values, return_counts=True))
    return latencies


def _blocks(rows: int) -> Iterator[tuple[bytes, NDArray[np.int64]]]:
    rng = np.random.default_rng(1)
    for start in range(0, rows, _BLOCK):
        index = np.arange(start, min(start + _BLOCK, rows))
        thread = index // _BURST % THREADS
        cycle = index // (_BURST * THREADS) * _BURST + index % _BURST
        tail = np.where(rng.random(len(index)) < 0.01, 1 + rng.pareto(2, len(index)), 1)
        values = (2 + rng.lognormal(2, 0.4, len(index)) * tail).astype(np.int64)
        text = np.full((len(index), 3, _WIDTH + 1), ord(":"), np.uint8)
        text[:, 2, _WIDTH] = ord("\n")
        for field, numbers in enumerate((thread, cycle, values)):
            text[:, field, :_WIDTH] = _padded(numbers)
        yield text.tobytes(), values


def _padded(numbers: NDArray[np.int64]) -> NDArray[np.uint8]:
    """As ``%8d`` prints them."""
    columns = np.full((_WIDTH, len(numbers)), ord(" "), np.uint8)
    rest = numbers.astype(np.uint32)
    for place in range(len(str(rest.max()))):
        shown = (rest > 0) | (place == 0)
        columns[-1 - place] = np.where(shown, ord("0") + rest % 10, ord(" "))
        rest //= 10
    return columns.T
