"""The paper and its published figures."""

from __future__ import annotations

from collections.abc import Mapping

from futexlab.model.experiment import Paper
from futexlab.model.findings import Number, Table

PAPER = Paper(
    key="uprio",
    authors="Zuepke",
    title="Turning Futexes Inside-Out: Efficient and Deterministic User Space Synchronization "
    "Primitives for Real-Time Systems with IPCP",
    year=2020,
    platform="Cortex-A8, A9 (i.MX6Q) and A15 boards under the Marron RTOS",
)

VARIANTS = ("syscall", "futex", "monitor")
CORES = ("Cortex-A8", "Cortex-A9", "Cortex-A15")

Cycles = tuple[int | None, int | None, int | None]
"""One value for each of ``CORES``. A board with too few cores has none."""

# Table 2.
BLOCKS: dict[tuple[str, ...], Cycles] = {
    ("barriers",): (33, 6, 20),
    ("cas",): (8, 22, 30),
    ("spin-pair",): (74, 38, 108),
    ("prio-pair",): (17, 12, 6),
    ("null-syscall",): (177, 107, 205),
}
MUTEXES: dict[tuple[str, ...], Cycles] = {
    ("uncontended", "syscall"): (711, 465, 742),
    ("uncontended", "futex"): (110, 87, 175),
    ("uncontended", "monitor"): (218, 147, 260),
    ("same-core", "syscall"): (1557, 1137, 1503),
    ("same-core", "futex"): (2051, 1838, 1995),
    ("same-core", "monitor"): (1792, 1668, 1689),
    ("trylock-2", "syscall"): (None, 1172, 1696),
    ("trylock-2", "futex"): (None, 302, 495),
    ("trylock-2", "monitor"): (None, 712, 1087),
    ("trylock-4", "syscall"): (None, 3182, None),
    ("trylock-4", "futex"): (None, 779, None),
    ("trylock-4", "monitor"): (None, 2445, None),
}
TABLE_2 = BLOCKS | MUTEXES

# Sections 7.1 and 7.2, for each of VARIANTS.
SYSTEM_CALLS = {
    "free-pair": (2, 0, 0),
    "lock-best": (1, 1, 1),
    "lock-worst": (1, 1, 2),
    "unlock-best": (1, 1, 1),
    "unlock-worst": (1, 1, 1),
    "wait-best": (3, 1, 1),
    "wait-worst": (3, 4, 5),
    "notify-best": (3, 1, 1),
    "notify-worst": (3, 2, 2),
}


def table_2(beside: str, labels: tuple[str, ...], rows: Mapping[tuple[str, ...], Cycles]) -> Table:
    """A part of Table 2, to stand next to ours."""
    return Table(
        key=f"{beside}-published",
        title="The paper's Table 2",
        unit="cycles",
        columns=(*labels, *CORES),
        rows=[(*names, *map(Number, cycles)) for names, cycles in rows.items()],
        published=True,
        beside=beside,
    )
