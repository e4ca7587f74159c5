"""A run of lock-overhead with the shape of its paper profile, and seeded heavy-tailed samples.

The emulator's own samples are nearly constant, and would flatter the pipeline.
"""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from futexlab.experiments.spliet.lock_overhead import EXPERIMENT
from futexlab.experiments.spliet.published import ONE_CORE, THREE_CORES
from futexlab.results.bundle import write_bundle
from futexlab.results.folder import RunFolder, create_folder
from futexlab.results.manifest import BoardInfo, BootInfo, ExperimentInfo, KernelInfo, Manifest
from futexlab.results.records import FinishedJob, Record, Samples

Key = tuple[str, str, str]
"""A variant, a case and a metric."""

SETS_AT_FULL_SIZE = 300
FULL_SIZE = 400_000_000
_THREADS = 5
# Each case's median, and its share of the samples.
_CASES = {"uncontended": (1000, 0.9), "contended": (8000, 0.1)}
_METRICS = ("lock", "unlock")
_UNIT = "cycles"
_VARIANTS = (*ONE_CORE, *THREE_CORES)
KEYS = [(v, case, m) for v in _VARIANTS for case in _CASES for m in _METRICS]


@dataclass(frozen=True)
class PaperRun:
    path: Path
    sets: int
    """Each variant has one job for each task set."""
    samples: int
    maxima: dict[Key, int]

    def series(self, key: Key) -> NDArray[np.uint32]:
        """Drawn again, and not read from the run."""
        return np.concatenate([_draw(key, number) for number in range(self.sets)])


def write_run(parent: Path, sets: int) -> PaperRun:
    now = datetime.now(UTC)
    folder = RunFolder(create_folder(parent, now, "synthetic", "paper"))
    folder.lay_out()
    raw = folder.raw_path(EXPERIMENT.name, 0)
    maxima = dict.fromkeys(KEYS, 0)
    write_bundle(raw, _jobs(sets, maxima))
    with raw.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    boot = BootInfo(
        experiment=EXPERIMENT.name,
        repetition=0,
        seed=1,
        raw=f"raw/{raw.name}",
        console="",
        sha256=checksum,
        complete=True,
    )
    Manifest(
        run=folder.name,
        started=now,
        complete=True,
        target="synthetic",
        board=BoardInfo(name="synthetic", cpus=4, emulated=False, takes_turns=False),
        kernel=KernelInfo(release="none"),
        unit=_UNIT,
        profile="paper",
        seed=1,
        experiments=[ExperimentInfo(name=EXPERIMENT.name, variants=list(_VARIANTS))],
        boots=[boot],
    ).write(folder.manifest_path)
    return PaperRun(folder.path, sets, sets * sum(_size(case) for _, case, _ in KEYS), maxima)


def _jobs(sets: int, maxima: dict[Key, int]) -> Iterator[FinishedJob]:
    for number in range(sets):
        for variant in _VARIANTS:
            drawn = {key: _draw(key, number) for key in KEYS if key[0] == variant}
            for key, values in drawn.items():
                maxima[key] = max(maxima[key], int(values.max()))
            records: list[Record] = [
                Samples(case, metric, _UNIT, np.array_split(values, _THREADS)[thread])
                for thread in range(_THREADS)
                for (_, case, metric), values in drawn.items()
            ]
            yield FinishedJob(EXPERIMENT.name, variant, 0, records=records)


def _size(case: str) -> int:
    per_metric = FULL_SIZE / (SETS_AT_FULL_SIZE * len(_VARIANTS) * len(_METRICS))
    return round(per_metric * _CASES[case][1])


def _draw(key: Key, number: int) -> NDArray[np.uint32]:
    """Lognormal samples, of which one in a hundred has a Pareto tail."""
    rng = np.random.default_rng([zlib.crc32("/".join(key).encode()), number])
    values = _CASES[key[1]][0] * np.exp(0.8 * rng.standard_normal(_size(key[1]), np.float32))
    values[::100] *= 1 + rng.pareto(1.1, len(values[::100]))
    return np.asarray(values.clip(0, 2e9), np.uint32)
