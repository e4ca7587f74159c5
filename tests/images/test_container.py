"""What `make docker-eval` and `make docker-shell` ask of an engine, which is a mock here."""

import platform
import shutil
import subprocess

import pytest

from futexlab.builder import lttng, packages
from futexlab.builder.buildroot import PREREQUISITES
from futexlab.builder.image import needed_packages
from futexlab.support import assets
from tests.catalogue import CATALOGUE

ENGINE = """#!/bin/sh
case $1 in
--version) echo "$VERSION" ;;
info) echo "$SECURITY" ;;
*) printf '%s\\n' "$@" >"$HOME/$1"; printenv >"$HOME/environment"; [ "$1" != "$FAILS" ] ;;
esac
"""


@pytest.fixture
def make(tmp_path):
    """Returns make's result, and the arguments of the engine's `run` as one line."""
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("dirname", "grep", "head", "make", "printenv", "realpath", "sh", "uname"):
        (tools / name).symlink_to(shutil.which(name))

    def run(*arguments, engine="docker", uid=1234, **environment):
        for name, text in {engine: ENGINE, "id": f"#!/bin/sh\necho {uid}\n"}.items():
            (tools / name).write_text(text)
            (tools / name).chmod(0o755)
        environment = {"PATH": str(tools), "HOME": tmp_path, "VERSION": engine} | environment
        result = subprocess.run(
            ["make", *arguments], cwd=assets.root(), env=environment, capture_output=True, text=True
        )
        ran = tmp_path / "run"
        return result, "|".join(ran.read_text().splitlines()) if ran.exists() else None

    return run


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_it_runs_unprivileged_as_the_caller_with_a_cache_volume(make, tmp_path, engine):
    result, ran = make("docker-eval", engine=engine)
    assert result.returncode == 0, result.stderr
    assert "UID=1234" in (tmp_path / "build").read_text()
    assert ran.endswith("|--volume|futexlab-cache-1234:/cache|futexlab:user-1234|make|eval")
    for part in ("--user|1234:1234", "--cap-drop|ALL", f"--volume|{assets.root()}:/work"):
        assert f"|{part}|" in ran
    assert "--privileged" not in ran
    assert ("--userns|keep-id" in ran) == (engine == "podman")


def test_the_engine_takes_further_arguments(make):
    _, ran = make("docker-shell", "ENGINE_ARGS=--publish 127.0.0.1:8888:8888")
    assert "|--publish|127.0.0.1:8888:8888|" in ran


def test_rootless_dockers_root_is_the_caller(make):
    _, ran = make("docker-shell", SECURITY="[name=seccomp name=rootless]")
    assert "|--user|0:0|" in ran
    assert ran.endswith("|bash")


def test_variables_arrive_as_text_and_paths_are_mounted(make, tmp_path):
    (tmp_path / "my linux.tar").touch()
    _, ran = make("docker-eval", "SET=a.b=$(x) c.d=*;'", "KERNEL_SRC=~/my linux.tar")
    assert "|--env|SET=a.b=$(x) c.d=*;'|" in ran
    assert "|--env|KERNEL_SRC=/mnt/KERNEL_SRC/my linux.tar|" in ran
    assert f"|--volume|{tmp_path}/my linux.tar:/mnt/KERNEL_SRC/my linux.tar:ro|" in ran
    assert "TARGET" not in ran


def test_labgrid_takes_the_container_for_the_caller(make, tmp_path):
    (tmp_path / "env.yml").touch()
    given = {"LG_COORDINATOR": "127.0.0.1:1", "LG_TOKEN": "SECRET", "LG_OF_MY_OWN": "a b"}
    _, ran = make("docker-eval", LG_ENV=tmp_path / "env.yml", LOGNAME="ann", **given)
    engines = (tmp_path / "environment").read_text().splitlines()
    for name, value in (given | {"LG_USERNAME": "ann", "LG_HOSTNAME": platform.node()}).items():
        assert f"|--env|{name}|" in ran and f"{name}={value}" in engines
    assert "SECRET" not in ran
    assert "|--env|LG_ENV=/mnt/LG_ENV/env.yml|" in ran
    assert f"|--volume|{tmp_path}/env.yml:/mnt/LG_ENV/env.yml:ro|" in ran
    assert "|--env|LG_ENV=/work/Makefile|" in make("docker-eval", LG_ENV="Makefile")[1]


def test_the_junit_file_is_written_in_the_checkout(make):
    for given in ("build/a b.xml", assets.root() / "build/a b.xml"):
        assert "|--env|JUNIT=/work/build/a b.xml|" in make("docker-eval", f"JUNIT={given}")[1]


def test_a_container_that_does_not_start_leaves_no_old_outcome(make, tmp_path):
    (tmp_path / "old.xml").write_text("<testsuites/>")
    assert make("docker-eval", "JUNIT=~/old.xml", engine="neither")[0].returncode
    assert (tmp_path / "old.xml").read_text() == ""


@pytest.mark.parametrize(
    ("arguments", "keywords", "complaint"),
    [
        ((), {"engine": "neither"}, "needs Docker or Podman"),
        (("ENGINE=podman",), {}, "ENGINE is podman, which is not installed"),
        (("IMAGE=absent",), {}, "IMAGE is absent, which does not exist"),
        (("JUNIT=../out.xml",), {}, "the container writes only to the checkout"),
        ((), {"LG_ENV": "absent"}, "LG_ENV is absent, which does not exist"),
        ((), {"FAILS": "build"}, "Error 1"),
    ],
)
def test_nothing_runs_after_an_error(make, arguments, keywords, complaint):
    result, ran = make("docker-eval", *arguments, **keywords)
    assert result.returncode and complaint in result.stderr
    assert ran is None


def test_the_container_has_what_futexlab_would_install():
    needed = {*PREREQUISITES, *packages.SSH, *packages.U_BOOT, "mtools"}
    needed.update(lttng.HOST_PACKAGES)
    needed.update(board.architecture.qemu_package for board in CATALOGUE.boards.values())
    needed.update(*(needed_packages(board) for board in CATALOGUE.boards.values()))
    assert needed - installed() == set()


def test_the_container_has_the_usual_tools_for_consoles_and_power():
    assert {"picocom", "uhubctl", "labgrid", "microcom"} - installed() == set()


def installed():
    lines = (assets.root() / "Dockerfile").read_text().splitlines()
    return {word for line in lines if not line.startswith("#") for word in line.split()}
