"""The places where plans run."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from futexlab.builder.source import locate_source
from futexlab.errors import FutexlabError
from futexlab.model.boards import all_boards
from futexlab.model.platforms import require_preempt_rt
from futexlab.support.choices import require_known
from futexlab.targets.base import Target
from futexlab.targets.host import HostTarget
from futexlab.targets.qemu import QemuTarget
from futexlab.targets.rack.machine import RACK

FLAVOURS = ("debug", "preempt-rt", "unpatched")
"""Fragments in kernel-configs/ that a user may add to a board's own."""


def open_target(
    name: str, kernel_source: Path | None = None, flavours: Sequence[str] = ()
) -> Target:
    emulated = {board.name: board for board in all_boards().values() if board.qemu}
    if name == RACK:
        raise FutexlabError("only `futexlab eval` and `futexlab nightly` run on a rack")
    require_known("target", [name], [*emulated, "host", RACK])
    require_known("flavour", flavours, FLAVOURS)
    if name == "host":
        if kernel_source or flavours:
            raise FutexlabError(
                "the host runs its own kernel: it takes no kernel source or flavour"
            )
        return HostTarget()
    if "preempt-rt" in flavours:
        require_preempt_rt(name, emulated[name].arch, own_source=bool(kernel_source))
    source = locate_source(kernel_source) if kernel_source else None
    return QemuTarget(emulated[name], source, sorted(set(flavours)))
