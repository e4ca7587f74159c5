"""What a program's locks are called: by function and file, which a rebuild does not change."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

SITE_FACT = "site "
"""Begins the facts in a run's manifest that give a lock's line in the source."""
_SHOWN_SINGLY = 8
_CASE = re.compile(r"(?P<program>.+?): (?P<site>.+) (?P<ordinal>#\d+\+?)", re.DOTALL)
_PLACE = re.compile(r"(?P<function>.+?)(?: \((?P<file>[^()]+):(?P<line>\d+)\))?")
_PARAMETERS = re.compile(r"\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)(?: const| volatile| &&?)*$")

K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True)
class LockCase:
    """A case that stands for a lock, such as ``robot: control (robot.cpp) #2``."""

    case: str
    program: str
    site: str
    ordinal: str

    @classmethod
    def parse(cls, case: str) -> LockCase | None:
        found = _CASE.fullmatch(case)
        return cls(case, **found.groupdict()) if found else None

    @property
    def number(self) -> int:
        return int(self.ordinal.strip("#+"))


class Origin(NamedTuple):
    """Where a lock was made."""

    site: str
    """Without the line."""
    line: int
    ordinal: int
    """Among the locks of that call, in their order. The ninth stands for all further ones."""
    birth: int = 0
    """Among all locks. One line may have several calls, as for two mutexes at once."""


def bare_function(name: str) -> str:
    """Without its parameters, and without what the compiler adds to its copies."""
    name = re.sub(
        r"( \[clone [^]]*\])+$|(\.(constprop|isra|part|cold|lto_priv)(\.\d+)?)+$", "", name
    )
    return name if name.endswith("operator()") else _PARAMETERS.sub("", name)


class LockNumbers:
    """Numbers a function's locks by their lines. A lock keeps its number from job to job."""

    def __init__(self) -> None:
        self._known: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def ordinals(self, origins: Mapping[K, Origin]) -> dict[K, str]:
        found = {}
        earlier: Counter[tuple[str, int]] = Counter()
        for key, origin in sorted(origins.items(), key=lambda entry: _order(entry[1])):
            line = origin.site, origin.line
            is_pooled = origin.ordinal > _SHOWN_SINGLY or earlier[line] >= _SHOWN_SINGLY
            lock = origin.line, _SHOWN_SINGLY if is_pooled else earlier[line]
            earlier[line] += 1
            known = self._known[origin.site]
            if lock not in known:
                known.append(lock)
            found[key] = f"#{known.index(lock) + 1}{'+' * is_pooled}"
        return found


def _order(origin: Origin) -> tuple[str, int, int, int]:
    return origin.site, origin.line, origin.birth, origin.ordinal


def by_function(cases: Iterable[str], facts: Mapping[str, str]) -> dict[str, str]:
    """New names for those that go by an offset whose place in the source is among ``facts``."""
    origins = {}
    for lock in filter(None, map(LockCase.parse, sorted(set(cases)))):
        if found := _PLACE.fullmatch(facts.get(SITE_FACT + lock.site, "")):
            file = f" ({found['file']})" if found["file"] else ""
            site = f"{lock.program}: {bare_function(found['function'])}{file}"
            origins[lock.case] = Origin(site, int(found["line"] or 0), lock.number)
    ordinals = LockNumbers().ordinals(origins)
    names = {case: f"{origins[case].site} {ordinal}" for case, ordinal in ordinals.items()}
    times = Counter(names.values())
    return {case: name for case, name in names.items() if times[name] == 1}
