"""A test that boots an emulator or builds Linux cannot slip into ``make quick``."""

import os
import re
import subprocess
import sys

from futexlab.support import assets

TESTS = """
import subprocess, pytest

@pytest.fixture(scope="module")
def booted():
    subprocess.run("qemu-system-arm --version", shell=True)

@pytest.fixture
def board():
    pass

def test_boots():
    subprocess.run(["qemu-system-aarch64", "--version"])

def test_boots_in_a_fixture(booted):
    pass

def test_builds_linux():
    subprocess.run(["make", "Image"], cwd="linux")

def test_builds_something_else():
    subprocess.run(["make", "--version"], check=True)

@pytest.mark.board
def test_marked():
    subprocess.run(["make", "--version"], cwd="linux", check=True)

def test_marked_by_its_fixture(board):
    subprocess.run(["make", "--version"], cwd="linux", check=True)
"""


def test_an_unmarked_test_fails_and_is_told_why(tmp_path):
    (tmp_path / "test_them.py").write_text(TESTS)
    (tmp_path / "linux" / "scripts").mkdir(parents=True)
    (tmp_path / "linux" / "scripts" / "Kbuild.include").touch()
    # This test has stand-ins of its own.
    path = os.environ["PATH"].partition(os.pathsep)[2]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "tests.markers"],
        cwd=tmp_path,
        env=os.environ | {"PATH": path, "PYTHONPATH": str(assets.root()), "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1, done.stdout + done.stderr
    assert re.findall(r"of (\w+) _+\nit needs the marker `board`.*ran: (.*)", done.stdout) == [
        ("test_boots", "qemu-system-aarch64 --version"),
        ("test_boots_in_a_fixture", "qemu-system-arm --version"),
        ("test_builds_linux", "make Image"),
    ]
    assert "6 passed" in done.stdout and "3 errors" in done.stdout
