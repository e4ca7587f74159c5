"""The bounds, against cases worked out on paper and against the reference bounds."""

import csv
import os
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest

from futexlab.errors import FutexlabError
from futexlab.rta.locking import limits
from futexlab.rta.locking.analysis import analyse, obstacle, schedulable
from futexlab.rta.locking.blocking import Effort
from futexlab.rta.locking.model import ACROSS_CPUS, PROTOCOLS, Costs
from futexlab.rta.locking.program import Program
from futexlab.rta.model import MS
from futexlab.rta.reader import read_taskset
from tests.schedulability.systems import FREE, US, bounds_of, drawn, held, system_of, task

SETS = Path(os.environ.get("FUTEXLAB_SHARED", Path(__file__).parents[3] / "shared")) / "tasksets"
COSTS = Costs(3 * US, 5 * US, 2 * US, 1 * US, 7 * US, 4 * US, 1000 * US)
QUEUE = system_of(
    task("a", 0, 90, 10_000, 100, held("x", 10)),
    task("b", 1, 80, 10_000, 100, held("x", 20)),
    task("c", 2, 70, 10_000, 100, held("x", 40)),
)


@pytest.mark.skipif(not SETS.is_dir(), reason="needs the reference sets; set FUTEXLAB_SHARED")
def test_the_reference_bounds_are_met_exactly():
    expected = defaultdict(dict)
    with (SETS / "BOUNDS.tsv").open() as file:
        for row in csv.DictReader(file, delimiter="\t"):
            expected[row["file"], row["protocol"]][row["task"]] = row["bound_ms"]
    assert expected
    for (name, protocol), bounds in expected.items():
        found = {b.task.name: b.bound for b in analyse(read_taskset(SETS / name), protocol, FREE)}
        if "" in bounds:
            assert None in found.values(), (name, protocol)
        else:
            assert found == {key: Decimal(ms) * MS for key, ms in bounds.items()}, (name, protocol)


def test_a_priority_queue_has_one_less_urgent_holder_and_a_fifo_queue_has_everyone():
    assert bounds_of(QUEUE, "mpcp") == {"a": 110 + 40, "b": 120 + 50, "c": 140 + 30}
    assert bounds_of(QUEUE, "fmlp") == {"a": 110 + 60, "b": 120 + 50, "c": 140 + 30}


def test_equal_priorities_may_all_be_ahead_in_the_queue():
    equal = system_of(*(replace(each, priority=5) for each in QUEUE.tasks))
    assert set(bounds_of(equal, "mpcp").values()) == {170}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_equal_priorities_on_one_cpu_interfere_both_ways(protocol):
    system = system_of(task("a", 0, 5, 100, 10, held("x", 1)), task("b", 0, 5, 100, 20))
    assert bounds_of(system, protocol) == {"a": 31, "b": 31}


@pytest.mark.parametrize("protocol", ACROSS_CPUS)
def test_a_wait_may_be_longer_than_the_job(protocol):
    system = system_of(
        task("a", 0, 9, 1000, 1, held("x", 1)), task("b", 1, 5, 9000, 0, held("x", 500))
    )
    assert bounds_of(system, protocol)["a"] == 502


@pytest.mark.parametrize("protocol", ACROSS_CPUS)
def test_the_jitter_of_a_suspending_task_is_its_response_less_its_work(protocol):
    system = system_of(
        task("top", 0, 9, 1000, 30),
        task("waits", 0, 8, 100, 10, held("x", 10)),
        task("low", 0, 7, 1000, 25),
        task("far", 1, 1, 1000, 0, held("x", 10)),
    )
    # With its blocking of 10 as the jitter instead of 40, one job of "waits" would do.
    assert bounds_of(system, protocol)["waits"] == 60
    assert bounds_of(system, protocol)["low"] == 25 + 30 + 2 * 20


