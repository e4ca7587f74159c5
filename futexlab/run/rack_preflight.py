"""All that is checked, built and planned before any board is touched."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from futexlab.builder import packages
from futexlab.builder.cache import Cache
from futexlab.builder.image import Image
from futexlab.builder.remote import for_rack
from futexlab.errors import FutexlabError
from futexlab.experiments import all_experiments
from futexlab.model.experiment import Experiment
from futexlab.model.variants import all_variants
from futexlab.results.manifest import Manifest
from futexlab.results.rack import RackManifest
from futexlab.run.measure import new_manifest
from futexlab.run.planning import Repetition, plan_repetition
from futexlab.run.selection import Request, Selection, select
from futexlab.targets.base import Provenance
from futexlab.targets.prebuilt import open_image
from futexlab.targets.rack import labgrid
from futexlab.targets.rack.access import check_access
from futexlab.targets.rack.images import ImageChoice, ImageFinder
from futexlab.targets.rack.inventory import Settings, read_inventory, refuse
from futexlab.targets.rack.machine import RACK, RackBoard
from futexlab.targets.session import patience_override

_SHARED_BOOT = "The experiments and repetitions ran one after another, without a boot between them."
_VIRTUAL = (
    "This is a board of the virtual rack. It counts instructions, but idles by the host's clock, "
    "so times and maxima vary with the host's load."
)
_NO_CONSOLE = "The board has no console setting, so its console log is empty."


@dataclass(frozen=True)
class Prepared:
    settings: Settings
    address: str
    image: Image
    machine: RackBoard
    selections: Sequence[Selection]
    repetitions: Sequence[Repetition]

    def new_manifest(self, rack: RackManifest) -> Manifest:
        settings, built = self.settings, self.image.manifest
        notes = {
            _SHARED_BOOT: not settings.boot_each_plan,
            _VIRTUAL: self.machine.board.emulated,
            _NO_CONSOLE: not settings.console_command and not settings.labgrid_place,
            f"The image was built for {built.board}.": built.board != settings.board,
        }
        provenance = Provenance(
            built.kernel,
            built.versions | {"build_id": built.build_id, "ansible-core": version("ansible-core")},
            built.checksums,
            [note for note, applies in notes.items() if applies],
        )
        manifest = new_manifest(
            f"{rack.run}/{settings.name}",
            rack.started,
            rack.request,
            self.machine,
            provenance,
            self.selections,
            self.repetitions,
        )
        manifest.target = RACK
        manifest.setup |= {"inventory_name": settings.name, "deploy": settings.method}
        return manifest


def prepare(
    request: Request,
    inventory: Path,
    images: ImageChoice,
    experiments: Mapping[str, Experiment] | None,
    limit: str | None,
) -> list[Prepared]:
    selections = _select(request, experiments)
    finder = ImageFinder(images)
    boards = _read(inventory, limit)
    found = _check(inventory, boards, lambda s: finder.find(s.description, s.image))
    prepared = []
    for settings, address, build in found:
        image = build()
        machine, repetitions = _plan(settings, image, request, selections)
        layers = [layer for repetition in repetitions for layer in repetition.plan.layers]
        image = for_rack(Cache.default(), image, layers)
        prepared.append(Prepared(settings, address, image, machine, selections, repetitions))
    return prepared


def prepare_again(
    run: RackManifest, experiments: Mapping[str, Experiment] | None
) -> list[Prepared]:
    selections = _select(run.request, experiments)
    listed = {settings.name: settings for settings in _read(run.inventory, ",".join(run.boards))}
    gone = run.boards.keys() - listed.keys()
    refuse(run.inventory, dict.fromkeys(gone, "it was in the run, but is no longer listed"))

    def same_image(settings: Settings) -> Callable[[], Image]:
        state = run.boards[settings.name]
        if settings.board != state.type:
            raise FutexlabError(f"it was a {state.type} when the run began")
        image = open_image(state.image)
        if image.manifest.build_id != state.build_id:
            raise FutexlabError(f"its image {state.image} has been rebuilt since the run began")
        return lambda: image

    prepared = []
    for settings, address, image in _check(
        run.inventory, [listed[name] for name in run.boards], same_image
    ):
        machine, repetitions = _plan(settings, image(), run.request, selections)
        prepared.append(Prepared(settings, address, image(), machine, selections, repetitions))
    return prepared


def _select(request: Request, experiments: Mapping[str, Experiment] | None) -> list[Selection]:
    if request.trace_buffer_kib:
        raise FutexlabError("a rack's boards cannot be traced: tracing needs an emulated target")
    patience_override()
    return select(request, experiments or all_experiments(), all_variants())


def _read(inventory: Path, limit: str | None) -> list[Settings]:
    packages.ensure(packages.SSH)
    return read_inventory(inventory, limit)


def _check(
    inventory: Path, boards: Sequence[Settings], find: Callable[[Settings], Callable[[], Image]]
) -> list[tuple[Settings, str, Callable[[], Image]]]:
    found, problems = [], {}
    names: dict[str, str] = {}
    for settings in boards:
        try:
            address = check_access(settings.connection)
            if (first := names.setdefault(address, settings.name)) != settings.name:
                raise FutexlabError(f"it is the same board as {first}, at {address}")
            if settings.labgrid_place:
                labgrid.require_client()
            tftp = settings.tftp_folder if settings.method == "netboot" else ""
            for folder in filter(None, (tftp, settings.lock_folder)):
                if not os.access(Path(folder).expanduser(), os.W_OK):
                    raise FutexlabError(f"cannot write to {folder}")
            found.append((settings, address, find(settings)))
        except FutexlabError as error:
            problems[settings.name] = str(error)
    refuse(inventory, problems)
    return found


def _plan(
    settings: Settings, image: Image, request: Request, selections: Sequence[Selection]
) -> tuple[RackBoard, list[Repetition]]:
    """A board warms up over hours, so each repetition has all experiments before the next."""
    machine, variants = RackBoard(settings.description, image.manifest), all_variants()
    return machine, [
        plan_repetition(selection, number, request, machine, variants)
        for number in range(request.repeats)
        for selection in selections
    ]
