"""Searches release offsets, and the places of sections in their jobs, for long responses.

A case is judged by the least response among a few disturbed simulations, so that it does not
rest on an order of events that a real kernel would upset.
"""

from __future__ import annotations

import random
from dataclasses import dataclass, replace

from futexlab.rta.locking.model import Costs, Protocol, System
from futexlab.rta.locking.moves import Moves
from futexlab.rta.locking.plans import Cast, Plan, Use
from futexlab.rta.locking.simulation import Event, Scenario, Simulator, steps_of_a_job

DEFAULT_EFFORT = 10
_STEPS_PER_EFFORT = 5_000
"""For each task. Counting steps rather than seconds keeps the result the same on every host."""
_STEPS_TO_SET_UP = 15
_MOST_STEPS = 10_000
"""Of a scenario, beside one job of each task."""
_RUN_UP_FOR_A_GAIN = 256
"""Each ns of response is worth this many before the victim's release, and no more."""


@dataclass(frozen=True)
class BadCase:
    task: int
    """The victim's index in the system. Its one job in the scenario is the bad one."""
    scenario: Scenario
    response: int
    """As ``simulate`` gives it."""
    assured: int
    """The least of that, and of the responses when events shift by the margin."""


def bad_cases(
    system: System,
    protocol: Protocol,
    rng: random.Random,
    *,
    margin: int,
    effort: int = DEFAULT_EFFORT,
    costs: Costs | None = None,
) -> list[BadCase]:
    """The worst case found for each task, in the system's order.

    ``margin`` is how far a kernel may shift an event, in ns. The time taken is in proportion to
    ``effort``. Without ``costs``, those of the system are charged.
    """
    if margin < 0 or effort < 1:
        raise ValueError("the margin must be at least 0, and the effort at least 1")
    costs, extra = costs or system.costs, margin // 2
    slower = replace(
        costs, release=costs.release + extra, lock=costs.lock + extra, unlock=costs.unlock + extra
    )
    simulator, slow = Simulator(system, protocol, costs), Simulator(system, protocol, slower)
    gap = margin + margin // 5 + 1
    return [
        _Search(Cast(simulator, victim, gap), slow, rng, margin).run(effort * _STEPS_PER_EFFORT)
        for victim in range(len(system.tasks))
    ]


@dataclass(frozen=True)
class _Judged:
    plan: Plan
    response: int
    assured: int
    events: list[Event]


