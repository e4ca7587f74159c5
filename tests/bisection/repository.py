"""A real git repository of a few files, which passes for Linux."""

import json
import os
import subprocess
from pathlib import Path

ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_{what}": "t" for role in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
}


def git(folder, *arguments):
    command = ["git", "-C", folder, *arguments]
    return subprocess.check_output(command, env=ENVIRONMENT, text=True).strip()


def makefile(series):
    return "VERSION = {}\nPATCHLEVEL = {}\n".format(*series.split("."))


def fingerprint(folder):
    """Changes with any file or folder below, also if only a time does."""
    statuses = {path: path.lstat() for path in (folder, *Path(folder).rglob("*"))}
    return {path: (s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in statuses.items()}


class Linux:
    def __init__(self, path):
        self.path, self.commits = path, []
        path.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")
        self.write("Kconfig", "")
        self.write("Makefile", makefile("6.12"))
        self.commit()

    def git(self, *arguments):
        return git(self.path, *arguments)

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(text)

    def commit(self, subject=None, **traits):
        """Each of ``traits`` is a file, which says what the kernel does. ``None`` removes it."""
        for name, value in traits.items():
            if value is None:
                (self.path / "traits" / name).unlink()
            else:
                self.write(f"traits/{name}", json.dumps(value))
        self.write(f"kernel/{len(self.commits)}.c", "")
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", subject or f"Change {len(self.commits)}")
        return self._note()

    def merge(self, branch, **traits):
        self.git("merge", "--quiet", "--no-ff", "--no-commit", branch)
        return self.commit(f"Merge {branch}", **traits)

    def line(self, count, changes):
        """Up to ``count`` commits in all. ``changes`` has the traits of some, by their numbers."""
        while len(self.commits) < count:
            self.commit(**changes.get(len(self.commits), {}))
        return self.commits

    def _note(self):
        self.commits.append(self.git("rev-parse", "HEAD"))
        return self.commits[-1]
