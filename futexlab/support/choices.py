"""Checking names that the user typed."""

from __future__ import annotations

import difflib
from collections.abc import Collection, Iterable

from futexlab.errors import FutexlabError


def split_names(texts: Iterable[str]) -> tuple[str, ...]:
    """The distinct names in lists that commas or spaces separate."""
    return tuple(dict.fromkeys(name for text in texts for name in text.replace(",", " ").split()))


def require_known(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name.lower(), known, n=1)
            hint = f" Did you mean {close[0]!r}?" if close else ""
            choices = ", ".join(known) or "none"
            raise FutexlabError(f"unknown {kind} {name!r}.{hint} The choices are: {choices}")
