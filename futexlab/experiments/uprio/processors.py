"""The paper's comparison across processors: Table 2 with a column for each board of a rack."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from futexlab.experiments import bands
from futexlab.experiments.ledger import PaperClaim, Quantity, needed, quotient
from futexlab.experiments.uprio.costs import Row, block
from futexlab.experiments.uprio.published import CORES, MUTEXES, TABLE_2
from futexlab.model.findings import Cell, Claim, Number, Table, Verdict
from futexlab.model.numbers import relative_change
from futexlab.results.view import ExperimentResults

EXPERIMENT = "monitor-mutex"
Boards = Mapping[str, ExperimentResults]
"""Each board's results of ``EXPERIMENT``, by its name."""

_CHEAPEST_FIRST = {
    "uncontended": ("futex", "monitor", "syscall"),
    "same-core": ("syscall", "monitor", "futex"),
}
_BY_PRECEDENCE = (Verdict.NOT_REPRODUCED, Verdict.INCONCLUSIVE, Verdict.NOT_DECIDABLE)

CLAIM = PaperClaim(
    "across-processors",
    "Table 2, Section 8",
    "The three mutexes rank alike on different processors, both uncontended and blocking.",
    "on a Cortex-A8, A9 and A15: futex, monitor, syscall uncontended, and the reverse blocking",
    untested="It takes real boards of two types or more, which a rack's report sets side by side",
)
"""As one board's ledger has it."""


def _mean(results: ExperimentResults, row: Row) -> float | None:
    if row in MUTEXES:
        return results.mean(row[1], row[0], "pair")
    blocks = results.sibling("building-blocks")
    return block(blocks, *row) if blocks else None


def _below(case: str, *variants: str) -> Quantity:
    def find(results: ExperimentResults) -> float:
        return quotient(*(needed(results, v, _mean(results, (case, v))) for v in variants))

    return Quantity(f"{' / '.join(variants)}, {case}", find, bands.at_most(1, is_ratio=True))


_ON_ONE_BOARD = replace(
    CLAIM,
    quantities=[_below(c, *two) for c, order in _CHEAPEST_FIRST.items() for two in pairwise(order)],
    untested="",
)


def judged(boards: Boards) -> Claim:
    """A guest's processor is its host's, so only real boards count."""
    real = {name: each for name, each in boards.items() if not (each.emulated or each.virtual)}
    if len({results.manifest.board.name for results in real.values()}) < 2:
        return CLAIM.judged(next(iter(boards.values())))
    claims = {name: _ON_ONE_BOARD.judged(results) for name, results in real.items()}
    verdicts = {claim.verdict for claim in claims.values()}
    return replace(
        next(iter(claims.values())),
        verdict=next((each for each in _BY_PRECEDENCE if each in verdicts), Verdict.REPRODUCED),
        evidence=" ".join(f"{name}: {claim.evidence}" for name, claim in claims.items()),
        ours=". ".join(f"{name}: {claim.ours}" for name, claim in claims.items()),
        values=(),
    )


def _rows(columns: Sequence[Mapping[Row, float | None]], digits: int) -> list[list[Cell]]:
    def cell(means: Mapping[Row, float | None], row: Row) -> Number:
        base = (row[0], "syscall")
        change = None if row == base else relative_change(means[row], means.get(base))
        return Number(means[row], digits, change)

    return [[" ".join(row), *(cell(means, row) for means in columns)] for row in TABLE_2]


def tables(boards: Boards) -> tuple[Table, Table]:
    """Ours, and the paper's to stand beside it."""
    title, note = "Table 2 across processors", "Loop means. Changes are against syscall."
    names = [f"{name}, {results.counter_unit}" for name, results in boards.items()]
    ours = [{row: _mean(results, row) for row in TABLE_2} for results in boards.values()]
    theirs = [{row: cycles[core] for row, cycles in TABLE_2.items()} for core in range(len(CORES))]
    return (
        Table("table-2", title, "", ("test", *names), _rows(ours, 1), note),
        Table(
            "table-2-published",
            title,
            "cycles",
            ("test", *CORES),
            _rows(theirs, 0),
            note,
            published=True,
        ),
    )
