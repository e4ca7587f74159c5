"""What the pipeline needs from a place to run plans."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.layers import Layer
from futexlab.model.plan import Plan, Task
from futexlab.results.manifest import BoardInfo, KernelInfo
from futexlab.support.processes import Command

STREAM = ".records"
"""The file in a boot's scratch folder that the runner's output ends up in."""


@dataclass(frozen=True)
class Provenance:
    kernel: KernelInfo
    versions: dict[str, str]
    checksums: dict[str, str]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Patience:
    """How long a board may be silent before it counts as hung."""

    wall_seconds: float
    cpu_seconds: float | None = None
    """Of the emulator. Unlike the wall clock, this does not depend on the host's load."""


class Machine(ABC):
    """What plans depend on."""

    board: BoardInfo
    has_variants: bool
    """Whether its kernel has our drivers."""
    has_probe: bool
    takes_layers = False
    """Whether Debian's packages run on it."""
    shifts_time = True
    """Whether, if it is emulated, each plan may choose how long an instruction takes."""

    @abstractmethod
    def unit(self, plan: Plan) -> str:
        """What the board's counter counts under this plan."""


class Target(Machine):
    """A machine that runs each plan as a process of ours."""

    can_trace = False
    large_files: tuple[str, ...] = ()
    """Of those that ``launch_command`` makes, the ones that only its own process opens."""

    @abstractmethod
    def prepare(self) -> Provenance:
        """Install and build what is missing. It comes before any launch."""

    @abstractmethod
    def launch_command(self, plan: Plan, scratch: Path, console: Path) -> Command:
        """A command that runs the plan, started in ``scratch``. It may put files there."""

    def provide(self, layer: Layer) -> dict[str, str]:
        """Make it ready for plans that have this layer. Returns the packages' versions."""
        raise FutexlabError(f"{self.board.name} cannot load Debian's {', '.join(layer.packages)}")

    def provide_tracer(self) -> dict[str, str]:
        """The same for traced plans."""
        raise FutexlabError(f"{self.board.name} cannot be traced")

    def provide_for(self, plans: Iterable[Plan]) -> dict[str, str]:
        """After ``prepare``, and before these plans are launched."""
        plans = list(plans)
        versions = self.provide_tracer() if any(plan.traced for plan in plans) else {}
        for layer in sorted({layer for plan in plans for layer in plan.layers}):
            versions |= self.provide(layer)
        return versions

    def boots_at_once(self, plan: Plan) -> int:
        return 1

    def patience(self, plan: Plan, task: Task | None) -> Patience:
        """For ``task`` to end, or without one, for the runner to speak."""
        return Patience(wall_seconds=120 + 2 * (task.limit_seconds if task else 0))
