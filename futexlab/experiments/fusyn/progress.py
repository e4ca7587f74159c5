"""Case ``progress`` of the inversion experiment: the paper's Figure 7."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from futexlab.experiments import bands, plots
from futexlab.experiments.fusyn.published import VARIANT
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError
from futexlab.model.findings import Cell, Figure, Number, Table
from futexlab.results.view import ExperimentResults

if TYPE_CHECKING:
    import pandas as pd

CASE = "progress"
CONTROL = "fulock"
VARIANTS = (VARIANT, "prio-inherit", CONTROL, "glibc-normal")
PHASES = ("TL holds", "TB waits", "TB lowered", "TB holds")
THREADS = ("TL", "TP", "TB", "TF")

# Shares of TP's first rate. Its last slice of work may reach into the next phase.
STOPPED, GOING = 0.05, 0.75

METHOD = (
    "progress: four threads count units of work, in rising priority TL, TP, TB and TF. TF is "
    "a reference on a second CPU. TL holds the lock, and TP leaves it two fifths of the time. "
    "Then TB waits for the lock, then TB is lowered below the others, and last TL unlocks. "
    "Emulated CPUs share one clock, so there each of the two gets about half of it."
)


def _timelines(results: ExperimentResults) -> dict[str, pd.DataFrame]:
    tables = {variant: results.rows(variant, CASE, "progress") for variant in VARIANTS}
    return {variant: rows for variant, rows in tables.items() if len(rows)}


def _rates(rows: pd.DataFrame) -> pd.DataFrame:
    """Each thread's units a second in each phase, over all repetitions."""
    totals = rows[["ns", *THREADS]]
    before = totals.groupby([rows["run"], rows["job"]]).shift(fill_value=0)
    gained = (totals - before).groupby(rows["phase"]).sum()
    return gained[list(THREADS)].div(gained["ns"] / 1e9, axis=0)


def _all_rates(results: ExperimentResults) -> dict[str, pd.DataFrame]:
    return {variant: _rates(rows) for variant, rows in _timelines(results).items()}


def _against_first(
    thread: str, phase: str, results: ExperimentResults, variant: str = VARIANT
) -> float:
    if (rates := results.once(_all_rates).get(variant)) is None:
        raise UnfitError(results.why_missing(variant))
    by_phase = rates[thread].tolist()
    if not by_phase[0]:
        raise UnfitError(f"{thread} never ran before TB waited")
    return float(by_phase[PHASES.index(phase)] / by_phase[0])


def _while_boosted(results: ExperimentResults) -> float:
    share = _against_first("TP", "TB waits", results)
    if share <= STOPPED and _against_first("TP", "TB waits", results, CONTROL) < GOING:
        raise UnfitError(f"TP also slows down under {CONTROL}, which has no inheritance")
    return share


def _units(results: ExperimentResults) -> str:
    return f"units of work per {results.time_unit('second')}"


CLAIM = PaperClaim(
    "progress",
    "Figure 7",
    "While TB waits for a fulock with inheritance, its owner TL runs in place of TP. "
    "Lowering TB takes that boost away again.",
    "TP makes no progress while TB waits, and goes on once TB is lowered. This is the caption's "
    "account: the curves are lost in our scan, and its times are uncertain.",
    [
        Quantity(
            "TP's rate while TB waits ÷ before",
            _while_boosted,
            bands.at_most(STOPPED, 0, is_ratio=True),
            _units,
        ),
        Quantity(
            "TL's rate while TB waits ÷ before",
            partial(_against_first, "TL", "TB waits"),
            bands.at_least(bands.SAME, is_ratio=True),
            _units,
        ),
        Quantity(
            "TP's rate once TB is lowered ÷ at first",
            partial(_against_first, "TP", "TB lowered"),
            bands.at_least(GOING, is_ratio=True),
            _units,
        ),
    ],
)


def tables(results: ExperimentResults) -> list[Table]:
    rows: list[tuple[Cell, ...]] = [
        (variant, name, *(Number(float(rate)) for rate in rates))
        for variant, by_phase in results.once(_all_rates).items()
        for name, rates in zip(PHASES, by_phase.to_numpy(), strict=False)
    ]
    unit = _units(results)
    columns = ("variant", "phase", *THREADS)
    title = "Progress in each phase"
    return [Table("progress-rates", title, unit, columns, rows, detail=True)] if rows else []


def _draw(timelines: dict[str, pd.DataFrame], unit: str, canvas: plots.Canvas) -> None:
    panels = canvas.subplots(1, len(timelines), sharey=True, squeeze=False)[0]
    for ax, (variant, every) in zip(panels, timelines.items(), strict=True):
        rows = every[(every["run"] == every["run"].iloc[0])]
        time = rows["ns"] / 1e6
        for thread, colour in zip(
            THREADS, (plots.PALETTE[4], plots.PALETTE[5], plots.PALETTE[3], "grey"), strict=True
        ):
            ax.plot([0, *time], [0, *rows[thread]], color=colour, label=thread)
        for end in time.groupby(rows["phase"]).max().iloc[:-1]:
            ax.axvline(end, color="grey", linestyle=":", linewidth=0.8)
        ax.set(title=variant, xlabel=unit)
    panels[0].set_ylabel("units of work")
    panels[0].legend(loc="upper left")


def figures(results: ExperimentResults) -> list[Figure]:
    timelines, unit = _timelines(results), results.time_unit("ms")
    if not timelines:
        return []
    note = (
        "The paper's Figure 7, from the first repetition. At the dotted lines TB starts to wait, "
        "TB is lowered, and TL unlocks. With inheritance TP stands still between the first two."
    )
    draw = partial(_draw, timelines, unit)
    return [Figure("progress", "Progress of four threads", unit, draw, note)]
