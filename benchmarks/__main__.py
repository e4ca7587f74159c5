"""Measure the project's targets, and print each figure beside its target.

Without SECTIONS it runs all but import-day and bisect. docs/performance.md has the method.
"""

from __future__ import annotations

import math
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from benchmarks import analysis, bisecting, importing, kernel, locks, pipeline, recording, times
from benchmarks.figure import Figure
from benchmarks.lab import Lab
from futexlab.errors import FutexlabError
from futexlab.model.numbers import readable

SECTIONS: dict[str, Callable[[Lab], Iterable[Figure]]] = {
    "time": times.measure,
    "recording": recording.measure,
    "locks": locks.measure,
    "kernel": kernel.measure,
    "pipeline": pipeline.measure,
    "analysis": analysis.measure,
    "import": importing.measure,
    "import-day": importing.measure_day,
    "bisect": bisecting.measure,
}
_ON_REQUEST = ("import-day", "bisect")


def table(figures: Iterable[Figure]) -> str:
    rows = [("Work", "Figure", "Target", "", "From")]
    for figure in figures:
        bound = "at least" if figure.at_least else "at most"
        target = f"{bound} {readable(figure.target)} {figure.unit}".rstrip()
        verdict = "met" if figure.met else "NOT MEASURED" if math.isnan(figure.value) else "MISSED"
        rows.append((figure.work, readable(figure.value), target, verdict, figure.detail))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


@click.command(help=__doc__)
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
def main(sections: tuple[str, ...]) -> None:
    figures: list[Figure] = []
    try:
        with tempfile.TemporaryDirectory(prefix="futexlab-") as scratch:
            lab = Lab(Path(scratch))
            for name in dict.fromkeys(sections or [s for s in SECTIONS if s not in _ON_REQUEST]):
                for figure in SECTIONS[name](lab):
                    figures.append(figure)
    except FutexlabError as error:
        sys.exit(f"Error: {error}")
    finally:
        if figures:
            click.echo(table(figures))
    click.echo(f"{sum(figure.met for figure in figures)} of {len(figures)} targets are met.")


if __name__ == "__main__":
    main()
