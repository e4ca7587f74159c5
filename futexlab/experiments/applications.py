"""``applications``: programs from Debian on the variants, through the preloadable library."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from futexlab.experiments.claims import ClaimTest, Outcome, judge
from futexlab.experiments.programs import tables
from futexlab.experiments.programs.launch import Launch
from futexlab.layers import Layer
from futexlab.model.experiment import Experiment, Job, PlanContext
from futexlab.model.findings import Cell, Findings, Number, Table
from futexlab.model.numbers import readable
from futexlab.results.view import ExperimentResults

DEBIAN = Layer(
    ("pigz", "rt-tests", "sysbench"), ("usr/bin/pi_stress", "usr/bin/pigz", "usr/bin/sysbench")
)
CHECKED = ("sysbench-mutex", "sysbench-threads", "pigz")
PI_STRESS = "pi_stress"
MUST_BE_CORRECT = ("fulock-pi", "detfutex", "monitor")
WITHOUT_INHERITANCE = ("glibc-normal", "monitor", "detfutex")
VARIANTS = ("glibc-normal", "prio-inherit", "monitor", "detfutex", "fulock-pi")
MOST_ADDED = 25
THREADS = 4

METHOD = """\
Four programs run as Debian built them. sysbench's mutex test takes random locks in a loop, and \
its threads test yields the CPU inside each lock; both must report every event that they were \
given. pigz compresses a text with four threads, and gunzip must give the text back. pi_stress \
builds priority inversions on one CPU and must get through all of them. In the runs that record, \
the library also checks that no thread ever enters a lock while another is inside.

The library's own cost is the mean of a loop of uncontended pthread_mutex_lock and \
pthread_mutex_unlock, less that of the same loop calling two functions that hold nothing but the \
variant's own lock and unlock. The jumps through the procedure linkage table count as the \
library's. An unmodified program cannot have the fast path inline; that cost is shown too.

