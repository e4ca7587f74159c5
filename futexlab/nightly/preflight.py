"""Refusing now what ``futexlab eval`` would refuse in the night. Nothing is built or contacted."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.kernels import KernelChoice, Patch
from futexlab.model.request import Request
from futexlab.results.rack import RACK
from futexlab.run.selection import select
from futexlab.targets import open_target
from futexlab.targets.prebuilt import open_image


def check_request(options: Mapping[str, Any], catalogue: Catalogue) -> None:
    names = ("profile", "experiments", "variants", "seed", "repeats", "settings")
    select(Request(*(options[name] for name in names)), catalogue.experiments, catalogue.variants)
    if (options["target"] == RACK) != bool(options["inventory"]):
        raise FutexlabError("--target rack and --inventory go together")
    if options["inventory"]:
        _check_inventory(catalogue, options["inventory"], options["limit"])
        return
    if options["limit"]:
        raise FutexlabError("--limit picks boards of an --inventory")
    flavours, image, patches = options["flavours"], options["image"], options["patches"]
    kernel = KernelChoice(options["kernel_version"], options["kernel_source"])
    if image and (kernel or patches or flavours):
        raise FutexlabError(
            "an image has its own kernel: it takes no kernel source, patch or flavour"
        )
    # The user's own command may be what fetches the source or a patch, or builds the image.
    if image and not options["before"]:
        open_image(image, catalogue.sources)
    if options["before"]:
        kernel = replace(kernel, source=None)
    else:
        kernel = replace(kernel, patches=tuple(map(Patch.read, patches)))
    open_target(catalogue, options["target"], kernel, flavours)


def _check_inventory(catalogue: Catalogue, inventory: Path, limit: str | None) -> None:
    # Ansible is slow to import, and most scheduled starts have nothing to do.
    from futexlab.targets.rack import labgrid
    from futexlab.targets.rack.access import check_access
    from futexlab.targets.rack.inventory import read_inventory, refuse

    problems = {}
    boards = read_inventory(inventory, catalogue.boards, limit)
    labgrid.require_tools(boards)
    for board in boards:
        try:
            check_access(board.connection)
        except FutexlabError as error:
            problems[board.name] = str(error)
    refuse(inventory, problems)
