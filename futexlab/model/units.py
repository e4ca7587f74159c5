"""Units: their spellings, which convert into which, and in which more is better."""

from __future__ import annotations

import re
import unicodedata

_NANOSECONDS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
_SPELLINGS = {
    "ns": r"n(s|secs?|anos|anoseconds?)",
    "us": r"[uµμ](s|secs?)|micro(s|seconds?)",
    "ms": r"m(s|secs?|illis|illiseconds?)",
    "s": r"s|secs?|seconds?",
    "cycles": r"cycles?",
    "instructions": r"instructions?|insns?",
    "ops/s": r"op(s|erations)? ?(/|per) ?s(ec|econd)?",
}
_RATE = re.compile(r"(/|\bper ) ?([mun]?s|sec|second|min|minute|h|hour)$|^[kmg]?(hz|i?ops|bps)$")


def canonical(unit: str) -> str:
    lower = " ".join(unicodedata.normalize("NFKC", unit).lower().split()).removesuffix(".")
    return next((name for name, forms in _SPELLINGS.items() if re.fullmatch(forms, lower)), lower)


def factor(unit: str, into: str) -> float | None:
    """What to multiply by to convert. ``None`` if the two measure different things."""
    unit, into = canonical(unit), canonical(into)
    if unit in _NANOSECONDS and into in _NANOSECONDS:
        return _NANOSECONDS[unit] / _NANOSECONDS[into]
    return 1 if unit == into else None


def finest(units: list[str]) -> str:
    return min(units, key=lambda unit: _NANOSECONDS.get(canonical(unit), 0))


def more_is_better(metric: str, unit: str) -> bool:
    if canonical(unit) in (*_NANOSECONDS, "cycles", "instructions"):
        return False
    return bool(_RATE.search(canonical(unit))) or "throughput" in metric.lower()
