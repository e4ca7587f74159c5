"""What an experiment's analysis sees of a run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar, cast

import numpy as np

from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.distribution import Distribution, Floats
from futexlab.model.experiment import RT, Experiment
from futexlab.model.series import SeriesKey
from futexlab.model.summary import natural_order
from futexlab.results.diagnoses import Diagnosis, read_diagnoses
from futexlab.results.manifest import ExperimentInfo, Unsupported
from futexlab.results.normalise import Run, open_run
from futexlab.results.store import Count, Rows, Segment

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")


class ExperimentResults:
    """One experiment's finished jobs. Asking for what was not measured is never an error.

    Samples that a program set apart are left out unless ``apart`` names their reason.
    ``run`` picks one repetition, ``thread`` one thread and ``job`` one program's run.
    """

    def __init__(self, run: Run, name: str, catalogue: Catalogue):
        self.name = name
        self.manifest = run.manifest
        self.profile = run.manifest.profile
        self.seed = run.manifest.seed
        self.cpus = run.manifest.board.cpus
        self.emulated = run.manifest.board.emulated
        self.virtual = run.manifest.board.virtual
        self._run = run
        self._catalogue = catalogue
        self._info = next(
            (info for info in run.manifest.experiments if info.name == name),
            ExperimentInfo(name=name, variants=[]),
        )
        self.side_by_side = self._info.side_by_side
        self.takes_turns = run.manifest.board.takes_turns and not self.side_by_side
        self._segments = {k: s for k, s in run.store.segments.items() if k.experiment == name}
        self._distributions: dict[tuple[Segment, ...], Distribution] = {}
        self._derived: dict[object, object] = {}
        self._siblings: dict[str, ExperimentResults] = {}

    @cached_property
    def variants(self) -> tuple[str, ...]:
        """Those with data, in the experiment's own order."""
        present = {variant for variant, _, _ in self._recorded}
        return _unique(v for v in (*self._info.variants, *sorted(present)) if v in present)

    @cached_property
    def runs(self) -> tuple[int, ...]:
        """The numbers, from 0, of the repetitions with data."""
        return tuple(sorted({run for _, _, run in self._recorded}))

    @property
    def unsupported(self) -> list[Unsupported]:
        """What this target could not run. Each has a ``variant``, a ``part`` and a ``reason``."""
        return [entry for entry in self.manifest.unsupported if entry.experiment == self.name]

    @property
    def counter_unit(self) -> str:
        """What the board's counter counted in this experiment."""
        return self._info.unit or self.manifest.unit

    @cached_property
    def options(self) -> Mapping[str, object]:
        """The parsed values of the options that the user set, as the plan had them."""
        experiment = self.experiment
        parsers = {o.name: o.parse for o in experiment.options} if experiment else {}
        return {name: parsers.get(name, str)(text) for name, text in self._info.options.items()}

    @property
    def experiment(self) -> Experiment | None:
        """Its definition. One of ours is no stand-in for the user's own of the same name."""
        then, now = self.manifest.extension, self._catalogue.extension
        if then and self.name in then.experiments and not (now and self.name in now.experiments):
            return None
        return self._catalogue.experiments.get(self.name)

    def traits(self, variant: str) -> frozenset[str] | None:
        """Those that it declared when it was measured. ``None`` if they are not known."""
        if variant in self.manifest.traits:
            return frozenset(self.manifest.traits[variant])
        known = self._catalogue.variants.get(variant.removesuffix(RT))
        return known.traits if known else None

    def is_own(self, variant: str) -> bool:
        """Whether it came from the user's folder, so that no paper's claim is about it."""
        extension = self.manifest.extension
        return bool(extension and variant.removesuffix(RT) in extension.variants)

    def time_unit(self, unit: str) -> str:
        return f"emulated {unit}" if self.emulated else unit

    def once(self, derive: Callable[[ExperimentResults], T]) -> T:
        """``derive(self)``, worked out only once for all the claims and tables that use it."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        return cast("T", self._derived[derive])

    def why_missing(self, variant: str) -> str:
        """Why a variant, or a part of it, has no figures: a phrase for a claim's evidence."""
        reasons = [e.reason for e in self.unsupported if e.variant in (None, variant)]
        if reasons:
            return f"{variant} is unsupported here: {reasons[0]}"
        if variant not in self._info.variants and variant not in self.variants:
            unplanned = variant.removesuffix(RT) in self._info.variants
            return f"{variant} was not {'part of this run' if unplanned else 'selected'}"
        return (
            f"{variant} has no such samples" if self._run.complete else f"{variant} is unfinished"
        )

    def sibling(self, name: str) -> ExperimentResults | None:
        """Another experiment of the same run, if it has data."""
        if name not in self._siblings:
            self._siblings[name] = ExperimentResults(self._run, name, self._catalogue)
        return self._siblings[name] if self._siblings[name].variants else None

    def on_host(self, name: str) -> ExperimentResults | None:
        """The real times that were taken beside this emulated run, if ``name`` has any."""
        return self._host.sibling(name) if self._host else None

    def cases(self, variant: str) -> tuple[str, ...]:
        """Those with samples, counts or rows. Numbers within their names sort as numbers."""
        cases = {case for owner, case, _ in self._recorded if owner == variant}
        return tuple(sorted(sorted(cases), key=natural_order))

    def metrics(self, variant: str, case: str) -> tuple[str, ...]:
        return tuple(sorted(k.metric for k in self._segments if k[1:3] == (variant, case)))

    def threads(self, variant: str, case: str, metric: str) -> tuple[str, ...]:
        named = _unique(s.label.thread for s in self._series(variant, case, metric))
        return tuple(sorted(filter(None, named), key=natural_order))

    def runs_of(self, variant: str, case: str, metric: str) -> tuple[int, ...]:
        """The repetitions in which this series has samples that count."""
        labels = (s.label for s in self._series(variant, case, metric))
        return tuple(sorted({label.run for label in labels if label.apart is None}))

    def unit(self, variant: str, case: str, metric: str) -> str | None:
        return next((s.label.unit for s in self._series(variant, case, metric)), None)

    def distribution(
        self,
        variant: str,
        case: str,
        metric: str,
        *,
        apart: str | None = None,
        run: int | None = None,
        thread: str | None = None,
        job: int | None = None,
    ) -> Distribution | None:
        """``None`` if there are no such samples."""
        chosen = _select(self._series(variant, case, metric), apart, run, thread, job)
        if chosen and chosen not in self._distributions:
            found = self._tallied(chosen)
            if not self._keeps(found):
                return found
            self._distributions[chosen] = found
        return self._distributions.get(chosen)

    def median(self, variant: str, case: str, metric: str) -> float | None:
        found = self.distribution(variant, case, metric)
        return found.median if found else None

    def mean(self, variant: str, case: str, metric: str) -> float | None:
        found = self.distribution(variant, case, metric)
        return found.mean if found else None

    def values(
        self,
        variant: str,
        case: str,
        metric: str,
        *,
        apart: str | None = None,
        run: int | None = None,
        thread: str | None = None,
        job: int | None = None,
    ) -> Floats:
        """The samples in recorded order; a loop's total gives its mean per operation.

        This takes 8 bytes a sample, and for a large run a pass over its raw files. Prefer
        ``distribution`` wherever order does not matter.
        """
        chosen = _select(self._series(variant, case, metric), apart, run, thread, job)
        parts = [
            samples / (label.divisor * max(label.loop, 1))
            for label, samples in self._run.recorded(chosen)
        ]
        return np.concatenate(parts) if parts else np.empty(0)

    def set_apart(self, variant: str, case: str, metric: str) -> dict[str, Distribution]:
        """The samples that stay out of the statistics, by reason."""
        reasons = {s.label.apart for s in self._series(variant, case, metric)}
        return {
            reason: found
            for reason in sorted(filter(None, reasons))
            if (found := self.distribution(variant, case, metric, apart=reason))
        }

    def count(self, variant: str, case: str, name: str, *, run: int | None = None) -> int | None:
        """The sum over all jobs, or ``None`` if no job reported this count."""
        return self.counts(variant, case, run=run).get(name)

    def counts(self, variant: str, case: str, *, run: int | None = None) -> dict[str, int]:
        totals: dict[str, int] = {}
        for count in self._counts.get((variant, case), ()):
            if run in (None, count.run):
                totals[count.name] = totals.get(count.name, 0) + count.value
        return totals

    def tables(self, variant: str, case: str) -> tuple[str, ...]:
        """The names that ``rows`` has something for."""
        return _unique(t[3] for t in self._run.store.tables if t[:3] == (self.name, variant, case))

    def rows(self, variant: str, case: str, table: str) -> pd.DataFrame:
        """A program's table from every job, with the columns ``run`` and ``job`` added.

        If the program has its own column of either name, ours is ``run_`` or ``job_``.
        """
        import pandas as pd

        frames: list[pd.DataFrame] = []
        for rows in self._rows(variant, case, table):
            names = list(rows.columns)
            cells = rows.cells.reshape(-1, len(names))
            cells = np.c_[cells, np.full((len(cells), 2), (rows.run, rows.job))]
            names += [f"{name}_" if name in names else name for name in ("run", "job")]
            frames.append(pd.DataFrame(cells, columns=names))
        if not frames:
            return pd.DataFrame(columns=["run", "job"], dtype="int64")
        return pd.concat(frames, ignore_index=True)

    def facts(self, variant: str) -> Mapping[str, list[str]]:
        """The distinct values of each fact that the variant's jobs read back."""
        return self.manifest.job_setup.get(f"{self.name}/{variant}", {})

    def diagnoses(self) -> list[Diagnosis]:
        """The explained waits of a user's program, for each variant and repetition."""
        return read_diagnoses(self._run.folder.path)

    def _rows(self, variant: str, case: str, table: str) -> Iterable[Rows]:
        return self._run.store.rows(self.name, variant, case, table)

    def _keeps(self, distribution: Distribution) -> bool:
        return True

    def _tallied(self, segments: tuple[Segment, ...]) -> Distribution:
        return self._run.store.distribution(segments)

    @cached_property
    def _host(self) -> ExperimentResults | None:
        path = self._run.folder.host_times.path
        try:
            run = open_run(path) if path.exists() else None
        except FutexlabError:
            return None  # The report has a section for that run, which tells of the damage.
        return ExperimentResults(run, self.name, self._catalogue) if run else None

    def _series(self, variant: str, case: str, metric: str) -> list[Segment]:
        return self._segments.get(SeriesKey(self.name, variant, case, metric), [])

    @cached_property
    def _counts(self) -> dict[tuple[str, str], list[Count]]:
        found = defaultdict(list)
        for count in self._run.store.counts:
            if count.experiment == self.name:
                found[count.variant, count.case].append(count)
        return found

    @cached_property
    def _recorded(self) -> set[tuple[str, str, int]]:
        """The variant, case and repetition of every record."""
        labels = (s.label for segments in self._segments.values() for s in segments)
        return (
            {(label.variant, label.case, label.run) for label in labels}
            | {(*where, count.run) for where, counts in self._counts.items() for count in counts}
            | {(t[1], t[2], t[4]) for t in self._run.store.tables if t[0] == self.name}
        )


def _select(
    segments: list[Segment], apart: str | None, run: int | None, thread: str | None, job: int | None
) -> tuple[Segment, ...]:
    return tuple(
        s
        for s in segments
        if s.label.apart == apart
        and run in (None, s.label.run)
        and thread in (None, s.label.thread)
        and job in (None, s.label.job)
    )


def _unique(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))
