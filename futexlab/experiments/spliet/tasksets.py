"""The paper's random task sets, and the jobs that run them."""

from __future__ import annotations

import random
from dataclasses import dataclass

from futexlab.model.experiment import Job, PlanContext

# In nanoseconds.
SECTION = (25_000, 45_000)
EXECUTION = (25_000, 65_000)
PERIOD = (600_000, 800_000)

LOWEST_PRIORITY = 10
SHAPES = {"one-core": (5, 1), "three-cores": (6, 3)}
"""The tasks and CPUs of each group."""


@dataclass(frozen=True)
class Task:
    priority: int
    cpu: int
    period: int
    outside: int
    inside: int

    def argument(self) -> str:
        return f"{self.priority},{self.cpu},{self.period},{self.outside},{self.inside}"


def draw(rng: random.Random, group: str, board_cpus: int) -> list[Task]:
    """Priorities are rate-monotonic. CPU 0 is left to the control thread if there is room."""
    tasks, cpus = SHAPES[group]
    first_cpu = 1 if board_cpus > cpus else 0
    periods = [rng.randint(*PERIOD) for _ in range(tasks)]
    slowest_first = sorted(range(tasks), key=lambda index: -periods[index])
    return [
        Task(
            priority=LOWEST_PRIORITY + slowest_first.index(index),
            cpu=first_cpu + index % cpus,
            period=period,
            outside=rng.randint(*EXECUTION),
            inside=rng.randint(*SECTION),
        )
        for index, period in enumerate(periods)
    ]


def jobs(
    context: PlanContext, variant: str, group: str, measure: str, sets: int, milliseconds: int
) -> list[Job]:
    """Every variant of a group gets the same task sets, in both experiments."""
    planned = []
    for number in range(sets):
        tasks = draw(context.rng(f"task set {group} {number}"), group, context.cpus)
        args = ["--variant", variant, "--measure", measure, "--ms", str(milliseconds)]
        for task in tasks:
            args += ["--task", task.argument()]
        planned.append(
            Job(
                variant=variant,
                program="fl-lock-overhead",
                args=tuple(args),
                seconds=milliseconds / 1000 + 0.05,
                cpus=SHAPES[group][1],
                needs_probe=measure == "scheduler",
                part=group,
            )
        )
    return planned
