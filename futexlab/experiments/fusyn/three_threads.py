"""Case ``three-threads`` of the inversion experiment: low, middle and high."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from futexlab.experiments.fusyn.common import time_unit, undecided
from futexlab.experiments.plots import colour
from futexlab.model.distribution import Distribution
from futexlab.model.findings import Claim, Figure, Number, Table, Verdict
from futexlab.model.numbers import readable
from futexlab.model.variants import all_variants
from futexlab.results.view import ExperimentResults

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

CASE = "three-threads"
CONTROL = "glibc-normal"
SECTION_US = 1000
MIDDLE_US = 2000

METHOD = (
    f"three-threads: on one CPU, a low thread enters a section of {SECTION_US / 1000:g} ms and "
    "from there releases a high thread, which wants the lock, and a middle thread, which "
    f"computes for {MIDDLE_US / 1000:g} ms or two, four or eight times that. Blocking runs from "
    "the high thread's release until it has the lock. A round is inverted if the middle thread "
    "ran in that time."
)


@dataclass(frozen=True)
class Outcome:
    """One variant's rounds. Times are in milliseconds."""

    blocking: Distribution
    inverted: int
    by_middle: dict[float, Distribution]

    @property
    def growth(self) -> float | None:
        """The median blocking added by each millisecond that the middle thread computes."""
        short, long = min(self.by_middle), max(self.by_middle)
        low, high = (self.by_middle[length].quantile(0.5) for length in (short, long))
        if short == long or low is None or high is None:
            return None
        return (high - low) / (long - short)


def _outcomes(results: ExperimentResults) -> dict[str, Outcome]:
    outcomes = {}
    for variant in results.variants:
        rows = results.rows(variant, CASE, "rounds")
        if not len(rows):
            continue
        blocking, middle = rows["blocking"].to_numpy(), rows["middle"].to_numpy()
        by_middle = {
            length / 1e6: Distribution.of(blocking[middle == length]).scaled(1e-6)
            for length in sorted(set(middle.tolist()))
        }
        whole = Distribution.merged(by_middle.values())
        outcomes[variant] = Outcome(whole, int(rows["inverted"].sum()), by_middle)
    return outcomes


def _promises_bound(variant: str) -> bool:
    known = all_variants().get(variant)
    return known is not None and "bounded" in known.traits


def _control_claim(results: ExperimentResults, outcome: Outcome | None) -> Claim:
    key = "unbounded-without-protocol"
    statement = "Without a protocol, the high thread waits for as long as the middle one runs."
    if outcome is None or outcome.growth is None:
        return undecided(key, statement, results, CONTROL)
    evidence = (
        f"{CONTROL}: {outcome.inverted:,} of {outcome.blocking.n:,} rounds inverted, and each "
        f"millisecond of the middle thread added {outcome.growth:z.2f} ms of blocking"
    )
    holds = outcome.inverted == outcome.blocking.n and outcome.growth > 0.5
    return Claim(key, statement, Verdict.of(holds), evidence)


def _bounded_claim(results: ExperimentResults, outcomes: dict[str, Outcome]) -> Claim:
    key = "bounded-with-protocol"
    statement = "Inheritance, ceilings and boosting keep the middle thread out of that wait."
    promised = {name: outcome for name, outcome in outcomes.items() if _promises_bound(name)}
    if not promised:
        return undecided(key, statement, results, "fulock-pi")
    broken = [
        f"{name} was inverted in {outcome.inverted:,} of {outcome.blocking.n:,} rounds"
        for name, outcome in promised.items()
        if outcome.inverted
    ]
    worst = max(promised, key=lambda name: promised[name].blocking.max or 0)
    evidence = "; ".join(broken) or (
        f"no round inverted under {', '.join(promised)}; the longest blocking was "
        f"{readable(promised[worst].blocking.max)} {time_unit(results, 'ms')} ({worst})"
    )
    return Claim(key, statement, Verdict.of(not broken), evidence)


def claims(results: ExperimentResults) -> list[Claim]:
    outcomes = _outcomes(results)
    return [_control_claim(results, outcomes.get(CONTROL)), _bounded_claim(results, outcomes)]


def tables(results: ExperimentResults) -> list[Table]:
    rows = [
        (
            variant,
            "yes" if _promises_bound(variant) else "no",
            Number(outcome.blocking.n),
            Number(outcome.inverted),
            Number(outcome.blocking.quantile(0.5), 2),
            Number(outcome.blocking.max, 2),
            Number(outcome.growth, 2),
        )
        for variant, outcome in _outcomes(results).items()
    ]
    columns = ("variant", "promises a bound", "rounds", "inverted", "p50", "max", "growth")
    note = "Growth is the blocking added by each millisecond that the middle thread computes."
    title = "Blocking of the high thread"
    return [Table("blocking", title, time_unit(results, "ms"), columns, rows, note)] if rows else []


def _draw(outcomes: dict[str, Outcome], unit: str, canvas: Canvas) -> None:
    ax = canvas.subplots()
    for row, (variant, outcome) in enumerate(outcomes.items()):
        worst = [distribution.max or 0 for distribution in outcome.by_middle.values()]
        ax.plot(worst, [row] * len(worst), marker="o", color=colour(variant))
    ax.axvline(SECTION_US / 1000, color="grey", linestyle=":")
    ax.set_yticks(range(len(outcomes)), list(outcomes))
    ax.set(xlim=(0, None), ylim=(len(outcomes) - 0.5, -0.5), xlabel=f"longest blocking, {unit}")


def figures(results: ExperimentResults) -> list[Figure]:
    outcomes, unit = _outcomes(results), time_unit(results, "ms")
    if not outcomes:
        return []
    note = (
        "One dot for each length of the middle thread's work. Under a protocol they coincide, "
        "next to the dotted line at the length of the section."
    )
    title = "Blocking as the middle thread's work grows"
    size = (9.0, 1.4 + 0.22 * len(outcomes))
    return [Figure("blocking-growth", title, unit, partial(_draw, outcomes, unit), note, size)]