def test_only_a_higher_ceiling_delays_the_holder_under_mpcp():
    def system(priority):
        return system_of(
            task("victim", 0, 50, 9000, 10, held("x", 1)),
            task("holder", 1, 20, 9000, 10, held("x", 30)),
            task("neighbour", 1, 10, 9000, 10, held("y", 200)),
            task("sets-ceiling", 2, priority, 9000, 10, held("y", 1)),
        )

    assert [bounds_of(system(p), "mpcp")["victim"] for p in (49, 50, 51)] == [41, 241, 241]
    assert bounds_of(system(49), "fmlp")["victim"] == 241


def test_boosted_neighbours_block_at_the_release_and_after_each_wait():
    system = system_of(
        task("victim", 0, 9, 9000, 10, held("x", 1), held("x", 1)),
        task("neighbour", 0, 2, 9000, 0, *[held("y", 100)] * 5),
        task("far", 1, 1, 9000, 0, held("x", 7)),
    )
    victim = analyse(system, "fmlp", FREE)[0]
    assert (victim.local_blocking, victim.remote_blocking) == (200 * US, 7 * US)
    assert [(b.task, b.lock, b.sections) for b in victim.blockers] == [
        ("neighbour", "y", 2),
        ("far", "x", 1),
    ]


def test_ceilings_block_once_and_inheritance_once_for_each_lock():
    system = system_of(
        task("top", 0, 9, 9000, 10, held("x", 1), held("y", 1)),
        task("b", 0, 5, 9000, 0, held("x", 20)),
        task("c", 0, 4, 9000, 0, held("private", 500, held("y", 30))),
        task("d", 0, 3, 9000, 0, held("x", 15)),
    )
    found = [bounds_of(system, protocol)["top"] for protocol in ("pcp", "ceiling", "inherit")]
    assert found == [12 + 30, 12 + 30, 12 + 50]


def test_a_mutex_that_is_handed_to_a_less_urgent_waiter_blocks_again():
    system = system_of(
        task("top", 0, 9, 9000, 10, held("x", 1), held("x", 1)),
        *(task(f"low{n}", 0, n, 9000, 0, held("x", 10 * n)) for n in (1, 2, 3)),
    )
    assert bounds_of(system, "inherit")["top"] == 12 + 30 + 20


def test_inheritance_is_transitive():
    system = system_of(
        task("top", 0, 9, 9000, 10, held("x", 1)),
        task("middle", 0, 5, 9000, 0, held("x", 20, held("y", 5))),
        task("low", 0, 1, 9000, 0, held("y", 300)),
    )
    assert bounds_of(system, "inherit")["top"] == 11 + 25 + 300
    assert bounds_of(system, "pcp")["top"] == 11 + 25


def test_only_tasks_that_need_a_lost_bound_lose_theirs():
    system = system_of(
        task("late", 0, 9, 1000, 100, held("x", 10), deadline=111),
        task("beneath", 0, 8, 9000, 10),
        task("queued", 1, 5, 9000, 10, held("x", 10)),
        task("apart", 2, 1, 9000, 10),
    )
    assert bounds_of(system, "fmlp") == {"late": None, "beneath": None, "queued": 30, "apart": 10}
    causes = [bound.depends_on for bound in analyse(system, "mpcp", FREE)]
    assert causes == [(), ("late",), ("late",), ()]
    assert bounds_of(system, "mpcp")["queued"] is None


