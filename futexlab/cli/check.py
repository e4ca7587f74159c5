"""``futexlab check``: the on-board tests."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import click

from futexlab.catalogue import load_catalogue
from futexlab.cli import _junit, _options
from futexlab.errors import FutexlabError
from futexlab.model.kernels import KernelChoice
from futexlab.report.junit import of_check
from futexlab.results.records import Check
from futexlab.run.oneoff import BootResult, check_plans, run_plans
from futexlab.support.choices import require_known
from futexlab.support.junit import Case, Result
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
@_options.kernel
@_options.flavours
@_junit.option
@click.option("-v", "--verbose", is_flag=True, help="List passed checks, and show the console.")
def command(
    target: str,
    variants: tuple[str, ...],
    only: str | None,
    controls: bool,
    parallel: bool,
    extension: Path | None,
    kernel: KernelChoice,
    flavours: tuple[str, ...],
    junit: str | None,
    verbose: bool,
) -> None:
    """Run the variants' protocol checks on a board."""
    catalogue = load_catalogue(extension)
    require_known("variant", variants, catalogue.variants)
    chosen = variants or (() if controls else tuple(catalogue.variants))
    board = open_target(catalogue, target, kernel, flavours)
    for_ci = _junit.current()
    lacking = {name: why for name in chosen if (why := board.why_lacking(catalogue.variants[name]))}
    board.prepare()
    for name, why in lacking.items():
        click.echo(f"{name:<14} unsupported: {why}")
    for_ci.add(lambda: (_lacking_case(board.name, name, why) for name, why in lacking.items()))
    chosen = tuple(name for name in chosen if name not in lacking)
    plans = check_plans(chosen, controls=controls, only=only, parallel=parallel)

    def ended(title: str, result: BootResult) -> None:
        for_ci.add(lambda: _cases(board.name, title, result))
        _show(title, result, verbose)

    results = run_plans(board, plans, ended)

    outcomes = Counter(check.outcome for result in results.values() for check in _checks(result))
    for_ci.summary = _tally(outcomes)
    click.echo(_tally(outcomes))
    if failed := [title for title, result in results.items() if result.errors]:
        raise FutexlabError(f"the checks failed for: {', '.join(failed)}")
    if not outcomes["passed"]:
        raise FutexlabError(f"no check matches {only!r} here" if only else "no check could run")


def _checks(result: BootResult) -> list[Check]:
    return [check for job in result.jobs for check in job.of_kind(Check)]


def _refusal(result: BootResult) -> str | None:
    reasons = (job.reason for job in result.jobs if job.status == "unsupported")
    return next((f"unsupported: {reason}" for reason in reasons), None)


def _lacking_case(board: str, variant: str, why: str) -> Case:
    return Case(board, variant, "all checks", Result.SKIPPED, f"unsupported: {why}")


def _cases(board: str, title: str, result: BootResult) -> Iterator[Case]:
    if result.errors:
        verdict, text = Result.ERROR, "\n".join([*result.errors, "", result.output])
    elif refusal := _refusal(result):
        verdict, text = Result.SKIPPED, refusal
    elif not any(check.outcome == "passed" for check in _checks(result)):
        verdict, text = Result.SKIPPED, "no check ran"
    else:
        verdict, text = Result.PASSED, ""
    yield Case(board, title, "all checks", verdict, text, result.wall_seconds)
    yield from (of_check(board, title, check) for check in _checks(result))


def _tally(outcomes: Counter[str]) -> str:
    return ", ".join(f"{outcomes[name]} {name}" for name in ("passed", "failed", "skipped"))


def _show(title: str, result: BootResult, verbose: bool) -> None:
    if result.errors or verbose:
        click.echo(result.output)
    tally = _tally(Counter(check.outcome for check in _checks(result)))
    click.echo(f"{title:<14} {_refusal(result) or tally}")
    for check in _checks(result):
        if verbose or check.outcome != "passed":
            click.echo(f"  {check.outcome:<8}{check.variant} {check.name} {check.detail}".rstrip())
    for error in result.errors:
        click.echo(f"  error: {error}")
