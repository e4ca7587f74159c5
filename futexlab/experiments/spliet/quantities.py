"""Ratios between two protocols, worked out alike from the paper's Table 1 and from ours."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from futexlab.experiments import bands, fast_path_time
from futexlab.experiments.bands import Band, Better
from futexlab.experiments.ledger import Quantity, UnfitError, needed, quotient
from futexlab.experiments.spliet import published
from futexlab.experiments.spliet.published import OPERATIONS
from futexlab.experiments.spliet.table import Overheads, samples
from futexlab.results.view import ExperimentResults

_STATISTICS = {"avg": "average", "99%": "99th percentile", "max": "maximum"}
_LEAST_SAMPLES = {"avg": 30, "99%": 500, "max": 500}


def overhead(
    results: ExperimentResults, variant: str, case: str, operation: str, statistic: str
) -> float:
    """A cell of our Table 1, if it has the samples to go into a claim."""
    get = partial(results.once(Overheads).get, variant, case, operation)
    value, n = (needed(results, variant, get(each)) for each in (statistic, "n"))
    if n < (least := _LEAST_SAMPLES[statistic]):
        raise UnfitError(f"The {_STATISTICS[statistic]} needs {least} samples")
    # Halves of a short run cannot show the interrupt that it has yet to meet.
    if statistic == "max" and not results.emulated and results.profile != "paper":
        raise UnfitError("A maximum grows with the samples, so it needs the paper profile")
    return value


def pair(results: ExperimentResults, variant: str) -> float:
    """The average of an uncontended lock and unlock."""
    found = (samples(results, variant, "uncontended", operation) for operation in OPERATIONS)
    return sum(needed(results, variant, each.mean if each else None) for each in found)


def _band(theirs: float, better: Better) -> Band:
    is_alike = 1 / bands.SAME <= theirs <= bands.SAME
    return bands.alike(theirs, better) if is_alike else bands.ratio(theirs, better)


def cell(
    variant: str, other: str, case: str, operation: str, statistic: str, hardware: str = ""
) -> Quantity:
    """``variant``'s cell divided by ``other``'s."""
    where = case, operation, statistic
    return Quantity(
        f"{variant} / {other}, {_STATISTICS[statistic]} {case} {operation}",
        lambda results: quotient(*(overhead(results, name, *where) for name in (variant, other))),
        _band(published.cycles(variant, *where) / published.cycles(other, *where), "lower"),
        hardware=hardware,
    )


def cells(
    variants: Sequence[str], case: str, *statistics: str, other: str = "", hardware: str = ""
) -> list[Quantity]:
    """The lock and the unlock of each, against ``other`` or else its baseline."""
    return [
        cell(variant, other or published.baseline(variant), case, operation, statistic, hardware)
        for variant in variants
        for operation in OPERATIONS
        for statistic in statistics
    ]


def no_dearer(quantities: Sequence[Quantity]) -> list[Quantity]:
    """For a finding that is about the absence of a price, and not about the size of a gain."""
    return [
        replace(each, band=bands.at_most(bands.SAME, each.band.published, is_ratio=True))
        for each in quantities
    ]


def fast_paths(variant: str, other: str) -> Quantity:
    """One uncontended pair divided by another, in time. An emulated run takes it on its host."""

    def time(results: ExperimentResults, name: str) -> float:
        if not results.emulated:
            return pair(results, name)
        host = results.on_host("fast-path")
        if not host:
            raise UnfitError("An emulated run has real times only if it includes fast-path")
        is_glibc = name in fast_path_time.BASELINES
        case = fast_path_time.SHARED if is_glibc else fast_path_time.INLINE
        return needed(host, name, host.mean(name, case, "pair"))

    return Quantity(
        f"{variant} / {other}, average uncontended pair",
        lambda results: quotient(time(results, variant), time(results, other)),
        bands.ratio(published.pair(variant) / published.pair(other)),
        lambda results: "ns on the host" if results.emulated else results.counter_unit,
    )


def recorded(results: ExperimentResults, variant: str, case: str, operation: str) -> int:
    """How many operations were filed so, with those whose cost is set apart."""
    where = variant, case, operation
    parts = [results.distribution(*where), *results.set_apart(*where).values()]
    return sum(part.n for part in parts if part)


def unlocks_in_kernel(variant: str, limit: float) -> Quantity:
    """The share of its uncontended unlocks that make a system call, as all its baseline's do."""

    def find(results: ExperimentResults) -> float:
        overhead(results, variant, "uncontended", "unlock", "avg")
        cases = ("uncontended", "deferred", "contended")
        plain, deferred, contended = (recorded(results, variant, c, "unlock") for c in cases)
        calls = results.count(variant, "uncontended", "unlocks with a system call") or 0
        # A redraw of a single job has half its samples, and all its counts.
        unlocks = plain + deferred + contended
        kept = unlocks / (results.count(variant, "tasks", "jobs") or unlocks)
        return 100 * (calls * kept + deferred) / (plain + deferred)

    name = f"{variant}, percentage of uncontended unlocks with a system call"
    return Quantity(name, find, bands.at_most(100 * limit), "percent")
