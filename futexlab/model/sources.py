"""The files that kernels, programs and images are built from."""

from __future__ import annotations

from dataclasses import dataclass, field

from futexlab.support import assets
from futexlab.support.files import Files, key_of, read_files

BOARDS = "images/boards/"
ADDITIONS = "additions"
"""Under this name, an image's versions have the key of the additions that were built in."""


@dataclass(frozen=True)
class Sources:
    """Ours, and what the user's folder adds to them."""

    additions: Files = field(default_factory=dict)

    def below(self, folder: str, prefix: str | None = None) -> dict[str, bytes]:
        """By path, with ``prefix`` in the place of ``folder``. Both end in a slash."""
        files = read_files(assets.root() / folder) | {
            name.removeprefix(folder): data
            for name, data in self.additions.items()
            if name.startswith(folder)
        }
        return {(folder if prefix is None else prefix) + name: data for name, data in files.items()}

    def file(self, name: str) -> bytes | None:
        ours = assets.root() / name
        return self.additions.get(name, ours.read_bytes() if ours.is_file() else None)

    @property
    def versions(self) -> dict[str, str]:
        """What an image's manifest says of them. Only these folders end up in its programs."""
        built = {n: d for n, d in self.additions.items() if n.startswith(("drivers", "workloads"))}
        return {ADDITIONS: key_of(built)} if built else {}


OURS = Sources()
