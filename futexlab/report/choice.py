"""Which lock a run's figures speak for, in each situation that the traits tell apart."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from futexlab.experiments import cross_cpu
from futexlab.experiments.bands import SAME, short
from futexlab.experiments.fast_path_time import CONFIDENCE, SHARED, Ratio, ratio
from futexlab.report.locks import Group, Lock, Locks, as_called
from futexlab.results.view import ExperimentResults

BASELINE = "prio-inherit"
_SITUATIONS: dict[str, Callable[[frozenset[str]], bool]] = {
    "All threads on one core": lambda traits: True,
    "Pinned threads on several cores": lambda traits: "one_cpu" not in traits,
    "Any threads on any cores": lambda traits: "pinned" not in traits,
    "Without a kernel patch": lambda traits: "stock" in traits and "pinned" not in traits,
}
"""Each admits only locks that the one before admits."""
_MOST_NAMED = 3


@dataclass(frozen=True)
class Pick:
    situation: str
    name: str
    price: str


def picks(locks: Locks) -> list[Pick]:
    """A lock that wins in several situations is named once, for the most demanding."""
    found: dict[str, Pick] = {}
    for situation, admits in _SITUATIONS.items():
        for group in locks.groups:
            if fit := [k for k in group.locks if _is_fit(k, locks) and admits(k.traits)]:
                found[fit[0].name] = Pick(situation, fit[0].name, _price(fit, group, locks))
                break
    return list(found.values())


def basis(locks: Locks, chosen: Sequence[Pick]) -> str:
    """What the picks rest on, or why there are none."""
    rule = f"declared bounded inversion and blocked for under {_limit(locks):g} ms"
    if not chosen:
        return f"No lock is recommended. This run shows none that {rule}, with no check failed."
    names = {pick.name for pick in chosen}
    groups = [g for g in locks.groups if any(lock.name in names for lock in g.locks)]
    fit = sum(_is_fit(lock, locks) for lock in locks.all)
    text = f"Ranked by uncontended cost among the {fit} of {len(locks.all)} locks that {rule}."
    if loops := next((group.loops for group in groups if group.loops), None):
        board = loops.manifest.board
        text += f" Times in ns are loop means on {board.description or board.name}"
        text += ", the emulator's host." if locks.costs.emulated else "."
    if not all(group.is_time for group in groups):
        text += " A count of instructions is no time, and hardware may rank them otherwise."
    return f"{text} Contention is not weighed."


def _limit(locks: Locks) -> float:
    """Half-way between waiting for the section alone, and for the middle thread too."""
    return locks.section_ms + locks.middle_ms / 2


def _is_fit(lock: Lock, locks: Locks) -> bool:
    checks = locks.costs.manifest.checks
    if any(check.variant == lock.name and check.outcome == "failed" for check in checks):
        return False
    return "bounded" in lock.traits and lock.was_inside and lock.worst < _limit(locks)


def _price(fit: list[Lock], group: Group, locks: Locks) -> str:
    best, costs = fit[0], locks.costs
    text = f"{short(best.cost)} {group.unit} uncontended"
    base = next((lock for lock in group.locks if lock.name == BASELINE), best)
    if base is not best and (share := _ratio(best, base, group)):
        text += f", {share.value:.2f} of {BASELINE}'s"
        if share.low is not None:
            text += f" ({CONFIDENCE:.0%}: {share.low:.2f} to {share.high:.2f})"
    text += f". Blocked up to {short(best.worst)} {locks.time_unit}."
    if hand_over := as_called(costs, best.name, "contended"):
        text += f" Hand-over on one core: {short(hand_over)} {costs.counter_unit}."
    if across := _across_cores(best.name, costs):
        text += f" Across cores: {across:.2f} times {cross_cpu.BASELINE}'s."
    notes = {
        "Enters the kernel even when uncontended": group.in_kernel,
        "Needs a ceiling": "needs_ceiling" in best.traits,
        "Does not nest": "nests" not in best.traits,
    }
    text += "".join(f" {note}." for note, applies in notes.items() if applies)
    if close := [lock.name for lock in fit[1:] if _is_close(lock, best, group)]:
        more = f" and {len(close) - _MOST_NAMED} more" if len(close) > _MOST_NAMED else ""
        text += f" Too close to call: {', '.join(close[:_MOST_NAMED])}{more}."
    return text


def _across_cores(name: str, costs: ExperimentResults) -> float | None:
    """The price of a hand-over between cores, in the case in which it is highest."""
    results = costs.sibling("cross-cpu")
    if not results or name == cross_cpu.BASELINE:
        return None
    pairs = (
        [results.median(v, c, "pair") for v in (name, cross_cpu.BASELINE)] for c in cross_cpu.CASES
    )
    return max((own / base for own, base in pairs if own and base), default=None)


def _ratio(lock: Lock, base: Lock, group: Group) -> Ratio | None:
    if group.loops:
        return ratio(group.loops, lock.name, SHARED, base.name)
    return Ratio(lock.cost / base.cost) if base.cost else None


def _is_close(lock: Lock, best: Lock, group: Group) -> bool:
    found = _ratio(lock, best, group)
    return lock.cost <= SAME * best.cost or bool(found and found.low is not None and found.low <= 1)
