"""``futexlab rta``."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from futexlab.cli import _options
from futexlab.errors import FutexlabError
from futexlab.model.kernels import KernelChoice
from futexlab.model.request import Request
from futexlab.rta.analysis import analyse
from futexlab.rta.explain import as_json, as_text
from futexlab.rta.locking import document
from futexlab.rta.locking.advice import advise, candidates
from futexlab.rta.locking.explain import bounds_text, comparison_text
from futexlab.rta.locking.limits import check_size
from futexlab.rta.locking.model import PROTOCOLS, Costs, Protocol, System
from futexlab.rta.model import TaskSet
from futexlab.rta.reader import read_taskset
from futexlab.support.progress import say
from futexlab.support.terminal import printable

if TYPE_CHECKING:
    from futexlab.cli._rta_run import Runner
    from futexlab.model.catalogue import Catalogue

# Indenting a large result takes longer than the analysis.
_MOST_INDENTED = 100
_MOST_TASKS_INDENTED = 40
_FOR_A_RUN = {
    *("--target", "--variants", "--seed", "--repeats", "--flavour", "--image"),
    *("--kernel", "--kernel-src", "--patch"),
    *("--inventory", "--limit", "--results", "--reports"),
}


@click.command(context_settings={"obj": {"error_status": 2}})
@click.argument("taskset", type=click.Path(path_type=Path))
@click.option(
    "--protocol",
    type=click.Choice(PROTOCOLS),
    help="Analyse tasks and locks under this one.  [default: compare all that apply]",
)
@click.option("--json", "wants_json", is_flag=True, help="Print the result as JSON.")
@click.option(
    "--overheads",
    type=click.Path(path_type=Path),
    metavar="RUN",
    help="Charge the costs that this run measured, in place of the file's.",
)
@click.option(
    "--run", "wants_run", is_flag=True, help="Run the set on a board, and check its bounds."
)
@_options.target
@_options.variants
@click.option(
    "--seed", type=click.IntRange(min=0), default=1, help="Decides the search for bad cases."
)
@click.option(
    "--repeats",
    type=click.IntRange(1, 10_000),
    default=1,
    help="Repetitions, each with a boot and a search of its own.",
)
@_options.extension
@_options.kernel
@_options.flavours
@_options.image
@_options.inventory
@_options.limit
@_options.results
@_options.reports
@click.pass_context
def command(
    ctx: click.Context,
    taskset: Path,
    protocol: Protocol | None,
    wants_json: bool,
    overheads: Path | None,
    wants_run: bool,
    target: str,
    variants: tuple[str, ...],
    seed: int,
    repeats: int,
    extension: Path | None,
    kernel: KernelChoice,
    flavours: tuple[str, ...],
    image: Path | None,
    inventory: Path | None,
    limit: str | None,
    results: Path,
    reports: Path,
) -> None:
    """Bound response times, and find the locking protocol that meets the deadlines.

    TASKSET is rt-app's JSON, or a TOML file of tasks that share locks on any number of CPUs:

    \b
      [locks.state]
      [tasks.control]
      cpu = 0
      priority = 90
      period_ms = 4
      compute_ms = 1
      sections = [{ lock = "state", time_ms = 0.2 }]

    Or it has clients that call servers under PI-CV, on one CPU:

    \b
      [servers.disk]
      priority = 50
      [clients.control]
      priority = 90
      period_ms = 40
      compute_ms = 10
      calls = [{ server = "disk", time_ms = 4.5 }]

    Exit status 0: schedulable; 1: not schedulable, or a run exceeded a bound; 2: cannot analyse
    or run the file.
    """
    if not wants_run and (needless := sorted(_options.given() & _FOR_A_RUN)):
        raise click.UsageError(f"{', '.join(needless)} can only be given with --run.")
    tasks = read_taskset(taskset)
    if protocol and isinstance(tasks, TaskSet):
        raise FutexlabError(
            f"{taskset} has clients and servers, which are analysed under PI-CV; "
            "--protocol is for a file of tasks and locks"
        )
    if isinstance(tasks, TaskSet) and not (wants_run or overheads):
        ctx.exit(0 if _show_calls(tasks, wants_json) else 1)

    # These import every experiment, which the analysis of clients and servers need not wait for.
    from futexlab.catalogue import load_catalogue
    from futexlab.cli._rta_run import Runner
    from futexlab.cli._target import chosen_target
    from futexlab.experiments.schedulability import stored

    catalogue, runner = load_catalogue(extension), None
    source = stored.one_board(overheads) if overheads else None
    if wants_run:
        where = target, inventory, limit, reports, kernel, flavours, image
        request = Request(variants=variants, seed=seed, repeats=repeats)
        runner = Runner(catalogue, chosen_target(catalogue, *where), request, results, reports)
    if source:
        say(printable(f"The overheads are those of {stored.origin(source)}."))
    if isinstance(tasks, System):
        costs = stored.lock_costs(source, catalogue, len(tasks.cpus) > 1) if source else None
        ctx.exit(0 if _show_locks(tasks, protocol, wants_json, catalogue, costs, runner) else 1)
    if source:
        tasks = replace(tasks, overheads=stored.call_costs(source, catalogue))
    for table in runner.run_calls(taskset) if runner else ():
        click.echo(table, err=wants_json)
    ctx.exit(0 if _show_calls(tasks, wants_json) else 1)


def _show_calls(tasks: TaskSet, wants_json: bool) -> bool:
    responses = analyse(tasks)
    if wants_json:
        indent = 2 if len(responses) <= _MOST_INDENTED else None
        click.echo(json.dumps(as_json(tasks, responses), indent=indent))
    else:
        click.echo(as_text(tasks, responses))
    return all(response.bound is not None for response in responses)


def _show_locks(
    system: System,
    protocol: Protocol | None,
    wants_json: bool,
    catalogue: Catalogue,
    costs: Mapping[str, Costs] | None,
    runner: Runner | None,
) -> bool:
    check_size(system)
    variants = catalogue.variants.values()
    advice = advise(system, candidates(system, variants, None if runner else costs), protocol)
    ran = runner.confirm(advice) if runner else None
    if ran:
        if costs or system.costs != Costs():
            say("The advice charges the dearer of the given and the measured overheads.")
        costs = ran.costs(system, costs or {})
        advice = advise(system, candidates(system, variants, costs), protocol)
    if wants_json:
        indent = 2 if len(system.tasks) <= _MOST_TASKS_INDENTED else None
        measured = {"confirmed": ran.holds, "measured": ran.as_json()} if ran else {}
        click.echo(json.dumps(document.as_json(advice) | measured, indent=indent))
    else:
        click.echo(bounds_text(advice) if protocol else comparison_text(advice))
        if ran:
            click.echo("\n" + ran.as_text(advice.best.candidate.label))
    return advice.best.schedulable and (not ran or ran.holds)
