"""The paper's claims about what its three mutexes cost."""

from __future__ import annotations

from functools import partial

from futexlab.experiments.fast_path_time import INLINE
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, needed
from futexlab.experiments.uprio import costs
from futexlab.experiments.uprio.published import VARIANTS
from futexlab.model.numbers import readable
from futexlab.results.view import ExperimentResults

IN_TURNS = (
    "Emulated CPUs take turns, so a trylock figure is the sum of all their instructions, with "
    "next to no contention and no cache traffic"
)
_NAMES = {
    "uncontended": "uncontended",
    "same-core": "blocking",
    "trylock-2": "trylock on 2 cores",
    "trylock-4": "trylock on 4 cores",
}
_MONITOR_OVER_FUTEX = costs.over(("uncontended", "monitor"), ("uncontended", "futex"))


def _ratio(case: str, variant: str, base: str, hardware: str = "") -> Quantity:
    formula = costs.over((case, variant), (case, base))
    return costs.quantity(f"{_NAMES[case]}, {variant} / {base}", formula, hardware)


def _cycles(case: str, *variants: str) -> str:
    return costs.cycles(*((case, variant) for variant in variants or VARIANTS))


def _has_own_times(results: ExperimentResults) -> bool:
    return not results.emulated and {"futex", "monitor"} <= set(results.variants)


def _fast_paths_in_time(results: ExperimentResults) -> float:
    """From the board itself if it is real and runs both, or else from the fast paths alone."""
    if _has_own_times(results):
        return _MONITOR_OVER_FUTEX(partial(costs.measured, results))
    alone = results.on_host("fast-path") if results.emulated else results.sibling("fast-path")
    if not alone:
        raise UnfitError("Only times decide this, and the run has none from fast-path")
    return _MONITOR_OVER_FUTEX(
        lambda row: needed(alone, row[-1], alone.mean(row[-1], INLINE, "pair"))
    )


def _events(results: ExperimentResults, case: str, *metrics: str) -> str:
    """What the emulator's plugin counted for monitor and futex, as a sentence."""
    anatomy = results.sibling("anatomy")
    if not anatomy or not {"futex", "monitor"} <= set(anatomy.variants):
        return ""
    counts = [
        f"{readable(anatomy.median('monitor', case, metric))} against "
        f"{readable(anatomy.median('futex', case, metric))} {metric.replace('-', ' ')}"
        for metric in metrics
    ]
    return f"On the emulated board, monitor and futex have {', '.join(counts)}."


def _about_fast_paths(results: ExperimentResults) -> str:
    note = "The ratio depends on what the CPU's atomics and barriers cost."
    return f"{note} {_events(results, 'uncontended', 'instructions', 'atomics', 'barriers')}"


def _about_blocking(results: ExperimentResults) -> str:
    note = "Every variant's figure includes two of Linux's context switches."
    if again := sum(results.count(v, "same-core", "excluded pairs") or 0 for v in VARIANTS):
        note += f" {again:,} pairs were excluded because they were disturbed or did not block."
    return note


def _trylock(cores: int) -> PaperClaim:
    case = f"trylock-{cores}"
    return PaperClaim(
        case,
        "Table 2 and Observation 4",
        f"With {cores} cores trying at once, monitor takes two to three times as long as futex, "
        "and less than syscall.",
        f"{_cycles(case)}. The paper calls these rough",
        [_ratio(case, "monitor", base, IN_TURNS) for base in ("futex", "syscall")],
    )


CLAIMS = (
    PaperClaim(
        "futex-below-monitor",
        "Table 2, Observations 1 and 3",
        "Uncontended, monitor costs one and a half to two times as much as futex.",
        _cycles("uncontended", "monitor", "futex"),
        [
            Quantity(
                "uncontended, monitor / futex",
                _fast_paths_in_time,
                costs.band(_MONITOR_OVER_FUTEX, "lower"),
                lambda r: r.counter_unit if _has_own_times(r) else "ns on the host",
            )
        ],
        remark=_about_fast_paths,
    ),
    PaperClaim(
        "monitor-half-of-syscall",
        "Table 2, Observation 1 and the conclusion",
        "Uncontended, monitor costs about a third of syscall, and futex about a fifth.",
        _cycles("uncontended"),
        [_ratio("uncontended", v, "syscall", costs.UNWEIGHED) for v in ("monitor", "futex")],
    ),
    PaperClaim(
        "blocking-syscall",
        "Table 2 and Observation 5",
        "A fast path has its price: blocking on one core, monitor and futex cost 12 to 62% more "
        "than syscall.",
        _cycles("same-core"),
        [_ratio("same-core", variant, "syscall") for variant in ("monitor", "futex")],
        remark=_about_blocking,
    ),
    PaperClaim(
        "blocking-monitor",
        "Table 2 and Observation 5",
        "Blocking on one core, monitor costs 9 to 15% less than futex.",
        _cycles("same-core", "monitor", "futex"),
        [_ratio("same-core", "monitor", "futex")],
        remark=lambda r: f"{_about_blocking(r)} {_events(r, 'contended', 'atomics', 'barriers')}",
    ),
    *map(_trylock, (2, 4)),
    PaperClaim(
        "monitor-determinism",
        "Table 1, Section 6.3 and the conclusion",
        "A monitor's worst case is easier to bound than a futex's, since it has no retry loop and "
        "no look-up of a wait queue.",
        "A thread is found in constant time. A futex's hashed queue takes linear time at worst",
        untested="The paper argues this from the design and measures no worst case",
    ),
)
