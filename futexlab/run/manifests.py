"""A new run's manifest, and whether a resumed run still is what its manifest describes."""

from __future__ import annotations

import platform
from datetime import datetime

from futexlab import __version__
from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import RT
from futexlab.model.plan import Plan
from futexlab.model.request import Request
from futexlab.results.manifest import BoardInfo, ExperimentInfo, Manifest
from futexlab.run import tracing
from futexlab.run.planning import BoardPlan
from futexlab.run.selection import Selection
from futexlab.targets.base import Provenance, Target


def new_manifest(
    run: str,
    started: datetime,
    request: Request,
    target: Target,
    board: BoardPlan,
    built: Provenance,
    catalogue: Catalogue,
) -> Manifest:
    traced = bool(request.trace_buffer_kib)
    chosen = {name for selection in board.selections for name in board.variants(selection)}
    return Manifest(
        run=run,
        started=started,
        target=target.name,
        request=request,
        given=target.given,
        extension=catalogue.extension,
        board=board.machine.board,
        virtual_machine=built.virtual_machine,
        kernel=built.kernel,
        preempt_rt=built.preempt_rt,
        unit=board.machine.unit(Plan(())),
        profile=request.profile,
        seed=request.seed,
        repetitions=request.repeats,
        experiments=[_describe(selection, board) for selection in board.selections],
        traits={
            name + ending: sorted(variant.traits)
            for ending in ("", RT)
            for name, variant in catalogue.variants.items()
            if name + ending in chosen
        },
        versions={"futexlab": __version__, "python": platform.python_version()} | built.versions,
        checksums=built.checksums,
        setup=built.setup,
        traced=traced,
        notes=[*built.notes, *([tracing.NOTE] if traced else [])],
    )


def require_extension(manifest: Manifest, catalogue: Catalogue) -> None:
    then, now = manifest.extension, catalogue.extension
    if then and not now:
        raise FutexlabError(f"the run began with the folder {then.name}: name it with --with")
    if now and not then:
        raise FutexlabError("the run began without a folder of yours: it takes no --with")
    if now and then and now.sha256 != then.sha256:
        raise FutexlabError(f"the folder {now.name} has changed since the run began")


def require_same(manifest: Manifest, board: BoardPlan, built: Provenance) -> None:
    """Samples of two systems, or of two sets of experiments, must not end up in one run."""
    then, now = _system(manifest, manifest.board), _system(built, board.machine.board)
    # The host builds only what its user has the rights to run.
    now |= dict.fromkeys(manifest.checksums.keys() - now.keys())
    # Ansible only carries files to a board and back.
    if changed := [n for n in now if then.get(n) != now[n] and n != "ansible-core"]:
        raise FutexlabError(f"these have changed since the run began: {', '.join(changed)}")
    planned = [(each.experiment.name, board.variants(each)) for each in board.selections]
    if planned != [(info.name, info.variants) for info in manifest.experiments]:
        raise FutexlabError("the experiments or their variants have changed since the run began")
    keys = {each.raw: each.plan_key for each in board.repetitions}
    for boot in manifest.boots:
        if boot.raw not in keys or boot.plan_key not in (None, keys[boot.raw]):
            raise FutexlabError(f"the plans of {boot.experiment} have changed since the run began")


def _system(built: Manifest | Provenance, board: BoardInfo) -> dict[str, object]:
    others: dict[str, object] = {"kernel release": built.kernel.release, "cpus": board.cpus}
    if machine := built.virtual_machine:
        others["the host's cores"] = board.description, machine.cpus, machine.others_on
    further = built.preempt_rt
    others["the PREEMPT_RT kernel"] = further and (further.kernel.release, further.checksums)
    return {**built.checksums, **built.versions, **others}


def _describe(selection: Selection, board: BoardPlan) -> ExperimentInfo:
    plan = next(r.plan for r in board.repetitions if r.experiment == selection.experiment.name)
    return ExperimentInfo(
        name=selection.experiment.name,
        variants=board.variants(selection),
        unit=board.machine.unit(plan),
        time_shift=plan.time_shift,
        side_by_side=plan.side_by_side,
        options=selection.option_texts,
    )
