"""The uncontended pairs and the empty measurement, in instructions on qemu-arm64."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.figure import Figure
from benchmarks.lab import Lab
from futexlab.catalogue import load_catalogue
from futexlab.errors import FutexlabError
from futexlab.results.view import ExperimentResults

PROPOSALS = ("pcp-du-pf", "pcp-du-bool", "mpcp-du", "fmlp-du", "detfutex", "fulock-pi")
IMMEDIATE_CEILING = "detfutex-pp"


def _pair(results: ExperimentResults, variant: str, case: str = "uncontended") -> float:
    cost = results.median(variant, case, "pair")
    if cost is None:
        raise FutexlabError(results.why_missing(variant))
    return cost


def added_by_library(results: ExperimentResults) -> Iterator[Figure]:
    for variant in results.variants:
        traits = results.traits(variant) or frozenset()
        if "fast_path" in traits and "libc_mutex" not in traits:
            inline, shared = _pair(results, variant), _pair(results, variant, "uncontended-shared")
            work = f"Instructions that the shared library adds: {variant}"
            yield Figure(work, shared - inline, 15, detail=f"{shared:.0f} against {inline:.0f}")


def inline_pairs(results: ExperimentResults) -> Iterator[Figure]:
    def against(variant: str, baseline: str) -> str:
        inline, shared = _pair(results, variant), _pair(results, variant, "uncontended-shared")
        return f"{inline:.0f} against {_pair(results, baseline):,.0f}; {shared:.0f} shared"

    def share_of_glibc(work: str, variant: str, target: float) -> Figure:
        share = _pair(results, variant) / _pair(results, "glibc-normal")
        return Figure(work, share, target, "of glibc", detail=against(variant, "glibc-normal"))

    for variant in PROPOSALS:
        yield share_of_glibc(f"Instructions of a pair, inline: {variant}", variant, 0.75)

    ours = [
        v for v in load_catalogue().variants.values() if v.name in results.variants and not v.stock
    ]
    best = min((v.name for v in ours if "bounded" in v.traits), key=lambda v: _pair(results, v))
    yield share_of_glibc(f"Fewest instructions that bound inversion: {best}", best, 0.3)

    yield Figure(
        f"Instructions of prio-protect, against {IMMEDIATE_CEILING}",
        _pair(results, "prio-protect") / _pair(results, IMMEDIATE_CEILING),
        50,
        "times as many",
        at_least=True,
        detail=against(IMMEDIATE_CEILING, "prio-protect"),
    )

    empty = [results.median(variant, "empty", "probe") for variant in results.variants]
    worst = max(cost for cost in empty if cost is not None)
    yield Figure("An empty measurement", worst, 10, "instructions")


def measure(lab: Lab) -> Iterator[Figure]:
    results = lab.run("fast-path")
    yield from added_by_library(results)
    yield from inline_pairs(results)
