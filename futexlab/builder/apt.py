"""An apt with folders of its own. It needs no root, and leaves this machine's apt as it is."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from futexlab.builder.mirrors import Source, own_architecture
from futexlab.errors import FutexlabError
from futexlab.support.processes import run_logged

# Read after this machine's configuration, whose proxies and credentials stay in force.
_CONFIGURATION = """\
#clear APT::Architectures;
#clear APT::Default-Release;
#clear APT::Update;
Acquire::AllowInsecureRepositories "false";
APT::Get::AllowUnauthenticated "false";
Acquire::Languages "none";
Acquire::IndexTargets::deb::Contents-deb::DefaultEnabled "false";
Acquire::IndexTargets::deb::DEP-11::DefaultEnabled "false";
Dir::Etc::Preferences "/dev/null";
Dir::Etc::PreferencesParts "/dev/null";
Dir::Etc::SourceParts "/dev/null";
Dir::State::status "/dev/null";
"""


class PrivateApt:
    def __init__(
        self, folder: Path, sources: Sequence[Source], arch: str | None, log: Path
    ) -> None:
        self._folder, self._sources, self._log = folder, sources, log
        (folder / "lists" / "partial").mkdir(parents=True)
        (folder / "sources.list").write_text("".join(f"{source.line}\n" for source in sources))
        (folder / "apt.conf").write_text(_CONFIGURATION)
        arch = arch or own_architecture()
        self._options = [
            f"-c={folder}/apt.conf",
            f"-oDir::Etc::SourceList={folder}/sources.list",
            f"-oDir::State::Lists={folder}/lists",
            f"-oDir::Cache={folder}",
            f"-oAPT::Architecture={arch}",
            f"-oAPT::Architectures={arch}",
        ]

    def update(self, what: str) -> None:
        self._get(what, "update", "--error-on=any")

    def update_some(self, what: str) -> list[str]:
        """The suites that gave no index with a good signature. If all did so, that is an error."""
        try:
            self.update(what)
        except FutexlabError:
            read = self._ask(
                "apt-get", "indextargets", "--format=$(RELEASE)", "Identifier: Packages"
            )
            if not read:
                raise
            return [source.suite for source in self._sources if source.suite not in read]
        return []

    def names(self, prefix: str) -> list[str]:
        return self._ask("apt-cache", "pkgnames", prefix)

    def versions(self, package: str) -> list[str]:
        """Of all suites, the newest first."""
        rows = [line.split("|") for line in self._ask("apt-cache", "madison", package)]
        return [row[1].strip() for row in rows if row[0].strip() == package]

    def unpack(self, what: str, packages: Sequence[str], root: Path) -> list[str]:
        """Without their dependencies. Returns the names of the packages' files."""
        self._get(what, "download", *map(self._as_offered, packages))
        debs = sorted(self._folder.glob("*.deb"))
        for deb in debs:
            run_logged(f"unpacking {deb.name}", ["dpkg-deb", "-x", deb, root], self._log)
        return [deb.name for deb in debs]

    def _as_offered(self, package: str) -> str:
        """Libraries got a suffix when time_t grew to 64 bits."""
        renamed = f"{package}t64"
        is_renamed = package.startswith("lib") and not self.versions(package)
        return renamed if is_renamed and self.versions(renamed) else package

    def _get(self, what: str, *action: str) -> None:
        command = ["apt-get", *self._options, *action]
        run_logged(what, command, self._log, cwd=self._folder, env={**os.environ, "LC_ALL": "C"})

    def _ask(self, program: str, *question: str) -> list[str]:
        answer = subprocess.run(
            [program, *self._options, *question], capture_output=True, text=True
        )
        if answer.returncode:
            raise FutexlabError(f"{program} {question[0]} failed: {answer.stderr.strip()}")
        return answer.stdout.splitlines()


@contextmanager
def private_apt(
    sources: Sequence[Source], log: Path, arch: str | None = None
) -> Iterator[PrivateApt]:
    """By default its packages are for this machine's architecture."""
    with tempfile.TemporaryDirectory() as scratch:
        yield PrivateApt(Path(scratch), sources, arch, log)
