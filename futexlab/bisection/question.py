"""What a bisection is asked, checked before anything is built."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from futexlab.bisection.naming import SeriesName
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import RT
from futexlab.model.kernels import KernelChoice
from futexlab.model.platforms import series_number
from futexlab.model.request import Request
from futexlab.report.page import slug
from futexlab.support.files import key_of
from futexlab.targets import open_rack, open_target
from futexlab.targets.base import Target

UNPATCHED = "unpatched"
_BUILT_FROM = ("drivers/", "kernel-configs/", "workloads/", "images/overlay/")


@dataclass(frozen=True)
class Question:
    """All that decides the samples. How they are judged is no part of it."""

    catalogue: Catalogue
    name: SeriesName
    request: Request
    """For a commit's first repetitions."""
    kernel: KernelChoice
    target: str
    flavours: tuple[str, ...] = ()
    inventory: Path | None = None
    limit: str | None = None
    why_unpatched: str = ""

    def fitted(self, linux_series: Collection[str]) -> Question:
        """With the flavours under which all commits of these series are measured alike."""
        flavours, why = set(self.flavours), ""
        if self.name.variant.endswith(RT):
            # Such a kernel runs the baseline itself, and no second one is built.
            flavours.add("preempt-rt")
        if len(linux_series) > 1 and UNPATCHED not in flavours:
            flavours.add(UNPATCHED)
            why = (
                f"The commits are of Linux {', '.join(sorted(linux_series, key=series_number))}. "
                f"To be alike, all are built without futexlab's hooks (--flavour {UNPATCHED})."
            )
        return replace(self, flavours=tuple(sorted(flavours)), why_unpatched=why)

    def target_at(self, commit: str) -> Target:
        kernel = replace(self.kernel, commit=commit)
        if self.inventory:
            return open_rack(self.catalogue, self.inventory, self.limit, kernel, self.flavours)
        return open_target(self.catalogue, self.target, kernel, self.flavours)

    def folder_name(self, good: str, bad: str) -> str:
        """The same question finds the samples that it already has."""
        board = self.target, self.flavours, self.inventory and self.inventory.resolve(), self.limit
        extension = self.catalogue.extension
        key = key_of(
            repr((good, bad, self.name, self.request, board, extension and extension.sha256)),
            *(patch.sha256 for patch in self.kernel.patches),
            *(self.catalogue.sources.below(each) for each in _BUILT_FROM),
        )
        return f"bisect-{good[:7]}-{bad[:7]}-{slug(self.name.experiment)}-{key[:8]}"
