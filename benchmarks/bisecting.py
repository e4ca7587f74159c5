"""How long ``futexlab bisect`` takes to find a planted slowdown among 32 commits."""

from __future__ import annotations

import json
import math
import os
import resource
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator

from benchmarks.figure import Figure
from benchmarks.lab import Lab
from benchmarks.planted_history import COMMITS, SERIES, SLOW, planted_history
from futexlab.builder.cache import Cache
from futexlab.catalogue import load_catalogue
from futexlab.model.kernels import KernelChoice
from futexlab.targets import open_target


def measure(lab: Lab) -> Iterator[Figure]:
    """The cache is warm: the work tree has been built once, but it has none of the kernels."""
    history = planted_history(Cache.default())
    good, bad = history.commits[0], history.commits[-1]
    open_target(load_catalogue(), None, KernelChoice(source=history.path, commit=good)).prepare()
    # A file that is new each time keeps an earlier run's kernels from being used again.
    patch = lab.scratch / "new.patch"
    patch.write_text(f"--- /dev/null\n+++ b/unused\n@@ -0,0 +1 @@\n+{secrets.token_hex()}\n")
    command = [sys.executable, "-m", "futexlab", "bisect", f"--kernel-src={history.path}"]
    command += [good, bad, f"--series={SERIES}", f"--patch={patch}"]
    command += [f"--{name}={lab.scratch / name}" for name in ("results", "reports")]
    began, cpu_before = time.monotonic(), _childrens_cpu_seconds()
    subprocess.run(command, stdout=sys.stderr)
    minutes, cpu = (time.monotonic() - began) / 60, _childrens_cpu_seconds() - cpu_before
    answers = [json.loads(p.read_text()) for p in lab.scratch.glob("reports/bisect-*/bisect.json")]
    is_found = [answer["commit"] for answer in answers] == [history.commits[SLOW]]
    cores, load = len(os.sched_getaffinity(0)), os.getloadavg()[1]
    detail = f"{cpu:,.0f} CPU seconds on {cores} cores, at a load of {load:.1f}"
    yield Figure(
        f"Bisecting {COMMITS} commits",
        minutes if is_found else math.nan,
        15,
        "minutes",
        detail=detail if is_found else "it did not find the planted commit",
    )


def _childrens_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
