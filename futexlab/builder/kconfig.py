"""Kernel config fragments, and whether a finished config honours them.

Options come and go. A fragment may have lines that count only if the tree defines an option,
or only if it does not:

    # with BASE_FULL: CONFIG_BASE_FULL=y
    # without SCHED_DEBUG: # CONFIG_SCHED_DEBUG is not set

They are comments to Buildroot, so the other lines are right for the default series.
"""

from __future__ import annotations

import os
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from futexlab.errors import FutexlabError
from futexlab.model.sources import OURS, Sources
from futexlab.support.text import decode

_SETTING = re.compile(r"(CONFIG_\w+)=(.+)|#\s*(CONFIG_\w+)\s+is\s+not\s+set\b.*")
_CONDITION = re.compile(r"# (with|without) (?:CONFIG_)?([A-Z0-9][A-Z0-9_x]+): (.*)")
_DEFINITION = re.compile(rb"^[ \t]*(?:menu)?config[ \t]+(\w+)", re.MULTILINE)


class Line(NamedTuple):
    name: str
    value: str
    condition: str | None = None
    """The option, without its CONFIG_, that decides whether the line counts."""
    if_defined: bool = True


def parse(text: str, origin: str = "the kernel config") -> dict[str, str]:
    """Each option's value, with ``n`` for one that is not set."""
    return {line.name: line.value for line in _lines(text, origin) if not line.condition}


def _lines(text: str, origin: str) -> Iterator[Line]:
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        guarded = _CONDITION.fullmatch(line)
        if found := _SETTING.fullmatch(guarded[3] if guarded else line):
            condition = (guarded[2], guarded[1] == "with") if guarded else ()
            yield Line(found[1] or found[3], found[2] or "n", *condition)
        elif (guarded and "CONFIG_" in guarded[3]) or (line and not line.startswith("#")):
            raise FutexlabError(f"{origin}, line {number}: {line!r} is not a config option")


def render(options: Mapping[str, str]) -> str:
    return "".join(
        f"# {name} is not set\n" if value == "n" else f"{name}={value}\n"
        for name, value in options.items()
    )


def merge(base: Mapping[str, str], wanted: Mapping[str, str]) -> dict[str, str]:
    """The wanted options go last, since of the members of a choice Kconfig takes the last."""
    return {name: value for name, value in base.items() if name not in wanted} | dict(wanted)


def requested(fragments: Iterable[str], sources: Sources = OURS) -> dict[str, str]:
    """What these files in kernel-configs/ ask of the default series."""
    return resolve((line for line in read_fragments(fragments, sources) if not line.condition), ())


def read_fragments(fragments: Iterable[str], sources: Sources = OURS) -> list[Line]:
    lines: list[Line] = []
    for fragment in fragments:
        path = f"kernel-configs/{fragment}.config"
        if (data := sources.file(path)) is None:
            raise FutexlabError(f"there is no kernel config fragment {path}")
        lines += _lines(decode(data), path)
    return lines


def resolve(lines: Iterable[Line], defined: Container[str]) -> dict[str, str]:
    """What they ask of a tree that has these options. A later line overrides an earlier one."""
    options: dict[str, str] = {}
    for line in lines:
        if not line.condition or (line.condition in defined) == line.if_defined:
            options = merge(options, {line.name: line.value})
    return options


def defined_in(tree: Path) -> set[str]:
    """Every option that the tree's Kconfig files define, without its CONFIG_."""
    defined = set()
    for folder, folders, files in os.walk(tree):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in files:
            if name.startswith("Kconfig"):
                defined |= set(_DEFINITION.findall(Path(folder, name).read_bytes()))
    return {name.decode() for name in defined}


def verify(wanted: Mapping[str, str], config: Mapping[str, str], owner: str = "the kernel") -> None:
    dropped = [
        f"  {name}: asked for {value}, got {config.get(name, 'n')}"
        for name, value in wanted.items()
        if config.get(name, "n") != value
    ]
    if dropped:
        raise FutexlabError(
            f"{owner}'s configuration dropped options, which are unknown "
            "or whose dependencies are not met:\n" + "\n".join(dropped)
        )
