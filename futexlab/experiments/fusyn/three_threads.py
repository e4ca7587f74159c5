"""Case ``three-threads`` of the inversion experiment: low, middle and high."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from futexlab.experiments import bands, plots
from futexlab.experiments.claims import ClaimTest, Need, Outcome
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError
from futexlab.model.distribution import Distribution
from futexlab.model.findings import Figure, Number, Table
from futexlab.model.numbers import difference, ratio, readable
from futexlab.results.view import ExperimentResults

CASE = "three-threads"
CONTROL = "glibc-normal"
PLAIN, PROTOCOLS = "fulock", ("fulock-pi", "fulock-pp", "fulock-kco")
"""The paper's own locks."""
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
class Rounds:
    """One variant's rounds. Times are in milliseconds."""

    blocking: Distribution
    inverted: int
    by_middle: dict[float, Distribution]

    @property
    def growth(self) -> float | None:
        """The median blocking added by each millisecond that the middle thread computes."""
        short, long = min(self.by_middle), max(self.by_middle)
        added = difference(self.by_middle[long].median, self.by_middle[short].median)
        return ratio(added, long - short)


def _outcomes(results: ExperimentResults) -> dict[str, Rounds]:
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
        outcomes[variant] = Rounds(whole, int(rows["inverted"].sum()), by_middle)
    return outcomes


def _promises_bound(results: ExperimentResults, variant: str) -> str:
    traits = results.traits(variant)
    return "unknown" if traits is None else "yes" if "bounded" in traits else "no"


def _control(results: ExperimentResults, variant: str) -> Rounds | None:
    rounds = results.once(_outcomes).get(variant)
    return rounds if rounds and rounds.growth is not None else None


def _promised(results: ExperimentResults, _: str) -> dict[str, Rounds]:
    """Any variant of ours that promises a bound will do, but for the paper's."""
    outcomes = results.once(_outcomes)
    return {
        name: outcome
        for name, outcome in outcomes.items()
        if _promises_bound(results, name) == "yes"
        and name not in PROTOCOLS
        and not results.is_own(name)
    }


def _is_unbounded(_: ExperimentResults, rounds: Rounds) -> Outcome:
    return rounds.inverted == rounds.blocking.n and (rounds.growth or 0) > 0.5, (
        f"{CONTROL}: {rounds.inverted:,} of {rounds.blocking.n:,} rounds inverted, and each "
        f"millisecond of the middle thread added {rounds.growth:z.2f} ms of blocking"
    )


def _are_bounded(results: ExperimentResults, promised: dict[str, Rounds]) -> Outcome:
    broken = [
        f"{name} was inverted in {outcome.inverted:,} of {outcome.blocking.n:,} rounds"
        for name, outcome in promised.items()
        if outcome.inverted
    ]
    worst = max(promised, key=lambda name: promised[name].blocking.max or 0)
    evidence = "; ".join(broken) or (
        f"no round inverted under {', '.join(promised)}; the longest blocking was "
        f"{readable(promised[worst].blocking.max)} {results.time_unit('ms')} ({worst})"
    )
    return not broken, evidence


def _percent_inverted(results: ExperimentResults, variant: str) -> float:
    if (rounds := results.once(_outcomes).get(variant)) is None:
        raise UnfitError(results.why_missing(variant))
    return 100 * rounds.inverted / rounds.blocking.n


def _despite_protocol(variant: str, results: ExperimentResults) -> float:
    inverted = _percent_inverted(results, variant)
    if not inverted and not _percent_inverted(results, PLAIN):
        raise UnfitError(f"{PLAIN} was never inverted either, though it has no protocol")
    return inverted


CLAIMS = (
    PaperClaim(
        "bounded-with-protocol",
        "Section 1.2, Figures 1, 3 and 4",
        "Inheritance and protection keep a middle thread from prolonging the high thread's wait.",
        "The middle thread never preempts the owner, as it does without a protocol. The paper "
        "draws this and measures nothing.",
        [
            Quantity(
                f"inversions under {variant}",
                partial(_despite_protocol, variant),
                bands.exactly(0),
                measured_in="% of rounds",
                guarantee=True,
            )
            for variant in PROTOCOLS
        ],
    ),
    ClaimTest(
        "unbounded-without-protocol",
        "Without a protocol, the high thread waits for as long as the middle one runs.",
        _is_unbounded,
        [Need(_control, CONTROL)],
    ),
    ClaimTest(
        "bounded-elsewhere",
        "The other variants that promise a bound keep the middle thread out of that wait.",
        _are_bounded,
        [Need(_promised, "prio-inherit")],
    ),
)


def tables(results: ExperimentResults) -> list[Table]:
    rows = [
        (
            variant,
            _promises_bound(results, variant),
            Number(outcome.blocking.n),
            Number(outcome.inverted),
            Number(outcome.blocking.median, 2),
            Number(outcome.blocking.max, 2),
            Number(outcome.growth, 2),
        )
        for variant, outcome in results.once(_outcomes).items()
    ]
    columns = ("variant", "promises a bound", "rounds", "inverted", "p50", "max", "growth")
    note = "Growth is the blocking added by each millisecond that the middle thread computes."
    title = "Blocking of the high thread"
    return [Table("blocking", title, results.time_unit("ms"), columns, rows, note)] if rows else []


def _draw(outcomes: dict[str, Rounds], unit: str, canvas: plots.Canvas) -> None:
    ax = canvas.subplots()
    for row, (variant, outcome) in enumerate(outcomes.items()):
        worst = [distribution.max or 0 for distribution in outcome.by_middle.values()]
        ax.plot(worst, [row] * len(worst), marker="o", color=plots.colour(variant))
    ax.axvline(SECTION_US / 1000, color="grey", linestyle=":")
    ax.set_yticks(range(len(outcomes)), list(outcomes))
    ax.set(xlim=(0, None), ylim=(len(outcomes) - 0.5, -0.5), xlabel=f"longest blocking, {unit}")


def figures(results: ExperimentResults) -> list[Figure]:
    outcomes, unit = results.once(_outcomes), results.time_unit("ms")
    if not outcomes:
        return []
    note = (
        "One dot for each length of the middle thread's work. Under a protocol they coincide, "
        "next to the dotted line at the length of the section."
    )
    title = "Blocking as the middle thread's work grows"
    size = (9.0, 1.4 + 0.22 * len(outcomes))
    return [Figure("blocking-growth", title, unit, partial(_draw, outcomes, unit), note, size)]
