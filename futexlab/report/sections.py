"""One experiment's part of a report. A failure in it is recorded, and spoils nothing else."""

from __future__ import annotations

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from futexlab.errors import FutexlabError
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import Paper
from futexlab.model.findings import Cell, Claim, Findings, Table
from futexlab.report import accounting
from futexlab.report.page import PendingFigure, ReportFolder, ShownFigure, ShownTable
from futexlab.report.tables import Origin
from futexlab.results.findings import KeptFindings, as_listed, raw_checksums
from futexlab.results.manifest import ExperimentInfo
from futexlab.results.normalise import Run
from futexlab.results.view import ExperimentResults

_MOST_OPEN_ROWS = 40


@dataclass(frozen=True)
class Failure:
    message: str
    traceback: str


@dataclass
class Section:
    name: str
    title: str
    paper: Paper | None
    complete: bool
    unsupported: list[tuple[str, str]]
    steal: float | None = None
    """The largest share of one of its boots, if that is notable."""
    notice: str = ""
    """Why there is no analysis, if there is none."""
    analysed: bool = False
    method: list[str] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    tables: list[list[ShownTable]] = field(default_factory=list)
    """Each inner list is shown side by side."""
    pending: list[PendingFigure] = field(default_factory=list)
    figures: list[ShownFigure] = field(default_factory=list)
    conclusion: str = ""
    downloads: dict[str, str] = field(default_factory=dict)
    """Their titles by their paths."""
    totals: str = ""
    details: list[list[ShownTable]] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    to_keep: Findings | None = None
    """Those of the user's own experiment."""

    @contextmanager
    def guarded(self, what: str) -> Iterator[None]:
        try:
            yield
        except OSError:
            raise  # A full disk is not this experiment's fault.
        except Exception as error:
            kind = "" if isinstance(error, FutexlabError) else f"{type(error).__name__}: "
            message = f"{self.name}: {what} failed: {kind}{error}"
            self.failures.append(Failure(message, traceback.format_exc()))

    def collect_figures(self) -> None:
        for pending in self.pending:
            with self.guarded(f"figure {pending.figure.key}"):
                self.figures.append(pending.finish())

    def keep(self, run: Run) -> None:
        found = self.to_keep
        if found and not (self.failures or run.problems) and os.access(run.folder.path, os.W_OK):
            described = self.title, self.paper, found.method, self.claims, list(found.tables)
            drawn = [shown.figure for shown in self.figures]
            with self.guarded("keeping its findings"):
                KeptFindings(*described, drawn, raw_checksums(run)).write(run, self.name)


def build_section(
    run: Run, info: ExperimentInfo, catalogue: Catalogue, folder: ReportFolder, name: str = ""
) -> Section:
    """It and its files go by ``name``, or else by the experiment's."""
    results = ExperimentResults(run, info.name, catalogue)
    experiment, extension = results.experiment, run.manifest.extension
    is_own = bool(extension and info.name in extension.experiments)
    damaged = any(f"/{info.name}{end}" in problem for problem in run.problems for end in ".+")
    section = Section(
        name or info.name,
        experiment.title if experiment else info.name,
        experiment.paper if experiment else None,
        complete=(info.complete or run.manifest.complete) and not damaged,
        unsupported=accounting.unsupported(results.unsupported),
        steal=run.manifest.notable_steal(info.name),
    )
    if not results.variants:
        section.notice = "This experiment has no results in this run."
        return section
    origin = Origin.of(run.manifest, section.complete, info.name)
    if experiment:
        with section.guarded("the analysis"):
            findings = experiment.analyse(results)
            _add_findings(section, findings, origin, folder)
            section.to_keep = findings if is_own else None
    elif is_own:
        with section.guarded("reading its findings"):
            _add_kept(section, KeptFindings.read(run, info.name), origin, folder)
    else:
        section.notice = "This version of futexlab has no analysis for this experiment."
    with section.guarded("reading the samples"):
        section.totals = accounting.left_out_sentence(results)
        for make in (accounting.left_out, accounting.statistics, accounting.counts):
            if table := make(results):
                section.details.append([folder.add_table(section.name, table, origin)])
    return section


def _add_kept(
    section: Section, kept: KeptFindings | None, origin: Origin, folder: ReportFolder
) -> None:
    if not kept:
        section.notice = "Its analysis is in your folder, which `futexlab report --with` takes."
        return
    section.title, section.paper = kept.title, kept.paper
    _add_findings(section, kept.findings, origin, folder)
    section.figures = [folder.add_drawn(section.name, figure) for figure in kept.figures]


def _add_findings(
    section: Section, findings: Findings, origin: Origin, folder: ReportFolder
) -> None:
    section.method = [text for text in findings.method.split("\n\n") if text.strip()]
    section.claims = [as_listed(claim) for claim in findings.claims]
    section.analysed = True
    section.conclusion = findings.conclusion
    section.downloads = {folder.add_download(section.name, d): d.title for d in findings.downloads}
    for group in _side_by_side([_folded_if_long(table) for table in findings.tables]):
        shown = []
        for table in group:
            with section.guarded(f"table {table.key}"):
                if odd := [c for row in table.rows for c in row if not isinstance(c, Cell)]:
                    raise FutexlabError(f"the cell {odd[0]!r} is neither a str nor a Number")
                source = published_origin(section.paper) if table.published else origin
                shown.append(folder.add_table(section.name, table, source))
        if shown:
            (section.details if group[0].detail else section.tables).append(shown)
    section.pending = [folder.plan_figure(section.name, f, origin) for f in findings.figures]


def _folded_if_long(table: Table) -> Table:
    return replace(table, detail=True) if len(table.rows) > _MOST_OPEN_ROWS else table


def _side_by_side(tables: list[Table]) -> list[list[Table]]:
    leaders = {table.key for table in tables if not table.beside}
    return [
        [table, *(other for other in tables if not table.beside and other.beside == table.key)]
        for table in tables
        if table.beside not in leaders
    ]


def published_origin(paper: Paper | None) -> Origin:
    source = f"by {paper.authors} ({paper.year}) for {paper.platform}" if paper else "elsewhere"
    return Origin(f"Published {source}", remark="not measured here")
