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

INHERITING, BASELINE = "fulock-pi", "prio-inherit"
DECISION_TARGET = 150
LAZY = lazy_decision.EXPERIMENTS[0].variants_of(load_catalogue().variants)


def _known(value: float | None, results: ExperimentResults, variant: str) -> float:
    if value is None:
        raise FutexlabError(results.why_missing(variant))
    return value


def hand_over(results: ExperimentResults) -> Figure:
    ours, stock = (
        _known(results.median(variant, "contended", "pair"), results, variant)
        for variant in (INHERITING, BASELINE)
    )
    detail = f"{ours:,.0f} against {stock:,.0f}"
    return Figure(
        f"Contended hand-over: {INHERITING}", ours / stock, 0.8, f"of {BASELINE}", detail=detail
    )


def mean_decisions(results: ExperimentResults) -> Iterator[Figure]:
    for variant in LAZY:
        added = _known(over_stock(results, variant), results, variant)
        yield Figure(f"Added to the mean decision: {variant}", added, DECISION_TARGET)


def single_decisions(results: ExperimentResults) -> Iterator[Figure]:
    """The dearest variant's, so that the means do not hide the decisions that do the work."""
    for what, cases in (("nothing new", ["unchanged"]), ("a lock or unlock", ["entered", "left"])):
        added, variant = max(
            (_known(lazy_decision.added(results, variant, case), results, variant), variant)
            for variant in LAZY
            for case in cases
        )
        work = f"Added to a decision that finds {what}"
        yield Figure(work, added, DECISION_TARGET, detail=f"the most, under {variant}")


def stock_costs(patched: ExperimentResults, unpatched: ExperimentResults) -> Iterator[Figure]:
    for case in stock_paths.CASES:
        ours, stock = (
            _known(stock_paths.cost(results, case), results, stock_paths.VARIANT)
            for results in (patched, unpatched)
        )
        percent, detail = 100 * (ours / stock - 1), f"{ours:,.0f} against {stock:,.0f}"
        yield Figure(f"No variant in use: {case}", percent, 1, "% over unpatched", detail=detail)


def measure(lab: Lab) -> Iterator[Figure]:
    yield hand_over(lab.run("fast-path"))
    yield from mean_decisions(lab.run("sched-overhead"))
    yield from single_decisions(lab.run("lazy-decision"))
    yield from stock_costs(lab.run("stock-paths"), lab.run("stock-paths", flavours=["unpatched"]))
