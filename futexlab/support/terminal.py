"""Tables on the terminal, in which labels from files are only text."""

from __future__ import annotations

import re
import sys
from collections.abc import Collection, Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text


def printable(text: str) -> str:
    """``text`` without the control characters that would steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", "\N{REPLACEMENT CHARACTER}", " ".join(text.split()))


def aligned(header: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[str]) -> str:
    """Columns that are never cut or wrapped, so that no digit is lost. Empty ones are left out."""
    table = Table.grid(padding=(0, 2))
    columns = []
    for title, *cells in zip(header, *rows, strict=True):
        if any(cells):
            table.add_column(justify="right" if title in right else "left", no_wrap=True)
            # A whole column as one cell: rich lays that out several times faster.
            columns.append(Text("\n".join(map(printable, (title, *cells)))))
    table.add_row(*columns)
    lines = Console(width=sys.maxsize).render_lines(table, pad=False)
    return "\n".join("".join(segment.text for segment in line).rstrip() for line in lines)
