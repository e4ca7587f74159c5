"""Runs the linters that are named, as in ``lint.py python shell``, or all of them."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from futexlab.builder import packages
from futexlab.builder.cache import Cache
from futexlab.builder.image import needed_packages
from futexlab.builder.kernel import KernelBuild
from futexlab.builder.tree import KernelTree
from futexlab.catalogue import load_catalogue
from futexlab.errors import FutexlabError
from futexlab.support.choices import require_known

ROOT = Path(__file__).resolve().parent.parent


def run(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT).returncode == 0


def files_in(*folders: str) -> list[Path]:
    return sorted(path for name in folders for path in (ROOT / name).rglob("*") if path.is_file())


def c_files_in(folder: str) -> list[Path]:
    return [path for path in files_in(folder) if path.suffix in (".c", ".h")]


@contextmanager
def kernel() -> Iterator[tuple[KernelBuild, KernelTree]]:
    board = load_catalogue().boards["qemu-arm64"]
    packages.ensure(needed_packages(board))
    cache = Cache.default()
    with cache.locked():
        build = KernelBuild(cache, board)
        yield build, build.configured_tree()


def python() -> bool:
    tools = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"])
    passed = [run(sys.executable, "-m", *tool) for tool in tools]
    return all(passed)


def layers() -> bool:
    return run(Path(sys.executable).with_name("lint-imports"), "--no-logo")


def shell() -> bool:
    folders = ".ci", "buildroot-external", "images", "kernel-package", "playbooks", "scripts"
    candidates = files_in(*folders, "tests", "workloads")
    scripts = [path for path in candidates if re.match(rb"#!.*sh\n", path.read_bytes())]
    return run("shellcheck", *scripts)


def ansible() -> bool:
    """Its programs have to be on the path, and it refuses to run without a UTF-8 locale."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    command = ["ansible-lint", "--offline", "--strict", "--profile=production", "--project-dir=."]
    environment = os.environ | {"PATH": path, "LC_ALL": "C.UTF-8"}
    return subprocess.run(command, cwd=ROOT / "playbooks", env=environment).returncode == 0


def sparse() -> bool:
    """What sparse says about Linux's own headers is not ours to fix."""
    lines: list[str] = []
    with kernel() as (build, tree):
        build.make(tree, "C=2", "drivers/rtfutex/", on_line=lines.append)
    ours = [line for line in lines if re.match(r"\S*rtfutex\S*: (warning|error):", line)]
    sys.stdout.writelines(f"{line}\n" for line in ours)
    return not ours and any(re.match(r"\s*CHECK .*rtfutex", line) for line in lines)


def checkpatch() -> bool:
    with kernel() as (_, tree):
        script = tree.path / "scripts" / "checkpatch.pl"
    sources = [path.relative_to(ROOT) for path in c_files_in("drivers")]
    # futex(2) answers an unknown command with ENOSYS, and stubs of hooks ignore their arguments.
    ignored = "--ignore=ENOSYS,MACRO_ARG_UNUSED"
    options = "--no-tree", "--quiet", "--terse", "--no-summary", "--show-types", ignored
    return run("perl", script, *options, "--file", *sources)


def spdx() -> bool:
    wrong = [
        f"{path.relative_to(ROOT)}: its first line must name the licence {licence}\n"
        for folder, licence in (("drivers", "GPL-2.0"), ("workloads", "MIT"))
        for path in c_files_in(folder)
        if not re.match(rf".*SPDX-License-Identifier: .*{licence}", path.read_text())
    ]
    sys.stdout.writelines(wrong)
    return not wrong


def main(names: list[str]) -> None:
    every = python, layers, shell, ansible, spdx, sparse, checkpatch
    linters = {linter.__name__: linter for linter in every}
    require_known("linter", names, linters)
    failed = []
    for name in names or linters:
        print(f"== {name}", flush=True)
        if not linters[name]():
            failed.append(name)
    if failed:
        raise FutexlabError(f"these linters found problems: {', '.join(failed)}")


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except FutexlabError as error:
        sys.exit(f"Error: {error}")
