"""The pytest plugin that gives the markers ``board`` and ``exhaustive`` their meaning.

A test without ``board`` finds stand-ins for the emulators and for make at the front of its PATH.
So its subprocesses are stopped too, and it fails even if it expected an error.
"""

import os
import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

STAND_INS = pytest.StashKey[Path]()
REFUSED = "refused"


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="also run the exhaustive tests")


def pytest_configure(config):
    folder = config.stash[STAND_INS] = Path(tempfile.mkdtemp(prefix="futexlab-stand-ins-"))
    config.add_cleanup(lambda: shutil.rmtree(folder))
    refuse = f'echo "${{0##*/}} $*" | tee -a {shlex.quote(str(folder / REFUSED))} >&2; exit 1'
    outside_linux = f'[ -e scripts/Kbuild.include ] || exec {shutil.which("make")} "$@"'
    scripts = dict.fromkeys(("qemu-system-aarch64", "qemu-system-arm"), refuse)
    for name, script in (scripts | {"make": f"{outside_linux}\n{refuse}"}).items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("exhaustive"):
        config.hook.pytest_deselected(items=[i for i in items if "exhaustive" in i.keywords])
        items[:] = [item for item in items if "exhaustive" not in item.keywords]
    for item in items:
        if "board" in getattr(item, "fixturenames", ()):
            item.add_marker(pytest.mark.board)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Unlike a fixture, this also surrounds the fixtures of wider scope."""
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("board"):
            patch.setenv("PATH", str(item.config.stash[STAND_INS]), prepend=os.pathsep)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    yield
    refused = item.config.stash[STAND_INS] / REFUSED
    if refused.exists():
        calls = refused.read_text()
        refused.unlink()
        pytest.fail(f"it needs the marker `board`, since it ran: {calls}", pytrace=False)
