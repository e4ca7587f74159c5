"""``futexlab summary``."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import click

from futexlab.cli import _options
from futexlab.cli._hints import decimal_option, hints_of, unit_option
from futexlab.model.numbers import readable
from futexlab.model.summary import ALL_THREADS, STATISTICS, SummaryRow, summarise, summary_csv
from futexlab.readers.sources import Source, open_source
from futexlab.support.terminal import aligned, printable

_LABELS = ("experiment", "variant", "case", "metric", "thread", "unit")
_FIGURES = ("runs", "n", "overflows", *STATISTICS)


@click.command()
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--json", "as_json", is_flag=True, help="Print a list of objects.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the columns of summary.csv.")
@click.option(
    "--threads/--no-threads",
    default=None,
    help="Show a row for each thread. [default: for other tools' files]",
)
@unit_option
@decimal_option
@_options.extension
def command(
    paths: tuple[Path, ...],
    as_json: bool,
    as_csv: bool,
    threads: bool | None,
    unit: str | None,
    decimal: str | None,
    extension: Path | None,
) -> None:
    """Statistics of runs, or of other tools' result files and folders of them."""
    if as_json and as_csv:
        raise click.UsageError("Choose one of --json and --csv.")
    hints = hints_of(unit, decimal, extension)
    sources = [open_source(path, hints) for path in paths]
    found = [(s, [row for series in s.series() for row in summarise(series)]) for s in sources]
    if as_json:
        objects = [
            row.as_json() | ({"source": str(source.path)} if len(paths) > 1 else {})
            for source, rows in found
            for row in rows
            if threads is not False or row.thread == ALL_THREADS
        ]
        click.echo(json.dumps(objects, indent=2))
    elif as_csv:
        click.echo(summary_csv(row for _, rows in found for row in rows), nl=False)
    else:
        click.echo("\n\n".join(_describe(s, rows, threads, len(paths) > 1) for s, rows in found))
    for source in sources:
        for warning in source.warnings:
            click.echo(printable(f"Warning: {source.path}: {warning}"), err=True)
    for source in sources:
        source.raise_problems()


def _describe(source: Source, rows: list[SummaryRow], threads: bool | None, titled: bool) -> str:
    lines = [printable(str(source.path))] if titled else []
    if manifest := source.manifest:
        board = manifest.board.label
        lines.append(printable(f"{manifest.run}: {board}, kernel {manifest.kernel_label()}"))
    if not (manifest is None if threads is None else threads):
        rows = [row for row in rows if row.thread == ALL_THREADS]
    if not rows:
        return "\n".join([*lines, "There are no samples."])
    lines.append(aligned((*_LABELS, *_FIGURES), _grid(rows), right=_FIGURES))
    if any(row.bounds for row in rows):
        lines.append("A range is an unknown value, and shows between which bounds it lies.")
    return "\n".join([*lines, *_notes(rows)])


def _grid(rows: Sequence[SummaryRow]) -> list[list[str]]:
    by_thread = any(row.thread != ALL_THREADS for row in rows)
    overflowed = any(row.overflows for row in rows)
    return [
        [
            *row.key,
            row.thread if by_thread else "",
            row.unit,
            f"{row.runs:,}",
            f"{row.n:,}",
            f"{row.overflows:,}" if overflowed else "",
            *(_figure(row, name) for name in STATISTICS),
        ]
        for row in rows
    ]


def _figure(row: SummaryRow, name: str) -> str:
    if name in row.bounds:
        return "..".join(readable(bound) for bound in row.bounds[name])
    return readable(row.figures[name])


def _notes(rows: Sequence[SummaryRow]) -> list[str]:
    subjects = defaultdict(list)
    series = [row for row in rows if row.thread == ALL_THREADS]
    for row in series:
        for note in row.notes:
            subjects[note].append(row.key.metric)
    return [
        printable(f"Note: {note}" if len(metrics) == len(series) else _about(metrics, note))
        for note, metrics in subjects.items()
    ]


def _about(metrics: list[str], note: str) -> str:
    return f"Note on {', '.join(dict.fromkeys(metrics))}: {note}"
