"""The end of a command that has measured: the report, and what went wrong."""

from __future__ import annotations

import shlex
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from futexlab.cli import _junit
from futexlab.errors import FutexlabError, describe_os_error
from futexlab.model.catalogue import Catalogue
from futexlab.report import ReportError, junit, print_verdicts, write_report
from futexlab.results.manifest import Manifest
from futexlab.run.interrupts import first_interrupt_noted
from futexlab.run.measure import Measured
from futexlab.support.progress import step
from futexlab.support.terminal import printable


def finish(
    run: Measured,
    reports: Path,
    catalogue: Catalogue,
    first: Callable[[], None] = lambda: None,
    resume: Sequence[str] = (),
) -> None:
    """``first`` is the command's own part of the analysis. ``resume`` would run what is left."""
    manifest = run.manifest
    with _analysing(run.folder.path, reports, run.interrupted) as interrupted:
        _junit.current().add(lambda: junit.of_run(run.folder))
        run.folder.mark_latest()
        first()
        index, report_errors = _attempt_report(run.folder.path, reports, catalogue)
        _junit.current().add(lambda: junit.of_report(run.folder, index) if index else ())

    if isinstance(manifest, Manifest):
        if index:
            print_verdicts(index)
        print_unsupported(manifest)
        if manifest.board.virtual:
            click.echo(f"All figures come from a virtual machine: {manifest.board.description}")
        if manifest.steal_warning:
            click.echo(f"Warning: {manifest.steal_warning}")
        is_cut_short = bool(manifest.stopped_because)
    else:
        for name, state in manifest.boards.items():
            what = ", ".join(state.members) or state.type
            click.echo(f"{name} ({what}): {'complete' if state.complete else 'INCOMPLETE'}")
        is_cut_short = any(state.error for state in manifest.boards.values())
    _junit.current().summary = f"Results: {run.folder.path}\nReport: {index}"
    click.echo(f"Results: {run.folder.path}")
    if index:
        click.echo(f"Report:  {index}")
    if isinstance(manifest, Manifest) and manifest.traced:
        click.echo(f"Traces:  futexlab trace {run.folder.path}")
    if is_cut_short and resume:
        click.echo(f"To run what is left: {shlex.join(resume)}")

    if interrupted.is_set():
        if not manifest.complete:
            click.echo("The run is incomplete. The jobs that had finished are kept.", err=True)
        raise KeyboardInterrupt
    if not manifest.complete:
        lines = "\n".join(manifest.errors + report_errors).splitlines()
        errors = "".join(f"\n  {printable(line)}" for line in lines)
        raise FutexlabError(f"the run is incomplete. The jobs that finished are kept.{errors}")
    if report_errors:
        raise FutexlabError(report_errors[0])


@contextmanager
def _analysing(run: Path, reports: Path, interrupted: bool) -> Iterator[threading.Event]:
    """A command's first Ctrl-C only sets the event, and its second skips the report."""
    try:
        with first_interrupt_noted(interrupted) as noted:
            yield noted
    except KeyboardInterrupt:
        again = shlex.join(["futexlab", "report", "--reports", str(reports), str(run)])
        click.echo(f"The report was skipped. To make it: {again}", err=True)
        raise


def _attempt_report(
    run: Path, reports: Path, catalogue: Catalogue
) -> tuple[Path | None, list[str]]:
    """A failure here must not hide the run's own errors."""
    try:
        with step("Analysing and writing the report"):
            return write_report(run, reports, catalogue), []
    except ReportError as error:
        return error.index, [str(error)]
    except FutexlabError as error:
        return None, [str(error)]
    except OSError as error:
        again = f"`futexlab report {run}` tries again"
        return None, [f"cannot write the report ({describe_os_error(error)}); {again}"]


def print_unsupported(manifest: Manifest) -> None:
    whole = {entry.experiment for entry in manifest.unsupported if not entry.variant}
    grouped: dict[tuple[str, str], list[str]] = {}
    for entry in manifest.unsupported:
        if not entry.variant or entry.experiment not in whole:
            name = f"{entry.variant} ({entry.part})" if entry.part else entry.variant or "all"
            grouped.setdefault((entry.experiment, entry.reason), []).append(name)
    for (experiment, reason), names in grouped.items():
        click.echo(f"Unsupported in {experiment}: {', '.join(names)}: {reason}")
