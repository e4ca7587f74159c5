"""A bisection in words and tables, for the terminal and the page."""

from __future__ import annotations

from dataclasses import replace

from futexlab.bisection.history import short
from futexlab.bisection.judging import Verdict
from futexlab.bisection.result import Answer, Between, Result, Step
from futexlab.comparison.statistics import Change, Outcome
from futexlab.comparison.verdicts import Judged
from futexlab.model.findings import Cell, Number, Table
from futexlab.model.numbers import UNKNOWN, digits_for, percent, readable
from futexlab.report.comparison_text import verdict_table
from futexlab.report.tables import cell_text
from futexlab.support.terminal import aligned, printable

_MOST_CANDIDATES = 20
_FIGURES = ("step", "runs", "base", "new", "change", "interval", "against GOOD", "value")


def statistic_name(statistic: str) -> str:
    return statistic.replace("p999", "p99.9")


def titled(result: Result, commit: str) -> str:
    return f'{short(commit)} ("{result.subjects[commit]}")'


def headline(result: Result) -> str:
    kind = "improvement" if result.change.verdict is Outcome.BETTER else "regression"
    commit = titled(result, result.candidates[-1]) if result.candidates else ""
    return {
        Answer.SAME: "The two ends do not differ",
        Answer.INCONCLUSIVE: "It is inconclusive whether the two ends differ",
        Answer.FOUND: f"The {kind} comes from {commit}",
        Answer.SPREAD: f"The {kind} is spread over several commits. One is {commit}",
        Answer.UNCONFIRMED: f"Git ends at {commit}, but fresh repetitions do not confirm it",
        Answer.CANDIDATES: f"The {kind} comes from among {len(result.candidates)} commits",
        Answer.BEFORE_FORK: "The change is on GOOD's own branch",
    }[result.answer]


def ends_line(result: Result) -> str:
    moved = _moved(result, result.change)
    return f"From {short(result.good)} to {short(result.bad)}, {moved}: {result.change.verdict}."


def step_line(step: Step) -> str:
    if not step.gap:
        return f"{step.verdict}: {_gist(step)}"
    change = step.gap.change
    against = f"{percent(change.change)} against GOOD ({_interval(change)})"
    return f"{step.verdict}: {against}, in {step.repetitions} repetitions"


def findings(result: Result) -> list[str]:
    """What follows the headline, a paragraph each."""
    lines = [f"{result.key}, on {result.manifest.board.label}.", ends_line(result)]
    open_ones = [n for n, c in result.ends.changes.items() if c.verdict is Outcome.INCONCLUSIVE]
    if result.answer is Answer.SAME:
        tolerance = f"{100 * result.settings.tolerance:g}%"
        lines.append(f"That is within the tolerance of {tolerance}, so no commit was looked for.")
        if open_ones:
            names = " and ".join(map(statistic_name, open_ones))
            lines.append(f"For its {names} the ends stayed inconclusive.")
    if result.change.verdict is Outcome.BETTER:
        lines.append("BAD is the better end. Good and bad here mean like GOOD and like BAD.")
    if result.answer is Answer.BEFORE_FORK:
        fork = result.steps[-1].commit
        lines.append(
            f"GOOD is no ancestor of BAD, and their common ancestor {titled(result, fork)} is like "
            f"BAD. To find what changed on the way to GOOD, bisect {short(fork)} "
            f"{short(result.good)}."
        )
    for each in result.confirmation:
        whom = "its parent" if len(result.candidates) == 1 else "the last good commit"
        lines.append(f"Against {whom} {short(each.base)}, measured anew, {_part(result, each)}.")
    if result.answer is Answer.FOUND:
        lines.append("That confirms it.")
    for each in result.elsewhere:
        lines.append(f"From {short(each.base)} to {short(each.new)}, {_part(result, each)}.")
    if result.answer is Answer.SPREAD:
        lines.append("Bisect such a range to find the next commit.")
    if result.answer is Answer.CANDIDATES:
        lines.append("Commits that were skipped or inconclusive keep it from telling which.")
    was_open = any(step.verdict is Verdict.INCONCLUSIVE for step in result.steps)
    if result.answer in (Answer.INCONCLUSIVE, Answer.UNCONFIRMED) or (
        was_open and result.answer is Answer.CANDIDATES
    ):
        lines.append("With a higher --max-repeats, the same command adds to the samples it has.")
    return lines + result.notes


def candidates(result: Result) -> list[str]:
    if result.answer is not Answer.CANDIDATES:
        return []
    shown = [titled(result, commit) for commit in result.candidates]
    if (more := len(shown) - _MOST_CANDIDATES) > 0:
        shown[_MOST_CANDIDATES - 1 : -1] = [f"... {more} more, which bisect.json lists"]
    return shown


def steps_table(result: Result) -> Table:
    columns = ("step", "commit", "runs", "value", "against GOOD", "interval", "verdict", "subject")
    rows: list[list[Cell]] = []
    for number, step in enumerate(result.steps, 1):
        figures: list[Cell] = [UNKNOWN] * 4
        verdict = f"{step.verdict}: {_gist(step)}"
        if step.gap:
            change, verdict = step.gap.change, str(step.verdict)
            value = Number(change.new, digits_for(change.new))
            figures = [str(step.repetitions), value, percent(change.change), _interval(change)]
        subject = result.subjects[step.commit]
        rows.append([str(number), short(step.commit), *figures, verdict, subject])
    note = f"The value is the {statistic_name(result.statistic)} of {result.key}."
    return Table("steps", "Steps", result.ends.pair.base.unit, columns, rows, note)


def comparison_tables(result: Result) -> list[Table]:
    """The ends, and then the confirmation."""

    def table(key: str, base: str, new: str, judged: Judged) -> Table:
        title = f"The {key}: {short(new)} against {short(base)}"
        return replace(verdict_table([judged]), key=key, title=title)

    return [
        table("ends", result.good, result.bad, result.ends),
        *(table("confirmation", e.base, e.new, e.gap.judged) for e in result.confirmation),
    ]


def for_terminal(result: Result) -> str:
    ends, *confirmation = comparison_tables(result)
    blocks = []
    for table in filter(lambda table: table.rows, (ends, steps_table(result), *confirmation)):
        rows = [[cell_text(cell) for cell in row] for row in table.rows]
        blocks.append(f"{table.title}\n{aligned(table.columns, rows, _FIGURES)}")
    listed = [f"  {printable(line)}" for line in candidates(result)]
    answer = [printable(f"{headline(result)}."), *listed, *map(printable, findings(result))]
    return "\n\n".join([*blocks, "\n".join(answer)])


def _gist(step: Step) -> str:
    return step.why.partition("\n")[0]


def _interval(change: Change) -> str:
    return " to ".join(map(percent, change.interval)) if change.interval else UNKNOWN


def _moved(result: Result, change: Change) -> str:
    values = f"{readable(change.base)} to {readable(change.new)} {result.ends.pair.base.unit}"
    amount = f"{percent(change.change)}, interval {_interval(change)}"
    return f"the {statistic_name(result.statistic)} goes from {values} ({amount})"


def _part(result: Result, each: Between) -> str:
    return f"{_moved(result, each.gap.change)}: {each.gap.share:z.0%} of the ends' difference"
