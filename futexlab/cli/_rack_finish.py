"""The end of a run on a rack: the report, what to tell the user, and the exit status."""

from __future__ import annotations

import shlex
from pathlib import Path

import click

from futexlab.cli._finish import analysing, attempt_report
from futexlab.errors import FutexlabError
from futexlab.report.rack import write_rack_report
from futexlab.run.rack_evaluate import RackRun
from futexlab.support.terminal import printable


def finish(run: RackRun, reports: Path) -> None:
    with analysing(run.folder.path, reports, run.interrupted) as interrupted:
        run.folder.mark_latest()
        index, report_errors = attempt_report(write_rack_report, run.folder.path, reports)
    boards = run.manifest.boards
    for name, state in boards.items():
        click.echo(f"{name} ({state.type}): {'complete' if state.complete else 'INCOMPLETE'}")
    click.echo(f"Results: {run.folder.path}")
    if index:
        click.echo(f"Report:  {index}")
    if any(state.error for state in boards.values()):
        again = shlex.quote(str(run.folder.path))
        click.echo(f"To run what is left: futexlab eval --resume {again}")

    if interrupted.is_set():
        raise KeyboardInterrupt
    if not run.manifest.complete:
        errors = "".join(f"\n  {printable(error)}" for error in run.manifest.errors + report_errors)
        raise FutexlabError(f"the run is incomplete. The jobs that finished are kept.{errors}")
    if report_errors:
        raise FutexlabError(report_errors[0])
