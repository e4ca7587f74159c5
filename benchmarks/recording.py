"""What the recording of ``futexlab run`` adds to an uncontended pair, on this machine's CPU."""

from __future__ import annotations

import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figure import Figure
from benchmarks.lab import Lab
from futexlab.experiments.programs.intake import FILES

MOST_ADDED_NS = 100
_REPEATS = 5
_PAIRS = (
    ("glibc-normal", "mutex"),
    ("prio-inherit", "mutex"),
    ("glibc-normal", "rwlock"),
    ("glibc-normal", "semaphore"),
)


def _median(files: Path, variant: str, kind: str, suffix: str) -> float:
    texts = ((files / f"{variant}.{n}{suffix}" / "pairs").read_text() for n in range(_REPEATS))
    return statistics.median(float(dict(map(str.split, t.splitlines()))[kind]) for t in texts)


def measure(lab: Lab) -> Iterator[Figure]:
    folder = lab.scratch / "recording"
    folder.mkdir()
    source = Path(__file__).with_suffix(".c")
    subprocess.run(["gcc", "-O2", "-g", source, "-o", folder / "pairs-loop"], check=True)
    variants = ",".join(dict.fromkeys(variant for variant, _ in _PAIRS))
    command = [sys.executable, "-m", "futexlab", "run", "--target", "host", "--variants", variants]
    command += ["--repeats", str(_REPEATS), "--", "./pairs-loop"]
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    for variant, kind in _PAIRS:
        files = folder / "results" / "latest" / FILES
        off, on = (_median(files, variant, kind, suffix) for suffix in ("", ".recorded"))
        work = f"Added by recording to a pair: {variant if kind == 'mutex' else kind}"
        yield Figure(work, on - off, MOST_ADDED_NS, "ns", detail=f"{on:.1f} against {off:.1f} ns")
