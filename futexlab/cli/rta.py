"""``futexlab rta``."""

from __future__ import annotations

import json
from pathlib import Path

import click

from futexlab.cli import _options
from futexlab.errors import FutexlabError
from futexlab.rta.analysis import analyse
from futexlab.rta.explain import as_json, as_text
from futexlab.rta.locking import document
from futexlab.rta.locking.advice import advise, candidates
from futexlab.rta.locking.explain import bounds_text, comparison_text
from futexlab.rta.locking.limits import check_size
from futexlab.rta.locking.model import PROTOCOLS, Protocol, System
from futexlab.rta.model import TaskSet
from futexlab.rta.reader import read_taskset

# Indenting a large result takes longer than the analysis.
_MOST_INDENTED = 100
_MOST_TASKS_INDENTED = 40


@click.command(context_settings={"obj": {"error_status": 2}})
@click.argument("taskset", type=click.Path(path_type=Path))
@click.option(
    "--protocol",
    type=click.Choice(PROTOCOLS),
    help="Analyse tasks and locks under this one.  [default: compare all that apply]",
)
@click.option("--json", "wants_json", is_flag=True, help="Print the result as JSON.")
@_options.extension
@click.pass_context
def command(
    ctx: click.Context,
    taskset: Path,
    protocol: Protocol | None,
    wants_json: bool,
    extension: Path | None,
) -> None:
    """Bound response times, and find the locking protocol that meets the deadlines.

    TASKSET is a TOML file of tasks that share locks, on any number of CPUs:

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

    Exit status 0: schedulable; 1: not schedulable; 2: cannot analyse the file.
    """
    tasks = read_taskset(taskset)
    if isinstance(tasks, System):
        ctx.exit(0 if _analyse_locks(tasks, protocol, wants_json, extension) else 1)
    if protocol:
        raise FutexlabError(
            f"{taskset} has clients and servers, which are analysed under PI-CV; "
            "--protocol is for a file of tasks and locks"
        )
    ctx.exit(0 if _analyse_calls(tasks, wants_json) else 1)


def _analyse_calls(tasks: TaskSet, wants_json: bool) -> bool:
    responses = analyse(tasks)
    if wants_json:
        indent = 2 if len(responses) <= _MOST_INDENTED else None
        click.echo(json.dumps(as_json(tasks, responses), indent=indent))
    else:
        click.echo(as_text(tasks, responses))
    return all(response.bound is not None for response in responses)


def _analyse_locks(
    system: System, protocol: Protocol | None, wants_json: bool, extension: Path | None
) -> bool:
    check_size(system)
    # It imports every experiment, which clients and servers need not wait for.
    from futexlab.catalogue import load_catalogue

    variants = load_catalogue(extension).variants.values()
    advice = advise(system, candidates(system, variants), protocol)
    if wants_json:
        indent = 2 if len(system.tasks) <= _MOST_TASKS_INDENTED else None
        click.echo(json.dumps(document.as_json(advice), indent=indent))
    else:
        click.echo(bounds_text(advice) if protocol else comparison_text(advice))
    return advice.best.schedulable
