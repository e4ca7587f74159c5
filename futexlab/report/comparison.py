"""A comparison's report: the verdicts, and the distributions behind them."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

from futexlab.comparison.patch import PatchEffect
from futexlab.comparison.result import Comparison
from futexlab.comparison.statistics import Outcome
from futexlab.comparison.verdicts import Judged, Pair
from futexlab.experiments import plots
from futexlab.model.distribution import Distribution
from futexlab.model.findings import Figure
from futexlab.model.series import Observed
from futexlab.report import comparison_text as text
from futexlab.report import function_counts
from futexlab.report.commit_text import commit_text
from futexlab.report.page import ReportFolder, report_folder, slug
from futexlab.report.tables import Origin

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

COMMIT_TEXT = "commit-message.txt"
_FIGURES = 12
_WIDE_RANGE = 20


def folder_name(comparison: Comparison) -> str:
    return f"compare-{slug(comparison.base.short_name)}-vs-{slug(comparison.new.short_name)}"


def write_patch_report(effect: PatchEffect, reports: Path) -> Path:
    name = slug(effect.comparison.new.short_name.removesuffix("-patched"))
    return write_comparison(effect.comparison, reports / f"ab-{name}", _FIGURES, effect)


def write_comparison(
    comparison: Comparison, destination: Path, most_figures: int, effect: PatchEffect | None = None
) -> Path:
    origin = text.origin(comparison)
    drawable = [j for j in sorted(comparison.judged, key=_interest) if _has_curves(j.pair)]
    drawn = drawable[:most_figures]
    with report_folder(destination) as folder:
        everything = folder.add_table("tables", text.verdict_table(comparison.judged), origin)
        pending = [folder.plan_figure("figures", _figure(j.pair), origin) for j in drawn]
        with folder.drawing():
            figures = [figure.finish() for figure in pending]
        document = json.dumps(comparison.as_json(), indent=2) + "\n"
        (folder.path / "comparison.json").write_text(document, encoding="utf-8")
        (folder.path / "comparison.md").write_text(text.as_markdown(comparison), encoding="utf-8")
        folder.write_page(
            "comparison.html",
            comparison=comparison,
            text=text,
            everything=everything,
            changed=text.verdict_table(comparison.judged, (Outcome.WORSE, Outcome.BETTER)),
            figures=figures,
            undrawn=len(drawable) - len(drawn),
            patch=_add_patch(folder, effect, origin) if effect else None,
        )
    return destination / "index.html"


def _add_patch(folder: ReportFolder, effect: PatchEffect, origin: Origin) -> dict[str, object]:
    message = commit_text(effect)
    (folder.path / COMMIT_TEXT).write_text(message, encoding="ascii")
    tables = (function_counts.table(effect, everything) for everything in (False, True))
    changed, every = (folder.add_table("tables", t, origin) if t.rows else None for t in tables)
    remarks = function_counts.remarks(effect)
    return {"changed": changed, "every": every, "remarks": remarks, "message": message}


def draw_pair(canvas: Canvas, pair: Pair) -> None:
    """Both sides' CDFs and tails. Overflows make two curves, between which the truth lies."""
    curves: dict[str, Distribution] = {}
    for name, series in (("base", pair.base), ("new", pair.new)):
        pooled = series.pooled()
        if pooled.low is pooled.high:
            curves[name] = pooled.low
        else:
            curves |= {f"{name}, at least": pooled.low, f"{name}, at most": pooled.high}
    least = min(curve.values[0] for curve in curves.values())
    most = max(curve.values[-1] for curve in curves.values())
    log_x = bool(least >= 0 and most > _WIDE_RANGE * max(least, 1e-9))
    left, right = canvas.subplots(1, 2)
    plots.cdf(left, curves, pair.base.unit, log_x, legend=False)
    plots.tail(right, curves, pair.base.unit, log_x, legend=False)
    for line in (*left.get_lines(), *right.get_lines()):
        label = str(line.get_label())
        line.set_color(plots.PALETTE[4 if label.startswith("base") else 5])
        line.set_linestyle(":" if "at most" in label else "--" if "base" in label else "-")
    plots.add_legend(left)


def _figure(pair: Pair) -> Figure:
    name = text.series_name(pair)
    sizes = [f"{sum(run.n for run in side):,}" for side in pair.repetitions]
    note = f"All repetitions together: {sizes[0]} and {sizes[1]} samples. A dot marks the maximum."
    return Figure(name, name, pair.base.unit, lambda c: draw_pair(c, pair), note, (9.0, 3.0))


def _has_curves(pair: Pair) -> bool:
    def has_shape(run: Observed) -> bool:
        return not run.low.is_loop and (run.low is run.high or run.overflows > 0)

    return all(has_shape(run) for side in pair.repetitions for run in side)


def _interest(judged: Judged) -> tuple[int, float]:
    """Regressions first, then improvements, and the largest changes first within each."""
    order = (Outcome.WORSE, Outcome.BETTER, Outcome.INCONCLUSIVE, Outcome.SAME)
    return min((order.index(c.verdict), -abs(c.change or 0)) for c in judged.changes.values())
