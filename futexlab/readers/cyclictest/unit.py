"""Microseconds or nanoseconds: histograms and ``-v`` rows look the same with ``-N``."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from futexlab.model.reading import Hints, ReadError
from futexlab.readers.commands import Command
from futexlab.readers.rt_tests import DOUBTFUL_MINIMUM

PROGRAM = re.compile(r"cyclictest(?=\s+[-\\$])", re.IGNORECASE)
NANOSECONDS = re.compile(r"(?<![\w-])(?:-[mnqrsuvxBCEIMPRSUX]*N|--ns(?:e|ec|ecs)?\b)")


@dataclass
class Preface:
    """What stands between one run's figures and the next."""

    commands: list[Command] = field(default_factory=list)
    mentions_nanoseconds: bool = False
    """Whether ``-N`` stands in a line after a command, which may be the rest of it."""
    is_adjacent: bool = False
    """Whether only cyclictest's own output has followed the last command."""

    @property
    def whole(self) -> list[Command]:
        return [command for command in self.commands if command.is_whole]


def settle(shown: str | None, preface: Preface, hints: Hints, least: float) -> str:
    """``shown`` is the unit that the status lines have, and ``least`` the least latency."""
    if shown:
        return shown
    said = {any(map(NANOSECONDS.match, command.words)) for command in preface.whole}
    if said == {True}:
        return "ns"
    if hints.unit:
        return hints.unit
    mentions = (NANOSECONDS.search(c.text) for c in preface.commands if not c.is_whole)
    if True in said or preface.mentions_nanoseconds or any(mentions):
        raise _ambiguous("the text mentions -N, but not in this run's whole command line")
    if least >= DOUBTFUL_MINIMUM and not (preface.is_adjacent and preface.commands[-1].is_whole):
        raise _ambiguous(
            f"cyclictest's text does not say, and a least latency of {least:,.0f} suggests "
            "nanoseconds (-N)"
        )
    return "us"


def _ambiguous(why: str) -> ReadError:
    return ReadError(f"its unit is ambiguous: {why}. Say --unit ns or --unit us")
