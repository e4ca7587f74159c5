"""The user's task set as an experiment, so that its run is stored and reported like any other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from futexlab.experiments import plots
from futexlab.experiments.clocks import SIDE_BY_SIDE
from futexlab.experiments.schedulability import confirming, overheads
from futexlab.experiments.schedulability.jobs import on_board
from futexlab.experiments.schedulability.outcomes import Outcome, Seen, outcomes, system_of
from futexlab.model.experiment import TASK_SET, Experiment, Job, Option, PlanContext
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.results.view import ExperimentResults
from futexlab.rta.locking.model import Protocol, System, protocol_of
from futexlab.rta.locking.writing import parse_system
from futexlab.rta.model import MS

_MOST_DRAWN = 24
_METHOD = """\
Each task is a pinned SCHED_FIFO thread that does its full work, which neither preemption nor \
interrupts shorten. A response time runs from a job's planned release to its end. Blocking is the \
part of it in which neither the job nor a task of its CPU with at least its priority did work. So \
it has the kernel's time in it, and its bound here is the blocking terms plus the overhead term.

The set runs once as written, with each job's computing spread evenly around its sections. Then \
it runs in bad cases for each task: release offsets, and places of the sections within their \
jobs, that a search in a simulator found. The bounds hold for all of those, with the overheads \
that this run measured. A search finds no worst case for certain, so a share of a bound is only \
how near this run came.

