"""Which image each board gets."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from futexlab.builder.image import Image
from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.catalogue import Catalogue
from futexlab.model.kernels import DEFAULT_KERNEL, KernelChoice
from futexlab.targets import open_target
from futexlab.targets.prebuilt import open_image
from futexlab.targets.qemu import QemuTarget

_IMAGES = Path("images")


@dataclass(frozen=True)
class ImageChoice:
    image: Path | None = None
    """An image for all boards, or a folder that has one for each type, as images/ does."""
    kernel: KernelChoice = DEFAULT_KERNEL
    flavours: tuple[str, ...] = ()


class ImageFinder:
    """Opens or builds each image only once."""

    def __init__(self, catalogue: Catalogue, choice: ImageChoice) -> None:
        self._catalogue = catalogue
        self._choice = choice
        self._open = functools.cache(lambda folder: open_image(folder, catalogue.sources))
        self._default = functools.cache(self._builder)

    def find(self, board: Board, own: str = "") -> Callable[[], Image]:
        """Refuses now what it can, and leaves any build to the function that it returns."""
        folder = self._folder(board, own)
        if not folder:
            return self._default(board.name)
        if self._choice.kernel:
            raise FutexlabError(
                f"the image {folder} has its own kernel: it takes no kernel source or patch"
            )
        image = self._open(folder)
        built = image.manifest
        made_for = self._catalogue.boards.get(built.board)
        if board.name not in (built.board, made_for and made_for.stand_in):
            raise FutexlabError(f"the image {folder} is for {built.board}, not for {board.name}")
        if self._choice.flavours and set(built.kernel.flavour.split("+")) != {
            *self._choice.flavours
        }:
            raise FutexlabError(f"the image {folder} has the flavour {built.kernel.flavour}")
        if board.device_tree and "board.dtb" not in built.checksums:
            raise FutexlabError(f"the manifest of {folder} lists no board.dtb")
        if built.builder != "default" and not built.build_id:
            raise FutexlabError(f"the manifest of {folder} has no build ID")
        return lambda: image

    def _folder(self, board: Board, own: str) -> Path | None:
        given = self._choice.image and self._choice.image.expanduser()
        if given and ((given / "manifest.json").exists() or not given.is_dir()):
            return given
        if own and not given:
            return Path(own)
        if board.qemu and not given:
            return None
        folder = (given or _IMAGES) / "-".join([board.name, *self._choice.flavours])
        if not folder.is_dir():
            raise FutexlabError(
                f"its image {folder} is missing. `make image BOARD={board.name}` builds one"
            )
        return folder

    def _builder(self, name: str) -> Callable[[], Image]:
        target = open_target(self._catalogue, name, self._choice.kernel, self._choice.flavours)

        @functools.cache
        def build() -> Image:
            assert isinstance(target, QemuTarget)
            target.prepare()
            assert target.image
            return target.image

        return build
