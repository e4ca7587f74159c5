"""Two runs of one request on two kernels, whose boots take turns."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.request import Request
from futexlab.results.folder import RunFolder, create_folder
from futexlab.results.manifest import NOT_COUNTED
from futexlab.results.normalise import require_intact
from futexlab.run.driving import Assignment, drive
from futexlab.run.forecast import forecast, roughly
from futexlab.run.interrupts import interrupts_deferred
from futexlab.run.ledger import Ledger
from futexlab.run.manifests import new_manifest, require_extension, require_same
from futexlab.run.measure import Measured, plan_boards, require_writable, run_locked
from futexlab.run.planning import BoardPlan
from futexlab.support.progress import say
from futexlab.targets import reopen_target
from futexlab.targets.base import Provenance
from futexlab.targets.local import Launcher, LocalTarget
from futexlab.targets.outcome import Boot, Outcome

BASE, PATCHED = "base", "patched"


class Runs(NamedTuple):
    base: Measured
    patched: Measured


@dataclass(frozen=True)
class _Side:
    name: str
    target: LocalTarget
    board: BoardPlan

    @classmethod
    def of(cls, name: str, target: LocalTarget, request: Request, catalogue: Catalogue) -> _Side:
        (board,) = plan_boards(request, target, catalogue)
        return cls(name, target, board)

    def build(self) -> Provenance:
        say(f"The {self.name} kernel:")
        try:
            built = self.board.build()
        except FutexlabError as error:
            raise FutexlabError(
                f"{error}\nThat was for the {self.name} kernel. Nothing was measured."
            ) from error
        reason = self.target.why_no_counter or self.target.why_no_plugin
        return replace(built, notes=[*built.notes, NOT_COUNTED + reason]) if reason else built


def measure_both(
    request: Request, base: LocalTarget, patched: LocalTarget, results: Path, catalogue: Catalogue
) -> Runs | None:
    """``None`` if the kernels are the same, byte for byte. It raises only before any boot."""
    require_writable(results)
    request = replace(request, phased=True, count_functions=True)
    # The patched one first: it is the one that may be refused, or not compile.
    after = _Side.of(PATCHED, patched, request, catalogue)
    before = _Side.of(BASE, base, request, catalogue)
    _require_jobs(after.board)
    built = {side.name: side.build() for side in (after, before)}
    if _kernel_bytes(built[BASE]) == _kernel_bytes(built[PATCHED]):
        return None
    started, folders = datetime.now(UTC), []
    with ExitStack() as locks:
        for side in (before, after):
            path = create_folder(results, started, base.name, f"{request.profile}-{side.name}")
            locks.enter_context(run_locked(path))
            folders.append(folder := RunFolder(path))
            folder.lay_out()
            origin = side.target, side.board, built[side.name], catalogue
            new_manifest(path.name, started, request, *origin).write(folder.manifest_path)
        return _run((before, after), folders, gives_up_early=True)


def resume_both(base: Path, patched: Path, catalogue: Catalogue) -> Runs:
    """Run what ``measure_both`` left undone, if anything."""
    folders = [RunFolder.open(path) for path in (base, patched)]
    first, second = (folder.manifest() for folder in folders)
    is_pair = (first.started, first.request) == (second.started, second.request)
    if not (is_pair and first.request and second.kernel.patches and not first.kernel.patches):
        raise FutexlabError(
            f"{base} and {patched} are not the base run and the patched run of one `futexlab ab`"
        )
    with ExitStack() as locks:
        for folder in folders:
            locks.enter_context(run_locked(folder.path))
            require_intact(folder.path)
        manifests = [folder.manifest() for folder in folders]
        if all(each.finished and not each.stopped_because for each in manifests):
            return Runs(*(Measured(f, m, False) for f, m in zip(folders, manifests, strict=True)))
        sides = []
        for name, manifest in zip((BASE, PATCHED), manifests, strict=True):
            require_extension(manifest, catalogue)
            target = reopen_target(catalogue, manifest)
            assert isinstance(target, LocalTarget)
            sides.append(side := _Side.of(name, target, first.request, catalogue))
            require_same(manifest, side.board, side.build())
        return _run(sides, folders, gives_up_early=False)


def _require_jobs(board: BoardPlan) -> None:
    if not board.expected:
        found = (entry for each in board.repetitions for entry in each.unsupported)
        reasons = dict.fromkeys(f"{e.experiment} {e.reason}" for e in found if not e.variant)
        raise FutexlabError(f"there is nothing to measure: {'; '.join(reasons)}")


def _kernel_bytes(built: Provenance) -> list[str]:
    return [each.checksums["kernel"] for each in (built, built.preempt_rt) if each]


def _run(sides: Sequence[_Side], folders: Sequence[RunFolder], gives_up_early: bool) -> Runs:
    interrupted = False
    try:
        with interrupts_deferred() as stop:
            ledgers = [
                Ledger(folder, side.board, label=side.name)
                for side, folder in zip(sides, folders, strict=True)
            ]
            work = _Turns(sides, ledgers, gives_up_early)
            try:
                left = sum(
                    forecast(side.board, ledger.manifest.boots).seconds
                    for side, ledger in zip(sides, ledgers, strict=True)
                )
                say(f"{len(work.waiting)} boots, which take about {roughly(left)} on idle cores.")
                drive(sides[0].target.name, [work], stop)
            finally:
                for ledger in ledgers:
                    is_left = any(boot in work.waiting for boot in ledger.boots)
                    ledger.close(work.error if is_left else None)
    except KeyboardInterrupt:
        interrupted = True
    return Runs(*(Measured(each.folder, each.manifest, interrupted) for each in ledgers))


class _Ledgers:
    """Hands what is said of a boot to the ledger of its side."""

    def __init__(self, ledgers: Sequence[Ledger]) -> None:
        self._ledgers = ledgers

    def number_of(self, boot: Boot) -> int:
        owners = (boot.raw.is_relative_to(each.folder.path) for each in self._ledgers)
        return list(owners).index(True)

    def started(self, boot: Boot) -> None:
        self._ledgers[self.number_of(boot)].started(boot)

    def ended(self, boot: Boot, outcome: Outcome) -> Boot | None:
        return self._ledgers[self.number_of(boot)].ended(boot, outcome)

    def note_incident(self, incident: str) -> None:
        for ledger in self._ledgers:
            ledger.note_incident(incident)

    def note(self, remark: str) -> None:
        for ledger in self._ledgers:
            ledger.note(remark)


class _Turns(Assignment):
    def __init__(
        self, sides: Sequence[_Side], ledgers: Sequence[Ledger], gives_up_early: bool
    ) -> None:
        self._sides = sides
        self._ledgers = _Ledgers(ledgers)
        self._gives_up_early = gives_up_early
        boots = list(_in_turns(ledgers[0].boots, ledgers[1].boots))
        super().__init__(sides[0].target, ledgers[0].folder.path, boots, self._ledgers)

    def ended(self, boot: Boot, outcome: Outcome) -> None:
        """What fails in the first repetition would most likely fail in all, and may take long."""
        super().ended(boot, outcome)
        has_failed = outcome.errors and not outcome.stopped
        if has_failed and self._gives_up_early and not _repetition(boot):
            self._gives_up_early = False
            what = "failed in" if outcome.jobs or outcome.broke_off else "did not boot for"
            raise FutexlabError(f"the {self._side_of(boot).name} kernel {what} {boot.title}")

    def _work(self) -> None:
        self._persist(Launcher(lambda boot: self._side_of(boot).target, self))

    def _side_of(self, boot: Boot) -> _Side:
        return self._sides[self._ledgers.number_of(boot)]


def _in_turns(base: Sequence[Boot], patched: Sequence[Boot]) -> Iterator[Boot]:
    """Each boot beside its twin. AB and then BA, so that a steady drift favours neither side."""
    for number in sorted({_repetition(boot) for boot in (*base, *patched)}):
        order = (patched, base) if number % 2 else (base, patched)
        own = ([boot for boot in side if _repetition(boot) == number] for side in order)
        yield from (boot for twins in zip_longest(*own) for boot in twins if boot)


def _repetition(boot: Boot) -> int:
    return boot.plan.tasks[0].repetition
