"""How long a plan is expected to take by the wall clock, which an emulated board does not keep.

An emulator skips idle time and is slow at busy time, so its pace depends on the experiment. Long
plans are cut by these figures, which therefore must not depend on the machine that we run on.
"""

from __future__ import annotations

from futexlab.model.plan import Plan, Task
from futexlab.targets.base import Machine

PACES: dict[str, float] = {
    "lock-overhead": 2.6,
    "sched-overhead": 3.0,
    "building-blocks": 0.01,
    "monitor-mutex": 0.014,
    "hash-table": 0.98,
    "requeue-interference": 0.25,
    "wake-scaling": 0.32,
    "lock-hold": 0.18,
    "isolation": 0.02,
    "inversion": 0.015,
    "ownership-change": 0.42,
    "unlock-modes": 0.32,
    "picv-timeline": 0.01,
    "client-server": 0.071,
    "picv-overhead": 0.22,
    "picv-helpers": 0.013,
    "blocking": 0.3,
    "fast-path": 0.25,
    "anatomy": 1.4,
    "cross-cpu": 0.14,
    "schedulability": 0.22,
    "applications": 0.055,
    "rt-tests": 0.11,
    "stock-paths": 0.96,
    "lazy-decision": 0.47,
}
"""Host seconds for one of ``Job.seconds`` in the paper profile, from ``benchmarks.paces``."""

_OTHER_PACE = 1.0
_BOOT_SECONDS = 1.2
_EMULATED_CHECK_SECONDS = 0.35

_JOB_SECONDS = 0.05
"""The runner's pause, starting the program, and handing over its records."""


def pace_of(experiment: str) -> float:
    return PACES.get(experiment, _OTHER_PACE)


def task_seconds(task: Task, machine: Machine) -> float:
    if not machine.board.takes_turns:
        return _JOB_SECONDS + task.seconds
    if task.role == "check":
        return _EMULATED_CHECK_SECONDS
    pace = pace_of(task.experiment)
    # The boards of the virtual rack idle by the host's clock.
    return _JOB_SECONDS + task.seconds * (pace if machine.emulator_per_plan else max(pace, 1))


def plan_seconds(plan: Plan, machine: Machine) -> float:
    return _BOOT_SECONDS + sum(task_seconds(task, machine) for task in plan.tasks)
