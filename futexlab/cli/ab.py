"""``futexlab ab``: measure a kernel without and with a patch, and judge the patch."""

from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import Path

import click

from futexlab.catalogue import load_catalogue
from futexlab.cli import _junit, _options
from futexlab.cli._finish import print_unsupported
from futexlab.cli.compare import (
    CANNOT_COMPARE,
    crash_is_no_verdict,
    judging_options,
    report_to_ci,
)
from futexlab.comparison.patch import PatchEffect, judge_patch
from futexlab.comparison.verdicts import Settings
from futexlab.errors import FutexlabError
from futexlab.model.experiment import Profile
from futexlab.model.kernels import KernelChoice
from futexlab.model.request import Request
from futexlab.report import comparison_text, function_counts
from futexlab.report.commit_text import commit_text
from futexlab.report.comparison import COMMIT_TEXT, write_patch_report
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import Manifest
from futexlab.results.rack import RACK
from futexlab.run.alternating import BASE, PATCHED, Runs, measure_both, resume_both
from futexlab.run.measure import require_writable
from futexlab.support.progress import step
from futexlab.support.terminal import printable
from futexlab.targets import open_target
from futexlab.targets.session import STOPPED

# Linux's own paths, and each variant's. Neither needs a further kernel with PREEMPT_RT.
DEFAULT_EXPERIMENTS = ("stock-paths", "fast-path")
_WITH_RESUME = {
    *("--resume", "--with", "--reports", "--junit", "--all"),
    *("--tolerance", "--confidence", "--higher-is-better"),
}
_REFUSED = {
    "host": "the host runs its own kernel, so it cannot run a patched one",
    RACK: "a rack's boards would need a new image for every turn. Run `futexlab eval --target "
    "rack --repeats 10` with an image of each kernel, and `futexlab compare` each board's runs",
}


@click.command(context_settings={"obj": {"error_status": CANNOT_COMPARE}})
@_options.kernel
@click.option(
    "--target",
    default="qemu-arm64",
    show_default=True,
    help="Where to run: qemu-arm64, qemu-cortex-a76, qemu-armv7, qemu-x86_64, kvm, "
    "or an emulated board of yours.",
)
@_options.flavours
@click.option(
    "--experiments",
    multiple=True,
    callback=_options.names,
    metavar="A,B",
    help=f"These experiments, or all.  [default: {','.join(DEFAULT_EXPERIMENTS)}, or with "
    "--variants all that measure those]",
)
@_options.variants
@_options.profile
@_options.settings
@_options.seed
@click.option(
    "--repeats",
    type=click.IntRange(2, 10_000),
    default=10,
    show_default=True,
    help="Repetitions on each kernel. Twins have the same seed.",
)
@judging_options
@click.option(
    "--resume",
    "earlier",
    type=click.Path(path_type=Path),
    nargs=2,
    metavar="BASE PATCHED",
    help="Run what these two runs left undone, and judge them again.",
)
@_options.extension
@_options.results
@_options.reports
@_junit.option
def command(
    kernel: KernelChoice,
    target: str,
    flavours: tuple[str, ...],
    experiments: tuple[str, ...],
    variants: tuple[str, ...],
    profile: Profile,
    settings: tuple[str, ...],
    seed: int,
    repeats: int,
    everything: bool,
    tolerance: float,
    confidence: float,
    higher_is_better: tuple[str, ...],
    earlier: tuple[Path, Path] | None,
    extension: Path | None,
    results: Path,
    reports: Path,
    junit: str | None,
) -> None:
    """Judge a patch: build the kernel without and with it, and measure the two in turns.

    It gives the verdicts, the kernel's functions whose instruction counts changed, and a table
    for the commit message.

    Exit status: 0 no regression found, 1 regression, 2 cannot compare or a run is incomplete.
    """
    if earlier and (others := sorted(_options.given() - _WITH_RESUME)):
        raise FutexlabError(f"resumed runs keep their options: they take no {', '.join(others)}")
    if not (earlier or kernel.patches):
        raise click.UsageError("Name the patch to judge with --patch FILE.")
    if target in _REFUSED:
        raise FutexlabError(_REFUSED[target])
    with crash_is_no_verdict():
        catalogue = load_catalogue(extension)
        require_writable(reports)
        if earlier:
            runs: Runs | None = resume_both(*earlier, catalogue)
        else:
            chosen = _experiments(experiments, variants)
            request = Request(profile, chosen, variants, seed, repeats, settings)
            without = replace(kernel, patches=())
            base, patched = (open_target(catalogue, target, k, flavours) for k in (without, kernel))
            runs = measure_both(request, base, patched, results, catalogue)
        if not runs:
            return _say_unchanged(kernel)
        again = ["futexlab", "ab", "--resume", *(str(run.folder.path) for run in runs)]
        kept = ["--reports", str(reports)] * ("--reports" in _options.given())
        again += ["--with", str(extension), *kept] if extension else kept
        judging = Settings(tolerance, confidence, higher_is_better)
        status = _conclude(runs, judging, reports, everything, shlex.join(again))
    raise SystemExit(status)


