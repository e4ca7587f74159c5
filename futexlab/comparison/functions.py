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
from typing import Literal

from scipy.special import stdtrit

from futexlab.comparison.statistics import LEAST_REPETITIONS
from futexlab.model.experiment import RT
from futexlab.results.bundle import Bundle
from futexlab.results.folder import RunFolder
from futexlab.results.records import FinishedJob, Functions

# Another kernel puts its data elsewhere, so the allocators take other paths, and alike in every
# repetition. A function of unchanged size must therefore change by all of these at least.
_LEAST_OF_ITSELF = 0.01
_LEAST_OF_ALL = 0.0005
_LEAST_INSTRUCTIONS = 10_000

Twins = tuple[FinishedJob, FinishedJob]
Code = Literal["new", "gone", "resized", ""]
"""What the kernels' maps show of a change. One that is gone may have been inlined."""


@dataclass(frozen=True)
class Ran:
    """Means over the repetitions."""

    instructions: float
    calls: float

    @property
    def per_call(self) -> float | None:
        return self.instructions / self.calls if self.calls else None


@dataclass(frozen=True)
class FunctionChange:
    name: str
    base: Ran
    new: Ran
    changed: bool
    code: Code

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
        """Of those that changed. The others' differences are noise."""
        base = math.fsum(function.base.instructions for function in self.changed)
        return base, math.fsum(function.new.instructions for function in self.changed)


@dataclass
class _Tally:
    """One experiment on one side. The counters go by repetition, and then by function."""

    instructions: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    calls: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    sizes: dict[str, int] = field(default_factory=dict)
    has_all_sizes: bool = False

    @property
    def names(self) -> set[str]:
        """Of those that ran."""
        return set().union(*self.instructions.values())

    def learn_sizes(self, job: FinishedJob) -> None:
        for ran in job.of_kind(Functions):
            self.sizes |= dict(zip(ran.names, ran.sizes, strict=True)) | ran.others
            self.has_all_sizes |= bool(ran.others)

    def add(self, job: FinishedJob) -> None:
        for ran in job.of_kind(Functions):
            by_name = (dict(zip(ran.names, n, strict=True)) for n in (ran.instructions, ran.calls))
            for counters, counts in zip((self.instructions, self.calls), by_name, strict=True):
                counters[job.repetition].update(counts)

    def of(self, name: str) -> list[tuple[int, int]]:
        """Its instructions and calls in each repetition."""
        return [(self.instructions[r][name], self.calls[r][name]) for r in sorted(self.calls)]

    def ran(self, name: str) -> Ran:
        instructions, calls = zip(*self.of(name), strict=True)
        return Ran(fmean(instructions), fmean(calls))


def twins_of(base: RunFolder, new: RunFolder) -> Iterator[Twins]:
    """Twin boots have the same jobs in the same order."""
    on_both = {boot.raw for boot in new.manifest().boots}
    for raw in (boot.raw for boot in base.manifest().boots if boot.raw in on_both):
        yield from zip(Bundle(base.path / raw), Bundle(new.path / raw), strict=False)


def compare_functions(twins: Iterable[Twins], confidence: float) -> list[ExperimentCounts]:
    """A job counts only if it succeeded on both sides."""
    tallies: dict[str, tuple[_Tally, _Tally]] = defaultdict(lambda: (_Tally(), _Tally()))
    for jobs in twins:
        # PREEMPT_RT is another kernel, with other functions.
        name = jobs[0].experiment + RT * jobs[0].variant.endswith(RT)
        counts = all(job.status == "ok" and job.of_kind(Functions) for job in jobs)
        for tally, job in zip(tallies[name], jobs, strict=True):
            tally.learn_sizes(job)
            if counts:
                tally.add(job)
    counted = {name: sides for name, sides in tallies.items() if sides[0].instructions}
    # The few whose code has changed are the likely ones, and get half of the risk to themselves.
    families = Counter(
        bool(_code(name, base, new))
        for base, new in counted.values()
        for name in base.names | new.names
    )
    risks = {likely: (1 - confidence) / 2 / count for likely, count in families.items()}
    return [_judge(name, base, new, risks) for name, (base, new) in counted.items()]


def _code(name: str, base: _Tally, new: _Tally) -> Code:
    if name not in base.sizes:
        return "new" if base.has_all_sizes else ""
    if name not in new.sizes:
        return "gone" if new.has_all_sizes else ""
    return "resized" if base.sizes[name] != new.sizes[name] else ""


def _judge(
    experiment: str, base: _Tally, new: _Tally, risks: dict[bool, float]
) -> ExperimentCounts:
    everything = fmean(counts.total() for counts in base.instructions.values())
    floor = max(_LEAST_OF_ALL * everything, _LEAST_INSTRUCTIONS)
    functions = []
    for name in base.names | new.names:
        code, before = _code(name, base, new), base.ran(name)
        least = 0 if code else max(_LEAST_OF_ITSELF * before.instructions, floor)
        changed = _has_changed(base.of(name), new.of(name), risks[bool(code)], least)
        functions.append(FunctionChange(name, before, new.ran(name), changed, code))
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
