"""The search finds worst cases that are known, and its cases are short and survive jitter."""

import random
from dataclasses import replace
from importlib import resources

import pytest

from futexlab.rta.locking.drawing import draw_system
from futexlab.rta.locking.model import ACROSS_CPUS, PROTOCOLS, Costs, Section, System, Task
from futexlab.rta.locking.reading import parse_system
from futexlab.rta.locking.search import bad_cases
from futexlab.rta.locking.simulation import as_written, simulate, steps_of_a_job
from futexlab.rta.model import MS

US = 1_000
MARGIN = 10 * US
EXAMPLE = parse_system(resources.files("futexlab.rta.locking").joinpath("example.toml").read_text())


def task(cpu, priority, compute, *sections, period=10_000):
    """In microseconds."""
    sections = tuple(Section(lock, time * US) for lock, time in sections)
    return Task(f"p{priority}", cpu, priority, period * US, period * US, compute * US, sections)


def search(system, protocol, *, margin=0, effort=3, **more):
    return bad_cases(system, protocol, random.Random(1), margin=margin, effort=effort, **more)


TWO_BLOCKERS = (
    task(0, 9, 100, ("a", 10), ("b", 10)),
    task(0, 5, 100, ("a", 200)),
    task(0, 1, 100, ("b", 300)),
)
CHAIN = (
    task(0, 9, 100, ("a", 10)),
    task(0, 7, 100, ("b", 300)),
    task(0, 5, 100, ("a", 200)),
    replace(task(0, 1, 100), sections=(Section("a", 50 * US, (Section("b", 50 * US),)),)),
)
THREE_RIVALS = (
    task(0, 9, 100, ("a", 10)),
    *(task(cpu, cpu, 100, ("a", 100 * cpu)) for cpu in (1, 2, 3)),
)
# The second task's first job waits 400, so that two of its jobs fit into the first task's 1,100.
JITTER = (task(0, 1, 700), task(0, 9, 190, ("a", 10), period=1000), task(1, 5, 1, ("a", 400)))
# It meets the remote task twice only if its sections are a period of that task apart.
FAR_APART = (task(0, 9, 1500, ("a", 10), ("a", 10)), task(1, 1, 1, ("a", 200), period=1000))


@pytest.mark.parametrize(
    ("tasks", "protocol", "worst"),
    [
        (TWO_BLOCKERS, "inherit", 120 + 200 + 300),
        (TWO_BLOCKERS, "pcp", 120 + 300),
        (TWO_BLOCKERS, "ceiling", 120 + 300),
        (CHAIN, "inherit", 110 + 100 + 300),
        (THREE_RIVALS, "mpcp", 110 + 300),
        (THREE_RIVALS, "fmlp", 110 + 100 + 200 + 300),
        (JITTER, "mpcp", 700 + 2 * 200),
        (FAR_APART, "fmlp", 1520 + 2 * 200),
    ],
)
def test_a_known_worst_case_is_found(tasks, protocol, worst):
    system = System(tasks)
    assert worst * US - 10 <= search(system, protocol)[0].response <= worst * US
    robust = search(system, protocol, margin=MARGIN, effort=10)[0]
    assert worst * US - 8 * MARGIN <= robust.assured <= robust.response <= worst * US
    assert simulate(system, protocol, as_written(system, MS))[0] < robust.assured


def least_when_shaken(system, protocol, case):
    rng, responses = random.Random(2), []
    for _ in range(30):
        offsets = [t if t is None else t + rng.randrange(MARGIN) for t in case.scenario.offsets]
        scenario = replace(case.scenario, offsets=offsets, until=case.scenario.until + MARGIN)
        responses.append(simulate(system, protocol, scenario)[case.task])
    return min(responses)


@pytest.mark.parametrize(("tasks", "protocol"), [(TWO_BLOCKERS, "inherit"), (THREE_RIVALS, "fmlp")])
def test_only_a_case_found_with_a_margin_survives_jitter(tasks, protocol):
    system = System(tasks)
    robust, exact = search(system, protocol, margin=MARGIN)[0], search(system, protocol)[0]
    assert least_when_shaken(system, protocol, robust) >= robust.response - 2 * MARGIN
    assert least_when_shaken(system, protocol, exact) < exact.response - 10 * MARGIN


def test_a_case_is_short_and_leaves_out_bystanders():
    bystanders = task(0, 1, 500), task(1, 20, 500), task(4, 30, 100, ("b", 100))
    case = search(System((*THREE_RIVALS, *bystanders)), "mpcp", margin=MARGIN)[0]
    assert [n for n, offset in enumerate(case.scenario.offsets) if offset is not None] == [0, 3]
    assert case.scenario.until <= case.response + 5 * MARGIN


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_cases_repeat_and_give_the_response_that_they_state(protocol):
    local, costs = protocol not in ACROSS_CPUS, Costs(release=3 * US, lock=US, unlock=2 * US)
    for seed in range(6):
        system = draw_system(
            random.Random(seed),
            cpus=2,
            tasks_per_cpu=3,
            load=0.3 + 0.2 * seed,
            locks=4,
            periods=range(MS, 10 * MS),
            section=range(20 * US, 200 * US),
            most_sections=2,
            share=0.6,
            local=local,
            nested=local,
        )
        cases = search(system, protocol, margin=MARGIN, effort=1, costs=costs)
        assert cases == search(replace(system, costs=costs), protocol, margin=MARGIN, effort=1)
        for number, case in enumerate(cases):
            assert case.task == number
            assert min(offset for offset in case.scenario.offsets if offset is not None) == 0
            assert simulate(system, protocol, case.scenario, costs)[number] == case.response
            assert case.response > system.tasks[number].demand


@pytest.mark.parametrize("priority", [1, 9])
def test_extreme_periods_and_overload_give_scenarios_of_bounded_size(priority):
    fast = replace(task(0, 9, 1, ("a", 1)), period=2, deadline=2)
    slow = task(0, priority, 10**9, ("a", 10**6), period=3600 * 10**6)
    system = System((fast, slow, task(1, 5, 10**8, ("a", 10**6), period=10**9)))
    for case in search(system, "fmlp", margin=MARGIN, effort=1):
        steps = sum(
            len(range(offset, case.scenario.until, each.period)) * steps_of_a_job(each)
            for each, offset in zip(system.tasks, case.scenario.offsets, strict=True)
            if offset is not None
        )
        assert 0 < steps < 11_000
        assert simulate(system, "fmlp", case.scenario)[case.task] == case.response


def test_the_example_tells_the_two_protocols_apart():
    mpcp, fmlp = (search(EXAMPLE, each, margin=MARGIN) for each in ACROSS_CPUS)
    assert fmlp[0].response > mpcp[0].response + 100 * US
    assert all(case.response < EXAMPLE.tasks[case.task].deadline for case in [*mpcp, *fmlp])
