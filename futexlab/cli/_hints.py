"""The options that settle what another tool's file leaves open."""

from __future__ import annotations

from pathlib import Path

import click

from futexlab.model.reading import Hints

unit_option = click.option(
    "--unit",
    type=click.Choice(["us", "ns"]),
    help="The unit of a tool's text that does not show it.",
)
decimal_option = click.option(
    "--decimal",
    type=click.Choice([".", ","]),
    help="The decimal mark of CSV files in which it is ambiguous.",
)


def hints_of(unit: str | None, decimal: str | None, extension: Path | None) -> Hints:
    if not extension:
        return Hints(unit, decimal)
    # It imports every experiment, which the package's own readers can do without.
    from futexlab.catalogue import load_catalogue

    return Hints(unit, decimal, load_catalogue(extension).readers)
