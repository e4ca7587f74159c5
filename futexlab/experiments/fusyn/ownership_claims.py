"""What section 7 reports of the hand-over, and of whole programs."""

from __future__ import annotations

from functools import partial
from statistics import fmean

from futexlab.experiments import bands, words
from futexlab.experiments.claims import ClaimTest, Need, Outcome
from futexlab.experiments.fusyn import published
from futexlab.experiments.fusyn.published import LOAD_US, VARIANT
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, needed, quotient
from futexlab.model.numbers import difference, ratio, readable
from futexlab.results.view import ExperimentResults

FEW_WAITERS, MANY_WAITERS, MOST_WAITERS = 10, 2048, 3000
"""Linux allows a board of 512 MiB fewer than 4,000 threads."""
DEFAULT, NPTL = "fulock", "glibc-normal"
"""What a mutex without attributes is under RTNPTL, and without it."""
SLOW = "prio-protect"
"""The control, whose hand-over makes a further system call."""

_GROWTH = "The paper's queue is O(1) and it suspects caches, which the emulator lacks"


def pair(results: ExperimentResults, variant: str) -> float | None:
    cost = results.median(variant, "uncontended", "pair")
    return difference(cost, results.median(variant, "empty", "probe"))


def _mean(results: ExperimentResults, case: str, variant: str = VARIANT) -> float:
    """The paper gives averages. Zero is a clock too coarse to see a hand-over."""
    mean = needed(results, variant, results.mean(variant, case, "handover") or None)
    if case.endswith("-load") and not results.count(variant, case, "load bytes"):
        raise UnfitError(f"{case} moved no data")
    return mean


def _quotient(case: str, base: str, results: ExperimentResults) -> float:
    return _mean(results, case) / _mean(results, base)


def _few(results: ExperimentResults) -> list[float]:
    return [_mean(results, f"waiters-{n + 1}") for n in range(FEW_WAITERS)]


def _slowest_us(results: ExperimentResults) -> float:
    slowest = max(_mean(results, case) for case in LOAD_US)
    counts = results.counts(VARIANT, "idle")
    per_ns = ratio(counts.get("counter steps"), counts.get("counter ns"))
    return quotient(slowest, 1000 * needed(results, VARIANT, per_ns))


def _against_nptl(results: ExperimentResults, variant: str, case: str) -> float:
    return _mean(results, case, variant) / _mean(results, case, NPTL)


def _default_against_nptl(case: str, results: ExperimentResults) -> float:
    found = _against_nptl(results, DEFAULT, case)
    if found <= bands.SAME and _against_nptl(results, SLOW, case) <= bands.FACTOR:
        raise UnfitError(f"{SLOW} is near it too, so this cannot tell a slow lock from a fast one")
    return found


def _other_locks(results: ExperimentResults) -> str:
    def span(variant: str) -> str:
        found = [_against_nptl(results, variant, case) for case in _NEAR_CASES]
        return f"{min(found):.2f} to {max(found):.2f} times"

    remark = f"{words.REMARK} RTNPTL's default mutex has no protocol"
    try:
        return f"{remark}: {VARIANT} gives {span(VARIANT)}, and the control {SLOW} {span(SLOW)}"
    except UnfitError:
        return remark


def _pair_is_no_longer(results: ExperimentResults, ours: float, stock: float) -> Outcome:
    caveat = ", which is no time: an atomic counts as one" if results.emulated else ""
    return (
        ours <= stock,
        f"{readable(ours)} against {readable(stock)} {results.counter_unit}{caveat}",
    )


_NEAR_CASES = {
    "idle": "idle",
    "net-load": "under network load",
    "disk-load": "under disk load",
    f"waiters-{FEW_WAITERS}": f"with {FEW_WAITERS} waiters",
    f"waiters-{MANY_WAITERS}": f"with {MANY_WAITERS:,} waiters",
}

