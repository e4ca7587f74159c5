import numpy as np
import pytest

from futexlab.experiments.detfutex import (
    EXPERIMENTS,
    isolation,
    lock_hold,
    requeue_interference,
    wake_scaling,
)
from futexlab.experiments.detfutex.common import SIZES
from futexlab.experiments.detfutex.requeue_claims import BUCKETS, SHARING
from futexlab.model.experiment import PlanContext
from futexlab.model.findings import Verdict
from tests.synthetic import SyntheticRun, assert_renders

YES, NO, UNDECIDED = Verdict.REPRODUCED, Verdict.NOT_REPRODUCED, Verdict.NOT_DECIDABLE
INDEX = np.arange(1, 129)
FLAT = np.full(len(INDEX), 700)
PLANNED = {"a": (7, 7, 7, 7), "b": (7, 7, 3, 3), "c": (7, 3, 3, 7), "d": (7, 3, 9, 1)}


def claims(module, run):
    return {claim.key: claim for claim in module.analyse(run.results()).claims}


def add_curve(run, variant, case, metric, costs):
    run.samples(variant, case, metric, costs)
    run.rows(variant, case, metric, "index,cost", np.c_[INDEX, costs])


def requeue_run(tmp_path, *, stock=None, ours=None, buckets=None, emulated=True):
    run = SyntheticRun(tmp_path, "requeue-interference", emulated=emulated)
    stock = {"a": FLAT * 20, "b": FLAT + 50 * INDEX} | (stock or {})
    for variant, costs in (("futex", stock), ("detfutex", ours or {})):
        for letter, found in (PLANNED | (buckets or {})).items():
            case = f"pattern-{letter}"
            add_curve(run, variant, case, "requeue", costs.get(letter, FLAT))
            add_curve(run, variant, case, "hold", FLAT * 90)
            run.rows(variant, case, "buckets", BUCKETS, [found])
    for case in SHARING:
        add_curve(run, "detfutex", case, "requeue", FLAT * (2 if "shared" in case else 1))
    return run


def test_emulator_gives_the_hold_in_place_of_the_wait(tmp_path):
    findings = requeue_interference.analyse(requeue_run(tmp_path).results())
    assert [claim.verdict for claim in findings.claims] == [YES, YES, UNDECIDED, YES]
    assert "63,000 instructions in C" in findings.claims[2].evidence
    assert_renders(findings, tmp_path)


@pytest.mark.parametrize(("factor", "verdict"), [(40, YES), (1, NO)])
def test_hardware_decides_the_wait(tmp_path, factor, verdict):
    run = requeue_run(tmp_path, stock={"c": FLAT * factor}, emulated=False)
    assert claims(requeue_interference, run)["waits-for-lock"].verdict == verdict


def test_both_colliding_patterns_must_be_dear(tmp_path):
    run = requeue_run(tmp_path, stock={"b": FLAT * 2})
    assert claims(requeue_interference, run)["collisions-cost"].verdict == NO


def test_unconfirmed_collisions_decide_nothing(tmp_path):
    found = claims(requeue_interference, requeue_run(tmp_path, buckets={"b": (7, 8, 3, 3)}))
    assert found["collisions-cost"].verdict == found["no-interference"].verdict == UNDECIDED
    assert "pattern-b" in found["collisions-cost"].evidence


@pytest.mark.parametrize(
    ("costs", "verdict"),
    [(np.where(INDEX > 96, 790, 700), NO), (np.where(INDEX == 5, 9000, 760), YES)],
    ids=["a dear stretch", "one interrupt"],
)
def test_interference_is_judged_along_the_curve(tmp_path, costs, verdict):
    run = requeue_run(tmp_path, ours={"c": costs})
    claim = claims(requeue_interference, run)["no-interference"]
    assert (claim.verdict, "pattern-c" in claim.evidence) == (verdict, True)


