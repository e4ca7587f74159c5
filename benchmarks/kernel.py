"""The hand-over, the scheduler's hooks and the stock paths, in instructions on qemu-arm64."""

from __future__ import annotations

from collections.abc import Iterator

from benchmarks.figure import Figure
from benchmarks.lab import Lab
from futexlab.catalogue import load_catalogue
from futexlab.errors import FutexlabError
from futexlab.experiments import lazy_decision, stock_paths
from futexlab.experiments.spliet.sched_overhead import over_stock
from futexlab.results.view import ExperimentResults

INHERITING, BASELINE = ("fulock-pi", "fulock-pi-asym"), "prio-inherit"
DECISION_TARGET = 150
ACTING_DECISION_TARGET = 250
LAZY = lazy_decision.EXPERIMENTS[0].variants_of(load_catalogue().variants)


def _known(value: float | None, results: ExperimentResults, variant: str) -> float:
    if value is None:
        raise FutexlabError(results.why_missing(variant))
    return value


def hand_overs(results: ExperimentResults) -> Iterator[Figure]:
    for variant in INHERITING:
        ours, stock = (
            _known(results.median(each, "contended", "pair"), results, each)
            for each in (variant, BASELINE)
        )
        work, detail = (
            f"Instructions of a hand-over: {variant}",
            f"{ours:,.0f} against {stock:,.0f}",
        )
        yield Figure(work, ours / stock, 0.7, f"of {BASELINE}", detail=detail)


def mean_decisions(results: ExperimentResults) -> Iterator[Figure]:
    for variant in LAZY:
        added = _known(over_stock(results, variant), results, variant)
        yield Figure(f"Instructions added to the mean decision: {variant}", added, DECISION_TARGET)


def single_decisions(results: ExperimentResults) -> Iterator[Figure]:
    """The most of any variant, so that the means do not hide the decisions that do the work."""
    for what, cases, target in (
        ("finds nothing new", ["unchanged"], DECISION_TARGET),
        ("acts on a lock", ["entered", "left"], ACTING_DECISION_TARGET),
    ):
        added, variant = max(
            (_known(lazy_decision.added(results, variant, case), results, variant), variant)
            for variant in LAZY
            for case in cases
        )
        work = f"Instructions added to a decision that {what}"
        yield Figure(work, added, target, detail=f"the most, under {variant}")


def stock_costs(patched: ExperimentResults, unpatched: ExperimentResults) -> Iterator[Figure]:
    for case in stock_paths.CASES:
        ours, stock = (
            _known(stock_paths.cost(results, case), results, stock_paths.VARIANT)
            for results in (patched, unpatched)
        )
        percent, detail = 100 * (ours / stock - 1), f"{ours:,.0f} against {stock:,.0f}"
        work = f"Instructions with no variant in use: {case}"
        yield Figure(work, percent, 1, "% over unpatched", detail=detail)


def measure(lab: Lab) -> Iterator[Figure]:
    yield from hand_overs(lab.run("fast-path"))
    yield from mean_decisions(lab.run("sched-overhead"))
    yield from single_decisions(lab.run("lazy-decision"))
    yield from stock_costs(lab.run("stock-paths"), lab.run("stock-paths", flavours=["unpatched"]))