class _Search:
    def __init__(self, cast: Cast, slow: Simulator, rng: random.Random, margin: int):
        self.cast, self.slow, self.rng, self.margin = cast, slow, rng, margin
        self.spent = 0
        self.shifts = [rng.choice([-1, 1]) * (margin // 2) for _ in cast.tasks]
        self.openings = cast.openings()
        self.best = _Judged(Plan({}, ()), 0, -1, [])

    def run(self, budget: int) -> BadCase:
        for plan in self.openings:
            self._try(plan)
            if self.best.events and self.spent > budget // 5:
                break
        if self.cast.uses:
            self._surround(budget // 2)
            self._climb(budget * 9 // 10)
            self._prune(budget * 3 // 2)
        best, victim = self.best, self.cast.victim
        scenario = self._scenario(best.plan)
        # A job that is a little late on a real kernel must still meet the releases that follow.
        until = min(scenario.until, best.plan.run_up + best.response + 2 * self.cast.gap)
        offsets = tuple(
            None if each is None or each >= until else each for each in scenario.offsets
        )
        return BadCase(
            victim, Scenario(offsets, scenario.pieces, until), best.response, best.assured
        )

    def _surround(self, budget: int) -> None:
        """Bring in one task after another, to ask just before the victim does."""
        cast, opening, found = self.cast, self.best, [self.best]
        for pieces in cast.divisions():
            self.best = replace(opening, assured=-1, response=0)
            self._try(opening.plan.divided(cast.victim, pieces))
            for section in range(len(cast.tasks[cast.victim].all_sections)):
                self._obstruct((cast.victim, section), budget)
            found.append(self.best)
            if self.spent >= budget:
                break
        self.best = max(found, key=lambda each: each.assured)

    def _obstruct(self, own: Use, budget: int) -> None:
        """A new rival asks just before it, or it is put off until a rival's next request."""
        cast = self.cast
        for use in cast.users[cast.lock(own)]:
            if self.spent >= budget:
                return
            plan, (time, *_) = self.best.plan, self._requests(own)
            if use[0] not in plan.starts:
                if not self._try(cast.aimed(plan, use, time - cast.gap)):
                    self._try(cast.aimed(plan, use, time - 2 * cast.gap))
            elif use[0] not in cast.local:
                for then in [then for then in self._requests(use) if then > time][:1]:
                    self._try(cast.shifted(plan, own, then + cast.gap - time))

    def _requests(self, use: Use) -> list[int]:
        return [event[0] for event in self.best.events if event[1:] == ("lock", *use)]

    def _climb(self, budget: int) -> None:
        while self.spent < budget:
            moves = Moves(self.cast, self.rng, self.best.plan, self.best.events)
            while self.spent < budget and not self._try(moves.any()):
                pass

    def _prune(self, budget: int) -> None:
        """Leave out whoever adds nothing, the earliest first."""
        starts = self.best.plan.starts
        for task in sorted(starts, key=lambda task: starts[task]):
            if task not in self.cast.urgent and self.spent < budget:
                self._try(self.best.plan.without(task))

    def _try(self, plan: Plan) -> bool:
        """Keep the plan if it is the worst for the victim so far, or as bad and shorter."""
        best = self.best
        self.spent += 2
        if best.response and plan == best.plan:
            return False
        response, events = self._simulate(self.cast.simulator, plan)
        shorter = self._size(plan) < self._size(best.plan)
        needed = best.assured + (not shorter)
        if best.response:
            needed += plan.run_up // _RUN_UP_FOR_A_GAIN - best.plan.run_up // _RUN_UP_FOR_A_GAIN
        if not events or response < needed:
            return False
        if response == best.response and not shorter and self.rng.random() < 0.8:
            return False  # Most likely nothing has changed.
        assured = response
        for disturbed in (self._early, self._slowed, self._shaken) if self.margin else ():
            assured = min(assured, max(0, disturbed(plan)))
            if assured < needed:
                return False
        self.best = _Judged(plan, response, assured, events)
        return True

    def _size(self, plan: Plan) -> tuple[int, int]:
        return len(plan.starts), plan.run_up

    def _early(self, plan: Plan) -> int:
        """The victim and the more urgent tasks come early."""
        urgent = self.cast.urgent
        starts = {n: t + self.margin * (n not in urgent) for n, t in plan.starts.items()}
        return self._simulate(self.cast.simulator, replace(plan, starts=starts))[0]

    def _shaken(self, plan: Plan) -> int:
        own = self.shifts[self.cast.victim]
        starts = {n: t + self.shifts[n] - own for n, t in plan.starts.items()}
        return self._simulate(self.cast.simulator, replace(plan, starts=starts))[0]

    def _slowed(self, plan: Plan) -> int:
        """Every call takes longer, but the victim is not credited with that time."""
        response, events = self._simulate(self.slow, plan)
        local = set(self.cast.local)
        calls = sum(time > 0 and what != "granted" and n in local for time, what, n, _ in events)
        return response - calls * (self.margin // 2)

    def _simulate(self, simulator: Simulator, plan: Plan) -> tuple[int, list[Event]]:
        """Times are the plan's. There are no events if it begins too long before the victim."""
        scenario = self._scenario(plan, origin=0)
        self.spent += _STEPS_TO_SET_UP
        if scenario.until <= 0:
            return 0, []
        trace = simulator.run(scenario, watched=self.cast.victim)
        self.spent += len(trace.events)
        return trace.worst[self.cast.victim], trace.events

    def _scenario(self, plan: Plan, origin: int | None = None) -> Scenario:
        """It ends with the victim's period, by when its deadline is past, or at the step limit."""
        tasks, first = self.cast.tasks, min(plan.starts.values())
        origin = first if origin is None else origin
        rate = sum(steps_of_a_job(tasks[n]) / tasks[n].period for n in plan.starts)
        until = min(tasks[self.cast.victim].period, first + 1 + int(_MOST_STEPS / rate))
        offsets: list[int | None] = [None] * len(tasks)
        for task, start in plan.starts.items():
            offsets[task] = start - origin
        return Scenario(tuple(offsets), plan.pieces, until - origin)
