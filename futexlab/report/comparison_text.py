"""A comparison in words and tables, for the terminal, Markdown and the page."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence

from futexlab.comparison.result import Comparison, Status
from futexlab.comparison.sides import Side
from futexlab.comparison.statistics import Change, Outcome
from futexlab.comparison.verdicts import Judged, Pair
from futexlab.model.findings import Cell, Number, Table
from futexlab.model.numbers import UNKNOWN, digits_for, percent
from futexlab.model.series import SeriesKey
from futexlab.report.tables import Origin, cell_text, markdown_grid, markdown_text
from futexlab.support.terminal import aligned, printable

_COLUMNS = ("series", "unit", "runs", "statistic", "base", "new", "change", "interval", "verdict")
_FIGURES = ("runs", "base", "new", "change", "interval")
_HEADLINES = {
    Status.NO_REGRESSION: "No regression found",
    Status.REGRESSION: "Regression",
    Status.TOO_FEW_REPETITIONS: "Too few repetitions to judge",
}
_MOST_LINES = 20
_MOST_ROWS = 100
_LONGEST_VALUE = 48


def headline(comparison: Comparison) -> str:
    return _HEADLINES[comparison.status]


def explanation(comparison: Comparison) -> str:
    settings = comparison.settings
    if comparison.status is Status.TOO_FEW_REPETITIONS:
        return (
            "One repetition cannot show how much a figure moves by itself. Take several a side, "
            "ten if you can: REPEATS=10 for a run, or a folder with a file for each."
        )
    return (
        f"Intervals come from the spread between repetitions, and hold together with "
        f"{100 * settings.confidence:g}% confidence, corrected for {comparison.family} "
        f"comparisons. Same means that the interval lies within ±{100 * settings.tolerance:g}%. "
        f"Inconclusive does not mean same: more repetitions narrow the intervals."
    )


def series_name(pair: Pair) -> str:
    before, after = pair.base.key.variant, pair.new.key.variant
    return str(pair.base.key._replace(variant=before if before == after else f"{before} → {after}"))


def describe(side: Side) -> str:
    origin = _origin(side)
    return f"{side.name} ({origin.line('')})" if side.source.manifest else side.name


def origin(comparison: Comparison) -> Origin:
    before, after = _origin(comparison.base), _origin(comparison.new)

    def both(first: str, second: str) -> str:
        return first if first == second else f"{first or UNKNOWN} → {second or UNKNOWN}"

    board, kernel = both(before.board, after.board), both(before.kernel, after.kernel)
    return Origin(
        board, kernel, "; ".join(dict.fromkeys(filter(None, [before.remark, after.remark])))
    )


def verdict_table(judged: Sequence[Judged], only: Sequence[Outcome] = ()) -> Table:
    """Every row, or those with the verdicts in ``only``, in that order."""
    rows: list[list[Cell]] = []
    for wanted in [{outcome} for outcome in only] or [set(Outcome)]:
        for item in judged:
            unit = item.pair.base.unit + (", more is better" if item.more_is_better else "")
            runs = " : ".join(str(len(side)) for side in item.pair.repetitions)
            rows += [
                [series_name(item.pair), unit, runs, name.replace("p999", "p99.9"), *_cells(change)]
                for name, change in item.changes.items()
                if change.verdict in wanted
            ]
    units = ", ".join(sorted({str(row[1]).partition(",")[0] for row in rows}))
    note = "Base and new are the geometric means of each repetition's own statistic."
    columns = (*_COLUMNS, "why") if any(row[-1] for row in rows) else _COLUMNS
    rows = [row[: len(columns)] for row in rows]
    return Table("verdicts", "Verdicts", units, columns, rows, note)


def difference_table(comparison: Comparison) -> Table:
    rows = [[d.name, d.base or UNKNOWN, d.new or UNKNOWN] for d in comparison.differences]
    return Table(
        "differences", "What differs between the sides", "", ("setting", "base", "new"), rows
    )


def unmatched(comparison: Comparison) -> list[tuple[str, list[SeriesKey]]]:
    matching = comparison.matching
    sides = (("Only in base", matching.only_base), ("Only in new", matching.only_new))
    return [(title, keys) for title, keys in sides if keys]


def for_terminal(comparison: Comparison, everything: bool) -> str:
    lines = [printable(f"base: {describe(comparison.base)}")]
    lines += [printable(f"new: {describe(comparison.new)}"), ""]
    if comparison.differences:
        table = difference_table(comparison)
        rows = [[str(row[0]), *(_short(str(cell)) for cell in row[1:])] for row in table.rows]
        # Each thread's priority differs with the seed, and would bury the rest.
        main = [row for row in rows if not row[0].startswith("job_setup.")] or rows
        shown = rows if everything else main[:_MOST_LINES]
        lines.append(aligned(("differs", "base", "new"), shown, right=()))
        if len(shown) < len(rows):
            lines.append(f"... and {len(rows) - len(shown)} more, which --all shows.")
        lines.append("")
    table = verdict_table(comparison.judged)
    changed = verdict_table(comparison.judged, (Outcome.WORSE, Outcome.BETTER))
    is_long = len(table.rows) > _MOST_ROWS and not everything
    listed = changed if is_long else table
    if rows := [[cell_text(cell) for cell in row] for row in listed.rows]:
        lines.append(aligned(listed.columns, rows, right=_FIGURES))
    if is_long:
        lines.append(f"--all shows the {len(table.rows) - len(rows)} same or inconclusive rows.")
    for title, keys in unmatched(comparison):
        shown_keys = keys if everything else keys[:_MOST_ROWS]
        lines += [
            "",
            f"{title}, and not compared:",
            *(f"  {printable(str(k))}" for k in shown_keys),
        ]
        if len(shown_keys) < len(keys):
            lines.append(f"  ... and {len(keys) - len(shown_keys)} more, which --all shows.")
    lines += ["", f"{headline(comparison)}: {_counts(comparison)}."]
    return "\n".join([*lines, textwrap.fill(explanation(comparison), 100)])


def as_markdown(comparison: Comparison) -> str:
    table = verdict_table(comparison.judged)
    blocks = [
        f"# {headline(comparison)}",
        _bullets([f"Base: {describe(comparison.base)}", f"New: {describe(comparison.new)}"]),
        f"{_counts(comparison)}. {explanation(comparison)}",
        _bullets(f"Warning: {warning}" for warning in comparison.warnings),
        markdown_grid(table),
        table.note,
    ]
    if comparison.differences:
        blocks += ["## What differs", markdown_grid(difference_table(comparison))]
    for title, keys in unmatched(comparison):
        blocks += [f"## {title}", _bullets(map(str, keys))]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _origin(side: Side) -> Origin:
    if manifest := side.source.manifest:
        return Origin.of(manifest, manifest.complete)
    facts = side.facts()
    return Origin(
        facts.get("system.nodename", "board not recorded"), facts.get("system.release", "")
    )


def _cells(change: Change) -> list[Cell]:
    interval = " to ".join(map(percent, change.interval)) if change.interval else UNKNOWN
    figures = [Number(value, digits_for(value)) for value in (change.base, change.new)]
    return [*figures, percent(change.change), interval, str(change.verdict), change.reason]


def _counts(comparison: Comparison) -> str:
    return ", ".join(f"{count} {outcome}" for outcome, count in comparison.tally.items())


def _bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {markdown_text(item)}" for item in items)


def _short(text: str) -> str:
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 3]}..."
