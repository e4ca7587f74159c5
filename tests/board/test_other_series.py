"""Debian's newest and oldest Linux: one with a port of detfutex, and one with none."""

import functools
import re
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from futexlab.builder import kconfig, packages
from futexlab.builder.cache import Cache
from futexlab.builder.image import needed_packages
from futexlab.builder.kernel import KernelBuild
from futexlab.cli.main import main
from futexlab.model.kernels import KernelChoice
from futexlab.model.request import Request
from futexlab.report import write_report
from futexlab.results.normalise import normalise, open_run
from futexlab.results.records import Check
from futexlab.run.measure import measure
from futexlab.run.oneoff import CONTROLS, check_plans, run_plans
from futexlab.run.torture import Torture, counts_of, failures_of
from futexlab.targets import open_target
from tests.board.test_eval import rows
from tests.catalogue import CATALOGUE
from tests.preload.test_run_command import POSIX

pytestmark = [pytest.mark.board, pytest.mark.exhaustive]

PORTED, OLDEST = "7.3", "6.1"
each_series = pytest.mark.parametrize("series", [PORTED, OLDEST])
STOCK = {name for name, variant in CATALOGUE.variants.items() if variant.stock}
RUNNING = {PORTED: STOCK | {"detfutex"}, OLDEST: STOCK}


@functools.cache
def booted(series, *flavours):
    target = open_target(CATALOGUE, "qemu-arm64", KernelChoice(series), flavours)
    target.prepare()
    return target


@pytest.fixture(scope="module")
def smoke(lockstep, tmp_path_factory):
    @functools.cache
    def run(series, attempt=0):
        with lockstep:
            results = tmp_path_factory.mktemp("results")
            done = measure(Request("smoke"), booted(series), results, CATALOGUE)
        assert done.manifest.complete, done.manifest.errors
        normalise(done.folder.path)
        return done.folder

    return run


@each_series
def test_what_the_kernel_has_is_measured_and_the_rest_has_a_reason(smoke, series, tmp_path):
    run = smoke(series)
    manifest = run.manifest()
    assert manifest.setup["kernel_release"].startswith(f"{series}.")
    assert (manifest.setup["preemption"], manifest.setup["rt_runtime_us"]) == ("PREEMPT", "-1")
    server = "0" if series == PORTED else "not available"
    assert manifest.setup["fair_server_runtime_ns"] == server
    measured = {(key.experiment, key.variant) for key in open_run(run.path).store.segments}
    assert {variant for _, variant in measured} & set(CATALOGUE.variants) == RUNNING[series]
    assert {"rt-tests", "stock-paths", "anatomy", "wake-scaling"} <= {name for name, _ in measured}
    assert (("lock-hold", "futex") in measured) == (series == PORTED)
    refused = {each.variant for each in manifest.unsupported if f"not in {series}" in each.reason}
    assert refused >= set(CATALOGUE.variants) - RUNNING[series]
    assert f"not in {series}" in write_report(run.path, tmp_path, CATALOGUE).read_text()


def test_the_same_seed_gives_the_same_summary(smoke):
    first, second = smoke(PORTED), smoke(PORTED, 1)
    assert first.path != second.path and rows(first, "lock-hold")
    for name in CATALOGUE.experiments:
        assert rows(first, name) == rows(second, name), name


@each_series
def test_the_checks_and_their_controls_pass_for_what_the_kernel_has(series):
    plans = check_plans(list(CATALOGUE.variants), controls=True, only=None, parallel=False)
    results = run_plans(booted(series), plans)
    assert not [error for result in results.values() for error in result.errors]
    passed = {
        name
        for name, result in results.items()
        if any(check.outcome == "passed" for job in result.jobs for check in job.of_kind(Check))
    }
    assert passed == RUNNING[series] | {CONTROLS}


@each_series
def test_the_kernel_is_of_the_same_kind(series):
    config = kconfig.parse((booted(series).image.folder / "kernel.config").read_text())
    for name in ("PREEMPT", "SLUB", "FUTEX_PI", "RTFUTEX_PROBE"):
        assert config[f"CONFIG_{name}"] == "y"
    for name in ("PREEMPT_LAZY", "PREEMPT_DYNAMIC", "BASE_SMALL", "SCHED_PROXY_EXEC"):
        assert config.get(f"CONFIG_{name}", "n") in ("n", "0")
    for name in ("FUTEX_PRIVATE_HASH", "RTFUTEX"):
        assert (config.get(f"CONFIG_{name}") == "y") == (series == PORTED)


@each_series
def test_a_users_program_runs(series, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run(["aarch64-linux-gnu-gcc", "-g", "-O1", *POSIX, "-o", "app"], check=True)
    variant = "detfutex" if series == PORTED else "prio-inherit"
    words = ["run", f"--kernel={series}", f"--variants={variant}", "--", "./app", "exclusion"]
    done = CliRunner().invoke(main, words, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    assert re.search(rf"^add_slowly \(posix\.c:.* {variant} +60 ", done.output, re.MULTILINE)
    assert list(Path("reports").glob("2*/index.html"))


@pytest.mark.parametrize("flavours", [(), ("debug",)])
def test_detfutex_survives_the_torture(flavours):
    torture = Torture(seed=1, seconds=900, entries=100, kills=10, debug=bool(flavours))
    plans = {"stress": torture.stress(), "misuse": torture.misuse()}
    results = run_plans(booted(PORTED, *flavours), plans)
    for result in results.values():
        assert not failures_of(result), result.output
    assert counts_of(results["stress"])["detfutex"]["entries"] >= 100


@each_series
@pytest.mark.parametrize("name", ["qemu-armv7", "qemu-x86_64"])
def test_our_files_compile_for_the_other_architectures(series, name):
    board, cache = CATALOGUE.boards[name], Cache.default()
    packages.ensure(needed_packages(board, KernelChoice(series)))
    with cache.locked():
        objects = KernelBuild(cache, board, KernelChoice(series)).compile_ours()
        command = [f"{board.architecture.cross_compile}nm", *objects]
        symbols = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert " T rtfutex_events_start\n" in symbols
    assert (" T det_lock\n" in symbols) == (series == PORTED)
    assert ("keep_spinlocks_fair" in symbols) == (name == "qemu-x86_64")
