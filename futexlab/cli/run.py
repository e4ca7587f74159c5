"""``futexlab run``: an unmodified program under each variant."""

from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import Path

import click

from futexlab.catalogue import load_catalogue
from futexlab.cli import _options
from futexlab.cli._finish import finish
from futexlab.errors import FutexlabError
from futexlab.experiments.programs.binary import locate
from futexlab.experiments.programs.experiment import analyse, experiment_for, name_sites
from futexlab.experiments.programs.launch import Launch
from futexlab.layers import Layer
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import PROGRAM
from futexlab.model.findings import Cell, Table
from futexlab.model.numbers import percent, readable
from futexlab.model.plan import Plan, Task
from futexlab.model.request import Request
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import Manifest
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from futexlab.run.measure import measure, require_writable
from futexlab.support.choices import require_known
from futexlab.support.files import sha256_of
from futexlab.support.progress import duration, say
from futexlab.support.terminal import aligned
from futexlab.targets import open_target
from futexlab.targets.local import LocalTarget

_ROWS_SHOWN = 24
_PRIORITY = click.IntRange(1, 97)


@click.command(context_settings={"allow_interspersed_args": False, "show_default": True})
@_options.target
@click.option(
    "--variants",
    multiple=True,
    required=True,
    callback=_options.names,
    metavar="A,B",
    help="Run it under each of these.",
)
@click.option(
    "--repeats", type=click.IntRange(1, 10_000), default=1, help="Repetitions, each with a boot."
)
@click.option(
    "--file",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Copy this data file or shared library into the program's working folder.",
)
@_options.packages
@click.option(
    "--priority",
    type=_PRIORITY,
    default=10,
    help="For threads that a variant needs to be SCHED_FIFO, and the program does not make so.",
)
@click.option("--ceiling", type=_PRIORITY, help="For mutexes that have no ceiling of their own.")
@click.option(
    "--ignore-protocols",
    is_flag=True,
    help="Run it even where the variant lacks the inheritance, ceiling or extension it asks for.",
)
@click.option(
    "--samples",
    type=click.IntRange(0, 100_000_000),
    default=500_000,
    help="How many acquisitions to keep the times of. With 0 there is no run that records.",
)
@click.option(
    "--seconds",
    type=click.FloatRange(0.001, 4000),
    default=10,
    help="About how long it takes. It is killed after five times that and 30 s more, "
    "or when an emulator has worked 100 times that and 60 s more.",
)
@click.option(
    "--memory",
    type=click.IntRange(min=128),
    default=512,
    metavar="MIB",
    help="The memory of an emulated or virtual board.",
)
@_options.extension
@_options.kernel_source
@_options.flavours
@_options.results
@_options.reports
@click.argument("argv", nargs=-1, required=True, metavar="PROGRAM [ARGS]...")
def command(
    target: str,
    variants: tuple[str, ...],
    repeats: int,
    files: tuple[Path, ...],
    packages: tuple[str, ...],
    priority: int,
    ceiling: int | None,
    ignore_protocols: bool,
    samples: int,
    seconds: float,
    memory: int,
    extension: Path | None,
    kernel_source: Path | None,
    flavours: tuple[str, ...],
    results: Path,
    reports: Path,
    argv: tuple[str, ...],
) -> None:
    """Run your own program under each variant, and report its run time and its locks."""
    catalogue = load_catalogue(extension)
    require_known("variant", variants, catalogue.variants)
    board = open_target(catalogue, target, kernel_source, flavours)
    program = locate(argv[0], board.board, files, packages)
    require_writable(reports)
    launch = Launch(
        # A colon and a space part the program from the site in a case's name.
        Path(argv[0]).name.replace(": ", ":").encode()[:100].decode(errors="ignore"),
        (program.command, *argv[1:]),
        seconds,
        priority,
        ceiling or 0,
        ignore_protocols,
        libraries="." if any(".so" in path.name for path in files) else "",
        layers=(Layer(program.packages),) if program.packages else (),
    )
    experiment = experiment_for(launch, variants, program.files, samples, memory)
    say(_limits(board, seconds))
    request = Request(experiments=(PROGRAM,), repeats=repeats)
    run = measure(request, board, results, replace(catalogue, experiments={PROGRAM: experiment}))
    folder, manifest = run.folder, run.manifest
    assert isinstance(folder, RunFolder) and isinstance(manifest, Manifest)

    def describe() -> None:
        sources = [*files, *filter(None, [program.path])]
        manifest.notes.append(f"The program was: {shlex.join(argv)}")
        manifest.checksums |= {path.name: sha256_of(path) for path in sources}
        name_sites(folder, manifest, {path.name: path for path in sources})
        _show(folder, manifest, catalogue)

    finish(run, reports, catalogue, describe)
    if refused := [entry.variant for entry in manifest.unsupported if entry.variant]:
        raise FutexlabError(f"{launch.name} did not run under {', '.join(dict.fromkeys(refused))}")


def _limits(board: LocalTarget, seconds: float) -> str:
    """An emulated second may take minutes, and whoever waits should know."""
    task = Task((), seconds)
    limits = f"{duration(task.limit_seconds)} by the board's clock"
    if cpu_seconds := board.timeout(Plan((task,)), task).cpu_seconds:
        limits += f", or {duration(cpu_seconds)} of the emulator's CPU time"
    return f"With --seconds {seconds:g}, a program that does not end is stopped after {limits}."


def _show(folder: RunFolder, manifest: Manifest, catalogue: Catalogue) -> None:
    found = ExperimentResults(open_run(folder.path), PROGRAM, catalogue)
    for table in analyse(found).tables:
        click.echo(_as_text(table, manifest.board.virtual))
    for boot in manifest.boots:
        if boot.repetition == 0:
            click.echo(f"Output:  {folder.path / boot.console}")


def _as_text(table: Table, virtual: bool) -> str:
    """Without the first column, which names the one program that there is."""
    rows = [[_cell(cell) for cell in row[1:]] for row in table.rows[:_ROWS_SHOWN]]
    header = table.columns[1:]
    text = aligned(header, rows, right=set(header) - {"lock", "variant"})
    more = len(table.rows) - len(rows)
    rest = f"\nand {more} more rows in the report" if more else ""
    where = ", from a virtual machine" if virtual else ""
    return f"{table.title}, in {table.unit}{where}\n{text}{rest}\n"


def _cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    change = "" if cell.change is None else f"({percent(cell.change)}) "
    return change + readable(cell.value, cell.digits)
