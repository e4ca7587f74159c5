"""The text of cyclictest: status lines, ``-v`` samples and histograms, in any mixture.

signaltest and cyclicdeadline print the same status lines.
"""

from __future__ import annotations

import re

from futexlab.model.reading import Hints, Reading
from futexlab.readers.cyclictest.log import Log
from futexlab.readers.lines import blocks_of

__all__ = ["Log", "is_running", "read"]

_RUNNING = re.compile(r"Act:\s*-?\d|\d:(?:\s+\d{1,15}|\d{8,15}):\s*-?\d", re.IGNORECASE)
_SIGNS = re.compile(
    rf"# ?histogram|latenc(?:ie|y)s:|T:\s*\d{{1,15}}\s*\(|\d{{6}}\s\d{{6}}|{_RUNNING.pattern}",
    re.IGNORECASE,
)


def read(text: str, hints: Hints) -> list[Reading]:
    """Each run in ``text`` is one repetition."""
    if not _SIGNS.search(text):
        return []
    log = Log()
    for block in blocks_of(text):
        log.feed(block)
    return log.readings(hints)


def is_running(text: str) -> bool:
    """Whether ``text`` has lines that cyclictest goes on printing for as long as it runs."""
    return _RUNNING.search(text) is not None
