"""Torturing a kernel: what one boot runs, and what it reports."""

from __future__ import annotations

import math
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from futexlab.errors import FutexlabError
from futexlab.model.plan import Plan, Task
from futexlab.results.records import Count
from futexlab.run.oneoff import BootResult

KERNELS = (
    ("qemu-arm64", ("debug", "preempt-rt")),
    ("qemu-arm64", ("debug",)),
    ("qemu-armv7", ("debug",)),
    ("qemu-x86_64", ("debug",)),
)
"""The targets and flavours that a full run covers."""

FEWEST_CPUS = 2

# For coming to rest, for the fixed parts of fl-misuse and for the search for leaks.
_SPARE_SECONDS = 900
# At 8 ns an instruction, timers often strike inside the short paths.
_TIME_SHIFT = 3
# By the host's clock, timer ticks would take a third of a debug kernel's time.
_DEBUG_SLOW_CLOCK = 4
_DEBUG_PACE = 8
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}
_LONGEST_SECONDS = 7 * 24 * 3600


def parse_duration(text: str) -> int:
    found = re.fullmatch(r"([0-9]{1,9})([smh]?)", text.strip())
    seconds = int(found[1]) * _UNITS[found[2]] if found else 0
    if not 0 < seconds <= _LONGEST_SECONDS:
        raise FutexlabError(f"{text!r} is not a duration of up to a week, such as 90s, 10m or 2h")
    return seconds


@dataclass(frozen=True)
class Torture:
    """With goals for ``entries`` or ``kills``, ``seconds`` is only the limit."""

    seed: int
    seconds: int
    entries: int = 0
    kills: int = 0
    variants: tuple[str, ...] = ()
    parallel: bool = True
    """Otherwise the CPUs take turns, and a seed repeats the run exactly."""
    cpus: int | None = None
    """The most that the lock stress uses. By default, parallel CPUs each get a core of the host."""
    debug: bool = False
    """Whether the kernel is of the ``debug`` flavour."""
    emulated: bool = True

    def stress(self) -> Plan:
        goals = "--entries", str(self.entries), "--kills", str(self.kills)
        pace = "--pace", str(_DEBUG_PACE if self.debug else 1)
        variants = (word for name in self.variants for word in ("--variant", name))
        # Any more would spend their time spinning on the locks of CPUs that the host has stopped.
        cores = max(len(os.sched_getaffinity(0)), FEWEST_CPUS) if self.parallel else None
        plan = self._plan("fl-torture", self.seconds, *goals, *pace, *variants)
        return replace(plan, most_cpus=self.cpus or cores)

    def misuse(self) -> Plan:
        seconds = 30 if self.entries or self.kills else math.ceil(self.seconds / 5)
        return self._plan("fl-misuse", seconds)

    def _plan(self, program: str, seconds: int, *words: str) -> Plan:
        slow_clock = _DEBUG_SLOW_CLOCK if self.debug and self.parallel and self.emulated else 1
        seconds = math.ceil(seconds / slow_clock)
        argv = (program, "--seed", str(self.seed), "--seconds", str(seconds), *words)
        # After a first warning, everything else may be its consequence.
        return Plan(
            (Task(argv, seconds, limit=seconds + _SPARE_SECONDS),),
            time_shift=0 if self.parallel else _TIME_SHIFT,
            parallel=self.parallel,
            slow_clock=slow_clock,
            kernel_arguments=("panic_on_warn=1", "sysctl.kernel.panic_on_rcu_stall=1"),
        )


def counts_of(result: BootResult) -> dict[str, Counter[str]]:
    """By variant, and under ``events`` and ``misuse``."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for job in result.jobs:
        for count in job.of_kind(Count):
            counts[count.case][count.name] += count.count
    return counts


def failures_of(result: BootResult) -> list[str]:
    """A kernel that could not be tortured has not passed."""
    return result.errors + [job.reason for job in result.jobs if job.status == "unsupported"]
