"""Turning a plan into one whose measurements LTTng records."""

from __future__ import annotations

from dataclasses import replace

from futexlab.builder.lttng import WRAPPER
from futexlab.layers import Layer
from futexlab.model.plan import Plan, Task

TOOLS = Layer(
    ("lttng-tools",),
    keep=(
        "usr/bin/lttng",
        "usr/bin/lttng-sessiond",
        "usr/lib/*/lttng-consumerd",
        "usr/share/xml/lttng/*",
        "*/libgcc_s.so.1",
    ),
)
NOTE = "LTTng traced this run. Its figures include the tracer's cost."
DEFAULT_BUFFER_KIB = 8192
LEAST_BUFFER_KIB, MOST_BUFFER_KIB = 32, 65536

_SUBBUFFERS = 8
# The wrapper keeps up to 64 MiB of each CPU's events in memory, and copies them once.
_MIB_FOR_EACH_CPU = 160
_SETUP_SECONDS = 2
_SETUP_LIMIT_SECONDS = 600


def traced(plan: Plan, buffer_kib: int, cpus: int) -> Plan:
    """The protocol checks stay untraced."""

    def wrapped(task: Task) -> Task:
        return replace(
            task,
            argv=(WRAPPER, str(buffer_kib // _SUBBUFFERS), *task.argv),
            seconds=task.seconds + _SETUP_SECONDS,
            limit=task.limit_seconds + _SETUP_LIMIT_SECONDS,
        )

    return replace(
        plan,
        tasks=tuple(wrapped(task) if task.role == "measure" else task for task in plan.tasks),
        memory_mib=plan.memory_mib + cpus * (_MIB_FOR_EACH_CPU + buffer_kib // 1024),
        layers=(*plan.layers, TOOLS),
        traced=True,
    )
