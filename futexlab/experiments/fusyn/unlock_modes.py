"""Throughput against fairness under serialized, parallel and automatic unlock."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from itertools import product

from futexlab.experiments import bands, plots
from futexlab.experiments.claims import ClaimTest, Need, Outcome, judge
from futexlab.experiments.fusyn import stealing
from futexlab.experiments.fusyn.published import PAPER, VARIANT
from futexlab.experiments.ledger import PaperClaim, Quantity, needed
from futexlab.model.distribution import Distribution
from futexlab.model.experiment import Experiment, Job, PlanContext, arguments
from futexlab.model.findings import Figure, Findings, Number, Table
from futexlab.results.view import ExperimentResults

MODES = ("serialized", "parallel", "auto")
POLICIES = {"fifo": 10, "other": 0}
THREADS = 4

METHOD = f"""\
{THREADS} threads of equal priority, SCHED_FIFO or SCHED_OTHER, loop over one {VARIANT} with 1 µs \
of work inside and 1 µs outside, until it has been granted a fixed number of times. Every 500th \
owner sleeps for 50 µs inside its section, as for a page fault, so that the others queue up. \
They share one CPU. Where CPUs really run side by side, the cases that end in -spread also put \
them on several.

Fairness is Jain's index of the threads' shares of the grants, averaged over the repetitions: \
1 if all are equal, {1 / THREADS} if one thread gets everything. A request is overtaken by each \
grant to another thread while it waits. The paper describes this trade but gives no figures.