def _experiments(named: tuple[str, ...], variants: tuple[str, ...]) -> tuple[str, ...]:
    if named == ("all",) or (variants and not named):
        return ()
    return named or DEFAULT_EXPERIMENTS


def _say_unchanged(kernel: KernelChoice) -> None:
    names = printable(", ".join(patch.path.name for patch in kernel.patches))
    _junit.current().summary = text = (
        f"The kernel is the same, byte for byte, with and without {names}. Nothing was measured.\n"
        "The change makes no difference to the compiler, or is in code that this kernel's "
        "configuration leaves out."
    )
    click.echo(text)


def _conclude(runs: Runs, settings: Settings, reports: Path, everything: bool, again: str) -> int:
    """An incomplete pair still gets its verdicts, unless the user has asked to stop."""
    base, patched = (RunFolder(run.folder.path) for run in runs)
    places = f"Base run:    {base.path}\nPatched run: {patched.path}"
    manifests = [run.manifest for run in runs if isinstance(run.manifest, Manifest)]
    if any(manifest.stopped_because for manifest in manifests):
        click.echo(f"{places}\nTo run what is left and get the verdicts: {again}")
        if runs.base.interrupted:
            click.echo("The runs are incomplete. The jobs that had finished are kept.", err=True)
            raise KeyboardInterrupt
        raise _incomplete(manifests)
    try:
        if runs.base.interrupted:
            raise KeyboardInterrupt
        with step("Comparing"):
            effect = judge_patch(base, patched, settings)
        patched.mark_latest()
        _show(effect, reports, everything)
    except KeyboardInterrupt:
        click.echo(f"The runs have ended. To get the verdicts: {again}", err=True)
        raise
    except FutexlabError as error:
        if all(manifest.complete for manifest in manifests):
            raise
        raise FutexlabError(f"{_incomplete(manifests)}\n{error}") from error
    finally:
        click.echo(places)
    if not effect.complete:
        raise _incomplete(manifests)
    return int(effect.comparison.status)


def _show(effect: PatchEffect, reports: Path, everything: bool) -> None:
    comparison = effect.comparison
    warnings = comparison.warnings
    click.echo(comparison_text.for_terminal(comparison, everything))
    print_unsupported(effect.patched)
    click.echo(f"\n{function_counts.for_terminal(effect, everything)}")
    click.echo(f"\nFor the commit message:\n\n{commit_text(effect)}")
    try:
        index = write_patch_report(effect, reports)
        click.echo(f"That text:   {index.with_name(COMMIT_TEXT)}\nReport:      {index}")
    except FutexlabError as error:
        warnings.append(str(error))
    report_to_ci("ab", comparison, warnings)
    for warning in warnings:
        click.echo(printable(f"Warning: {warning}"), err=True)


def _incomplete(manifests: list[Manifest]) -> FutexlabError:
    """The boots that were stopped because of another say nothing about the cause."""
    causes = {manifest.stopped_because for manifest in manifests}
    errors = [
        f"\n  {side}: {printable(error)}"
        for side, manifest in zip((BASE, PATCHED), manifests, strict=True)
        for error in manifest.errors
        if error not in causes and STOPPED not in error
    ]
    cause = next(filter(None, causes), "a run is incomplete")
    return FutexlabError(f"{cause}. The jobs that finished are kept.{''.join(errors)}")