"""


def _sysbench(test: str, events: int, seed: int, *options: str) -> Launch:
    common = (f"--threads={THREADS}", "--time=0", f"--rand-seed={seed}")
    return Launch(
        f"sysbench-{test}",
        ("sysbench", test, *common, *options, "run"),
        seconds=2,
        verify=f"grep -q 'total number of events: *{events}$' output",
    )


def _launches(context: PlanContext) -> list[Launch]:
    scale = context.by_profile(smoke=1, default=40, paper=400)
    seed = context.rng("sysbench").randrange(1, 1 << 30)
    locks, events, inversions = 100 * scale, 20 * scale, 50 * scale
    launches = [
        _sysbench(
            "mutex", THREADS, seed, "--mutex-num=4", f"--mutex-locks={locks}", "--mutex-loops=200"
        ),
        _sysbench(
            "threads", events, seed, f"--events={events}", "--thread-locks=2", "--thread-yields=10"
        ),
        Launch(
            "pigz",
            ("pigz", "--fast", "-n", "-p", str(THREADS), "-b", "32", "-c", "input"),
            seconds=2,
            before=f"[ -e input ] || seq {15_000 + 5000 * scale} > input",
            verify="gunzip -c < output | cmp - input",
        ),
        Launch(
            PI_STRESS,
            (PI_STRESS, "--uniprocessor", "--groups=1", f"--inversions={inversions}", "--quiet"),
            seconds=2,
            verify=f"[ $(sed -n 's/^Total inversion performed: //p' output) -ge {inversions} ]",
        ),
    ]
    return [
        replace(each.phased(context), seconds=2 + scale / 20, layers=(DEBIAN,)) for each in launches
    ]


def plan(context: PlanContext) -> list[Job]:
    samples = context.by_profile(smoke=4000, default=60_000, paper=800_000)
    variants = context.variants
    jobs = []
    for launch in _launches(context):
        if context.profile == "smoke":
            # Starting them is most of the cost, so each is either timed or recorded.
            room = samples if launch.name in ("sysbench-threads", PI_STRESS) else 0
            jobs += [launch.job(variant, room) for variant in variants]
        else:
            jobs += launch.jobs(variants, samples)
    return jobs + [job for variant in variants for job in pair_jobs(variant)]


def pair_jobs(variant: str) -> list[Job]:
    """The same program with and without the library."""
    program, arguments = "fl-preload-pair", ("--variant", variant)
    preloaded = Launch("pair", (program, *arguments), seconds=1, ceiling=50).job(variant)
    return [preloaded, Job(variant, program, arguments, seconds=1, part="pair")]


def _is_correct(results: ExperimentResults, variant: str, program: str) -> bool | None:
    counts = results.counts(variant, program)
    if counts.get("wrong") or tables.total(results, variant, program, "overlaps"):
        return False
    return True if counts.get("correct") else None


def _all_correct(pairs: Sequence[tuple[str, str]], results: ExperimentResults) -> Outcome:
    outcomes = {pair: _is_correct(results, *pair) for pair in pairs}
    if wrong := [f"{p} under {v}" for (v, p), correct in outcomes.items() if correct is False]:
        return False, f"Wrong: {', '.join(wrong)}."
    if missing := [variant for (variant, _), correct in outcomes.items() if correct is None]:
        return None, results.why_missing(missing[0])
    runs = sum(results.count(*pair, "correct") or 0 for pair in pairs)
    entries = sum(tables.total(results, *pair, "acquisitions") or 0 for pair in pairs)
    evidence = f"All {runs} runs passed, and none of {entries:,} recorded acquisitions overlapped."
    return True, evidence


def _is_refused(results: ExperimentResults) -> Outcome:
    if ran := [v for v in WITHOUT_INHERITANCE if results.counts(v, PI_STRESS)]:
        return False, f"It ran under {', '.join(ran)}."
    refusals = {
        str(entry.variant): entry.reason
        for entry in results.unsupported
        if entry.reason.startswith(f"{entry.variant} cannot run {PI_STRESS}")
        and "priority inheritance" in entry.reason
    }
    if not refusals:
        return None, results.why_missing("glibc-normal")
    return True, f"Refused under {', '.join(sorted(refusals))}: “{min(refusals.values())}”."


def _pair_costs(results: ExperimentResults) -> dict[str, list[float]]:
    """Inline, called and preloaded. The cheapest loop is one that no timer tick fell into."""
    costs = {}
    for variant in results.variants:
        loops = [results.values(variant, c, "pair") for c in ("inline", "called", "preloaded")]
        if all(len(means) for means in loops):
            costs[variant] = [float(means.min()) for means in loops]
    return costs


def _adds_little(results: ExperimentResults) -> Outcome:
    added = {v: round(after - before) for v, (_, before, after) in _pair_costs(results).items()}
    if not added:
        return None, "No pair was measured."
    if results.counter_unit != "instructions":
        return None, "This board does not count instructions."
    each = ", ".join(f"{readable(cost)} under {variant}" for variant, cost in added.items())
    return max(added.values()) <= MOST_ADDED, f"To calling the variant directly it adds {each}."


CHECKS = (
    ClaimTest(
        "correct-results",
        "sysbench and pigz give correct results under fulock-pi, detfutex and monitor.",
        partial(_all_correct, [(v, program) for v in MUST_BE_CORRECT for program in CHECKED]),
    ),
    ClaimTest(
        "pi-stress",
        "pi_stress passes under fulock-pi.",
        partial(_all_correct, [("fulock-pi", PI_STRESS)]),
    ),
    ClaimTest(
        "pi-stress-refused",
        "pi_stress is refused, by the variant's name, where there is no inheritance.",
        _is_refused,
    ),
    ClaimTest(
        "library-cost",
        f"With recording off, the library adds at most {MOST_ADDED} instructions "
        "to an uncontended pair.",
        _adds_little,
    ),
)


def analyse(results: ExperimentResults) -> Findings:
    programs = (*CHECKED, PI_STRESS)
    words = {True: "correct", False: "WRONG", None: "not run"}
    outcomes = Table(
        "outcomes",
        "The programs' results",
        "",
        ("variant", *programs),
        [[v, *(words[_is_correct(results, v, p)] for p in programs)] for v in results.variants],
    )
    rows: list[list[Cell]] = [
        [variant, *(Number(cost, 1) for cost in (inline, called, after, after - called))]
        for variant, (inline, called, after) in _pair_costs(results).items()
    ]
    cost = Table(
        "library-cost",
        "An uncontended pair, as the lowest of four loop means",
        results.counter_unit,
        ("variant", "inline", "called", "through the library", "added to called"),
        rows,
    )
    timed = tables.run_times(results, programs)
    aside = "They include loading, which dominates a short sysbench run. pi_stress mostly sleeps."
    timed = replace(timed, note=f"{timed.note} {aside}")
    found = [outcomes, timed, cost, replace(tables.locks(results, programs), detail=True)]
    return Findings(
        method=METHOD + tables.method(results),
        claims=judge(results, CHECKS),
        tables=[table for table in found if table.rows],
        figures=tables.figures(results, "sysbench-threads"),
    )


EXPERIMENTS = [
    Experiment("applications", "Unmodified programs", None, VARIANTS, plan, analyse, order=80)
]
