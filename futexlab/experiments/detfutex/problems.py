"""Which of the problems that the paper finds in Linux are left with a private futex hash."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from futexlab.experiments import bands
from futexlab.experiments.detfutex import common, hashes, isolation
from futexlab.experiments.detfutex.common import OURS, RIVAL, STOCK
from futexlab.experiments.detfutex.requeue_curves import (
    AFTER,
    SHARED_C,
    SHARED_D,
    A,
    B,
    C,
    Curves,
    D,
    nearly_worst,
    need_turns,
)
from futexlab.experiments.ledger import UnfitError, quotient
from futexlab.model.findings import Cell, Number, Table
from futexlab.results.view import ExperimentResults

REQUEUE, WAKE, HOLD = _WITH_RIVAL = ("requeue-interference", "wake-scaling", "lock-hold")


class State(StrEnum):
    SOLVED = "solved"
    REMAINS = "remains"
    WORSE = "worse"
    UNKNOWN = "no verdict"


class Sign(NamedTuple):
    figure: float
    limit: float = bands.SAME

    @property
    def shows(self) -> bool:
        return self.figure > self.limit


@dataclass(frozen=True)
class Problem:
    text: str
    where: str
    experiment: str
    figure: str
    find: Callable[[ExperimentResults, str], Sign]
    """For a variant. Raises :class:`UnfitError` if there is no figure."""
    on_private: str = RIVAL
    on_global: str | None = STOCK
    """The control."""


def _others_waiters(results: ExperimentResults, variant: str) -> Sign:
    beside, apart = (results.once(Curves).of(variant, case, AFTER).mean() for case in (A, B))
    return Sign(quotient(beside, apart))


def _others_call(crossed: str, apart: str, results: ExperimentResults, variant: str) -> Sign:
    need_turns(results)
    if variant == OURS and crossed == SHARED_C:
        crossed, apart = "shared-beside", "shared-alone"
    return Sign(nearly_worst(results.once(Curves).slowdowns(variant, crossed, apart)))


def _own_collision(results: ExperimentResults, variant: str) -> Sign:
    colliding, apart = (results.once(Curves).of(variant, case, AFTER)[-1] for case in (B, D))
    return Sign(quotient(colliding, apart))


def _other_futexes(results: ExperimentResults, variant: str) -> Sign:
    return Sign(common.growth(common.wide_series(results, variant, "distinct", "wake")))


def _long_hold(operation: str, results: ExperimentResults, variant: str) -> Sign:
    series = common.wide_series(results, variant, operation, "hold")
    return Sign(common.growth(series), math.log(max(series), min(series)))


def _of_waits(case: str, count: str, results: ExperimentResults, variant: str) -> Sign:
    if variant == OURS and case == "stranger":
        raise UnfitError(f"{OURS} has no inheritance")
    seen = isolation.counts_of(results, variant, case)
    return Sign(seen[count] / seen["attempts"], 0)


PROBLEMS = (
    Problem(
        "A call searches another process's waiters",
        "III-C, issue 1",
        REQUEUE,
        "Requeue in pattern A over that in B",
        _others_waiters,
    ),
    Problem(
        "A call waits for another process's whole call",
        "III-C, issue 1",
        REQUEUE,
        "Overlapped requeue in pattern C over one in D",
        partial(_others_call, C, D),
    ),
    Problem(
        "With process-shared futexes, a call waits for another process",
        "Requirements 1 and 7",
        REQUEUE,
        "The same on shared futexes",
        partial(_others_call, SHARED_C, SHARED_D),
    ),
    Problem(
        "Two futexes of one process share a queue",
        "Requirement 1",
        REQUEUE,
        "Last requeues in pattern B over those in D",
        _own_collision,
    ),
    Problem(
        "A wake slows down with the waiters on other futexes",
        "Requirement 6",
        WAKE,
        "Wake with the most waiters over the fewest",
        _other_futexes,
    ),
    *(
        Problem(
            f"A {operation} keeps its lock until every waiter is done",
            "Requirement 8",
            HOLD,
            "Hold with the most waiters over the fewest",
            partial(_long_hold, operation),
        )
        for operation in ("wake-all", "requeue-all")
    ),
    # There futex is on whatever hash the kernel gives it.
    *(
        Problem(text, where, "isolation", figure, partial(_of_waits, *counted), STOCK, None)
        for text, where, figure, counted in (
            (
                "Blocking on a PI futex needs kernel memory",
                "III-C, issue 2",
                "Share of the waits that fail without it",
                ("no-memory", "out-of-memory"),
            ),
            (
                "A PI futex can raise a thread of any process",
                "III-C, issue 3",
                "Share of the waits that raise a stranger",
                ("stranger", "raised"),
            ),
        )
    ),
)

_NOTE = f"""\
A problem shows if its ratio is above {bands.SAME}, if a hold grows faster than the logarithm of \
the waiters, or if any wait fails or raises a stranger. It is {State.SOLVED} if it shows on the \
global hash only, and {State.WORSE} if on the private one only. For either, the two figures must \
be more than a factor of {bands.SAME} apart. Overlapped requeues are 95th percentiles, and other \
costs medians. The claim shared-bound tests what {OURS}'s shared futexes wait for."""


def _sign(
    problem: Problem, run: ExperimentResults, variant: str | None, on: str = ""
) -> Sign | str:
    """Or why there is none. ``on`` is the hash that the kernel must have reported."""
    if not variant:
        return f"{problem.experiment} has no control on the global hash"
    if not (results := run.sibling(problem.experiment)):
        return f"{problem.experiment} has no results in this run"
    if variant not in results.variants:
        return results.why_missing(variant)
    if on and not hashes.was_on(on, results, variant):
        return f"The kernel did not confirm the {on} hash for {variant}"
    try:
        return problem.find(results, variant)
    except UnfitError as gap:
        return str(gap)


def _verdict(control: Sign | str, private: Sign | str) -> str:
    if isinstance(private, str):
        return f"{State.UNKNOWN}: {private}"
    if isinstance(control, str):
        return State.REMAINS if private.shows else f"{State.UNKNOWN}: {control}"
    low, high = sorted((control.figure, private.figure))
    differ = control.shows != private.shows and high > bands.SAME * low
    if private.shows:
        return State.WORSE if differ else State.REMAINS
    return State.SOLVED if differ else f"{State.UNKNOWN}: The global hash did not clearly show it"


def tables(results: ExperimentResults) -> list[Table]:
    """One for the whole run, which the first experiment with a private hash shows."""
    siblings = filter(None, map(results.sibling, _WITH_RIVAL))
    if next((each.name for each in siblings if RIVAL in each.variants), None) != results.name:
        return []
    rows: list[list[Cell]] = []
    for problem in PROBLEMS:
        control = _sign(problem, results, problem.on_global, hashes.GLOBAL)
        private = _sign(problem, results, problem.on_private, hashes.PRIVATE)
        signs = control, private, _sign(problem, results, OURS)
        figures = (Number(sign.figure if isinstance(sign, Sign) else None, 2) for sign in signs)
        verdict = str(_verdict(control, private))
        rows.append([f"{problem.text} ({problem.where})", verdict, *figures, problem.figure])
    columns = ["problem", "verdict", "global hash", "private hash", OURS, "figure"]
    title = "Which of the paper's problems Linux has solved with its private hash"
    unit = f"ratios of {results.counter_unit}"
    return [Table("problems", title, unit, columns, rows, _NOTE, in_summary=True)]
