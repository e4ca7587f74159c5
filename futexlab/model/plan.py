"""What one boot does, and the file that tells the runner."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

from futexlab.layers import Layer

CHECK_PROGRAM = "fl-check"
Intake = Callable[[Path], Callable[[dict[str, Any], bytes], bytes]]
"""Given the run's folder: what goes into the raw file for each record of one boot."""


@dataclass(frozen=True)
class Task:
    """A job as the runner sees it."""

    argv: tuple[str, ...]
    seconds: float
    """About how long it takes by the board's clock."""
    experiment: str = ""
    variant: str = ""
    repetition: int = 0
    role: Literal["check", "measure"] = "measure"
    part: str = ""
    gate: str = ""
    """The variant whose checks must have passed earlier in the same boot."""
    limit: int | None = None
    outside_io: bool = False
    unprivileged: bool = False
    """Whether it is from an experiment's ``host_plan``."""
    preempt_rt: bool = False
    round: int = 0
    """The same for the jobs of several variants that are compared with each other."""

    @property
    def limit_seconds(self) -> int:
        """After this long by the board's clock, the runner kills it."""
        return self.limit or math.ceil(5 * self.seconds) + 30


@dataclass(frozen=True)
class Plan:
    tasks: tuple[Task, ...]
    time_shift: int = 0
    memory_mib: int = 512
    outside_io: bool = False
    parallel: bool = False
    """Whether emulated CPUs really run side by side, which makes timings meaningless."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Put into the folder in which the tasks run."""
    kernel_arguments: tuple[str, ...] = ()
    layers: tuple[Layer, ...] = ()
    traced: bool = False
    """Whether its tasks need LTTng's kernel modules."""
    most_cpus: int | None = None
    """An emulated board starts with no more than these."""
    slow_clock: int = 1
    """The clock of parallel emulated CPUs runs this many times slower than the host's, up to 4."""
    users_program: bool = False
    """Whether its jobs are a user's program, which may never end or print without end."""
    plugin: bool = False
    """Whether the emulator loads the plugin that traces instructions."""
    side_by_side: bool = False
    """Whether the plugin gives each counting CPU a time of its own."""
    probed: bool = False
    """Whether it has a job that needs the kernel's probe, and so the probe's counter."""
    count_functions: bool = False
    """Whether the emulator counts what each of the kernel's functions runs in its jobs."""
    phase_seed: int | None = None
    """If given, it decides how much longer each task waits to start, and which memory is free."""
    intake: Intake | None = None

    @property
    def unprivileged(self) -> bool:
        return bool(self.tasks) and all(task.unprivileged for task in self.tasks)

    @property
    def preempt_rt(self) -> bool:
        """Whether it needs a PREEMPT_RT kernel."""
        return any(task.preempt_rt for task in self.tasks)

    def render(self, environment: Mapping[str, str]) -> bytes:
        lines: list[tuple[str, ...]] = [("futexlab-plan", "1")]
        lines += [("env", name, value) for name, value in environment.items()]
        if self.phase_seed is not None:
            lines.append(("env", "FUTEXLAB_PHASE_SEED", str(self.phase_seed)))
        for task in self.tasks:
            filed_under = (task.role, task.experiment, task.variant, str(task.repetition))
            lines.append(
                ("job", *filed_under, task.part, task.gate, str(task.limit_seconds), *task.argv)
            )
        lines.append(("end",))
        return "".join("\t".join(map(_escaped, line)) + "\n" for line in lines).encode()


def _escaped(text: str) -> str:
    return quote(text, safe=" /=,:", errors="surrogateescape")
