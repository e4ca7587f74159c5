"""``futexlab image``: a board's image, built with Buildroot."""

from __future__ import annotations

from pathlib import Path

import click

from futexlab.builder.board_image import Order, build_board_image
from futexlab.builder.buildroot_config import FLAVOURS, SERIES, Release
from futexlab.builder.cache import Cache
from futexlab.builder.source import locate_source
from futexlab.builder.ssh_keys import read_public_keys, usual_key
from futexlab.catalogue import load_catalogue
from futexlab.cli import _options
from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.platforms import DEFAULT_SERIES
from futexlab.support.choices import require_known
from futexlab.support.progress import say


@click.command()
@click.option("--board", metavar="NAME", help="The board to build for. --list names them.")
@click.option(
    "--buildroot",
    type=click.Path(path_type=Path),
    help=f"The folder of a Buildroot {SERIES} release. It is only read.",
)
@click.option(
    "--flavour",
    type=click.Choice(FLAVOURS),
    default="default",
    show_default=True,
    help="The kernel's flavour.",
)
@click.option(
    "--ssh-key",
    type=click.Path(path_type=Path),
    help="A file of the public keys that may log in.  [default: your own in ~/.ssh]",
)
@click.option(
    "--config", type=click.Path(path_type=Path), help="A file of further Buildroot options."
)
@click.option(
    "--kernel-src",
    type=click.Path(path_type=Path),
    help=f"Your own tarball of Linux {DEFAULT_SERIES.name}, instead of the pinned one.",
)
@click.option(
    "--images",
    type=click.Path(file_okay=False, path_type=Path),
    default="images",
    show_default=True,
    help="Where the image's folder goes.",
)
@_options.extension
@click.option("--list", "list_boards", is_flag=True, help="List the boards, and exit.")
def command(
    board: str | None,
    buildroot: Path | None,
    flavour: str,
    ssh_key: Path | None,
    config: Path | None,
    kernel_src: Path | None,
    images: Path,
    extension: Path | None,
    list_boards: bool,
) -> None:
    """Build a board's image with Buildroot."""
    catalogue = load_catalogue(extension)
    boards = {name: board for name, board in catalogue.boards.items() if not board.same_kernel_as}
    if list_boards:
        for known in boards.values():
            click.echo(f"{known.name:18} {known.arch:7} {known.description}")
        return
    require_known("board", [board] if board else [], boards)
    release = Release.open(buildroot)
    if not board:
        raise FutexlabError(f"BOARD= (--board) must name one of: {', '.join(boards)}")

    keys = _public_keys(boards[board], ssh_key)
    tarball = locate_source(kernel_src) if kernel_src else None
    order = Order(boards[board], release, flavour, keys, config, tarball, catalogue.sources)
    image = build_board_image(Cache.default(), order, images)
    click.echo(f"Image: {image.folder}")


def _public_keys(board: Board, path: Path | None) -> bytes:
    if path := path or usual_key():
        keys = read_public_keys(path.expanduser())
        say(f"{path} will be able to log in as root.")
        return keys
    if board.qemu:
        say(
            "There is no public key in ~/.ssh, so the image will have a root shell on its console "
            "and no SSH server."
        )
        return b""
    raise FutexlabError(
        f"nobody could log in to {board.name}: there is no public key in ~/.ssh. "
        "Make one with ssh-keygen, or name one with SSH_KEY= (--ssh-key)."
    )
