"""The jobs that run a program under the preloadable library."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from futexlab.layers import Layer
from futexlab.model.experiment import Job, PlanContext
from futexlab.model.plan import Task

# After it has stopped the program, fl-run still has to hand over what it has recorded.
_HANDING_OVER_SECONDS = 120


@dataclass(frozen=True)
class Launch:
    """A program, and how ``fl-run`` is to run it."""

    name: str
    argv: tuple[str, ...]
    seconds: float
    priority: int = 10
    """For threads that the variant needs to be SCHED_FIFO, and the program does not make so."""
    ceiling: int = 0
    ignore_protocols: bool = False
    before: str = ""
    """A shell command that prepares its input."""
    verify: str = ""
    """A shell command that succeeds if the file ``output`` holds the right result."""
    libraries: str = ""
    """A further folder for the loader to search."""
    layers: tuple[Layer, ...] = ()
    seed: int = 0
    """If not 0, emulated CPUs get short turns, and this decides the program's phasing."""
    alarm: int = 0
    """If not 0, its files are kept and its waits explained. This many ns are an inversion."""

    def phased(self, context: PlanContext) -> Launch:
        return replace(self, seed=context.rng("phasing").randrange(1, 1 << 31))

    def job(self, variant: str, samples: int = 0) -> Job:
        """With room for samples it records the locks, and without it gives the run time."""
        options = {
            "variant": variant,
            "name": self.name,
            "priority": self.priority,
            "ceiling": self.ceiling,
            "ignore-protocols": int(self.ignore_protocols),
            "samples": samples,
            "before": self.before,
            "verify": self.verify,
            "libraries": self.libraries,
            "seed": self.seed or "",
        }
        limit = Task((), self.seconds).limit_seconds
        options |= {"alarm": self.alarm, "limit": limit} if self.alarm else {}
        words = [w for key, value in options.items() if value != "" for w in (f"--{key}", value)]
        arguments = (*map(str, words), "--", *self.argv)
        job = Job(variant, "fl-run", arguments, self.seconds, part=self.name, layers=self.layers)
        return replace(job, limit=limit + _HANDING_OVER_SECONDS) if self.alarm else job

    def jobs(self, variants: Sequence[str], samples: int) -> list[Job]:
        """Recording slows a program down, so it gets a run of its own."""
        return [self.job(variant, room) for variant in variants for room in sorted({0, samples})]