"""


def plan(context: PlanContext) -> list[Job]:
    written = context.options["taskset"]
    assert isinstance(written, System)
    system = on_board(written, context.cpus)
    margin = confirming.EMULATED_MARGIN if context.takes_turns else confirming.REAL_MARGIN

    @cache
    def trials(protocol: Protocol) -> list[confirming.Trial]:
        return confirming.trials(system, protocol, context.rng(f"bad cases of {protocol}"), margin)

    jobs = overheads.jobs(context)
    for variant in context.variants:
        protocol = protocol_of(context.locks[variant])
        assert protocol
        jobs += confirming.jobs(variant, system, trials(protocol))
    return [replace(job, cpus=max(job.cpus, system.cpus[-1] + 1)) for job in jobs]


def _ms(ns: int | None) -> Number:
    return Number(None if ns is None else ns / MS, 3)


def _bound(ns: int | None) -> Cell:
    return "may miss" if ns is None else _ms(ns)


def _percent(share: float | None) -> Number:
    return Number(None if share is None else 100 * share, 1)


def summary(found: Sequence[Outcome]) -> Table:
    rows: list[list[Cell]] = [
        [
            each.variant,
            each.protocol,
            "schedulable" if each.schedulable else "may miss",
            Number(sum(seen.jobs for seen in each.tasks)),
            Number(sum(seen.misses for seen in each.tasks)),
            Number(len(each.exceeded)),
            *(_percent(end(each.reached, default=None)) for end in (min, max)),
        ]
        for each in found
    ]
    columns = "variant", "protocol", "analysis", "jobs", "missed", "tasks above their bound"
    shares = "least % of a bound", "most % of a bound"
    return Table("summary", "The runs against their bounds", "", (*columns, *shares), rows)


def responses(found: Sequence[Outcome], unit: str) -> Table:
    rows: list[list[Cell]] = [
        [
            each.variant,
            seen.name,
            _ms(seen.bound.task.deadline),
            *(_bound(bound.bound) for bound in (seen.plain, seen.bound)),
            *(_ms(seen.as_written), _ms(seen.searched), _percent(seen.reached)),
            *(_ms(seen.blocking), _ms(seen.blocking_bound)),
        ]
        for each in found
        for seen in each.tasks
    ]
    bounds = "variant", "task", "deadline", "bound", "with overheads"
    columns = *bounds, "as written", "searched", "% of bound", "blocking", "its bound"
    return Table("response-times", "The longest response times and blocking", unit, columns, rows)


def conclusion(found: Sequence[Outcome]) -> list[str]:
    lines = [
        f"Under {each.variant}, {seen.name} took {(seen.response or 0) / MS:.3f} ms, above its "
        f"bound of {(seen.bound.bound or 0) / MS:.3f} ms."
        for each in found
        for seen in each.exceeded
    ]
    if lines:
        why = "Either the machine added delays that the overheads lack, or the lock is at fault."
        return [*lines, f"The run does not confirm those bounds. {why}"]
    if not any(each.reached for each in found):
        return ["No task has both a bound and a measured response time, so nothing is confirmed."]
    nearest = max(share for each in found for share in each.reached)
    lines = [f"No response time exceeded its bound. The nearest reached {nearest:.1%} of it."]
    if names := [each.variant for each in found if each.schedulable]:
        lines.append(f"Schedulable with the overheads that this run measured: {', '.join(names)}.")
    if names := [each.variant for each in found if any(seen.misses for seen in each.tasks)]:
        lines.append(f"Deadlines were missed under {', '.join(names)}.")
    return lines


def analyse(results: ExperimentResults) -> Findings:
    found, unit = results.once(outcomes), results.time_unit("ms")
    method = _METHOD + overheads.METHOD + SIDE_BY_SIDE * results.side_by_side
    if not found:
        return Findings(method)
    count = len(system_of(results).tasks)
    figures = [
        _figure([each for each in found if each.protocol == protocol], count, unit)
        for protocol in dict.fromkeys(each.protocol for each in found)
    ]
    tables = [summary(found), responses(found, unit), overheads.table(results)]
    return Findings(method, (), tables, figures, "\n".join(conclusion(found)))


def _figure(found: Sequence[Outcome], count: int, unit: str) -> Figure:
    note = "A bar is the bound with overheads, and is missing where there is none. A dot is the "
    note += "longest that was measured, and a black stroke the deadline."
    if count > _MOST_DRAWN:
        note += f" These are the first {_MOST_DRAWN} of {count} tasks."
    height = 1.4 + min(count, _MOST_DRAWN) * (0.12 + 0.1 * len(found))
    protocol = found[0].protocol
    title = f"Measured times and their bounds under {protocol}"
    return Figure(protocol, title, unit, partial(_draw, found, unit), note, (9.0, height))


def _draw(found: Sequence[Outcome], unit: str, canvas: plots.Canvas) -> None:
    response, blocking = canvas.subplots(1, 2, sharey=True)
    thickness = 0.8 / len(found)
    for number, each in enumerate(found):
        colour = plots.PALETTE[1 + number % (len(plots.PALETTE) - 1)]
        for row, seen in enumerate(each.tasks[:_MOST_DRAWN]):
            y = row - 0.4 + (number + 0.5) * thickness
            for ax, bound, time in _marks(seen, response, blocking):
                if bound:
                    ax.barh(y, bound / MS, 0.85 * thickness, color=colour, alpha=0.3)
                if time is not None:
                    ax.plot(time / MS, y, "o", markersize=4, color=colour)
        blocking.plot([], [], "o", markersize=4, color=colour, label=each.variant)
    tasks = [seen.bound.task for seen in found[0].tasks[:_MOST_DRAWN]]
    for row, task in enumerate(tasks):
        response.plot([task.deadline / MS] * 2, [row - 0.42, row + 0.42], color="black")
    response.set_yticks(range(len(tasks)), [task.name for task in tasks])
    response.set(xscale="log", xlabel=f"response time ({unit})", ylim=(len(tasks) - 0.5, -0.5))
    blocking.set(xlabel=f"blocking ({unit})", xlim=(0, None))
    blocking.legend(loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)


def _marks(
    seen: Seen, response: plots.Axes, blocking: plots.Axes
) -> list[tuple[plots.Axes, int | None, int | None]]:
    return [
        (response, seen.bound.bound, seen.response),
        (blocking, seen.blocking_bound, seen.blocking),
    ]


EXPERIMENT = Experiment(
    TASK_SET,
    "Your task set",
    None,
    (overheads.has_bounds,),
    plan,
    analyse,
    options=(Option("taskset", "The task set, as the text of its file.", parse_system),),
    side_by_side=True,
)
