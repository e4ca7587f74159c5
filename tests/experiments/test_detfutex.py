"""Each claim on the paper's own numbers and on their opposite, and the programs on a board."""

import numpy as np
import pytest

from futexlab.experiments.detfutex import (
    EXPERIMENTS,
    isolation,
    linux_claims,
    lock_hold,
    requeue_claims,
    requeue_interference,
    wake_claims,
    wake_scaling,
)
from futexlab.experiments.detfutex.common import SIZES
from futexlab.experiments.detfutex.requeue_curves import BUCKETS, PATTERNS, A, B, C, D
from futexlab.experiments.ledger import PaperClaim
from futexlab.model.experiment import PlanContext
from futexlab.model.findings import Verdict
from futexlab.results.records import Count, Samples
from tests.synthetic import SyntheticRun, assert_renders

YES, NO, UNDECIDED = Verdict.REPRODUCED, Verdict.NOT_REPRODUCED, Verdict.NOT_DECIDABLE
BETTER, PASSED, FAILED = Verdict.BETTER, Verdict.PASSED, Verdict.FAILED
RT, OURS = "futex@rt", "detfutex"
MODULES = (linux_claims, requeue_claims, wake_claims, lock_hold, isolation)
CLAIMS = {claim.key: claim for module in MODULES for claim in module.CLAIMS}

# The paper's results in nanoseconds: its figures where it prints any, and otherwise its shapes.
INDEX = np.arange(1, 513)
FLAT = np.full(512, 8000)
ARC = 1000 + 50 * np.log2(INDEX * (513 - INDEX))
PLANNED = {A: (7, 7, 7, 7), B: (7, 7, 3, 3), C: (7, 3, 3, 7), D: (7, 3, 9, 1)}
OWN = {A: FLAT + 200 * INDEX + 100_000, B: FLAT + 200 * INDEX, C: FLAT, D: FLAT}
BETA = {A: FLAT * 25, B: FLAT * 12, C: 304_000 + 200 * INDEX, D: FLAT * 38}
WAITERS = np.arange(1, 4097)


