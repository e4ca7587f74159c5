"""No simulated response exceeds its bound."""

import random
from dataclasses import replace

import pytest

from futexlab.rta.locking.analysis import analyse
from futexlab.rta.locking.model import PROTOCOLS, Costs
from futexlab.rta.locking.mpcp import Mpcp
from futexlab.rta.locking.search import bad_cases
from futexlab.rta.locking.simulation import as_written, simulate
from tests.schedulability.systems import FREE, US, drawn, held, system_of, task


def worst_responses(system, protocol, costs, rng):
    """Of the search's bad cases, and of a long run from random offsets."""
    cases = bad_cases(system, protocol, rng, margin=0, effort=2, costs=costs)
    tasks = tuple(replace(each, offset=rng.randrange(each.period)) for each in system.tasks)
    scenarios = [as_written(replace(system, tasks=tasks), 100_000 * US)]
    scenarios += (case.scenario for case in cases)
    runs = (simulate(system, protocol, scenario, costs) for scenario in scenarios)
    return [max(responses) for responses in zip(*runs, strict=True)]


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_bounds_hold_and_would_not_without_blocking(protocol):
    checked = caught = 0
    for seed in range(30):
        system = drawn(seed, protocol)
        costs = Costs(release=3 * US, lock=2 * US, unlock=5 * US) if seed % 3 == 0 else FREE
        responses = worst_responses(system, protocol, costs, random.Random(seed))
        for bound, response in zip(analyse(system, protocol, costs), responses, strict=True):
            if bound.bound is not None:
                assert response <= bound.bound, (seed, bound.task.name)
                checked += 1
                caught += response > bound.bound - bound.blocking
    assert checked > 100
    assert caught > checked // 5


def test_a_lock_that_returns_to_the_waiter_s_cpu_lets_a_neighbour_block_again(monkeypatch):
    """The rival and the far task take turns at x, and each turn lets the neighbour into y."""

    def at(offset, each):
        return replace(each, offset=offset * US)

    system = system_of(
        at(1, task("victim", 0, 5, 100_000, 0, held("x", 1))),
        at(2, task("rival", 0, 8, 100_000, 0, *[held("x", 1)] * 5)),
        at(2, task("neighbour", 0, 1, 100_000, 0, *[held("y", 100)] * 5)),
        at(0, task("far", 1, 7, 100_000, 0, *[held("x", 5)] * 5)),
        at(50_000, task("sets-ceiling", 2, 9, 100_000, 0, held("y", 1))),
    )
    response = simulate(system, "mpcp", as_written(system, 10_000 * US))[0]
    assert 500 * US < response <= analyse(system, "mpcp", FREE)[0].bound

    monkeypatch.setattr(Mpcp, "_with_returns", lambda _self, _paper, first, *_: first)
    assert analyse(system, "mpcp", FREE)[0].bound < 300 * US, "the paper's constraints alone"
