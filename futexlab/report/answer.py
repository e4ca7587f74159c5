"""What a run's page leads with: which lock, at what cost, and how sure. Then each paper's plot."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from futexlab.model.catalogue import Catalogue
from futexlab.model.findings import Claim, Figure, Table, Verdict
from futexlab.report import choice
from futexlab.report.lock_plot import lock_figure
from futexlab.report.locks import SOURCES, MissingError, gather
from futexlab.report.page import ReportFolder, ShownTable
from futexlab.report.paper_plot import paper_figure
from futexlab.report.sections import Section
from futexlab.report.tables import Origin
from futexlab.report.verdicts import Ledger
from futexlab.results.normalise import Run

_COLUMNS = ("where", "claim", "published", "ours", "test", "verdict", "evidence")


@dataclass
class Answer:
    section: Section
    """Its figures are the wide and the narrow form of one."""
    picks: Sequence[choice.Pick] = ()
    basis: str = "The recommendation could not be worked out."


@dataclass
class PaperPart:
    ledger: Ledger
    section: Section
    """Its figures are the wide and the narrow form of one."""
    table: ShownTable | None = None


def answer(run: Run, catalogue: Catalogue, folder: ReportFolder) -> Answer:
    found = Answer(Section("overview", "", None, complete=True, unsupported=[]))
    with found.section.guarded("choosing a lock"):
        try:
            locks = gather(run, catalogue)
        except MissingError as gap:
            found.basis = f"No lock is recommended, since {gap}."
            return found
        found.picks = choice.picks(locks)
        found.basis = choice.basis(locks, found.picks)
        make = partial(lock_figure, locks, {pick.name for pick in found.picks})
        _plan(found.section, make, _origin(run, SOURCES), folder)
    return found


def paper_part(run: Run, ledger: Ledger, folder: ReportFolder) -> PaperPart:
    part = PaperPart(ledger, Section("papers", "", ledger.paper, complete=True, unsupported=[]))
    origin = _origin(run, (entry.experiment for entry in ledger.entries))
    with part.section.guarded(f"the ledger of {ledger.name}"):
        rows = [
            [c.where, c.statement, c.published, c.ours, c.test, str(c.verdict), c.evidence]
            for _, c in ledger.entries
        ]
        table = Table(ledger.key or "unnamed", f"The claims of {ledger.name}", "", _COLUMNS, rows)
        part.table = folder.add_table(part.section.name, table, origin)
        _plan(part.section, partial(paper_figure, ledger, run.manifest.unit), origin, folder)
    return part


def undecided(papers: Iterable[Ledger]) -> Counter[str]:
    """The claims that are not decidable, by what they lack."""
    claims = (entry.claim for ledger in papers for entry in ledger.entries)
    return Counter(_lack(claim) for claim in claims if claim.verdict == Verdict.NOT_DECIDABLE)


def _lack(claim: Claim) -> str:
    if not claim.values:
        return "with no test"
    if any(value.needs_hardware for value in claim.values):
        return "for want of real hardware"
    if any(value.ours is None for value in claim.values):
        return "for want of data in this run"
    return "for want of a figure in the paper"


def _origin(run: Run, experiments: Iterable[str]) -> Origin:
    """With the worst steal time of these experiments, and every kernel that they ran on."""
    manifest, names = run.manifest, list(experiments)
    worst = max(names, key=lambda name: manifest.notable_steal(name) or 0)
    kernel = max((manifest.kernel_label(name) for name in names), key=len)
    return replace(Origin.of(manifest, run.complete, worst), kernel=kernel)


def _plan(
    section: Section, make: Callable[..., Figure | None], origin: Origin, folder: ReportFolder
) -> None:
    for narrow in (False, True):
        if figure := make(narrow=narrow):
            figure = replace(figure, key=f"{figure.key}-narrow") if narrow else figure
            section.pending.append(folder.plan_figure(section.name, figure, origin))
