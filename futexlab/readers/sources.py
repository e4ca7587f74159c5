"""Whatever a user may point at: a run, another tool's file, or a folder of such files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.experiment import FAILURE, PROGRAM
from futexlab.model.series import Series
from futexlab.readers import Hints, read_file, read_folder
from futexlab.results.conversion import SOURCE
from futexlab.results.folder import RunFolder, refuse_rack
from futexlab.results.integrity import check_manifest, check_summary
from futexlab.results.manifest import Manifest
from futexlab.results.normalise import Run, has_samples, open_run
from futexlab.results.store import FOLDER
from futexlab.support.text import decode


@dataclass(frozen=True)
class Source:
    path: Path
    series: Callable[[], Iterable[Series]]
    """A run's series are read one at a time, since together they may be large."""
    warnings: tuple[str, ...] = ()
    manifest: Manifest | None = None
    run: Run | None = None
    traced: bool = False

    def raise_problems(self) -> None:
        if self.run:
            self.run.raise_problems()


def open_source(path: Path, hints: Hints) -> Source:
    if not path.exists():
        raise FutexlabError(f"{path} does not exist")
    if not path.is_dir():
        series = read_file(path, hints)
        return Source(path, lambda: series, traced=_is_traced_summary(path))
    refuse_rack(path)
    if _is_run(path):
        return _open_run(path)
    traced = {_is_traced_summary(summary) for summary in path.rglob("summary.csv")}
    if len(traced) > 1:
        raise FutexlabError(f"{path} holds traced and untraced runs, which are never pooled")
    series, warnings = read_folder(path, hints)
    return Source(path, lambda: series, tuple(warnings), traced=True in traced)


def _is_traced_summary(path: Path) -> bool:
    folder = RunFolder(path.parent)
    if path != folder.summary_path or not folder.manifest_path.is_file():
        return False
    return re.search(r'"traced":\s*true', _peek(folder.manifest_path)) is not None


def _is_run(path: Path) -> bool:
    folder = RunFolder(path)
    if folder.raw_files() or (path / FOLDER / SOURCE).exists():
        return True
    ours = (path / "raw").is_dir() or folder.summary_path.exists()
    # Other people keep files called manifest.json too.
    return folder.manifest_path.is_file() and (ours or '"boots"' in _peek(folder.manifest_path))


def _peek(path: Path) -> str:
    with path.open("rb") as file:
        return decode(file.read(1 << 20))


def _open_run(path: Path) -> Source:
    folder = RunFolder.open(path)
    manifest = check_manifest(folder)
    warnings = ["the run was traced, and its figures include that cost"] if manifest.traced else []
    warnings += filter(None, [manifest.steal_warning])
    warnings += [
        f"under {job.partition('/')[2]} the program {failure}"
        for job, facts in manifest.job_setup.items()
        for failure in facts.get(FAILURE, ())
        if job.startswith(f"{PROGRAM}/")
    ]
    if not manifest.complete:
        why = "; ".join(error.partition("\n")[0] for error in manifest.errors)
        warnings.append("the run is incomplete" + (f": {why}" if why else ""))
    if not has_samples(folder) and folder.summary_path.exists():
        series = read_file(folder.summary_path)
        check_summary(folder, manifest, series)
        warnings.append("its samples are missing, so the figures are those of its summary.csv")
        return Source(path, lambda: series, tuple(warnings), manifest, traced=manifest.traced)
    run = open_run(path)
    if run.summary_differs:
        warnings.append("its summary.csv is not what its samples give, and is not used")
    return Source(path, run.store.series, tuple(warnings), manifest, run, manifest.traced)
