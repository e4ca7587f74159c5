"""Run times and locks, from what ``fl-run`` recorded."""

from __future__ import annotations

from collections.abc import Sequence

from futexlab.experiments import plots
from futexlab.experiments.clocks import SIDE_BY_SIDE
from futexlab.experiments.programs.inversions import Verdict
from futexlab.model.distribution import Distribution
from futexlab.model.experiment import FAILURE
from futexlab.model.findings import Cell, Figure, Number, Table
from futexlab.model.lock_names import SITE_FACT, LockCase
from futexlab.model.numbers import digits_for
from futexlab.results.view import ExperimentResults

METHOD = """\
librtfutex-preload.so puts the program's pthread mutexes and condition variables on each variant. \
A run counts only if the library was loaded and at least one mutex went through it. Where a \
variant needs it, threads are pinned to the CPUs in turn and made SCHED_FIFO, which changes the \
schedule as well as the lock: the table of run times says where.

The run time, from fork to exit, comes from a run with recording off. The locks come from a second \
run, in which each acquisition first tries the lock and counts as contended if that fails. Waits \
are those of contended acquisitions. Both waits and holds are elapsed times, with any preemption. \
A lock is named by the call that initialised it, or else by one that took it. A line's first eight \
locks are shown singly, and the rest together with a + after their number."""

_TURNS = """

This board's CPUs are emulated and take turns on one clock, at one instruction a nanosecond. A \
time thus adds up all CPUs' work and shows no parallel speed-up, and threads meet at a lock far \
less often than on hardware."""


def method(results: ExperimentResults) -> str:
    return METHOD + _TURNS * results.takes_turns + SIDE_BY_SIDE * results.side_by_side


def locks_of(results: ExperimentResults, variant: str, program: str) -> list[LockCase]:
    parsed = (LockCase.parse(case) for case in results.cases(variant))
    return [lock for lock in parsed if lock and lock.program == program]


def total(results: ExperimentResults, variant: str, program: str, count: str) -> int | None:
    """Over all the program's locks. ``None`` if they were not recorded."""
    locks = locks_of(results, variant, program)
    return sum(results.count(variant, k.case, count) or 0 for k in locks) if locks else None


def run_times(results: ExperimentResults, programs: Sequence[str]) -> Table:
    rows: list[list[Cell]] = []
    for program in programs:
        first: float | None = None
        for variant in results.variants:
            time = results.median(variant, program, "run-time")
            failed = results.set_apart(variant, program, "run-time")
            if time is None and not failed:
                continue
            change = time / first - 1 if first and time else None
            first = first or time
            counts = results.counts(variant, program)
            rows.append(
                [
                    program,
                    variant,
                    Number(time and time / 1000, 3, change),
                    Number(counts["mutexes"] / counts["runs"]),
                    Number(counts["conditions"] / counts["runs"]),
                    Number(counts["threads-pinned"] / counts["runs"]),
                    "; ".join(results.facts(variant).get(FAILURE, ())),
                ]
            )
    ending = ("failure",) if any(row[-1] for row in rows) else ()
    return Table(
        "run-times",
        "Run times with recording off",
        "ms",
        ("program", "variant", "run time", "mutexes", "conditions", "threads pinned", *ending),
        [row[: 6 + len(ending)] for row in rows],
        note="Times are medians over the repetitions that ended with status 0, and changes are "
        "against a program's first row. A change has no interval here, and one schedule can differ "
        "much from the next. The counts are of what the library saw in one run.",
    )


def _lock_row(results: ExperimentResults, variant: str, lock: LockCase) -> list[Cell]:
    counts = results.counts(variant, lock.case)
    facts = results.facts(variant)
    # Runs that name a lock by its offset have one fact for all locks of a site.
    known = facts.get(f"{SITE_FACT}{lock.site} {lock.ordinal}") or facts.get(SITE_FACT + lock.site)
    place = known[0] if known else lock.site
    row: list[Cell] = [lock.program, f"{place} {lock.ordinal}", variant]
    row += [Number(counts["acquisitions"]), Number(counts["contended"])]
    for metric in ("wait", "hold"):
        times = results.distribution(variant, lock.case, metric)
        longest = results.distribution(variant, lock.case, f"longest-{metric}")
        row += [Number(times.quantile(share) if times else None) for share in (0.5, 0.99)]
        row.append(Number(1000 * longest.max if longest and longest.max else None))
    return [*row, Number(counts.get("lost", 0))]


