"""What the diagnoses of all repetitions say about each variant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from futexlab.results.diagnoses import Diagnosis, Episode, Group, Kind, Link, Sight
from futexlab.results.view import ExperimentResults

DEFAULT_ALARM_NS = 100_000
SHORTEST_NS = 10_000
"""No shorter wait is looked at."""
LONG_NS = 100_000
"""A shorter wait without inversion is not shown."""


class Case(NamedTuple):
    """The worst of the waits from one line at one priority, and how many there were."""

    episode: Episode
    run: Diagnosis
    waits: int
    inverted: int

    @property
    def is_inverted(self) -> bool:
        return self.episode.inversion >= self.run.alarm

    @property
    def chain(self) -> list[Link]:
        """Its links that the inversion went through."""
        return [
            link for link in self.episode.links if 10 * link.inversion >= self.episode.inversion
        ]

    @property
    def is_at_mutexes(self) -> bool:
        return all(link.kind is Kind.MUTEX for link in self.chain)

    @property
    def is_at_condition(self) -> bool:
        return any((k.wait_kind, k.kind) == (Kind.CONDITION, Kind.SIGNAL) for k in self.chain)


@dataclass(frozen=True)
class Verdict:
    variant: str
    runs: Sequence[Diagnosis]

    @cached_property
    def groups(self) -> list[Group]:
        return [group for run in self.runs for group in run.groups]

    @property
    def alarm(self) -> int:
        return self.runs[0].alarm

    @property
    def sees_all(self) -> bool:
        return all(run.sight is Sight.ALL for run in self.runs)

    @property
    def waits(self) -> int:
        return sum(group.waits for group in self.groups if group.kind is not Kind.NO_LOCK)

    @property
    def inverted(self) -> int:
        return sum(group.inverted for group in self.groups)

    @property
    def inversion(self) -> int:
        return max((group.inversion for group in self.groups), default=0)

    @property
    def boost(self) -> int:
        return max((group.boost for group in self.groups), default=0)

    @property
    def doubt(self) -> int:
        return max(run.doubt for run in self.runs)

    @property
    def is_clean(self) -> bool:
        return not self.inverted and self.doubt < self.alarm

    @property
    def is_inverted_at_mutexes(self) -> bool:
        return any(case.is_inverted and case.is_at_mutexes for case in self.cases)

    def longest_wait(self, like: Episode | None = None) -> int:
        """For a lock: anybody's, or from the line of ``like`` at its priority."""
        groups = self._alike(like) if like else self.groups
        return max((group.longest for group in groups), default=0)

    @cached_property
    def cases(self) -> list[Case]:
        """The worst first."""
        ranked = sorted(
            ((episode, run) for run in self.runs for episode in run.episodes),
            key=lambda pair: pair[0].rank(self.alarm),
            reverse=True,
        )
        found: dict[object, Case] = {}
        for episode, run in ranked:
            tier, ns = episode.rank(self.alarm)
            # One line may wait for several others. Without a lock call, the thread is the place.
            place = episode.waiter.name if episode.kind is Kind.NO_LOCK else episode.place
            key = episode.kind, place, episode.waiter.priority, episode.culprit
            if key not in found and (tier or ns >= LONG_NS):
                groups = self._alike(episode)
                counts = sum(g.waits for g in groups), sum(g.inverted for g in groups)
                found[key] = Case(episode, run, *counts)
        return list(found.values())

    def _alike(self, episode: Episode) -> list[Group]:
        key = episode.kind, episode.place, episode.waiter.priority
        return [g for g in self.groups if (g.kind, g.place, g.priority) == key]


def verdicts(results: ExperimentResults) -> list[Verdict]:
    """For the variants that have a diagnosis, in the run's order."""
    runs = results.diagnoses()
    found = (Verdict(v, [run for run in runs if run.variant == v]) for v in results.variants)
    return [verdict for verdict in found if verdict.runs]
