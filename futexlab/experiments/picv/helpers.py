"""picv-helpers: Figure 13, the time of a round trip against the number of helpers."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from futexlab.experiments import plots
from futexlab.experiments.claims import ClaimTest, Need, Outcome, judge
from futexlab.experiments.picv.published import PAPER, US_PER_HELPER, VARIANTS
from futexlab.model.distribution import Distribution
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.model.numbers import readable
from futexlab.results.view import ExperimentResults

HELPERS = range(1, 17)
_LOWER, _UPPER = range(1, 9), range(9, 17)
_TOLERANCE = 0.25
_NOISE = 0.001

Times = Mapping[int, Distribution]

_METHOD = """\
A periodic client pushes a request and waits for the reply. One of N consumers, all of lower \
priority and on the same CPU, replies at once. Under picv all N are helpers of the client's wait, \
so each round trip raises and lowers all of them. The time includes the system calls and context \
switches, less the cost of an empty measurement."""


def plan(context: PlanContext) -> list[Job]:
    calls = context.by_profile(smoke=20, default=500, paper=24_000)
    period_ms = context.by_profile(smoke=1, default=1, paper=10)
    options = ("--calls", str(calls), "--period", str(period_ms * 1_000_000))
    return [
        Job(
            variant,
            "fl-picv-helpers",
            ("--variant", variant, "--helpers", str(count), *options),
            0.1 + calls * period_ms / 1000,
        )
        for variant in context.variants
        for count in HELPERS
    ]


def analyse(results: ExperimentResults) -> Findings:
    times = {variant: _times(results, variant) for variant in VARIANTS}
    unit = results.counter_unit
    slopes: list[list[Cell]] = [
        [variant, Number(_slope(found, HELPERS), 1)]
        for variant, found in times.items()
        if len(found) == len(HELPERS)
    ]
    tables = [
        Table("slope", "Cost of a further helper", unit, ("variant", "per helper"), slopes),
        Table(
            "slope-published",
            "Cost of a further helper in the paper",
            "µs",
            ("variant", "per helper"),
            [["picv", Number(US_PER_HELPER, 1)]],
            published=True,
            beside="slope",
        ),
        _round_trips(times, unit),
    ]
    note = "Means, with one standard deviation either way. Under condvar the threads only wait."
    figure = Figure("ping-pong", "Ping-pong time", unit, partial(_draw, times, unit), note)
    return Findings(_METHOD, judge(results, CLAIMS), tables, [figure])


def _times(results: ExperimentResults, variant: str) -> Times:
    empty = results.distribution(variant, "empty", "probe")
    cost = (empty.min if empty else None) or 0
    return {
        count: found.shifted(-cost)
        for count in HELPERS
        if (found := results.distribution(variant, f"helpers-{count}", "ping-pong"))
    }


def _slope(times: Times, counts: range) -> float:
    """Of the medians, which a stray interrupt does not move."""
    medians = np.array([times[count].median for count in counts], dtype=float)
    return float(np.polyfit(counts, medians, 1)[0])


def _all_times(results: ExperimentResults, variant: str) -> Times | None:
    times = _times(results, variant)
    return times if len(times) == len(HELPERS) else None


def _is_linear(results: ExperimentResults, times: Times) -> Outcome:
    lower, upper = _slope(times, _LOWER), _slope(times, _UPPER)
    evidence = (
        f"One more helper adds {readable(lower)} {results.counter_unit} to the median from 1 to "
        f"8, and {readable(upper)} from 9 to 16."
    )
    # With no cost to see, the noise would decide.
    visible = lower > _NOISE * (times[1].median or 0)
    return upper <= (1 + _TOLERANCE) * lower if visible else None, evidence


CLAIMS = [
    ClaimTest(
        "linear",
        "The cost grows no faster than linearly: from 9 to 16 helpers, one more costs at most "
        f"{_TOLERANCE:.0%} more than from 1 to 8.",
        _is_linear,
        [Need(_all_times, "picv")],
    )
]


def _mean(found: Distribution) -> float:
    return found.mean or 0


def _deviation(found: Distribution) -> float:
    return math.sqrt(np.average((found.values - _mean(found)) ** 2, weights=found.counts))


def _increases(times: Mapping[str, Times]) -> dict[int, float]:
    picv, condvar = times["picv"], times["condvar"]
    return {n: _mean(picv[n]) / _mean(condvar[n]) - 1 for n in picv if n in condvar}


def _round_trips(times: Mapping[str, Times], unit: str) -> Table:
    increases = _increases(times)
    rows = []
    for count in HELPERS:
        row: list[Cell] = [str(count)]
        for variant in VARIANTS:
            found = times[variant].get(count)
            change = increases.get(count) if variant == "picv" else None
            row.append(Number(found.mean if found else None, change=change))
            row.append(Number(_deviation(found) if found else None))
        rows.append(row)
    columns = ("helpers", *(f"{v} {what}" for v in VARIANTS for what in ("mean", "deviation")))
    return Table("ping-pong", "Ping-pong time", unit, columns, rows, detail=True)


def _draw(times: Mapping[str, Times], unit: str, canvas: plots.Canvas) -> None:
    absolute, relative = canvas.subplots(1, 2)
    for variant, found in times.items():
        if found:
            means = [_mean(each) for each in found.values()]
            deviations = [_deviation(each) for each in found.values()]
            absolute.plot(list(found), means, label=variant, **plots.style(variant))
            absolute.errorbar(
                list(found), means, deviations, fmt="none", ecolor=plots.colour(variant)
            )
    absolute.set(xlabel="helpers", ylabel=unit, ylim=(0, None), xticks=(1, 4, 8, 12, 16))
    plots.add_legend(absolute)

    increases = _increases(times)
    relative.plot(list(increases), [100 * x for x in increases.values()], "o-", color="grey")
    relative.set(xlabel="helpers", ylabel="picv over condvar (%)", xticks=(1, 4, 8, 12, 16))


EXPERIMENT = Experiment(
    name="picv-helpers",
    title="Cost against the number of helpers",
    paper=PAPER,
    variants=VARIANTS,
    plan=plan,
    analyse=analyse,
    order=53,
)
