"""Installing packages and the Makefile, with stand-ins for apt and the command."""

import os
import shutil
import subprocess

import pytest

from futexlab.builder import packages
from futexlab.errors import FutexlabError
from futexlab.support import assets
from futexlab.support.files import write_if_changed


def script(path, body):
    write_if_changed(path, f"#!/bin/sh\n{body}\n".encode())


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """A machine that has make, and whose user is not root."""
    script(
        tmp_path / "dpkg-query",
        "echo installed dpkg 1; echo installed make 4.3; echo config-files flex 2.6",
    )
    script(tmp_path / "sudo", 'echo "as root:" >&2; exec "$@"')
    script(tmp_path / "apt-get", 'echo "apt got $*" >&2')
    (tmp_path / "env").symlink_to(shutil.which("env"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("FUTEXLAB_NO_INSTALL", raising=False)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    return tmp_path


def test_missing_packages_are_announced_and_then_installed_with_sudo(tools, capfd):
    packages.ensure(["make", "flex", "bc"])
    said = capfd.readouterr().err
    assert said.startswith("These Debian packages are missing and will now be installed: bc flex\n")
    assert "as root:\napt got -q install --yes --no-install-recommends bc flex\n" in said


def test_nothing_is_run_when_nothing_is_missing(tools, capfd):
    packages.ensure(["make"])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("obstacle", ["no sudo", "refused", "forbidden"])
def test_who_cannot_install_is_told_the_command(tools, monkeypatch, obstacle):
    if obstacle == "no sudo":
        (tools / "sudo").unlink()
    elif obstacle == "refused":
        script(tools / "sudo", "exit 1")
    else:
        monkeypatch.setenv("FUTEXLAB_NO_INSTALL", "1")
    with pytest.raises(FutexlabError, match="apt-get install --no-install-recommends bc"):
        packages.ensure(["bc"])


@pytest.fixture
def make(tmp_path):
    shutil.copy(assets.root() / "Makefile", tmp_path)
    script(tmp_path / "scripts/setup.sh", "")
    script(tmp_path / ".venv/bin/futexlab", r"""printf '%s\n' "$@" """)

    def run(*arguments):
        environment = {"PATH": os.environ["PATH"]}
        output = subprocess.check_output(["make", *arguments], cwd=tmp_path, env=environment)
        return output.decode().splitlines()

    return run


def test_make_passes_on_what_was_set(make):
    assert make("eval") == ["eval"]
    assert make("eval", "TARGET=host", "VARIANTS=a b", "SEED=0", "SET=a.b=1,2 c.d=*") == [
        "eval",
        "--target=host",
        "--variants=a b",
        "--seed=0",
        "--set=a.b=1,2",
        "--set=c.d=*",
    ]


def test_make_passes_on_flags(make):
    assert make("eval", "TRACE=0", "SHARE=1") == ["eval", "--share"]
    assert make("eval", "TRACE=1", "SHARE=0") == ["eval", "--trace"]
    with pytest.raises(subprocess.CalledProcessError):
        make("eval", "SHARE=yes")


def test_make_values_stay_text(make, tmp_path):
    text = """a b;'"#$(shell touch made)`touch made`$HOME\\"""
    assert make("eval", f"KERNEL_SRC={text}") == ["eval", f"--kernel-src={text}"]
    assert not (tmp_path / "made").exists()


def test_make_alone_gives_the_help(make):
    assert make() == make("help")
    assert make()[0].startswith("make eval")


@pytest.mark.parametrize("target", ["quick", "test", "test-all"])
@pytest.mark.parametrize("failing", ["lint.py", "not board"])
def test_a_failed_linter_or_test_fails_the_target(make, tmp_path, target, failing):
    shutil.copy(assets.root() / "scripts/quick.sh", tmp_path / "scripts")
    python = tmp_path / ".venv/bin/python"
    script(python, 'echo "$*"')
    tests = [line for line in make("-s", target) if "pytest" in line]
    assert len(tests) == (1 if target == "quick" else 3)
    assert {"--exhaustive" in line for line in tests} == {target == "test-all"}

    script(python, f'case "$*" in *"{failing}"*) exit 1 ;; esac')
    with pytest.raises(subprocess.CalledProcessError):
        make(target)
