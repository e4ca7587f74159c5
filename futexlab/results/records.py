"""The records that a board hands over. docs/formats.md has their bytes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

Status = Literal["ok", "failed", "unsupported", "skipped"]
T = TypeVar("T")


@dataclass(frozen=True)
class Samples:
    """A stretch of one series. A value is ``values / divisor``."""

    case: str
    metric: str
    unit: str
    values: NDArray[np.uint32]
    apart: str | None = None
    """Why these samples stay out of the statistics."""
    thread: str | None = None
    divisor: int = 1
    loop: int = 0
    """If not 0, each value is the total of a loop of this many operations."""


@dataclass(frozen=True)
class Count:
    case: str
    name: str
    count: int


@dataclass(frozen=True)
class Rows:
    case: str
    table: str
    columns: tuple[str, ...]
    cells: NDArray[np.int64]
    """One row for each row, one column for each of ``columns``."""


@dataclass(frozen=True)
class Fact:
    name: str
    value: str


@dataclass(frozen=True)
class Check:
    name: str
    variant: str
    outcome: str
    """``passed``, ``failed`` or ``skipped``."""
    detail: str = ""


@dataclass(frozen=True)
class Functions:
    """What the kernel's functions ran in a job's system calls and faults, in one order."""

    names: list[str]
    instructions: list[int]
    calls: list[int]
    sizes: list[int]
    """Of their code, in bytes."""
    others: dict[str, int] = field(default_factory=dict)
    """The sizes of all that did not run. Only the first job of a first repetition has them."""


@dataclass(frozen=True)
class Cpu:
    """What the runner saw of one CPU that the job could use. ``None`` is what it could not read."""

    number: int
    counter_khz: int | None = None
    """The counter's rate by the board's clock, right after the job."""
    nominal_khz: int | None = None
    """The rate at which Linux believed the CPU to run."""
    constant_rate: int = 0
    """1 if the counter keeps its rate when the CPU slows down, as a PC's does."""
    interrupts: int | None = None
    """Those of devices, during the job."""


Record = Samples | Count | Rows | Fact | Check | Functions


@dataclass(frozen=True)
class FinishedJob:
    """One program's run. Only the samples of a job whose status is ``ok`` are results."""

    experiment: str
    variant: str
    repetition: int
    """Counted from 0."""
    status: Status = "ok"
    reason: str = ""
    role: Literal["check", "measure"] = "measure"
    program: str = ""
    part: str = ""
    records: list[Record] = field(default_factory=list)
    cpus: list[Cpu] = field(default_factory=list)

    def of_kind(self, kind: type[T]) -> list[T]:
        return [record for record in self.records if isinstance(record, kind)]