def test_each_kind_of_wake_is_judged_by_itself(tmp_path):
    run = SyntheticRun(tmp_path, "wake-scaling")
    for kind, last in (("same", 1500), ("distinct", 1510)):
        run.samples("detfutex", f"{kind}-16", "wake", [1000])
        run.samples("detfutex", f"{kind}-4096", "wake", [last])
    findings = wake_scaling.analyse(run.results())
    assert [claim.verdict for claim in findings.claims] == [YES, NO]
    assert_renders(findings, tmp_path)


def test_fewer_waiters_do_not_stand_in_for_4096(tmp_path):
    run = SyntheticRun(tmp_path, "wake-scaling")
    for size in (16, 256):
        run.samples("detfutex", f"same-{size}", "wake", [1000])
    claim = claims(wake_scaling, run)["wake-same"]
    assert (claim.verdict, "stops at 256" in claim.evidence) == (UNDECIDED, True)


@pytest.mark.parametrize(
    ("cost", "verdicts"),
    [(lambda n: 120 * n, [YES, NO]), (lambda n: 200 + 20 * n.bit_length(), [NO, YES])],
    ids=["linear", "logarithmic"],
)
def test_holds_are_judged_by_their_growth(tmp_path, cost, verdicts):
    run = SyntheticRun(tmp_path, "lock-hold")
    for variant in ("futex", "detfutex"):
        for operation in lock_hold.OPERATIONS:
            for size in SIZES:
                run.samples(variant, f"{operation}-{size}", "hold", [cost(size)])
    findings = lock_hold.analyse(run.results())
    assert [claim.verdict for claim in findings.claims] == verdicts
    assert_renders(findings, tmp_path)


def isolation_run(tmp_path, variant, *, exposed, control_raised=4, control_blocked=4):
    run = SyntheticRun(tmp_path, "isolation")
    hits = 4 * exposed
    for case, counts in {
        "own-thread": {"blocked": control_blocked, "raised": control_raised},
        "no-memory": {"blocked": 4 - hits, "out-of-memory": hits, "allocated": hits},
        "stranger": {"raised": hits},
    }.items():
        for name, count in (counts | {"attempts": 4}).items():
            run.count(variant, case, name, count)
    return run


@pytest.mark.parametrize("variant", ["futex", "picv"])
@pytest.mark.parametrize("exposed", [False, True])
def test_only_linux_is_expected_to_be_exposed(tmp_path, variant, exposed):
    found = claims(isolation, isolation_run(tmp_path, variant, exposed=exposed))
    expected = YES if exposed == (variant == "futex") else NO
    assert found[f"memory-{variant}"].verdict == found[f"boost-{variant}"].verdict == expected


@pytest.mark.parametrize("broken", ["control_raised", "control_blocked"])
def test_no_boost_proves_nothing_without_the_control(tmp_path, broken):
    run = isolation_run(tmp_path, "fulock-pi", exposed=False, **{broken: 0})
    assert claims(isolation, run)["boost-fulock-pi"].verdict == UNDECIDED


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.name)
def test_a_run_without_samples_decides_nothing(tmp_path, experiment):
    run = SyntheticRun(tmp_path, experiment.name, emulated=False)
    run.count("futex", "other", "lost", 0).unsupported("detfutex", "no such kernel")
    findings = experiment.analyse(run.results())
    assert {claim.verdict for claim in findings.claims} == {UNDECIDED}
    assert_renders(findings, tmp_path)


def test_beta_never_skips_a_move_on_hardware():
    jobs = requeue_interference.plan(PlanContext("smoke", 1, ("futex",), 4, takes_turns=False))
    assert {job.args[job.args.index("--every") + 1] for job in jobs} == {"1"}


def test_isolation_refuses_a_system_that_is_no_lab_image(run_program):
    script = "rm /etc/futexlab/lab-image; fl-isolation --variant futex --attempts 1"
    (job,) = run_program("sh", "-c", script).jobs
    assert job.status == "unsupported"
    assert not job.records
