"""``futexlab exec``: one program on a board, for those who write workloads and drivers."""

from __future__ import annotations

from pathlib import Path

import click
import numpy as np

from futexlab.catalogue import load_catalogue
from futexlab.cli import _options
from futexlab.errors import FutexlabError
from futexlab.layers import Layer
from futexlab.model.kernels import KernelChoice
from futexlab.model.plan import Plan, Task
from futexlab.results.records import Check, Count, Fact, Functions, Record, Rows, Samples
from futexlab.run.oneoff import run_plans
from futexlab.targets import open_target

_ROWS_SHOWN = 20


@click.command(context_settings={"allow_interspersed_args": False})
@_options.target
@_options.parallel
@_options.extension
@_options.kernel
@_options.flavours
@click.option(
    "--time-shift",
    type=click.IntRange(0, 10),
    default=0,
    metavar="N",
    help="An emulated instruction takes 2**N ns.",
)
@click.option(
    "--side-by-side", is_flag=True, help="Give each emulated CPU its own time, as `run` does."
)
@click.option(
    "--memory",
    type=click.IntRange(min=128),
    default=512,
    show_default=True,
    metavar="MIB",
    help="The memory of an emulated or virtual board.",
)
@click.option("--outside-io", is_flag=True, help="Give such a board a network and a disk.")
@click.option(
    "--limit",
    type=click.IntRange(min=1),
    default=60,
    show_default=True,
    metavar="SECONDS",
    help="Kill the program after this much board time.",
)
@click.option(
    "--file",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Copy this into the program's working folder.",
)
@_options.packages
@click.option("--append", multiple=True, metavar="ARGUMENT", help="Add a kernel argument.")
@click.option("-v", "--verbose", is_flag=True, help="Show the boot messages and the set-up too.")
@click.argument("argv", nargs=-1, required=True, metavar="PROGRAM [ARGS]...")
def command(
    target: str,
    parallel: bool,
    extension: Path | None,
    kernel: KernelChoice,
    flavours: tuple[str, ...],
    time_shift: int,
    side_by_side: bool,
    memory: int,
    outside_io: bool,
    limit: int,
    files: tuple[Path, ...],
    packages: tuple[str, ...],
    append: tuple[str, ...],
    verbose: bool,
    argv: tuple[str, ...],
) -> None:
    """Run one program on a board, and show its output and records."""
    if parallel and side_by_side:
        raise click.UsageError("--side-by-side needs CPUs that count, which --parallel's do not.")
    board = open_target(load_catalogue(extension), target, kernel, flavours)
    if time_shift and board.board.virtual:
        raise FutexlabError("a virtual machine runs in real time, and takes no --time-shift")
    board.prepare()
    plan = Plan(
        (Task(argv, seconds=limit / 10, limit=limit),),
        time_shift=time_shift,
        memory_mib=memory,
        outside_io=outside_io,
        parallel=parallel,
        side_by_side=side_by_side and board.board.takes_turns,
        files={path.name: path.read_bytes() for path in files},
        kernel_arguments=append,
        layers=(Layer(packages),) if packages else (),
    )
    result = run_plans(board, {argv[0]: plan})[argv[0]]

    click.echo(result.console if verbose else result.output, nl=False)
    setup = [Fact(*fact) for fact in result.facts.items()] if verbose else []
    for record in [*setup, *(record for job in result.jobs for record in job.records)]:
        click.echo(_digest(record))
    if board.board.virtual:
        steal = ", ".join(f"{s:.1%}" for s in result.steal.shares) if result.steal else "unknown"
        click.echo(f"This ran in a virtual machine. Steal time of its CPUs: {steal}")
    refusals = [f"unsupported: {job.reason}" for job in result.jobs if job.status == "unsupported"]
    if result.errors or refusals:
        raise FutexlabError("\n".join(result.errors + refusals))


def _digest(record: Record) -> str:
    match record:
        case Samples():
            return _samples_digest(record)
        case Count():
            return f"{record.case} {record.name}: {record.count}"
        case Rows():
            title = f"{record.case} {record.table}: {len(record.cells)} rows"
            rows = [record.columns, *record.cells[:_ROWS_SHOWN]]
            return "\n".join([title, *("".join(f"{cell:>14}" for cell in row) for row in rows)])
        case Fact():
            return f"{record.name} = {record.value}"
        case Check():
            return f"{record.outcome:<8}{record.variant} {record.name} {record.detail}"
        case Functions():
            return f"{sum(record.instructions)} instructions in the kernel's functions"


def _samples_digest(series: Samples) -> str:
    values = series.values / series.divisor / (series.loop or 1)
    thread = f" (thread {series.thread})" if series.thread else ""
    apart = f" (apart: {series.apart})" if series.apart else ""
    text = f"{series.case} {series.metric}{thread}{apart}: n {len(values)}"
    if len(values):
        text += f", mean {values.mean():.1f} {series.unit}"
    if len(values) and not series.loop:
        for name, share in (("min", 0), ("p50", 0.5), ("p99", 0.99), ("max", 1)):
            text += f", {name} {np.quantile(values, share, method='inverted_cdf'):.10g}"
    return text
