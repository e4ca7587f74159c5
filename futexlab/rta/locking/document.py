"""The bounds and the advice, for programs."""

from __future__ import annotations

from dataclasses import asdict

from futexlab.model.numbers import exact
from futexlab.rta.locking.advice import Advice, Outcome
from futexlab.rta.locking.bound import Bound
from futexlab.rta.locking.shortening import Remedy
from futexlab.rta.model import MS

FORMAT = 1


def as_json(advice: Advice) -> dict[str, object]:
    """The top level is the best candidate's. Only there are the terms broken down by task."""
    best, system = advice.best, advice.system
    return {
        "format": FORMAT,
        "protocol": best.candidate.protocol,
        "schedulable": best.schedulable,
        "recommended": advice.tied[0].name if best.schedulable else None,
        "tied": [variant.name for variant in advice.tied[1:]] if best.schedulable else [],
        "cpus": [{"cpu": cpu, "utilisation": exact(system.load(cpu))} for cpu in system.cpus],
        "tasks": [
            _task(bound, plain) | _parts(bound)
            for bound, plain in zip(best.bounds, best.plain, strict=True)
        ],
        "candidates": [_candidate(outcome) for outcome in advice.outcomes],
        "not_applicable": advice.obstacles,
        "remedy": advice.remedy and _remedy(advice.remedy),
    }


def _ms(ns: int | None) -> float | None:
    return None if ns is None else ns / MS


def _candidate(outcome: Outcome) -> dict[str, object]:
    candidate = outcome.candidate
    return {
        "protocol": candidate.protocol,
        "variants": [variant.name for variant in candidate.variants],
        "measured": candidate.measured,
        "overheads": {f"{name}_ms": _ms(ns) for name, ns in asdict(candidate.costs).items()},
        "schedulable": outcome.schedulable,
        "tasks": list(map(_task, outcome.bounds, outcome.plain)),
    }


def _task(bound: Bound, plain: Bound) -> dict[str, object]:
    task = bound.task
    return {
        "name": task.name,
        "cpu": task.cpu,
        "priority": task.priority,
        "deadline_ms": _ms(task.deadline),
        "bound_ms": _ms(bound.bound),
        "bound_without_overheads_ms": _ms(plain.bound),
        "slack_ms": _ms(bound.slack),
        "own_ms": _ms(bound.own),
        "blocking_ms": _ms(bound.blocking),
        "local_blocking_ms": _ms(bound.local_blocking),
        "remote_blocking_ms": _ms(bound.remote_blocking),
        "interference_ms": _ms(bound.interference),
        "overhead_ms": _ms(bound.overhead),
        "depends_on": list(bound.depends_on),
    }


def _parts(bound: Bound) -> dict[str, object]:
    return {
        "blockers": [
            {
                "task": b.task,
                "lock": b.lock,
                "remote": b.remote,
                "sections": b.sections,
                "time_ms": _ms(b.time),
            }
            for b in bound.blockers
        ],
        "preemptions": [
            {"task": p.task, "jobs": p.jobs, "each_ms": _ms(p.each)} for p in bound.preemptions
        ],
    }


def _remedy(remedy: Remedy) -> dict[str, object]:
    return {
        "kind": remedy.kind,
        "under": remedy.under,
        "factor": None if remedy.permille is None else remedy.permille / 1000,
        "complete": remedy.complete,
        "sections": [
            {
                "task": cut.task,
                "section": cut.number,
                "lock": cut.lock,
                "from_ms": _ms(cut.before),
                "to_ms": _ms(cut.after),
            }
            for cut in remedy.cuts
        ],
    }
