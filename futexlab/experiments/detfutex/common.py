"""What the experiments on deterministic futexes have in common."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from futexlab.experiments import bands, plots
from futexlab.experiments.ledger import UnfitError, quotient
from futexlab.model.distribution import Distribution, Floats
from futexlab.model.experiment import RT, Job, PlanContext, arguments
from futexlab.model.findings import Number
from futexlab.results.view import ExperimentResults

STOCK, RIVAL, OURS = VARIANTS = ("futex", "futex-private-hash", "detfutex")
BASELINE = STOCK + RT
"""The paper's Linux had the real-time patch."""
SHOWN = (BASELINE, *VARIANTS)
SIZES = tuple(2**power for power in range(4, 13))
# Over a narrower range of waiters, linear and logarithmic growth are too alike to judge.
LEAST_RANGE = 16

# Linux allows one thread for each 128 KiB of memory, and needs a few for itself.
WAITER_POOL_MEMORY_MIB = 1024

SEEDS = 6
"""How many jobs a case has where a seed picks its futexes."""

# For differences that the paper only plots or names: as a ratio, and in the counter's unit.
DEARER = bands.at_least(bands.SAME, is_ratio=True)
HIGHER = bands.at_least(1)
CACHES = "The paper puts the cost of walking its lists and trees down to cache misses"

Series = Mapping[int, Distribution]


def choosing(variant: str) -> tuple[str, ...]:
    """Its arguments. The private hash is no lock of its own, so the checks of futex cover it."""
    if variant == RIVAL:
        return arguments(variant=STOCK, hash="private")
    return arguments(variant=variant)


def with_baseline(context: PlanContext, jobs: Sequence[Job]) -> list[Job]:
    """Linux's jobs run on PREEMPT_RT as well. The smoke profile needs no second kernel."""
    wanted = context.profile != "smoke"
    return [*jobs, *(job.on_preempt_rt() for job in jobs if wanted and job.variant == STOCK)]


def shown(results: ExperimentResults) -> list[str]:
    return [variant for variant in SHOWN if variant in (STOCK, OURS) or variant in results.variants]


def late_over_early(curve: Floats) -> float:
    """The rise in the second half of ``curve`` over that in the first: 1 for a straight line."""
    half = (len(curve) - 1) // 2
    return quotient(curve[-1] - curve[-1 - half], curve[half] - curve[0])


def median(distribution: Distribution) -> float:
    return distribution.median or 0.0


def by_size(results: ExperimentResults, variant: str, kind: str, metric: str) -> Series:
    """The cases ``kind-N`` that have samples, by their number of waiters."""
    found = {size: results.distribution(variant, f"{kind}-{size}", metric) for size in SIZES}
    return {size: distribution for size, distribution in found.items() if distribution}


def wide_series(results: ExperimentResults, variant: str, kind: str, metric: str) -> Series:
    series = by_size(results, variant, kind, metric)
    if not series or max(series) < LEAST_RANGE * min(series):
        raise UnfitError(results.why_missing(variant))
    return series


def growth(series: Series) -> float:
    """The median with the most waiters, over that with the fewest."""
    return median(series[max(series)]) / median(series[min(series)])


def median_and_max(distribution: Distribution | None) -> tuple[Number, Number]:
    if distribution is None:
        return Number(None), Number(None)
    return Number(median(distribution)), Number(distribution.max)


def draw_by_size(ax: plots.Axes, title: str, unit: str, curves: Mapping[str, Series]) -> None:
    """Each variant's medians as a line, and its maxima as crosses."""
    for variant, series in curves.items():
        if series:
            sizes, samples = list(series), series.values()
            ax.plot(sizes, [median(d) for d in samples], label=variant, **plots.style(variant))
            ax.plot(sizes, [d.max or 0 for d in samples], "x", color=plots.colour(variant))
    ax.set_xscale("log", base=2)
    ax.set(title=title, xlabel="waiters", ylabel=unit)
    plots.add_legend(ax)