CLAIMS = (
    PaperClaim(
        "sub-millisecond",
        "Section 7, first paragraph",
        "Latencies stay below a millisecond.",
        f"The goal is met: the slowest hand-over given is {max(LOAD_US.values())} ± 10 µs.",
        [
            Quantity(
                "mean hand-over under the worst load",
                _slowest_us,
                bands.at_most(1000, max(LOAD_US.values())),
                measured_in=lambda results: results.time_unit("µs"),
                hardware="An emulated microsecond is a count of instructions",
            )
        ],
    ),
    PaperClaim(
        "near-glibc",
        "Section 7, first paragraph",
        "RTNPTL's mutex is slightly slower than NPTL's.",
        "Slightly slower in general, with no figure.",
        [
            Quantity(
                f"{DEFAULT} ÷ {NPTL}, hand-over {name}",
                partial(_default_against_nptl, case),
                words.LITTLE_MORE,
            )
            for case, name in _NEAR_CASES.items()
        ],
        remark=_other_locks,
    ),
    PaperClaim(
        "macro-benchmarks",
        "Section 7, Compatibility",
        "Whole programs perform as they do on NPTL.",
        "No obvious difference for Mozilla, SPECjbb2000 and MySQL, with no figure.",
        untested="We run none of those programs. The experiment applications runs others.",
    ),
    PaperClaim(
        "load",
        "Section 7, Latency",
        "Network load and disk load each about double the time of a hand-over.",
        "{} µs idle, {} under network load and {} under disk load, each ± 10.".format(
            *LOAD_US.values()
        ),
        [
            Quantity(
                f"hand-over {_NEAR_CASES[case]} ÷ idle",
                partial(_quotient, case, "idle"),
                bands.ratio(slowdown),
                hardware="The emulator has no caches or buses for load to compete for",
            )
            for case, slowdown in published.LOAD_SLOWDOWN.items()
        ],
        remark="Our network load stays on loopback, so no network card interrupts",
    ),
    PaperClaim(
        "few-waiters",
        "Section 7, Figure 8",
        "A hand-over costs the same with one to ten waiters.",
        f"About {published.FEW_WAITERS_US} ± 10 µs throughout. This is the text's figure: the "
        "plotted points are lost in our scan.",
        [
            Quantity(
                "slowest ÷ fastest hand-over, 1 to 10 waiters",
                lambda results: max(_few(results)) / min(_few(results)),
                bands.alike(1),
            )
        ],
    ),
    PaperClaim(
        "many-waiters",
        "Section 7, Figure 9",
        "The hand-over grows to nearly three times as long at 2,000 waiters, and no further.",
        f"From {published.FEW_WAITERS_US} to {published.MANY_WAITERS_US} µs, each ± 10, and then "
        "level. These are the text's figures: the plot and its range are lost in our scan.",
        [
            Quantity(
                f"hand-over with {MANY_WAITERS:,} ÷ 1 to 10 waiters",
                lambda results: _mean(results, f"waiters-{MANY_WAITERS}") / fmean(_few(results)),
                bands.ratio(published.MANY_WAITERS_GROWTH),
                hardware=_GROWTH,
            ),
            Quantity(
                f"hand-over with {MOST_WAITERS:,} ÷ {MANY_WAITERS:,} waiters",
                partial(_quotient, f"waiters-{MOST_WAITERS}", f"waiters-{MANY_WAITERS}"),
                bands.alike(1),
                hardware=_GROWTH,
            ),
        ],
    ),
    PaperClaim(
        "jitter",
        "Section 7, Jitter",
        "RTNPTL adds little jitter to NPTL's.",
        "About 1 µs more when idle, and 0.3 µs more under load.",
        untested="The paper does not define its jitter, and disowns both figures, since its clock "
        "resolved only 10 µs. Ours is in the table of the hand-over under load.",
    ),
    ClaimTest(
        "uncontended-pair",
        f"By the board's counter, the uncontended {VARIANT} pair is no longer than prio-inherit's.",
        _pair_is_no_longer,
        [Need(pair, variant) for variant in (VARIANT, "prio-inherit")],
    ),
)
