"""The uncontended pairs in real time: each fast path alone, on this machine's CPU."""

from __future__ import annotations

import math
from collections.abc import Iterator

from benchmarks.figure import Figure
from benchmarks.lab import Lab
from futexlab.experiments.fast_path_time import CONFIDENCE, INLINE, PEERS, PRELOAD, SHARED, ratio
from futexlab.results.view import ExperimentResults

ONE_ATOMIC = "fulock-pi-asym"
_WAYS = {INLINE: "inline", SHARED: "shared library", PRELOAD: "preloaded"}
TARGETS = (
    (ONE_ATOMIC, INLINE, 0.5, "glibc-normal"),
    (ONE_ATOMIC, SHARED, 0.8, "glibc-normal"),
    *((ONE_ATOMIC, SHARED, 1, peer) for peer in PEERS),
    ("pcp-du-pf", INLINE, 0.35, "glibc-normal"),
    ("fulock-pi", PRELOAD, 0.8, "prio-inherit"),
)


def share(
    results: ExperimentResults, variant: str, case: str, target: float, baseline: str
) -> Figure:
    work, unit = f"Time of a pair, {_WAYS[case]}: {variant}", f"of {baseline}"
    found = ratio(results, variant, case, baseline)
    ours, theirs = results.mean(variant, case, "pair"), results.mean(baseline, SHARED, "pair")
    if not found:
        why = results.why_missing(baseline if ours else variant)
        return Figure(work, math.nan, target, unit, detail=why)
    detail = f"{ours:.2f} against {theirs:.2f} ns on {results.manifest.board.description}"
    if found.low is not None:
        detail += f"; {CONFIDENCE:.0%}: {found.low:.3f} to {found.high:.3f}"
    return Figure(work, found.value, target, unit, detail=detail)


def measure(lab: Lab) -> Iterator[Figure]:
    results = lab.time("fast-path", repeats=3)
    return (share(results, *row) for row in TARGETS)
