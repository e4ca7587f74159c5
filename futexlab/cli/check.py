"""``futexlab check``: the on-board tests."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

import click

from futexlab.catalogue import load_catalogue
from futexlab.cli import _options
from futexlab.errors import FutexlabError
from futexlab.results.records import Check
from futexlab.run.oneoff import BootResult, check_plans, run_plans
from futexlab.support.choices import require_known
from futexlab.targets import open_target


@click.command()
@_options.target
@_options.variants
@click.option("--only", metavar="PATTERN", help="Only the checks whose names match.")
@click.option(
    "--controls",
    is_flag=True,
    help="Show that checks fail without their protocol. With --variants, do both.",
)
@_options.parallel
@_options.extension
@_options.kernel_source
@_options.flavours
@click.option("-v", "--verbose", is_flag=True, help="List passed checks, and show the console.")
def command(
    target: str,
    variants: tuple[str, ...],
    only: str | None,
    controls: bool,
    parallel: bool,
    extension: Path | None,
    kernel_source: Path | None,
    flavours: tuple[str, ...],
    verbose: bool,
) -> None:
    """Run the variants' protocol checks on a board."""
    catalogue = load_catalogue(extension)
    require_known("variant", variants, catalogue.variants)
    chosen = variants or (() if controls else tuple(catalogue.variants))
    board = open_target(catalogue, target, kernel_source, flavours)
    board.prepare()
    plans = check_plans(chosen, controls=controls, only=only, parallel=parallel)
    results = run_plans(board, plans, lambda title, result: _show(title, result, verbose))

    outcomes = Counter(check.outcome for result in results.values() for check in _checks(result))
    click.echo(_tally(outcomes))
    if failed := [title for title, result in results.items() if result.errors]:
        raise FutexlabError(f"the checks failed for: {', '.join(failed)}")
    if not outcomes["passed"]:
        raise FutexlabError(f"no check matches {only!r} here" if only else "no check could run")


def _checks(result: BootResult) -> list[Check]:
    return [check for job in result.jobs for check in job.of_kind(Check)]


def _tally(outcomes: Counter[str]) -> str:
    return ", ".join(f"{outcomes[name]} {name}" for name in ("passed", "failed", "skipped"))


def _show(title: str, result: BootResult, verbose: bool) -> None:
    if result.errors or verbose:
        click.echo(result.output)
    refusals = [job.reason for job in result.jobs if job.status == "unsupported"]
    tally = _tally(Counter(check.outcome for check in _checks(result)))
    click.echo(f"{title:<14} {f'unsupported: {refusals[0]}' if refusals else tally}")
    for check in _checks(result):
        if verbose or check.outcome != "passed":
            click.echo(f"  {check.outcome:<8}{check.variant} {check.name} {check.detail}".rstrip())
    for error in result.errors:
        click.echo(f"  error: {error}")
