"""How far deferred updates shift the curves of Figure 1, and what the paper concludes from it.

The paper's text gives each shift in cycles, and no cost of a whole decision. So a shift compares
as a share of what Table 1 has: the baseline's uncontended pair.
"""

from __future__ import annotations

from futexlab.experiments import bands
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, needed, quotient
from futexlab.experiments.spliet import published, quantities
from futexlab.experiments.spliet.published import (
    ADDED_SCHEDULING,
    BOOSTED_DU,
    DEFERRED_UPDATE,
    PCP_DU,
    baseline,
)
from futexlab.model.distribution import Distribution
from futexlab.model.findings import Cell, Number, Table
from futexlab.model.numbers import difference
from futexlab.results.view import ExperimentResults

_QUANTILES = (0.1, 0.5, 0.9)
_MISSES = (
    "The added checks are a few dozen instructions, so their time is in cache misses on the "
    "threads' pages, which a count leaves out"
)
_TLB = "What sets the two apart is a flush of the TLB, whose time a count leaves out"


def group_of(variant: str) -> str:
    return "three-cores" if variant in published.THREE_CORES else "one-core"


def _cost(results: ExperimentResults, variant: str, group: str) -> float | None:
    """The average for each decision, with the changes of protection spread over them."""
    decisions = results.distribution(variant, group, "schedule")
    if not decisions or decisions.mean is None:
        return None
    protect = results.distribution(variant, group, "protect") or Distribution()
    return decisions.mean + (protect.mean or 0) * protect.n / decisions.n


def added(results: ExperimentResults, variant: str, other: str, group: str) -> float | None:
    cost, base = _cost(results, variant, group), _cost(results, other, group)
    return None if variant == other else difference(cost, base)


def _quantile(results: ExperimentResults, variant: str, q: float) -> float | None:
    decisions = results.distribution(variant, group_of(variant), "schedule")
    return decisions.quantile(q) if decisions else None


def _average(results: ExperimentResults, variant: str) -> float:
    return needed(results, variant, _cost(results, variant, group_of(variant)))


def _shift(results: ExperimentResults, variant: str) -> float:
    return _average(results, variant) - _average(results, baseline(variant))


def _locks(results: ExperimentResults) -> ExperimentResults | None:
    return results.sibling("lock-overhead")


def _pair(results: ExperimentResults, variant: str) -> float:
    locks = results.once(_locks)
    if not locks:
        raise UnfitError("The scale comes from lock-overhead, which must be in the same run")
    return quantities.pair(locks, variant)


def _size(variant: str) -> Quantity:
    base = baseline(variant)
    return Quantity(
        f"{variant}'s shift / {base}'s uncontended pair",
        lambda results: quotient(_shift(results, variant), _pair(results, base)),
        bands.ratio(ADDED_SCHEDULING[variant] / published.pair(base)),
        hardware=_MISSES,
    )


def _shape(variant: str) -> Quantity:
    """A fixed cost moves a curve and leaves its width, where a proportional one stretches it."""

    def width(results: ExperimentResults, name: str) -> float:
        low, _, high = (needed(results, name, _quantile(results, name, q)) for q in _QUANTILES)
        return high - low

    return Quantity(
        f"{variant} / {baseline(variant)}, width from the 10th to the 90th percentile",
        lambda results: quotient(width(results, variant), width(results, baseline(variant))),
        bands.alike(),
    )


def _overlap(variant: str, other: str, hardware: str = "") -> Quantity:
    return Quantity(
        f"{variant} / {other}, average decision",
        lambda results: quotient(_average(results, variant), _average(results, other)),
        bands.alike(),
        hardware=hardware,
    )


def _lead(variant: str, other: str) -> Quantity:
    def find(results: ExperimentResults) -> float:
        lead = _shift(results, variant) - _shift(results, other)
        return quotient(lead, _pair(results, baseline(variant)))

    theirs = (ADDED_SCHEDULING[variant] - ADDED_SCHEDULING[other]) / published.pair(
        baseline(variant)
    )
    name = f"{variant}'s shift less {other}'s / {baseline(variant)}'s uncontended pair"
    return Quantity(name, find, bands.ratio(theirs, None))


def _against_saving(variant: str) -> Quantity:
    def find(results: ExperimentResults) -> float:
        shift = _shift(results, variant)
        saved = _pair(results, baseline(variant)) - _pair(results, variant)
        # Without a saving the ratio would turn negative, and pass for a small one.
        return shift / max(saved, 1)

    saved = published.pair(baseline(variant)) - published.pair(variant)
    band = bands.at_most(1 / bands.FACTOR, ADDED_SCHEDULING[variant] / saved, is_ratio=True)
    return Quantity(f"{variant}'s shift / its saving on a pair", find, band, hardware=_MISSES)


CLAIMS = (
    PaperClaim(
        "shift-one-core",
        "Figure 1(a), Section V-D",
        "Both forms of PCP-DU add a fixed cost to each scheduling decision: pcp's curve, shifted.",
        "about 700 cycles, with the same shape",
        [*map(_size, PCP_DU), *map(_shape, PCP_DU)],
    ),
    PaperClaim(
        "pcp-forms-overlap",
        "Figure 1(a), Section V-D",
        "A decision costs about the same under pcp-du-pf as under pcp-du-bool, although the "
        "first changes a page's protection.",
        "the curves overlap",
        [_overlap(*PCP_DU, hardware=_TLB)],
    ),
    PaperClaim(
        "shift-three-cores",
        "Figure 1(b), Section V-D",
        "mpcp-du and fmlp-du add to each scheduling decision, over baselines that cost the same.",
        "about 650 and 400 cycles, and the baselines' curves overlap",
        [*map(_size, BOOSTED_DU), _overlap("mpcp-new", "fmlp-new")],
    ),
    PaperClaim(
        "mpcp-above-fmlp",
        "Figure 1(b), Section V-D",
        "mpcp-du gives the scheduler more work than fmlp-du: a ceiling and a priority queue.",
        "about 250 cycles more",
        [_lead(*BOOSTED_DU)],
        remark="Here one hook boosts the holders of both, and of their baselines",
    ),
    PaperClaim(
        "net-saving",
        "Section V-D",
        "Deferred updates add much less to a scheduling decision than they save on one "
        "uncontended section.",
        "400 to 700 cycles added, and 1,593 to 1,849 saved",
        [*map(_against_saving, DEFERRED_UPDATE)],
    ),
)


def tables(results: ExperimentResults) -> list[Table]:
    """Our shifts, and the paper's beside them."""
    rows: list[list[Cell]] = [
        [
            variant,
            Number(average, 1),
            *(
                Number(
                    difference(*(_quantile(results, v, q) for v in (variant, baseline(variant))))
                )
                for q in _QUANTILES
            ),
        ]
        for variant in DEFERRED_UPDATE
        if (average := added(results, variant, baseline(variant), group_of(variant))) is not None
    ]
    title = "Figure 1: shift against the baseline's curve"
    ours = Table(
        "shift",
        title,
        results.counter_unit,
        ["variant", "avg", *(f"at {q:.0%}" for q in _QUANTILES)],
        rows,
        note="Only the average has pcp-du-pf's changes of protection in it.",
    )
    theirs = Table(
        "decisions-published",
        title,
        "cycles",
        ["variant", "over baseline"],
        [[variant, Number(cycles)] for variant, cycles in ADDED_SCHEDULING.items()],
        note="Approximate values from the text of section V-D.",
        published=True,
        beside=ours.key,
    )
    return [ours, theirs] if rows else []
