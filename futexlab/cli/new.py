"""``futexlab new``: a working start for something of your own."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from futexlab.catalogue import scaffold

_folder = click.option(
    "--in",
    "folder",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Your folder. It is made if need be.",
)


@click.group("new")
def command() -> None:
    """Write a working start into a folder of your own."""


@command.command()
@click.argument("name")
@_folder
@click.option("--kernel", is_flag=True, help="Give it a kernel half, as a family of the driver.")
def variant(name: str, folder: Path, kernel: bool) -> None:
    """Write a small lock that passes its checks."""
    written = scaffold.new_variant(name, folder, kernel=kernel)
    _report(written, "check", "--with", str(folder), "--variants", name)


def _report(written: list[Path], *next_step: str) -> None:
    for path in written:
        click.echo(f"Wrote {path}")
    click.echo(f"Try it: futexlab {shlex.join(next_step)}")
