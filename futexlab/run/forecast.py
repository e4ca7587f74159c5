"""What is left of a board's run, by the wall clock. The boots that have ended correct it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from futexlab.results.manifest import BootInfo
from futexlab.run.planning import BoardPlan, Repetition
from futexlab.support.terminal import aligned

_LONG_SECONDS = 600


@dataclass(frozen=True)
class Forecast:
    left: Sequence[tuple[Repetition, float]]
    """Each boot that is still to end, with its seconds."""
    lanes: int
    """How many run side by side."""
    seconds: float
    corrected_by: int
    """So many finished boots."""


def forecast(board: BoardPlan, boots: Sequence[BootInfo] = ()) -> Forecast:
    machine, ended = board.machine, {boot.raw: boot for boot in boots if boot.ended}
    expected = board.expected
    # A board of the virtual rack times its plans by its own clock.
    by_wall_clock = machine.emulator_per_plan or not machine.board.takes_turns
    timed = [
        (each.experiment, boot.wall_seconds, seconds)
        for each, seconds in expected
        if by_wall_clock and (boot := ended.get(each.raw)) and boot.complete and boot.wall_seconds
    ]

    def correction(experiment: str) -> float:
        own = [entry for entry in timed if entry[0] == experiment]
        like = own or timed
        factor = sum(entry[1] for entry in like) / sum(entry[2] for entry in like) if like else 1
        # A slow host slows every experiment, but one that ends early says little about the next.
        return factor if own else max(factor, 1)

    factors = {each.experiment.name: correction(each.experiment.name) for each in board.selections}
    left = [(r, seconds * factors[r.experiment]) for r, seconds in expected if r.raw not in ended]
    indivisible: dict[object, float] = defaultdict(float)
    for each, seconds in left:
        indivisible[each.batch_key if board.sharers else each.raw] += seconds
    lanes = len(board.sharers) or min((machine.boots_at_once(r.plan) for r, _ in left), default=1)
    seconds = max([sum(indivisible.values()) / lanes, *indivisible.values()])
    return Forecast(left, min(lanes, len(indivisible)), seconds, len(timed))


def is_long(board: BoardPlan, profile: str) -> bool:
    """Whether the user is told how long it will take."""
    return profile == "paper" or forecast(board).seconds >= _LONG_SECONDS


def describe(board: BoardPlan, ahead: Forecast, resumed: bool) -> str:
    own: dict[str, list[float]] = defaultdict(list)
    for each, seconds in ahead.left:
        own[each.experiment].append(seconds)
    longest_first = sorted(own.items(), key=lambda entry: -sum(entry[1]))
    rows = [[name, str(len(boots)), roughly(sum(boots))] for name, boots in longest_first]
    table = aligned(["experiment", "boots", "time"], rows, right={"boots", "time"})
    what = "What is left" if resumed else "This run"
    lanes = f", {ahead.lanes} boots at a time" * (ahead.lanes > 1)
    if ahead.corrected_by:
        basis = f"corrected by the boots that have finished ({ahead.corrected_by})"
    elif board.machine.board.takes_turns:
        basis = "for an emulator on fast, idle cores. Slow or busy ones take several times as long"
    else:
        basis = "from the jobs' planned lengths"
    return "\n".join(
        [
            f"{what} should take about {roughly(ahead.seconds)} on {board.name}{lanes}.",
            *(f"  {line}" for line in table.splitlines()),
            f"That is an estimate, {basis}. Builds and the report come on top.",
        ]
    )


def roughly(seconds: float) -> str:
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
