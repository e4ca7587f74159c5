"""Runs experiments for the benchmarks, each at most once."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from futexlab.catalogue import load_catalogue
from futexlab.errors import FutexlabError
from futexlab.model.request import Request
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from futexlab.run.host_times import time_on_host
from futexlab.run.measure import Measured, measure
from futexlab.targets import open_target


class Lab:
    def __init__(self, scratch: Path):
        self.scratch = scratch
        """A folder that is deleted at the end."""
        self._catalogue = load_catalogue()
        self._done: dict[tuple[object, ...], ExperimentResults] = {}

    def run(
        self,
        experiment: str,
        *,
        variants: Sequence[str] = (),
        target: str = "qemu-arm64",
        flavours: Sequence[str] = (),
    ) -> ExperimentResults:
        """The default profile with seed 1, as ``futexlab eval`` would run it."""
        key = (experiment, tuple(variants), target, tuple(flavours))
        if key not in self._done:
            request = Request("default", (experiment,), tuple(variants))
            board = open_target(self._catalogue, target, flavours=flavours)
            done = measure(request, board, self.scratch, self._catalogue)
            self._done[key] = self._results(done, experiment)
        return self._done[key]

    def time(self, experiment: str, repeats: int) -> ExperimentResults:
        """The part of it that is timed on this machine, and needs no rights."""
        request = Request("default", (experiment,), repeats=repeats)
        done = time_on_host(request, self._catalogue, self.scratch / "host")
        assert done
        return self._results(done, experiment)

    def _results(self, done: Measured, experiment: str) -> ExperimentResults:
        if done.interrupted:
            raise KeyboardInterrupt
        if not done.manifest.complete:
            raise FutexlabError("\n  ".join([f"{experiment} failed:", *done.manifest.errors]))
        return ExperimentResults(open_run(done.folder.path), experiment, self._catalogue)
