"""picv-timeline: Figures 6 and 7, drawn from the schedule that the kernel recorded."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from futexlab.experiments import bands, plots
from futexlab.experiments.claims import judge
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, quotient
from futexlab.experiments.picv.published import PAPER, VARIANTS
from futexlab.experiments.picv.recorded import in_ms
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Cell, Figure, Findings, Number, Table
from futexlab.results.view import ExperimentResults
from futexlab.rta.model import MS

# As fl-picv-timeline numbers them.
THREADS = ("consumer", "annoyer", "producer", "holder")
CONSUMER, ANNOYER, PRODUCER, HOLDER = range(4)
RELEASED, WAITS, SIGNALS, RECEIVED, LOCKS, UNLOCKS = range(6)

_LABELS = {WAITS: "wait", SIGNALS: "signal", LOCKS: "lock", UNLOCKS: "unlock"}
_TITLES = {
    "inversion": "A consumer waits for a producer (Figure 6)",
    "mutex": "The producer also waits for a stock PI mutex (Figure 7)",
}
_BOOSTED = plots.PALETTE[1]

_METHOD = """\
A consumer waits for one item from a producer, and an annoyer with a priority between theirs \
wakes meanwhile. In the second case the producer also needs a stock PI mutex, which a thread of \
the lowest priority holds. All share one CPU. The kernel's probe records every context switch \
and every change of effective priority. The figures show the first repetition, and the claims \
cover all."""


class Event(NamedTuple):
    time: int
    thread: int
    value: int
    """A priority, or what a mark stands for."""


@dataclass(frozen=True)
class Schedule:
    base: Mapping[int, int]
    switches: Sequence[Event]
    priorities: Sequence[Event]
    marks: Sequence[Event]

    def stretches(self, thread: int) -> list[tuple[int, int, int]]:
        """The start, end and priority of each time that ``thread`` ran at one priority."""
        changes = [(e.time, e.thread, e.value, True) for e in self.switches]
        changes += [(e.time, e.thread, e.value, False) for e in self.priorities]
        found, running, priority = [], None, 0
        for (start, who, value, is_switch), (end, *_) in itertools.pairwise(sorted(changes)):
            if is_switch or who == running:
                running, priority = who, value
            if running == thread:
                found.append((start, end, priority))
        return found

    def wait(self) -> tuple[int, int]:
        times = {mark.value: mark.time for mark in self.marks}
        return times[WAITS], times[RECEIVED]

    def inversion(self) -> int:
        """How long the annoyer ran while the consumer waited."""
        since, until = self.wait()
        overlaps = (
            min(end, until) - max(start, since) for start, end, _ in self.stretches(ANNOYER)
        )
        return sum(max(overlap, 0) for overlap in overlaps)

    def lent_and_returned(self, thread: int) -> bool:
        """Whether ``thread`` ran at the consumer's priority, and ended at its own."""
        ran_at = [priority for _, _, priority in self.stretches(thread)]
        return self.base[CONSUMER] in ran_at and ran_at[-1] == self.base[thread]


def schedules(results: ExperimentResults, variant: str, case: str) -> list[Schedule]:
    """One for each repetition."""

    def rows(table: str, run: int) -> list[list[int]]:
        frame = results.rows(variant, case, table)
        cells = frame[frame["run"] == run].drop(columns=["run", "job"]).to_numpy()
        return [[int(cell) for cell in row] for row in cells]

    return [
        Schedule(
            {row[0]: row[1] for row in threads},
            *([Event(*row) for row in rows(t, run)] for t in ("switches", "priorities", "marks")),
        )
        for run in results.runs
        if (threads := rows("threads", run))
    ]


def plan(context: PlanContext) -> list[Job]:
    return [
        Job(v, "fl-picv-timeline", ("--variant", v, "--case", case), 0.2, needs_probe=True)
        for v in context.variants
        for case in _TITLES
    ]


def analyse(results: ExperimentResults) -> Findings:
    found = {case: {v: schedules(results, v, case) for v in VARIANTS} for case in _TITLES}
    claims = judge(results, CLAIMS)
    rows: list[list[Cell]] = [
        [case, variant, Number(_longest_wait(runs), 3), Number(_longest_inversion(runs), 3)]
        for case, by_variant in found.items()
        for variant, runs in by_variant.items()
        if runs
    ]
    columns = ("case", "variant", "consumer's wait", "annoyer's part of it")
    figures = [
        Figure(
            case,
            _TITLES[case],
            "ms",
            partial(_draw, shown),
            note="A bar is time on the CPU, orange at a lent priority. A circle is a release. "
            "A triangle is a change of priority, with the new value.",
            size=(9.0, 0.6 + 2.1 * len(shown)),
        )
        for case, by_variant in found.items()
        if (shown := {variant: runs[0] for variant, runs in by_variant.items() if runs})
    ]
    return Findings(_METHOD, claims, [Table("waits", "The wait", "ms", columns, rows)], figures)


