"""The kernel's functions whose instruction counts a patch has changed, in words and tables."""

from __future__ import annotations

import textwrap

from futexlab.comparison.functions import ExperimentCounts, FunctionChange
from futexlab.comparison.patch import PatchEffect
from futexlab.comparison.statistics import LEAST_REPETITIONS
from futexlab.model.experiment import RT
from futexlab.model.findings import Cell, Number, Table
from futexlab.model.numbers import relative_change
from futexlab.report.tables import cell_text
from futexlab.results.manifest import NOT_COUNTED
from futexlab.support.terminal import aligned

TITLE = "Kernel functions whose instruction counts changed"
SCOPE = (
    "Instructions in the system calls and faults of the measuring jobs, as a mean of the "
    "repetitions. Booting, protocol checks, interrupts, idling and kernel threads are left out."
)
_NOTE = (
    "A function includes what was inlined into it, and not what it calls. The column code "
    "says what the kernels' maps show: one that is gone may have been inlined."
)
_FIGURES = ("base", "new", "difference", "base calls", "new calls", "base a call", "new a call")
_MOST_ROWS = 40


def remarks(effect: PatchEffect) -> list[str]:
    """What was not counted or not judged, and if nothing has changed, that."""
    if not effect.counts:
        notes = (note for note in effect.patched.notes if note.startswith(NOT_COUNTED))
        return [f"{next(notes, NOT_COUNTED + 'needs jobs without a network or a disk')}."]
    found = []
    judged = [each for each in effect.counts if each.repetitions >= LEAST_REPETITIONS]
    if few := [each.name for each in effect.counts if each not in judged]:
        found.append(f"One repetition is too few to judge the functions of {', '.join(few)}.")
    counted = {each.name.removesuffix(RT) for each in effect.counts}
    boots = effect.patched.boots
    missed = dict.fromkeys(b.experiment for b in boots if b.experiment not in counted)
    partly = dict.fromkeys(b.experiment for b in boots if "+io" in b.raw)
    parts = [*missed, *(f"the jobs of {n} that use I/O" for n in partly if n not in missed)]
    if parts:
        found.append(f"Functions were not counted in {', '.join(parts)}.")
    if judged and not any(each.changed for each in judged):
        found.append(
            "No kernel function's count changed beyond its noise. These experiments may not "
            "reach the patched code."
        )
    return found


def table(effect: PatchEffect, everything: bool = False) -> Table:
    """Those that changed, or else all that ran."""
    rows = [
        [*_row(experiment, function), *(["yes" if function.changed else "no"] * everything)]
        for experiment in effect.counts
        for function in (experiment.functions if everything else experiment.changed)
    ]
    columns = ["experiment", "function", "code", *_FIGURES, *(["changed"] * everything)]
    key, title = ("all-functions", "Every function") if everything else ("functions", TITLE)
    return Table(key, title, "instructions", columns, rows, f"{SCOPE} {_NOTE}")


def for_terminal(effect: PatchEffect, everything: bool) -> str:
    changed, lines = table(effect), []
    if changed.rows:
        shown = changed.rows if everything else changed.rows[:_MOST_ROWS]
        rows = [[cell_text(cell) for cell in row] for row in shown]
        lines += [f"{TITLE}:", aligned(changed.columns, rows, right=_FIGURES)]
        if more := len(changed.rows) - len(shown):
            lines.append(f"... and {more} more, which --all shows.")
    paragraphs = [*remarks(effect), *([SCOPE] if effect.counts else [])]
    return "\n".join([*lines, *(textwrap.fill(text, 100) for text in paragraphs)])


def _row(experiment: ExperimentCounts, function: FunctionChange) -> list[Cell]:
    base, new = function.base, function.new
    share = relative_change(new.instructions, base.instructions)
    return [
        experiment.name,
        function.name,
        function.code,
        Number(base.instructions, 0),
        Number(new.instructions, 0),
        Number(function.difference, 0, share),
        Number(base.calls, 0),
        Number(new.calls, 0),
        Number(base.per_call, 1),
        Number(new.per_call, 1),
    ]