def test_every_overhead_is_where_the_manual_says():
    system = system_of(
        task("top", 0, 9, 10_000, 100),
        task("victim", 0, 8, 10_000, 200, held("x", 10)),
        task("low", 0, 1, 10_000, 1),
        task("far", 1, 5, 10_000, 0, held("x", 50)),
    )
    releases, latencies, calls, ticks = 3 * 3, 2 * 5, 2 + 1, 4
    in_the_far_section = (2 + 1 + 7 + 5) + 3 + 4
    victim = analyse(system, "fmlp", COSTS)[1]
    assert victim.overhead == (releases + latencies + calls + ticks + in_the_far_section) * US
    assert victim.bound == (210 + 50 + 100) * US + victim.overhead


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_terms_add_up_and_no_cost_lowers_a_bound(protocol):
    names = ("release", "latency", "lock", "unlock", "handover", "tick")
    verdicts = set()
    for seed in range(25):
        system = drawn(seed, protocol)
        plain, costly = analyse(system, protocol, FREE), analyse(system, protocol, COSTS)
        assert not any(bound.overhead for bound in plain)
        assert all(bound.overhead > 0 for bound in costly if bound.bound)
        steps = [(plain, costly)]
        for name in names:
            dearer = replace(COSTS, **{name: getattr(COSTS, name) + 9 * US})
            steps.append((costly, analyse(system, protocol, dearer)))
        for cheap, dear in steps:
            for low, high in zip(cheap, dear, strict=True):
                assert high.bound is None or low.bound <= high.bound == high.total, seed
        for costs, bounds in (FREE, plain), (COSTS, costly):
            verdict = all(bound.bound for bound in bounds)
            assert schedulable(system, protocol, costs) == verdict, seed
            verdicts.add(verdict)
    assert verdicts == {True, False}


@pytest.mark.parametrize("protocol", ACROSS_CPUS)
def test_the_solver_s_optimum_lies_between_the_quick_bounds(protocol, monkeypatch):
    solve, gaps = Program.solve, []

    def checked(program, windows, effort, local=None):
        columns = (windows <= program.requests.tasks.deadline) & (program.most_remote() > 0)
        if columns.any():
            solution, optimum = program.optimum(columns)
            assert (program.requests.length @ solution == optimum).all()
            if program.remote_time is not None:
                optimum = np.minimum(optimum, program.remote_time)
            least = solve(program, windows, Effort.AT_LEAST).remote[columns]
            most = solve(program, windows, Effort.AT_MOST).remote[columns]
            assert (least <= optimum[columns]).all()
            assert (optimum[columns] <= most).all()
            gaps.append((least < most).any())
        return solve(program, windows, effort, local)

    monkeypatch.setattr(Program, "solve", checked)
    for seed in range(60):
        schedulable(drawn(seed, protocol), protocol, FREE)
    assert gaps
    assert any(gaps) == (protocol == "mpcp")


def test_obstacles_are_named():
    nests = system_of(task("a", 0, 9, 100, 1, held("x", 1, held("y", 1))))
    assert obstacle(nests, "mpcp") == "it allows no nesting, and a takes y inside x"
    assert "x is used on CPUs 0, 1, 2" in obstacle(QUEUE, "pcp")
    with pytest.raises(FutexlabError, match="ceiling does not apply"):
        analyse(QUEUE, "ceiling", FREE)


def test_only_a_real_circle_of_locks_rules_out_inheritance():
    forth, back = held("x", 1, held("y", 1)), held("y", 1, held("x", 1))
    circle = system_of(task("a", 0, 9, 100, 1, forth), task("b", 0, 8, 100, 1, back))
    assert "a takes y inside x, and b takes x inside y" in obstacle(circle, "inherit")
    assert obstacle(circle, "pcp") is None
    assert obstacle(system_of(task("a", 0, 9, 100, 1, forth, back)), "inherit") is None
    gated = (replace(each, sections=(held("gate", 1, *each.sections),)) for each in circle.tasks)
    assert obstacle(system_of(*gated), "inherit") is None


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_full_cpu_with_an_hour_s_deadline_is_decided(protocol):
    system = system_of(task("a", 0, 9, 2, 1, held("x", 1)), task("b", 0, 1, 3_600_000_000, 1))
    assert bounds_of(system, protocol) == {"a": 2, "b": None}


def test_the_limits_refuse():
    many = system_of(*(task(f"t{n}", n, 1, 100, 1) for n in range(limits.MAX_TASKS + 1)))
    with pytest.raises(FutexlabError, match="501 tasks"):
        analyse(many, "fmlp", FREE)
    with pytest.raises(FutexlabError, match="limit of work"):
        schedulable(QUEUE, "mpcp", FREE, work=limits.Work(10))
