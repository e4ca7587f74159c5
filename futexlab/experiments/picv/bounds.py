"""Measured response times against their bounds, over many task sets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from futexlab.experiments import bands, plots
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, needed
from futexlab.experiments.picv.published import VARIANTS
from futexlab.experiments.picv.recorded import RecordedSet, in_ms, recorded_sets
from futexlab.model.findings import Figure
from futexlab.results.view import ExperimentResults
from futexlab.rta.model import MS

MIN_RANDOM_SETS = 50


@dataclass(frozen=True)
class Tally:
    pairs: Sequence[tuple[int, int]]
    """The bound and the worst response time of every client that has both."""
    bounded_sets: int
    """How many sets have a bound for each of their clients."""
    sets: int

    @classmethod
    def of(cls, sets: Sequence[RecordedSet]) -> Tally:
        pairs, bounded = [], 0
        for recorded in sets:
            bounds = recorded.bounds()
            bounded += None not in bounds.values()
            pairs += [(b, worst) for name, worst in recorded.worst.items() if (b := bounds[name])]
        return cls(pairs, bounded, len(sets))

    @property
    def exceeded(self) -> int:
        return sum(worst > bound for bound, worst in self.pairs)

    @property
    def closest(self) -> float | None:
        """The highest share of its bound that a response time reached."""
        return max((worst / bound for bound, worst in self.pairs), default=None)

    def describe(self) -> str:
        if not self.pairs:
            return "no client has a bound"
        return (
            f"{self.exceeded} of {len(self.pairs)} worst response times exceeded their bounds, "
            f"and the highest was {self.closest:.1%} of its bound"
        )


def random_tallies(results: ExperimentResults) -> dict[str, Tally]:
    return {variant: Tally.of(recorded_sets(results, variant, "random")) for variant in VARIANTS}


def _closest(results: ExperimentResults) -> float:
    tally = results.once(random_tallies)["picv"]
    if tally.sets and not tally.exceeded and tally.bounded_sets < MIN_RANDOM_SETS:
        raise UnfitError(f"It takes {MIN_RANDOM_SETS} schedulable sets to bear this out")
    return needed(results, "picv", tally.closest)


def _remark(results: ExperimentResults) -> str:
    return " ".join(
        f"Under {variant}, in {tally.sets} sets of which {tally.bounded_sets} are schedulable, "
        f"{tally.describe()}."
        for variant, tally in reversed(results.once(random_tallies).items())
        if tally.sets
    )


RANDOM_CLAIM = PaperClaim(
    "random-sets",
    "Section 6.2, with Equation 1",
    "In other task sets too, no response time under picv exceeds its bound.",
    "Every set that was tried agreed with the analysis. The sets are not given",
    [
        Quantity(
            "highest response time / bound, random sets",
            _closest,
            bands.at_most(1, is_ratio=True),
            in_ms,
            guarantee=True,
        )
    ],
    remark=_remark,
)


def figure(tallies: Mapping[str, Tally]) -> Figure:
    return Figure(
        "random-sets",
        "Worst response times in random task sets",
        "ms",
        partial(_draw, tallies),
        note="One point for each client. Above the line it exceeded its bound. The bounds are "
        "not meant to hold for condvar, which is the control.",
    )


def _draw(tallies: Mapping[str, Tally], canvas: plots.Canvas) -> None:
    ax = canvas.subplots()
    for variant, tally in tallies.items():
        if tally.pairs:
            ax.plot(
                [bound / MS for bound, _ in tally.pairs],
                [worst / bound for bound, worst in tally.pairs],
                "o" if variant == "picv" else "x",
                markersize=3.5,
                color=plots.colour(variant),
                label=variant,
            )
    ax.axhline(1, color="grey", linewidth=0.8)
    ax.set(xscale="log", yscale="log", xlabel="bound (ms)", ylabel="worst response time / bound")
    plots.add_legend(ax)
