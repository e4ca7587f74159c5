"""The buckets of ``hash-table``: cost against contention, in bands and in figures."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

from futexlab.experiments import plots
from futexlab.experiments.uprio.published import VARIANTS
from futexlab.model.findings import Figure
from futexlab.model.numbers import ratio
from futexlab.results.view import ExperimentResults

BANDS = ((0, 5), (5, 10), (10, 20), (20, 40), (40, 60), (60, 100))
"""Ranges of contention in percent, each without its lower end, except the first."""

MIN_OPERATIONS = 20
"""With fewer, a bucket's share of contended operations says too little."""

WELL_TIMED = 95
"""The percentage of contended operations below which a variant's line gets a warning."""


@dataclass(frozen=True)
class Tally:
    """Timed operations: those of one bucket, or of all the buckets in a band."""

    operations: int
    contended: int
    total_cost: int

    @property
    def contention(self) -> float:
        """In percent."""
        return 100 * self.contended / self.operations

    @property
    def cost(self) -> float:
        return self.total_cost / self.operations


class Buckets:
    """One variant's buckets, with the repetitions added up."""

    def __init__(self, results: ExperimentResults, variant: str):
        rows = results.rows(variant, "table", "buckets")
        self.points: list[Tally] = []
        self._totals: dict[str, int] = {}
        if rows.empty:
            return
        sums = rows.groupby(["level", "bucket"]).sum()
        self._totals = {str(column): int(total) for column, total in sums.sum().items()}
        cells = sums[["timed", "timed_contended", "cost"]].to_numpy().tolist()
        self.points = [Tally(*row) for row in cells if row[0] >= MIN_OPERATIONS]

    def percent(self, part: str, whole: str = "operations") -> float | None:
        """One column's total as a percentage of another's."""
        share = ratio(self._totals.get(part), self._totals.get(whole))
        return None if share is None else 100 * share

    def band(self, low: int, high: int) -> Tally | None:
        inside = [
            p for p in self.points if (p.contention > low or not low) and p.contention <= high
        ]
        if not inside:
            return None
        return Tally(
            sum(point.operations for point in inside),
            sum(point.contended for point in inside),
            sum(point.total_cost for point in inside),
        )


def axis_title(results: ExperimentResults) -> str:
    return "induced contention" if results.takes_turns else "observed contention"


def _finish(results: ExperimentResults, ax: plots.Axes, variant: str) -> None:
    bare = results.mean(variant, "no-lock", "operation")
    if bare is not None:
        ax.axhline(bare, color="grey", linestyle="--", linewidth=1, label="no lock")
    ax.set_xlabel(f"{axis_title(results)} (% of a bucket's operations)")
    ax.set_ylabel(f"{results.counter_unit} per operation")


def _draw_buckets(
    results: ExperimentResults, shown: dict[str, Buckets], canvas: plots.Canvas
) -> None:
    whole, close = canvas.subplots(1, 2)
    for ax, limit in ((close, 10), (whole, 100)):
        for (variant, buckets), marker in zip(shown.items(), "x+.", strict=False):
            # Two of the three share their usual colour, and marks have no line style.
            colour = plots.PALETTE[0] if variant == "syscall" else plots.colour(variant)
            points = [point for point in buckets.points if point.contention <= limit]
            x, y = [p.contention for p in points], [p.cost for p in points]
            ax.plot(x, y, marker, color=colour, markersize=5, label=variant)
            alone = results.mean(variant, "no-contention", "operation")
            if alone is not None:
                label = f"{variant}, no contention"
                ax.axhline(alone, color=colour, linestyle=":", linewidth=1, label=label)
        _finish(results, ax, next(iter(shown)))
    whole.set_title("all buckets")
    close.set_title("up to 10%")
    close.set_ylabel("")
    plots.add_legend(close)


def _draw_bands(
    results: ExperimentResults, shown: dict[str, Buckets], canvas: plots.Canvas
) -> None:
    ax = canvas.subplots()
    for variant, buckets in shown.items():
        bands = [band for ends in BANDS if (band := buckets.band(*ends))]
        x, y = [band.contention for band in bands], [band.cost for band in bands]
        ax.plot(x, y, marker=".", label=variant, **plots.style(variant))
    _finish(results, ax, next(iter(shown)))
    plots.add_legend(ax)


def _bands_note(shown: dict[str, Buckets]) -> str:
    note = "Each mark pools the buckets in one band of contention."
    for variant, buckets in shown.items():
        timed = buckets.percent("timed_contended", "contended")
        if timed is not None and timed < WELL_TIMED:
            note += f" The line of {variant} rests on {timed:.0f}% of its contended operations."
    return note


def figures(results: ExperimentResults, by_variant: dict[str, Buckets]) -> list[Figure]:
    drawable = {variant: buckets for variant, buckets in by_variant.items() if buckets.points}
    paper = {variant: drawable[variant] for variant in VARIANTS if variant in drawable}
    per_bucket = Figure(
        key="buckets",
        title=f"Cost against {axis_title(results)}, bucket by bucket (the paper's Figure 1)",
        unit=results.counter_unit,
        draw=partial(_draw_buckets, results, paper),
        note=f"Buckets with fewer than {MIN_OPERATIONS} timed operations are left out.",
        size=(10.0, 3.8),
    )
    per_band = Figure(
        key="variants",
        title=f"Every variant against {axis_title(results)}",
        unit=results.counter_unit,
        draw=partial(_draw_bands, results, drawable),
        note=_bands_note(drawable),
        size=(9.0, 5.4),
    )
    return [figure for figure, shown in ((per_bucket, paper), (per_band, drawable)) if shown]
