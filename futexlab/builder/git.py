"""A user's git repository, which is only read, and clones of ours that borrow its objects."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from futexlab.errors import FutexlabError
from futexlab.support.files import remove_whole
from futexlab.support.processes import build_environment

PACKAGES = ("git",)
# Git would else refresh the index, or fetch what a partial clone lacks.
_READ_ONLY = {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
# The user's configuration says whose repositories may be opened.
_FINDS_CONFIGURATION = ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "SUDO_UID")
_UNCONFIGURED = {
    "HOME": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_COMMITTER_NAME": "futexlab",
    "GIT_COMMITTER_EMAIL": "futexlab@localhost",
}


class GitError(FutexlabError):
    """Never the fault of what a commit holds."""


class Entry(NamedTuple):
    """A file of a commit."""

    mode: str
    blob: str


def _git(
    folder: Path,
    arguments: Sequence[str],
    environment: Mapping[str, str],
    given: str = "",
    statuses: Collection[int] = (0,),
) -> str:
    if not shutil.which("git"):
        raise GitError("git is not installed")
    answer = subprocess.run(
        ["setpriv", "--pdeathsig", "TERM", "--", "git", "-C", folder, *arguments],
        input=os.fsencode(given),
        capture_output=True,
        env=build_environment(**environment),
    )
    if answer.returncode not in statuses:
        said = (answer.stderr or answer.stdout).decode(errors="replace").strip().splitlines()
        name = next(word for word in arguments if not word.startswith("-"))
        raise GitError("\n  ".join([f"git {name} failed in {folder}:", *said[:10]]))
    return os.fsdecode(answer.stdout)


class Repository:
    """It may be bare, shallow or a linked work tree."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().resolve()
        if not self.path.is_dir():
            raise GitError(f"{path} is not a git repository: there is no such folder")
        if self._ask("rev-parse", "--show-prefix").strip():
            raise GitError(f"{path} is not a git repository, but a folder inside one")
        common = self._ask("rev-parse", "--git-common-dir").removesuffix("\n")
        self.store = (self.path / common).resolve()
        """The folder that all its work trees share."""

    def resolve(self, revision: str) -> str:
        """The full name of a commit."""
        found = revision
        # In two steps, since ":/words" would take the suffix for more words.
        for suffix in ("", "^{commit}"):
            query = "rev-parse", "--verify", "--quiet", "--end-of-options", found + suffix
            found = self._ask(*query, statuses=(0, 1, 128)).strip()
            if not found.isalnum():
                cut = " It is a shallow clone: `git fetch --unshallow` gets the rest."
                raise GitError(f"{self.path} has no commit {revision!r}.{cut * self.is_shallow}")
        return found

    @property
    def is_shallow(self) -> bool:
        return (self.store / "shallow").is_file()

    def is_dirty(self) -> bool:
        """Whether a tracked file differs from the commit that is checked out."""
        return bool(self._ask("status", "--porcelain", "--untracked-files=no"))

    def tree_of(self, commit: str) -> str:
        return self._read("rev-parse", "--verify", f"{commit}^{{tree}}").strip()

    def files(self, commit: str, *, below: bool = True) -> dict[str, Entry]:
        """Without ``below``, only those at the top. Submodules are left out."""
        found = {}
        listing = self._read("ls-tree", "-z", "--full-tree", *["-r"] * below, commit)
        for line in listing.split("\0")[:-1]:
            details, _, name = line.partition("\t")
            mode, kind, blob = details.split()
            if kind == "blob":
                found[name] = Entry(mode, blob)
        return found

    def text(self, blob: str) -> str:
        with self.needing_files():
            return self._read("cat-file", "blob", blob)

    @contextmanager
    def needing_files(self) -> Iterator[None]:
        """Says why they are missing, if it is a partial clone."""
        try:
            yield
        except GitError as error:
            if not any(self.store.glob("objects/pack/*.promisor")):
                raise
            raise GitError(
                f"{error}\n{self.path} is a partial clone, and futexlab fetches nothing into it. "
                "Use a clone that was made without --filter."
            ) from error

    def clone(self, folder: Path) -> Clone:
        """A bare one without branches, in the place of whatever is in ``folder``."""
        remove_whole(folder)
        folder.mkdir(parents=True)
        hashes = self._ask("rev-parse", "--show-object-format").strip()
        _git(folder, ["init", "--bare", "--template=", f"--object-format={hashes}"], _UNCONFIGURED)
        (folder / "objects/info/alternates").write_bytes(bytes(self.store / "objects") + b"\n")
        if self.is_shallow:
            shutil.copyfile(self.store / "shallow", folder / "shallow")
        return Clone(folder.absolute())

    def _read(self, *arguments: str) -> str:
        """As a clone sees it, which has no replacements."""
        return self._ask("--no-replace-objects", *arguments)

    def _ask(self, *arguments: str, statuses: Collection[int] = (0,)) -> str:
        kept = {name: os.environ[name] for name in _FINDS_CONFIGURATION if name in os.environ}
        # A file system monitor is a hook, or a daemon that stays.
        quiet = {"COUNT": "1", "KEY_0": "core.fsmonitor", "VALUE_0": "false"}
        kept |= {f"GIT_CONFIG_{name}": value for name, value in quiet.items()}
        return _git(self.path, arguments, kept | _READ_ONLY, statuses=statuses)


class Clone:
    """No configuration and no hook of the user's has a say in it."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def run(self, *arguments: str, given: str = "", statuses: Collection[int] = (0,)) -> str:
        environment = _UNCONFIGURED | {"GIT_DIR": str(self.path)}
        return _git(self.path, arguments, environment, given, statuses)

    def check_out(self, commit: str, names: Sequence[str], tree: Path) -> None:
        """Write these files of the commit, and look at no other in ``tree``."""
        self.run("read-tree", commit)
        listing = "".join(f"{name}\0" for name in names)
        places = {"GIT_DIR": str(self.path), "GIT_WORK_TREE": str(tree.absolute())}
        _git(tree, ["checkout-index", "--force", "-z", "--stdin"], _UNCONFIGURED | places, listing)
