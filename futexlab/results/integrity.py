"""Whether a run's manifest and raw files belong together. Nothing here writes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from futexlab.errors import FutexlabError
from futexlab.model.series import Series
from futexlab.results.bundle import Bundle
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import BootInfo, Manifest
from futexlab.support.files import sha256_of

_MOST_NAMED = 5


class DamagedRunError(FutexlabError):
    """Nothing that the run holds can be trusted to be its own."""

    def __init__(self, folder: RunFolder, faults: Sequence[str], remedy: str = "") -> None:
        named = [f"  {fault}" for fault in faults[:_MOST_NAMED]]
        if len(faults) > _MOST_NAMED:
            named.append(f"  and {len(faults) - _MOST_NAMED} more")
        heading = f"the run {folder.path} is damaged, and was left as it is:"
        super().__init__("\n".join([heading, *named, *filter(None, [remedy])]))


@dataclass(frozen=True)
class Checked:
    """A run whose raw files are its own, as far as they go."""

    folder: RunFolder
    manifest: Manifest
    checksums: dict[str, str | None]
    """Of each boot's raw file as it is now, if it can be read."""
    damage: list[str]
    """Raw files that are missing, truncated or corrupt. The jobs before the damage are good."""


def check_manifest(folder: RunFolder) -> Manifest:
    """Refuses one that contradicts itself, or does not account for the raw files."""
    # Listed first, since a run that is still going enters a file before it makes it.
    present = folder.raw_files()
    manifest = folder.manifest()
    if faults := [*_contradictions(manifest), *_unlisted(folder, manifest, present)]:
        raise DamagedRunError(folder, faults)
    return manifest


def check_run(folder: RunFolder) -> Checked:
    """Also refuses raw files that are another run's, or were altered."""
    manifest = check_manifest(folder)
    checksums = {boot.raw: checksum_of(folder.path / boot.raw) for boot in manifest.boots}
    faults, damage = [], []
    for boot in manifest.boots:
        if boot.sha256 and boot.sha256 == checksums[boot.raw]:
            continue
        bundle = Bundle(folder.path / boot.raw)
        if fault := _foreign(boot, bundle, manifest):
            faults.append(fault)
        elif boot.sha256 and bundle.damage:
            damage.append(bundle.damage.removeprefix(f"{folder.path}/"))
        elif boot.sha256:
            faults.append(f"{boot.raw} is not the file that this run wrote: its checksum differs")
    if faults:
        raise DamagedRunError(folder, faults)
    return Checked(folder, manifest, checksums, damage)


def check_summary(folder: RunFolder, manifest: Manifest, series: Iterable[Series]) -> None:
    """For a run that has nothing else: its summary must be of the experiments that it ran."""
    booted = {boot.experiment for boot in manifest.boots}
    if others := sorted({each.key.experiment for each in series} - booted):
        fault = f"summary.csv has figures of {', '.join(others)}, and manifest.json no boot"
        raise DamagedRunError(folder, [fault])


def checksum_of(path: Path) -> str | None:
    try:
        return sha256_of(path)
    except OSError:
        return None


def _contradictions(manifest: Manifest) -> Iterator[str]:
    experiments = {info.name for info in manifest.experiments}
    for raw, times in Counter(boot.raw for boot in manifest.boots).items():
        if times > 1:
            yield f"manifest.json lists {raw} {times} times"
    for boot in manifest.boots:
        if PurePosixPath(boot.raw).parent != PurePosixPath("raw"):
            yield f"manifest.json lists {boot.raw}, which is not in raw/"
        if boot.experiment not in experiments or not 0 <= boot.repetition < manifest.repetitions:
            yield f"manifest.json lists {boot.raw}, but not its experiment or repetition"
        if boot.complete and not boot.sha256:
            yield f"manifest.json has no checksum of {boot.raw}"
        if manifest.complete and not boot.complete:
            yield f"manifest.json calls the run complete, but not the boot of {boot.raw}"
    if not manifest.complete:
        return
    booted = {boot.experiment for boot in manifest.boots}
    excused = {entry.experiment for entry in manifest.unsupported}
    for info in manifest.experiments:
        if info.variants and info.name not in booted | excused:
            yield f"manifest.json calls the run complete, but its boots have none of {info.name}"
    repetitions = len({boot.repetition for boot in manifest.boots})
    if 0 < repetitions < manifest.repetitions:
        yield f"manifest.json has boots of {repetitions} of its {manifest.repetitions} repetitions"


def _unlisted(folder: RunFolder, manifest: Manifest, present: Sequence[Path]) -> Iterator[str]:
    listed = {folder.path / boot.raw for boot in manifest.boots}
    for path in present:
        # Older versions, on resuming, did not list a plan that broke off until it had run again.
        if path not in listed and (manifest.complete or _has_end(path)):
            yield f"raw/{path.name} is not among the boots of manifest.json"


def _has_end(path: Path) -> bool:
    bundle = Bundle(path)
    for _ in bundle:
        pass
    return bundle.damage is None


def _foreign(boot: BootInfo, bundle: Bundle, manifest: Manifest) -> str | None:
    """For a file that no checksum vouches for. It is read to its end."""
    others = {(job.experiment, job.repetition) for job in bundle}
    others.discard((boot.experiment, boot.repetition))
    if bundle.run not in (None, manifest.identity):
        return f"{boot.raw} belongs to another run, {bundle.run}"
    if others:
        experiment, repetition = min(others)
        return f"{boot.raw} holds another boot's jobs: {experiment}, repetition {repetition}"
    return None
