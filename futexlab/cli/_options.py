"""Options that several commands share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import click
from click.core import ParameterSource

from futexlab.model.experiment import Profile
from futexlab.model.kernels import KernelChoice, Patch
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
profile = click.option(
    "--profile",
    type=click.Choice(get_args(Profile)),
    default="default",
    show_default=True,
    help="How long to measure.",
)
seed = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=1,
    show_default=True,
    help="Decides the task sets and the order of the jobs.",
)
settings = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="EXPERIMENT.NAME=VALUE",
    help="Change an option of an experiment.",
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
    help=f"Your own tree or tarball of {SUPPORTED_LINUX}. It is only read.  [default: Debian's]",
)
kernel_version = click.option(
    "--kernel",
    "kernel_version",
    metavar="VERSION",
    help=f"A series of Linux that Debian packages, such as 7.3.  [default: {DEFAULT_SERIES.name}]",
)
patches = click.option(
    "--patch",
    "patches",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Apply this patch on top of the kernel. Repeat it for several, in their order.",
)


def kernel(command: Callable[..., None]) -> Callable[..., None]:
    """The three options that choose a kernel, which the command gets as ``kernel``."""

    @kernel_version
    @kernel_source
    @patches
    @functools.wraps(command)
    def with_choice(*arguments: object, **options: Any) -> None:
        version, source = options.pop("kernel_version"), options.pop("kernel_source")
        read = tuple(map(Patch.read, options.pop("patches")))
        command(*arguments, kernel=KernelChoice(version, source, read), **options)

    return with_choice


flavours = click.option(
    "--flavour",
    "flavours",
    multiple=True,
    callback=lambda _ctx, _param, texts: split_names(text.replace("+", ",") for text in texts),
    metavar="A,B",
    help="Kernel flavours: debug, preempt-rt (where the source has it), unpatched.",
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
