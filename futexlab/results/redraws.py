"""What other seeds might have given, estimated from random halves of one run.

A statistic of a half varies around the whole's about as the whole's varies between seeds. Jobs
are kept or dropped whole, since a seed decides a job's task set and phasing. Only where a case has
a single job are its samples halved, but not its counts and rows.
"""

from __future__ import annotations

import random
import zlib
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import groupby

from futexlab.model.distribution import Distribution
from futexlab.results.store import Count, Rows, Segment
from futexlab.results.view import ExperimentResults

HALVES = 40
_MOST_BLOCKS = 10
"""A case's jobs are dealt into so many blocks, each of which is tallied once for all halves."""

Case = tuple[str, str]
"""With its variant first."""
JobId = tuple[int, int]
"""The repetition, and the job's number."""


def redraws(results: ExperimentResults) -> list[ExperimentResults]:
    """The halves, and each repetition alone if there are several."""
    blocks = results.once(_Blocks)
    alone = results.runs if len(results.runs) > 1 else ()
    return [
        *(_Redraw(blocks, number, None) for number in range(HALVES)),
        *(_Redraw(blocks, 0, repetition) for repetition in alone),
    ]


class _Blocks:
    def __init__(self, whole: ExperimentResults):
        self.whole = whole
        self.tallied = cache(whole._tallied)
        self.rows = cache(lambda *table: list(whole._rows(*table)))
        jobs: dict[Case, set[JobId]] = defaultdict(set)
        for key, segments in whole._segments.items():
            jobs[key.variant, key.case] |= {(s.label.run, s.label.job) for s in segments}
        for case, counts in whole._counts.items():
            jobs[case] |= {(count.run, count.job) for count in counts}
        for experiment, variant, name, _, run, job in whole._run.store.tables:
            if experiment == whole.name:
                jobs[variant, name].add((run, job))
        self.of = {case: _dealt(sorted(each)) for case, each in jobs.items()}


def _dealt(jobs: list[JobId]) -> dict[JobId, int]:
    blocks = min(len(jobs), _MOST_BLOCKS)
    return {job: place * blocks // len(jobs) for place, job in enumerate(jobs)}


class _Redraw(ExperimentResults):
    def __init__(self, blocks: _Blocks, number: int, repetition: int | None):
        whole = blocks.whole
        super().__init__(whole._run, whole.name, whole._catalogue)
        self._blocks, self._number, self._repetition = blocks, number, repetition
        self.seed = zlib.crc32(f"{whole.seed}/{number}".encode())
        self._kept = {case: self._choose(case, jobs) for case, jobs in blocks.of.items()}

    def _choose(self, case: Case, jobs: dict[JobId, int]) -> set[JobId]:
        if self._repetition is not None:
            return {job for job in jobs if job[0] == self._repetition}
        # A variant's cases keep the same jobs, if they have the same ones.
        blocks = max(jobs.values()) + 1
        kept = random.Random(f"{self.seed}/{case[0]}").sample(range(blocks), blocks // 2 or 1)
        return {job for job, block in jobs.items() if block in kept}

    def sibling(self, name: str) -> ExperimentResults | None:
        return self._alike(self._blocks.whole.sibling(name), self._repetition)

    def on_host(self, name: str) -> ExperimentResults | None:
        whole = self._blocks.whole.on_host(name)
        return self._alike(whole, None) if self._repetition is None else whole

    def _alike(self, whole: ExperimentResults | None, repetition: int | None) -> _Redraw | None:
        return _Redraw(whole.once(_Blocks), self._number, repetition) if whole else None

    def _series(self, variant: str, case: str, metric: str) -> list[Segment]:
        found = super()._series(variant, case, metric)
        return [s for s in found if (s.label.run, s.label.job) in self._kept[variant, case]]

    def _rows(self, variant: str, case: str, table: str) -> Iterable[Rows]:
        found = self._blocks.rows(variant, case, table)
        return [rows for rows in found if (rows.run, rows.job) in self._kept[variant, case]]

    @cached_property
    def _counts(self) -> dict[Case, list[Count]]:
        return {
            case: [count for count in counts if (count.run, count.job) in self._kept[case]]
            for case, counts in self._blocks.whole._counts.items()
        }

    def _keeps(self, distribution: Distribution) -> bool:
        """All redraws live at once, and large distributions in each would fill the memory."""
        return len(distribution.values) <= 1000

    def _tallied(self, segments: tuple[Segment, ...]) -> Distribution:
        label = segments[0].label
        block_of = self._blocks.of[label.variant, label.case]
        parts = groupby(segments, key=lambda s: block_of[s.label.run, s.label.job])
        kept = Distribution.merged(self._blocks.tallied(tuple(part)) for _, part in parts)
        if len(block_of) > 1 or self._repetition is not None:
            return kept
        return kept.subsample(kept.n // 2 or 1, zlib.crc32(f"{self.seed}/{label.key}".encode()))
