"""The samples of one series at any commit. Each batch of repetitions is an ordinary run.

Those runs are all that a bisection keeps. Started again, it judges them anew and goes on.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from futexlab.bisection.blame import is_the_machines
from futexlab.bisection.history import short
from futexlab.bisection.question import UNPATCHED, Question
from futexlab.builder.cache import Cache
from futexlab.builder.patching import PatchError
from futexlab.builder.source import series_chosen
from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import Job, PlanContext
from futexlab.model.request import Request
from futexlab.model.series import Series, SeriesKey
from futexlab.results.folder import RACK_MANIFEST, RunFolder
from futexlab.results.manifest import Manifest
from futexlab.results.normalise import open_run
from futexlab.results.rack import open_folder
from futexlab.results.records import Samples
from futexlab.run.measure import Measured, measure, resume
from futexlab.run.planning import plan_board
from futexlab.run.selection import select
from futexlab.support.files import remove_whole, write_whole
from futexlab.support.progress import say

_SURVEY, _CONTROL, _SKIPPED = "survey", "control", "skipped.txt"
_WITHOUT_HOOKS = f"If the patch is futexlab's, --flavour {UNPATCHED} builds without the hooks."
_FRESH_SEEDS = 1000
# Two only carry the samples, and a rack's build ID follows the kernel.
_INCIDENTAL = ("python", "ansible-core", "build_id")


class UnusableError(FutexlabError):
    """A commit gives no samples, through its own fault. The first line says how."""


class _RunError(FutexlabError):
    """It was built, but a boot or a job failed."""


class Bench:
    """The caller holds the folder's lock."""

    key: SeriesKey
    manifest: Manifest
    """Of the first run, which all others have to be like."""

    def __init__(self, folder: Path, question: Question, good: str, bad: str) -> None:
        self._folder, self._question, self._good, self._bad = folder, question, good, bad
        self._jobs: set[tuple[str, str]] | None = None
        """The programs and parts that take the series' samples, unless all jobs do."""
        self._read: dict[Path, Series | None] = {}

    def require_runnable(self, commit: str) -> None:
        """Only a rack builds anything for this."""
        question, catalogue = self._question, self._catalogue()
        series_chosen(Cache.default(), replace(question.kernel, commit=commit))
        selections = select(question.request, catalogue.experiments, catalogue.variants)
        machines = question.target_at(commit).machines()
        (first, *_) = planned = plan_board(
            selections, question.request, machines, catalogue.variants
        ).repetitions
        if not any(repetition.plan.tasks for repetition in planned):
            name = question.name
            raise FutexlabError(
                f"{name.experiment} cannot measure {name.variant} at {short(commit)}: it "
                f"{first.unsupported[0].reason}. {question.why_unpatched}".rstrip()
            )

    def survey(self) -> None:
        """Run all the variant's jobs at the good end, to learn its series and who takes which."""
        run = self._checked(self._good, _SURVEY, self._question.request)
        self.manifest = run.manifest()
        keys = [series.key for series in open_run(run.path).store.series()]
        try:
            self.key = self._question.name.among(keys)
        except FutexlabError as error:
            remarks = [f"Unsupported: {each.reason}" for each in self.manifest.unsupported]
            raise FutexlabError("\n".join([str(error), *remarks])) from error
        jobs = {
            ((job.program, job.part), any(self._is_ours(s) for s in job.of_kind(Samples)))
            for bundle in run.bundles()
            for job in bundle
            if job.role == "measure"
        }
        needed = {job for job, takes_it in jobs if takes_it}
        self._jobs = needed if needed and needed != {job for job, _ in jobs} else None

    def series(self, commit: str, look: int, *, fresh: bool = False) -> Series:
        """Each further look doubles the repetitions. ``fresh`` ones have seeds of their own."""
        batches = [self._batch(commit, number, fresh) for number in range(look + 1)]
        if not (found := [series for series in batches if series]):
            raise UnusableError(f"it gives no samples of {self.key}")
        runs = {f"{n}.{name}": run for n, s in enumerate(found) for name, run in s.runs.items()}
        return replace(found[0], runs=runs, resolution=max(s.resolution for s in found))

    def why_skipped(self, commit: str) -> str | None:
        path = self._home(commit) / _SKIPPED
        return path.read_text("utf-8", "replace") if path.is_file() else None

    def note_skipped(self, commit: str, why: str) -> None:
        self._home(commit).mkdir(parents=True, exist_ok=True)
        write_whole(self._home(commit) / _SKIPPED, why.encode(errors="replace"))

    def _home(self, commit: str) -> Path:
        return self._folder / short(commit)

    def _is_ours(self, samples: Samples) -> bool:
        return (samples.case, samples.metric) == (self.key.case, self.key.metric)

    def _catalogue(self) -> Catalogue:
        """Its one experiment plans only the jobs that the series needs."""
        name, catalogue, jobs = self._question.name, self._question.catalogue, self._jobs
        experiment = catalogue.experiments[name.experiment]

        def plan(context: PlanContext) -> Sequence[Job]:
            own = [job for job in experiment.plan(context) if job.variant == name.variant]
            return [job for job in own if jobs is None or (job.program, job.part) in jobs]

        narrowed = {**catalogue.experiments, name.experiment: replace(experiment, plan=plan)}
        return replace(catalogue, experiments=narrowed)

    def _batch(self, commit: str, number: int, fresh: bool) -> Series | None:
        first = self._question.request
        total = first.repeats << number
        repeats = total // 2 if number else total
        name = f"{'confirm' if fresh else 'repetitions'}-{total - repeats + 1}-{total}"
        if (commit, number, fresh, self._jobs) == (self._good, 0, False, None):
            name = _SURVEY
        if (path := self._home(commit) / name) not in self._read:
            seed = first.seed + number + _FRESH_SEEDS * fresh
            folder = self._checked(commit, name, replace(first, seed=seed, repeats=repeats))
            run = open_run(folder.path)
            run.raise_problems()
            self._require_alike(run.manifest)
            self._read[path] = next((s for s in run.store.series() if s.key == self.key), None)
        return self._read[path]

    def _require_alike(self, manifest: Manifest) -> None:
        then, now = self.manifest.versions, manifest.versions
        if changed := [n for n in now if then.get(n, now[n]) != now[n] and n not in _INCIDENTAL]:
            raise FutexlabError(
                f"these have changed since the bisection began: {', '.join(changed)}. "
                f"Delete {self._folder} to start anew."
            )

    def _checked(self, commit: str, name: str, request: Request) -> RunFolder:
        """A failure is the commit's if it comes twice, and the good end works in between."""
        if self._question.folder_name(self._good, self._bad) != self._folder.name:
            raise FutexlabError(
                "the sources of futexlab's drivers or workloads have changed since the bisection "
                "began. Put them back to go on, or the same command starts anew."
            )
        try:
            return self._run(commit, name, request)
        except FutexlabError as error:
            if is_the_machines(error):
                raise self._stop(commit, error) from error
            if commit == self._good:
                raise _at_end(commit, error) from error
            say(f"{short(commit)} failed. Checking this machine with {short(self._good)}.")
        try:
            remove_whole(self._home(self._good) / _CONTROL)
            self._run(self._good, _CONTROL, replace(self._question.request, repeats=1))
        except FutexlabError as error:
            raise FutexlabError(
                f"{short(commit)} failed, but so does {short(self._good)}, which worked before. "
                f"Mend this, and the same command goes on:\n{error}"
            ) from error
        try:
            return self._run(commit, name, request)
        except FutexlabError as error:
            if is_the_machines(error):
                raise self._stop(commit, error) from error
            raise _at_end(commit, error) if commit == self._bad else _unusable(error) from error

    def _stop(self, commit: str, error: FutexlabError) -> FutexlabError:
        way_out = f" If it is the commit's fault after all, add --skip {short(commit)}."
        return FutexlabError(
            f"this machine failed at {short(commit)}. Mend that, and the same command goes on."
            f"{way_out * (commit not in (self._good, self._bad))}\n{error}"
        )

    def _run(self, commit: str, name: str, request: Request) -> RunFolder:
        path = self._home(commit) / name
        done = self._resumed(path)
        if done is None:
            remove_whole(path)
            target = self._question.target_at(commit)
            done = measure(request, target, path.parent, self._catalogue(), name)
        if done.interrupted:
            raise KeyboardInterrupt
        if not done.manifest.complete:
            # Its console logs stay, and it is not taken for a run to resume.
            failed = path.with_name(f"{name}-failed")
            remove_whole(failed)
            path.rename(failed)
            raise _RunError("\n".join(done.manifest.errors).replace(str(path), str(failed)))
        return done.folder.boards()[0]

    def _resumed(self, path: Path) -> Measured | None:
        if not (RunFolder(path).manifest_path.exists() or (path / RACK_MANIFEST).exists()):
            return None
        if (manifest := (folder := open_folder(path)).manifest()).complete:
            return Measured(folder, manifest, interrupted=False)
        try:
            return resume(path, self._catalogue())
        except FutexlabError as error:
            if is_the_machines(error):
                raise
            say(f"Repeating {path}, which cannot be resumed: {error}")
            return None


def _at_end(commit: str, error: FutexlabError) -> FutexlabError:
    hint = f"\n{_WITHOUT_HOOKS}" * isinstance(error, PatchError)
    return FutexlabError(f"the end {short(commit)} cannot be measured:\n{error}{hint}")


def _unusable(error: FutexlabError) -> UnusableError:
    if isinstance(error, _RunError):
        return UnusableError(f"it does not boot, or its job fails\n{error}")
    if isinstance(error, PatchError):
        return UnusableError(f"a patch does not apply to it\n{error}\n{_WITHOUT_HOOKS}")
    # The next build writes over the log that the error names.
    return UnusableError("it does not build\n" + str(error).partition("\nThe whole output")[0])
