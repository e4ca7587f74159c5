"""Random systems are what was asked for."""

import itertools
import random
import statistics

import pytest

from futexlab.rta.locking.drawing import draw_system
from futexlab.rta.locking.writing import as_toml, parse_system
from futexlab.rta.model import MS


def draw(seed, **changes):
    asked = {
        "cpus": 3,
        "tasks_per_cpu": 4,
        "load": 0.6,
        "locks": 4,
        "periods": range(MS, 100 * MS + 1),
        "section": range(20_000, 200_001),
        "most_sections": 2,
        "share": 0.5,
    }
    return draw_system(random.Random(seed), **asked | changes)


@pytest.mark.parametrize("changes", [{}, {"nested": True}, {"load": 0.05}, {"periods": [MS]}])
def test_the_load_is_met_in_whole_microseconds(changes):
    for seed in range(40):
        system = draw(seed, **changes)
        assert parse_system(as_toml(system)) == system == draw(seed, **changes)
        for cpu in range(3):
            step = 1000 / max(task.period for task in system.tasks if task.cpu == cpu)
            assert system.load(cpu) == pytest.approx(changes.get("load", 0.6), abs=1.01 * step)
        for task in system.tasks:
            times = task.period, task.compute, *(each.time for each in task.all_sections)
            assert not any(time % 1000 for time in times)
        for first, second in itertools.pairwise(system.tasks):
            assert first.period <= second.period and first.priority > second.priority


def test_no_rank_of_period_gets_more_of_the_load():
    systems = [draw(seed, cpus=1, locks=0) for seed in range(2000)]
    for rank in range(4):
        shares = [s.tasks[rank].demand / s.tasks[rank].period / 0.6 for s in systems]
        assert statistics.mean(shares) == pytest.approx(1 / 4, abs=0.02)
        assert statistics.mean(s > 0.5 for s in shares) == pytest.approx(1 / 8, abs=0.03)
    periods = [task.period for system in systems for task in system.tasks]
    assert statistics.median(periods) == pytest.approx(10 * MS, rel=0.1)


def test_share_is_the_chance_of_using_each_lock():
    tasks = [t for seed in range(100) for t in draw(seed, periods=[900 * MS], share=0.3).tasks]
    used = statistics.mean(len({each.lock for each in task.sections}) for task in tasks)
    assert used == pytest.approx(4 * 0.3, abs=0.1)


def test_local_locks_stay_on_a_cpu_and_nest_in_one_order():
    pairs = set()
    for seed in range(40):
        tasks = draw(seed, cpus=2, local=True, nested=True).tasks
        uses = {(each.lock, task.cpu) for task in tasks for each in task.all_sections}
        assert len(uses) == len(dict(uses))
        pairs |= {(s.lock, i.lock) for t in tasks for s in t.all_sections for i in s.sections}
    assert pairs == {("lock0", "lock2"), ("lock1", "lock3")}


@pytest.mark.parametrize(("cpus", "each"), [(8, 13), (3, 97)])
def test_more_tasks_than_levels_stay_in_order_on_each_cpu(cpus, each):
    system = draw(1, cpus=cpus, tasks_per_cpu=each)
    for cpu in system.cpus:
        levels = [98, *(task.priority for task in system.tasks if task.cpu == cpu), 0]
        assert all(first > second for first, second in itertools.pairwise(levels))
