"""``futexlab run``: an unmodified program under each variant."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click

from futexlab.catalogue import load_catalogue
from futexlab.cli import _options, _tracing
from futexlab.cli._finish import finish
from futexlab.cli._hints import decimal_option, unit_option
from futexlab.cli._tables import as_text
from futexlab.errors import FutexlabError
from futexlab.experiments.programs.binary import locate
from futexlab.experiments.programs.experiment import conclusion, experiment_for, tables_of
from futexlab.experiments.programs.intake import FILES, Intake
from futexlab.experiments.programs.inversions import DEFAULT_ALARM_NS, SHORTEST_NS, verdicts
from futexlab.experiments.programs.launch import Launch
from futexlab.experiments.programs.narration import time_of
from futexlab.experiments.programs.outputs import UNREAD
from futexlab.experiments.programs.symbols import Symbols
from futexlab.layers import Layer
from futexlab.model import units
from futexlab.model.experiment import FAILURE, PROGRAM
from futexlab.model.findings import Table
from futexlab.model.kernels import KernelChoice
from futexlab.model.plan import Plan, Task
from futexlab.model.request import Request
from futexlab.readers import Hints
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import Manifest
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from futexlab.run.measure import measure, require_writable
from futexlab.support.choices import require_known
from futexlab.support.files import sha256_of
from futexlab.support.progress import duration, say
from futexlab.support.terminal import printable
from futexlab.targets import open_target
from futexlab.targets.local import LocalTarget

_ROWS_SHOWN = 24
_CASES_SHOWN = 6
_PRIORITY = click.IntRange(1, 97)


def _nanoseconds(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*(\d{1,12}\.?\d*|\.\d+)\s*(\D+)", text)
    factor = units.factor(found[2], "ns") if found else None
    if not (found and factor):
        raise click.BadParameter(f"{text!r} is not a time with its unit, such as 2ms or 500us")
    if (ns := round(float(found[1]) * factor)) < SHORTEST_NS:
        raise click.BadParameter(f"no wait shorter than {time_of(SHORTEST_NS)} is looked at")
    return ns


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
    "--seed",
    type=click.IntRange(min=0),
    default=1,
    help="Decides the order of the runs, and on an emulated board each repetition's phasing.",
)
@click.option(
    "--fail-on-inversion",
    "limit",
    callback=_nanoseconds,
    metavar="TIME",
    help="Exit with 1 if a wait held this much priority inversion, such as 2ms, or may have.",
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
@_options.kernel
@_options.flavours
@_tracing.trace
@_tracing.trace_buffer
@unit_option
@decimal_option
@_options.results
@_options.reports
@click.argument("argv", nargs=-1, required=True, metavar="PROGRAM [ARGS]...")
def command(
    target: str,
    variants: tuple[str, ...],
    repeats: int,
    seed: int,
    limit: int | None,
    files: tuple[Path, ...],
    packages: tuple[str, ...],
    priority: int,
    ceiling: int | None,
    ignore_protocols: bool,
    samples: int,
    seconds: float,
    memory: int,
    extension: Path | None,
    kernel: KernelChoice,
    flavours: tuple[str, ...],
    trace: bool,
    trace_buffer: int | None,
    unit: str | None,
    decimal: str | None,
    results: Path,
    reports: Path,
    argv: tuple[str, ...],
) -> None:
    """Run your own program under each variant, and find its priority inversions."""
    if limit and not samples:
        raise click.UsageError("--fail-on-inversion needs the run that --samples 0 leaves out.")
    catalogue = load_catalogue(extension)
    require_known("variant", variants, catalogue.variants)
    board = open_target(catalogue, target, kernel, flavours)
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
        alarm=min(limit or DEFAULT_ALARM_NS, DEFAULT_ALARM_NS),
    )
    sources = {path.name: path for path in (*files, *filter(None, [program.path]))}
    symbols = Symbols(sources, board.board.arch, on_host=board.board.name == "host")
    intake = Intake(launch.name, symbols, Hints(unit, decimal, catalogue.readers))
    experiment = experiment_for(launch, variants, program.files, samples, memory, intake)
    say(_limits(board, seconds))
    buffer_kib = _tracing.buffer_kib(trace, trace_buffer)
    request = Request(
        experiments=(PROGRAM,), seed=seed, repeats=repeats, trace_buffer_kib=buffer_kib
    )
    run = measure(request, board, results, replace(catalogue, experiments={PROGRAM: experiment}))
    folder, manifest = run.folder, run.manifest
    assert isinstance(folder, RunFolder) and isinstance(manifest, Manifest)

    complaints: list[str] = []

    def describe() -> None:
        manifest.notes.append(f"The program was: {shlex.join(argv)}")
        manifest.checksums |= {name: sha256_of(path) for name, path in sources.items()}
        manifest.write(folder.manifest_path)
        found = ExperimentResults(open_run(folder.path), PROGRAM, catalogue)
        _show(found, folder)
        complaints.extend(_complaints(found, launch.name, limit))

    finish(run, reports, catalogue, describe)
    if complaints:
        raise FutexlabError("\n".join(complaints))


def _complaints(results: ExperimentResults, program: str, limit: int | None) -> Iterator[str]:
    if refused := [entry.variant for entry in results.unsupported if entry.variant]:
        yield f"{program} did not run under {', '.join(dict.fromkeys(refused))}"
    for variant in results.variants:
        for failure in results.facts(variant).get(FAILURE, ()):
            yield f"under {variant}, {program} {failure}"
    if limit is None:
        return
    for verdict in results.once(verdicts):
        under, most = f"under {verdict.variant}, a wait", f"the limit is {time_of(limit)}"
        if verdict.inversion >= limit:
            yield f"{under} held {time_of(verdict.inversion)} of priority inversion, and {most}"
        elif verdict.doubt >= limit:
            unseen = f"could not be seen, and may have held {time_of(verdict.doubt)}"
            yield f"{under} {unseen} of priority inversion: {most}"


def _limits(board: LocalTarget, seconds: float) -> str:
    """An emulated second may take minutes, and whoever waits should know."""
    task = Task((), seconds)
    limits = f"{duration(task.limit_seconds)} by the board's clock"
    if cpu_seconds := board.timeout(Plan((task,)), task).cpu_seconds:
        limits += f", or {duration(cpu_seconds)} of the emulator's CPU time"
    return f"With --seconds {seconds:g}, a program that does not end is stopped after {limits}."


def _show(results: ExperimentResults, folder: RunFolder) -> None:
    for table in tables_of(results):
        click.echo(as_text(_without_program(table), results.virtual, _ROWS_SHOWN))
    for line in conclusion(results, _CASES_SHOWN):
        click.echo(" " * (len(line) - len(line.lstrip(" "))) + printable(line))
    unread = (why for variant in results.variants for why in results.facts(variant).get(UNREAD, ()))
    for why in dict.fromkeys(unread):
        click.echo(printable(f"Warning: kept, but not in the tables: {why}"), err=True)
    for boot in results.manifest.boots:
        if boot.repetition == 0:
            click.echo(f"Output:  {folder.path / boot.console}")
    if (folder.path / FILES).exists():
        click.echo(f"Files:   {folder.path / FILES}")


def _without_program(table: Table) -> Table:
    """The first column names the one program that there is."""
    return replace(table, columns=table.columns[1:], rows=[row[1:] for row in table.rows])
