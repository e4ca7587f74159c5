"""Debian's source of a Linux series: the installed package, or else the archive's newest."""

from __future__ import annotations

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from futexlab.builder import apt, mirrors, packages
from futexlab.builder.cache import Cache
from futexlab.errors import FutexlabError
from futexlab.model.platforms import OLDEST_SERIES, series_number
from futexlab.support.progress import say, step

INSTALLED = Path("/usr/src")
_SERIES = re.compile(r"[0-9]+\.[0-9]+")
# Debian moves these names on with each release.
_SUITES = (
    *("stable", "stable-security", "stable-backports"),
    *("oldstable", "oldstable-security"),
    *("testing", "unstable", "experimental"),
)
# The archive has these for a part of the time only.
_RETIRING = ("oldoldstable", "oldoldstable-security")


@dataclass(frozen=True)
class PackagedSource:
    tarball: Path
    package: str
    version: str
    """Debian's, such as ``7.3.8-1~bpo13+1``."""


def packaged_source(cache: Cache, series: str) -> PackagedSource:
    """Lock the cache first. What was fetched once stays, until its folder is deleted."""
    if not _SERIES.fullmatch(series):
        raise FutexlabError(f"'{series}' is not a series of Linux, such as 6.12")
    package = f"{packages.LINUX_SOURCE}{series}"
    name = f"{package}.tar.xz"
    version = packages.installed_versions([package]).get(package)
    if version and (INSTALLED / name).is_file():
        return PackagedSource(INSTALLED / name, package, version)

    def fetch(folder: Path) -> None:
        version = _fetch(cache, package, folder / "root")
        tarball = folder / "root/usr/src" / name
        if not tarball.is_file():
            raise FutexlabError(f"Debian's {package} {version} has no /usr/src/{name}")
        tarball.rename(folder / name)
        shutil.rmtree(folder / "root")
        (folder / "version").write_text(version)
        say(f"Linux {series} stays at {version} until you delete {folder.with_name(series)}")

    folder = cache.product("linux-source", series, fetch)
    return PackagedSource(folder / name, package, (folder / "version").read_text())


def _fetch(cache: Cache, package: str, root: Path) -> str:
    sources = mirrors.debian_sources([*_SUITES, *_RETIRING])
    with apt.private_apt(sources, cache.log(package)) as archive:
        with step(f"Looking for {package} in Debian's suites"):
            unread = archive.update_some("reading Debian's lists of packages")
        unread = [suite for suite in unread if suite not in _RETIRING]
        gaps = f"These suites could not be read: {', '.join(unread)}." if unread else ""
        # Debian writes 7.3-rc7 as 7.3~rc7, which is older than any release of the series.
        versions = archive.versions(package)
        if not versions:
            offers = ", ".join(_offers(archive)) or "in no series"
            raise FutexlabError(
                f"Debian has no {package}. It offers Linux {offers}. "
                f"KERNEL_SRC (--kernel-src) takes any other tree or tarball. {gaps}".strip()
            )
        if gaps:
            say(f"{gaps} They may have a newer {package}.")
        with step(f"Fetching Debian's {package} {versions[0]}"):
            archive.unpack(f"fetching {package}", [f"{package}={versions[0]}"], root)
    return versions[0]


def _offers(archive: apt.PrivateApt) -> list[str]:
    names = (
        name.removeprefix(packages.LINUX_SOURCE) for name in archive.names(packages.LINUX_SOURCE)
    )
    series = sorted(filter(_SERIES.fullmatch, names), key=series_number)
    return [name for name in series if series_number(name) >= series_number(OLDEST_SERIES)]
