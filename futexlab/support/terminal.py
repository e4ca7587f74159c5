"""Tables on the terminal, in which labels from files are only text."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence

from rich.cells import cell_len


def printable(text: str) -> str:
    """``text`` without the control characters that would steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", " ".join(text.split()))


def aligned(header: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[str]) -> str:
    """Columns that are never cut or wrapped, so that no digit is lost. Empty ones are left out."""
    grid = [[printable(cell) for cell in row] for row in (header, *rows)]
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    widths = {i: max(cell_len(row[i]) for row in grid) for i in used}

    def padded(cell: str, column: int) -> str:
        gap = " " * (widths[column] - cell_len(cell))
        return gap + cell if header[column] in right else cell + gap

    return "\n".join("  ".join(padded(row[i], i) for i in used).rstrip() for row in grid)
