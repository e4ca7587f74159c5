"""The rack as a target. All that can be refused is, before any board is touched."""

from __future__ import annotations

import os
import secrets
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path

from futexlab.builder import packages
from futexlab.builder.image import Image
from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.request import Request
from futexlab.results.rack import RACK, BoardState, RackManifest
from futexlab.targets.base import Machine, Target, by_folder
from futexlab.targets.prebuilt import open_image
from futexlab.targets.rack import labgrid
from futexlab.targets.rack.access import check_access
from futexlab.targets.rack.control import Lease, this_process
from futexlab.targets.rack.images import ImageChoice, ImageFinder
from futexlab.targets.rack.inventory import Settings, read_inventory, refuse
from futexlab.targets.rack.locks import lock_folder
from futexlab.targets.rack.machine import RackBoard


class Rack(Target):
    """With an ``earlier`` run, it has that run's boards, images and lease."""

    name = RACK
    can_share = True

    def __init__(
        self,
        catalogue: Catalogue,
        inventory: Path,
        limit: str | None,
        images: ImageChoice,
        reports: Path | None,
        earlier: RackManifest | None,
    ) -> None:
        self._catalogue = catalogue
        self._inventory = inventory
        self._limit = limit
        self._finder = ImageFinder(catalogue, images)
        self._reports = reports
        self._earlier = earlier
        self._manifest = earlier
        self._boards: list[RackBoard] = []

    def machines(self) -> Sequence[Machine]:
        builds, problems = self.survey(self._lease)
        refuse(self._inventory, problems)
        self._boards = [build() for build in builds]
        return self._boards

    def survey(
        self, lease: Callable[[], Lease]
    ) -> tuple[list[Callable[[], RackBoard]], dict[str, str]]:
        """What builds the image of each usable board, and what is wrong with each other one."""

        def board(settings: Settings, address: str, image: Callable[[], Image]) -> RackBoard:
            return RackBoard(self._catalogue, settings, address, image(), lease, not self._earlier)

        packages.ensure(packages.SSH)
        listed = read_inventory(self._inventory, self._catalogue.boards, self._limit)
        listed = labgrid.with_places(listed)
        found: list[Callable[[], RackBoard]] = []
        problems = {}
        if self._earlier:
            listed = [settings for settings in listed if settings.name in self._earlier.hosts]
            gone = self._earlier.hosts.keys() - {settings.name for settings in listed}
            problems = dict.fromkeys(gone, "it was in the run, but is no longer listed")
        names: dict[str, str] = {}
        for settings in listed:
            try:
                address = check_access(settings.connection)
                if (first := names.setdefault(address, settings.name)) != settings.name:
                    raise FutexlabError(f"it is the same board as {first}, at {address}")
                _require_means(settings)
                found.append(partial(board, settings, address, self._image_for(settings)))
            except FutexlabError as error:
                problems[settings.name] = str(error)
        return found, problems

    def rack_manifest(self, run: str, started: datetime, request: Request) -> RackManifest:
        states = {
            name: BoardState(
                type=own[0].settings.board,
                deploy=", ".join(dict.fromkeys(board.settings.method for board in own)),
                image=own[0].image.folder,
                build_id=own[0].image.manifest.build_id,
                members=[board.name for board in own if request.share],
            )
            for name, own in by_folder(self._boards, request).items()
        }
        self._manifest = RackManifest(
            run=run,
            started=started,
            inventory=self._inventory.absolute(),
            request=request,
            lease_id=secrets.token_hex(8),
            boards=states,
            reports=self._reports and self._reports.absolute(),
        )
        return self._manifest

    def _lease(self) -> Lease:
        assert self._manifest
        holder = f"the run {self._manifest.run} ({this_process()})"
        return Lease(self._manifest.inventory, self._manifest.lease_id, holder)

    def _image_for(self, settings: Settings) -> Callable[[], Image]:
        if not self._earlier:
            return self._finder.find(settings.description, settings.image)
        state = self._earlier.hosts[settings.name]
        if settings.board != state.type:
            raise FutexlabError(f"it was a {state.type} when the run began")
        image = open_image(state.image, self._catalogue.sources)
        if image.manifest.build_id != state.build_id:
            raise FutexlabError(f"its image {state.image} has been rebuilt since the run began")
        return lambda: image


def _require_means(settings: Settings) -> None:
    tftp = settings.tftp_folder if settings.method == "netboot" else ""
    for folder in filter(None, (tftp, str(lock_folder(settings.lock_folder)))):
        if not os.access(Path(folder).expanduser(), os.W_OK):
            raise FutexlabError(f"cannot write to {folder}")
