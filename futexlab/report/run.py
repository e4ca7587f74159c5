"""The report of one run."""

from __future__ import annotations

import shutil
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from futexlab.errors import FutexlabError
from futexlab.experiments.bands import Band
from futexlab.experiments.unlisted import with_unlisted
from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import Paper
from futexlab.model.findings import ON_OWN_CHECKS
from futexlab.report import accounting, virtual_machine
from futexlab.report.answer import answer, paper_part, undecided
from futexlab.report.host_times import host_sections
from futexlab.report.page import ReportFolder, report_folder
from futexlab.report.paper_plot import figure_text
from futexlab.report.sections import Section, build_section
from futexlab.report.tables import Origin
from futexlab.report.verdicts import citation, ledgers, own_checks, tally, write_claims
from futexlab.results.manifest import ExperimentInfo
from futexlab.results.normalise import Run, open_run


class ReportError(FutexlabError):
    """The page at ``index`` was written, but something is missing from it."""

    def __init__(self, problems: list[str], index: Path):
        super().__init__("\n".join([*problems, f"The rest of the report is in {index}"]))
        self.index = index


@dataclass(frozen=True)
class Part:
    """The sections that reproduce one paper, or those that belong to none."""

    paper: Paper | None
    sections: list[Section]

    @property
    def name(self) -> str:
        return citation(self.paper) if self.paper else "Further experiments"


def write_board_report(run_dir: Path, reports_dir: Path, catalogue: Catalogue) -> Path:
    """Write ``reports_dir/<run>/``, and return the path of its page.

    A damaged raw file or a failed analysis raises :class:`ReportError` once the rest is written.
    """
    run = open_run(run_dir)
    destination = reports_dir / run.folder.name
    with report_folder(destination) as folder:
        on_host = host_sections(run, catalogue, folder)
        parts = _parts(run, on_host, catalogue, folder)
        sections = [section for part in parts for section in part.sections]
        papers, own = ledgers(sections, catalogue), own_checks(sections)
        first = answer(run, catalogue, folder)
        paper_parts = [paper_part(run, ledger, folder) for ledger in papers if ledger.entries]
        everything = [*sections, first.section, *(part.section for part in paper_parts)]
        with folder.drawing():
            for section in everything:
                section.collect_figures()
        for section in sections:
            section.keep(run)
        origin = Origin.of(run.manifest)
        about_machine = [
            folder.add_table(virtual_machine.SECTION, table, replace(origin, remark=""))
            for table in virtual_machine.tables(run.manifest)
        ]
        write_claims(run, everything, papers, folder.path)
        shutil.copyfile(run.folder.manifest_path, folder.path / run.folder.manifest_path.name)
        (folder.path / run.folder.summary_path.name).write_bytes(run.summary())
        folder.write_page(
            "run.html",
            run=run,
            manifest=run.manifest,
            origin=origin,
            about_machine=about_machine,
            parts=parts,
            sections=everything,
            answer=first,
            paper_parts=paper_parts,
            undecided=undecided(papers),
            on_host=[section for section in on_host.values() if section.tables],
            papers=papers,
            own_checks=own,
            own_tally=tally(own, ON_OWN_CHECKS),
            figure_text=figure_text,
            Band=Band,
            unsupported=accounting.unsupported(run.manifest.unsupported),
            checks=accounting.checks(run.manifest),
            outcomes=Counter(check.outcome for check in run.manifest.checks),
        )
    index = destination / "index.html"
    if problems := [*run.problems, *(f.message for s in everything for f in s.failures)]:
        raise ReportError(problems, index)
    return index


def _parts(
    run: Run, on_host: Mapping[str, Section], catalogue: Catalogue, folder: ReportFolder
) -> list[Part]:
    catalogue = with_unlisted(catalogue)
    infos = {info.name: info for info in run.manifest.experiments}
    for entry in run.manifest.unsupported:
        infos.setdefault(entry.experiment, ExperimentInfo(name=entry.experiment, variants=[]))
    sections = []
    for name, info in infos.items():
        sections += [on_host[name]] if name in on_host else []
        sections.append(build_section(run, info, catalogue, folder))
    sections += [section for name, section in on_host.items() if name not in infos]
    parts: dict[str | None, Part] = {}
    for section in sections:
        key = section.paper.key if section.paper else None
        parts.setdefault(key, Part(section.paper, [])).sections.append(section)
    return sorted(parts.values(), key=lambda part: part.paper is None)
