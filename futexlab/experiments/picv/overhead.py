"""picv-overhead: the durations of kernel functions, as in Figures 10 to 12 and 14."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from futexlab.experiments import plots
from futexlab.experiments.claims import ClaimTest, Need, Outcome, judge
from futexlab.experiments.ledger import UnfitError
from futexlab.experiments.picv.published import PAPER, VARIANTS
from futexlab.model.distribution import Distribution
from futexlab.model.experiment import Experiment, Job, PlanContext, arguments
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.model.numbers import readable, relative_change
from futexlab.results.view import ExperimentResults


class Scenario(NamedTuple):
    figure: int
    producers: int
    consumers: int
    annoyers: int
    pinned: bool = True


class Function(NamedTuple):
    theirs: str
    ours: str
    probe: str
    """The empty measurement to take off."""


SCENARIOS = {
    "1p-1c-1a": Scenario(10, 1, 1, 1),
    "1p-3c-2a": Scenario(11, 1, 3, 2),
    "3p-1c-2a": Scenario(12, 3, 1, 2),
    "10p-4c-2a": Scenario(14, 10, 4, 2, pinned=False),
}

FUNCTIONS = {
    "do-futex": Function("do_futex", "do_futex(), for any command", "empty-call"),
    "lock-pi-atomic": Function("futex_lock_pi_atomic", "the same function", "empty-span"),
    "wake": Function(
        "futex_requeue", "do_futex() into picv_signal() or futex_wake()", "empty-call"
    ),
    "wait": Function(
        "futex_wait_queue_me", "do_futex() into picv_wait() or futex_wait()", "empty-call"
    ),
    "donate": Function("task_blocks_on_condvar", "donate(), within picv_wait()", "empty-span"),
    "withdraw": Function("task_wakes_on_condvar", "withdraw(), within picv_signal()", "empty-span"),
}

Where = tuple[str, str, str]
"""A variant, a scenario and a function."""

Durations = Mapping[Where, Distribution]


_MIN_SAMPLES = 10

_METHOD = """\
Producers, annoyers and consumers have rising priorities. With the queue locked, a producer works \
for 10 to 100 ms on an item, and then sleeps for a second. A consumer works as long on each item. \
An annoyer works for 300 ms and sleeps for a second. Producers and consumers help each other. \
These times are divided by 1,000, except in the paper profile: there by 10 on an emulated board, \
and not at all on hardware. A scenario's name counts its producers, consumers and annoyers. The \
largest may use every CPU, and the others share one.

