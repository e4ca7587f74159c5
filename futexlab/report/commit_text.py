"""A patch's effect as plain text for a commit message.

It is ASCII, and no line is wider than 72 columns. Every line is indented, so that none begins
like a comment, a diff or a mail's header, whatever a patch or a series is called.
"""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby, zip_longest
from typing import NamedTuple

from futexlab.comparison.functions import FunctionChange
from futexlab.comparison.patch import PatchEffect
from futexlab.comparison.result import Comparison
from futexlab.comparison.statistics import Change, Outcome
from futexlab.comparison.verdicts import Judged
from futexlab.model.numbers import digits_for
from futexlab.report import comparison_text, function_counts

WIDTH = 72
_INDENT = "  "
_FEWEST_VERDICTS, _MOST_VERDICTS = 8, 20
_MOST_FUNCTIONS = 12
_CENTRES = ("p50", "mean")


class _Row(NamedTuple):
    heading: str
    label: str
    cells: Sequence[str]


class _Verdict(NamedTuple):
    place: int
    judged: Judged
    statistic: str
    change: Change


def commit_text(effect: PatchEffect) -> str:
    blocks = [_paragraph(_set_up(effect)), *_verdicts(effect.comparison), *_functions(effect)]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _set_up(effect: PatchEffect) -> str:
    base, patched = effect.base, effect.patched
    settings = patched.request.settings if patched.request else ()
    ran = dict.fromkeys(boot.experiment for boot in patched.boots)
    counts = {len(side) for each in effect.comparison.judged for side in each.pair.repetitions}
    repetitions = " to ".join(map(str, sorted({min(counts), max(counts)})))
    remark = comparison_text.origin(effect.comparison).remark
    sentences = [
        f"{remark}." if remark else "",
        f"Measured by futexlab ab on {patched.board.label}: Linux {base.kernel_label()},",
        f"without and with {', '.join(patch.name for patch in patched.kernel.patches)}.",
        f"Experiments: {', '.join([*ran, *settings])}; profile {patched.profile}.",
        f"Repetitions a side: {repetitions}, in turns.",
        "An emulator's figures count instructions, and are no real times." * patched.board.emulated,
    ]
    return " ".join(filter(None, sentences))


def _verdicts(comparison: Comparison) -> list[list[str]]:
    every = [(each, *item) for each in comparison.judged for item in each.changes.items()]
    shown = _most_telling([_Verdict(place, *entry) for place, entry in enumerate(every)])
    rows = sorted(map(_verdict_row, shown), key=lambda row: row.heading)
    tally, settings = comparison.tally, comparison.settings
    left_out = [
        f"{count} {outcome}"
        for outcome in Outcome
        if (count := tally[outcome] - sum(each.change.verdict is outcome for each in shown))
    ]
    alone = len(comparison.matching.only_base) + len(comparison.matching.only_new)
    sentences = [
        f"{comparison_text.headline(comparison)}:",
        f"{', '.join(f'{count} {outcome}' for outcome, count in tally.items())}.",
        f"Not shown: {', '.join(left_out)}." if left_out else "",
        f"On one side only, and not compared: {alone} series." if alone else "",
        f"The intervals hold together with {100 * settings.confidence:g}% confidence.",
        f"Same means within {100 * settings.tolerance:g}%.",
    ]
    header = "base", "patched", "change", "interval", "verdict"
    return [_table(header, rows), _paragraph(" ".join(filter(None, sentences)))]


def _most_telling(verdicts: Sequence[_Verdict]) -> list[_Verdict]:
    """Worse and better share the room, so that neither hides the other. Medians fill the rest."""

    def ranked(*outcomes: Outcome) -> list[_Verdict]:
        own = (each for each in verdicts if each.change.verdict in outcomes)
        return sorted(own, key=lambda v: (v.statistic not in _CENTRES, -abs(v.change.change or 0)))

    in_turns = zip_longest(ranked(Outcome.WORSE), ranked(Outcome.BETTER))
    chosen = [each for pair in in_turns for each in pair if each]
    medians = [v for v in ranked(Outcome.SAME, Outcome.INCONCLUSIVE) if v.statistic in _CENTRES]
    moved = len(chosen) + sum(bool(each.change.change) for each in medians)
    room = min(max(moved, _FEWEST_VERDICTS), _MOST_VERDICTS)
    return sorted([*chosen, *medians][:room], key=lambda each: each.place)