def locks(results: ExperimentResults, programs: Sequence[str]) -> Table:
    """The busiest locks come first, each with all its variants."""
    rows = []
    for program in programs:
        users: dict[LockCase, dict[str, int]] = {}
        for variant in results.variants:
            for lock in locks_of(results, variant, program):
                count = results.count(variant, lock.case, "acquisitions") or 0
                users.setdefault(lock, {})[variant] = count
        for lock in sorted(users, key=lambda lock: -max(users[lock].values())):
            rows += [_lock_row(results, variant, lock) for variant in users[lock]]
    times = [f"{metric} {what}" for metric in ("wait", "hold") for what in ("p50", "p99", "max")]
    return Table(
        "locks",
        "Locks",
        "ns",
        ("program", "lock", "variant", "acquisitions", "contended", *times, "unsampled"),
        rows,
        note="Counts are totals over the repetitions. Coming back from a condition wait is an "
        "acquisition, and never a contended one. Counts and maxima cover every acquisition; "
        "quantiles leave out the unsampled ones, which came after the room for samples was used.",
    )


def own_series(results: ExperimentResults, program: str) -> list[tuple[str, str]]:
    """The case and metric of each series that came from the program's files."""
    found = (
        (case, metric)
        for variant in results.variants
        for case in results.cases(variant)
        for metric in results.metrics(variant, case)
        if case != program and not results.counts(variant, case)
    )
    return list(dict.fromkeys(found))


def own_results(results: ExperimentResults, programs: Sequence[str]) -> Table:
    rows: list[list[Cell]] = []
    for program in programs:
        for case, metric in own_series(results, program):
            for variant in results.variants:
                if found := results.distribution(variant, case, metric):
                    values = found.n, found.quantile(0.5), found.quantile(0.99), found.max
                    unit = results.unit(variant, case, metric) or ""
                    figures = [Number(value, digits_for(value)) for value in values]
                    rows.append([program, case, metric, variant, unit, *figures])
    return Table(
        "own-results",
        "The program's own results",
        "",
        ("program", "file", "metric", "variant", "unit", "n", "p50", "p99", "max"),
        rows,
        note="From the files that it wrote with recording off, over all repetitions.",
    )


def inversions(verdicts: Sequence[Verdict], programs: Sequence[str]) -> Table:
    def row(verdict: Verdict) -> list[Cell]:
        is_known = verdict.inverted or verdict.is_clean
        seen = verdict.inverted, verdict.inversion / 1000
        inverted, worst = (Number(each if is_known else None) for each in seen)
        boost = Number(verdict.boost / 1000 if verdict.sees_all else None)
        longest, lost = verdict.longest_wait() / 1000, sum(run.lost for run in verdict.runs)
        waits = Number(verdict.waits), inverted, worst, Number(longest)
        return [programs[0], verdict.variant, *waits, boost, Number(lost)]

    worst = ("worst inversion", "longest lock wait", "worst loss to a boost")
    return Table(
        "inversions",
        "Priority inversion",
        "us",
        ("program", "variant", "waits", "inverted", *worst, "lost events"),
        [row(verdict) for verdict in verdicts],
        note="Over all repetitions, and waits of 10 us or more. The longest lock wait leaves out "
        "waits for a signal. A boost is also a ceiling. A dash could not be seen.",
    )


def figures(results: ExperimentResults, program: str) -> list[Figure]:
    def pooled(variant: str, metric: str) -> Distribution | None:
        cases = (lock.case for lock in locks_of(results, variant, program))
        parts = [found for case in cases if (found := results.distribution(variant, case, metric))]
        return Distribution.merged(parts) if parts else None

    curves = {m: {v: pooled(v, m) for v in results.variants} for m in ("wait", "hold")}
    curves = {metric: found for metric, found in curves.items() if any(found.values())}

    def draw(canvas: plots.Canvas) -> None:
        axes = canvas.subplots(1, len(curves), squeeze=False)[0]
        for ax, (metric, found) in zip(axes, curves.items(), strict=True):
            plots.tail(ax, found, "ns", log_x=True)
            ax.set_title(metric)

    title = f"Waiting and holding in {program}, over all its locks"
    return [Figure("waits-and-holds", title, "ns", draw)] if curves else []
