"""Readers for the tools of a real-time lab other than cyclictest, perf and rt-app.

Each reader is a module with ``SIGNS``, words in lower case of which its tool's output holds at
least one, and ``read(log)``. One console log may hold the output of several tools.
"""

from __future__ import annotations

from futexlab.model.reading import Hints, Reading
from futexlab.readers.tools import (
    google_benchmark,
    hwlatdetect,
    jitterdebugger,
    oslat,
    pi_stress,
    rt_migrate,
    rteval,
    rteval_xml,
    rtla_hist,
    rtla_top,
    thread_pairs,
    xenomai,
)
from futexlab.readers.tools.log import Log

NAMES = (
    "rtla, oslat, ptsematest and its kin, pi_stress, hwlatdetect, rteval, jitterdebugger, "
    "Xenomai's latency, Google Benchmark's JSON"
)
# Those whose files quote other tools come first.
_READERS = (
    google_benchmark,
    rteval_xml,
    rteval,
    jitterdebugger,
    rtla_hist,
    rtla_top,
    oslat,
    thread_pairs,
    rt_migrate,
    pi_stress,
    hwlatdetect,
    xenomai,
)


def read(text: str, hints: Hints, name: str = "") -> tuple[list[Reading], str]:
    """The readings, and the text with the lines that gave them left empty, for other readers."""
    lower = text.lower()
    readers = [reader for reader in _READERS if any(sign in lower for sign in reader.SIGNS)]
    del lower
    log = Log(text, hints, name)
    readings = [reading for reader in readers for reading in reader.read(log)]
    return readings, log.rest()