def requeue_run(tmp_path, changes=(), *, buckets=(), overlapped=512, **board):
    curves = {(OURS, "shared-beside", "holds-waited"): FLAT // 8000}
    for case in PATTERNS:
        for variant in ("futex", RT):
            curves[variant, case, "requeue"] = OWN[case]
            curves[variant, case, "beta-call"] = curves[variant, case, "hold"] = BETA[case]
            curves[variant, case, "overlap"] = OWN[case] + BETA[case] * (case in (A, C))
        curves[OURS, case, "overlap"] = ARC + 50
    for kind, cost in (("private", ARC), ("shared", ARC + 800)):
        curves[OURS, f"{kind}-alone", "requeue"] = cost
        curves[OURS, f"{kind}-beside", "overlap"] = cost + 50

    run = SyntheticRun(tmp_path, "requeue-interference", **board)
    for (variant, case, metric), costs in (curves | dict(changes)).items():
        run.samples(variant, case, metric, costs)
        run.rows(variant, case, metric, "index,cost", np.c_[INDEX, costs])
        if metric == "overlap":
            run.count(variant, case, "tried", 512).count(variant, case, "overlapped", overlapped)
            if case in PATTERNS:
                run.rows(variant, case, "buckets", BUCKETS, [(PLANNED | dict(buckets))[case]])
    return run


def logarithmic(least, mean, most):
    """With that minimum and mean, and one outlier at that maximum."""
    curve = least + (mean - least) * np.log2(WAITERS) / np.log2(WAITERS).mean()
    return np.where(WAITERS == 3000, most, curve)


def wake_run(tmp_path, changes=(), **board):
    curves = {"same": logarithmic(1131, 1844, 3510), "distinct": logarithmic(1400, 2273, 3574)}
    run = SyntheticRun(tmp_path, "wake-scaling", **board)
    for kind, costs in (curves | dict(changes)).items():
        run.samples(OURS, f"{kind}-16", "wake", [costs[15]])
        for _ in range(2):
            run.new_job(OURS).samples(OURS, f"{kind}-sweep", "wake", costs)
            run.rows(OURS, f"{kind}-sweep", "wake", "waiters,cost", np.c_[WAITERS, costs])
    return run


def hold_run(tmp_path, changes=(), **board):
    linear = dict.fromkeys(("futex", RT), lambda n: 120 * n)
    run = SyntheticRun(tmp_path, "lock-hold", **board)
    for variant, hold in (linear | {OURS: lambda n: 200 + 20 * np.log2(n)} | dict(changes)).items():
        for operation in lock_hold.OPERATIONS:
            for size in SIZES:
                run.samples(variant, f"{operation}-{size}", "hold", [hold(size)])
                whole = size * (500 if variant == OURS else 125)
                run.samples(variant, f"{operation}-{size}", "whole-call", [whole])
    return run


def isolation_run(tmp_path, changes=(), *, control=(), **board):
    exposed = {variant: variant in ("futex", RT) for variant in (*isolation.VARIANTS, RT)}
    run = SyntheticRun(tmp_path, "isolation", **board)
    for variant, is_exposed in (exposed | dict(changes)).items():
        hits = 4 * is_exposed
        for case, counts in {
            "own-thread": {"blocked": 4, "raised": 4} | dict(control),
            "no-memory": {"blocked": 4 - hits, "out-of-memory": hits, "allocated": hits},
            "stranger": {"raised": hits},
        }.items():
            for name, count in (counts | {"attempts": 4}).items():
                run.count(variant, case, name, count)
    return run


ONE_LOCK = {(OURS, case, "overlap"): ARC + 400 for case in (*PATTERNS, "private-beside")}
OPPOSITES = [
    ("no-collision-flat", requeue_run, {(RT, D, "overlap"): FLAT + 5 * INDEX}),
    ("collisions-cost", requeue_run, {(RT, B, "overlap"): FLAT}),
    ("collisions-cost", requeue_run, {(RT, B, "overlap"): FLAT + 5000 * np.log2(INDEX)}),
    ("others-waiters-cost", requeue_run, {(RT, A, "requeue"): OWN[B]}),
    ("others-waiters-cost", requeue_run, {(RT, A, "requeue"): OWN[B] * 2}),
    ("waits-for-lock", requeue_run, {(RT, A, "overlap"): OWN[A]}),
    ("waits-for-lock", requeue_run, {(RT, C, "overlap"): OWN[C]}),
    ("waits-for-lock", requeue_run, {(RT, D, "overlap"): OWN[D] + BETA[D]}),
    ("wait-grows", requeue_run, {(RT, C, "overlap"): FLAT * 50}),
    ("most-interference", requeue_run, {(RT, case, "overlap"): FLAT for case in (A, C)}),
    ("no-interference", requeue_run, ONE_LOCK),
    ("no-interference", requeue_run, {(OURS, C, "overlap"): ARC + 400 * (INDEX % 10 == 0)}),
    ("sharing-costs", requeue_run, {(OURS, "shared-alone", "requeue"): ARC}),
    ("parallel-costs", requeue_run, {(OURS, "private-beside", "overlap"): ARC}),
    ("shared-bound", requeue_run, {(OURS, "shared-beside", "holds-waited"): 1 + INDEX % 2}),
    ("requeue-arc", requeue_run, {(OURS, "private-alone", "requeue"): FLAT}),
    ("requeue-arc", requeue_run, {(OURS, "shared-alone", "requeue"): 50 * np.log2(INDEX + 1)}),
    ("wake-same", wake_run, {"same": 1131 + WAITERS // 10}),
    ("wake-distinct", wake_run, {"distinct": 1400 + 5 * np.sqrt(WAITERS)}),
    ("wake-overhead", wake_run, {"same": logarithmic(1131, 5000, 9000)}),
    ("hold-detfutex", hold_run, {OURS: lambda n: 200 + n}),
    ("memory-futex", isolation_run, {RT: False}),
    ("boost-futex", isolation_run, {RT: False}),
    ("memory-detfutex", isolation_run, {OURS: True}),
]
RUN_OF = {key: make for key, make, _ in OPPOSITES}


def judged(key, run):
    return CLAIMS[key].judged(run.results())


def verdict(tmp_path, key, changes=()):
    emulated = not any(quantity.hardware for quantity in CLAIMS[key].quantities)
    return judged(key, RUN_OF[key](tmp_path, changes, emulated=emulated)).verdict


def test_every_claim_with_quantities_has_an_opposite():
    assert set(RUN_OF) == {
        k for k, c in CLAIMS.items() if isinstance(c, PaperClaim) and c.quantities
    }


@pytest.mark.parametrize("key", RUN_OF)
def test_the_papers_numbers_reproduce_it(tmp_path, key):
    assert verdict(tmp_path, key) == YES


@pytest.mark.parametrize(("key", "_", "changes"), OPPOSITES, ids=[each[0] for each in OPPOSITES])
def test_their_opposite_does_not(tmp_path, key, _, changes):
    assert verdict(tmp_path, key, changes) == NO


@pytest.mark.parametrize("key", ["wake-same", "wake-distinct", "wake-overhead"])
def test_a_flat_wake_is_better_than_published(tmp_path, key):
    flat = {"same": np.full(4096, 1131), "distinct": np.full(4096, 1400)}
    assert verdict(tmp_path, key, flat) == BETTER


@pytest.mark.parametrize("key", ["most-interference", "parallel-costs", "wake-overhead"])
def test_counts_do_not_decide_what_caches_carry(tmp_path, key):
    claim = judged(key, RUN_OF[key](tmp_path))
    assert claim.verdict == UNDECIDED
    assert all(value.ours for value in claim.values)


@pytest.mark.parametrize("key", ["no-interference", "shared-bound"])
def test_parallel_cpus_cannot_tell_locks_from_caches(tmp_path, key):
    assert judged(key, requeue_run(tmp_path, emulated=False)).verdict == UNDECIDED


@pytest.mark.parametrize("key", ["no-interference", "waits-for-lock", "shared-bound"])
def test_processes_that_did_not_overlap_decide_nothing(tmp_path, key):
    claim = judged(key, requeue_run(tmp_path, overlapped=400))
    assert (claim.verdict, "overlapped" in claim.evidence) == (UNDECIDED, True)


def test_no_interference_proves_nothing_unless_linux_shows_some(tmp_path):
    assert judged("sees-interference", requeue_run(tmp_path)).verdict == PASSED
    blind = requeue_run(tmp_path, {("futex", C, "overlap"): FLAT})
    assert judged("sees-interference", blind).verdict == FAILED
    assert judged("no-interference", blind).verdict == UNDECIDED


def test_a_call_that_a_tick_hit_is_counted_and_refutes_nothing(tmp_path):
    run = requeue_run(tmp_path, {(OURS, C, "overlap"): np.where(INDEX == 5, 230_000, ARC)})
    claim = judged("no-interference", run)
    assert (claim.verdict, "Of 2,560 calls, 1 " in claim.evidence) == (YES, True)


def test_unconfirmed_collisions_decide_nothing(tmp_path):
    run = requeue_run(tmp_path, buckets={B: (7, 8, 3, 3)})
    for key in ("collisions-cost", "no-interference"):
        claim = judged(key, run)
        assert (claim.verdict, B in claim.evidence) == (UNDECIDED, True)


@pytest.mark.parametrize(("key", "variant"), [("hold-futex", "futex"), ("hold-futex-rt", RT)])
def test_linuxs_holds_are_checks_of_our_own(tmp_path, key, variant):
    assert judged(key, hold_run(tmp_path)).verdict == PASSED
    assert judged(key, hold_run(tmp_path, {variant: lambda n: 2000 + n})).verdict == FAILED


def test_the_price_of_the_short_hold_is_the_whole_call(tmp_path):
    table = lock_hold.analyse(hold_run(tmp_path).results()).tables[0]
    rows = {(row[0], row[2]): [cell.value for cell in row[3:]] for row in table.rows}
    assert rows["requeue-all", "futex"] == [491_520, 440 / 491_520, 512_000, 4]


@pytest.mark.parametrize("check", ["memory", "boost"])
@pytest.mark.parametrize("variant", ["futex", "fulock-pi", "picv"])
def test_isolation_beyond_the_paper_passes_or_fails(tmp_path, check, variant):
    key = f"{check}-{'ordinary' if variant == 'futex' else variant}"
    assert judged(key, isolation_run(tmp_path)).verdict == PASSED
    assert judged(key, isolation_run(tmp_path, {variant: variant != "futex"})).verdict == FAILED


@pytest.mark.parametrize("broken", ["raised", "blocked"])
def test_no_boost_proves_nothing_without_the_control(tmp_path, broken):
    run = isolation_run(tmp_path, control={broken: 0})
    assert judged("boost-fulock-pi", run).verdict == UNDECIDED


@pytest.mark.parametrize(
    ("module", "make"),
    [
        (requeue_interference, requeue_run),
        (wake_scaling, wake_run),
        (lock_hold, hold_run),
        (isolation, isolation_run),
    ],
)
def test_the_findings_render(tmp_path, module, make):
    assert_renders(module.analyse(make(tmp_path).results()), tmp_path)


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.name)
def test_a_run_without_samples_decides_nothing(tmp_path, experiment):
    run = SyntheticRun(tmp_path, experiment.name, emulated=False)
    run.count("futex", "other", "lost", 0).unsupported(OURS, "no such kernel")
    findings = experiment.analyse(run.results())
    assert {claim.verdict for claim in findings.claims} == {UNDECIDED}
    assert_renders(findings, tmp_path)


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.name)
@pytest.mark.parametrize("profile", ["smoke", "default", "paper"])
def test_linux_also_runs_on_preempt_rt_except_in_smoke(experiment, profile):
    jobs = experiment.plan(PlanContext(profile, 1, ("futex", OURS), 4, takes_turns=True))
    baselines = set() if profile == "smoke" else {RT}
    assert {job.variant for job in jobs} == {"futex", OURS} | baselines


def test_beta_never_skips_a_move_on_hardware():
    jobs = requeue_interference.plan(PlanContext("smoke", 1, ("futex",), 4, takes_turns=False))
    assert {job.args[job.args.index("--every") + 1] for job in jobs} == {"1"}


@pytest.mark.parametrize(
    "target", ["qemu-arm64", pytest.param("qemu-x86_64", marks=pytest.mark.exhaustive)]
)
def test_alpha_waits_for_one_hold_only_where_it_shares_betas_lock(run_program, target):
    command = "fl-requeue-interference --metric hold --threads 64 --every 8 --seed 1 --variant"
    for variant, shared in (("futex", {A, C}), (OURS, {"shared-beside"})):
        (job,) = run_program(*command.split(), variant, target=target).jobs
        counts = [record for record in job.records if isinstance(record, Count)]
        assert {count.count for count in counts if count.name == "overlapped"} == {8}
        waited = {
            record.case: np.median(record.values)
            for record in job.records
            if isinstance(record, Samples) and record.metric == "holds-waited"
        }
        assert waited == dict.fromkeys((*PATTERNS, *waited), 0) | dict.fromkeys(shared, 1)


def test_isolation_refuses_a_system_that_is_no_lab_image(run_program):
    script = "rm /etc/futexlab/lab-image; fl-isolation --variant futex --attempts 1"
    (job,) = run_program("sh", "-c", script).jobs
    assert job.status == "unsupported"
    assert not job.records
