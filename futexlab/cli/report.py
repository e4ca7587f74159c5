"""``futexlab report``."""

from __future__ import annotations

from pathlib import Path

import click

from futexlab.results.folder import RACK_MANIFEST, RunFolder


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@click.option(
    "--reports",
    "reports_dir",
    type=click.Path(file_okay=False, path_type=Path),
    help="Where to write. [default: reports/ beside the run's results/, else ./reports]",
)
def command(run: Path, reports_dir: Path | None) -> None:
    """Make a run's report again from its stored samples."""
    from futexlab.report import print_verdicts, write_report
    from futexlab.report.rack import write_rack_report
    from futexlab.results.rack import RackFolder

    folder = RackFolder.open(run) if (run / RACK_MANIFEST).is_file() else RunFolder.open(run)
    results = folder.path.parent
    default = results.with_name("reports") if results.name == "results" else Path("reports")
    if isinstance(folder, RackFolder):
        index = write_rack_report(run, reports_dir or default)
    else:
        index = write_report(run, reports_dir or default)
        print_verdicts(index)
    if not folder.manifest().complete:
        click.echo(f"Warning: {run} is incomplete. The report covers what finished.", err=True)
    click.echo(f"Report: {index}")
