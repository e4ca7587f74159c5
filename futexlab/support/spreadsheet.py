"""CSV in which text stays text when a spreadsheet opens it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable

_PLAIN_FIGURE = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?%?|-")


def csv_text(rows: Iterable[Iterable[str | int | float | None]]) -> str:
    """``None`` is an empty cell. Text that would run as a formula gets a leading apostrophe."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return out.getvalue()


def _inert(text: str) -> str:
    # The csv module leaves a lone carriage return unquoted, and it would start a new row.
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith("\t")
    return f"'{text}" if is_formula and not _PLAIN_FIGURE.fullmatch(text) else text
