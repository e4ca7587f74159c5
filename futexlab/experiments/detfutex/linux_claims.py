"""What Section III-C and Figure 1 say of requeues on Linux."""

from __future__ import annotations

from functools import partial

from futexlab.experiments import bands
from futexlab.experiments.detfutex import published
from futexlab.experiments.detfutex.common import BASELINE, CACHES, DEARER, HIGHER, late_over_early
from futexlab.experiments.detfutex.requeue_curves import AFTER, DURING, A, B, C, Curves, D, furthest
from futexlab.experiments.ledger import PaperClaim, Quantity, quotient
from futexlab.model.distribution import Floats
from futexlab.results.view import ExperimentResults


def _curve(results: ExperimentResults, case: str, metric: str = DURING) -> Floats:
    return results.once(Curves).of(BASELINE, case, metric)


def _last_over_first(curve: Floats) -> float:
    return quotient(curve[-1], curve[0])


def _for_betas_waiters(results: ExperimentResults) -> Floats:
    return _curve(results, A, AFTER) - _curve(results, B, AFTER)


def _overlapped(results: ExperimentResults, case: str) -> Floats:
    """From pairs of calls, since only some overlap and the cost may rise steeply between them."""
    return _curve(results, case, AFTER) + results.once(Curves).delays(BASELINE, case, case)


def _over_both_calls(case: str, results: ExperimentResults) -> float:
    both = _curve(results, case, AFTER) + _curve(results, case, "beta-call")
    return furthest(_overlapped(results, case) / both)


def _over_own_call(case: str, results: ExperimentResults) -> float:
    return furthest(_overlapped(results, case) / _curve(results, case, AFTER))


def _most_interference(results: ExperimentResults) -> float:
    usual = float(_curve(results, D).mean())
    return quotient(max(_curve(results, case).max() for case in (A, C)) - usual, usual)


CLAIMS = (
    PaperClaim(
        "no-collision-flat",
        "Section III-C, Figure 1, pattern D; Section VI-A",
        "Without hash collisions, a requeue on Linux costs the same however many threads wait.",
        f"A flat line, at about {published.USUAL_REQUEUE_US} µs",
        [
            Quantity(
                "Linux, no collision: dearest over cheapest requeue",
                lambda r: quotient(_curve(r, D).max(), _curve(r, D).min()),
                bands.alike(),
            )
        ],
    ),
    PaperClaim(
        "collisions-cost",
        "Section III-C, Figure 1, pattern B",
        "If source and destination share a bucket, Linux's requeue grows linearly with the "
        "threads already moved.",
        "Linear growth, shown as a plot",
        [
            Quantity(
                "Linux, own collision: last over first requeue",
                lambda r: _last_over_first(_curve(r, B)),
                DEARER,
            ),
            Quantity(
                "Linux, own collision: late over early growth",
                lambda r: late_over_early(_curve(r, B)),
                bands.alike(),
            ),
        ],
    ),
    PaperClaim(
        "others-waiters-cost",
        "Section III-C, Figure 1, lower line of pattern A",
        "Another process's waiters in the bucket add a constant to Linux's requeue, even when "
        "that process is not in the kernel.",
        "A constant overhead for 512 waiters, shown as a plot",
        [
            Quantity(
                "Linux: requeue with over without beta's waiters",
                lambda r: quotient(_curve(r, A, AFTER).mean(), _curve(r, B, AFTER).mean()),
                DEARER,
            ),
            Quantity(
                "Linux: cost of beta's waiters, last over first",
                lambda r: _last_over_first(_for_betas_waiters(r)),
                bands.alike(),
            ),
        ],
    ),
    PaperClaim(
        "waits-for-lock",
        "Section III-C, Figure 1, upper line of pattern A; Figure 2",
        "On Linux, alpha waits for beta's whole call if they share a bucket, and otherwise not.",
        "The sum of both calls in A; blocking in A and C, and none in B and D",
        [
            Quantity(f"Linux, {case}: overlapped over {base}", partial(find, case), bands.alike())
            for base, find, cases in (
                ("both calls", _over_both_calls, (A, C)),
                ("own call", _over_own_call, (B, D)),
            )
            for case in cases
        ],
    ),
    PaperClaim(
        "wait-grows",
        "Section III-C, Figure 1, pattern C",
        "With crossed buckets, alpha's wait on Linux grows as its threads get ahead of beta's.",
        "A rising line, shown as a plot",
        [
            Quantity(
                "Linux, crossed buckets: last less first requeue",
                lambda r: _curve(r, C)[-1] - _curve(r, C)[0],
                HIGHER,
            )
        ],
    ),
    PaperClaim(
        "most-interference",
        "Section III-C",
        "On Linux, a process that shares no futex delays a requeue by many times its usual cost.",
        f"At most about {published.MOST_INTERFERENCE_US} µs, on a call of "
        f"{published.USUAL_REQUEUE_US} µs",
        [
            Quantity(
                "Linux: most interference over the usual requeue",
                _most_interference,
                bands.ratio(published.INTERFERENCE_OVER_USUAL, better=None),
                hardware=CACHES,
            )
        ],
        remark="Ours is the top of the highest curve, which single interrupts do not move",
    ),
    PaperClaim(
        "finding-collisions",
        "Section III-C",
        "A process can find colliding futexes by timing requeues, though not reliably.",
        "Half of the collisions found in that way are false",
        untested="The paper does not give its heuristic. Like its measurements, ours ask the "
        "kernel for each futex's bucket",
    ),
)
