"""``futexlab new``: a working start for something of your own."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from futexlab.catalogue import load_catalogue, scaffold
from futexlab.support.choices import require_known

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


@command.command()
@click.argument("name")
@_folder
def experiment(name: str, folder: Path) -> None:
    """Write a small experiment: its program, its plan and its analysis."""
    written = scaffold.new_experiment(name, folder)
    _report(written, "eval", "--with", str(folder), "--experiments", name, "--profile", "smoke")


@command.command()
@click.argument("name")
@_folder
@click.option(
    "--like",
    default="qemu-arm64",
    show_default=True,
    metavar="BOARD",
    help="The board of futexlab's to start from, emulated or real.",
)
def board(name: str, folder: Path, like: str) -> None:
    """Write a board's description."""
    boards = load_catalogue().boards
    require_known("board", [like], boards)
    written = scaffold.new_board(name, folder, boards[like])
    if boards[like].qemu:
        _report(written, "eval", "--with", str(folder), "--target", name, "--profile", "smoke")
    else:
        _report(written, "image", "--with", str(folder), "--board", name)


def _report(written: list[Path], *next_step: str) -> None:
    for path in written:
        click.echo(f"Wrote {path}")
    click.echo(f"Try it: futexlab {shlex.join(next_step)}")
