"""``futexlab report``."""

from __future__ import annotations

from pathlib import Path

import click

from futexlab.catalogue import load_catalogue
from futexlab.cli import _options
from futexlab.results.folder import RunFolder
from futexlab.results.rack import open_folder


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.option(
    "--reports",
    "reports_dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write. [default: reports/ beside the run's results/, else ./reports]",
)
@_options.extension
def command(run: Path, reports_dir: Path | None, extension: Path | None) -> None:
    """Make a run's report again from its stored samples."""
    from futexlab.report import print_verdicts, write_report

    folder = open_folder(run)
    results = folder.path.parent
    default = results.with_name("reports") if results.name == "results" else Path("reports")
    index = write_report(run, reports_dir or default, load_catalogue(extension))
    if isinstance(folder, RunFolder):
        print_verdicts(index)
    if not folder.manifest().complete:
        click.echo(f"Warning: {run} is incomplete. The report covers what finished.", err=True)
    click.echo(f"Report: {index}")
