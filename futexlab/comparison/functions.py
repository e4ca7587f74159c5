"""Which of the kernel's functions ran more or fewer instructions, in two runs of the same jobs.

Twin repetitions have one seed, and so the same work. The evidence is how well their differences
agree, since what a tick or a preemption adds differs from one repetition to the next.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev

from scipy.special import stdtrit

from futexlab.comparison.statistics import LEAST_REPETITIONS
from futexlab.model.experiment import RT
from futexlab.results.bundle import Bundle
from futexlab.results.folder import RunFolder
from futexlab.results.records import FinishedJob, Functions

# Another kernel puts its data elsewhere, so the allocators take other paths, and alike in every
# repetition. A function of unchanged size must therefore change by these shares at least.
LEAST_OF_ITSELF = 0.01
LEAST_OF_ALL = 0.0005

Twins = tuple[FinishedJob, FinishedJob]


@dataclass(frozen=True)
class Ran:
    """Means over the repetitions."""

    instructions: float
    calls: float
    size: int | None
    """In bytes. It is unknown of a function that did not run."""

    @property
    def per_call(self) -> float | None:
        return self.instructions / self.calls if self.calls else None


@dataclass(frozen=True)
class FunctionChange:
    name: str
    base: Ran
    new: Ran
    changed: bool

    @property
    def difference(self) -> float:
        return self.new.instructions - self.base.instructions


@dataclass(frozen=True)
class ExperimentCounts:
    name: str
    repetitions: int
    functions: list[FunctionChange]
    """All that ran on either side, with the largest differences first."""

    @property
    def changed(self) -> list[FunctionChange]:
        return [function for function in self.functions if function.changed]

    @property
    def totals(self) -> tuple[float, float]:
        base = math.fsum(function.base.instructions for function in self.functions)
        return base, math.fsum(function.new.instructions for function in self.functions)


@dataclass
class _Tally:
    """One experiment on one side. The counters go by repetition, and then by function."""

    instructions: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    calls: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    sizes: dict[str, int] = field(default_factory=dict)

    def add(self, job: FinishedJob) -> None:
        for ran in job.of_kind(Functions):
            by_name = (dict(zip(ran.names, n, strict=True)) for n in (ran.instructions, ran.calls))
            for counters, counts in zip((self.instructions, self.calls), by_name, strict=True):
                counters[job.repetition].update(counts)
            self.sizes.update(zip(ran.names, ran.sizes, strict=True))

    def of(self, name: str) -> list[tuple[int, int]]:
        """Its instructions and calls in each repetition."""
        return [(self.instructions[r][name], self.calls[r][name]) for r in sorted(self.calls)]

    def ran(self, name: str) -> Ran:
        instructions, calls = zip(*self.of(name), strict=True)
        return Ran(fmean(instructions), fmean(calls), self.sizes.get(name))


def twins_of(base: RunFolder, new: RunFolder) -> Iterator[Twins]:
    """Twin boots have the same jobs in the same order."""
    on_both = {boot.raw for boot in new.manifest().boots}
    for raw in (boot.raw for boot in base.manifest().boots if boot.raw in on_both):
        yield from zip(Bundle(base.path / raw), Bundle(new.path / raw), strict=False)


def compare_functions(twins: Iterable[Twins], confidence: float) -> list[ExperimentCounts]:
    """A job counts only if it succeeded on both sides."""
    tallies: dict[str, tuple[_Tally, _Tally]] = defaultdict(lambda: (_Tally(), _Tally()))
    for jobs in twins:
        if all(job.status == "ok" and job.of_kind(Functions) for job in jobs):
            # PREEMPT_RT is another kernel, with other functions.
            name = jobs[0].experiment + RT * jobs[0].variant.endswith(RT)
            for tally, job in zip(tallies[name], jobs, strict=True):
                tally.add(job)
    # The few whose size has changed are the likely ones, and get half of the risk to themselves.
    families = Counter(
        _is_resized(name, base, new)
        for base, new in tallies.values()
        for name in base.sizes.keys() | new.sizes.keys()
    )
    risks = {resized: (1 - confidence) / 2 / count for resized, count in families.items()}
    return [_judge(name, base, new, risks) for name, (base, new) in tallies.items()]


def _is_resized(name: str, base: _Tally, new: _Tally) -> bool:
    return name in base.sizes and name in new.sizes and base.sizes[name] != new.sizes[name]


def _judge(
    experiment: str, base: _Tally, new: _Tally, risks: dict[bool, float]
) -> ExperimentCounts:
    everything = fmean(counts.total() for counts in base.instructions.values())
    functions = []
    for name in base.sizes.keys() | new.sizes.keys():
        resized, before = _is_resized(name, base, new), base.ran(name)
        least = max(LEAST_OF_ITSELF * before.instructions, LEAST_OF_ALL * everything)
        changed = _has_changed(base.of(name), new.of(name), risks[resized], 0 if resized else least)
        functions.append(FunctionChange(name, before, new.ran(name), changed))
    functions.sort(key=lambda function: (-abs(function.difference), function.name))
    return ExperimentCounts(experiment, len(base.instructions), functions)


def _has_changed(
    base: Sequence[tuple[int, int]], new: Sequence[tuple[int, int]], risk: float, least: float
) -> bool:
    """In all, or for each call, which is steadier where a job runs for a given time."""
    pairs = list(zip(base, new, strict=True))
    in_all = [after - before for (before, _), (after, _) in pairs]
    if abs(fmean(in_all)) >= least and _excludes_zero(in_all, risk / 2):
        return True
    if not all(calls for _, calls in (*base, *new)):
        return False
    each = [after / later - before / earlier for (before, earlier), (after, later) in pairs]
    calls = fmean(calls for _, calls in base)
    return abs(fmean(each)) * calls >= least and _excludes_zero(each, risk / 2)


def _excludes_zero(differences: Sequence[float], risk: float) -> bool:
    """Whether Student's interval of their mean does."""
    if (count := len(differences)) < LEAST_REPETITIONS or not any(differences):
        return False
    error = stdev(differences) / math.sqrt(count)
    return abs(fmean(differences)) > -float(stdtrit(count - 1, risk / 2)) * error
