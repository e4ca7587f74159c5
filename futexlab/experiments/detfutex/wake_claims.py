"""What Section VI-A and Figure 6 say of the cost of a wake."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from futexlab.experiments import bands
from futexlab.experiments.detfutex.common import CACHES, OURS, SIZES
from futexlab.experiments.detfutex.published import WAKE_US, Wake
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, needed, quotient
from futexlab.results.view import ExperimentResults

if TYPE_CHECKING:
    import pandas as pd

KINDS = {"same": "on the same futex", "distinct": "on distinct futexes"}


def sweep(results: ExperimentResults, variant: str, kind: str) -> pd.Series[float]:
    """The median cost by the number of waiters. It is empty without sweeps."""
    rows = results.rows(variant, f"{kind}-sweep", "wake").reindex(columns=["waiters", "cost"])
    return rows.groupby("waiters")["cost"].median()


def _our_sweep(results: ExperimentResults, kind: str) -> pd.Series[float]:
    curve = sweep(results, OURS, kind)
    if len(curve) < SIZES[0]:
        raise UnfitError(results.why_missing(OURS))
    return curve


def _growth_per_doubling(curve: pd.Series[float], statistic: str) -> tuple[float, float]:
    """In the later half of the doublings, and in all. Each doubling weighs the same."""
    logarithm = np.log2(curve.index.to_numpy(float))
    points = curve.to_frame().assign(x=logarithm).groupby(np.ceil(logarithm))
    x, y = points["x"].mean().to_numpy(), points["cost"].agg(statistic).to_numpy()
    late, whole = (np.polyfit(x[first:], y[first:], 1)[0] for first in (len(x) // 2, 0))
    return round(late, 6), round(whole, 6)


def _steadiness(kind: str, results: ExperimentResults) -> float:
    """1 for a logarithm, more for what is steeper, and 0 for a curve that stops rising."""
    late, whole = _growth_per_doubling(_our_sweep(results, kind), "mean")
    return quotient(late, abs(whole)) if late > 0 else 0


def _on_growth(kind: str, results: ExperimentResults) -> str:
    with suppress(UnfitError):
        curve = _our_sweep(results, kind)
        mean, dearest = (round(_growth_per_doubling(curve, s)[0], 1) + 0 for s in ("mean", "max"))
        return (
            f"In the later doublings, up to {curve.index.max():,} waiters, each adds {mean:g} "
            f"{results.counter_unit} to the mean wake and {dearest:g} to the dearest"
        )
    return ""


def _measured(results: ExperimentResults) -> dict[str, Wake]:
    found = {kind: results.distribution(OURS, f"{kind}-sweep", "wake") for kind in KINDS}
    return {
        kind: Wake(*(needed(results, OURS, getattr(each, name, None)) for name in Wake._fields))
        for kind, each in found.items()
    }


def _overhead(
    name: str, formula: Callable[[Mapping[str, Wake]], float], better: bands.Better
) -> Quantity:
    band = bands.ratio(formula(WAKE_US), better)
    return Quantity(name, lambda results: formula(_measured(results)), band, hardware=CACHES)


def _over_min(kind: str, figure: str, wakes: Mapping[str, Wake]) -> float:
    return quotient(getattr(wakes[kind], figure), wakes[kind].min)


CLAIMS = (
    *(
        PaperClaim(
            f"wake-{kind}",
            f"Section VI-A, Figure 6, test {test}",
            f"With waiters {KINDS[kind]}, a {OURS} wake grows with the logarithm of their number.",
            "Logarithmic growth, so each doubling adds the same",
            [
                Quantity(
                    f"Wake, {kind}: late over overall growth per doubling",
                    partial(_steadiness, kind),
                    bands.Band(1, 1 / bands.FACTOR, bands.FACTOR, "lower", is_ratio=True),
                )
            ],
            remark=partial(_on_growth, kind),
        )
        for kind, test in zip(KINDS, "AB", strict=True)
    ),
    PaperClaim(
        "wake-overhead",
        "Section VI-A",
        f"Over all numbers of waiters, the trees of {OURS} add a moderate cost to a wake.",
        "; ".join(
            f"{wake.min:.3f} µs at least, {wake.mean:.3f} on average and {wake.max:.3f} at most "
            f"{KINDS[kind]}"
            for kind, wake in WAKE_US.items()
        ),
        [
            *(
                _overhead(f"Wake, {kind}: {top} over min", partial(_over_min, kind, top), "lower")
                for kind in KINDS
                for top in ("mean", "max")
            ),
            _overhead(
                "Mean wake: distinct over same futex",
                lambda wakes: quotient(wakes["distinct"].mean, wakes["same"].mean),
                None,
            ),
        ],
    ),
    PaperClaim(
        "wake-spikes",
        "Section VI-A, Figure 6",
        "Rebalancing the AVL trees makes the cost of a wake spike at regular numbers of waiters.",
        "Spikes at multiples of powers of two",
        untested="The trees here are red-black, and rebalance at other points. The plot of the "
        "sweeps shows their spikes",
    ),
    PaperClaim(
        "wake-cache-misses",
        "Section VI-A",
        "Tree nodes at the same offset of page-aligned blocks soon bring out the caches' worst.",
        "The worst case is reached quickly",
        untested="It is due to the layout of PikeOS's thread control blocks, and no experiment "
        "counts cache misses",
    ),
)
