"""``futexlab eval``: build, run, analyse and report."""

from __future__ import annotations

from pathlib import Path

import click

from futexlab.catalogue import load_catalogue
from futexlab.cli import _junit, _options, _tracing
from futexlab.cli._finish import finish
from futexlab.cli._target import chosen_target
from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import Profile
from futexlab.model.kernels import KernelChoice
from futexlab.model.request import Request
from futexlab.results.manifest import Manifest
from futexlab.results.rack import RACK, RackManifest, open_folder
from futexlab.run.host_times import with_host_times
from futexlab.run.measure import Measured, measure, require_writable, resume
from futexlab.targets.kvm import access


@click.command()
@_options.target
@_options.profile
@_options.experiments
@_options.variants
@_options.seed
@click.option(
    "--repeats",
    type=click.IntRange(1, 10_000),
    default=1,
    show_default=True,
    help="Repetitions, each with a boot and a seed of its own.",
)
@_options.settings
@_options.extension
@_options.kernel
@_options.flavours
@_options.image
@_options.inventory
@_options.limit
@click.option(
    "--share",
    is_flag=True,
    help="Share the run out among a rack's boards of one type, and pool their samples.",
)
@click.option(
    "--resume",
    "earlier",
    type=click.Path(path_type=Path),
    metavar="RUN",
    help="Run what a run left undone. It keeps its options and its target.",
)
@_tracing.trace
@_tracing.trace_buffer
@_options.results
@_options.reports
@_junit.option
@click.option(
    "--list",
    "listing",
    is_flag=True,
    help="List the experiments with their variants and options, and exit.",
)
def command(
    target: str,
    profile: Profile,
    experiments: tuple[str, ...],
    variants: tuple[str, ...],
    seed: int,
    repeats: int,
    settings: tuple[str, ...],
    extension: Path | None,
    kernel: KernelChoice,
    flavours: tuple[str, ...],
    image: Path | None,
    inventory: Path | None,
    limit: str | None,
    share: bool,
    earlier: Path | None,
    trace: bool,
    trace_buffer: int | None,
    results: Path,
    reports: Path,
    junit: str | None,
    listing: bool,
) -> None:
    """Build, run the experiments and write the report."""
    if listing and junit:
        raise click.UsageError("--list runs nothing: omit --junit.")
    catalogue = load_catalogue(extension)
    if listing:
        return _list_experiments(catalogue)
    if earlier:
        reports = _reports_of_resumed(earlier, target, reports)
        require_writable(reports)
        was_complete = open_folder(earlier).manifest().complete
        run = resume(earlier, catalogue, reports)
        run = run if was_complete else with_host_times(run, catalogue)
    else:
        chosen = chosen_target(
            catalogue, target, inventory, limit, reports, kernel, flavours, image
        )
        require_writable(reports)
        buffer_kib = _tracing.buffer_kib(trace, trace_buffer)
        # Repetitions are for comparing. A rack's boards differ from boot to boot by themselves.
        phased = repeats > 1 and chosen.name != RACK
        request = Request(
            profile, experiments, variants, seed, repeats, settings, buffer_kib, share, phased
        )
        run = with_host_times(measure(request, chosen, results, catalogue), catalogue)
    again = ["futexlab", "eval", "--resume", str(run.folder.path)]
    for option, value in (("--with", extension), ("--junit", junit)):
        again += [option, str(value)] if value else []
    finish(run, reports, catalogue, resume=again)
    _suggest_kvm(run, catalogue)


def _suggest_kvm(run: Measured, catalogue: Catalogue) -> None:
    emulated = isinstance(run.manifest, Manifest) and run.manifest.board.emulated
    if emulated and access.DEVICE.exists() and access.native_board(catalogue.boards):
        click.echo(
            f"This machine has {access.DEVICE}. For real cycles on parallel CPUs, try "
            "`make eval TARGET=kvm` (--target kvm)."
        )


def _list_experiments(catalogue: Catalogue) -> None:
    for experiment in catalogue.experiments.values():
        click.echo(f"{experiment.name}: {experiment.title}")
        click.echo(f"  variants: {', '.join(experiment.variants_of(catalogue.variants))}")
        for option in experiment.options:
            click.echo(f"  --set {experiment.name}.{option.name}=...  {option.help}")


def _reports_of_resumed(run: Path, target: str, reports: Path) -> Path:
    allowed = {"--resume", "--target", "--reports", "--junit", "--with"}
    if others := sorted(_options.given() - allowed):
        raise FutexlabError(f"a resumed run keeps its options: it takes no {', '.join(others)}")
    manifest = open_folder(run).manifest()
    began_on = RACK if isinstance(manifest, RackManifest) else manifest.target
    if "--target" in _options.given() and target != began_on:
        raise FutexlabError(f"{run} is a run on {began_on}, not on {target}")
    if isinstance(manifest, RackManifest) and "--reports" not in _options.given():
        return manifest.reports or reports
    return reports
