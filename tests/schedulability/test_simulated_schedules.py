"""The simulator, against schedules worked out on paper and against a slow one without state."""

import random

import pytest

from futexlab.errors import FutexlabError
from futexlab.rta.locking.model import PROTOCOLS, Costs, Section, System, Task
from futexlab.rta.locking.simulation import Scenario, as_written, simulate


def job(cpu, priority, offset, *work, period=1000):
    """``work`` alternates between computing and a section, and starts and ends with computing."""
    pieces, sections = work[::2], work[1::2]
    return Task(
        f"p{priority}", cpu, priority, period, period, sum(pieces), sections, offset
    ), pieces


def responses(protocol, *jobs, until=100, **costs):
    tasks, pieces = zip(*jobs, strict=True)
    offsets = tuple(task.offset for task in tasks)
    return simulate(System(tasks), protocol, Scenario(offsets, pieces, until), Costs(**costs))


def a(time, *inner):
    return Section("a", time, inner)


def b(time, *inner):
    return Section("b", time, inner)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_without_locks_it_is_the_textbook_recurrence(protocol):
    jobs = job(0, 3, 0, 1, period=4), job(0, 2, 0, 2, period=6), job(0, 1, 0, 3, period=13)
    assert responses(protocol, *jobs, job(1, 1, 0, 7)) == (1, 3, 10, 7)


def test_equals_run_in_order_of_release_and_a_preempted_one_keeps_its_place():
    jobs = job(0, 1, 1, 5), job(0, 1, 0, 5), job(0, 2, 2, 1)
    assert responses("inherit", *jobs) == (10, 6, 1)


def test_late_jobs_queue_up_and_run_to_their_end():
    assert responses("mpcp", job(0, 1, 0, 15, period=10), until=30) == (45 - 20,)


@pytest.mark.parametrize(("protocol", "expected"), [("mpcp", (10, 19, 13)), ("fmlp", (10, 14, 18))])
def test_waiters_go_by_priority_or_in_turn(protocol, expected):
    jobs = job(0, 1, 0, 0, a(10), 0), job(1, 2, 1, 0, a(5), 0), job(2, 3, 2, 0, a(5), 0)
    assert responses(protocol, *jobs) == expected


@pytest.mark.parametrize(
    ("protocol", "user_of_b", "expected"),
    [("mpcp", 4, 25), ("mpcp", 5, 20), ("mpcp", 6, 20), ("fmlp", 6, 25)],
)
def test_boosted_holders_go_by_remote_ceiling_or_by_request(protocol, user_of_b, expected):
    """The first has b from 2. The second asks for a at 1 and gets it at 10, with a ceiling of 5.

    A remote task waits for b from 3, and gets it at 22 unless the second preempts the first.
    """
    jobs = job(0, 9, 2, 0, b(20), 0), job(0, 8, 1, 0, a(5), 0), job(1, 5, 0, 0, a(10), 0)
    assert responses(protocol, *jobs, job(2, user_of_b, 3, 0, b(1), 0))[3] == expected


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [("inherit", (3, 1)), ("pcp", (11, 1)), ("ceiling", (11, 9)), ("mpcp", (11, 9))],
)
def test_a_free_lock_and_no_lock_tell_the_local_protocols_apart(protocol, expected):
    """The least urgent has a from 0 to 10. One task wants b, and one only computes."""
    holder, absent = job(0, 1, 0, 0, a(10), 0), job(0, 5, None, 0, a(1), 0)
    locker, computer = job(0, 3, 2, 0, b(3), 0), job(0, 4, 2, 1)
    assert responses(protocol, locker, holder, absent)[0] == expected[0]
    assert responses(protocol, computer, holder, absent)[0] == expected[1]


@pytest.mark.parametrize(("protocol", "expected"), [("ceiling", 1), ("mpcp", 9), ("fmlp", 9)])
def test_only_a_boost_keeps_out_a_task_above_the_ceiling(protocol, expected):
    assert responses(protocol, job(0, 9, 2, 1), job(0, 1, 0, 0, a(10), 0))[0] == expected


@pytest.mark.parametrize(("protocol", "expected"), [("inherit", 20), ("pcp", 10), ("ceiling", 10)])
def test_only_inheritance_blocks_twice(protocol, expected):
    jobs = job(0, 3, 2, 0, a(1), 0, b(1), 0), job(0, 2, 1, 0, b(10), 0), job(0, 1, 0, 0, a(10), 0)
    assert responses(protocol, *jobs)[0] == expected


def test_inheritance_passes_along_a_chain():
    top, middle = job(0, 9, 3, 0, b(1), 0), job(0, 5, 4, 50)
    chain = job(0, 2, 1, 0, b(1, a(2)), 0), job(0, 1, 0, 0, a(10), 0)
    assert responses("inherit", top, middle, *chain)[0] == 8 + 2 + 1


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_unlock_lets_a_more_urgent_task_in(protocol):
    jobs = job(0, 2, 1, 0, a(1), 0), job(0, 1, 0, 0, a(10), 0, a(10), 0)
    assert responses(protocol, *jobs) == (10, 21)


