"""Compares the protocols that apply to a system, and recommends a variant."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property

from futexlab.errors import FutexlabError
from futexlab.model.variants import Variant
from futexlab.rta.locking.analysis import Bound, analyse, obstacle
from futexlab.rta.locking.model import PROTOCOLS, Costs, Protocol, System, protocol_of
from futexlab.rta.locking.shortening import Remedy, remedy

PREFERRED_TRAITS = {
    "stock": "runs on a stock kernel",
    "fast_path": "has a fast path in user space",
}
"""What decides between variants with the same slack, the weightiest first."""
UNMEASURED = "none of its variants was measured"
_NOISE = 0.05
"""Measured maxima do not tell bounds apart that differ by less than this share of the overhead."""


@dataclass(frozen=True)
class Candidate:
    protocol: Protocol
    variants: tuple[Variant, ...]
    """Those to which the same analysis applies, the preferred first."""
    costs: Costs
    measured: bool = False

    @property
    def label(self) -> str:
        return self.variants[0].name if self.measured else self.protocol

    @property
    def has_costs(self) -> bool:
        return self.costs != Costs(tick_period=self.costs.tick_period)


@dataclass(frozen=True)
class Outcome:
    candidate: Candidate
    bounds: list[Bound]
    plain: list[Bound]
    """Without overheads."""

    @property
    def late(self) -> list[Bound]:
        return [bound for bound in self.bounds if bound.bound is None]

    @property
    def schedulable(self) -> bool:
        return not self.late

    @cached_property
    def margins(self) -> list[Fraction]:
        """Each slack as a share of its deadline, the least first. A task without one has -1."""
        return sorted(
            Fraction(-1) if bound.slack is None else Fraction(bound.slack, bound.task.deadline)
            for bound in self.bounds
        )

    def is_like(self, other: Outcome) -> bool:
        if not (self.candidate.measured and self.schedulable and other.schedulable):
            return self.margins == other.margins
        pairs = zip(self.bounds, other.bounds, strict=True)
        return all(abs(a.total - b.total) <= _NOISE * max(a.overhead, b.overhead) for a, b in pairs)


@dataclass(frozen=True)
class Advice:
    system: System
    outcomes: list[Outcome]
    """The recommended first, or the nearest to being schedulable."""
    obstacles: dict[Protocol, str]
    remedy: Remedy | None
    """If none is schedulable."""

    @property
    def best(self) -> Outcome:
        return self.outcomes[0]

    @property
    def tied(self) -> list[Variant]:
        """The variants that the analysis cannot tell from the best, which comes first."""
        alike = (each for each in self.outcomes if each.is_like(self.best))
        return [variant for each in alike for variant in each.candidate.variants]


def candidates(
    system: System, variants: Iterable[Variant], measured: Mapping[str, Costs] | None = None
) -> list[Candidate]:
    """One for each ``measured`` variant. Or else one for each protocol, at the file's costs."""
    variants = sorted(variants, key=_preference)
    found = []
    for protocol in PROTOCOLS:
        own = tuple(variant for variant in variants if protocol_of(variant) == protocol)
        if measured is not None:
            names = [variant for variant in own if variant.name in measured]
            found += [Candidate(protocol, (each,), measured[each.name], True) for each in names]
        elif own:
            found.append(Candidate(protocol, own, system.costs))
    return found


def advise(system: System, offered: Sequence[Candidate], only: Protocol | None = None) -> Advice:
    """Refuses if no candidate applies. With ``only``, it seeks no remedy."""
    protocols = (only,) if only else PROTOCOLS
    obstacles = {each: why for each in protocols if (why := obstacle(system, each))}
    for protocol in protocols:
        if all(candidate.protocol != protocol for candidate in offered):
            obstacles.setdefault(protocol, UNMEASURED)
    usable = [c for c in offered if c.protocol in protocols and c.protocol not in obstacles]
    if not usable:
        reasons = [left_out(protocol, why) for protocol, why in obstacles.items()]
        raise FutexlabError(reasons[0] if only else "\n  ".join(["no protocol applies", *reasons]))

    @cache
    def bounds(protocol: Protocol, costs: Costs) -> list[Bound]:
        return analyse(system, protocol, costs)

    outcomes = [
        Outcome(c, bounds(c.protocol, c.costs), bounds(c.protocol, Costs())) for c in usable
    ]
    outcomes.sort(key=lambda outcome: _preference(outcome.candidate.variants[0]))
    outcomes.sort(key=lambda outcome: outcome.margins, reverse=True)
    alike = [each for each in outcomes if each.is_like(outcomes[0])]
    chosen = min(alike, key=lambda outcome: _preference(outcome.candidate.variants[0]))
    outcomes.sort(key=lambda outcome: outcome is not chosen)
    if only or outcomes[0].schedulable:
        return Advice(system, outcomes, obstacles, None)
    options = {
        each.candidate.label: (each.candidate.protocol, each.candidate.costs) for each in outcomes
    }
    return Advice(system, outcomes, obstacles, remedy(system, options))


def left_out(protocol: Protocol, why: str) -> str:
    return f"{protocol} {'is left out' if why == UNMEASURED else 'does not apply'}: {why}"


def _preference(variant: Variant) -> list[bool]:
    return [trait not in variant.traits for trait in PREFERRED_TRAITS]
