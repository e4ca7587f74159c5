"""The target that a command's options name, which may be a rack."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from futexlab.cli._options import given
from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.kernels import KernelChoice
from futexlab.results.rack import RACK
from futexlab.targets import open_rack, open_target
from futexlab.targets.base import Target


def chosen_target(
    catalogue: Catalogue,
    target: str,
    inventory: Path | None,
    limit: str | None,
    reports: Path,
    kernel: KernelChoice,
    flavours: Sequence[str],
    image: Path | None,
) -> Target:
    if inventory or limit or target == RACK:
        inventory = _require_inventory(target, inventory)
        rack = catalogue, inventory, limit, kernel, flavours, image
        return open_rack(*rack, reports=reports)
    name = target if "--target" in given() else None
    return open_target(catalogue, name, kernel, flavours, image)


def _require_inventory(target: str, inventory: Path | None) -> Path:
    if target != RACK and "--target" in given():
        raise FutexlabError(f"an inventory is for the target rack, not for {target}")
    if not inventory:
        raise FutexlabError(
            "the target rack needs an Ansible inventory: INVENTORY= or --inventory. "
            "`make rack-up` starts a virtual rack and writes one"
        )
    return inventory
