"""Opening a run: it is checked, and its Parquet files and ``summary.csv`` are made if need be."""

from __future__ import annotations

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.results.bundle import Bundle
from futexlab.results.conversion import SOURCE, Source, convert, labelled, measurements, summary_of
from futexlab.results.derived import is_current, stored_source
from futexlab.results.folder import RunFolder
from futexlab.results.integrity import Checked, DamagedRunError, check_run, checksum_of
from futexlab.results.manifest import Manifest
from futexlab.results.store import FOLDER, Label, Samples, Segment, Store
from futexlab.support.files import remove_whole, replacing, write_whole

# Most of a sample's size is its place in the order. Above this size of the raw files, that is
# kept in them alone, and not a second time in Parquet.
_MOST_ORDERED_BYTES = 16 << 20


@dataclass(frozen=True)
class Run:
    """A run that is ready for analysis."""

    folder: RunFolder
    manifest: Manifest
    store: Store
    problems: tuple[str, ...]
    """Damage to its raw files. What could be read of them is in the store."""
    first_jobs: Mapping[str, int] | None = None
    """If the store is sorted, the number of each raw file's first job."""
    summary_differs: bool = False
    """Whether its ``summary.csv`` is not what its samples give."""

    @property
    def complete(self) -> bool:
        return self.manifest.complete and not self.problems

    def recorded(self, segments: Sequence[Segment]) -> Iterator[tuple[Label, Samples]]:
        """The segments' samples in the order in which they were taken."""
        if self.first_jobs is None:
            yield from self.store.samples(segments)
            return
        wanted = {segment.label for segment in segments}
        boots = {(label.experiment, label.run) for label in wanted}
        missing = sum(segment.n for segment in segments)
        for boot in self.manifest.boots:
            if missing and (boot.experiment, boot.repetition) in boots:
                jobs = measurements(Bundle(self.folder.path / boot.raw))
                for number, job in enumerate(jobs, self.first_jobs[boot.raw]):
                    for label, samples in labelled(job, number):
                        if label in wanted:
                            missing -= len(samples)
                            yield label, samples
        if missing:
            raise FutexlabError(f"the order of these samples needs {self.folder.path}/raw intact")

    def summary(self) -> bytes:
        """What ``summary.csv`` holds, or should."""
        path = self.folder.summary_path
        is_good = path.exists() and not (self.summary_differs or self.problems)
        return path.read_bytes() if is_good else summary_of(self.store)

    def raise_problems(self) -> None:
        if self.problems:
            raise FutexlabError("\n".join([*self.problems, "The jobs that finished are kept."]))


def normalise(run_dir: Path) -> None:
    """Write the Parquet files and ``summary.csv``. A damaged run raises an error instead."""
    open_run(run_dir).raise_problems()


def open_run(run_dir: Path) -> Run:
    """Normalises the run first if that is still to do. A damaged run is never written to.

    Raw files that are missing, truncated or corrupt are in ``problems``. Other damage raises.
    """
    run = _checked(run_dir)
    home = run.folder.path / FOLDER
    source = stored_source(run)
    if source and is_current(run, source):
        return _opened(run, home, source, run.damage)
    if run.damage or not os.access(run.folder.path, os.W_OK):
        elsewhere = Path(tempfile.mkdtemp(prefix="futexlab-")) / FOLDER
        atexit.register(shutil.rmtree, elsewhere.parent, ignore_errors=True)
        return _opened(run, elsewhere, _convert(run, elsewhere), run.damage)
    return _normalised(run, source)


def require_intact(run_dir: Path) -> None:
    """For whoever is about to change the run. This does not."""
    run = _checked(run_dir)
    if run.damage:
        raise DamagedRunError(run.folder, run.damage)
    stored_source(run)


def discard_normalised(folder: RunFolder) -> None:
    """What was made from the raw files of an intact run, which are about to change."""
    folder.summary_path.unlink(missing_ok=True)
    remove_whole(folder.path / FOLDER)


def has_samples(folder: RunFolder) -> bool:
    """False for a run that was passed on with its summary alone."""
    boots = folder.manifest().boots
    if folder.raw_files() or (folder.path / FOLDER / SOURCE).exists():
        return True
    # Jobs that finished in a boot that did not are in the summary, and in no finished boot's file.
    taken_away = folder.summary_path.exists() and (boots or not (folder.path / "raw").exists())
    return not (taken_away or any(boot.complete for boot in boots))


def _checked(run_dir: Path) -> Checked:
    folder = RunFolder.open(run_dir)
    if not has_samples(folder):
        raise FutexlabError(f"{run_dir} has no samples: its raw files are missing")
    return check_run(folder)


def _normalised(run: Checked, earlier: Source | None) -> Run:
    home = run.folder.path / FOLDER
    with replacing(home) as draft:
        source = _convert(run, draft)
        if earlier and earlier.jobs > source.jobs:
            # A boot that broke off has no checksum, so this is the only sign of damage to its file.
            changed = [raw for raw, was in earlier.raw.items() if source.raw.get(raw) != was]
            fault = f"{FOLDER}/ has jobs that are no longer in {', '.join(changed)}"
            raise DamagedRunError(run.folder, [fault])
        summary = summary_of(Store(draft))
        source.summary = hashlib.sha256(summary).hexdigest()
        source.write(draft)
        if earlier or not run.folder.summary_path.exists():
            write_whole(run.folder.summary_path, summary)
    return _opened(run, home, source, ())


def _convert(run: Checked, into: Path) -> Source:
    files = (run.folder.path / name for name, checksum in run.checksums.items() if checksum)
    return convert(run, into, sum(file.stat().st_size for file in files) > _MOST_ORDERED_BYTES)


def _opened(run: Checked, home: Path, source: Source, damage: Sequence[str]) -> Run:
    store, path = Store(home), run.folder.summary_path
    found = checksum_of(path)
    differs = False
    if not damage and found is None and os.access(run.folder.path, os.W_OK):
        write_whole(path, summary_of(store))
    elif not damage and found not in (None, source.summary):
        differs = found != hashlib.sha256(summary_of(store)).hexdigest()
    problems = tuple(dict.fromkeys([*damage, *source.problems]))
    first_jobs = source.first_jobs if source.sorted else None
    return Run(run.folder, run.manifest, store, problems, first_jobs, differs)