{stealing.METHOD}"""


@dataclass(frozen=True)
class Measured:
    throughput: float
    """Grants in a millisecond."""
    fairness: float
    sleeps_per_grant: float
    overtaken: Distribution
    wait: Distribution


ByCase = dict[str, Measured]


def plan(context: PlanContext) -> list[Job]:
    grants = context.by_profile(smoke=2_000, default=50_000, paper=500_000)
    placements = {"": 1}
    # CPUs that take turns would decide every race for the lock by their order.
    if context.cpus > 1 and not context.takes_turns:
        placements["-spread"] = min(context.cpus, THREADS)

    jobs = []
    for variant, suffix, policy, mode in product(context.variants, placements, POLICIES, MODES):
        case, cpus = f"{mode}-{policy}{suffix}", placements[suffix]
        args = arguments(
            variant=variant,
            case=case,
            mode=mode,
            prio=POLICIES[policy],
            cpus=cpus,
            threads=THREADS,
            grants=grants,
        )
        jobs.append(Job(variant, "fl-unlock-modes", args, 1 + grants * 2e-5, cpus, part=case))
    return jobs + stealing.plan(context)


def jain_index(shares: list[int]) -> float:
    return sum(shares) ** 2 / (len(shares) * sum(share**2 for share in shares))


def _outcome(results: ExperimentResults, case: str) -> Measured | None:
    shares = results.rows(VARIANT, case, "shares")
    elapsed = results.count(VARIANT, case, "elapsed ns")
    overtaken = results.distribution(VARIANT, case, "overtaken")
    wait = results.distribution(VARIANT, case, "wait")
    if not (len(shares) and elapsed and overtaken and wait):
        return None
    grants = int(shares["grants"].sum())
    indices = [jain_index(job["grants"].tolist()) for _, job in shares.groupby(["run", "job"])]
    return Measured(
        throughput=grants / (elapsed / 1e6),
        fairness=sum(indices) / len(indices),
        sleeps_per_grant=int(shares["sleeps"].sum()) / grants,
        overtaken=overtaken,
        wait=wait.scaled(1e-3),
    )


def _by_case(results: ExperimentResults) -> ByCase:
    cases = (f"{m}-{p}{s}" for s, p, m in product(("", "-spread"), POLICIES, MODES))
    return {case: outcome for case in cases if (outcome := _outcome(results, case))}


def _convoy(policy: str, results: ExperimentResults) -> float:
    """In the placement in which serializing costs least."""
    found = results.once(_by_case)
    pairs = (
        (found.get(f"serialized-{policy}{suffix}"), found.get(f"parallel-{policy}{suffix}"))
        for suffix in ("", "-spread")
    )
    ratios = (slow.throughput / fast.throughput for slow, fast in pairs if slow and fast)
    return needed(results, VARIANT, max(ratios, default=None))


def _automatic(_: ExperimentResults, found: ByCase) -> Outcome:
    def nearest(policy: str) -> str:
        auto = found[f"auto-{policy}"].throughput
        return min(MODES[:2], key=lambda m: abs(math.log(found[f"{m}-{policy}"].throughput / auto)))

    fifo, other = nearest("fifo"), nearest("other")
    return (fifo, other) == MODES[:2], (
        f"its throughput is nearest to {fifo} unlock for real-time threads, "
        f"and to {other} for time-sharing ones"
    )


def _on_one_cpu(results: ExperimentResults, _: str) -> ByCase | None:
    found = results.once(_by_case)
    return found if all(f"{m}-{p}" in found for m, p in product(MODES, POLICIES)) else None


CLAIMS = (
    PaperClaim(
        "convoy",
        "Section 1.2 and footnote 3",
        "Serialized unlock costs much throughput, since it keeps a convoy alive.",
        "A severe loss in many cases. The paper argues this and measures nothing.",
        [
            Quantity(
                f"throughput, serialized ÷ parallel, {name} threads",
                partial(_convoy, policy),
                bands.at_most(1 / bands.FACTOR, is_ratio=True),
                measured_in=lambda results: f"grants per {results.time_unit('ms')}",
            )
            for policy, name in zip(POLICIES, ("real-time", "time-sharing"), strict=True)
        ],
        remark="The limit is ours, and the loss shrinks as the work between hand-overs grows",
    ),
    stealing.CLAIM,
    ClaimTest(
        "automatic",
        "Automatic unlock serializes for real-time waiters only.",
        _automatic,
        [Need(_on_one_cpu, VARIANT)],
    ),
)


def _table(results: ExperimentResults, found: ByCase) -> Table:
    rows = [
        (
            case,
            Number(outcome.throughput, 1),
            Number(outcome.sleeps_per_grant, 3),
            Number(outcome.fairness, 3),
            Number(outcome.overtaken.max),
            Number(outcome.wait.median, 1),
            Number(outcome.wait.max, 1),
        )
        for case, outcome in found.items()
    ]
    columns = ("case", "grants per ms", "sleeps per grant", "fairness", "most overtaken")
    waits = ("wait p50, µs", "wait max, µs")
    return Table("modes", "Unlock modes", results.time_unit("time"), (*columns, *waits), rows)


def _draw(found: ByCase, unit: str, canvas: plots.Canvas) -> None:
    speed, share, passed = canvas.subplots(1, 3, sharey=True)
    colours = [plots.PALETTE[1 + MODES.index(case.split("-")[0])] for case in found]
    speed.barh(list(found), [o.throughput for o in found.values()], color=colours)
    share.barh(list(found), [o.fairness for o in found.values()], color=colours)
    passed.barh(list(found), [o.overtaken.max or 0 for o in found.values()], color=colours)
    speed.set(xlabel=f"grants per {unit}")
    share.set(xlabel="fairness", xlim=(0, 1))
    passed.set(xlabel="most grants that overtook one request", xscale="log", xlim=(1, None))
    speed.invert_yaxis()


def analyse(results: ExperimentResults) -> Findings:
    found, claims = results.once(_by_case), judge(results, CLAIMS)
    if not found:
        return Findings(METHOD, claims, stealing.tables(results))
    unit = results.time_unit("ms")
    figure = Figure("trade", "Throughput against fairness", unit, partial(_draw, found, unit))
    return Findings(METHOD, claims, [_table(results, found), *stealing.tables(results)], [figure])


EXPERIMENT = Experiment(
    name="unlock-modes",
    title="Unlock modes",
    paper=PAPER,
    variants=(VARIANT,),
    plan=plan,
    analyse=analyse,
    order=42,
)
