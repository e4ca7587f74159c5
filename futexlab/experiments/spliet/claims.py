"""What the paper concludes from Table 1, checked against ours."""

from __future__ import annotations

from futexlab.experiments import bands
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, needed
from futexlab.experiments.spliet import published
from futexlab.experiments.spliet.published import BOOSTED_DU, DEFERRED_UPDATE, OPERATIONS, PCP_DU
from futexlab.experiments.spliet.quantities import (
    cell,
    cells,
    fast_paths,
    no_dearer,
    recorded,
    unlocks_in_kernel,
)
from futexlab.results.view import ExperimentResults

_ENTRY = "Cache misses, atomics and entering the kernel carry this time, and a count has none of it"
_FAULT = "A page fault costs a trap and work on the TLB, which a count leaves out"
_TAIL = "A tail is set by the interrupts and cache misses that land in it, which takes hardware"
_SPINNING = "The gain is time spent spinning on another CPU, which needs parallel hardware"
_CLOCK = "The gain is the time to read a clock device, which a count leaves out"

_BALANCER = (
    "An unlock that calls the kernel saves nothing, so their share limits the cut on any CPU. "
    "Ours do so to end a deferred preemption, and to tell Linux's balancer of any boost that the "
    "scheduler has seen. The paper's partitioned scheduler has no balancer"
)
_TWO_ATOMICS = "Our pcp-du-bool also unlocks with an atomic, where the paper's has a plain store"
_WARM = "The host's times are of a loop with a warm cache, and the paper polluted its caches"


def _on_the_share(results: ExperimentResults) -> str:
    in_turns = ". CPUs that take turns contend more often, so a real board's share may be lower"
    return _BALANCER + in_turns * results.takes_turns


def _average_reduction(variant: str, where: str) -> PaperClaim:
    baseline = published.baseline(variant)
    lock, unlock = quantities = cells([variant], "uncontended", "avg", hardware=_ENTRY)
    assert unlock.band.high
    if variant in BOOSTED_DU:
        quantities = [lock, unlock, unlocks_in_kernel(variant, unlock.band.high)]

    def cut(operation: str) -> str:
        new, old = (
            published.cycles(v, "uncontended", operation, "avg") for v in (variant, baseline)
        )
        return f"{operation} {new:,} cycles against {old:,} ({new / old - 1:.0%})"

    return PaperClaim(
        f"average-{variant}",
        where,
        f"Uncontended, {variant} saves most of the average lock and unlock of {baseline}.",
        ", ".join(map(cut, OPERATIONS)),
        quantities,
        remark=_on_the_share if variant in BOOSTED_DU else "",
    )


def _contended_under_a_ceiling(results: ExperimentResults) -> float:
    needed(results, "prio-protect", results.mean("prio-protect", "uncontended", "lock"))
    if not results.distribution("prio-inherit", "contended", "lock"):
        raise UnfitError("It takes prio-inherit to show that these task sets contend at all")
    free, contended = (recorded(results, "prio-protect", case, "lock") for case in published.CASES)
    return 100 * contended / (free + contended)


def _in_turns(results: ExperimentResults) -> str:
    series = [(v, "contended", o) for v in published.THREE_CORES for o in OPERATIONS]
    shares = [
        1 - d.n / recorded(results, *each) for each in series if (d := results.distribution(*each))
    ]
    if not any(shares):
        return ""
    return (
        f"Up to {max(shares):.1%} of a series' samples span another emulated CPU's turn, and have "
        "no cost of their own to count"
    )


def _remark_on_pairs(results: ExperimentResults) -> str:
    return f"{_TWO_ATOMICS}. {_WARM}" if results.emulated else _TWO_ATOMICS


_UNCONTENDED = (
    _average_reduction("pcp-du-pf", "Table 1, Section V-B, abstract"),
    _average_reduction("pcp-du-bool", "Table 1, Sections V-B and VII, abstract"),
    *(_average_reduction(variant, "Table 1, Section V-B") for variant in BOOSTED_DU),
    PaperClaim(
        "uncontended-p99",
        "Table 1, Section V-B",
        "Deferred updates also cut the 99th percentile of the uncontended lock and unlock.",
        "by 50 to 90%",
        [
            *cells(DEFERRED_UPDATE, "uncontended", "99%", hardware=_ENTRY),
            *(unlocks_in_kernel(variant, 0.01) for variant in BOOSTED_DU),
        ],
        remark="Where over 1% of the unlocks call the kernel, so does the 99th percentile",
    ),
    PaperClaim(
        "uncontended-max",
        "Table 1, Section V-B",
        "Deferred updates also cut the maximum of the uncontended lock and unlock.",
        "by 38 to 75%",
        cells(DEFERRED_UPDATE, "uncontended", "max", hardware=_TAIL),
    ),
    PaperClaim(
        "against-glibc",
        "Table 1, Section V-B",
        "Uncontended, both forms of PCP-DU cost a little under half of prio-inherit on average.",
        "a lock and unlock take 247 and 263 cycles against 564",
        [fast_paths(variant, "prio-inherit") for variant in PCP_DU],
        remark=_remark_on_pairs,
    ),
    PaperClaim(
        "maxima-against-glibc",
        "Table 1, Section V-B",
        "Uncontended, both forms of PCP-DU have lower maxima than prio-inherit.",
        "1,653 to 2,384 cycles against 7,707 and 7,786",
        cells(PCP_DU, "uncontended", "max", other="prio-inherit", hardware=_TAIL),
    ),
    PaperClaim(
        "pcp-against-prio-protect",
        "Table 1, Section V-B",
        "The baseline pcp is efficient: it costs less than prio-protect.",
        "lock 645 cycles against 1,604, unlock 1,211 against 1,221",
        cells(["pcp"], "uncontended", "avg", other="prio-protect"),
        remark="Both go through the kernel, and differ in the work that they do there",
    ),
)

