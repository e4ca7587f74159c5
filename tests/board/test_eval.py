"""Whole runs of the real experiments."""

import shutil

import pytest

from futexlab.builder.cache import Cache
from futexlab.builder.kernel import KernelBuild
from futexlab.errors import FutexlabError
from futexlab.model.platforms import DEFAULT_SERIES
from futexlab.report import write_report
from tests.catalogue import CATALOGUE

X86 = "qemu-x86_64"


def rows(run, experiment):
    """Of the cases without outside I/O."""
    table = (line.split(",") for line in run.summary_path.read_text().splitlines())
    return [
        row for row in table if row[0] == experiment and row[2] not in ("net-load", "disk-load")
    ]


def test_every_experiment_is_measured_and_reported(smoke_eval, tmp_path):
    run = smoke_eval()
    assert {boot.experiment for boot in run.manifest().boots} == set(CATALOGUE.experiments)
    page = write_report(run.path, tmp_path, CATALOGUE).read_text()
    assert all(name in page for name in CATALOGUE.experiments)


def test_the_set_up_is_read_back_from_the_board(smoke_eval):
    manifest = smoke_eval().manifest()
    expected = {
        "cpus": "4",
        "cpu_dma_latency_us": "0",
        "fair_server_runtime_ns": "0",
        "preemption": "PREEMPT",
        "rt_runtime_us": "-1",
    }
    assert {name: manifest.setup[name] for name in expected} == expected
    assert manifest.setup["kernel_release"].startswith(f"{DEFAULT_SERIES.name}.")
    assert manifest.job_setup


def test_every_variant_passed_its_checks_earlier_in_the_boot_that_measured_it(smoke_eval):
    measured = set()
    for bundle in smoke_eval().bundles():
        checked = set()
        for job in bundle:
            if job.status == "ok" and job.role == "check":
                checked.add(job.variant)
            elif job.status == "ok" and job.variant in CATALOGUE.variants:
                assert job.variant in checked
                measured.add(job.variant)
    assert measured


@pytest.mark.parametrize(
    "where", [{}, pytest.param({"target": X86}, marks=pytest.mark.exhaustive)], ids=["arm64", X86]
)
def test_the_same_seed_gives_the_same_summary(smoke_eval, where):
    first, second = smoke_eval(**where), smoke_eval(**where, seed=1)
    assert first.path != second.path
    assert rows(first, "ownership-change")
    for name in CATALOGUE.experiments:
        assert rows(first, name) == rows(second, name), name


def test_another_seed_gives_other_results(smoke_eval):
    first, second = (smoke_eval("lock-overhead", variants=("pcp",), seed=seed) for seed in (1, 2))
    assert rows(first, "lock-overhead") != rows(second, "lock-overhead")


@pytest.mark.exhaustive
@pytest.mark.parametrize(("target", "machine"), [("qemu-armv7", "armv7l"), (X86, "x86_64")])
def test_other_architectures_run_the_same_experiments(smoke_eval, target, machine):
    manifest = smoke_eval(target=target).manifest()
    assert (manifest.setup["machine"], manifest.setup["cpus"]) == (machine, "4")
    assert {boot.experiment for boot in manifest.boots} == set(CATALOGUE.experiments)


def test_linux_dropping_an_option_fails_the_build_by_name(board):
    board()
    # The 32-bit board's options do not exist on arm64.
    mixed = CATALOGUE.boards["qemu-arm64"].model_copy(update={"name": "test-mixed"})
    cache = Cache.default()
    with cache.locked():
        with pytest.raises(FutexlabError, match="CONFIG_ARCH_VIRT: asked for y, got n"):
            KernelBuild(cache, mixed, flavours=["qemu-armv7"]).configured_tree()
        for folder in cache.path.glob("linux/*/.build-test-mixed-*"):
            shutil.rmtree(folder)
