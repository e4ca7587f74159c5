"""picv-helpers: Figure 13, the time of a round trip against the number of helpers."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np

from futexlab.experiments import bands, plots, words
from futexlab.experiments.claims import judge
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, quotient
from futexlab.experiments.picv.published import PAPER, US_PER_HELPER, VARIANTS
from futexlab.model.distribution import Distribution
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.model.numbers import readable
from futexlab.results.view import ExperimentResults

HELPERS = range(1, 17)
_LOWER, _UPPER = range(1, 9), range(9, 17)

Times = Mapping[int, Distribution]

_METHOD = """\
A periodic client pushes a request and waits for the reply. One of N consumers, all of lower \
priority and on the same CPU, replies at once. Under picv all N are helpers of the client's wait, \
so each round trip raises and lowers all of them. The time includes the system calls and context \
switches, less the cost of an empty measurement."""


def plan(context: PlanContext) -> list[Job]:
    calls = context.by_profile(smoke=20, default=500, paper=24_000)
    # The shorter period divides no tick's, so that all counts of helpers meet as many ticks.
    period_us = context.by_profile(smoke=1_370, default=1_370, paper=10_000)
    options = ("--calls", str(calls), "--period", str(period_us * 1000))
    return [
        Job(
            variant,
            "fl-picv-helpers",
            ("--variant", variant, "--helpers", str(count), *options),
            0.1 + (calls + 2 * count) * period_us / 1e6,
        )
        for variant in context.variants
        for count in HELPERS
    ]


def analyse(results: ExperimentResults) -> Findings:
    times = {variant: _times(results, variant) for variant in VARIANTS}
    unit = results.counter_unit
    slopes: list[list[Cell]] = [
        [variant, Number(_slope(found, HELPERS, _mean), 1)]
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


def _slope(times: Times, counts: range, of: Callable[[Distribution], float]) -> float:
    return float(np.polyfit(counts, [of(times[count]) for count in counts], 1)[0])


def _all_times(results: ExperimentResults, variant: str) -> Times:
    times = _times(results, variant)
    if len(times) < len(HELPERS):
        raise UnfitError(results.why_missing(variant))
    return times


def _growth(results: ExperimentResults) -> float:
    increases = _increases({variant: _all_times(results, variant) for variant in VARIANTS})
    return (1 + increases[HELPERS[-1]]) / (1 + increases[HELPERS[0]])


def _bend(results: ExperimentResults) -> float:
    times = _all_times(results, "picv")
    # Of the medians: one long interrupt would bend the means.
    return quotient(_slope(times, _UPPER, _median), _slope(times, _LOWER, _median))


def _our_rate(results: ExperimentResults) -> str:
    times = _times(results, "picv")
    if len(times) < len(HELPERS):
        return ""
    return f"Here a helper adds {readable(_slope(times, HELPERS, _mean), 0)} {results.counter_unit}"


CLAIMS = (
    PaperClaim(
        "linear",
        "Figure 13",
        "A round trip's overhead grows with the helpers, at a roughly steady rate.",
        "One rate from 1 to 16 helpers",
        [
            Quantity(
                "picv / condvar, 16 helpers / 1",
                _growth,
                bands.at_least(bands.SAME, is_ratio=True),
            ),
            Quantity("median cost of a helper, 9 to 16 / 1 to 8", _bend, words.ROUGHLY_EQUAL),
        ],
        remark=words.REMARK,
    ),
    PaperClaim(
        "per-helper",
        "Section 6.3, on Figure 13",
        f"A further helper adds about {US_PER_HELPER} µs to a round trip.",
        f"{US_PER_HELPER} µs",
        untested="It is a time on the paper's processor, and the text has no other to divide by",
        remark=_our_rate,
    ),
    PaperClaim(
        "complexity",
        "Section 4.4",
        "Waiting, waking, and adding or removing a helper are linear in the tasks that they reach.",
        "O(n), by analysis",
        untested="We time neither longer chains nor the adding and removing of helpers",
    ),
)


def _mean(found: Distribution) -> float:
    return found.mean or 0


def _median(found: Distribution) -> float:
    return found.quantile(0.5) or 0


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
