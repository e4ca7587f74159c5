"""Installs the working tree with pip, as a user would."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from futexlab.support import assets


def call(*command, cwd=None, status=0, path=None):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment |= {"PATH": f"{path}:{environment['PATH']}"} if path else {}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def repository(copy):
    """The working tree as it is now, committed to a repository of its own."""
    copy.mkdir()
    unwanted = shutil.ignore_patterns(".git", ".venv", ".*_cache", ".hypothesis", "__pycache__")
    for entry in assets.root().iterdir():
        if entry.name in ("results", "reports") or unwanted(None, [entry.name]):
            continue
        if entry.is_dir():
            shutil.copytree(entry, copy / entry.name, ignore=unwanted)
        else:
            shutil.copy(entry, copy)
    identity = "-c", "user.name=test", "-c", "user.email=test@localhost"
    for words in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        call("git", *words, cwd=copy)
    return copy


def new_environment(folder):
    """It borrows the dependencies from ours, so that the test needs no network."""
    venv.create(folder)
    (site,) = folder.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin" / "python"


def install(folder, way="wheel"):
    """Returns the command."""
    tree = repository(folder / "repository")
    source = f"git+{tree.as_uri()}"
    if way == "wheel":
        # By way of the source distribution, which must be complete too.
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, tree)
        (source,) = folder.glob("*.whl")
    python = new_environment(folder / "env")
    call(python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index", source)
    shutil.rmtree(tree)
    where = "from futexlab.support import assets; print(assets.root())"
    assert Path(call(python, "-c", where, cwd=folder).strip()).is_relative_to(folder)
    return python.with_name("futexlab")
