"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path

import click
from click.core import ParameterSource

from futexlab.model.platforms import DEFAULT_SERIES, SUPPORTED_LINUX
from futexlab.support.choices import split_names

_FOLDER = click.Path(file_okay=False, path_type=Path)


def names(_ctx: click.Context, _param: click.Parameter, texts: tuple[str, ...]) -> tuple[str, ...]:
    return split_names(texts)


def given() -> set[str]:
    """The options that are on the command line."""
    context = click.get_current_context()
    return {
        parameter.opts[0]
        for parameter in context.command.params
        if context.get_parameter_source(parameter.name or "") == ParameterSource.COMMANDLINE
    }


def _one_folder(_ctx: click.Context, _param: click.Parameter, folders: list[Path]) -> Path | None:
    if len(set(folders)) > 1:
        raise click.BadParameter("it takes one folder, which may have links to others' parts")
    return next(iter(folders), None)


target = click.option(
    "--target",
    default="qemu-arm64",
    show_default=True,
    help="Where to run: qemu-arm64, qemu-cortex-a76, qemu-armv7, qemu-x86_64, kvm, host, "
    "a board of yours, or for eval and rta, rack.",
)
experiments = click.option(
    "--experiments",
    multiple=True,
    callback=names,
    metavar="A,B",
    help="Only these experiments.  [default: all]",
)
variants = click.option(
    "--variants",
    multiple=True,
    callback=names,
    metavar="A,B",
    help="Only these variants.  [default: all]",
)
kernel_source = click.option(
    "--kernel-src",
    "kernel_source",
    type=click.Path(path_type=Path),
    help=f"Your own {SUPPORTED_LINUX} tree or tarball. It is only read.  [default: Debian's]",
)
flavours = click.option(
    "--flavour",
    "flavours",
    multiple=True,
    callback=lambda _ctx, _param, texts: split_names(text.replace("+", ",") for text in texts),
    metavar="A,B",
    help=f"Kernel flavours: debug, preempt-rt ({', '.join(DEFAULT_SERIES.preempt_rt)} only), "
    "unpatched.",
)
image = click.option(
    "--image",
    type=click.Path(path_type=Path),
    help="Boot this folder from `futexlab image` instead of building the default image.",
)
inventory = click.option(
    "--inventory",
    type=click.Path(path_type=Path),
    help="With --target rack: the Ansible inventory of the boards.",
)
limit = click.option(
    "--limit", metavar="PATTERN", help="Only these hosts or groups of the inventory."
)
packages = click.option(
    "--package",
    "packages",
    multiple=True,
    callback=names,
    metavar="A,B",
    help="Put these Debian packages on the board, with their dependencies.",
)
parallel = click.option(
    "--parallel",
    is_flag=True,
    help="Let emulated CPUs really run side by side. This finds races; timings mean nothing.",
)
results = click.option(
    "--results", type=_FOLDER, default="results", show_default=True, help="Where runs are kept."
)
reports = click.option(
    "--reports", type=_FOLDER, default="reports", show_default=True, help="Where reports go."
)
extension = click.option(
    "--with",
    "extension",
    type=click.Path(path_type=Path),
    multiple=True,
    callback=_one_folder,
    metavar="DIR",
    help="Add the variants, experiments, boards and readers of your folder.",
)
