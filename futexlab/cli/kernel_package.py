"""``futexlab kernel-package``: the patched kernel and librtfutex as Debian packages."""

from __future__ import annotations

import platform
import shlex
from pathlib import Path

import click

from futexlab.builder.cache import Cache
from futexlab.builder.package_set import CHANGES, build_package_set
from futexlab.builder.source import locate_source
from futexlab.catalogue import load_catalogue
from futexlab.cli import _options
from futexlab.model.platforms import ARCHITECTURES, DEFAULT_SERIES, require_preempt_rt


@click.command()
@click.option(
    "--kernel-config",
    "config",
    type=click.Path(path_type=Path),
    help="Your own config, of any version of Linux, plain or compressed with gzip or xz.  "
    "[default: the running kernel's from /boot, or else Debian's]",
)
@click.option(
    "--kernel-src",
    "kernel_source",
    type=click.Path(path_type=Path),
    help=f"Your own tree or tarball of Linux {DEFAULT_SERIES.name}. It is only read.  "
    "[default: Debian's]",
)
@click.option("--flavour", type=click.Choice(["preempt-rt"]), help="The kernel's flavour.")
@_options.extension
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default="build/kernel-package",
    show_default=True,
    help="Where the packages' folder goes.",
)
def command(
    config: Path | None,
    kernel_source: Path | None,
    flavour: str | None,
    extension: Path | None,
    output: Path,
) -> None:
    """Build Debian packages of the kernel, its headers and librtfutex. It installs nothing."""
    sources = load_catalogue(extension).sources
    source = locate_source(kernel_source) if kernel_source else None
    for name, arch in ARCHITECTURES.items():
        if flavour and arch.is_native:
            require_preempt_rt("this machine", name)
    config = config.expanduser() if config else None
    built = build_package_set(
        Cache.default(), output, config, source, sources, preempt_rt=bool(flavour)
    )
    folder = built.folder.resolve()
    click.echo(
        f"""\
The packages of Linux {built.release} are in {folder}, with {CHANGES}.
Nothing was installed. This kernel is not signed for Secure Boot and gets no security updates.
GRUB starts the highest version by default, and this machine now runs {platform.release()}.
docs/kernel-package.md has each step, and the way back.

To install them:
  sudo apt install {shlex.quote(str(folder))}/*.deb
  sudo adduser "$USER" rtfutex
  sudo reboot
To check the kernel once it runs:
  futexlab check --target host
To remove them, with another kernel running:
  sudo apt purge {" ".join(built.names)}"""
    )
