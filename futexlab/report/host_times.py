"""An emulated run's sections with real times, which come from the run in its folder ``host``."""

from __future__ import annotations

from futexlab.model.catalogue import Catalogue
from futexlab.report.page import ReportFolder
from futexlab.report.sections import Failure, Section, build_section
from futexlab.results.normalise import Run, open_run

SUFFIX = "-host"


def host_sections(run: Run, catalogue: Catalogue, folder: ReportFolder) -> dict[str, Section]:
    """By the experiment that each belongs beside."""
    stored = run.folder.host_times
    if not stored.path.exists():
        return {}
    unreadable = Section("host", "Times on the host", None, complete=False, unsupported=[])
    with unreadable.guarded("reading its run"):
        host = open_run(stored.path)
    if unreadable.failures:
        return {unreadable.name: unreadable}
    sections = {}
    for info in host.manifest.experiments:
        section = build_section(host, info, catalogue, folder, info.name + SUFFIX)
        section.title = f"Real times on the host, {host.manifest.board.description}"
        section.to_keep = None
        section.failures += [Failure(f"{section.name}: {fault}", "") for fault in host.problems]
        sections[info.name] = section
    return sections
