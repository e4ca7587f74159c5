"""Which of our patches and drivers go into a tree.

kernel-configs/patches/SERIES/ has the hooks of a series that futexlab is ported to.
kernel-configs/patches/any/ has what every tree gets. There, NAME.1.patch, NAME.2.patch and so
on are forms of one change, and the first that applies is taken.
"""

from __future__ import annotations

import re
from itertools import groupby

from futexlab.builder.patching import PatchError, patched_files
from futexlab.builder.tree import KernelTree
from futexlab.model.platforms import KERNEL_SERIES, Architecture
from futexlab.support.files import Files

_ANY = "any/"
_DRIVERS = re.compile(r"drivers/rtfutex/([^/]+)/")
_NO_FAMILIES = ("core", "include", "probe", "sched")


def patches_for(
    tree: KernelTree, series: str, arch: Architecture, ours: Files, *, hooks: bool
) -> dict[str, bytes]:
    """All boards and flavours share the tree, and a header that came and went would have each
    recompile everything. So a change that this build can do without stays, where it applies.
    """
    chosen: dict[str, bytes] = {}
    for _, forms in groupby(sorted(_below(ours, _ANY)), lambda name: name.partition(".")[0]):
        patches = [{name: ours[name]} for name in forms]
        if fitting := next((each for each in patches if not _refusal(tree, each)), None):
            chosen |= fitting
        elif any(is_built_for(arch, name) for name in patched_files(patches[-1])):
            raise PatchError(
                f"{_refusal(tree, patches[-1])}\nThis architecture needs that change. Add a form "
                f"of it for Linux {series} in kernel-configs/patches/{_ANY}."
            )
    own = _below(ours, f"{series}/")
    if not hooks:
        headers = {name: data for name, data in own.items() if _is_for_headers({name: data})}
        return chosen if _refusal(tree, headers) else chosen | headers
    if refusal := _refusal(tree, own):
        raise PatchError(
            f"{refusal}\nThe flavour unpatched (FLAVOUR=unpatched, --flavour unpatched) builds "
            "this source without futexlab's hooks, and measures the stock variants."
        )
    return chosen | own


def drivers_for(series: str, drivers: Files) -> dict[str, bytes]:
    """Without the families that are not ported, since every folder that is there gets built."""
    port = KERNEL_SERIES.get(series)
    if not port or port.families is None:
        return dict(drivers)
    kept = {*_NO_FAMILIES, *port.families}
    folders = {name: _DRIVERS.match(name) for name in drivers}
    return {name: drivers[name] for name, found in folders.items() if not found or found[1] in kept}


def is_built_for(arch: Architecture, name: str) -> bool:
    return name.startswith(f"arch/{arch.kernel}/") or not name.startswith("arch/")


def _below(patches: Files, folder: str) -> dict[str, bytes]:
    return {name: data for name, data in patches.items() if name.startswith(folder)}


def _is_for_headers(patches: Files) -> bool:
    return all(name.endswith(".h") for name in patched_files(patches))


def _refusal(tree: KernelTree, patches: Files) -> str | None:
    try:
        tree.overlay(patches, {})
    except PatchError as error:
        return str(error)
    return None
