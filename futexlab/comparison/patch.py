"""What a patch has changed: the two runs of ``futexlab ab``, judged."""

from __future__ import annotations

from dataclasses import dataclass

from futexlab.comparison.functions import ExperimentCounts, compare_functions, twins_of
from futexlab.comparison.result import Comparison, compare
from futexlab.comparison.verdicts import Settings
from futexlab.readers import Hints
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import Manifest


@dataclass(frozen=True)
class PatchEffect:
    comparison: Comparison
    counts: list[ExperimentCounts]
    base: Manifest
    patched: Manifest

    @property
    def complete(self) -> bool:
        return self.base.complete and self.patched.complete


def judge_patch(base: RunFolder, patched: RunFolder, settings: Settings) -> PatchEffect:
    comparison = compare(str(base.path), str(patched.path), settings, Hints())
    counts = compare_functions(twins_of(base, patched), settings.confidence)
    return PatchEffect(comparison, counts, base.manifest(), patched.manifest())
