"""A variant, as its table entry declares it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Variant:
    name: str
    family: str
    traits: frozenset[str]
    """The ``RTF_*`` traits of ``rtfutex/base.h``, in lower case and without the prefix."""
    own: bool = False
    """Whether it comes from the user's folder."""

    @property
    def stock(self) -> bool:
        """Whether it runs on an unpatched kernel."""
        return "stock" in self.traits

    @property
    def kernel_families(self) -> tuple[str, ...]:
        """Those whose kernel halves it needs."""
        if self.stock:
            return ()
        return (self.family, "uprio") if "needs_uprio" in self.traits else (self.family,)


Rule = Callable[[Variant], bool]
"""Among an experiment's variants, it stands for all those of which it holds."""


def mutex_variants(*, without: str = "") -> tuple[Rule]:
    """All distinct mutexes, less those that have the trait ``without``."""
    return (lambda variant: not variant.traits & {"cond_only", without},)
