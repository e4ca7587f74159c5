"""The preloadable library, with an ordinary pthreads program on every variant."""

import pytest

from futexlab.experiments.applications import MOST_ADDED, pair_jobs
from futexlab.results.records import Count, Samples
from tests.catalogue import CATALOGUE
from tests.preload.programs import boot_source, failures, launch

VARIANTS = CATALOGUE.variants
WITH_FAST_PATH = [name for name, variant in VARIANTS.items() if "fast_path" in variant.traits]
EVERYWHERE = "exclusion types timed broadcast cancel forking shared new_priority abandoned"
NOT_ROBUST = {"prio-protect", "futex", "monitor", "detfutex", "detfutex-pp"}
INHERITING = {"prio-inherit", "condvar", "picv", "fulock-pi", "fulock-kco", "fulock-pi-asym"}
INHERITING |= {name for name in VARIANTS if name.startswith("pcp")}
# Who has each, and the words with which the others refuse.
OPTIONAL = {
    "nesting": ({name for name, v in VARIANTS.items() if "nests" in v.traits}, "nests mutexes"),
    "robust": (VARIANTS.keys() - NOT_ROBUST, "a robust mutex"),
    "inherit": (INHERITING, "priority inheritance"),
    "protect": ({"prio-protect", "fulock-pp"}, "ceiling"),
    "modes": ({"fulock", "fulock-pi", "fulock-kco", "fulock-pi-asym"}, "an unlock mode"),
    "helpers": ({"picv"}, "helpers"),
}
# Its ceiling keeps the waiter from running, so the scenario cannot tell the modes apart.
UNTELLING = {("fulock-pp", "modes")}


def boot(*args, **options):
    return boot_source("posix.c", *args, **options)[0]


@pytest.fixture(scope="module")
def ran(board, tmp_path_factory):
    jobs = {}
    for variant in VARIANTS:
        jobs[variant, "everywhere"] = launch(variant, EVERYWHERE)
        jobs[variant, "recorded"] = launch(variant, "exclusion cancel forking", samples=1000)
        jobs |= {(variant, scenario): launch(variant, scenario) for scenario in OPTIONAL}
    for variant in WITH_FAST_PATH:
        jobs[variant, "preloaded"], jobs[variant, "called"] = pair_jobs(variant)
    for variant, scenario in [("fulock", "inherit"), ("condvar", "helpers")]:
        jobs[variant, "ignored"] = launch(variant, scenario, ignore_protocols=True)
    return boot(board(), tmp_path_factory.mktemp("preload"), jobs)


def total(job, name):
    return sum(count.count for count in job.of_kind(Count) if count.name == name)


@pytest.mark.concurrent
def test_posix_holds_on_every_variant(ran):
    assert not failures({variant: ran[variant, "everywhere"] for variant in VARIANTS})


@pytest.mark.parametrize("scenario", OPTIONAL)
@pytest.mark.concurrent
def test_a_variant_gives_a_feature_or_says_why_not(ran, scenario):
    able, words = OPTIONAL[scenario]
    assert not failures({variant: ran[variant, scenario] for variant in able})
    for variant in VARIANTS.keys() - able:
        job = ran[variant, scenario]
        if (variant, scenario) not in UNTELLING:
            assert job.status == "unsupported", variant
            assert job.reason.startswith(f"{variant} cannot run posix: ")
            assert words in job.reason


@pytest.mark.concurrent
def test_the_priority_scenarios_fail_where_the_request_is_ignored(ran):
    for variant in ("fulock", "condvar"):
        assert ran[variant, "ignored"].reason == "posix exited with status 1"


@pytest.mark.concurrent
def test_every_acquisition_is_recorded_across_fork_and_cancellation(ran):
    for variant in VARIANTS:
        job = ran[variant, "recorded"]
        assert job.status == "ok", (variant, job.reason)
        assert total(job, "acquisitions") > 120
        assert total(job, "overlaps") == 0
        waits = [len(series.values) for series in job.of_kind(Samples) if series.metric == "wait"]
        assert sum(waits) == total(job, "contended") > 0


@pytest.mark.concurrent
def test_the_library_adds_few_instructions(ran):
    """They are counted and not timed, so the host's load has no part in this."""

    def pair(variant, case):
        loops = [s for s in ran[variant, case].of_kind(Samples) if s.case == case and not s.apart]
        return min(series.values.min() / series.loop for series in loops)

    added = {v: round(pair(v, "preloaded") - pair(v, "called")) for v in WITH_FAST_PATH}
    print(added)
    assert max(added.values()) <= MOST_ADDED, added


ONE_OF_EACH = ("prio-inherit", "pcp-du-bool", "fmlp-du", "monitor", "detfutex", "fulock-pi", "picv")
ONE_OF_EACH += ("fulock-pi-asym",)


def test_posix_holds_with_truly_parallel_cpus(board, tmp_path):
    jobs = {variant: launch(variant, EVERYWHERE) for variant in ONE_OF_EACH}
    assert not failures(boot(board(), tmp_path, jobs, parallel=True))


@pytest.mark.exhaustive
def test_posix_holds_on_armv7_with_a_64_bit_time(board, tmp_path):
    jobs = {variant: launch(variant, EVERYWHERE) for variant in ONE_OF_EACH}
    flags = ("-D_TIME_BITS=64", "-D_FILE_OFFSET_BITS=64")
    assert not failures(boot(board("qemu-armv7"), tmp_path, jobs, flags))


@pytest.mark.exhaustive
@pytest.mark.parametrize("parallel", [False, True])
def test_posix_holds_on_x86_64(board, tmp_path, parallel):
    jobs = {variant: launch(variant, EVERYWHERE) for variant in VARIANTS}
    for scenario, (able, _) in OPTIONAL.items():
        jobs |= {(variant, scenario): launch(variant, scenario) for variant in sorted(able)}
    assert not failures(boot(board("qemu-x86_64"), tmp_path, jobs, parallel=parallel))
