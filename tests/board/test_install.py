"""Installed outside the checkout, futexlab does the same job."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from futexlab.results.folder import RunFolder
from futexlab.support import assets

pytestmark = pytest.mark.install


def call(*command, cwd=None, status=0):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as it is now, committed to a repository of its own."""
    copy = tmp_path_factory.mktemp("repository")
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


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_gives_the_checkouts_results(way, repository, smoke_eval, tmp_path):
    source = f"git+{repository.as_uri()}"
    if way == "wheel":
        # By way of the source distribution, which must be complete too.
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, repository)
        (source,) = tmp_path.glob("*.whl")
    python = new_environment(tmp_path / "env")
    call(python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index", source)
    found = call(python, "-c", "from futexlab import assets; print(assets.root())", cwd=tmp_path)
    assert Path(found.strip()).is_relative_to(tmp_path)

    # It takes the playbooks to read an inventory.
    (tmp_path / "hosts").write_text("pi ansible_host=127.0.0.1 futexlab_board=raspberrypi4\n")
    rack = [python.with_name("futexlab"), "eval", "--target=rack", "--inventory=hosts"]
    assert "pi: it boots from the network" in call(*rack, cwd=tmp_path, status=1)

    choice = "--profile=smoke", "--experiments=lock-overhead", "--variants=pcp"
    call(python.with_name("futexlab"), "eval", *choice, cwd=tmp_path)
    installed = RunFolder.open(tmp_path / "results" / "latest")
    checkout = smoke_eval("lock-overhead", variants=("pcp",), seed=1)
    assert installed.manifest().checksums == checkout.manifest().checksums
    assert installed.summary_path.read_bytes() == checkout.summary_path.read_bytes()
    assert (tmp_path / "reports" / installed.name / "index.html").is_file()
