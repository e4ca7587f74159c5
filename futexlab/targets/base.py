"""What a run asks of a target: boards that take plans and return records."""

from __future__ import annotations

import math
import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol, TypeVar

from futexlab.errors import FutexlabError
from futexlab.layers import Layer
from futexlab.model.plan import Plan
from futexlab.model.platforms import why_not_ported
from futexlab.model.request import Request
from futexlab.model.variants import Variant
from futexlab.results.manifest import BoardInfo, FurtherKernel, KernelInfo
from futexlab.results.rack import RackManifest
from futexlab.results.virtual import VirtualMachine
from futexlab.targets.outcome import Boot, Outcome


@dataclass(frozen=True)
class Provenance:
    kernel: KernelInfo
    versions: dict[str, str]
    checksums: dict[str, str]
    notes: list[str] = field(default_factory=list)
    setup: dict[str, str] = field(default_factory=dict)
    virtual_machine: VirtualMachine | None = None
    preempt_rt: FurtherKernel | None = None


@dataclass(frozen=True)
class Lost:
    """A board has hung, died or come up wrong."""

    incident: str
    during: Boot | None = None


class Attendant(Protocol):
    """Whoever waits for a board."""

    stop: threading.Event

    def show(self, doing: str, jobs_done: int = 0) -> None:
        """``jobs_done`` counts those of the boots that have not ended."""

    def note(self, remark: str) -> None:
        """Something that the user should know, and that fails nothing."""


class Work(Attendant, Protocol):
    """One board's share of a run, as its driver sees it."""

    folder: Path
    waiting: list[Boot]
    """Those that have not ended, in the order in which they are to run."""
    shares: bool
    """Whether it shares a run with other boards, so that more may come once these have ended."""

    def started(self, boot: Boot) -> None: ...

    def ended(self, boot: Boot, outcome: Outcome) -> None:
        """Takes it off ``waiting``, and may put another there."""


class Driver(ABC):
    """A board that is ours for the time being. Whether to try again is the run's decision."""

    retries = 0

    @abstractmethod
    def attempt(self) -> Lost | None:
        """Run some or all of the waiting plans. It returns soon once the work is stopped."""

    def recover(self) -> str:
        """Bring a lost board back, and say what was done."""
        return "It was tried again"


class Machine(ABC):
    """One board: what its plans depend on, and the way to run them."""

    name: str
    board: BoardInfo
    has_variants: bool
    """Whether its kernel has our drivers."""
    why_no_probe: str | None = None
    takes_layers = False
    """Whether Debian's packages run on it."""
    emulator_per_plan = False
    """Whether each plan starts an emulator, and so chooses its speed and its devices.

    A virtual machine runs in real time, so its devices spoil no repeatable run."""
    why_no_plugin: str | None = "needs an emulator that futexlab starts, to load its plugin"
    is_preempt_rt = False
    """Whether its own kernel is."""
    why_no_further_kernel: str | None = "this machine runs another"
    """Why it cannot boot a PREEMPT_RT kernel besides its own."""

    @property
    def series(self) -> str | None:
        """That of its Linux, where that decides which variants it has."""
        return None

    def why_lacking(self, variant: Variant) -> str | None:
        """Why its kernel cannot run this variant, if it cannot."""
        if variant.stock:
            return None
        for family in variant.kernel_families:
            if not_ported := self.series and why_not_ported(self.series, family):
                own = family == variant.family
                return not_ported if own else f"builds on the family {family}, which {not_ported}"
        return None if self.has_variants else "needs the futexlab kernel"

    def lacking_rights(self) -> str | None:
        """Why real-time jobs cannot run on it, if they cannot."""
        return None

    def why_so_few_cpus(self) -> str:
        """What to add to the reason of a job that needs more."""
        return ""

    def unobtainable(self, layer: Layer) -> str | None:
        """Why an unprivileged job cannot have this layer. It may try, to find out."""
        return None

    def boots_at_once(self, plan: Plan) -> int:
        return 1

    @abstractmethod
    def unit(self, plan: Plan) -> str:
        """What the board's counter counts under this plan."""

    @abstractmethod
    def ready_for(self, plans: Sequence[Plan]) -> Provenance:
        """Install and build what these need. No real board is touched."""

    @abstractmethod
    def use(self, work: Work) -> AbstractContextManager[Driver]:
        """Take the board, and give it back with all that it has handed over stored."""


class Target(ABC):
    """What the user names: one board, such as an emulator or the host, or a rack of them."""

    name: str
    can_trace = False
    can_share = False

    @abstractmethod
    def machines(self) -> Sequence[Machine]: ...

    def rack_manifest(self, run: str, started: datetime, request: Request) -> RackManifest | None:
        """If the run has a folder for each board, what ties those together."""
        return None

    @property
    def given(self) -> dict[str, Path]:
        """The user's files, as in the manifest, by which a resumed run opens it again."""
        return {}


M = TypeVar("M", bound=Machine)


def by_folder(machines: Sequence[M], request: Request) -> dict[str, list[M]]:
    """Each board has a run of its own, or else each type has one that its boards share."""
    found: dict[str, list[M]] = {}
    for machine in machines:
        found.setdefault(machine.board.name if request.share else machine.name, []).append(machine)
    return found


def hang_seconds() -> float | None:
    """The user's own limit on any board's silence."""
    text = os.environ.get("FUTEXLAB_HANG_SECONDS")
    if not text:
        return None
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise FutexlabError(f"FUTEXLAB_HANG_SECONDS is {text!r}, which is not a positive number")
    return seconds
