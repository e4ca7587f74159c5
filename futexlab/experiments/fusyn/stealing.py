"""The cases ``stealing-MODE`` of the unlock-modes experiment: the paper's Figure 2."""

from __future__ import annotations

from futexlab.experiments import bands
from futexlab.experiments.fusyn.published import VARIANT
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, needed
from futexlab.model.experiment import Job, PlanContext, arguments
from futexlab.model.findings import Number, Table
from futexlab.model.numbers import ratio
from futexlab.results.view import ExperimentResults

CASES = {mode: f"stealing-{mode}" for mode in ("serialized", "parallel")}

METHOD = """\
stealing: a high thread sleeps on the lock on one CPU. On another, a low thread unlocks and at \
once tries the lock again. The lock is stolen if the low thread gets it before the high one has \
had it. Emulated CPUs take turns, so there the count shows what a mode allows, and not how often \
hardware would do it."""


def plan(context: PlanContext) -> list[Job]:
    rounds = context.by_profile(smoke=10, default=200, paper=100_000)
    return [
        Job(
            variant,
            "fl-lock-stealing",
            arguments(variant=variant, case=case, mode=mode, rounds=rounds),
            seconds=0.1 + rounds * 2e-4,
            cpus=2,
            part=case,
        )
        for variant in context.variants
        for mode, case in CASES.items()
    ]


def _percent_stolen(results: ExperimentResults, mode: str) -> float | None:
    counts = results.counts(VARIANT, CASES[mode])
    return ratio(counts.get("stolen"), counts.get("rounds", 0) / 100)


def _despite_serializing(results: ExperimentResults) -> float:
    stolen = needed(results, VARIANT, _percent_stolen(results, "serialized"))
    if not stolen and not needed(results, VARIANT, _percent_stolen(results, "parallel")):
        raise UnfitError("Parallel unlock lost no lock either, so the low thread had no chance")
    return stolen


def _control(results: ExperimentResults) -> str:
    stolen = _percent_stolen(results, "parallel")
    return f"After a parallel unlock it was stolen in {stolen:.3g}% of the rounds" if stolen else ""


CLAIM = PaperClaim(
    "no-stealing",
    "Section 1.2, Figure 2",
    "Serialized unlock keeps a less urgent thread on another CPU from stealing the lock.",
    "Never stolen, where a parallel unlock allows it. The paper argues this and measures nothing.",
    [
        Quantity(
            "lock stolen after a serialized unlock",
            _despite_serializing,
            bands.exactly(0),
            measured_in="% of rounds",
            guarantee=True,
        )
    ],
    remark=_control,
)


def tables(results: ExperimentResults) -> list[Table]:
    rows = [
        (mode, Number(counts.get("rounds")), Number(counts.get("stolen")))
        for mode, case in CASES.items()
        if (counts := results.counts(VARIANT, case))
    ]
    table = Table("stealing", "Lock stealing", "rounds", ("unlock", "rounds", "stolen"), rows)
    return [table] if rows else []
