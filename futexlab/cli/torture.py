"""``futexlab torture``: races, deaths and misuse on the debug kernels."""

from __future__ import annotations

import math
import random
from collections.abc import Iterable
from pathlib import Path

import click

from futexlab.catalogue import load_catalogue
from futexlab.cli import _options
from futexlab.errors import FutexlabError
from futexlab.model.boards import KVM
from futexlab.model.kernels import KernelChoice
from futexlab.model.platforms import KERNEL_SERIES
from futexlab.results.records import Fact
from futexlab.run.oneoff import BootResult, run_plans
from futexlab.run.torture import (
    FEWEST_CPUS,
    KERNELS,
    Torture,
    counts_of,
    failures_of,
    parse_duration,
)
from futexlab.support.choices import require_known
from futexlab.support.terminal import aligned
from futexlab.targets import open_target

_COUNT = click.IntRange(0, 2**63 - 1)
_COLUMNS = ("sections", "entries", "expired", "waits")


@click.command()
@click.option(
    "--duration",
    default="5m",
    show_default=True,
    metavar="TIME",
    help="For each kernel, such as 90s, 10m or 2h. With goals it is only the limit.",
)
@click.option("--seed", type=_COUNT, metavar="N", help="[default: a new one]")
@click.option(
    "--entries",
    type=_COUNT,
    default=0,
    metavar="N",
    help="Goal: slow-path entries for each variant on each kernel.",
)
@click.option(
    "--kills", type=_COUNT, default=0, metavar="N", help="Goal: killed lock holders in all."
)
@click.option(
    "--take-turns",
    is_flag=True,
    help="Let the CPUs take turns. That hides some races, but a seed repeats the run exactly.",
)
@click.option(
    "--cpus",
    type=click.IntRange(min=FEWEST_CPUS),
    metavar="N",
    help="Stress locks on no more of the board's CPUs. [default: one for each core of the host]",
)
@click.option("--target", help="Only this emulated board or kvm, with exactly the flavours given.")
@_options.flavours
@_options.variants
@_options.extension
@_options.kernel
def command(
    duration: str,
    seed: int | None,
    entries: int,
    kills: int,
    take_turns: bool,
    cpus: int | None,
    target: str | None,
    flavours: tuple[str, ...],
    variants: tuple[str, ...],
    extension: Path | None,
    kernel: KernelChoice,
) -> None:
    """Look for races, leaks and hangs on the four debug kernels."""
    catalogue = load_catalogue(extension)
    require_known("variant", variants, catalogue.variants)
    if target == "host" or "unpatched" in flavours:
        raise FutexlabError("torture needs an emulated board whose kernel has the variants")
    if target == KVM and take_turns:
        raise FutexlabError("only emulated CPUs can take turns, and those of kvm are real")
    kernels = ((target or "qemu-arm64", flavours),) if target or flavours else KERNELS
    boards = {
        (name, wanted): open_target(catalogue, name, kernel, wanted) for name, wanted in kernels
    }
    for board in boards.values():
        if board.series not in KERNEL_SERIES:
            raise FutexlabError(
                f"torture needs a kernel that has variants: Linux {' or '.join(KERNEL_SERIES)}, "
                f"not {board.series}"
            )
    seed = random.randrange(2**32) if seed is None else seed
    share = math.ceil(kills / len(boards))
    seconds = parse_duration(duration)

    click.echo(f"seed {seed}")
    failed = []
    for (name, wanted), board in boards.items():
        board.prepare()
        kind = "debug" in wanted, board.board.emulated
        torture = Torture(seed, seconds, entries, share, variants, not take_turns, cpus, *kind)
        for part, plan in (("lock stress", torture.stress()), ("API misuse", torture.misuse())):
            title = " ".join([name, *wanted, f"({part})"])
            result = run_plans(board, {title: plan})[title]
            _show(title, result, catalogue.variants)
            if failures_of(result):
                failed.append(title)
    if failed:
        raise FutexlabError(f"the torture failed with seed {seed} on: {', '.join(failed)}")


def _show(title: str, result: BootResult, known: Iterable[str]) -> None:
    failures = failures_of(result)
    if failures:
        click.echo(result.output)
    counts = counts_of(result)
    variants = [
        [name, *(f"{counts[name][c]:,}" if c in counts[name] else "-" for c in _COLUMNS)]
        for name in known
        if name in counts
    ]
    events = [[name, f"{n:,}"] for case in ("events", "misuse") for name, n in counts[case].items()]
    if variants:
        click.echo(aligned(["variant", *_COLUMNS], variants, right=_COLUMNS) + "\n")
    if events:
        click.echo(aligned(["event", "count"], events, right=["count"]) + "\n")
    for job in result.jobs:
        for fact in job.of_kind(Fact):
            click.echo(f"{fact.name}: {fact.value}")
    for failure in failures:
        click.echo(f"error: {failure}")
    click.echo(f"{title}: {'FAILED' if failures else 'passed'} in {result.wall_seconds:.0f} s")
