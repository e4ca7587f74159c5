"""Targets that run each plan as a process of ours: the emulators, KVM and the host."""

from __future__ import annotations

import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from futexlab.builder.lttng import require_traceable
from futexlab.errors import FutexlabError
from futexlab.layers import Layer
from futexlab.model.plan import Plan, Task
from futexlab.results.bundle import stored_frame
from futexlab.results.manifest import FurtherKernel
from futexlab.support.processes import Command
from futexlab.targets.base import Driver, Machine, Provenance, Target, Work
from futexlab.targets.collector import ToStore
from futexlab.targets.outcome import Boot
from futexlab.targets.session import Session, Timeout
from futexlab.targets.supervisor import Supervisor

_POLL_SECONDS = 0.1
# Waking up on a machine that is being measured disturbs it.
_POLL_SECONDS_UNEMULATED = 0.5


class LocalTarget(Target, Machine):
    large_files: tuple[str, ...] = ()
    """Of those that ``launch_command`` makes, the ones that only its own process opens."""
    why_no_counter: str | None = None
    """Why ``provide_counter`` could not."""

    @abstractmethod
    def prepare(self) -> Provenance:
        """Install and build what is missing. It comes before any launch."""

    @abstractmethod
    def launch_command(self, plan: Plan, scratch: Path, console: Path) -> Command:
        """A command that runs the plan, started in ``scratch``. It may put files there."""

    def provide(self, layer: Layer) -> dict[str, str]:
        """Make it ready for plans that have this layer. Returns the packages' versions."""
        raise FutexlabError(f"{self.name} cannot load Debian's {', '.join(layer.packages)}")

    def provide_tracer(self) -> dict[str, str]:
        """The same for traced plans."""
        raise FutexlabError(f"{self.name} cannot be traced")

    def provide_plugin(self) -> None:
        """The same for plans with the emulator's plugin."""
        raise FutexlabError(f"{self.name} has no emulator to load a plugin")

    def provide_counter(self) -> None:
        """The same for plans whose kernel functions are counted."""
        raise FutexlabError(f"{self.name} has no emulator to count the kernel's functions")

    def provide_preempt_rt(self) -> FurtherKernel:
        """The same for plans that need PREEMPT_RT, if its own kernel is not."""
        raise FutexlabError(f"{self.name} cannot boot a further kernel")

    def provide_for(self, plans: Iterable[Plan]) -> dict[str, str]:
        """After ``prepare``, and before these plans are launched."""
        plans = list(plans)
        versions = self.provide_tracer() if any(plan.traced for plan in plans) else {}
        if any(plan.plugin or plan.side_by_side for plan in plans):
            self.provide_plugin()
        if any(plan.count_functions for plan in plans):
            self.provide_counter()
        for layer in sorted({layer for plan in plans for layer in plan.layers}):
            versions |= self.provide(layer)
        return versions

    def to_store(self, plan: Plan, scratch: Path) -> ToStore:
        """How the records of this plan's boot are stored."""
        return stored_frame

    def supervisor(self) -> Supervisor:
        return Supervisor()

    def timeout(self, plan: Plan, task: Task | None) -> Timeout:
        """For ``task`` to end, or without one, for the runner to speak."""
        return Timeout(wall_seconds=120 + 2 * (task.limit_seconds if task else 0))

    def machines(self) -> Sequence[Machine]:
        return [self]

    def ready_for(self, plans: Sequence[Plan]) -> Provenance:
        if any(plan.traced for plan in plans) and self.series:
            require_traceable(self.series)
        provenance = self.prepare()
        versions = provenance.versions | self.provide_for(plans)
        wanted = not self.is_preempt_rt and any(plan.preempt_rt for plan in plans)
        further = self.provide_preempt_rt() if wanted else None
        return replace(provenance, versions=versions, preempt_rt=further)

    @contextmanager
    def use(self, work: Work) -> Iterator[Driver]:
        # The longest first, so that the host's cores finish together.
        work.waiting.sort(key=_effort, reverse=True)
        yield Launcher(lambda boot: self, work)


class Launcher(Driver):
    """A boot that fails is an outcome, and the next one starts afresh, so no board is ever lost."""

    def __init__(self, target_of: Callable[[Boot], LocalTarget], work: Work) -> None:
        """The boots start in the order in which they wait."""
        self._target_of = target_of
        self._work = work
        self._running: dict[Path, Session] = {}

    def attempt(self) -> None:
        work = self._work
        with ExitStack() as cleanup:
            try:
                while work.waiting and not work.stop.is_set():
                    self._start_some()
                    emulated = self._target_of(work.waiting[0]).board.emulated
                    time.sleep(_POLL_SECONDS if emulated else _POLL_SECONDS_UNEMULATED)
                    for session in [s for s in self._running.values() if s.is_over()]:
                        self._end(session)
                    self._show()
            finally:
                for session in self._running.values():
                    cleanup.callback(self._end, session, stopped=True)

    def _start_some(self) -> None:
        for boot in (boot for boot in self._work.waiting if boot.raw not in self._running):
            target = self._target_of(boot)
            if len(self._running) >= target.boots_at_once(boot.plan):
                break
            self._work.started(boot)
            self._running[boot.raw] = Session(target, boot)

    def _end(self, session: Session, stopped: bool = False) -> None:
        del self._running[session.boot.raw]
        self._work.ended(session.boot, session.finish(stopped))

    def _show(self) -> None:
        running = self._running.values()
        now = [f"{s.boot.title} {s.task.variant if s.task else ''}".strip() for s in running]
        self._work.show(", ".join(now), sum(session.jobs_done for session in running))


def _effort(boot: Boot) -> float:
    return sum(task.seconds for task in boot.plan.tasks) / (1 << boot.plan.time_shift)
