"""The status lines of cyclictest, signaltest and cyclicdeadline."""

from __future__ import annotations

import re
from typing import NamedTuple

_FLAGS = re.IGNORECASE | re.ASCII
_N = r"\d{1,15}"
STATUS = re.compile(
    rf"T:\s*(?P<thread>{_N})\s*\(\s*(?P<pid>{_N})\)\s*(?:A:\s*-?\d+\s*)?(?P<priority>P:\s*\d+\s*)?"
    rf"(?P<interval>I:\s*\d+\s*)?C:\s*(?P<n>{_N})\s*Min:(?P<min>\s*-?{_N})\s*"
    rf"Act:(?P<act>\s*-?{_N})\s*Avg:(?P<avg>\s*-?{_N})\s*Max:(?P<max>\s*-?{_N})(?![\d:]|[.,]\d)"
    rf"(?:\s*SMI:\s*(?P<smis>{_N}))?",
    _FLAGS,
)
START = re.compile(rf"T:\s*({_N})\s*\(\s*(?:\d|$)|(?<![a-z])T:\s*({_N})$", _FLAGS)
PID = re.compile(rf"T:\s*{_N}\s*\(\s*({_N})\)", _FLAGS)
# The beginning of a status line that runs to the end of the line, and may go on in the next.
OPEN = re.compile(r"(?<![a-z])T:(?>(?:\s*+(?:\d++|[()-]|(?:[APIC]|Min|Act|Avg|Max):))*)$", _FLAGS)
PIECE = re.compile(r"\bAct:\s*-?\d+\s*Avg|\bAvg:\s*-?\d+\s*Max:|\bC:\s*\d+\s*Min:", _FLAGS)
MAXIMUM = re.compile(r"\bMax:\s*-?\d", _FLAGS)
# jitterdebugger's lines begin alike, but have no latest sample and a mean with decimals.
FOREIGN = re.compile(r"T:\s*\d+\s*\(\s*\d+\)[^()]{0,60}Min:\s*\d+\s*Avg:\s*(\d+\.|-?nan)", _FLAGS)
FIELD_WIDTH = 8


class Status(NamedTuple):
    pid: int
    n: int
    least: int
    mean: int
    most: int
    smis: int
    unit: str | None
    tool: str

    @classmethod
    def of(cls, found: re.Match[str]) -> Status:
        pid, n, least, mean, most, smis = (
            int(found[name] or 0) for name in ("pid", "n", "min", "avg", "max", "smis")
        )
        return cls(pid, n, least, mean, most, smis, _unit(found), _tool(found))

    def can_follow(self, earlier: Status, is_live: bool) -> bool:
        """Whether this is a later look at the same thread, and not another run."""
        if earlier.pid not in (0, self.pid) or self.n < earlier.n:
            return False
        if self.n == earlier.n and not is_live:
            return (self.least, self.mean, self.most) == (earlier.least, earlier.mean, earlier.most)
        return not earlier.n or (self.least <= earlier.least and self.most >= earlier.most)


def lacks_digits(found: re.Match[str]) -> int:
    """By how many characters the maximum is narrower than the line's other fields promise."""
    return max(0, FIELD_WIDTH - len(found["max"])) if _is_padded(found) else 0


def _is_padded(found: re.Match[str]) -> bool:
    """Mail and web pages squeeze spaces, and the widths then mean nothing."""
    return len(found["min"]) >= 7 and min(len(found["act"]), len(found["avg"])) >= 5


def _unit(found: re.Match[str]) -> str | None:
    """With -N the latest sample and the mean are eight characters wide instead of five."""
    widths = len(found["act"]), len(found["avg"])
    if not _is_padded(found) or "\t" in found[0]:
        return None
    if min(widths) >= FIELD_WIDTH:
        return "ns"
    return "us" if widths == (5, 5) else None


def _tool(found: re.Match[str]) -> str:
    if found["priority"] and found["interval"]:
        return "cyclictest"
    return "signaltest" if found["priority"] else "cyclicdeadline"
