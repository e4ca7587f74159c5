"""Where packages come from: this machine's mirrors, or else those that mmdebstrap knows."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from futexlab.builder.programs import CONTAINER
from futexlab.errors import FutexlabError
from futexlab.support.processes import run_logged

KEYRINGS = Path("/usr/share/keyrings")
# Since Debian 13 it refuses this mode to root, for fear of packages' scripts. Extracting runs none.
EXTRACTING = ("mmdebstrap", "--mode=chrootless", "--variant=extract", "--skip=check/chrootless")
_VENDORS = ("debian", "ubuntu")
_COMPONENTS = ("main", "universe")


@dataclass(frozen=True)
class Source:
    mirror: str
    suite: str
    components: tuple[str, ...]
    keyrings: tuple[Path, ...]

    @property
    def line(self) -> str:
        """For a sources.list."""
        signers = ",".join(map(str, self.keyrings))
        return f"deb [signed-by={signers}] {self.mirror} {self.suite} {' '.join(self.components)}"


@dataclass(frozen=True)
class _Index:
    """One list of packages that this machine's apt reads."""

    mirror: str
    suite: str
    component: str
    arch: str


def own_suite() -> str:
    """The release that this machine runs, or that its distribution is derived from."""
    release = platform.freedesktop_os_release()
    names = (release.get(f"{whose}_CODENAME") for whose in ("UBUNTU", "DEBIAN", "VERSION"))
    return next(filter(None, names), "")


def own_architecture() -> str:
    return _ask("dpkg", "--print-architecture").strip()


def own_source(arch: str | None = None) -> Source:
    """The release whose C library this machine's compilers build for."""
    suite = own_suite()
    if not (sources := own_sources([suite], arch)):
        raise FutexlabError(
            f"packages of Debian or Ubuntu are needed, but apt has no source for '{suite} main'. "
            f"{CONTAINER}"
        )
    return sources[0]


def own_sources(suites: Sequence[str], arch: str | None = None) -> list[Source]:
    """Those of these suites that this machine's apt has a source for."""
    found = (_own_source(suite, arch) for suite in suites)
    return [source for source in found if source]


def debian_sources(suites: Sequence[str]) -> list[Source]:
    """Debian's suites, also on Ubuntu. Security updates only if there is a mirror of them."""
    if _vendor() == "debian":
        main, security = own_source(), _own_source(f"{own_suite()}-security")
    else:
        usual = _usual_mirrors("stable", own_architecture())
        main = Source(usual["stable"], "stable", ("main",), (_keyring("debian"),))
        updates = usual.get("stable-security")
        security = replace(main, mirror=updates) if updates else None
    likes = {suite: security if suite.endswith("-security") else main for suite in suites}
    return [replace(like, suite=suite) for suite, like in likes.items() if like]


def proxy_settings() -> list[str]:
    """mmdebstrap does not read this machine's apt configuration."""
    settings = _ask("apt-config", "dump", "Acquire::http", "Acquire::https").splitlines()
    return [line for line in settings if "::proxy" in line.lower()]


def _own_source(suite: str, arch: str | None = None) -> Source | None:
    if not (indexes := _indexes(suite)):
        return None
    native = own_architecture()
    arch = arch or native
    best = min(indexes, key=lambda index: (index.arch != arch, index.arch != native))
    offered = {index.component for index in indexes if index.mirror == best.mirror}
    mirror = best.mirror
    if best.arch != arch and _vendor() != "debian":
        # Ubuntu keeps its ports in an archive of their own.
        usual = _usual_mirrors(own_suite(), arch).get(suite, mirror)
        mirror = mirror if usual == _usual_mirrors(own_suite(), native).get(suite) else usual
    components = tuple(name for name in _COMPONENTS if name in offered)
    return Source(mirror, suite, components, _trusted())


def _indexes(suite: str) -> list[_Index]:
    """The distribution's come first. Others, such as PPAs, use the same names for their suites."""
    fields = "$(REPO_URI)\t$(RELEASE)\t$(COMPONENT)\t$(ARCHITECTURE)\t$(ORIGIN)\t$(CODENAME)"
    read_only = "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="
    query = "apt-get", *read_only, "indextargets", f"--format={fields}", "Identifier: Packages"
    if not shutil.which("apt-get"):
        return []
    # Only lists that were fetched tell whose they are, and which release `stable` is.
    fetched = [line.split("\t") for line in _ask(*query).splitlines()]
    configured = [line.split("\t") for line in _ask(*query, "--no-release-info").splitlines()]
    vendors = [row for row in fetched if row[4].lower() == _vendor()]
    known = {(row[0], row[1]) for row in vendors if row[1] == suite}
    if not known and _vendor() == "debian":
        known = {(row[0], row[1]) for row in vendors if row[5] == suite}
    if not (rows := [row for row in configured if (row[0], row[1]) in known]):
        with_updates = {row[0] for row in configured if row[1] == f"{suite}-updates"}
        rows = [row for row in configured if row[1] == suite]
        rows.sort(key=lambda row: row[0] not in with_updates)
    with_main = {row[0] for row in rows if row[2] == "main"}
    return [_Index(*row[:4]) for row in rows if row[0] in with_main]


def _usual_mirrors(suite: str, arch: str) -> dict[str, str]:
    """By suite. mmdebstrap writes them into a root for which it fetches nothing."""
    with tempfile.TemporaryDirectory() as scratch:
        root, log = Path(scratch, "root"), Path(scratch, "log")
        command = [*EXTRACTING, "--skip=update", f"--architectures={arch}", suite, str(root)]
        run_logged(f"asking mmdebstrap for the mirrors of {suite}", command, log, env=os.environ)
        rows = map(str.split, (root / "etc/apt/sources.list").read_text().splitlines())
        return {row[-2]: row[-3] for row in rows if row}


def _vendor() -> str:
    release = platform.freedesktop_os_release()
    names = [release["ID"], *release.get("ID_LIKE", "").split()]
    return next((name for name in names if name in _VENDORS), names[0])


def _keyring(vendor: str) -> Path:
    return KEYRINGS / f"{vendor}-archive-keyring.gpg"


def _trusted() -> tuple[Path, ...]:
    """The distribution's keys, and what this machine trusts for any source, such as a site's."""
    setting = _ask("apt-config", "shell", "FOLDER", "Dir::Etc::TrustedParts/d")
    folder = Path(setting.strip().removeprefix("FOLDER=").strip("'"))
    further = sorted(path for kind in ("gpg", "asc") for path in folder.glob(f"*.{kind}"))
    plain = (path for path in further if not set(str(path)) & set(" ,[]#"))
    return _keyring(_vendor()), *plain


def _ask(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout
