"""An emulated board that boots an image which is already built."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from futexlab.builder import packages
from futexlab.builder.image import INITRAMFS, KERNEL, SYMBOLS, Image, ImageManifest
from futexlab.errors import FutexlabError
from futexlab.model.boards import Board
from futexlab.model.catalogue import Catalogue
from futexlab.model.sources import OURS, Sources
from futexlab.support.processes import version_of
from futexlab.targets.base import Provenance
from futexlab.targets.qemu import QemuTarget


class PrebuiltTarget(QemuTarget):
    """The image decides the board. ``target``, if given, has to agree."""

    can_trace = False

    def __init__(self, catalogue: Catalogue, folder: Path, target: str | None = None) -> None:
        image = open_image(folder, catalogue.sources)
        name = _emulator_for(image, catalogue.boards)
        if target not in (None, name):
            raise FutexlabError(f"the image {folder} runs on {name}, not on {target}")
        flavours = [part for part in image.manifest.kernel.flavour.split("+") if part != "default"]
        super().__init__(catalogue.boards[name], flavours=flavours)
        self.image = image
        self.is_preempt_rt = image.is_preempt_rt
        self.why_no_further_kernel = "this image has another"
        # Buildroot has a C library and library folders of its own.
        self.takes_layers = image.manifest.builder == "default"
        if SYMBOLS not in image.manifest.checksums:
            self.why_no_plugin = "needs the kernel's symbols, which this image does not have"

    @property
    def given(self) -> dict[str, Path]:
        assert self.image
        return {"image": self.image.folder}

    def prepare(self) -> Provenance:
        assert self.image
        packages.ensure([self.description.architecture.qemu_package])
        built = self.image.manifest
        versions = built.versions | {"qemu": version_of(self.description.architecture.qemu)}
        note = f"The image was built for {built.board}, but ran on the emulated {self.board.name}."
        notes = [note] if built.board != self.board.name else []
        return Provenance(built.kernel, versions, built.checksums, notes)


def open_image(folder: Path, sources: Sources = OURS) -> Image:
    """An image that the user named. It must have what the user's folder adds to ``sources``."""
    folder = folder.expanduser().resolve()
    if not (folder / "manifest.json").is_file():
        raise FutexlabError(
            f"{folder} is not an image: it has no manifest.json. "
            "Name a folder that `make image` wrote, such as images/qemu-arm64."
        )
    image = Image.open(folder)
    if image.manifest.format > ImageManifest.model_fields["format"].default:
        raise FutexlabError(f"the image {folder} needs a newer futexlab")
    if missing := sorted({KERNEL, INITRAMFS} - image.manifest.checksums.keys()):
        raise FutexlabError(f"the manifest of {folder} lists no {' and no '.join(missing)}")
    if not sources.versions.items() <= image.manifest.versions.items():
        raise FutexlabError(
            f"the image {folder} was not built with your folder as it is now. "
            "`futexlab image --with` builds one that is."
        )
    return image


def _emulator_for(image: Image, boards: Mapping[str, Board]) -> str:
    board = boards.get(image.manifest.board)
    if board and (name := board.name if board.qemu else board.stand_in):
        return name
    runnable = ", ".join(name for name, other in boards.items() if other.qemu or other.stand_in)
    raise FutexlabError(
        f"the image {image.folder} is for {image.manifest.board}, which no emulated board can "
        f"measure. These boards' images can be run: {runnable}"
    )