_ONE_CORE = (
    PaperClaim(
        "one-core-contended",
        "Table 1, Section V-C",
        "pcp-du-bool has a price: its average contended lock and unlock cost more than pcp's.",
        "lock +36%, unlock +18%",
        cells(["pcp-du-bool"], "contended", "avg"),
        remark="Here pcp shares its slow path with pcp-du-bool, and has a scheduler hook too",
    ),
    PaperClaim(
        "page-fault-contended",
        "Table 1, Section V-C",
        "pcp-du-pf has the highest price: its average contended lock costs over twice pcp's.",
        "lock +135%, unlock +25%",
        [
            cell("pcp-du-pf", "pcp", "contended", "lock", "avg", _FAULT),
            cell("pcp-du-pf", "pcp", "contended", "unlock", "avg"),
        ],
    ),
    PaperClaim(
        "one-core-worst-case",
        "Table 1, Sections V-C and VII",
        "Both forms of PCP-DU lengthen the contended tail of pcp.",
        "the maximum lock by 86% (pcp-du-pf) and 37% (pcp-du-bool), the unlock by 7 and 6%",
        cells(PCP_DU, "contended", "99%", "max", hardware=_TAIL),
    ),
    PaperClaim(
        "page-fault-trade-off",
        "Table 1, Section V, question iii",
        "The page fault is a trade: pcp-du-pf is a little faster than pcp-du-bool when "
        "uncontended, and much slower to lock when contended.",
        "an uncontended pair takes 247 cycles against 263, a contended lock 4,625 against 2,673",
        [
            fast_paths(*PCP_DU),
            cell(*PCP_DU, "contended", "lock", "avg", _FAULT),
        ],
        remark=_remark_on_pairs,
    ),
    PaperClaim(
        "contended-like-glibc",
        "Table 1, Section V-C",
        "Contended, pcp-du-bool's averages are comparable to prio-inherit's.",
        "lock 2,673 cycles against 4,955, unlock 4,868 against 3,764",
        cells(["pcp-du-bool"], "contended", "avg", other="prio-inherit"),
        remark="About half of prio-inherit's contended unlocks wake nobody, since the waiters' "
        "mark outlasts a hand-over. The paper does not say how it filed those",
    ),
    PaperClaim(
        "worst-case-like-glibc",
        "Table 1, Sections I and VII, abstract",
        "pcp-du-bool's contended maxima are no worse than prio-inherit's.",
        "lock 10,880 cycles against 13,252, unlock 15,787 against 15,772",
        no_dearer(cells(["pcp-du-bool"], "contended", "max", other="prio-inherit", hardware=_TAIL)),
    ),
    PaperClaim(
        "prio-protect-contention",
        "Table 1, Section V-C",
        "No contention arises under prio-protect.",
        "no contended samples",
        [
            Quantity(
                "prio-protect, contended locks",
                _contended_under_a_ceiling,
                bands.exactly(0),
                "percent",
                guarantee=True,
            )
        ],
    ),
)

_THREE_CORES = (
    PaperClaim(
        "three-cores-contended",
        "Table 1, Section V-C",
        "Unlike on one core, deferred updates make the contended case no dearer on three.",
        "no increase: the averages are 3 to 44% lower",
        no_dearer(cells(BOOSTED_DU, "contended", "avg")),
        remark=_in_turns,
    ),
    PaperClaim(
        "three-cores-decrease",
        "Table 1, Section V-C",
        "The contended unlock and the maxima even fall, as an artefact of less contention for "
        "the kernel's spinlocks.",
        "the average unlock by 38 and 44%, the maxima by 8 to 20%",
        [
            *(
                cell(v, published.baseline(v), "contended", "unlock", "avg", _SPINNING)
                for v in BOOSTED_DU
            ),
            *cells(BOOSTED_DU, "contended", "max", hardware=_SPINNING),
        ],
    ),
    PaperClaim(
        "logical-clock",
        "Table 1, Section IV-C",
        "Stamping requests with a counter instead of the clock makes the FMLP+ lock cheaper.",
        "1,041 cycles against 1,363 uncontended, and 1,096 against 1,441 contended",
        [cell("fmlp-new", "fmlp-orig", case, "lock", "avg", _CLOCK) for case in published.CASES],
    ),
    PaperClaim(
        "wake-outside-the-lock",
        "Table 1, Section IV-C",
        "Waking outside the queue's spinlock halves the longest contended lock.",
        "6,281 cycles against 12,242 under MPCP, and 6,026 against 13,109 under FMLP+",
        [
            cell(f"{name}-new", f"{name}-orig", "contended", "lock", "max", _SPINNING)
            for name in ("mpcp", "fmlp")
        ],
    ),
)

CLAIMS = (*_UNCONTENDED, *_ONE_CORE, *_THREE_CORES)
