"""Kernel config fragments, and whether a finished config honours them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from futexlab.errors import FutexlabError
from futexlab.model.sources import OURS, Sources
from futexlab.support.text import decode

_SETTING = re.compile(r"(CONFIG_\w+)=(.+)|#\s*(CONFIG_\w+)\s+is\s+not\s+set\b.*")


def parse(text: str, origin: str = "the kernel config") -> dict[str, str]:
    """Each option's value, with ``n`` for one that is not set."""
    options = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if found := _SETTING.fullmatch(line):
            options[found[1] or found[3]] = found[2] or "n"
        elif line and not line.startswith("#"):
            raise FutexlabError(f"{origin}, line {number}: {line!r} is not a config option")
    return options


def render(options: Mapping[str, str]) -> str:
    return "".join(
        f"# {name} is not set\n" if value == "n" else f"{name}={value}\n"
        for name, value in options.items()
    )


def merge(base: Mapping[str, str], wanted: Mapping[str, str]) -> dict[str, str]:
    """The wanted options go last, since of the members of a choice Kconfig takes the last."""
    return {name: value for name, value in base.items() if name not in wanted} | dict(wanted)


def requested(fragments: Iterable[str], sources: Sources = OURS) -> dict[str, str]:
    """What these files in kernel-configs/ ask for. A later one overrides an earlier one."""
    options: dict[str, str] = {}
    for fragment in fragments:
        path = f"kernel-configs/{fragment}.config"
        if (data := sources.file(path)) is None:
            raise FutexlabError(f"there is no kernel config fragment {path}")
        options = merge(options, parse(decode(data), path))
    return options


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
