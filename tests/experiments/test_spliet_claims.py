"""Spliet et al.'s claims, on their own numbers and on the opposite."""

import shutil
from itertools import product

import numpy as np
import pytest

from futexlab.experiments.spliet import claims, published, shift
from futexlab.experiments.spliet.published import CASES, GROUPS, OPERATIONS, STATISTICS
from futexlab.model.findings import Verdict
from tests.synthetic import SyntheticRun

YES, BETTER, NO = Verdict.REPRODUCED, Verdict.BETTER, Verdict.NOT_REPRODUCED
UNKNOWN = Verdict.NOT_DECIDABLE
LOCKS = {claim.key: claim for claim in claims.CLAIMS}
SHIFTS = {claim.key: claim for claim in shift.CLAIMS}
PRICES = ("one-core-contended", "page-fault-contended", "one-core-worst-case")
BASELINES = ("pcp", "mpcp-new", "fmlp-new")
CURVE = np.linspace(1500, 2500, 200)


def inverse(variant, case, operation, statistic):
    """Turns every ratio between two protocols over, and keeps the statistics in their order."""
    scale = {"avg": 1e6, "99%": 5e6, "max": 1e8}[statistic]
    return scale / published.cycles(variant, case, operation, statistic)


def dearer(variant, case, operation, statistic):
    is_price = variant in published.PCP_DU and case == "contended"
    return published.cycles(variant, case, operation, statistic) * (2 if is_price else 1)


def table_1(folder, cell=published.cycles, *, emulated=False, profile="paper"):
    """Each series has two equal jobs, so that a half has the statistics of the whole."""
    unit = "instructions" if emulated else "cycles"
    run = SyntheticRun(folder, "lock-overhead", unit=unit, emulated=emulated, profile=profile)
    for variant in (*GROUPS["one-core"], *GROUPS["three-cores"]) * 2:
        run.new_job(variant)
        for case, operation in product(CASES, OPERATIONS):
            if published.overhead(variant, case, operation, "avg"):
                mean, p99, most = (cell(variant, case, operation, each) for each in STATISTICS)
                values = [(1000 * mean - 10 * p99 - most) / 989] * 989 + [p99] * 10 + [most]
                run.samples(variant, case, operation, np.multiply(values, 100), divisor=100)
    return run


def figure_1(folder, added, stretch=1, **board):
    run = table_1(folder, **board)
    run.experiment = "sched-overhead"
    for variant in (*BASELINES, *published.DEFERRED_UPDATE) * 2:
        is_new = variant not in BASELINES
        curve = (CURVE - CURVE.mean()) * (stretch if is_new else 1) + CURVE.mean()
        run.new_job(variant)
        run.samples(variant, shift.group_of(variant), "schedule", curve + added.get(variant, 0))
    return run.results()


def verdicts(results, chosen=LOCKS):
    return {key: claim.judged(results).verdict for key, claim in chosen.items()}


def test_the_papers_table_reproduces_every_claim_at_its_published_value(tmp_path):
    results = table_1(tmp_path).results()
    for claim in (each.judged(results) for each in LOCKS.values()):
        assert claim.verdict == YES, claim
        for value in (value for value in claim.values if value.published is not None):
            assert value.ours == pytest.approx(value.published, rel=1e-3)


def test_the_opposite_table_reproduces_none(tmp_path):
    run = table_1(tmp_path, inverse)
    run.samples("prio-protect", "contended", "lock", [500], apart="spans-turn")
    assert verdicts(run.results()) == dict.fromkeys(LOCKS, NO) | dict.fromkeys(PRICES, BETTER)


def test_a_higher_price_is_not_reproduced(tmp_path):
    found = verdicts(table_1(tmp_path, dearer).results(), {key: LOCKS[key] for key in PRICES})
    assert found == dict.fromkeys(PRICES, NO)


def test_counts_decide_only_what_long_kernel_paths_or_events_carry(tmp_path):
    found = verdicts(table_1(tmp_path, emulated=True).results())
    assert {key for key, verdict in found.items() if verdict != UNKNOWN} == {
        "pcp-against-prio-protect",
        "one-core-contended",
        "contended-like-glibc",
        "prio-protect-contention",
        "three-cores-contended",
    }


