"""The commits between two ends, and ``git bisect`` among them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Literal

from futexlab.builder.git import Clone, Repository
from futexlab.builder.source import series_in
from futexlab.errors import FutexlabError

Mark = Literal["good", "bad", "skip"]
# Git's for "only skipped commits are left" and "the merge base is bad" are answers too.
_ANSWERS = (0, 2, 3)


def short(commit: str) -> str:
    return commit[:12]


class History:
    """All that git writes goes into ``clone``. Nothing is checked out there."""

    def __init__(self, repository: Repository, clone: Clone, good: str, bad: str) -> None:
        self._repository, self._git = repository, clone
        if good == bad:
            raise FutexlabError(f"GOOD and BAD are the same commit, {short(good)}")
        self._bases = self._git.run("merge-base", "--all", good, bad, statuses=(0, 1)).split()
        if not self._bases:
            cut = " It is a shallow clone: `git fetch --unshallow` gets what lies between them."
            raise FutexlabError(
                f"{short(good)} and {short(bad)} have no common history in {repository.path}."
                + cut * repository.is_shallow
            )
        self.swapped = self._bases == [bad]
        """Whether BAD is the older. The search then runs from it to GOOD."""
        self.good, self.bad = (bad, good) if self.swapped else (good, bad)
        self.commits = self._list("--topo-order", "--reverse", self.bad, f"^{self.good}")
        """Those that may have brought the change, the oldest first."""
        self._marks: dict[str, Mark] = {self.good: "good", self.bad: "bad"}

    def linux_series(self) -> set[str]:
        """Of every commit that may get built. A branch can be older than either end."""
        commits = self._list("--boundary", self.bad, f"^{self.good}")
        asked = "".join(f"{c.lstrip('-')}:Makefile\n" for c in (self.good, *commits))
        answers = self._git.run("cat-file", "--batch-check", given=asked).splitlines()
        found = set()
        for blob in {words[0] for words in map(str.split, answers) if words[1] == "blob"}:
            makefile = self._git.run("cat-file", "blob", blob)
            # Such a commit is skipped when its turn comes.
            with suppress(FutexlabError):
                found.add(series_in(makefile, blob))
        return found

    def named(self, revisions: Iterable[str]) -> list[str]:
        """The commits between the ends that these name, each a commit or a range ``A..B``."""
        found = set()
        for revision in revisions:
            ends = [self._repository.resolve(end) for end in revision.split("..", 1)]
            found.update(self._list(ends[1], f"^{ends[0]}") if ends[1:] else ends)
        return [commit for commit in self.commits if commit in found and commit != self.bad]

    def start(self, skipped: Sequence[str]) -> None:
        self._git.run("update-ref", "--no-deref", "HEAD", self.bad)
        self._git.run("bisect", "start", "--no-checkout", self.bad, self.good, statuses=_ANSWERS)
        if skipped:
            self.mark("skip", *skipped)

    def next(self) -> str | None:
        """The commit that git wants tried. Once it has its answer, it names no new one."""
        commit = self._git.run("rev-parse", "BISECT_HEAD").strip()
        return None if commit in self._marks else commit

    def mark(self, mark: Mark, *commits: str) -> None:
        self._marks |= dict.fromkeys(commits, mark)
        self._git.run("bisect", mark, *commits, statuses=_ANSWERS)

    def is_fork(self, commit: str) -> bool:
        """Whether the ends' branches part at it. Git tries such a commit first."""
        return commit in self._bases

    def candidates(self) -> list[str]:
        """Those that may still be the first bad commit, the oldest first."""
        goods = [f"^{commit}" for commit, mark in self._marks.items() if mark == "good"]
        return self._list("--topo-order", "--reverse", "refs/bisect/bad", *goods)

    def parents(self, commit: str) -> list[str]:
        return self._git.run("rev-parse", f"{commit}^@").split()

    def last_good(self) -> str:
        """The latest that was found good."""
        return [commit for commit, mark in self._marks.items() if mark == "good"][-1]

    def subjects(self, commits: Iterable[str]) -> dict[str, str]:
        asked = "".join(f"{commit}\n" for commit in commits)
        text = self._git.run("log", "-z", "--no-walk", "--stdin", "--format=%H %s", given=asked)
        lines = os.fsencode(text).decode(errors="replace").split("\0")[:-1]
        return {commit: subject for commit, _, subject in (x.partition(" ") for x in lines)}

    def _list(self, *arguments: str) -> list[str]:
        return self._git.run("rev-list", *arguments).split()
