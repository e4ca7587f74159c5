"""Alpha's costs along its requeues, once the scenario is proved."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from futexlab.experiments.detfutex.common import RIVAL
from futexlab.experiments.ledger import UnfitError
from futexlab.model.distribution import Floats
from futexlab.results.view import ExperimentResults

BUCKETS = ("alpha_source", "alpha_destination", "beta_source", "beta_destination")
COLLISIONS = {"pattern-a": "pppp", "pattern-b": "ppqq", "pattern-c": "pqqp", "pattern-d": "pqrs"}
PATTERNS = A, B, C, D = tuple(COLLISIONS)
SHARED_PATTERNS = SHARED_C, SHARED_D = ("shared-c", "shared-d")
"""C and D on Linux's shared futexes, where its private ones can have another hash."""
COLLISIONS |= {SHARED_C: COLLISIONS[C], SHARED_D: COLLISIONS[D]}
_IF_KEPT_APART = {A: COLLISIONS[B], C: COLLISIONS[D]}
"""What is left of a pattern if beta finds no futex in alpha's buckets."""
SHARING = ("private-alone", "private-beside", "shared-alone", "shared-beside")

AFTER, DURING, WAITED = "requeue", "overlap", "holds-waited"
"""Alpha's call after beta's, its call during beta's, and beta's holds that end within that."""
LEAST_OVERLAP = 0.9
STRETCH = 64
"""A curve has the medians of this many successive calls, which no timer interrupt can move."""
QUANTILE = 0.95
"""Stands in for the maximum, since a timer's tick can give beta a turn within alpha's call."""


Integers = NDArray[np.int64]
_ROOM = 1 << 20


class Calls(NamedTuple):
    job: Integers
    """A multiple of ``_ROOM`` for each job, so that adding a call's number makes a key."""
    number: Integers
    cost: Floats


def bucket_names(buckets: Sequence[int]) -> str:
    """A letter for each bucket, in order of first appearance."""
    distinct = list(dict.fromkeys(buckets))
    return "".join("pqrs"[distinct.index(bucket)] for bucket in buckets)


def collisions_confirmed(results: ExperimentResults, variant: str, case: str) -> bool:
    rows = results.rows(variant, case, "buckets")
    found = rows.to_numpy()[:, : len(BUCKETS)].tolist()
    planned = {COLLISIONS[case], _IF_KEPT_APART.get(case) if variant == RIVAL else None}
    return bool(found) and all(bucket_names(row) in planned for row in found)


def need_turns(results: ExperimentResults) -> None:
    if not results.takes_turns:
        raise UnfitError("On parallel CPUs, a wait for a lock looks like one for a shared cache")


class Curves:
    """Get it by ``results.once(Curves)``. Its methods raise :class:`UnfitError`."""

    def __init__(self, results: ExperimentResults):
        self.results = results
        self.calls = cache(self._calls)
        self.of = cache(self._curve)
        self._confirmed = cache(collisions_confirmed)

    def _calls(self, variant: str, case: str, metric: str) -> Calls:
        results = self.results
        rows = results.rows(variant, case, metric)
        if not len(rows):
            raise UnfitError(results.why_missing(variant))
        if case in COLLISIONS and not self._confirmed(results, variant, case):
            raise UnfitError(f"The kernel did not confirm the hash collisions of {case}")
        if metric in (DURING, WAITED):
            seen = results.counts(variant, case)
            if seen.get("overlapped", 0) < LEAST_OVERLAP * seen.get("tried", 1):
                raise UnfitError(f"Too few of alpha's calls overlapped beta's in {case}")
        column = dict(zip(rows.columns, rows.to_numpy(np.int64).T, strict=True))
        job = (column["run"] * _ROOM + column["job"]) * _ROOM
        return Calls(job, column["index"], column["cost"].astype(float))

    def _curve(self, variant: str, case: str, metric: str) -> Floats:
        return _by_stretch(self.calls(variant, case, metric))

    def delays(self, variant: str, case: str, undisturbed: str) -> Floats:
        """The curve of each call during beta's, less that job's same call in ``undisturbed``."""
        during, usual = self.calls(variant, case, DURING), self.calls(variant, undisturbed, AFTER)
        keys = during.job + during.number, usual.job + usual.number
        _, i, j = np.intersect1d(*keys, return_indices=True)
        return _by_stretch(Calls(during.job[i], during.number[i], during.cost[i] - usual.cost[j]))

    def slowdowns(self, variant: str, case: str, undisturbed: str) -> Floats:
        """Each call during beta's, over the call of the same number in ``undisturbed``."""
        during, usual = self.calls(variant, case, DURING), self.calls(variant, undisturbed, AFTER)
        return during.cost / np.interp(during.number, *_medians(usual.number, usual.cost))


def _medians(keys: Integers, costs: Floats) -> tuple[Integers, Floats]:
    """The distinct keys, and the median of each one's costs."""
    order = np.lexsort((costs, keys))
    distinct, first, count = np.unique(keys[order], return_index=True, return_counts=True)
    return distinct, (costs[order[first + (count - 1) // 2]] + costs[order[first + count // 2]]) / 2


def _by_stretch(calls: Calls) -> Floats:
    """The mean of the jobs' curves. Their addresses, and so their slopes, differ."""
    keys, medians = _medians(calls.job + (calls.number - 1) // STRETCH, calls.cost)
    jobs = np.bincount(keys % _ROOM)
    if len(jobs) < 4 or not jobs.all():
        raise UnfitError("There are too few samples for a curve")
    return np.bincount(keys % _ROOM, medians) / jobs


def nearly_worst(values: Floats) -> float:
    return float(np.quantile(values, QUANTILE, method="inverted_cdf"))


def furthest(ratios: Floats) -> float:
    """The one that is furthest from 1."""
    return float(ratios[np.argmax(np.abs(np.log(ratios)))])