def _verdict_row(verdict: _Verdict) -> _Row:
    series, change = verdict.judged.pair.base, verdict.change
    unit = series.unit + ", more is better" * verdict.judged.more_is_better
    heading = f"{series.key._replace(case='')} ({unit})"
    label = f"{series.key.case} {verdict.statistic.replace('p999', 'p99.9')}".strip()
    low, high = map(_percent, change.interval or (None, None))
    interval = f"{low.removesuffix('%')}..{high}" if change.interval else "-"
    figures = _figure(change.base), _figure(change.new), _percent(change.change)
    return _Row(heading, label, (*figures, interval, str(change.verdict)))


def _functions(effect: PatchEffect) -> list[list[str]]:
    """Each once, in the experiment in which it changed most."""
    found = [(each.name, function) for each in effect.counts for function in each.changed]
    largest: dict[str, tuple[str, FunctionChange]] = {}
    for entry in sorted(found, key=lambda entry: -abs(entry[1].difference)):
        largest.setdefault(entry[1].name, entry)
    shown = list(largest.values())[:_MOST_FUNCTIONS]
    rows = []
    for experiment in effect.counts:
        heading = f"{experiment.name}, by kernel function (instructions)"
        if own := [function for name, function in shown if name == experiment.name]:
            rows += [_function_row(heading, function) for function in own]
            if (count := len(experiment.changed)) > 1:
                totals = _totals(*experiment.totals)
                rows.append(_Row(heading, f"all {count} that changed", (*totals, "")))
    more = len(largest) - len(shown)
    sentences = [
        *([f"Changed, and not shown: {more} more."] if more else []),
        *function_counts.remarks(effect),
        *([function_counts.SCOPE] if effect.counts else []),
    ]
    header = "base", "patched", "change", "a call"
    return [_table(header, rows), _paragraph(" ".join(sentences))]


def _function_row(heading: str, function: FunctionChange) -> _Row:
    label = function.name + f" ({function.code})" * (function.code in ("new", "gone"))
    each = (side.per_call for side in (function.base, function.new))
    per_call = " -> ".join(_figure(None if n is None else round(n, 1)) for n in each)
    totals = _totals(function.base.instructions, function.new.instructions)
    return _Row(heading, label, (*totals, per_call))


def _totals(base: float, new: float) -> tuple[str, str, str]:
    difference = round(new) - round(base)
    return _figure(round(base)), _figure(round(new)), "+" * (difference > 0) + _figure(difference)


def _table(header: Sequence[str], rows: Sequence[_Row]) -> list[str]:
    """A label that is too long for its column gets a line of its own. No figure is ever cut."""
    if not rows:
        return []
    widths = [
        max(map(len, column)) for column in zip(header, *(r.cells for r in rows), strict=True)
    ]
    inset = _INDENT + " "
    longest = max(len(inset + _ascii(row.label)) for row in rows)
    gap = 2 if longest + sum(widths) + 2 * len(widths) <= WIDTH else 1
    room = min(longest, WIDTH - sum(widths) - gap * len(widths))

    def figures(cells: Sequence[str]) -> str:
        *numbers, last = (cell.rjust(n + gap) for cell, n in zip(cells, widths, strict=True))
        return ("".join(numbers) + " " * gap + last.strip()).rstrip()

    def lines(row: _Row) -> Iterator[str]:
        label = inset + _ascii(row.label)
        if len(label) > room:
            yield from _paragraph(row.label, inset)
            label = ""
        yield label.ljust(room) + figures(row.cells)

    found = [" " * room + figures(header)]
    for heading, own in groupby(rows, key=lambda row: row.heading):
        found += [*_paragraph(heading), *(line for row in own for line in lines(row))]
    return found


def _paragraph(text: str, indent: str = _INDENT) -> list[str]:
    lines = textwrap.wrap(_ascii(text), WIDTH - len(indent), break_on_hyphens=False)
    return [indent + line.rstrip() for line in lines]


def _ascii(text: str) -> str:
    plain = " ".join(text.split()).replace("\N{MICRO SIGN}", "u")
    return "".join(c if " " <= c <= "~" else ascii(c)[1:-1] for c in plain)


def _figure(value: float | None) -> str:
    """In ten columns at most."""
    if value is None or not math.isfinite(value):
        return "-"
    plain = f"{value:.{digits_for(value)}f}"
    return plain if len(plain) <= 10 else f"{value:.3e}"


def _percent(change: float | None) -> str:
    if change is None or math.isnan(change):
        return "-"
    if abs(change) >= 99.99:
        return ">+9999%" if change > 0 else "<-9999%"
    # Rounding must not make a reduction look complete.
    shown = max(100 * change, -99.9) if change > -1 else 100 * change
    return f"{shown:+.{int(abs(shown) < 100)}f}%" if change else "0%"
