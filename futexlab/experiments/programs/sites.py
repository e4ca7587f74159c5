"""The call sites that name a program's locks."""

from __future__ import annotations

import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from futexlab.model.platforms import ARCHITECTURES
from futexlab.support.text import decode

FACT_PREFIX = "site "
"""Of the facts in a run's manifest that give a site's place in the source."""

_CASE = re.compile(r"(?P<program>.+?): (?P<site>.+) (?P<ordinal>#\d+\+?)", re.DOTALL)
_SYSTEM_HEADER = re.compile(r"/include/(?:c\+\+|[^/]+-linux-[^/]+)/|^/usr/include/")


@dataclass(frozen=True)
class LockCase:
    """A case of ``fl-run``'s that stands for a lock, such as ``pigz: pigz+0x5f3b #2``."""

    case: str
    program: str
    site: str
    ordinal: str

    @classmethod
    def parse(cls, case: str) -> LockCase | None:
        found = _CASE.fullmatch(case)
        return cls(case, **found.groupdict()) if found else None


def source_places(sites: Iterable[str], files: Mapping[str, Path], arch: str) -> dict[str, str]:
    """``function (file:line)`` for each site whose file is here and has symbols."""
    cross = ARCHITECTURES.get(arch)
    tool = shutil.which(f"{cross.cross_compile if cross else ''}addr2line")
    places = {}
    for site in sites:
        name, _, address = site.rpartition("+")
        if tool and name in files:
            command = [tool, "-Cfi", f"--exe={files[name].absolute()}", address]
            # In a group of its own, since the first Ctrl-C does not stop the analysis.
            lines = subprocess.run(command, capture_output=True, process_group=0)
            if place := _own_frame(decode(lines.stdout).splitlines()):
                places[site] = place
    return places


def _own_frame(lines: list[str]) -> str | None:
    """The innermost that the user wrote: a ``std::mutex`` is locked from within headers."""
    frames = [frame for frame in zip(lines[::2], lines[1::2], strict=False) if frame[0] != "??"]
    if not frames:
        return None
    function, where = next((f for f in frames if not _SYSTEM_HEADER.search(f[1])), frames[-1])
    line = re.match(r"(?:.*/)?([^/?]+:[1-9]\d*)", where)
    return f"{function} ({line[1]})" if line else function
