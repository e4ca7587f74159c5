"""What Section VI-B and Figure 7 say of requeues on deterministic futexes."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

import numpy as np

from futexlab.experiments import bands
from futexlab.experiments.claims import ClaimTest, Need, Outcome
from futexlab.experiments.detfutex.common import DEARER, HIGHER, OURS, STOCK
from futexlab.experiments.detfutex.requeue_curves import (
    AFTER,
    DURING,
    PATTERNS,
    QUANTILE,
    WAITED,
    C,
    Curves,
    D,
    furthest,
    nearly_worst,
    need_turns,
)
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, quotient
from futexlab.model.distribution import Floats
from futexlab.results.view import ExperimentResults

_PRIVATE = (*PATTERNS, "private-beside")
_KINDS = ("private", "shared")
_PERCENTILE = f"{QUANTILE * 100:.0f}th percentile"
_TICKS = "A timer's tick gives beta a turn within whatever call it hits"


def _curve(results: ExperimentResults, case: str, metric: str = AFTER) -> Floats:
    return results.once(Curves).of(OURS, case, metric)


def _control(results: ExperimentResults, variant: str = STOCK) -> float:
    """The figure of ``no-interference`` for Linux in pattern C, where only a lock is in the way."""
    return nearly_worst(results.once(Curves).slowdowns(variant, C, D))


def _private_slowdowns(results: ExperimentResults) -> list[Floats]:
    return [results.once(Curves).slowdowns(OURS, case, "private-alone") for case in _PRIVATE]


def _slowdown(results: ExperimentResults) -> float:
    need_turns(results)
    worst = max(map(nearly_worst, _private_slowdowns(results)))
    if _control(results) <= bands.SAME:
        raise UnfitError("The control showed no interference on Linux either")
    return worst


def _for_collisions(results: ExperimentResults) -> float:
    ratios = [_curve(results, case, DURING) / _curve(results, D, DURING) for case in PATTERNS]
    return furthest(np.concatenate(ratios))


def _on_overlap(results: ExperimentResults) -> str:
    with suppress(UnfitError):
        need_turns(results)
        calls = np.concatenate(_private_slowdowns(results))
        return (
            f"The first figure is the {_PERCENTILE} in the worst of five cases. For Linux in "
            f"pattern C it is {bands.short(_control(results))}. Of {len(calls):,} calls, "
            f"{(calls > bands.SAME).sum():,} took over a tenth longer. {_TICKS}"
        )
    return ""


def _for_running_beside(kind: str, results: ExperimentResults) -> float:
    return float(results.once(Curves).delays(OURS, f"{kind}-beside", f"{kind}-alone").mean())


def _holds_waited(results: ExperimentResults) -> Floats:
    need_turns(results)
    return results.once(Curves).calls(OURS, "shared-beside", WAITED).cost


def _on_holds(results: ExperimentResults) -> str:
    with suppress(UnfitError):
        holds = _holds_waited(results)
        return (
            f"This is the {_PERCENTILE}, with two CPUs. Of {len(holds):,} calls, "
            f"{(holds == 1).sum():,} saw one hold end and {(holds > 1).sum():,} more. {_TICKS}"
        )
    return ""


def _arc(kind: str, results: ExperimentResults) -> float:
    curve = _curve(results, f"{kind}-alone")
    middle = curve[(len(curve) - 1) // 2 : len(curve) // 2 + 1].mean()
    return float(middle - max(curve[0], curve[-1]))


def _sees_a_lock(_: ExperimentResults, slowdown: float) -> Outcome:
    return slowdown > bands.SAME, (
        f"The {_PERCENTILE} of alpha's calls in pattern C is {bands.short(slowdown)} times its "
        "undisturbed call."
    )


CLAIMS = (
    PaperClaim(
        "no-interference",
        "Sections V-I, VI-B and IX; abstract",
        f"With private futexes on {OURS}, a process never waits for another one's futex calls.",
        "No interference, other than through shared hardware",
        [
            Quantity(f"{OURS}: overlapped requeue over one alone", _slowdown, bands.alike()),
            Quantity(f"{OURS}: colliding over other addresses", _for_collisions, bands.alike()),
        ],
        remark=_on_overlap,
    ),
    PaperClaim(
        "sharing-costs",
        "Section VI-B, Figure 7, tests A and B",
        f"On {OURS}, a requeue costs more on shared futexes than on private ones.",
        "Shared futexes are dearer, shown as a plot",
        [
            Quantity(
                f"{OURS}: shared over private requeue",
                lambda r: quotient(*(_curve(r, f"{k}-alone").mean() for k in reversed(_KINDS))),
                DEARER,
            )
        ],
    ),
    PaperClaim(
        "parallel-costs",
        "Section VI-B, Figure 7, tests C and D",
        f"On {OURS}, a requeue takes longer while beta runs, even on private futexes.",
        "Longer for both kinds, shown as a plot",
        [
            Quantity(
                f"{OURS}, {kind}: requeue beside beta less alone",
                partial(_for_running_beside, kind),
                HIGHER,
                hardware=hardware,
            )
            for kind, hardware in (
                ("private", "The paper puts this down to shared caches, and the emulator has none"),
                ("shared", ""),
            )
        ],
    ),
    PaperClaim(
        "shared-bound",
        "Sections V-I, VI-B and IX",
        f"On shared futexes of {OURS}, a call waits for one thread's requeue by each other CPU "
        "at most.",
        "k - 1 operations on single threads, with k CPUs",
        [
            Quantity(
                f"{OURS}, shared: beta's holds within one call",
                lambda r: nearly_worst(_holds_waited(r)),
                bands.at_most(1, published=1),
                measured_in="holds",
            )
        ],
        remark=_on_holds,
    ),
    PaperClaim(
        "requeue-arc",
        "Section VI-B, Figure 7",
        f"On {OURS}, a requeue is dearest when source and destination have equally many waiters.",
        "An arc with its top in the middle",
        [
            Quantity(f"{OURS}, {kind}: middle less dearer end", partial(_arc, kind), HIGHER)
            for kind in _KINDS
        ],
        remark="A queue here keeps a pointer to its first waiter, so the source's depth hardly "
        "counts",
    ),
    ClaimTest(
        "sees-interference",
        "The test of no-interference finds the wait for a bucket's lock on the ordinary kernel.",
        _sees_a_lock,
        [Need(_control, STOCK)],
    ),
)
