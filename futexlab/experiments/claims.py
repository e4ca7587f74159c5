"""Checks that are in no paper, and the judging of them beside the papers' claims."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Sized
from dataclasses import dataclass
from typing import Any

from futexlab.experiments.ledger import PaperClaim, UnfitError
from futexlab.model.findings import Claim, Verdict
from futexlab.results.view import ExperimentResults

Outcome = tuple[bool | None, str]
"""Whether a claim holds, and the evidence. With ``None``, the evidence says why nobody can tell."""


class Need:
    """Data that a test takes: what ``find(results, variant, *where)`` returns.

    It is missing if that is ``None`` or empty. ``find`` may also raise :class:`UnfitError`.
    """

    def __init__(self, find: Callable[..., Any], variant: str, *where: object):
        self.find, self.variant, self.where = find, variant, where

    def get(self, results: ExperimentResults) -> Any:
        found = self.find(results, self.variant, *self.where)
        if found is None or (isinstance(found, Sized) and not len(found)):
            raise UnfitError(results.why_missing(self.variant))
        return found


@dataclass(frozen=True)
class ClaimTest:
    """A check of one's own. It passes or fails, and is never counted as reproduced."""

    key: str
    statement: str
    test: Callable[..., Outcome]
    """Called with the results and then the data of each need, once all are there."""
    needs: Sequence[Need] = ()
    hardware: str = ""
    """Why an emulator cannot decide it, if so."""

    def outcome(self, results: ExperimentResults) -> Outcome:
        if self.hardware and results.emulated:
            return None, self.hardware
        data, gaps = [], []
        for need in self.needs:
            try:
                data.append(need.get(results))
            except UnfitError as gap:
                gaps.append((None, str(gap)))
        return all_of(gaps) if gaps else self.test(results, *data)

    def judged(self, results: ExperimentResults) -> Claim:
        holds, evidence = self.outcome(results)
        decided = Verdict.PASSED if holds else Verdict.FAILED
        verdict = Verdict.NOT_DECIDABLE if holds is None else decided
        return Claim(self.key, self.statement, verdict, evidence)


def judge(results: ExperimentResults, tests: Iterable[ClaimTest | PaperClaim]) -> list[Claim]:
    return [test.judged(results) for test in tests]


def all_of(parts: Iterable[Outcome]) -> Outcome:
    """One part that fails refutes the whole. It holds only if every part can be decided."""
    parts = list(parts)
    decided = [(holds, evidence) for holds, evidence in parts if holds is not None]
    gaps = dict.fromkeys(why for holds, why in parts if holds is None)
    so_far = all(holds for holds, _ in decided)
    evidence = "; ".join([*(evidence for _, evidence in decided), *gaps])
    return None if so_far and gaps else so_far, f"{evidence}."
