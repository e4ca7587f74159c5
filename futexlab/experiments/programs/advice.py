"""What a run says about the variants: which removed an inversion, and at what cost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from futexlab.experiments.programs import tables
from futexlab.experiments.programs.inversions import LONG_NS, SHORTEST_NS, Case, Verdict
from futexlab.experiments.programs.narration import time_of, unreplaced_in
from futexlab.model import units
from futexlab.model.experiment import FAILURE
from futexlab.model.numbers import percent, readable, relative_change
from futexlab.results.diagnoses import Cause, Kind
from futexlab.results.view import ExperimentResults

_MOST_SERIES = 2


def advice(results: ExperimentResults, verdicts: Sequence[Verdict], program: str) -> list[str]:
    lines = _on_inversions(results, verdicts, program)
    if failed := [v.variant for v in verdicts if FAILURE in results.facts(v.variant)]:
        lines.append(f"The program failed under {', '.join(failed)}, and may have ended early.")
    return lines


def _on_inversions(
    results: ExperimentResults, verdicts: Sequence[Verdict], program: str
) -> list[str]:
    inverted = [verdict for verdict in verdicts if verdict.inverted]
    if not inverted:
        return [*_without_inversion(verdicts), *_not_covered(results, verdicts, program)]
    base = inverted[0]
    cases = [case for case in base.cases if case.is_inverted]
    lines: list[str] = []
    for verdict in verdicts:
        if verdict is not base:
            lines += _against(results, base, cases, verdict, program)
    everywhere = [case for verdict in inverted for case in verdict.cases if case.is_inverted]
    if names := unreplaced_in(everywhere):
        lines.append(
            f"No variant replaces {' or '.join(names)}, and they lend no priority. Where one "
            "is a lock, a mutex could take its place. Otherwise raise the thread waited for."
        )
    if any(case.is_at_condition for case in everywhere):
        lines.append(
            "A condition variable lends no priority to the thread that will signal it, except "
            "under picv, once pthread_cond_helpers_add_np() has named that thread."
        )
    tried = any(_bounds(results, verdict) for verdict in verdicts)
    if not tried and any(case.is_at_mutexes for case in everywhere):
        lines.append("No variant of this run bounds inversion. Try --variants prio-inherit.")
    return lines


def _without_inversion(verdicts: Sequence[Verdict]) -> Iterator[str]:
    if verdicts and all(verdict.is_clean for verdict in verdicts):
        yield (
            f"No recorded wait held {time_of(verdicts[0].alarm)} of priority inversion. Spinlocks, "
            "barriers and the C library's own locks, such as stdio's, are not recorded."
        )
    for verdict in verdicts:
        if verdict.boost >= LONG_NS:
            yield f"Under {verdict.variant} {_boost(verdict)}."


def _not_covered(
    results: ExperimentResults, verdicts: Sequence[Verdict], program: str
) -> Iterator[str]:
    """Signs of an inversion that the recording cannot follow."""
    episodes = (case.episode for verdict in verdicts for case in verdict.cases)
    urgent = [each for each in episodes if each.waiter.priority and not each.for_signal]
    worst = max(urgent, key=lambda episode: episode.split[Cause.SLEEP], default=None)
    if worst and worst.split[Cause.SLEEP] >= LONG_NS:
        yield (
            f"{worst.waiter.name} waited {time_of(worst.split[Cause.SLEEP])} for a holder that "
            "slept. No protocol shortens that, and what it slept for may hide an inversion."
        )
    failed = (tables.total(results, verdict.variant, program, "gave-up") for verdict in verdicts)
    if most := max(filter(None, failed), default=0):
        yield f"Failed tries and timed locks: {most:,}. A loop of tries is not seen as a wait."


def _bounds(results: ExperimentResults, verdict: Verdict) -> bool:
    return "bounded" in (results.traits(verdict.variant) or ())


def _against(
    results: ExperimentResults, base: Verdict, cases: Sequence[Case], other: Verdict, program: str
) -> Iterator[str]:
    name = other.variant
    curable = [case for case in cases if case.is_at_mutexes]
    cures = bool(curable) and _bounds(results, other)
    if (other.inverted and not cures) or other.is_inverted_at_mutexes:
        yield f"{name} did not remove the inversion: {time_of(other.inversion)} at worst."
        return
    if not other.inverted and not other.is_clean:
        yield f"Whether {name} removed the inversion could not be seen."
        return
    # It lends only to helpers that the program names, and then somebody loses time to that.
    lends = name == "picv" and other.boost > 0 and any(case.is_at_condition for case in cases)
    if not (cures or lends):
        yield f"{name} showed no inversion, but nothing in it prevents this one: it may be chance."
        return
    if other.inverted:
        yield f"{name} removed the inversion at the mutexes, and left {time_of(other.inversion)}."
    elif curable != cases and not lends:
        yield f"{name} removed the inversion at the mutexes. That it showed no other may be chance."
    else:
        yield f"{name} removed the inversion that {base.variant} had."
    yield from (
        f"  {line}" for line in _effects(results, base, other, (curable or cases)[0], program)
    )


def _boost(verdict: Verdict) -> str:
    losers = (c.episode for c in verdict.cases if c.episode.kind is Kind.NO_LOCK)
    thread = next((episode.waiter.name for episode in losers if episode.delay == verdict.boost), "")
    return f"{thread or 'a thread'} lost up to {time_of(verdict.boost)} to a ceiling or a boost"


def _effects(
    results: ExperimentResults, base: Verdict, other: Verdict, case: Case, program: str
) -> Iterator[str]:
    episode = case.episode
    if not episode.for_signal:
        waits = base.longest_wait(episode), other.longest_wait(episode)
        now = time_of(waits[1]) if waits[1] else f"under {time_of(SHORTEST_NS)}"
        yield f"{episode.waiter.name}'s longest wait there: {now}, against {time_of(waits[0])}"
    for label, metric in tables.own_series(results, program)[:_MOST_SERIES]:
        before, after = (results.distribution(v.variant, label, metric) for v in (base, other))
        unit, old = (results.unit(v.variant, label, metric) or "" for v in (other, base))
        if before and after and not units.more_is_better(metric, unit):
            figures = f"{readable(after.max)} {unit}, against {readable(before.max)} {old}"
            yield f"worst {metric} in {label}, with recording off: {figures}"
    times = (results.median(v.variant, program, "run-time") for v in (other, base))
    change = relative_change(*times)
    once = " in a single run" * (len(other.runs) == 1)
    costs = [] if change is None else [f"run time {percent(round(change, 3))}{once}"]
    costs += [_boost(other)] if other.boost else []
    costs += ["threads had to be pinned"] * bool(
        results.count(other.variant, program, "threads-pinned")
    )
    if costs:
        yield f"cost: {'; '.join(costs)}"
