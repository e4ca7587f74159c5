"""Real times beside an emulator's counts: a small run on this machine, inside the other's folder.

It is a run of its own, so nothing that reads the emulated one can take its samples for those.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from futexlab.errors import FutexlabError, describe_os_error
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import PlanContext
from futexlab.model.request import Request
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import Manifest
from futexlab.run.driving import INTERRUPTED
from futexlab.run.measure import Measured, measure
from futexlab.run.selection import select
from futexlab.support.progress import say
from futexlab.targets.host import HostTarget

_NOT_TAKEN = "The real times on the host are missing or incomplete"


def with_host_times(run: Measured, catalogue: Catalogue) -> Measured:
    """For a run whose emulators have all ended. What goes wrong is only a note in its manifest."""
    manifest, folder = run.manifest, run.folder
    if not (isinstance(manifest, Manifest) and isinstance(folder, RunFolder) and manifest.request):
        return run
    if not manifest.board.emulated or run.interrupted or manifest.stopped_because:
        return run
    # A resumed run may have had its turn.
    if folder.host_times.path.exists():
        return run
    request = replace(manifest.request, repeats=1)
    broken = [check.variant for check in manifest.checks if check.outcome == "failed"]
    trouble, interrupted = "", False
    try:
        if done := time_on_host(request, catalogue, folder.host_times.path, without=broken):
            trouble, interrupted = next(iter(done.manifest.errors), ""), done.interrupted
    except KeyboardInterrupt:
        trouble, interrupted = INTERRUPTED, True
    except FutexlabError as error:
        trouble = str(error)
    except OSError as error:
        trouble = describe_os_error(error)
    if trouble:
        _note(manifest, folder, f"{_NOT_TAKEN}: {trouble}")
    return replace(run, interrupted=interrupted)


def _note(manifest: Manifest, folder: RunFolder, text: str) -> None:
    say(f"Warning: {text}")
    if text not in manifest.notes:
        manifest.notes.append(text)
        with suppress(OSError):
            manifest.write(folder.manifest_path)


def time_on_host(
    request: Request, catalogue: Catalogue, path: Path, without: Sequence[str] = ()
) -> Measured | None:
    """Run the request's ``host_plan`` jobs alone, in a new folder. ``None`` if it has none."""
    experiments = {}
    for chosen in select(request, catalogue.experiments, catalogue.variants):
        experiment, variants = chosen.experiment, [v for v in chosen.variants if v not in without]
        context = PlanContext(
            request.profile, 0, tuple(variants), 1, False, chosen.options, catalogue.variants
        )
        if jobs := experiment.host_plan and experiment.host_plan(context):
            timed = tuple(v for v in variants if any(job.variant == v for job in jobs))
            experiments[experiment.name] = replace(experiment, variants=timed, plan=lambda _: [])
    if not experiments:
        return None
    settings = tuple(s for s in request.settings if s.partition(".")[0] in experiments)
    own = Request(request.profile, tuple(experiments), (), request.seed, request.repeats, settings)
    target, narrowed = HostTarget(catalogue.sources), replace(catalogue, experiments=experiments)
    return measure(own, target, path.parent, narrowed, path.name)
