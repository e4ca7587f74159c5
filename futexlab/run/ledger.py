"""Keeping a run's manifest true, on disk, while its boots come and go."""

from __future__ import annotations

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import TypeVar

from futexlab.model.experiment import RT
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import (
    BootInfo,
    CheckInfo,
    Conditions,
    FurtherKernel,
    Manifest,
    Unsupported,
)
from futexlab.results.normalise import discard_normalised
from futexlab.results.rack import BoardFolder, RackFolder, RackManifest
from futexlab.results.records import Check, Fact, FinishedJob
from futexlab.run.forecast import forecast, is_long, roughly
from futexlab.run.pace import plan_seconds
from futexlab.run.planning import BoardPlan, Repetition, remainder
from futexlab.support.files import sha256_of
from futexlab.support.progress import duration, say
from futexlab.targets.outcome import FAILED_CHECK, Boot, Outcome

T = TypeVar("T")

_WORSE = {"passed": 0, "skipped": 1, "failed": 2}
_UNFINISHED = "the run has not finished: it is still going, or it was killed"


class RackLedger:
    """``rack.json``, which sums up the ledgers of a rack's boards."""

    def __init__(self, folder: RackFolder, manifest: RackManifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self.errors: dict[str, list[str]] = {}
        self._saving = threading.Lock()
        manifest.errors = []
        _reopen(manifest)
        self.save()

    def save(self) -> None:
        with self._saving:
            self.folder.write(self.manifest)

    def close(self) -> None:
        self.manifest.errors = [f"{name}: {e}" for name, own in self.errors.items() for e in own]
        all_ran = all(state.complete for state in self.manifest.boards.values())
        _close(self.manifest, all_ran, self.save)


class Ledger:
    """One board's manifest, or that of the boards which share a run, each from its own thread.

    Of a run that was cut short, it plans the boots that did not end.
    """

    def __init__(
        self, folder: RunFolder, board: BoardPlan, rack: RackLedger | None = None, label: str = ""
    ) -> None:
        """A ``label`` tells its boots from those of another run that goes on meanwhile."""
        self._label = label and f"{label}: "
        self.folder = folder
        self.manifest = manifest = folder.manifest()
        self.boots: list[Boot] = []
        self._board = board
        # What is left of one run says too little then.
        self._is_long = is_long(board, manifest.profile) and not label
        self._rack = rack
        self._writing = threading.RLock()
        self._batches: dict[tuple[int, str, int], list[Boot]] = defaultdict(list)
        self._earlier = {info.raw: info for info in manifest.boots}
        self._planned: dict[str, BootInfo] = {}
        self._repetitions: dict[str, Repetition] = {}
        self._started: set[str] = set()
        for repetition in board.repetitions:
            _add(manifest.unsupported, repetition.unsupported)
            if repetition.plan.tasks:
                self._plan(repetition)
        state = rack.manifest.boards[folder.name] if rack else None
        cause = state.error if state else manifest.stopped_because
        repeated = tuple(f"{boot.title}: " for boot in self.boots)
        # A lock that fails a check only now and then is no less broken.
        manifest.errors = [
            error
            for error in manifest.errors
            if FAILED_CHECK in error or not (error == cause or error.startswith(repeated))
        ]
        manifest.stopped_because = None
        if self.boots:
            discard_normalised(folder)
        _reopen(manifest)
        self._tell_rack()
        self._save()

    def _plan(self, repetition: Repetition) -> None:
        name, number = repetition.name, repetition.number
        several = self.manifest.repetitions > 1
        boot = Boot(
            f"{name} (repetition {number})" if several else name,
            repetition.plan,
            self.folder.raw_path(name, number),
            self.folder.console_path(name, number),
            self.folder.traces_path / f"{name}.{number}" if repetition.plan.traced else None,
            self.manifest.identity,
        )
        self._repetitions[boot.title] = repetition
        self._batches[repetition.batch_key].append(boot)
        if earlier := self._earlier.get(repetition.raw):
            # If it was cut short, its finished jobs count until it is repeated.
            self._started.add(boot.title)
            if earlier.ended:
                self._planned[boot.title] = earlier
                return
        self.boots.append(boot)
        self._enter(boot, earlier.board if earlier else None)

    def _enter(self, boot: Boot, board: str | None) -> Boot:
        """As still to run. A ``board`` that shares the run has a console log of its own."""
        repetition, system = self._repetitions[boot.title], self._system_of(boot)
        if board:
            boot = replace(boot, console=BoardFolder(self.folder.path).member(board).console_log)
        self._planned[boot.title] = BootInfo(
            experiment=repetition.experiment,
            repetition=repetition.number,
            seed=repetition.seed,
            raw=repetition.raw,
            console=str(boot.console.relative_to(self.folder.path)),
            kernel=None if system is self.manifest else system.kernel,
            plan_key=repetition.plan_key,
            board=board,
        )
        return boot

    def open_batches(self) -> list[list[Boot]]:
        """Each repetition's longest first, so that the boards finish together."""

        def order(batch: list[Boot]) -> tuple[int, float]:
            seconds = sum(plan_seconds(boot.plan, self._board.machine) for boot in batch)
            return self._planned[batch[0].title].repetition, -seconds

        batches = self._batches.values()
        left = [own for own in batches if not all(self._planned[b.title].ended for b in own)]
        return sorted(left, key=order)

    def holder_of(self, batch: Sequence[Boot]) -> str | None:
        return self._planned[batch[0].title].board

    def claim(self, batch: Sequence[Boot], board: str) -> list[Boot]:
        """What ``board`` has to run. It repeats what another ran, or the variants would differ."""
        with self._writing:
            own = self.holder_of(batch) == board
            left = [boot for boot in batch if not (own and self._planned[boot.title].ended)]
            claimed = [self._enter(boot, board) for boot in left]
            self._started.update(boot.title for boot in left)
            self._save()
        return claimed

    def _system_of(self, boot: Boot) -> Manifest | FurtherKernel:
        """Where its kernel and its set-up are recorded."""
        further = self.manifest.preempt_rt
        return further if further and boot.plan.preempt_rt else self.manifest

    def _rest_of(self, boot: Boot, outcome: Outcome) -> Boot | None:
        """A further boot for the other variants, if a user's program has brought this one down."""
        if not (boot.plan.users_program and outcome.broke_off) or outcome.stopped:
            return None
        repetition = remainder(self._repetitions[boot.title], len(outcome.jobs))
        if repetition is None:
            return None
        self._plan(repetition)
        return self.boots[-1]

    def started(self, boot: Boot) -> None:
        with self._writing:
            self._started.add(boot.title)
            self._save()

    def ended(self, boot: Boot, outcome: Outcome) -> Boot | None:
        with self._writing:
            self._record(boot, outcome)
            ahead = forecast(self._board, self.manifest.boots).seconds
        board = f"{self._planned[boot.title].board or self.folder.name}: " if self._rack else ""
        how = "FAILED after" if outcome.errors else "done in"
        how = "stopped after" if outcome.stopped else how
        left = f"; about {roughly(ahead)} left" * (
            self._is_long and ahead > 0 and not outcome.stopped
        )
        say(f"  {self._label}{board}{boot.title}: {how} {duration(outcome.wall_seconds)}{left}")
        return self._rest_of(boot, outcome)

    def _record(self, boot: Boot, outcome: Outcome) -> None:
        errors = outcome.errors + self._surprises(boot, outcome) + _empty_gates(outcome)
        _add(self.manifest.errors, [f"{boot.title}: {e} (see {boot.console})" for e in errors])
        info = self._planned[boot.title]
        info.complete, info.stopped = not errors, outcome.stopped
        info.sha256 = sha256_of(boot.raw)
        info.wall_seconds = round(outcome.wall_seconds, 1)
        info.boot_id, info.conditions = outcome.boot_id, outcome.conditions
        info.steal = outcome.steal
        self.manifest.notes += _disturbances(boot.title, outcome.conditions)
        where = f"On {info.board}" if info.board else f"During {boot.title}"
        # The set-up and the checks describe the whole board.
        reduced = bool(boot.plan.most_cpus)
        for name, value in outcome.facts.items():
            if reduced and name in ("cpus", "cpus_online"):
                continue
            if self._system_of(boot).setup.setdefault(name, value) != value:
                _add(self.manifest.notes, [f"{where}, {name} was {value}."])
        for job in outcome.jobs:
            self._note_job(job, reduced)
        self._save()

    def note(self, remark: str) -> None:
        with self._writing:
            _add(self.manifest.notes, [remark])
            self._save()

    def note_incident(self, incident: str) -> None:
        with self._writing:
            self.manifest.errors.append(incident)
            self._save()
        if self._rack:
            self._rack.manifest.boards[self.folder.name].incidents.append(incident)
            self._rack.save()

    def close(self, error: str | None) -> None:
        """``error`` is why it did not run all its plans."""
        self.manifest.errors.remove(_UNFINISHED)
        self.manifest.errors += [error] if error else []
        self.manifest.stopped_because = error
        _close(self.manifest, all(b.complete for b in self._planned.values()), self._save)
        self._tell_rack()

    def _tell_rack(self) -> None:
        if self._rack:
            state = self._rack.manifest.boards[self.folder.name]
            state.error, state.complete = self.manifest.stopped_because, self.manifest.complete
            self._rack.errors[self.folder.name] = self.manifest.errors

    def _surprises(self, boot: Boot, outcome: Outcome) -> list[str]:
        """Ways in which the board that ran is not the one that the manifest describes."""
        expected = {
            "kernel_release": self._system_of(boot).kernel.release,
            "cpus": str(boot.plan.most_cpus or self.manifest.board.cpus),
        }
        # PCs are all of one type, whatever their processors.
        if self._board.sharers and "cpu_model" in self.manifest.setup:
            expected["cpu_model"] = self.manifest.setup["cpu_model"]
        surprises = [
            f"the board's {name} is {outcome.facts[name]} instead of {value}"
            for name, value in expected.items()
            if outcome.facts.get(name, value) != value
        ]
        model = outcome.facts.get("preemption", "unknown")
        if boot.plan.preempt_rt and outcome.jobs and model.partition(" ")[0] != "PREEMPT_RT":
            surprises.append(f"the board's preemption is {model} instead of PREEMPT_RT")
        return surprises

    def _note_job(self, job: FinishedJob, reduced: bool) -> None:
        for check in job.of_kind(Check):
            if reduced and check.outcome == "skipped":
                continue
            self._note_check(replace(check, variant=check.variant + RT * job.variant.endswith(RT)))
        for fact in job.of_kind(Fact):
            facts = self.manifest.job_setup.setdefault(f"{job.experiment}/{job.variant}", {})
            facts[fact.name] = sorted({*facts.get(fact.name, ()), fact.value})
        if job.status == "unsupported":
            entry = Unsupported(experiment=job.experiment, variant=job.variant, reason=job.reason)
            # The jobs of a variant whose checks could not run repeat that reason.
            if entry not in self.manifest.unsupported:
                entry.part = job.part or None
                _add(self.manifest.unsupported, [entry])

    def _note_check(self, check: Check) -> None:
        checks = {(known.variant, known.name): known for known in self.manifest.checks}
        known = checks.get((check.variant, check.name))
        if not known or _WORSE[check.outcome] > _WORSE[known.outcome]:
            checks[check.variant, check.name] = CheckInfo(**vars(check))
        self.manifest.checks = [checks[key] for key in sorted(checks)]

    def _save(self) -> None:
        # In the order of the plan, so that what reads the run does not depend on the host's timing.
        planned = self._planned
        self.manifest.boots = [boot for title, boot in planned.items() if title in self._started]
        for experiment in self.manifest.experiments:
            own = [boot for boot in planned.values() if boot.experiment == experiment.name]
            experiment.complete = all(boot.complete for boot in own)
        self.manifest.write(self.folder.manifest_path)


def _add(known: list[T], entries: Sequence[T]) -> None:
    """A repeated boot says again what it said the first time."""
    known += [entry for entry in entries if entry not in known]


def _reopen(manifest: Manifest | RackManifest) -> None:
    _add(manifest.errors, [_UNFINISHED])
    manifest.complete, manifest.finished = False, None


def _close(manifest: Manifest | RackManifest, all_ran: bool, save: Callable[[], None]) -> None:
    manifest.complete, manifest.finished = all_ran and not manifest.errors, datetime.now(UTC)
    try:
        save()
    except OSError as error:
        manifest.complete = False
        manifest.errors.append(f"cannot write the manifest: {error.strerror}")


def _disturbances(title: str, conditions: Conditions | None) -> list[str]:
    happened = {
        "the board was throttled": conditions and conditions.throttled,
        "an SSH login disturbed the board": conditions and conditions.logins,
    }
    return [f"During {title}, {what}." for what, did in happened.items() if did]


def _empty_gates(outcome: Outcome) -> list[str]:
    return [
        f"{job.variant} was measured although no protocol check of it ran"
        for job in outcome.jobs
        if job.role == "check"
        and job.status == "ok"
        and not any(check.outcome == "passed" for check in job.of_kind(Check))
    ]
