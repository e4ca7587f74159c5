"""Boards, which TOML files describe."""

from __future__ import annotations

import tomllib
from pathlib import PurePosixPath

from pydantic import ValidationError

from futexlab.builder import kconfig
from futexlab.builder.buildroot_config import defconfig_of
from futexlab.catalogue.own_variants import blaming, require_valid_name
from futexlab.errors import FutexlabError
from futexlab.model.boards import KVM, Board
from futexlab.model.sources import BOARDS, OURS, Sources
from futexlab.results.rack import RACK
from futexlab.support.choices import require_known
from futexlab.support.files import Files
from futexlab.support.stored import first_fault
from futexlab.support.text import decode


def board_additions(files: Files) -> dict[str, bytes]:
    """A folder's descriptions and defconfigs, by their places among our sources."""
    added = {}
    for path in map(PurePosixPath, files):
        if str(path.parent) == "boards" and path.suffix == ".config":
            kconfig.parse(decode(files[str(path)]), str(path))
        if str(path.parent) == "boards" and path.suffix in (".toml", ".defconfig"):
            place = BOARDS + path.name if path.suffix == ".toml" else defconfig_of(path.stem)
            with blaming(str(path)):
                require_valid_name(path.stem)
                if OURS.file(f"{BOARDS}{path.stem}.toml") or path.stem in (KVM, "host", RACK):
                    raise FutexlabError(f"futexlab has a board or target {path.stem} already")
            added[place] = decode(files[str(path)]).encode()
    return added


def boards_in(sources: Sources) -> dict[str, Board]:
    files = sources.below(BOARDS, "boards/")
    boards = {path: _described(path, files[path]) for path in sorted(files)}
    by_name = {board.name: board for board in boards.values()}
    fragments = [name.removesuffix(".config") for name in sources.below("kernel-configs/", "")]
    for path, board in boards.items():
        with blaming(path):
            require_known("fragment", board.fragments, fragments)
            own = f"kernel-configs/{board.name}.config" in sources.additions
            if own and board.name not in board.fragments:
                raise FutexlabError(f'its fragments lack "{board.name}", for {board.name}.config')
            emulated = [name for name, other in by_name.items() if other.qemu]
            require_known("emulated board", filter(None, [board.stand_in]), emulated)
            other = by_name.get(board.same_kernel_as or board.name)
            if not other or (other.arch, other.fragments) != (board.arch, board.fragments):
                raise FutexlabError(
                    f"{board.name} cannot share the kernel of {board.same_kernel_as}: "
                    "that must be a board with the same architecture and fragments"
                )
    return by_name


def _described(path: str, data: bytes) -> Board:
    with blaming(path):
        try:
            fields = tomllib.loads(data.decode())
            return Board.model_validate(fields | {"name": PurePosixPath(path).stem})
        except tomllib.TOMLDecodeError as error:
            raise FutexlabError(f"is not TOML: {error}") from error
        except ValidationError as error:
            raise FutexlabError(first_fault(error)) from error
