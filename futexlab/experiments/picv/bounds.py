"""Measured response times against their bounds, over many task sets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from futexlab.experiments import plots
from futexlab.experiments.claims import ClaimTest, Need, Outcome
from futexlab.experiments.picv.published import VARIANTS
from futexlab.experiments.picv.recorded import RecordedSet, recorded_sets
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

    def describe(self) -> str:
        if not self.pairs:
            return "no client has a bound"
        closest = max(worst / bound for bound, worst in self.pairs)
        return (
            f"{self.exceeded} of {len(self.pairs)} worst response times exceeded their bounds, "
            f"and the highest was {closest:.1%} of its bound"
        )


def random_tallies(results: ExperimentResults) -> dict[str, Tally]:
    return {variant: Tally.of(recorded_sets(results, variant, "random")) for variant in VARIANTS}


def _tally(results: ExperimentResults, variant: str) -> Tally | None:
    tally = results.once(random_tallies)[variant]
    return tally if tally.sets else None


def _within_bounds(results: ExperimentResults, picv: Tally) -> Outcome:
    evidence = f"{picv.bounded_sets} of {picv.sets} sets are schedulable; {picv.describe()}."
    if control := _tally(results, "condvar"):
        evidence += f" Under condvar, in {control.sets} of the sets, {control.describe()}."
    too_few = not picv.exceeded and picv.bounded_sets < MIN_RANDOM_SETS
    return None if too_few else not picv.exceeded, evidence


RANDOM_CLAIM = ClaimTest(
    "random-sets",
    f"In at least {MIN_RANDOM_SETS} random task sets, no response time under picv exceeds "
    "its bound, with the measured overheads inside the recurrence.",
    _within_bounds,
    [Need(_tally, "picv")],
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