def test_opposite_nesting_deadlocks_only_under_inheritance():
    jobs = job(0, 2, 1, 0, b(2, a(1)), 0), job(0, 1, 0, 0, a(2, b(1)), 0)
    assert responses("pcp", *jobs) == responses("ceiling", *jobs) == (5, 6)
    with pytest.raises(FutexlabError, match="wait for ever: p2 for a, p1 for b"):
        responses("inherit", *jobs)


def test_costs_are_charged_to_each_job_and_call():
    work = job(0, 1, 0, 1, a(1, b(1)), 1)
    assert responses("pcp", work, release=1000, lock=100, unlock=10) == (1224,)


def test_as_written_keeps_offsets_and_spreads_the_computing():
    task, _ = job(0, 1, 7, 11, a(1), 0, a(1), 0)
    assert as_written(System((task,)), 50) == Scenario((7,), ((3, 3, 5),), 50)


def test_what_cannot_be_simulated_is_refused():
    with pytest.raises(FutexlabError, match="p1 nests locks"):
        responses("fmlp", job(0, 1, 0, 0, a(1, b(1)), 0))
    with pytest.raises(FutexlabError, match="needs a to stay on one CPU"):
        responses("ceiling", job(0, 1, 0, 0, a(1), 0), job(1, 1, 0, 0, a(1), 0))
    with pytest.raises(FutexlabError, match="steps to simulate"):
        responses("pcp", job(0, 1, 0, 1), until=10**12)
    with pytest.raises(ValueError, match="does not divide p1's computing"):
        responses("pcp", (job(0, 1, 0, 5)[0], (4,)))


def by_ticks(protocol, jobs):
    """One job each, on one CPU, with every priority derived anew before each action."""

    def actions(section):
        inner = [action for each in section.sections for action in actions(each)]
        return [
            ("lock", section.lock),
            *[("work", "")] * section.time,
            *inner,
            ("unlock", section.lock),
        ]

    tasks, todo, ended, owners, waits = [task for task, _ in jobs], {}, {}, {}, {}
    for task, pieces in jobs:
        todo[task] = [("work", "")] * pieces[0]
        for section, piece in zip(task.sections, pieces[1:], strict=True):
            todo[task] += [*actions(section), *[("work", "")] * piece]

    def ceiling(lock):
        return max(t.priority for t in tasks if any(s.lock == lock for s in t.all_sections))

    def level(task):
        if protocol == "ceiling":
            return max([task.priority, *(ceiling(k) + 0.5 for k in owners if owners[k] is task)])
        return max([task.priority, *(level(t) for t in waits if owners[waits[t]] is task)])

    def act(now, released):
        ready = [t for t in tasks if t.offset < released and t not in ended and t not in waits]
        task = max(ready, key=level, default=None)
        if task is None or todo[task][:1] == [("work", "")]:
            return task
        call, lock = todo[task].pop(0) if todo[task] else ("end", "")
        others = [k for k in owners if owners[k] is not task and ceiling(k) >= task.priority]
        if call == "end":
            ended[task] = now - task.offset
        elif call == "lock" and protocol == "pcp" and others:
            waits[task] = max(others, key=ceiling)
            todo[task].insert(0, (call, lock))
        elif call == "lock" and owners.setdefault(lock, task) is not task:
            waits[task] = lock
        elif call == "unlock":
            waiters = [t for t in waits if waits[t] == lock]
            if protocol == "inherit" and waiters:
                owners[lock] = max(waiters, key=level)
                del waits[owners[lock]]
            else:
                del owners[lock]
                for waiter in waiters:
                    del waits[waiter]
        return act(now, released)

    now = 0
    while len(ended) < len(tasks):
        act(now, now)
        if task := act(now, now + 1):
            todo[task].pop(0)
        now += 1
    return tuple(ended[task] for task in tasks)


def test_random_nested_jobs_agree_with_the_slow_simulator():
    rng, told_apart = random.Random(1), 0

    def section(locks):
        first = rng.randrange(len(locks))
        inner = [section(locks[first + 1 :])] if locks[first + 1 :] and rng.random() < 0.5 else []
        return Section(locks[first], rng.randint(0, 5), tuple(inner))

    for _ in range(600):
        jobs = []
        for priority in range(1, 6):
            work = [rng.randint(0, 2)]
            for _ in range(rng.randint(0, 2)):
                work += [section("abc"), rng.randint(0, 2)]
            jobs.append(job(0, priority, rng.randint(0, 4 * priority), *work))
        found = {each: responses(each, *jobs) for each in ("pcp", "ceiling", "inherit")}
        assert found == {each: by_ticks(each, jobs) for each in found}
        told_apart += len(set(found.values())) == 3
    assert told_apart > 20
