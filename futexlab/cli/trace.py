"""``futexlab trace``: explain the worst samples of a traced run."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import click

from futexlab.builder import packages
from futexlab.cli import _options
from futexlab.errors import FutexlabError
from futexlab.model.numbers import readable
from futexlab.report.trace_text import Narrator, describe_losses
from futexlab.results.folder import RunFolder
from futexlab.results.traces import reader
from futexlab.results.traces.scan import Trace
from futexlab.results.traces.stored import Sample, TracedJob, traced_jobs
from futexlab.results.traces.timeline import timeline_of
from futexlab.support.choices import require_known
from futexlab.support.terminal import aligned, printable

_KEPT_ON_THE_BOARD = 5
Jobs = Mapping[Path, TracedJob]


@click.command()
@click.argument("run", type=click.Path(path_type=Path))
@_options.experiments
@_options.variants
@click.option("--case", help="Only this case.")
@click.option("--metric", help="Only this metric.")
@click.option(
    "--worst",
    type=click.IntRange(1, _KEPT_ON_THE_BOARD),
    default=1,
    show_default=True,
    help="How many samples of each variant and metric.",
)
@click.option(
    "--events",
    type=click.IntRange(min=2),
    default=40,
    show_default=True,
    help="The most events to show of a sample.",
)
@click.option("--list", "listing", is_flag=True, help="List the traces with their lost events.")
def command(
    run: Path,
    experiments: tuple[str, ...],
    variants: tuple[str, ...],
    case: str | None,
    metric: str | None,
    worst: int,
    events: int,
    listing: bool,
) -> None:
    """Explain the worst samples of a run that was made with --trace."""
    folder = RunFolder.open(run)
    manifest = folder.manifest()
    if not manifest.traced:
        raise FutexlabError(f"{run} was not traced. `make eval TRACE=1` makes a run that is.")
    jobs = _chosen_jobs(folder, experiments, variants)
    chosen = [] if listing else _worst_samples(jobs, case, metric, worst)
    packages.ensure([reader.PACKAGE])
    if listing:
        _list(jobs, manifest.board.cpus)
        return

    traces: dict[Path, Trace] = {}
    for path, sample in chosen:
        if path not in traces:
            windows = [(s.began, s.ended) for other, s in chosen if other == path]
            traces[path] = reader.read_trace(path, manifest.board.cpus, windows)
        _explain(path, jobs[path], sample, traces[path], events)
    if manifest.shares_one_clock:
        click.echo("Emulated CPUs take turns on one clock: a time may include other CPUs' turns.")
    if manifest.board.virtual:
        click.echo("These times come from a virtual machine, and may include the host's work.")
    explained = {jobs[path].experiment for path, _ in chosen}
    if rest := sorted({job.experiment for job in jobs.values()} - explained):
        click.echo(printable(f"Traced, but without such samples: {', '.join(rest)}. See --list."))


def _chosen_jobs(
    folder: RunFolder, experiments: tuple[str, ...], variants: tuple[str, ...]
) -> Jobs:
    jobs = traced_jobs(folder.traces_path)
    if not jobs:
        raise FutexlabError(f"{folder.traces_path} holds no traces")
    require_known("experiment", experiments, dict.fromkeys(j.experiment for j in jobs.values()))
    jobs = {path: j for path, j in jobs.items() if j.experiment in (experiments or [j.experiment])}
    require_known("variant", variants, dict.fromkeys(j.variant for j in jobs.values()))
    return {path: j for path, j in jobs.items() if j.variant in (variants or [j.variant])}


def _worst_samples(
    jobs: Jobs, case: str | None, metric: str | None, count: int
) -> list[tuple[Path, Sample]]:
    """Of each experiment, variant and metric, over all cases and repetitions."""
    found = [(path, s) for path, job in jobs.items() if job.status == "ok" for s in job.worst]
    if not found:
        raise FutexlabError("none of these jobs notes when its samples were taken. See --list.")
    require_known("case", [case] if case else [], dict.fromkeys(s.case for _, s in found))
    found = [(path, s) for path, s in found if case in (None, s.case)]
    require_known("metric", [metric] if metric else [], dict.fromkeys(s.metric for _, s in found))
    groups = defaultdict(list)
    for path, sample in sorted(found, key=lambda each: -each[1].value):
        if metric in (None, sample.metric):
            groups[jobs[path].experiment, jobs[path].variant, sample.metric].append((path, sample))
    return [each for key in sorted(groups) for each in groups[key][:count]]


def _explain(path: Path, job: TracedJob, sample: Sample, trace: Trace, most: int) -> None:
    window = (sample.began, sample.ended)
    timeline = timeline_of(window, trace.around[window], trace.gaps)
    narrator = Narrator(job.threads, trace.around[window])
    series = " ".join([job.experiment, job.variant, sample.case, sample.metric])
    click.echo(printable(f"{series}: {readable(sample.value)} {sample.unit}"))
    lines = [
        f"Sample: {narrator.thread(sample.tid)} in repetition {job.repetition}, "
        f"{sample.ended - sample.began:,} ns from {sample.began / 1e9:.9f} s after boot",
        f"Trace: {path} ({trace.events:,} events; lost: {describe_losses(trace.gaps)})",
        *narrator.summary(timeline),
        "",
        narrator.table(timeline, most),
    ]
    click.echo(textwrap.indent("\n".join(lines), "  ") + "\n")


def _list(jobs: Jobs, cpus: int) -> None:
    rows = []
    for path, job in jobs.items():
        trace = reader.read_trace(path, cpus)
        counts = [f"{trace.events:,}", describe_losses(trace.gaps)]
        rows.append([job.experiment, job.variant, job.part, job.status, *counts, str(path)])
    header = ["experiment", "variant", "part", "status", "events", "lost", "trace"]
    click.echo(aligned(header, rows, right={"events", "lost"}))
