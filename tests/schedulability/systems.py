"""Small systems for the tests of the analysis. Times are given in microseconds."""

import random
from dataclasses import replace

from futexlab.rta.locking.analysis import analyse
from futexlab.rta.locking.drawing import draw_system
from futexlab.rta.locking.model import ACROSS_CPUS, Costs, Section, System, Task

US = 1_000
FREE = Costs()


def held(lock, time, *inner):
    return Section(lock, time * US, inner)


def task(name, cpu, priority, period, compute, *sections, deadline=None):
    return Task(name, cpu, priority, period * US, (deadline or period) * US, compute * US, sections)


def system_of(*tasks, costs=FREE):
    locks = dict.fromkeys(section.lock for each in tasks for section in each.all_sections)
    return System(tasks, tuple(locks), costs)


def bounds_of(system, protocol, costs=FREE):
    return {b.task.name: b.bound and b.bound / US for b in analyse(system, protocol, costs)}


def drawn(seed, protocol, load=(0.2, 0.8)):
    """With ties, priorities that are not rate-monotonic, and nesting where it is allowed."""
    rng, across = random.Random(seed), protocol in ACROSS_CPUS
    system = draw_system(
        rng,
        cpus=rng.randint(2, 3) if across else rng.randint(1, 2),
        tasks_per_cpu=rng.randint(2, 4 if across else 6),
        load=rng.uniform(*load),
        locks=rng.randint(1, 4),
        periods=[2000 * US, 3000 * US, 5000 * US, 8000 * US, 20_000 * US],
        section=range(10 * US, 200 * US),
        most_sections=2,
        share=rng.uniform(0.3, 0.8),
        local=not across,
        nested=not across,
    )
    coarse, noise = rng.choice([1, 2, 4]), rng.choice([0, 0, 2])
    tasks = (
        replace(each, priority=each.priority // coarse + rng.randint(-noise, noise))
        for each in system.tasks
    )
    return replace(system, tasks=tuple(tasks))
