"""A seeded slice of the torture on the ordinary kernels, and all of it on the debug ones."""

from dataclasses import replace

import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.model.plan import Task
from futexlab.results.records import Fact
from futexlab.run.oneoff import run_plans
from futexlab.run.torture import KERNELS, Torture, counts_of, failures_of, parse_duration
from tests.catalogue import CATALOGUE

OURS = [name for name, variant in CATALOGUE.variants.items() if not variant.stock]
KILLS_EACH = 3334


def survive(target, plan):
    result = run_plans(target, {"torture": plan})["torture"]
    assert not failures_of(result), result.output
    return result


def facts_of(result):
    return {fact.name: fact.value for job in result.jobs for fact in job.of_kind(Fact)}


def reach_goals(target, torture):
    result = survive(target, torture.stress())
    counts = counts_of(result)
    assert min(counts[variant]["entries"] for variant in OURS) >= torture.entries
    assert counts["events"]["killed lock holders"] >= torture.kills
    return result


@pytest.mark.parametrize(
    ("name", "parallel"),
    [
        ("qemu-arm64", True),
        pytest.param("qemu-armv7", False, marks=pytest.mark.exhaustive),
        pytest.param("qemu-x86_64", True, marks=pytest.mark.exhaustive),
    ],
)
def test_a_slice_of_the_lock_stress(board, name, parallel):
    torture = Torture(seed=1, seconds=900, entries=100, kills=10, parallel=parallel)
    result = reach_goals(board(name), torture)
    assert counts_of(result)["events"]["CPUs unplugged"] > 0
    assert facts_of(result)["CPUs"] == str(min(torture.stress().most_cpus or 4, 4))


@pytest.mark.concurrent
def test_a_slice_of_the_misuse(board):
    torture = Torture(seed=1, seconds=10, parallel=False)
    counts = counts_of(survive(board(), torture.misuse()))["misuse"]
    assert counts["wrong calls refused"] > 5000
    assert counts["commands that succeeded at least once"] > 25


@pytest.mark.exhaustive
@pytest.mark.parametrize(("name", "flavours"), KERNELS, ids=lambda value: "".join(value))
def test_the_whole_torture(board, name, flavours):
    torture = Torture(seed=2, seconds=12 * 3600, entries=100_000, kills=KILLS_EACH, debug=True)
    stress = reach_goals(board(name, *flavours), torture)
    assert all(counts_of(stress)["events"].values())
    for result in (stress, survive(board(name, *flavours), torture.misuse())):
        assert {"lockdep", "kmemleak"} <= facts_of(result).keys()


@pytest.mark.parametrize(
    ("cores", "options", "most"),
    [(1, {}, 2), (3, {}, 3), (2, {"cpus": 4}, 4), (2, {"parallel": False}, None)],
)
def test_parallel_cpus_each_get_a_core(monkeypatch, cores, options, most):
    monkeypatch.setattr("os.sched_getaffinity", lambda pid: set(range(cores)))
    assert Torture(seed=1, seconds=1, **options).stress().most_cpus == most


@pytest.mark.parametrize(
    "name", ["qemu-arm64", pytest.param("qemu-x86_64", marks=pytest.mark.exhaustive)]
)
def test_a_slow_clock_leaves_the_duration_on_the_host_as_it_is(board, name):
    plan = Torture(seed=1, seconds=8, debug=True).stress()
    assert plan.tasks[0].seconds * plan.slow_clock == 8
    nap = replace(plan, tasks=(Task(("sleep", "2"), 2),))
    assert survive(board(name), nap).wall_seconds >= 8


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("90s", 90), ("10m", 600), ("2h", 7200)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "0", "-5", "1.5h", "ten", "3d", "999h", "5m; id"])
def test_a_bad_duration_is_refused(text):
    with pytest.raises(FutexlabError, match="not a duration"):
        parse_duration(text)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--target=host", "needs an emulated board"),
        ("--flavour=unpatched", "needs an emulated board"),
        ("--variants=spinlock", "unknown variant"),
        ("--duration=soon", "not a duration"),
    ],
)
def test_bad_options_are_refused_before_any_build(option, message):
    result = CliRunner().invoke(main, ["torture", option])
    assert result.exit_code == 1
    assert message in result.output
