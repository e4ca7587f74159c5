"""Runs ``futexlab bisect`` with real git, checkouts and runs, on a board that boots nothing."""

import json
import os
import signal
import sys
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from futexlab import targets
from futexlab.bisection import page, question
from futexlab.builder.cache import Cache
from futexlab.builder.source import open_source, series_chosen
from futexlab.cli import bisect as cli
from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.model.experiment import Job
from futexlab.results.bundle import frame
from futexlab.results.manifest import KernelInfo
from futexlab.targets import local
from futexlab.targets.base import Provenance
from futexlab.targets.session import STREAM
from tests.bisection.repository import Linux
from tests.pipeline.fakes import FakeBoard, catalogue_of

SERIES = "locks / futex / idle / lock"


def _plan(context):
    return [
        Job(variant, "fl-x", (str(context.seed),), 1, part=part)
        for variant in context.variants
        for part in ("idle", "under load")
    ]


CATALOGUE = catalogue_of(_plan)


class Board(FakeBoard):
    """Its kernel has the traits of its commit. Those named ``slow...`` add up to its slowdown."""

    def __init__(self, lab, kernel, flavours):
        super().__init__()
        self._lab, self._kernel, self._flavours = lab, kernel, flavours
        self.has_variants = "unpatched" not in flavours

    @property
    def given(self):
        return {"kernel_source": self._kernel.source}

    @property
    def series(self):
        return series_chosen(Cache.default(), self._kernel)

    def boots_at_once(self, plan):
        return self._lab.boots_at_once

    def prepare(self):
        cache, commit = Cache.default(), self._kernel.commit
        with cache.locked():
            tree = open_source(cache, self._kernel).checkout().path
            self._traits = {p.name: json.loads(p.read_text()) for p in tree.glob("traits/*")}
        self._lab.flavours.add(tuple(self._flavours))
        if complaint := self._lab.build_fault(commit) or self._traits.get("build_error"):
            raise FutexlabError(f"building the kernel for fake failed:\n  {complaint}")
        flavour = "+".join(self._flavours) or "default"
        info = KernelInfo(release="1", flavour=flavour, commit=commit)
        return Provenance(info, {"gcc": self._lab.compiler}, {"kernel": commit})

    def launch_command(self, plan, scratch, console):
        lab, commit = self._lab, self._kernel.commit
        lab.boots.append((commit, plan))
        if len(lab.boots) == lab.stop_in:
            signal.pthread_kill(threading.main_thread().ident, lab.stop_with)
            return ["sleep", "600"]
        if self._traits.get("panic") or lab.boot_fault(commit):
            return ["echo", "Kernel panic - not syncing: planted"]
        frames = [frame({"kind": "begin", "format": 1})]
        for task in plan.tasks:
            keys = "role", "experiment", "variant", "repetition", "part"
            job = {"kind": "job", "program": task.argv[0]} | {k: getattr(task, k) for k in keys}
            check = {"kind": "check", "variant": task.variant, "name": "order", "outcome": "passed"}
            found = [frame(check)] if task.role == "check" else self._samples(task, commit)
            status = "failed" if self._traits.get("job_fails") else "ok"
            frames += [frame(job), *found, frame({"kind": "done", "status": status, "reason": "x"})]
        (scratch / STREAM).write_bytes(b"".join([*frames, frame({"kind": "end"})]))
        return ["true"]

    def _samples(self, task, commit):
        traits, seed = self._traits, int(task.argv[1])
        # Not by the commit's name, which has the time in it.
        random = np.random.default_rng([seed, self._lab.number_of(commit)])
        cost = 1000 * (1 + sum(v for name, v in traits.items() if name.startswith("slow")))
        values = np.full(200, cost * random.lognormal(0, traits.get("noise", 0)))
        values[:5] *= traits.get("tail", 1)
        for metric in () if traits.get("silent") else ("lock", "unlock"):
            header = {"kind": "samples", "case": task.part, "metric": metric, "unit": "ns"}
            yield frame(header, values.round().astype("<u4").tobytes())


class Lab:
    def __init__(self, path, monkeypatch, linux=None):
        self.path = path
        self.linux = linux or Linux(path / "my  linux")
        self.boots, self.flavours, self.compiler, self.boots_at_once = [], set(), "12", 8
        self.stop_in, self.stop_with = None, signal.SIGTERM
        self.build_fault = self.boot_fault = lambda commit: None
        monkeypatch.chdir(path)
        monkeypatch.setenv("FUTEXLAB_CACHE", str(path / "cache"))
        monkeypatch.setattr(cli, "load_catalogue", lambda extension: CATALOGUE)
        monkeypatch.setattr(local, "_POLL_SECONDS", 0.002)
        for module in (question, targets):
            monkeypatch.setattr(module, "open_target", self._open)
        # Drawing takes most of the time, and has a test of its own.
        self.write_report = page.write_report
        monkeypatch.setattr(page, "write_report", self._keep)

    def number_of(self, commit):
        return self.linux.commits.index(commit)

    def _open(self, catalogue, name, kernel, flavours):
        return Board(self, kernel, flavours)

    def _keep(self, result, destination):
        self.result, self.json = result, result.as_json()
        return destination

    def call(self, *arguments):
        self.result = self.json = None
        outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert "Traceback" not in outcome.output, outcome.output
        return outcome

    def bisect(self, *options, good=None, bad=None, series=SERIES, repository=None):
        ends = good or self.linux.commits[0], bad or self.linux.commits[-1]
        source = f"--kernel-src={repository or self.linux.path}"
        return self.call("bisect", source, *ends, "--series", series, *options)

    @property
    def verdicts(self):
        """By the commits' numbers."""
        return {self.number_of(step["commit"]): step["verdict"] for step in self.json["steps"]}

    @property
    def booted(self):
        return Counter(self.number_of(commit) for commit, _ in self.boots)


if __name__ == "__main__":
    # It is killed in the boot that has this number.
    folder, stop_in, *commits = sys.argv[1:]
    linux = Linux.__new__(Linux)
    linux.path, linux.commits = Path(folder, "my  linux"), commits
    lab = Lab(Path(folder), pytest.MonkeyPatch(), linux)
    lab.stop_in, lab.stop_with, lab.boots_at_once = int(stop_in), signal.SIGKILL, 1
    os.environ["TMPDIR"] = folder
    lab.bisect()
