"""``claims.json``, and the verdicts on the terminal."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from futexlab.model.findings import Verdict
from futexlab.report.sections import Section
from futexlab.report.tables import Origin
from futexlab.results.normalise import Run
from futexlab.support.terminal import printable

FORMAT = 1
_FILE = "claims.json"
_COLOURS = {"reproduced": "green", "not reproduced": "red", "not decidable": "yellow"}


def tally(sections: Iterable[Section]) -> dict[Verdict, int]:
    found = Counter(claim.verdict for section in sections for claim in section.claims)
    return {verdict: found[verdict] for verdict in Verdict}


def write_claims(run: Run, sections: Sequence[Section], folder: Path) -> None:
    origin = Origin.of(run.manifest)
    document = {
        "format": FORMAT,
        "run": run.folder.name,
        "complete": run.complete,
        "board": origin.board,
        "kernel": origin.kernel,
        "unit": run.manifest.unit,
        "failures": [failure.message for section in sections for failure in section.failures],
        "claims": [
            {"experiment": s.name, "paper": s.paper.key if s.paper else None, **asdict(claim)}
            for s in sections
            for claim in s.claims
        ],
    }
    (folder / _FILE).write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")


def print_verdicts(report_index: Path) -> None:
    """Print the claims of the report whose page is ``report_index``."""
    claims = json.loads(report_index.with_name(_FILE).read_bytes())["claims"]
    if not claims:
        return
    table = Table("experiment", "verdict", "claim", box=None, pad_edge=False)
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    for claim in claims:
        verdict = Text(claim["verdict"], style=_COLOURS.get(claim["verdict"], ""))
        table.add_row(Text(claim["experiment"]), verdict, Text(printable(claim["statement"])))
    found = Counter(claim["verdict"] for claim in claims)
    console = Console(highlight=False)
    console.print(table)
    console.print("Claims: " + ", ".join(f"{found[verdict]} {verdict}" for verdict in Verdict))
