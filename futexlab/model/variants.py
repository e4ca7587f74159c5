"""The variants, read from the table that librtfutex's headers hold."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache

from futexlab.support import assets

_ENTRY = re.compile(r'\bX\((\d+),\s*\w+,\s*\w+,\s*"([^"]+)",([^)]*)\)')


@dataclass(frozen=True)
class Variant:
    name: str
    family: str
    traits: frozenset[str]
    """The ``RTF_*`` traits of ``rtfutex/base.h``, in lower case and without the prefix."""

    @property
    def stock(self) -> bool:
        """Whether it runs on an unpatched kernel."""
        return "stock" in self.traits


@cache
def all_variants() -> dict[str, Variant]:
    """Every variant by name, in the order of their numbers."""
    headers = assets.root() / "workloads" / "librtfutex" / "include" / "rtfutex"
    numbered = {}
    for header in headers.glob("*.h"):
        text = header.read_text(encoding="utf-8").replace("\\\n", " ")
        for number, name, traits in _ENTRY.findall(text):
            names = frozenset(trait.lower() for trait in re.findall(r"RTF_(\w+)", traits))
            numbered[int(number)] = Variant(name, header.stem, names)
    return {variant.name: variant for _, variant in sorted(numbered.items())}


def mutex_variants(*, without: str = "") -> tuple[str, ...]:
    """The names of all distinct mutexes, less those that have the trait ``without``."""
    return tuple(
        name
        for name, variant in all_variants().items()
        if not variant.traits & {"cond_only", without}
    )
