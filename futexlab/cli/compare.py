"""``futexlab compare``."""

from __future__ import annotations

import json
import math
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from futexlab.cli import _junit, _options
from futexlab.cli._hints import decimal_option, hints_of, unit_option
from futexlab.errors import FutexlabError
from futexlab.support.terminal import printable

if TYPE_CHECKING:
    from futexlab.comparison.result import Comparison

CANNOT_COMPARE = 2


def _share(ctx: click.Context, option: click.Parameter, text: str) -> float:
    """A percentage as a fraction. A bare 0.05 could mean either, and is refused."""
    try:
        percent = float(text.strip().removesuffix("%"))
    except ValueError:
        percent = math.nan
    least, most = (50, 99.9999) if option.name == "confidence" else (0, 10_000)
    if 0 < percent < 1 and "%" not in text:
        raise click.BadParameter(f"{text} is ambiguous: write {percent:g}% or {100 * percent:g}%")
    if not least <= percent <= most:
        raise click.BadParameter(f"{text} is not a percentage from {least} to {most}")
    return percent / 100


_JUDGING = (
    click.option("--all", "everything", is_flag=True, help="Do not shorten a long table."),
    click.option(
        "--tolerance",
        default="3%",
        callback=_share,
        metavar="PERCENT",
        help="The largest change that counts as the same. [default: 3%]",
    ),
    click.option(
        "--confidence",
        default="95%",
        callback=_share,
        metavar="PERCENT",
        help="For all intervals together. [default: 95%]",
    ),
    click.option(
        "--higher-is-better",
        multiple=True,
        metavar="METRIC",
        help="A metric of which more is better. Rates are recognised by their unit.",
    ),
)


def judging_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_JUDGING):
        command = option(command)
    return command


@click.command(context_settings={"obj": {"error_status": CANNOT_COMPARE}})
@click.argument("base")
@click.argument("new")
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of a table.")
@click.option("--markdown", is_flag=True, help="Print Markdown instead of a table.")
@judging_options
@click.option(
    "--reports",
    "reports_dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="reports",
    show_default=True,
    help="Where the report's folder goes.",
)
@click.option("--report/--no-report", default=True, help="Write the HTML report. [default: yes]")
@click.option(
    "--figures",
    type=click.IntRange(min=0),
    default=12,
    show_default=True,
    help="How many series the report draws at most.",
)
@_junit.option
@unit_option
@decimal_option
@_options.extension
def command(
    base: str,
    new: str,
    as_json: bool,
    markdown: bool,
    everything: bool,
    tolerance: float,
    confidence: float,
    higher_is_better: tuple[str, ...],
    reports_dir: Path,
    report: bool,
    figures: int,
    junit: str | None,
    unit: str | None,
    decimal: str | None,
    extension: Path | None,
) -> None:
    """Judge NEW against BASE.

    Each is a run, another tool's result file, or a folder with a file for each repetition.
    PATH:VARIANT picks one variant, as in results/latest:pcp results/latest:pcp-du-pf.

    Exit status: 0 no regression found, 1 regression, 2 cannot compare, 3 too few repetitions.
    """
    from futexlab.comparison.result import compare
    from futexlab.comparison.verdicts import Settings
    from futexlab.report import comparison as page
    from futexlab.report import comparison_text as text

    if as_json and markdown:
        raise click.UsageError("Choose one of --json and --markdown.")
    with crash_is_no_verdict():
        settings = Settings(tolerance, confidence, higher_is_better)
        comparison = compare(base, new, settings, hints_of(unit, decimal, extension))
        warnings, index = comparison.warnings, None
        if report:
            destination = reports_dir / page.folder_name(comparison)
            try:
                index = page.write_comparison(comparison, destination, figures)
            except FutexlabError as error:
                warnings.append(str(error))
        report_to_ci("compare", comparison, warnings)
        if as_json:
            document = comparison.as_json() | {"report": str(index) if index else None}
            click.echo(json.dumps(document, indent=2))
        elif markdown:
            click.echo(text.as_markdown(comparison), nl=False)
        else:
            click.echo(text.for_terminal(comparison, everything))
        for warning in warnings:
            click.echo(printable(f"Warning: {warning}"), err=True)
        if index and not as_json:
            click.echo(f"Report: {index}", err=markdown)
    raise SystemExit(int(comparison.status))


def report_to_ci(suite: str, comparison: Comparison, warnings: Sequence[str]) -> None:
    from futexlab.comparison.statistics import Outcome
    from futexlab.report.comparison_text import headline
    from futexlab.report.junit import of_comparison

    tally, for_ci = comparison.tally, _junit.current()
    counts = ", ".join(f"{count} {outcome}" for outcome, count in tally.items())
    for_ci.summary = "\n".join([f"{headline(comparison)}: {counts}.", *warnings])
    for_ci.inconclusive = tally[Outcome.INCONCLUSIVE] == sum(tally.values())
    for_ci.add(lambda: of_comparison(suite, "verdicts", comparison.as_json()))


@contextmanager
def crash_is_no_verdict() -> Iterator[None]:
    """Python exits with 1 after a crash, which a script would take for a regression."""
    try:
        yield
    except (FutexlabError, OSError, MemoryError):
        raise
    except Exception as error:
        traceback.print_exc()
        raise SystemExit(CANNOT_COMPARE) from error
