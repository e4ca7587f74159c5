"""A system that apt does not manage, made of a PATH with few programs."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from futexlab.builder import packages
from futexlab.builder.image import needed_packages
from futexlab.errors import FutexlabError
from futexlab.support import assets
from futexlab.support.files import write_if_changed
from tests.catalogue import CATALOGUE

THERE = ("sh", "make", "dirname", "cat", "gcc", "perl", "patch", "xz")
EMULATED = [name for name, board in CATALOGUE.boards.items() if board.qemu]


def script(path, body):
    write_if_changed(path, f"#!/bin/sh\n{body}\n".encode())


@pytest.fixture
def path(tmp_path):
    """Its Python has none of our dependencies, and ends the set-up where it would become slow."""
    folder = tmp_path / "bin"
    python = f'exec {Path(sys.executable).resolve()} -S "$@"'
    script(folder / "python3", f'[ "$2" != venv ] || {{ echo slow; exit 1; }}\n{python}')
    for name in THERE:
        (folder / name).symlink_to(shutil.which(name, path="/usr/bin:/bin"))
    return folder


@pytest.fixture
def make(tmp_path, path):
    checkout = tmp_path / "checkout"
    shutil.copytree(assets.root() / "scripts", checkout / "scripts")
    for name in ("Makefile", "futexlab"):
        (checkout / name).symlink_to(assets.root() / name)

    def run(*arguments):
        options = {"cwd": checkout, "env": {"PATH": str(path)}, "timeout": 60}
        return subprocess.run(["make", *arguments], capture_output=True, text=True, **options)

    return run


def named(message):
    return set(message.partition("missing: ")[2].partition(". ")[0].split(", "))


def test_make_eval_names_all_that_is_missing_before_anything_slow(make):
    result = make("eval")
    assert result.returncode and "slow" not in result.stdout
    assert named(result.stderr) == {
        *("aarch64-linux-gnu-gcc", "qemu-system-aarch64 or qemu-system-arm"),
        *("bc", "bison", "flex", "mmdebstrap", "apt-get", "dpkg-deb"),
    }
    assert "make docker-eval" in result.stderr


@pytest.mark.parametrize("target", EMULATED)
def test_the_command_names_the_same(make, path, monkeypatch, target):
    board = CATALOGUE.boards[target]
    early = named(make("eval", f"TARGET={target}").stderr)
    monkeypatch.setenv("PATH", str(path))
    with pytest.raises(FutexlabError, match="make docker-eval") as refusal:
        packages.ensure([*needed_packages(board), board.architecture.qemu_package])
    assert named(str(refusal.value)) == early


@pytest.mark.parametrize("goal", [("eval", "TARGET=host"), ("eval", "TARGET=rack"), ("venv",)])
def test_what_needs_none_of_them_goes_on(make, goal):
    assert "slow" in make(*goal).stdout


def test_apt_among_another_systems_packages_installs_nothing(make, path, monkeypatch):
    script(path / "dpkg-query", "exit 1")
    script(path / "apt-get", "exit 0")
    assert "flex" in named(make("eval").stderr)
    monkeypatch.setenv("PATH", str(path))
    packages.ensure(packages.NATIVE)
    with pytest.raises(FutexlabError, match=r"missing: flex\."):
        packages.ensure(["flex", "make"])


def test_without_python_that_is_named(make, path, tmp_path):
    setup = tmp_path / "checkout/scripts/setup.sh"
    setup.write_text(setup.read_text().replace("/usr/bin/python3", str(path / "python3")))
    (path / "python3").unlink()
    said = make("eval").stderr
    assert "python3 is missing" in said and "make docker-eval" in said
