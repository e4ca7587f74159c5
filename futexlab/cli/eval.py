"""``futexlab eval``: build, run, analyse and report."""

from __future__ import annotations

from pathlib import Path
from typing import get_args

import click
from click.core import ParameterSource

from futexlab.cli import _options
from futexlab.cli._finish import finish
from futexlab.errors import FutexlabError
from futexlab.experiments import all_experiments
from futexlab.model.experiment import Profile
from futexlab.results.rack import RackFolder
from futexlab.run.measure import measure, require_writable
from futexlab.run.selection import Request
from futexlab.run.tracing import DEFAULT_BUFFER_KIB, LEAST_BUFFER_KIB, MOST_BUFFER_KIB
from futexlab.targets import open_target
from futexlab.targets.prebuilt import PrebuiltTarget
from futexlab.targets.rack.images import ImageChoice
from futexlab.targets.rack.machine import RACK


def _list_experiments(ctx: click.Context, _param: click.Parameter, wanted: bool) -> None:
    if not wanted:
        return
    for experiment in all_experiments().values():
        click.echo(f"{experiment.name}: {experiment.title}")
        click.echo(f"  variants: {', '.join(experiment.variants)}")
        for option in experiment.options:
            click.echo(f"  --set {experiment.name}.{option.name}=...  {option.help}")
    ctx.exit()


@click.command()
@_options.target
@click.option(
    "--profile",
    type=click.Choice(get_args(Profile)),
    default="default",
    show_default=True,
    help="How long to measure.",
)
@_options.experiments
@_options.variants
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=1,
    show_default=True,
    help="Decides the task sets and the order of the jobs.",
)
@click.option(
    "--repeats",
    type=click.IntRange(1, 10_000),
    default=1,
    show_default=True,
    help="Repetitions, each with a boot and a seed of its own.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="EXPERIMENT.NAME=VALUE",
    help="Change an option of an experiment.",
)
@_options.kernel_source
@_options.flavours
@click.option(
    "--image",
    type=click.Path(path_type=Path),
    help="Boot this folder from `futexlab image` instead of building the default image.",
)
@click.option(
    "--inventory",
    type=click.Path(path_type=Path),
    help="With --target rack: the Ansible inventory of the boards.",
)
@click.option("--limit", metavar="PATTERN", help="Only these hosts or groups of the inventory.")
@click.option(
    "--resume",
    type=click.Path(path_type=Path),
    metavar="RUN",
    help="Run what a rack's run left undone. It keeps its options and its inventory.",
)
@click.option("--trace", is_flag=True, help="Record the jobs with LTTng, for `futexlab trace`.")
@click.option(
    "--trace-buffer",
    type=click.IntRange(LEAST_BUFFER_KIB, MOST_BUFFER_KIB),
    metavar="KIB",
    help=f"Trace with this much room for each CPU's events.  [default: {DEFAULT_BUFFER_KIB}]",
)
@_options.results
@_options.reports
@click.option(
    "--list",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_list_experiments,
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
    kernel_source: Path | None,
    flavours: tuple[str, ...],
    image: Path | None,
    inventory: Path | None,
    limit: str | None,
    resume: Path | None,
    trace: bool,
    trace_buffer: int | None,
    results: Path,
    reports: Path,
) -> None:
    """Build, run the experiments and write the report."""
    buffer_kib = trace_buffer or (DEFAULT_BUFFER_KIB if trace else None)
    request = Request(profile, experiments, variants, seed, repeats, settings, buffer_kib)
    if resume or inventory or limit or target == RACK:
        _require_rack_options(target, inventory, resume)
        if resume and not _was_given("reports"):
            reports = RackFolder.open(resume).manifest().reports or reports
        require_writable(reports)
        # Only these runs need Ansible, which is slow to import.
        from futexlab.cli import _rack_finish
        from futexlab.run import rack_evaluate as evaluate

        if resume:
            return _rack_finish.finish(evaluate.resume(resume, reports=reports), reports)
        assert inventory
        images = ImageChoice(image, kernel_source, flavours)
        run = evaluate.evaluate(request, inventory, results, images, limit=limit, reports=reports)
        return _rack_finish.finish(run, reports)
    if image and (kernel_source or flavours):
        raise FutexlabError("an image has its own kernel: it takes no kernel source or flavour")
    board = _image_target(image, target) if image else open_target(target, kernel_source, flavours)
    require_writable(reports)
    finish(measure(request, board, results), reports)


def _require_rack_options(target: str, inventory: Path | None, resume: Path | None) -> None:
    context = click.get_current_context()
    given = {
        parameter.opts[0]
        for parameter in context.command.params
        if context.get_parameter_source(parameter.name or "") == ParameterSource.COMMANDLINE
    }
    if target != RACK and "--target" in given:
        raise FutexlabError(f"an inventory is for the target rack, not for {target}")
    if resume and (others := sorted(given - {"--resume", "--target", "--reports"})):
        raise FutexlabError(f"a resumed run keeps its options: it takes no {', '.join(others)}")
    if not resume and not inventory:
        raise FutexlabError(
            "the target rack needs an Ansible inventory: INVENTORY= or --inventory. "
            "`make rack-up` starts a virtual rack and writes one"
        )


def _image_target(image: Path, target: str) -> PrebuiltTarget:
    return PrebuiltTarget(image, target if _was_given("target") else None)


def _was_given(option: str) -> bool:
    return click.get_current_context().get_parameter_source(option) != ParameterSource.DEFAULT
