"""A report's table in the terminal."""

from __future__ import annotations

from futexlab.model.findings import Cell, Number, Table
from futexlab.model.numbers import percent, readable
from futexlab.support.terminal import aligned


def as_text(table: Table, virtual: bool, most_rows: int) -> str:
    rows = [[_cell(cell) for cell in row] for row in table.rows[:most_rows]]
    cells = (pair for row in table.rows for pair in zip(table.columns, row, strict=True))
    text = aligned(table.columns, rows, right={n for n, cell in cells if isinstance(cell, Number)})
    more = len(table.rows) - len(rows)
    rest = f"\nand {more} more rows in the report" if more else ""
    where = ", from a virtual machine" if virtual else ""
    unit = f", in {table.unit}" if table.unit else ""
    return f"{table.title}{unit}{where}\n{text}{rest}\n"


def _cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    change = "" if cell.change is None else f"({percent(cell.change)}) "
    return change + readable(cell.value, cell.digits)
