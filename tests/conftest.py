"""Fixtures for tests that run on a board. Using one of them marks a test as ``board``."""

import functools
import gc
import shutil
import subprocess
from pathlib import Path
from unittest import mock

import pytest

from futexlab.builder.cache import Cache
from futexlab.model.plan import Plan, Task
from futexlab.model.request import Request
from futexlab.results.normalise import normalise
from futexlab.run.measure import measure
from futexlab.run.oneoff import run_plans
from futexlab.support import assets
from futexlab.targets import open_target
from futexlab.targets.qemu import QemuTarget
from tests.catalogue import CATALOGUE

# `make test` builds one kernel, which the first two share.
WITHOUT_A_FURTHER_KERNEL = ("qemu-arm64", "qemu-cortex-a76", "host")


def pytest_collection_finish():
    """Or the garbage collector would keep searching all that the tests have imported."""
    gc.freeze()


@pytest.fixture(scope="session")
def board(pytestconfig):
    """``board("qemu-armv7", "debug")`` is that target with those flavours, ready to boot."""

    @functools.cache
    def prepared(name="qemu-arm64", *flavours):
        if not pytestconfig.getoption("exhaustive"):
            assert name in WITHOUT_A_FURTHER_KERNEL and not flavours, "mark this test `exhaustive`"
        target = open_target(CATALOGUE, name, flavours=flavours)
        target.prepare()
        return target

    return prepared


@pytest.fixture(scope="session")
def run_program(board):
    """``run_program("fl-x", "--flag")`` boots, and returns a ``BootResult``.

    Further keywords are those of ``Plan``, such as ``parallel`` and ``time_shift``.
    """

    def run(*argv, target="qemu-arm64", seconds=2, **plan):
        return run_plans(board(target), {argv[0]: Plan((Task(argv, seconds),), **plan)})[argv[0]]

    return run


@pytest.fixture(scope="session")
def lockstep(tmp_path_factory):
    """A context in which the host's timing cannot change the course of a boot: see lockstep.c."""
    library = tmp_path_factory.mktemp("lockstep") / "lockstep.so"
    source = Path(__file__).with_name("lockstep.c")
    subprocess.run(["gcc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
    plain = QemuTarget.launch_command

    def launch_command(self, plan, *paths):
        command = plain(self, plan, *paths)
        # Side by side, the plugin skips idle time in place of the main loop.
        needed = not (plan.parallel or plan.outside_io or plan.side_by_side)
        return ["env", f"LD_PRELOAD={library}", *command] if needed else command

    return mock.patch.object(QemuTarget, "launch_command", launch_command)


@pytest.fixture(scope="session")
def smoke_eval(board, lockstep, tmp_path_factory):
    """``smoke_eval("lock-overhead")`` is the ``RunFolder`` of a complete, normalised run.

    Without names it has every experiment. Further keywords are those of ``Request``, with
    tuples for lists. Tests that ask for the same run share it, and must not change it.
    """

    @functools.cache
    def run(*experiments, target="qemu-arm64", profile="smoke", **request):
        results = tmp_path_factory.mktemp("results")
        asked = Request(profile, experiments, **request)
        with lockstep:
            done = measure(asked, board(target), results, CATALOGUE)
        assert done.manifest.complete, done.manifest.errors
        normalise(done.folder.path)
        return done.folder

    return run


def _products():
    cache = Cache.default().path
    return {*cache.glob("kernels/*"), *cache.glob("images/*")}


@pytest.fixture
def flawed_board(bug, board, tmp_path, monkeypatch):
    """Leaves no flawed kernel in the cache. The next build restores the cache's source tree."""
    board()
    for folder in ("drivers", "images", "kernel-configs", "workloads"):
        shutil.copytree(assets.root() / folder, tmp_path / folder)
    bug.plant(tmp_path)
    monkeypatch.setattr(assets, "root", lambda: tmp_path)
    before = _products()
    target = open_target(CATALOGUE, "qemu-arm64")
    target.prepare()
    flawed = _products() - before
    yield target
    for folder in flawed:
        shutil.rmtree(folder)
