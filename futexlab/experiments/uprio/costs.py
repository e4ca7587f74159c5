"""Table 2's ratios, each worked out from the paper's cycles and from ours by one formula."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from futexlab.experiments import bands
from futexlab.experiments.bands import Band, Better
from futexlab.experiments.ledger import Quantity, UnfitError, needed, quotient
from futexlab.experiments.uprio import published
from futexlab.results.view import ExperimentResults

Row = tuple[str, ...]
"""Of Table 2: a building block, or a case and a variant."""
Formula = Callable[[Callable[[Row], float]], float]
"""Makes one figure out of the costs that it looks up."""

UNWEIGHED = (
    "Atomics, barriers and kernel entries carry this cost, and an emulator counts each as a few "
    "ordinary instructions"
)


def block(results: ExperimentResults, case: str) -> float | None:
    return results.mean("monitor" if "monitor" in results.variants else "futex", case, "pair")


def measured(results: ExperimentResults, row: Row) -> float:
    """Ours for a row. A mutex's may be asked of ``building-blocks`` too."""
    if row in published.BLOCKS:
        return needed(results, "monitor", block(results, *row))
    case, variant = row
    mutexes = results if results.name == "monitor-mutex" else results.sibling("monitor-mutex")
    if not mutexes:
        raise UnfitError("The run has no figures of monitor-mutex")
    if mutexes.counter_unit != results.counter_unit:
        raise UnfitError(f"monitor-mutex was not measured in {results.counter_unit}")
    return needed(mutexes, variant, mutexes.mean(variant, case, "pair"))


def over(row: Row, base: Row) -> Formula:
    return lambda cost: quotient(cost(row), cost(base))


def band(formula: Formula, better: Better = None) -> Band:
    """Around the Cortex-A9's figure, the only core with every row, and out to the other cores'."""
    figures = {}
    for core in published.CORES:
        try:
            figures[core] = formula(partial(_cycles, core))
        except UnfitError:
            continue
    around = bands.ratio(figures["Cortex-A9"], better)
    ends = [end for end in (around.low, around.high, *figures.values()) if end is not None]
    return replace(around, low=min(ends), high=max(ends))


def _cycles(core: str, row: Row) -> float:
    cycles = published.TABLE_2[row][published.CORES.index(core)]
    if cycles is None:
        raise UnfitError(f"The {core} board has too few cores")
    return cycles


def quantity(name: str, formula: Formula, hardware: str = "", better: Better = None) -> Quantity:
    """Most have no better side, since Linux's entries and switches move them and not the design."""
    return Quantity(
        name,
        lambda results: formula(partial(measured, results)),
        band(formula, better),
        hardware=hardware,
    )


def cycles(*rows: Row) -> str:
    """Rows of Table 2 in words."""

    def each(row: Row) -> str:
        figures = published.TABLE_2[row]
        return f"{row[-1]} {' / '.join(f'{n:,}' for n in figures if n is not None)}"

    have = published.TABLE_2[rows[0]]
    cores = (core.partition("-")[2] for core, n in zip(published.CORES, have, strict=True) if n)
    return f"Cycles on the Cortex-{' / '.join(cores)}: {'; '.join(map(each, rows))}"
