"""Each paper's claims and their tally, in ``claims.json`` and on the terminal."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console
from rich.table import Table
from rich.text import Text

from futexlab.model.catalogue import Catalogue
from futexlab.model.experiment import Paper
from futexlab.model.findings import ON_CLAIMS, ON_OWN_CHECKS, Claim, Verdict
from futexlab.model.numbers import exact
from futexlab.report.sections import Section
from futexlab.report.tables import Origin
from futexlab.results.normalise import Run
from futexlab.support.terminal import printable

FORMAT = 2
_FILE = "claims.json"
_OF_OWN_CHECKS = ("experiment", "key", "statement", "verdict", "evidence")
_COLOURS = {
    Verdict.REPRODUCED: "green",
    Verdict.PASSED: "green",
    Verdict.BETTER: "blue",
    Verdict.NOT_REPRODUCED: "red",
    Verdict.FAILED: "red",
}


class Entry(NamedTuple):
    experiment: str
    claim: Claim


@dataclass
class Ledger:
    """One paper's claims in one run."""

    paper: Paper | None
    entries: list[Entry] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    """Its experiments that the run lacks or could not analyse. Their claims are in no tally."""

    @property
    def key(self) -> str | None:
        return self.paper.key if self.paper else None

    @property
    def name(self) -> str:
        return citation(self.paper) if self.paper else "No paper named"

    @property
    def tally(self) -> dict[Verdict, int]:
        return tally(self.entries, ON_CLAIMS)


def citation(paper: Paper) -> str:
    names = [name.rpartition(" ")[2] for name in re.split(", and |, | and ", paper.authors)]
    short = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
    return f"{paper.authors if paper.authors.endswith('et al.') else short} ({paper.year})"


def ledgers(sections: Sequence[Section], catalogue: Catalogue) -> list[Ledger]:
    """Of the run's papers, and then of the rest of ours."""
    found: dict[str | None, Ledger] = {}

    def of(paper: Paper | None) -> Ledger:
        return found.setdefault(paper.key if paper else None, Ledger(paper))

    for section in sections:
        for claim in section.claims:
            if not claim.is_own:
                of(section.paper).entries.append(Entry(section.name, claim))
    analysed = {section.name for section in sections if section.analysed}
    # A report must come out the same without the user's folder, which alone knows these.
    users = catalogue.extension.experiments if catalogue.extension else ()
    for name, experiment in catalogue.experiments.items():
        if experiment.paper and name not in analysed and name not in users:
            of(experiment.paper).not_run.append(name)
    return list(found.values())


def own_checks(sections: Iterable[Section]) -> list[Entry]:
    return [Entry(s.name, claim) for s in sections for claim in s.claims if claim.is_own]


def tally(entries: Iterable[Entry], verdicts: Sequence[Verdict]) -> dict[Verdict, int]:
    return dict.fromkeys(verdicts, 0) | Counter(entry.claim.verdict for entry in entries)


def write_claims(
    run: Run, sections: Sequence[Section], papers: Sequence[Ledger], folder: Path
) -> None:
    origin = Origin.of(run.manifest)
    checks = [{"experiment": name, **asdict(claim)} for name, claim in own_checks(sections)]
    document = {
        "format": FORMAT,
        "run": run.folder.name,
        "complete": run.complete,
        "board": origin.board,
        "kernel": origin.kernel,
        "unit": run.manifest.unit,
        "failures": [failure.message for section in sections for failure in section.failures],
        "papers": [
            {"paper": each.key, "name": each.name, "tally": each.tally, "not_run": each.not_run}
            for each in papers
        ],
        "claims": [
            {"experiment": name, "paper": ledger.key, **asdict(claim)}
            for ledger in papers
            for name, claim in ledger.entries
        ],
        "own_checks": [{key: check[key] for key in _OF_OWN_CHECKS} for check in checks],
    }
    text = json.dumps(_strict(document), indent=2, allow_nan=False)
    (folder / _FILE).write_text(text + "\n", encoding="utf-8")


def _strict(value: Any) -> Any:
    """JSON has no NaN and no infinity, and ``json`` does not know NumPy's numbers."""
    if isinstance(value, dict):
        return {key: _strict(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(each) for each in value]
    return exact(float(value)) if isinstance(value, Real) and not isinstance(value, bool) else value


def print_verdicts(report_index: Path) -> None:
    """Print the verdicts of the report whose page is ``report_index``, and then the tallies."""
    document = json.loads(report_index.with_name(_FILE).read_bytes())
    console, tallies = Console(highlight=False), []
    for paper in document["papers"]:
        if claims := [claim for claim in document["claims"] if claim["paper"] == paper["paper"]]:
            console.print(_table(f"claim of {paper['name']}", claims))
            gaps = f" (not run: {', '.join(paper['not_run'])})" if paper["not_run"] else ""
            tallies.append(f"{paper['name']}: {_counted(paper['tally'])}{gaps}")
    if checks := document["own_checks"]:
        console.print(_table("own check", checks))
        found = dict.fromkeys(ON_OWN_CHECKS, 0) | Counter(check["verdict"] for check in checks)
        tallies.append(f"Own checks, in no paper: {_counted(found)}")
    for line in tallies:
        console.print(Text(printable(line)), soft_wrap=True)


def _table(heading: str, claims: Iterable[Mapping[str, Any]]) -> Table:
    table = Table("experiment", "verdict", box=None, pad_edge=False)
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    table.add_column(Text(printable(heading)))
    for claim in claims:
        verdict = Text(claim["verdict"], style=_COLOURS.get(claim["verdict"], "yellow"))
        place = f" ({claim['where']})" if "where" in claim else ""
        table.add_row(
            Text(claim["experiment"]), verdict, Text(printable(claim["statement"] + place))
        )
    table.add_row()
    return table


def _counted(tally: Mapping[Any, int]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in tally.items() if count)
