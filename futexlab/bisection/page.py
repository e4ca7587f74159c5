"""A bisection's report: the answer, a plot of the steps, and the comparisons."""

from __future__ import annotations

import json
import math
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from futexlab.bisection import text
from futexlab.bisection.history import short
from futexlab.bisection.judging import Verdict
from futexlab.bisection.result import Answer, Result
from futexlab.comparison.statistics import Change
from futexlab.experiments.plots import PALETTE
from futexlab.model.findings import Figure
from futexlab.report.comparison import draw_pair
from futexlab.report.page import report_folder
from futexlab.report.tables import Origin
from futexlab.support.terminal import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Canvas

_GREY = "#767676"
_STYLES = {
    Verdict.GOOD: (PALETTE[4], "o"),
    Verdict.BAD: (PALETTE[5], "s"),
    Verdict.INCONCLUSIVE: (_GREY, "D"),
}
_SUBJECT_LETTERS = 44


def write_report(result: Result, destination: Path) -> Path:
    origin, unit = Origin.of(result.manifest), result.ends.pair.base.unit
    origin = Origin(origin.board, f"{origin.kernel} at GOOD", origin.remark)
    note = "The oldest commit is at the top. A bar is the interval of its change against GOOD."
    size = 9.0, 1.0 + 0.3 * len(result.order)
    figures = [Figure("steps", "The steps", unit, lambda c: draw_steps(c, result), note, size)]
    if result.confirmation:
        each = result.confirmation[0]
        pair = each.gap.judged.pair
        if not any(run.low.is_loop for run in pair.base.runs.values()):
            title = f"{short(each.new)} (new) against {short(each.base)} (base)"
            figures.append(Figure("samples", title, unit, lambda c: draw_pair(c, pair)))
    with report_folder(destination) as folder:
        document = json.dumps(result.as_json(), indent=2) + "\n"
        (folder.path / "bisect.json").write_text(document, encoding="utf-8")
        tables = [*reversed(text.comparison_tables(result))]
        tables[:0] = [text.steps_table(result)] if result.steps else []
        folder.write_page(
            "bisect.html",
            result=result,
            text=text,
            figures=[folder.add_figure("figures", figure, origin) for figure in figures],
            tables=[folder.add_table("tables", table, origin) for table in tables],
        )
    return destination / "index.html"


def draw_steps(canvas: Canvas, result: Result) -> None:
    """A row for each commit that was tried. Each end's value is a line through all."""
    ax, ends = canvas.subplots(), result.change
    steps = {step.commit: (number, step) for number, step in enumerate(result.steps, 1)}
    roles = []
    for row, commit in enumerate(result.order):
        if commit in steps:
            number, step = steps[commit]
            roles.append(f"step {number}: {step.verdict}")
            if step.gap:
                _draw_value(ax, row, step.gap.change, step.verdict)
            else:
                gist, middle = step.why.partition("\n")[0], ax.get_yaxis_transform()
                ax.text(0.5, row, gist, transform=middle, ha="center", va="center", color=_GREY)
        else:
            is_good = commit == result.good
            roles.append("GOOD" if is_good else "BAD")
            at_good = Change(ends.base, ends.base, 0, None, ends.verdict)
            verdict = Verdict.GOOD if is_good else Verdict.BAD
            _draw_value(ax, row, at_good if is_good else ends, verdict)
            if (value := ends.base if is_good else ends.new) is not None:
                ax.axvline(value, color=_STYLES[verdict][0], linestyle=":", linewidth=1)
        if commit in result.candidates and result.answer is not Answer.UNCONFIRMED:
            ax.axhspan(row - 0.5, row + 0.5, color=PALETTE[1], alpha=0.18, linewidth=0)
    names = [
        f"{textwrap.shorten(printable(result.subjects[c]), _SUBJECT_LETTERS)} · {short(c)}"
        for c in result.order
    ]
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.secondary_yaxis("right").set_yticks(range(len(roles)), roles)
    ax.grid(False, axis="y")
    statistic = text.statistic_name(result.statistic)
    ax.set_xlabel(f"{statistic} of {result.key} ({result.ends.pair.base.unit})")


def _draw_value(ax: Axes, row: int, change: Change, verdict: Verdict) -> None:
    colour, marker = _STYLES[verdict]
    if change.base and change.interval and all(map(math.isfinite, change.interval)):
        ends = [change.base + abs(change.base) * end for end in change.interval]
        ax.plot(ends, [row, row], color=colour)
    if change.new is not None:
        ax.plot([change.new], [row], color=colour, marker=marker, linestyle="none")
