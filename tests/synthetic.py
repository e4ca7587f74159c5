"""Makes runs with chosen samples, for testing what reads them.

    run = SyntheticRun(tmp_path, "lock-overhead")
    run.samples("pcp", "uncontended", "lock", [10, 12, 11])
    findings = analyse(run.results())
    assert_renders(findings, tmp_path)

The records go through the real raw files and the real normalising.
"""

import hashlib
from datetime import UTC, datetime

import numpy as np

from futexlab.report.page import ReportFolder
from futexlab.report.tables import Origin
from futexlab.results.bundle import write_bundle
from futexlab.results.folder import RunFolder, create_folder
from futexlab.results.manifest import (
    BoardInfo,
    BootInfo,
    ExperimentInfo,
    KernelInfo,
    Manifest,
    Unsupported,
)
from futexlab.results.normalise import open_run
from futexlab.results.records import Count, FinishedJob, Rows, Samples
from futexlab.results.view import ExperimentResults
from tests.catalogue import CATALOGUE


class SyntheticRun:
    """Set ``experiment`` between calls to fill several. ``manifest`` may be changed freely."""

    def __init__(
        self,
        parent,
        experiment="demo",
        *,
        unit="instructions",
        emulated=True,
        takes_turns=None,
        cpus=4,
        profile="smoke",
        seed=1,
        options=None,
    ):
        started = datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)
        target = "qemu-arm64" if emulated else "host"
        turns = emulated if takes_turns is None else takes_turns
        self.experiment = experiment
        self.folder = RunFolder(create_folder(parent, started, target, profile))
        self.folder.lay_out()
        self.jobs = []
        self.manifest = Manifest(
            run=self.folder.name,
            started=started,
            complete=True,
            target=target,
            board=BoardInfo(name=target, cpus=cpus, emulated=emulated, takes_turns=turns),
            kernel=KernelInfo(release="6.12.0-synthetic"),
            unit=unit,
            profile=profile,
            seed=seed,
        )
        self._info().options = options or {}

    def samples(self, variant, case, metric, values, *, unit=None, run=0, **labels):
        """``labels`` are ``apart``, ``thread``, ``divisor`` and ``loop``."""
        values = np.asarray(values).astype(np.uint32)
        record = Samples(case, metric, unit or self.manifest.unit, values, **labels)
        return self._add(variant, run, record)

    def count(self, variant, case, name, count, *, run=0):
        return self._add(variant, run, Count(case, name, count))

    def rows(self, variant, case, table, columns, rows, *, run=0):
        """``columns`` is like "time,thread"."""
        names = tuple(columns.split(",") if isinstance(columns, str) else columns)
        cells = np.asarray(rows, dtype=np.int64).reshape(-1, len(names))
        return self._add(variant, run, Rows(case, table, names, cells))

    def new_job(self, variant, *, run=0, **fields):
        """Later records of this variant and repetition belong to a further job."""
        self.jobs.append(FinishedJob(self.experiment, variant, run, **fields))
        if variant not in self._info().variants:
            self._info().variants.append(variant)
        return self

    def unsupported(self, variant, reason, part=None):
        self._info()
        entry = Unsupported(experiment=self.experiment, variant=variant, part=part, reason=reason)
        self.manifest.unsupported.append(entry)
        return self

    def write(self):
        """Writes the raw files and the manifest, and returns the run's folder."""
        self.manifest.boots = []
        for experiment, run in dict.fromkeys((j.experiment, j.repetition) for j in self.jobs):
            raw = self.folder.raw_path(experiment, run)
            jobs = [j for j in self.jobs if (j.experiment, j.repetition) == (experiment, run)]
            write_bundle(raw, jobs)
            boot = BootInfo(
                experiment=experiment,
                repetition=run,
                seed=self.manifest.seed + run,
                raw=f"raw/{raw.name}",
                console=f"console/{experiment}.{run}.log",
                sha256=hashlib.sha256(raw.read_bytes()).hexdigest(),
                complete=True,
            )
            self.manifest.boots.append(boot)
            self.manifest.repetitions = max(self.manifest.repetitions, run + 1)
        self.manifest.write(self.folder.manifest_path)
        return self.folder.path

    def results(self, experiment=None):
        return ExperimentResults(open_run(self.write()), experiment or self.experiment, CATALOGUE)

    def _info(self):
        for info in self.manifest.experiments:
            if info.name == self.experiment:
                return info
        info = ExperimentInfo(name=self.experiment, variants=[], complete=True)
        self.manifest.experiments.append(info)
        return info

    def _add(self, variant, run, record):
        wanted = (self.experiment, variant, run)
        for job in reversed(self.jobs):
            if (job.experiment, job.variant, job.repetition) == wanted:
                job.records.append(record)
                return self
        return self.new_job(variant, run=run)._add(variant, run, record)


def assert_renders(findings, folder):
    """Writes every table and figure into ``folder / "findings"``, as the report would."""
    for items in (findings.claims, findings.tables, findings.figures):
        assert len({item.key for item in items}) == len(items), "a key is used twice"
    report, origin = ReportFolder(folder), Origin("synthetic board", "6.12.0-synthetic")
    for table in findings.tables:
        assert table.beside in (None, *(other.key for other in findings.tables))
        report.add_table("findings", table, origin)
    for figure in findings.figures:
        report.add_figure("findings", figure, origin)
