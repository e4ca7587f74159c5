"""One plan on one board, and what came of it."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from futexlab.model.plan import Plan
from futexlab.results.bundle import Bundle
from futexlab.results.manifest import Conditions
from futexlab.results.records import Check, Fact, FinishedJob
from futexlab.results.virtual import Steal

FAILED_CHECK = "failed the check"
_LAST_WORDS = re.compile(
    r"(?:Kernel panic|Unable to handle kernel|Internal error:|kernel BUG at|futexlab-\w+:"
    r"|KVM internal error|KVM: entry failed"
    r"|qemu-system-\w+: (?!terminating|warning)).*"
)


@dataclass(frozen=True)
class Boot:
    title: str
    plan: Plan
    raw: Path
    console: Path
    traces: Path | None = None
    run: str | None = None
    """The ``identity`` of the run that it belongs to."""


@dataclass
class Outcome:
    wall_seconds: float
    facts: dict[str, str] = field(default_factory=dict)
    jobs: list[FinishedJob] = field(default_factory=list)
    """With their checks and facts. Their samples stay in the raw file."""
    errors: list[str] = field(default_factory=list)
    boot_id: str | None = None
    conditions: Conditions | None = None
    steal: Steal | None = None
    broke_off: bool = False
    """Whether the boot ended in the middle of the job after ``jobs``."""
    stopped: bool = False
    """Whether futexlab ended it, through no fault of its own."""


def read_outcome(
    raw: Path,
    seconds: float,
    trouble: str | None,
    guess: Callable[[], str],
    during: str = "",
    stopped: bool = False,
) -> Outcome:
    """If the records break off, the cause is ``trouble``, the runner's own, or else ``guess``."""
    bundle = Bundle(raw)
    jobs = [
        replace(job, records=[r for r in job.records if isinstance(r, Check | Fact)])
        for job in bundle
    ]
    errors = [error for job in jobs if (error := _failure_of(job))]
    if bundle.damage:
        cause = trouble or next(iter(bundle.errors), None) or guess()
        errors.append(f"{cause}{during}")
    broke_off, stopped = bundle.unfinished is not None, stopped and bool(bundle.damage)
    return Outcome(seconds, bundle.facts, jobs, errors, broke_off=broke_off, stopped=stopped)


def last_words(console: str) -> str | None:
    found = _LAST_WORDS.findall(console)
    panic = [line for line in found[1:] if line.startswith("Kernel panic")]
    return "; ".join(line.strip() for line in [*found[:1], *panic[:1]]) or None


def _failure_of(job: FinishedJob) -> str | None:
    failed = [check for check in job.of_kind(Check) if check.outcome == "failed"]
    if failed:
        return "; ".join(f"{c.variant} {FAILED_CHECK} {c.name}: {c.detail}" for c in failed)
    if job.status == "failed":
        name = " ".join(filter(None, [job.variant, job.part]))
        return f"{name}: {job.reason}" if name else job.reason
    return None