def _longest_wait(runs: Sequence[Schedule]) -> float:
    return max(until - since for since, until in (run.wait() for run in runs)) / MS


def _longest_inversion(runs: Sequence[Schedule]) -> float:
    return max(run.inversion() for run in runs) / MS


def _both(results: ExperimentResults, case: str) -> list[list[Schedule]]:
    """Under condvar and under picv, if the first shows that there is an inversion to avoid."""
    found = {variant: schedules(results, variant, case) for variant in VARIANTS}
    for variant, runs in found.items():
        if not runs:
            raise UnfitError(results.why_missing(variant))
    if not _longest_inversion(found["condvar"]):
        raise UnfitError("Even without helpers, the annoyer did not run during the wait")
    return list(found.values())


def _inversion(case: str, label: str) -> Quantity:
    def find(results: ExperimentResults) -> float:
        return _longest_inversion(_both(results, case)[1])

    return Quantity(f"inversion under picv, {label}", find, bands.exactly(0), in_ms, guarantee=True)


def _borrowers(case: str, label: str, *threads: int) -> Quantity:
    def find(results: ExperimentResults) -> float:
        return min(sum(map(run.lent_and_returned, threads)) for run in _both(results, case)[1])

    name = f"raised and then restored, {label}"
    return Quantity(name, find, bands.exactly(len(threads)), "threads", guarantee=True)


def _saved(results: ExperimentResults) -> float:
    condvar, picv = _both(results, "inversion")
    return quotient(_longest_wait(condvar) - _longest_wait(picv), _longest_inversion(condvar))


CLAIMS = (
    PaperClaim(
        "no-inversion",
        "Figure 6",
        "Without helpers the annoyer runs while the consumer waits. With picv the producer "
        "runs at the consumer's priority until it signals, and the annoyer does not run.",
        "The whole inversion is avoided",
        [
            _inversion("inversion", "direct"),
            _borrowers("inversion", "direct", PRODUCER),
            Quantity("waiting saved / inversion under condvar", _saved, bands.alike(1), in_ms),
        ],
    ),
    PaperClaim(
        "through-a-mutex",
        "Figure 7",
        "The consumer's priority passes through the producer to the holder of a stock PI "
        "mutex, and is given back.",
        "Producer and holder run at the consumer's priority, and the annoyer waits",
        [
            _inversion("mutex", "through a mutex"),
            _borrowers("mutex", "through a mutex", PRODUCER, HOLDER),
        ],
    ),
)


def _draw(shown: Mapping[str, Schedule], canvas: plots.Canvas) -> None:
    axes = canvas.subplots(len(shown), 1, sharex=True, squeeze=False)[:, 0]
    for ax, (variant, schedule) in zip(axes, shown.items(), strict=True):
        for thread in schedule.base:
            _draw_runs(ax, schedule, thread)
            _draw_changes(ax, schedule, thread)
        _draw_marks(ax, schedule)
        labels = [f"{THREADS[thread]} ({base})" for thread, base in schedule.base.items()]
        ax.set_yticks(list(schedule.base), labels)
        ax.set_ylim(len(schedule.base) - 0.3, -0.7)
        ax.set_title(variant, loc="left")
    axes[-1].set_xlabel("ms")


def _draw_runs(ax: plots.Axes, schedule: Schedule, thread: int) -> None:
    stretches = schedule.stretches(thread)
    ax.broken_barh(
        [(start / MS, (end - start) / MS) for start, end, _ in stretches],
        (thread - 0.15, 0.3),
        facecolors=[_BOOSTED if p > schedule.base[thread] else "grey" for _, _, p in stretches],
    )


def _draw_changes(ax: plots.Axes, schedule: Schedule, thread: int) -> None:
    """Changes closer together than the eye can part share one label, with all their values."""
    changes = [event for event in schedule.priorities if event.thread == thread]
    before, values = schedule.base[thread], []
    for change, after in itertools.zip_longest(changes, changes[1:]):
        values.append(change.value)
        if after and after.time - change.time < MS:
            continue
        place = (change.time / MS, thread + 0.33)
        ax.plot(*place, "^" if change.value > before else "v", color=plots.PALETTE[5], markersize=5)
        text = ", ".join(map(str, values))
        ax.annotate(text, place, (5, 0), textcoords="offset points", va="center", fontsize=7)
        before, values = change.value, []


def _draw_marks(ax: plots.Axes, schedule: Schedule) -> None:
    for time, thread, what in schedule.marks:
        if what == RELEASED:
            ax.plot(time / MS, thread, "o", color="black", markerfacecolor="white", markersize=4)
        elif what in _LABELS:
            ax.text(time / MS, thread - 0.18, _LABELS[what], ha="center", va="bottom", fontsize=7)


EXPERIMENT = Experiment(
    name="picv-timeline",
    title="Schedules with and without helpers",
    paper=PAPER,
    variants=VARIANTS,
    plan=plan,
    analyse=analyse,
    order=50,
    time_shift=2,
)