def test_a_short_run_on_hardware_decides_no_maximum(tmp_path):
    claim = LOCKS["worst-case-like-glibc"].judged(table_1(tmp_path, profile="default").results())
    assert claim.verdict == UNKNOWN
    assert "needs the paper profile" in claim.evidence


@pytest.mark.parametrize(("bool_ns", "verdict"), [(26, YES), (50, NO)])
def test_an_emulated_run_takes_fast_paths_from_the_hosts_times(tmp_path, bool_ns, verdict):
    run = table_1(tmp_path, emulated=True)
    host = SyntheticRun(tmp_path / "host", "fast-path", unit="ns", emulated=False)
    host.samples("pcp-du-pf", "loop", "pair", [25]).samples(
        "pcp-du-bool", "loop", "pair", [bool_ns]
    )
    host.samples("prio-inherit", "loop-shared", "pair", [56])
    shutil.copytree(host.write(), run.folder.host_times.path)
    results = run.results()

    assert LOCKS["against-glibc"].judged(results).verdict == verdict
    trade = LOCKS["page-fault-trade-off"].judged(results)
    assert (trade.values[0].ours, trade.values[0].measured_in) == (25 / bool_ns, "ns on the host")
    assert trade.verdict == UNKNOWN


@pytest.mark.parametrize("emulated", [False, True])
@pytest.mark.parametrize("variant", published.BOOSTED_DU)
def test_deferred_unlocks_can_refute_the_average_cut(tmp_path, variant, emulated):
    run = table_1(tmp_path, emulated=emulated)
    for name in (variant, published.baseline(variant)):
        run.samples(name, "deferred", "unlock", [4000] * 700)
    assert LOCKS[f"average-{variant}"].judged(run.results()).verdict == NO


def test_unlocks_that_call_the_kernel_refute_the_percentile_before_the_average(tmp_path):
    run = SyntheticRun(tmp_path, "lock-overhead")
    run.samples("mpcp-du", "uncontended", "unlock", [25] * 100)
    run.count("mpcp-du", "uncontended", "unlocks with a system call", 15)
    run.count("mpcp-du", "tasks", "jobs", 100)
    found = verdicts(run.results())
    assert (found["average-mpcp-du"], found["uncontended-p99"]) == (UNKNOWN, NO)


def test_too_few_samples_decide_nothing(tmp_path):
    run = SyntheticRun(tmp_path, "lock-overhead")
    for variant, operation in product(("pcp", "prio-protect"), OPERATIONS):
        run.samples(variant, "uncontended", operation, [1000] * 5)
    assert set(verdicts(run.results()).values()) == {UNKNOWN}


def test_the_papers_shifts_reproduce_every_claim(tmp_path):
    results = figure_1(tmp_path, published.ADDED_SCHEDULING)
    assert verdicts(results, SHIFTS) == dict.fromkeys(SHIFTS, YES)


def test_other_shifts_reproduce_none(tmp_path):
    added = {"pcp-du-pf": 3000, "pcp-du-bool": 700, "mpcp-du": 400, "fmlp-du": 650}
    assert verdicts(figure_1(tmp_path, added), SHIFTS) == dict.fromkeys(SHIFTS, NO)


def test_a_shift_to_the_left_is_better_than_published(tmp_path):
    added = {variant: -cycles for variant, cycles in published.ADDED_SCHEDULING.items()}
    found = verdicts(figure_1(tmp_path, added), SHIFTS)
    assert (found["shift-one-core"], found["shift-three-cores"]) == (BETTER, BETTER)


@pytest.mark.parametrize(("stretch", "verdict"), [(1, UNKNOWN), (1.35, NO)])
def test_counts_can_refute_the_shape_of_a_shift_but_not_confirm_its_size(
    tmp_path, stretch, verdict
):
    results = figure_1(tmp_path, published.ADDED_SCHEDULING, stretch, emulated=True)
    assert SHIFTS["shift-one-core"].judged(results).verdict == verdict
