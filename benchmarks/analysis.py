"""The whole of ``futexlab rta`` on 100 tasks and 8 CPUs."""

from __future__ import annotations

import math
import random
import resource
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.lab import Lab
from futexlab.rta.locking.drawing import draw_system
from futexlab.rta.locking.model import System
from futexlab.rta.locking.writing import as_toml
from futexlab.rta.model import MS
from futexlab.support.progress import step

_TASKS, _CPUS, _SECONDS = 100, 8, 10
_VERDICTS = {0: "schedulable", 1: "not schedulable"}
SETS = {
    # Locks, the share of them that a task uses, the longest section in µs, and each CPU's load.
    "light sharing": (16, 0.1, 50, 0.5),
    "heavy sharing": (8, 1.0, 3, 0.3),
    "heavy sharing, long sections": (16, 1.0, 100, 0.6),
    "64 locks each": (64, 1.0, 20, 0.6),
    "local nested locks": (64, 0.8, 500, 0.7),
}


def system_of(name: str) -> System:
    locks, share, longest, load = SETS[name]
    system = draw_system(
        random.Random(1),
        cpus=_CPUS,
        tasks_per_cpu=-(-_TASKS // _CPUS),
        load=load,
        locks=locks,
        periods=range(10 * MS, 1000 * MS, MS),
        section=range(1000, 1000 * longest),
        most_sections=3,
        share=share,
        local="local" in name,
        nested="nested" in name,
    )
    return replace(system, tasks=system.tasks[:_TASKS])


def measure(lab: Lab) -> Iterator[Figure]:
    path = lab.scratch / "tasks.toml"
    for name in SETS:
        path.write_text(as_toml(system_of(name)))
        protocol = "inherit" if "local" in name else "mpcp"
        for options in ["--protocol", protocol, "--json"], []:
            work = f"futexlab rta, {name}, {protocol if options else 'with advice'}"
            with step(work):
                seconds, detail = timed(path, options)
            yield Figure(work, seconds, _SECONDS, "s", detail=detail)


def timed(path: Path, options: list[str]) -> tuple[float, str]:
    """CPU time, with Python's start and imports. A refusal or a crash has no time."""
    before = _children()
    command = [sys.executable, "-m", "futexlab", "rta", *options, str(path)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in _VERDICTS or not done.stdout:
        return math.nan, done.stderr.strip().rpartition("\n")[2]
    return _children() - before, _VERDICTS[done.returncode]


def _children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
