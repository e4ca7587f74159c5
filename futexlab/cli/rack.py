"""``futexlab rack``."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from futexlab.catalogue import load_catalogue
from futexlab.cli import _options
from futexlab.run.doctor import examine
from futexlab.support.terminal import aligned
from futexlab.targets.rack.card import write_card
from futexlab.targets.rack.images import ImageChoice
from futexlab.targets.rack.target import Rack
from futexlab.targets.rack.virtual import VirtualRack, can_netboot, emulated_board

_MOST_BOARDS = 32
_folder = click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="build/rack",
    show_default=True,
    help="Where the virtual rack keeps its boards, keys and inventory.",
)


@click.group()
def command() -> None:
    """Check a rack's boards, make their cards, or run a virtual rack."""


@command.command()
@_folder
@click.option(
    "--boards", type=click.IntRange(1, _MOST_BOARDS), default=2, show_default=True, help="How many."
)
@click.option(
    "--netboot",
    type=click.IntRange(min=0),
    help="How many of them take images through U-Boot instead of kexec.  "
    "[default: half, or none of a type without U-Boot]",
)
@click.option(
    "--board", default="qemu-arm64", show_default=True, help="Or qemu-armv7, or qemu-x86_64."
)
@click.option(
    "--image",
    type=click.Path(path_type=Path),
    help="Use this folder from `futexlab image` instead of the default image.",
)
@_options.extension
def up(
    folder: Path,
    boards: int,
    netboot: int | None,
    board: str,
    image: Path | None,
    extension: Path | None,
) -> None:
    """Start emulated boards on loopback, and write their inventory."""
    catalogue = load_catalogue(extension)
    if netboot is None:
        netboot = boards // 2 if can_netboot(emulated_board(catalogue, board)) else 0
    if netboot > boards:
        raise click.UsageError(f"--netboot is {netboot}, but there are only {boards} boards.")
    rack = VirtualRack.up(catalogue, folder, boards - netboot, netboot, board, image)
    inventory = shlex.quote(str(folder / rack.inventory.name))
    click.echo(f"Up: {', '.join(rack.names)}")
    click.echo(f"Try:    make eval TARGET=rack INVENTORY={inventory} PROFILE=smoke")
    click.echo(f"Log in: {shlex.join(rack.ssh_command(rack.names[0]))}")


@command.command()
@_folder
def down(folder: Path) -> None:
    """End the emulated boards, and delete their files."""
    if not folder.expanduser().exists():
        click.echo(f"There is no virtual rack in {folder}.")
        return
    VirtualRack.open(folder).down()


@command.command()
@_folder
@click.argument("board")
@click.argument("action", type=click.Choice(["on", "off", "cycle"]))
def power(folder: Path, board: str, action: str) -> None:
    """Switch an emulated board."""
    VirtualRack.open(folder).power(board, action)


@command.command()
@click.argument("image", type=click.Path(path_type=Path))
@click.argument("address")
@click.argument("output", type=click.Path(path_type=Path))
def card(image: Path, address: str, output: Path) -> None:
    """Write IMAGE's SD card or USB stick to the file OUTPUT, with a host key of its own.

    It prints the line for known_hosts, for the board that you reach as ADDRESS.
    """
    if len(address.split()) != 1:
        raise click.UsageError(f"{address!r} is no host name or address.")
    click.echo(f"{address} {write_card(image, output)}")


@command.command()
@click.option(
    "--inventory", required=True, type=click.Path(path_type=Path), help="The Ansible inventory."
)
@click.option("--limit", help="Only these hosts or groups of it.")
@click.option("--image", type=click.Path(path_type=Path), help="As for `futexlab eval`.")
@click.option(
    "--logs",
    type=click.Path(file_okay=False, path_type=Path),
    default="build/doctor",
    show_default=True,
    help="Where each board's console log and Ansible's go.",
)
@_options.extension
def doctor(
    inventory: Path, limit: str | None, image: Path | None, logs: Path, extension: Path | None
) -> None:
    """Try on each board what a night depends on, and say how to mend what fails.

    It power cycles each board and boots its image. A board that is in use is left alone.
    """
    rack = Rack(load_catalogue(extension), inventory, limit, ImageChoice(image), None, None)
    boards = examine(rack, inventory, logs)
    for name, findings in boards.items():
        rows = []
        for finding in findings:
            rows.append([finding.check, finding.status, finding.detail])
            rows += [["", "remedy:", finding.remedy]] if finding.remedy else []
        click.echo(f"\n{aligned([name, 'outcome', 'detail'], rows, right=())}")
    unfit = [name for name, own in boards.items() if any(f.status == "FAILED" for f in own)]
    if unfit:
        raise click.ClickException(f"not ready for a night: {', '.join(unfit)}")
    click.echo("\nNo check failed.")
