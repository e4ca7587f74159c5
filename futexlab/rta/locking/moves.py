"""Small changes to a plan. Most aim a request or a release at an event of the plan's trace."""

from __future__ import annotations

import math
import random
from dataclasses import replace

from futexlab.rta.locking.plans import Cast, Plan, Use, lumped
from futexlab.rta.locking.simulation import Event, spread


class Moves:
    def __init__(self, cast: Cast, rng: random.Random, plan: Plan, events: list[Event]):
        self.cast, self.rng, self.plan = cast, rng, plan
        self.events = events
        self.requests = [(time, (task, k)) for time, what, task, k in events if what == "lock"]
        self.own = [request for request in self.requests if request[1][0] == cast.victim]
        self.local = [request for request in self.requests if request[1][0] in cast.local]
        self.grants = [(time, (task, k)) for time, what, task, k in events if what == "granted"]

    def any(self) -> Plan:
        """Possibly the same plan, where the move that was drawn has nothing to work on."""
        weights = {
            self.contend: 8,
            self.intrude: 4,
            self.ambush: 5 * self.cast.across,
            self.meet: 4,
            self.defer: 2,
            self.release: 2,
            self.divide: 2,
            self.nudge: 3,
            self.leave: 1,
        }
        return self.rng.choices(list(weights), list(weights.values()))[0]()

    def contend(self) -> Plan:
        """Another task asks for a lock just before somebody does."""
        if not (request := self._request()):
            return self.plan
        time, use = request
        rivals = self._others(self.cast.users[self.cast.lock(use)], use[0])
        return self._aim(self.plan, self._long(rivals), time - self._gap()) if rivals else self.plan

    def intrude(self) -> Plan:
        """A task enters a section just before its CPU is wanted, or while it is left free."""
        tasks = self.cast.tasks
        time, (task, _) = 0, (self.cast.victim, 0)
        if moments := self.rng.choice([[], self.own, self.grants, self.grants]):
            time, (task, _) = self.rng.choice(moments)
        uses = [use for use in self.cast.uses if tasks[use[0]].cpu == tasks[task].cpu]
        rivals = self._others(uses, task)
        return self._aim(self.plan, self._long(rivals), time - self._gap()) if rivals else self.plan

    def ambush(self) -> Plan:
        """A task's neighbour waits for a remote holder, and comes back boosted to preempt it.

        Neither of the two would delay the victim without the other.
        """
        cast, tasks = self.cast, self.cast.tasks
        time, (task, _) = self.rng.choice([(0, (cast.victim, 0)), *self.requests[:12]])
        uses = [use for use in cast.uses if tasks[use[0]].cpu == tasks[task].cpu]
        if not (neighbours := self._others(uses, task)):
            return self.plan
        neighbour = self._long(neighbours)
        remote = [u for u in self._lock_users(neighbour) if tasks[u[0]].cpu != tasks[task].cpu]
        if not (holders := self._others(remote, task)):
            return self.plan
        holder, time = self._long(holders), time - self._gap()
        ahead = self.rng.choice([self._gap(), cast.length(holder) - 2 * self._gap()])
        return self._aim(self._aim(self.plan, neighbour, time), holder, time - ahead)

    def meet(self) -> Plan:
        """A task shifts its computing, so that one request comes next to another's."""
        if not (request := self._request()):
            return self.plan
        time, use = request
        users = set(self._lock_users(use))
        if not (others := [each for each in self.requests if each[1] in users]):
            return self.plan
        then, other = self.rng.choice(others)
        if self.rng.random() < 0.5:
            return self.cast.shifted(self.plan, use, then + self._gap() - time)
        return self.cast.shifted(self.plan, other, time - self._gap() - then)

    def defer(self) -> Plan:
        """The victim comes when a more urgent task has waited, which bunches that one's jobs."""
        cast = self.cast
        waited = [(time, use) for time, use in self.grants if use[0] in cast.urgent]
        if not waited:
            return self.plan
        time, (late, _) = self.rng.choice(waited[:4])
        starts = {
            task: start if task in cast.urgent and task != late else start - time
            for task, start in self.plan.starts.items()
        }
        if late == cast.victim:  # Or the others come when the victim has waited.
            starts = {**self.plan.starts, **dict.fromkeys(cast.urgent, time)}
        return replace(self.plan, starts=starts | {cast.victim: 0})

    def release(self) -> Plan:
        """A more urgent task is released at some event, or early enough to wait for a lock."""
        task = self.rng.choice(self.cast.urgent)
        if task == self.cast.victim:
            return self.plan
        uses = [use for use in self.cast.uses if use[0] == task]
        if uses and self.rng.random() < 0.5:
            use = self.rng.choice(uses)
            if rivals := self._others(self._lock_users(use), task):
                rival = self._long(rivals)
                time = -self.cast.length(rival)
                plan = self.cast.aimed(self.plan, rival, time)
                return self.cast.aimed(plan, use, time + self._gap())
        time = self.rng.choice([0, self.rng.choice(self.events)[0] + self._gap() * self._sign()])
        return self.plan.started(task, self._rewound(task, time))

    def divide(self) -> Plan:
        number = self.rng.choice([self.cast.victim, *self.plan.starts])
        task, pieces = self.cast.tasks[number], list(self.plan.pieces[number])
        source, target = pieces.index(max(pieces)), self.rng.randrange(len(pieces))
        amount = min(pieces[source], self._distance(pieces[source]))
        pieces[source] -= amount
        pieces[target] += amount
        choices = [lumped(task, target), spread(task), tuple(pieces), tuple(pieces)]
        return self.plan.divided(number, self.rng.choice(choices))

    def nudge(self) -> Plan:
        """Moving the victim moves all the others the other way."""
        task, starts = self.rng.choice(list(self.plan.starts)), self.plan.starts
        by = self._sign() * self._distance(self.rng.choice([0, self.events[-1][0]]))
        if task != self.cast.victim:
            return self.plan.started(task, starts[task] + by)
        fixed = self.rng.choice([[task], self.cast.urgent])
        return replace(self.plan, starts={n: t + by * (n not in fixed) for n, t in starts.items()})

    def leave(self) -> Plan:
        task = self.rng.choice(list(self.plan.starts))
        return self.plan if task in self.cast.urgent else self.plan.without(task)

    def _request(self) -> tuple[int, Use] | None:
        requests = self.rng.choice([self.own, self.own, self.local, self.requests]) or self.requests
        return self.rng.choice(requests) if requests else None

    def _lock_users(self, use: Use) -> list[Use]:
        return [other for other in self.cast.users[self.cast.lock(use)] if other[0] != use[0]]

    def _others(self, uses: list[Use], task: int) -> list[Use]:
        """Moving a more urgent task seldom pays, and moving an absent one risks nothing."""
        others = [use for use in uses if use[0] != task and use[0] not in self.cast.urgent]
        absent = [use for use in others if use[0] not in self.plan.starts]
        return absent if absent and self.rng.random() < 0.6 else others

    def _long(self, uses: list[Use]) -> Use:
        return uses[int(len(uses) * self.rng.random() ** 2)]

    def _aim(self, plan: Plan, use: Use, time: int) -> Plan:
        task = use[0]
        seen = [then for then, other in self.requests if other == use]
        if seen and self.rng.random() < 0.3:
            nearest = min(seen, key=lambda then: abs(then - time))
            return plan.started(task, plan.starts[task] + time - nearest)
        if self.rng.random() < 0.3:  # Its earlier sections are long over.
            plan = plan.divided(task, lumped(self.cast.tasks[task], self.cast.piece_before(use)))
        plan = self.cast.aimed(plan, use, time)
        return plan.started(task, self._rewound(task, plan.starts[task]))

    def _rewound(self, task: int, start: int) -> int:
        """Sometimes with the earlier jobs that the victim would meet."""
        return start % self.cast.tasks[task].period if start > 0 < self._sign() else start

    def _gap(self) -> int:
        return self.cast.gap * self.rng.choice([1, 1, 1, 2, 3])

    def _sign(self) -> int:
        return self.rng.choice([-1, 1])

    def _distance(self, most: int) -> int:
        """Log-uniform, from a fraction of the gap."""
        least = max(1, self.cast.gap // 4)
        return round(least * math.pow(max(most, 4 * self.cast.gap) / least, self.rng.random()))
