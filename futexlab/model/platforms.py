"""The kernel series and the architectures, as kernel-configs/platforms.toml lists them."""

from __future__ import annotations

import platform
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from futexlab.errors import FutexlabError
from futexlab.support import assets


@dataclass(frozen=True)
class KernelSeries:
    """One that has our hooks."""

    name: str
    """Linux's VERSION.PATCHLEVEL."""
    families: Sequence[str] | None = None
    """The families of variants that are ported to it, unless all are, and with them a user's."""


@dataclass(frozen=True, kw_only=True)
class DefaultSeries(KernelSeries):
    """Board images and kernel packages are of this one."""

    debian_source: str
    """The package with the source of the default image."""
    debian_configs: str
    """The package with the configurations of Debian's own kernels."""
    buildroot: str
    """The Buildroot series that builds the board images."""
    pinned: str
    """The release of Linux that those are built from."""
    preempt_rt: Sequence[str]
    """The architectures that have that flavour."""


@dataclass(frozen=True)
class Emulation:
    """What only emulated CPUs get. ``{slowdown}`` stands for ``Plan.slow_clock``."""

    options: Sequence[str] = ()
    """For QEMU."""
    counting: Sequence[str] = ()
    """Kernel arguments for CPUs that take turns and count instructions."""
    parallel: Sequence[str] = ()
    """Kernel arguments for parallel CPUs."""
    slow_cpu: str | None = None
    """A property of QEMU's CPU that slows the clock of parallel ones."""
    parallel_unit: str = "ns"
    """What their counter counts."""


@dataclass(frozen=True)
class Kvm:
    """The target ``kvm`` on a machine of this architecture."""

    board: str
    """The emulated board whose image it boots."""
    cpu: str
    """For QEMU."""
    counter: str
    """What its cycles are, for the report."""
    machine: Sequence[str] = ()
    """Further properties of that board's machine."""


@dataclass(frozen=True)
class Architecture:
    kernel: str
    """Kbuild's ARCH."""
    kernel_image: str
    machine: str
    """What ``uname -m`` says on it."""
    debian: str
    debian_config: str
    """Its general-purpose kernel's file in ``debian_configs``."""
    triplet: str
    buildroot: str
    """Its BR2_ARCH."""
    qemu: str
    qemu_package: str
    virtio: str
    """The ending of its virtio devices' names in QEMU, which says what bus they are on."""
    emulation: Emulation = field(hash=False)
    kvm: Kvm | None = field(default=None, hash=False)
    u_boot: str | None = None
    """The folder of Debian's U-Boot for the emulator, if its boards boot through U-Boot."""
    boot_command: str | None = None
    """What starts ``kernel_image`` in U-Boot."""
    kernel_packages: Sequence[str] = field(default=(), hash=False)
    """What its kernel's build needs beyond the others'."""
    flavour_fragments: Mapping[str, Sequence[str]] = field(default_factory=dict, hash=False)
    """Further config fragments that a flavour brings on this architecture."""

    @property
    def cross_compile(self) -> str:
        return f"{self.triplet}-"

    @property
    def is_native(self) -> bool:
        return self.machine == platform.machine()


def _architecture(fields: dict[str, Any]) -> Architecture:
    tables = {"emulation": Emulation, "kvm": Kvm}
    parts = {name: kind(**fields[name]) for name, kind in tables.items() if name in fields}
    return Architecture(**fields | parts)


_DATA = tomllib.loads((assets.root() / "kernel-configs" / "platforms.toml").read_text())
ARCHITECTURES = {name: _architecture(fields) for name, fields in _DATA["architectures"].items()}
DEFAULT_SERIES = DefaultSeries(_DATA["default_series"], **_DATA["series"][_DATA["default_series"]])
KERNEL_SERIES = {
    name: DEFAULT_SERIES if name == DEFAULT_SERIES.name else KernelSeries(name, **fields)
    for name, fields in _DATA["series"].items()
}
OLDEST_SERIES = "6.1"
SUPPORTED_LINUX = f"Linux {OLDEST_SERIES} or later"
_SERIES = re.compile(r"[1-9][0-9]{0,2}\.(?:0|[1-9][0-9]{0,2})")


def series_number(series: str) -> tuple[int, ...]:
    """For comparing: 6.9 comes before 6.12."""
    return tuple(map(int, series.split(".")))


def series_of_release(release: str) -> str | None:
    """Of what ``uname -r`` says."""
    found = _SERIES.match(release)
    return found[0] if found else None


def require_series(text: str) -> None:
    if not _SERIES.fullmatch(text):
        series = series_of_release(text.removeprefix("v"))
        raise FutexlabError(
            f"--kernel (KERNEL=) takes a series of Linux, such as {series or '7.3'}, not {text!r}. "
            "For one exact release, name its tree or tarball with --kernel-src (KERNEL_SRC=)."
        )
    if series_number(text) < series_number(OLDEST_SERIES):
        raise FutexlabError(f"futexlab needs {SUPPORTED_LINUX}, not {text}")


def why_not_ported(series: str, family: str) -> str | None:
    """Why a kernel of this series lacks the family's half of its variants."""

    def has(port: KernelSeries) -> bool:
        return port.families is None or family in port.families

    if series in KERNEL_SERIES and has(KERNEL_SERIES[series]):
        return None
    ports = " and ".join(name for name, port in KERNEL_SERIES.items() if has(port))
    return f"needs futexlab's scheduler hooks, which it has in Linux {ports}, not in {series}"


def native_architecture() -> Architecture | None:
    return next((arch for arch in ARCHITECTURES.values() if arch.is_native), None)


def require_preempt_rt(board: str, arch: str) -> None:
    """Of the default series. Any other source has to be looked at."""
    if arch not in DEFAULT_SERIES.preempt_rt:
        offers = ", ".join(DEFAULT_SERIES.preempt_rt)
        raise FutexlabError(
            f"Linux {DEFAULT_SERIES.name} has preempt-rt for {offers} "
            f"only, not for {board}, which is {arch}"
        )


def require_default_series(products: str, source: Path, series: str) -> None:
    if series != DEFAULT_SERIES.name:
        raise FutexlabError(
            f"{source} is Linux {series}, but {products} are built from Linux "
            f"{DEFAULT_SERIES.name} only. `make eval KERNEL_SRC=` measures it on an emulated board."
        )
