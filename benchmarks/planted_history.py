"""A git repository of 32 commits on Debian's Linux, with one slowdown and one broken build."""

from __future__ import annotations

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from futexlab.builder.cache import Cache
from futexlab.builder.packaged_source import packaged_source
from futexlab.builder.source import Tarball
from futexlab.model.platforms import DEFAULT_SERIES
from futexlab.support.files import key_of
from futexlab.support.processes import build_environment
from futexlab.support.progress import step

SERIES = "stock-paths / linux / wake-nobody / alone"
COMMITS = 32
BROKEN = 15
"""The middle one, which git tries first. The next commit mends it."""
SLOW = 21
_WAKE = "kernel/futex/waitwake.c"
_IN_WAKE = "\tif ((flags & FLAGS_STRICT) && !nr_wake)\n"
# A wake without a waiter has about 375 instructions.
_SLOWDOWN = '\tasm volatile(".rept 19; nop; .endr");\n'
_TYPO = "\nint planted_typo(void) { return undeclared; }\n"
# Each other commit adds work to the boot, which moves code, and the ticks against the jobs.
_FILES = ("kernel/sys.c", "kernel/futex/core.c", "mm/util.c", "fs/open.c", "kernel/time/time.c")
_BOOT_WORK = """
static int __init planted_work_{number}(void)
{{
	for (volatile int i = 0; i < {rounds}; i++)
		;
	return 0;
}}
late_initcall(planted_work_{number});
"""
_RECIPE = COMMITS, BROKEN, SLOW, _SLOWDOWN, _TYPO, _FILES, _BOOT_WORK


@dataclass(frozen=True)
class History:
    path: Path
    commits: list[str]
    """The oldest first."""


def planted_history(cache: Cache) -> History:
    """It stays in the cache, so that its work tree there is built only once."""
    with cache.locked():
        tarball = Tarball(cache, packaged_source(cache, DEFAULT_SERIES.name).tarball)
        key = key_of(tarball.identity, repr(_RECIPE))
        path = cache.product("histories", key, lambda folder: _make(folder, tarball.path))
    return History(path, _git(path, "rev-list", "--reverse", "main").split())


def _make(folder: Path, tarball: Path) -> None:
    with step(f"Making {COMMITS} commits"), tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch)
        subprocess.run(["tar", "--strip-components=1", "-xf", tarball, "-C", tree], check=True)
        _git(folder, "init", "--bare", "--initial-branch=main")
        git = folder, f"--work-tree={tree}"
        # Into one pack, and not 90,000 files.
        _git(*git, "-c", "core.bigFileThreshold=1", "-c", "core.compression=1", "add", "-f", "-A")
        _git(*git, "commit", "--quiet", "--message=Import Debian's Linux")
        for number in range(1, COMMITS):
            subject, name, text = _change(number, tree)
            (tree / name).write_text(text)
            _git(*git, "commit", "--quiet", f"--message={subject}", name)


def _change(number: int, tree: Path) -> tuple[str, str, str]:
    """The commit's subject, the file that it changes, and that file's new text."""
    wake = (tree / _WAKE).read_text()
    if number == BROKEN:
        return "futex: Add a function that does not compile", _WAKE, wake + _TYPO
    if number == BROKEN + 1:
        return "futex: Mend the build", _WAKE, wake.removesuffix(_TYPO)
    if number == SLOW:
        assert wake.count(_IN_WAKE) == 1
        return "futex: Dawdle in futex_wake()", _WAKE, wake.replace(_IN_WAKE, _SLOWDOWN + _IN_WAKE)
    name = _FILES[number % len(_FILES)]
    work = _BOOT_WORK.format(number=number, rounds=10_007 * number)
    return f"{name}: Add boot work {number}", name, (tree / name).read_text() + work


def _git(folder: Path, *arguments: str) -> str:
    person = {"NAME": "futexlab", "EMAIL": "futexlab@localhost", "DATE": "2025-01-01T00:00:00Z"}
    who = {f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in person.items()}
    environment = build_environment(HOME=str(folder), GIT_CONFIG_NOSYSTEM="1", **who)
    command = ["git", f"--git-dir={folder}", "-c", "gc.auto=0", *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)
