"""Boots that are not part of a run: protocol checks and single programs."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.model.plan import CHECK_PROGRAM, Plan, Task
from futexlab.results.bundle import Bundle
from futexlab.results.records import FinishedJob
from futexlab.results.virtual import Steal
from futexlab.run.driving import Assignment, drive
from futexlab.run.interrupts import interrupts_deferred
from futexlab.support.text import decode
from futexlab.targets.local import LocalTarget
from futexlab.targets.outcome import Boot, Outcome

CONTROLS = "controls"
_EXTENDED_CHECK_SECONDS = 20
# They taint the kernel, so a boot that measures goes without.
_IN_KERNEL_TESTS = ("kunit.enable=1",)


@dataclass(frozen=True)
class BootResult:
    jobs: list[FinishedJob]
    facts: dict[str, str]
    errors: list[str]
    console: str
    wall_seconds: float
    steal: Steal | None = None

    @property
    def output(self) -> str:
        """The console from the first job on, or all of it if no job started."""
        return self.console[max(self.console.find("fl-runner: start"), 0) :]


@dataclass
class _InMemory:
    on_result: Callable[[str, BootResult], None]
    results: dict[str, BootResult]

    def started(self, boot: Boot) -> None:
        pass

    def ended(self, boot: Boot, outcome: Outcome) -> None:
        console, jobs = decode(boot.console.read_bytes()), list(Bundle(boot.raw))
        timing = outcome.wall_seconds, outcome.steal
        result = BootResult(jobs, outcome.facts, outcome.errors, console, *timing)
        self.results[boot.title] = result
        self.on_result(boot.title, result)

    def note_incident(self, incident: str) -> None:
        raise FutexlabError(incident)

    def note(self, remark: str) -> None:
        pass


def run_plans(
    target: LocalTarget,
    plans: Mapping[str, Plan],
    on_result: Callable[[str, BootResult], None] = lambda title, result: None,
) -> dict[str, BootResult]:
    """Boot a prepared target once for each plan. Nothing is kept on disk."""
    target.provide_for(plans.values())
    kept = _InMemory(on_result, {})
    with tempfile.TemporaryDirectory(prefix="futexlab-") as folder, interrupts_deferred() as stop:
        boots = [
            Boot(title, plan, Path(folder, f"{number}.raw"), Path(folder, f"{number}.log"))
            for number, (title, plan) in enumerate(plans.items())
        ]
        drive(target.name, [work := Assignment(target, Path(folder), boots, kept)], stop)
    if work.error:
        raise FutexlabError(work.error)
    return kept.results


def check_plans(
    variants: Sequence[str], *, controls: bool, only: str | None, parallel: bool
) -> dict[str, Plan]:
    """A boot for each variant, so that one's crash does not hide the others' outcomes."""
    arguments = {variant: ["--extended", "--variant", variant] for variant in variants}
    if controls:
        arguments[CONTROLS] = ["--controls"]
    plans = {}
    for title, words in arguments.items():
        argv = (CHECK_PROGRAM, *words, *(["--only", only] if only else []))
        task = Task(argv, _EXTENDED_CHECK_SECONDS, variant=title, role="check", limit=600)
        plans[title] = Plan((task,), parallel=parallel, kernel_arguments=_IN_KERNEL_TESTS)
    return plans
