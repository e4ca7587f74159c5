"""The end of a command that has measured: the report, and what went wrong."""

from __future__ import annotations

import shlex
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from futexlab.errors import FutexlabError, describe_os_error
from futexlab.report import ReportError, print_verdicts, write_report
from futexlab.results.manifest import Manifest
from futexlab.run.interrupts import first_interrupt_noted
from futexlab.run.measure import Measured
from futexlab.support.progress import step


def finish(run: Measured, reports: Path, first: Callable[[], None] = lambda: None) -> None:
    """``first`` is the command's own part of the analysis."""
    with analysing(run.folder.path, reports, run.interrupted) as interrupted:
        run.folder.mark_latest()
        first()
        index, report_errors = attempt_report(write_report, run.folder.path, reports)

    if index:
        print_verdicts(index)
    _print_unsupported(run.manifest)
    click.echo(f"Results: {run.folder.path}")
    if index:
        click.echo(f"Report:  {index}")
    if run.manifest.traced:
        click.echo(f"Traces:  futexlab trace {run.folder.path}")

    if interrupted.is_set():
        if not run.manifest.complete:
            click.echo("The run is incomplete. The jobs that had finished are kept.", err=True)
        raise KeyboardInterrupt
    if not run.manifest.complete:
        errors = "".join(f"\n  {error}" for error in run.manifest.errors + report_errors)
        raise FutexlabError(f"the run is incomplete. The jobs that finished are kept.{errors}")
    if report_errors:
        raise FutexlabError(report_errors[0])


@contextmanager
def analysing(run: Path, reports: Path, interrupted: bool) -> Iterator[threading.Event]:
    """A command's first Ctrl-C only sets the event, and its second skips the report."""
    try:
        with first_interrupt_noted(interrupted) as noted:
            yield noted
    except KeyboardInterrupt:
        again = shlex.join(["futexlab", "report", "--reports", str(reports), str(run)])
        click.echo(f"The report was skipped. To make it: {again}", err=True)
        raise


def attempt_report(
    write: Callable[[Path, Path], Path], run: Path, reports: Path
) -> tuple[Path | None, list[str]]:
    """A failure here must not hide the run's own errors."""
    try:
        with step("Analysing and writing the report"):
            return write(run, reports), []
    except ReportError as error:
        return error.index, [str(error)]
    except FutexlabError as error:
        return None, [str(error)]
    except OSError as error:
        again = f"`futexlab report {run}` tries again"
        return None, [f"cannot write the report ({describe_os_error(error)}); {again}"]


def _print_unsupported(manifest: Manifest) -> None:
    whole = {entry.experiment for entry in manifest.unsupported if not entry.variant}
    grouped: dict[tuple[str, str], list[str]] = {}
    for entry in manifest.unsupported:
        if not entry.variant or entry.experiment not in whole:
            name = f"{entry.variant} ({entry.part})" if entry.part else entry.variant or "all"
            grouped.setdefault((entry.experiment, entry.reason), []).append(name)
    for (experiment, reason), names in grouped.items():
        click.echo(f"Unsupported in {experiment}: {', '.join(names)}: {reason}")
