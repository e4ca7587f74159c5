"""The bounds and the advice, for people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from futexlab.model.numbers import UNKNOWN
from futexlab.rta.locking.advice import PREFERRED_TRAITS, Advice, Outcome, left_out
from futexlab.rta.locking.bound import Blocker, Bound
from futexlab.rta.locking.shortening import STEP, Remedy
from futexlab.rta.model import ms_text
from futexlab.support.terminal import aligned

_TERMS = ("own", "local", "remote", "interference", "overhead")
_NUMBERS = ("cpu", "priority", "deadline", *_TERMS, "without overheads", "bound", "slack")
_MOST_LISTED = 12


def bounds_text(advice: Advice) -> str:
    """For one protocol: a table for each candidate, and the terms of the best."""
    parts = [_table(outcome) for outcome in advice.outcomes]
    parts += map(_terms, advice.best.bounds)
    return "\n\n".join([*parts, "\n".join([*map(_verdict, advice.outcomes), _load(advice)])])


def comparison_text(advice: Advice) -> str:
    labels = [outcome.candidate.label for outcome in advice.outcomes]
    rows = [
        [task.name, str(task.cpu), ms_text(task.deadline)]
        + [_time(outcome.bounds[index].slack) for outcome in advice.outcomes]
        for index, task in enumerate(advice.system.tasks)
    ]
    header = ("task", "cpu", "deadline", *labels)
    slack = f"Slack in ms, or {UNKNOWN} for a task that may miss its deadline.\n"
    verdicts = [*map(_verdict, advice.outcomes)]
    verdicts += (f"{left_out(name, why)}." for name, why in advice.obstacles.items())
    parts = [
        _table(advice.best),
        slack + aligned(header, rows, right=header[1:]),
        "\n".join([*verdicts, _load(advice)]),
        "\n".join(_remedy(advice.remedy) if advice.remedy else _recommendation(advice)),
    ]
    return "\n\n".join(parts)


def _time(ns: int | None) -> str:
    return UNKNOWN if ns is None else ms_text(ns)


def _listed(parts: Sequence[str], separator: str = ", ") -> str:
    if len(parts) <= _MOST_LISTED + 1:
        return separator.join(parts)
    return separator.join([*parts[:_MOST_LISTED], f"{len(parts) - _MOST_LISTED} more"])


def _table(outcome: Outcome) -> str:
    costly, rows = outcome.candidate.has_costs, []
    for bound, plain in zip(outcome.bounds, outcome.plain, strict=True):
        task = bound.task
        terms = (bound.own, bound.local_blocking, bound.remote_blocking, bound.interference)
        rows.append(
            [task.name, str(task.cpu), str(task.priority), *map(ms_text, (task.deadline, *terms))]
            + ([ms_text(bound.overhead), _time(plain.bound)] if costly else ["", ""])
            + [_time(bound.bound), _time(bound.slack)]
            + ["may miss" if bound.bound is None else "meets"]
        )
    heading = f"Under {outcome.candidate.label}, in ms. Blocking is local or remote.\n"
    return heading + aligned(("task", *_NUMBERS, "verdict"), rows, right=_NUMBERS)


def _blocker(blocker: Blocker) -> str:
    sections = f" ({blocker.sections} sections)" * (blocker.sections > 1)
    return f"{ms_text(blocker.time)} for {blocker.task} in {blocker.lock}{sections}"


def _terms(bound: Bound) -> str:
    task = bound.task
    terms = {
        "own": [
            f"{ms_text(task.compute)} computing",
            *(f"{ms_text(section.time)} in {section.lock}" for section in task.all_sections),
        ],
        "local": [_blocker(blocker) for blocker in bound.blockers if not blocker.remote],
        "remote": [_blocker(blocker) for blocker in bound.blockers if blocker.remote],
        "interference": [f"{p.jobs} x {ms_text(p.each)} for {p.task}" for p in bound.preemptions],
        "overhead": [ms_text(bound.overhead)] if bound.overhead else [],
    }
    heading = f"{task.name}: {ms_text(bound.total)} ms"
    if bound.depends_on:
        heading = f"{task.name}: no bound, for want of one for {_listed(bound.depends_on)}"
    elif bound.bound is None:
        heading += f" when the iteration passed its deadline of {ms_text(task.deadline)} ms"
    lines = [f"  {name:<13} {_listed(parts, ' + ')}" for name, parts in terms.items() if parts]
    return "\n".join([heading, *lines])


def _verdict(outcome: Outcome) -> str:
    label = outcome.candidate.label
    if outcome.schedulable:
        tightest = min(outcome.bounds, key=lambda b: (b.slack or 0) / b.task.deadline)
        return (
            f"Schedulable under {label}. The least slack is {tightest.task.name}'s, "
            f"{float(outcome.margins[0]):.1%} of its deadline."
        )
    first = _listed([bound.task.name for bound in outcome.late if not bound.depends_on])
    text = f"Not schedulable under {label}: a deadline may be missed by {first}."
    if rest := [bound.task.name for bound in outcome.late if bound.depends_on]:
        text += f" That leaves no bound for {_listed(rest)}."
    return text


def _load(advice: Advice) -> str:
    loads = [f"{advice.system.load(cpu):.1%} of CPU {cpu}" for cpu in advice.system.cpus]
    return f"The tasks need {_listed(loads)}."


def _recommendation(advice: Advice) -> Iterator[str]:
    candidate, (chosen, *others) = advice.best.candidate, advice.tied
    ahead = all(other.margins < advice.best.margins for other in advice.outcomes[1:])
    why = ", which leaves the most slack" * (ahead and len(advice.outcomes) > 1)
    yield f"Recommended: {chosen.name}, under the {candidate.protocol} analysis{why}."
    if not others:
        return
    unmeasured = (
        "Within the noise of the costs, " if candidate.measured else "Without measured costs, "
    )
    tie = f"{unmeasured}{chosen.name} ties with {', '.join(each.name for each in others)}."
    reasons = []
    for trait, reason in PREFERRED_TRAITS.items():
        alike = [each for each in others if (trait in each.traits) == (trait in chosen.traits)]
        reasons += [reason] * (len(alike) < len(others))
        others = alike
    reasons += ["is listed first"] * bool(others)
    yield f"{tie} It is chosen because it {' and '.join(reasons)}."


def _remedy(remedy: Remedy) -> Iterator[str]:
    then = f"the set is then schedulable under {remedy.under}"
    if remedy.kind == "load":
        yield "No shorter section can help: the set is not schedulable even without its sections."
    elif remedy.kind == "calls":
        yield (
            f"No shorter section can help: the set is not schedulable with sections of "
            f"{ms_text(STEP)} ms, although it is without any. Take the locks less often."
        )
    elif remedy.kind == "unknown":
        yield "The search for sections to shorten reached its limit of work without an answer."
        return
    elif remedy.permille is not None:
        share = f"{remedy.permille / 10:g}% of its length" if remedy.permille else ""
        yield f"Shorten every section to {share or f'{ms_text(STEP)} ms'}; {then}."
        if remedy.complete:
            yield "The sections of no single lock suffice."
    else:
        cut = max(remedy.cuts, key=lambda cut: cut.before)
        by, to = ms_text(cut.before - cut.after), ms_text(cut.after)
        if len(remedy.cuts) == 1:
            yield (
                f"Shorten section {cut.number} of {cut.task}, in {cut.lock}, by {by} ms, "
                f"from {ms_text(cut.before)} to {to} ms; {then}."
            )
        else:
            whose = f"of {cut.task} " * (remedy.kind == "section")
            yield (
                f"Shorten every section {whose}in {cut.lock} to at most {to} ms, which cuts "
                f"{len(remedy.cuts)} sections by up to {by} ms each; {then}."
            )
        if remedy.kind == "lock" and remedy.complete:
            yield "The sections of no single task suffice."
    if not remedy.complete:
        yield "The search reached its limit of work, so a smaller change may do."
