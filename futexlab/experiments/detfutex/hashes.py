"""Which of Linux's futex hashes a variant's jobs were on, as the kernel told them."""

from __future__ import annotations

from futexlab.experiments.detfutex.common import RIVAL, STOCK
from futexlab.model.findings import Table
from futexlab.results.view import ExperimentResults

FACT = "futex hash"
GLOBAL, PRIVATE = "global", "private"

METHOD = f"""\
From 6.17 on, Linux gives each process with threads a hash table of its own. {RIVAL} is on that \
table, at its default size. {STOCK} is on the global table, which its processes choose. Each \
process asks the kernel for its table before and after it measures, and fails if that is the wrong \
one or has been resized."""


def was_on(kind: str, results: ExperimentResults, variant: str) -> bool:
    """Whether all its jobs reported that kind of table."""
    return {fact.partition(",")[0] for fact in results.facts(variant).get(FACT, ())} == {kind}


def tables(results: ExperimentResults) -> list[Table]:
    """None for a run that did not record it."""
    facts = {variant: results.facts(variant).get(FACT) for variant in results.variants}
    rows = [[variant, "; ".join(found)] for variant, found in facts.items() if found]
    title = "Linux's futex hash in each process, as the kernel reported it"
    detail = RIVAL not in results.variants
    return [Table("hashes", title, "", ["variant", FACT], rows, detail=detail)] if rows else []