A duration is time on the CPU, so that of a wait leaves out the sleep. Whole calls and the \
functions inside them are timed in separate runs, and an empty measurement is taken off. A call \
that sleeps also holds the cost of recording its context switch. Only picv donates and withdraws."""


def plan(context: PlanContext) -> list[Job]:
    seconds = context.by_profile(smoke=12, default=300, paper=60)
    second_ms = context.by_profile(smoke=1, default=1, paper=100 if context.takes_turns else 1000)
    jobs = []
    for name, scenario in SCENARIOS.items():
        args = arguments(
            case=name,
            producers=scenario.producers,
            consumers=scenario.consumers,
            annoyers=scenario.annoyers,
            pinned=int(scenario.pinned),
            second=second_ms * 1_000_000,
            seconds=seconds,
            seed=context.rng(name).getrandbits(32),
        )
        jobs += [
            Job(
                variant,
                "fl-picv-overhead",
                ("--variant", variant, "--time", what, *args),
                0.2 + (seconds + 2) * second_ms / 1000,
                cpus=1 if scenario.pinned else 2,
                needs_probe=True,
                part=name,
            )
            for variant in context.variants
            for what in ("calls", "spans")
        ]
    return jobs


def analyse(results: ExperimentResults) -> Findings:
    durations, unit = results.once(_durations), results.counter_unit
    mapping = Table(
        "functions",
        "What stands for each of the paper's functions",
        "",
        ("metric", "in the paper", "here"),
        [(name, f"{function.theirs}()", function.ours) for name, function in FUNCTIONS.items()],
    )
    note = "A bar is the median, and its line reaches from the minimum to the 99th percentile."
    draw = partial(_draw, durations, unit)
    figure = Figure("durations", "Kernel function durations", unit, draw, note, (9.0, 6.0))
    return Findings(_METHOD, judge(results, CLAIMS), [_table(durations, unit), mapping], [figure])


def _durations(results: ExperimentResults) -> Durations:
    found = {}
    for variant in VARIANTS:
        for name, function in FUNCTIONS.items():
            empty = results.distribution(variant, "empty", function.probe)
            for case in SCENARIOS:
                if empty and (samples := results.distribution(variant, case, name)):
                    found[variant, case, name] = samples.shifted(-(empty.min or 0))
    return found


def _mean(results: ExperimentResults, variant: str, case: str, function: str) -> float | None:
    where = variant, case, function
    found = results.once(_durations).get(where)
    if found and found.n < _MIN_SAMPLES:
        raise UnfitError(f"{_describe(where)} has fewer than {_MIN_SAMPLES} samples")
    return found.mean if found else None


def _ratio_of_means(
    key: str, text: str, subject: Where, base: Where, above: float = 0, at_most: float = math.inf
) -> ClaimTest:
    def test(results: ExperimentResults, mean: float, base_mean: float) -> Outcome:
        return above < mean / base_mean <= at_most, (
            f"The mean is {readable(mean, 0)} {results.counter_unit} for {_describe(subject)}, "
            f"{mean / base_mean:.2f} times the {readable(base_mean, 0)} for {_describe(base)}."
        )

    return ClaimTest(key, text, test, [Need(_mean, *subject), Need(_mean, *base)])


# The paper gives no figures for "slightly", "small" or "comparable". A quarter stands for each.
CLAIMS = (
    _ratio_of_means(
        "small",
        "With one thread of each kind, picv lengthens the mean futex call by a quarter at most.",
        ("picv", "1p-1c-1a", "do-futex"),
        ("condvar", "1p-1c-1a", "do-futex"),
        at_most=1.25,
    ),
    _ratio_of_means(
        "fraction",
        "Donating is a small part of a wait, a quarter at most.",
        ("picv", "1p-1c-1a", "donate"),
        ("picv", "1p-1c-1a", "wait"),
        at_most=0.25,
    ),
    _ratio_of_means(
        "consumers",
        "Three consumers in place of one lengthen the mean futex call by a quarter at most.",
        ("picv", "1p-3c-2a", "do-futex"),
        ("picv", "1p-1c-1a", "do-futex"),
        at_most=1.25,
    ),
    _ratio_of_means(
        "producers",
        "More producers, which are the helpers, make a donation take longer.",
        ("picv", "3p-1c-2a", "donate"),
        ("picv", "1p-1c-1a", "donate"),
        above=1,
    ),
    _ratio_of_means(
        "several-cpus",
        "With 16 threads on all CPUs, picv lengthens the mean futex call by a quarter at most.",
        ("picv", "10p-4c-2a", "do-futex"),
        ("condvar", "10p-4c-2a", "do-futex"),
        at_most=1.25,
    ),
)


def _describe(where: Where) -> str:
    variant, case, function = where
    return f"{function} under {variant} in {case}"


def _cells(found: Distribution | None, base: Distribution | None = None) -> list[Cell]:
    if not found or not found.mean:
        return [Number(None)] * 3
    change = relative_change(found.mean, base.mean if base else None)
    return [Number(found.n), Number(found.mean, change=change), Number(found.max)]


def _table(durations: Durations, unit: str) -> Table:
    rows = []
    for case in SCENARIOS:
        for name in FUNCTIONS:
            condvar, picv = (durations.get((variant, case, name)) for variant in VARIANTS)
            rows.append([case, name, *_cells(condvar), *_cells(picv, condvar)])
    figures = (f"{variant} {what}" for variant in VARIANTS for what in ("n", "mean", "max"))
    columns = ("scenario", "function", *figures)
    return Table("durations", "Kernel function durations", unit, columns, rows)


def _draw(durations: Durations, unit: str, canvas: plots.Canvas) -> None:
    axes = canvas.subplots(2, 2, sharex=True, sharey=True).flat
    for ax, (case, scenario) in zip(axes, SCENARIOS.items(), strict=True):
        for side, variant in zip((-0.2, 0.2), VARIANTS, strict=True):
            colour = plots.colour(variant)
            ax.plot([], [], color=colour, linewidth=6, label=variant)
            for place, name in enumerate(FUNCTIONS):
                if found := durations.get((variant, case, name)):
                    low, median, high = (found.quantile(q) or 0 for q in (0, 0.5, 0.99))
                    ax.barh(place + side, median, 0.38, color=colour)
                    ax.hlines(place + side, low, high, color="black", linewidth=0.8)
        ax.set_yticks(range(len(FUNCTIONS)), list(FUNCTIONS))
        ax.set(title=f"{case} (Figure {scenario.figure})", xlabel=unit)
        ax.set_ylim(len(FUNCTIONS) - 0.5, -0.5)
        ax.label_outer()
    plots.add_legend(canvas.axes[0])


EXPERIMENT = Experiment(
    name="picv-overhead",
    title="Durations of kernel functions",
    paper=PAPER,
    variants=VARIANTS,
    plan=plan,
    analyse=analyse,
    order=52,
)
