"""A table as CSV, Markdown and LaTeX, each saying where its figures come from."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from futexlab.model.findings import Cell, Number, Table
from futexlab.model.numbers import exact, percent, readable
from futexlab.results.manifest import Manifest
from futexlab.support.spreadsheet import csv_text

_LATEX = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # At the start of a row these would be read as arguments of the line break before.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "`": "{`}",
    "\N{EN DASH}": "{--}",
    "\N{MINUS SIGN}": "$-$",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{MICRO SIGN}": r"$\mu$",
    "\N{GREEK SMALL LETTER MU}": r"$\mu$",
    "\N{GREEK SMALL LETTER SIGMA}": r"$\sigma$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
    "→": r"$\rightarrow$",
    "∞": r"$\infty$",
}


@dataclass(frozen=True)
class Origin:
    """The board and kernel behind some figures, or the paper that published them."""

    board: str
    kernel: str = ""
    remark: str = ""
    """What must travel with the figures, such as that the run is incomplete."""

    @classmethod
    def of(cls, manifest: Manifest, complete: bool = True, experiment: str | None = None) -> Origin:
        remarks = {"INCOMPLETE RUN": not complete, "TRACED RUN": manifest.traced}
        if steal := manifest.notable_steal(experiment):
            remarks[f"STEAL TIME UP TO {steal:.1%}"] = True
        return cls(
            manifest.board.label,
            manifest.kernel_label(experiment),
            "; ".join(remark for remark, applies in remarks.items() if applies),
        )

    def line(self, unit: str) -> str:
        parts = [self.board, self.kernel and f"kernel {self.kernel}", unit and f"unit: {unit}"]
        return "; ".join(part for part in [*parts, self.remark] if part)


def write_table(table: Table, origin: Origin, stem: Path) -> None:
    for suffix, render in (("csv", as_csv), ("md", as_markdown), ("tex", as_latex)):
        Path(f"{stem}.{suffix}").write_text(render(table, origin), encoding="utf-8")


def cell_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    figure = readable(cell.value, cell.digits)
    return figure if cell.change is None else f"{figure} ({percent(cell.change)})"


def numeric_columns(table: Table) -> list[bool]:
    return [
        any(isinstance(row[column], Number) for row in table.rows)
        for column in range(len(table.columns))
    ]


def as_csv(table: Table, origin: Origin) -> str:
    """Figures are unrounded, and a change gets a column of its own."""
    changes = {
        column
        for row in table.rows
        for column, cell in enumerate(row)
        if isinstance(cell, Number) and cell.change is not None
    }
    header = []
    for column, name in enumerate(table.columns):
        header += [name, f"{name} change %"] if column in changes else [name]
    about = {"board": origin.board, "kernel": origin.kernel, "unit": table.unit}
    about |= {"remark": origin.remark} if origin.remark else {}
    about = {name: text for name, text in about.items() if name not in header}
    lines: list[list[str | float | None]] = [[*header, *about]]
    for row in table.rows:
        line: list[str | float | None] = []
        for column, cell in enumerate(row):
            line.append(cell if isinstance(cell, str) else exact(cell.value))
            if column in changes:
                change = None if isinstance(cell, str) else cell.change
                line.append(None if change is None else exact(100 * change))
        lines.append([*line, *about.values()])
    return csv_text(lines)


def as_markdown(table: Table, origin: Origin) -> str:
    lines = [f"**{markdown_text(table.title)}**", "", markdown_text(origin.line(table.unit)), ""]
    lines += [markdown_grid(table), *(["", markdown_text(table.note)] if table.note else [])]
    return "\n".join(lines) + "\n"


def markdown_grid(table: Table) -> str:
    grid = [
        [markdown_text(name) for name in table.columns],
        ["---:" if numeric else "---" for numeric in numeric_columns(table)],
        *([markdown_text(cell_text(cell)) for cell in row] for row in table.rows),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in grid)


def markdown_text(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]|~$#]", r"\\\g<0>", " ".join(text.split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def as_latex(table: Table, origin: Origin) -> str:
    def line(cells: list[str]) -> str:
        return "    " + " & ".join(latex_text(cell) for cell in cells) + r" \\"

    caption = latex_text(f"{table.title} ({origin.line(table.unit)}). {table.note}")
    alignment = "".join("r" if numeric else "l" for numeric in numeric_columns(table))
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table}",
        r"  \centering",
        rf"  \caption{{{caption}}}",
        rf"  \begin{{tabular}}{{{alignment}}}",
        r"    \toprule",
        line(list(table.columns)),
        r"    \midrule",
        *(line([cell_text(cell) for cell in row]) for row in table.rows),
        r"    \bottomrule",
        r"  \end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def latex_text(text: str) -> str:
    unligated = re.sub(r"-(?=-)", "-\0", " ".join(text.replace("\0", "").split()))
    return "".join(_LATEX.get(c, "{}" if c == "\0" else c) for c in unligated)
