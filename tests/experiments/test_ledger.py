"""How a paper's claim gets its verdict."""

import shutil

import numpy as np
import pytest

from futexlab.experiments import bands
from futexlab.experiments.ledger import PaperClaim, Quantity, UnfitError, needed, quotient
from futexlab.model.findings import Verdict
from futexlab.results.redraws import HALVES, redraws
from tests.synthetic import SyntheticRun

YES, BETTER, NO = Verdict.REPRODUCED, Verdict.BETTER, Verdict.NOT_REPRODUCED
UNSTEADY, UNKNOWN = Verdict.INCONCLUSIVE, Verdict.NOT_DECIDABLE


@pytest.mark.parametrize(
    ("band", "verdicts"),
    [
        (bands.ratio(0.15), {0.05: BETTER, 0.11: YES, 0.22: YES, 0.26: NO, 1: NO, 1 / 0.15: NO}),
        (bands.ratio(2.8), {1.06: BETTER, 1.9: YES, 4.1: YES, 4.3: NO}),
        (bands.ratio(0.93), {0.8: BETTER, 0.9: YES, 0.96: YES, 0.994: NO, 1: NO}),
        (bands.ratio(7, "higher"), {21.6: BETTER, 7: YES, 4: NO}),
        (bands.ratio(7, None), {21.6: NO, 7: YES, 4: NO}),
        (bands.alike(), {0.9: NO, 0.95: YES, 1.1: YES, 1.11: NO}),
        (bands.alike(1.2, "lower"), {0.9: BETTER, 1: YES, 1.3: YES, 1.4: NO}),
        (bands.near(10, "lower"), {9: BETTER, 9.5: YES, 11.1: NO}),
        (bands.exactly(5, "lower"), {4: BETTER, 5: YES, 7: NO}),
        (bands.at_most(19), {0: YES, 19: YES, 19.01: NO}),
        (bands.at_least(2), {1.99: NO, 2: YES, 1e9: YES}),
    ],
    ids=str,
)
def test_a_band(band, verdicts):
    assert {value: band.verdict(value) for value in verdicts} == verdicts


def against_base(variant="new", statistic="mean", band=None, **settings):
    def figure(results, name):
        found = results.distribution(name, "c", "lock")
        return needed(results, name, found and getattr(found, statistic))

    def find(results):
        return quotient(figure(results, variant), figure(results, "base"))

    return Quantity(f"{variant} / base", find, band or bands.ratio(0.5), **settings)


def judged(run, *quantities, **settings):
    claim = PaperClaim("k", "Table 1", "It is less.", "5 against 10", quantities, **settings)
    return claim.judged(run.results())


def with_jobs(folder, jobs, **board):
    run = SyntheticRun(folder, **board)
    for variant, each in jobs.items():
        for samples in each:
            run.new_job(variant).samples(variant, "c", "lock", samples)
    return run


@pytest.fixture
def steady(tmp_path):
    costs = {"base": 100, "new": 50, "fast": 10, "slow": 90}
    return with_jobs(tmp_path, {name: [[cost] * 4] * 4 for name, cost in costs.items()})


def test_an_entry_has_the_papers_value_ours_and_the_test(steady):
    claim = judged(steady, against_base())
    assert (claim.where, claim.published, claim.verdict) == ("Table 1", "5 against 10", YES)
    assert claim.ours == "new / base: 0.5 times, in instructions"
    assert claim.test == "new / base: from 0.333 to 0.707, and lower is better"
    assert claim.values[0].redrawn == (0.5, 0.5)


@pytest.mark.parametrize(
    ("variants", "verdict", "evidence"),
    [
        (("new", "fast"), BETTER, "fast / base is 0.1 against the paper's 0.5."),
        (("fast", "slow"), NO, "slow / base is 0.9 against the paper's 0.5."),
        (("absent", "slow"), NO, "absent was not selected."),
        (("absent", "fast"), UNKNOWN, "absent was not selected."),
    ],
)
def test_one_figure_refutes_and_only_all_bear_out(steady, variants, verdict, evidence):
    claim = judged(steady, *map(against_base, variants))
    assert claim.verdict == verdict
    assert evidence in claim.evidence


def test_nan_is_in_no_band(steady):
    assert judged(steady, Quantity("n", lambda _: np.nan, bands.exactly(1))).verdict == UNKNOWN


def test_a_claim_without_figures_is_never_reproduced(steady):
    claim = judged(steady, untested="It is about another kernel")
    assert (claim.verdict, claim.evidence) == (UNKNOWN, "It is about another kernel.")


@pytest.mark.parametrize(("emulated", "verdict"), [(True, UNKNOWN), (False, YES)])
def test_counts_are_shown_but_do_not_decide_what_caches_do(tmp_path, emulated, verdict):
    run = with_jobs(tmp_path, {"base": [[100]], "new": [[50]]}, emulated=emulated)
    claim = judged(run, against_base(hardware="It takes caches."))
    assert (claim.verdict, claim.values[0].ours) == (verdict, 0.5)
    assert claim.values[0].needs_hardware == emulated


@pytest.mark.parametrize("jobs", [1, 10])
@pytest.mark.parametrize(("guarantee", "verdict"), [(False, UNSTEADY), (True, NO)])
def test_one_rare_sample_decides_only_a_guarantee(tmp_path, jobs, guarantee, verdict):
    new = [[50] * 9 + [900], *[[50] * 10] * (jobs - 1)]
    run = with_jobs(tmp_path, {"base": [[100] * 10] * jobs, "new": new})
    assert judged(run, against_base(statistic="max", guarantee=guarantee)).verdict == verdict


def test_repetitions_that_disagree_are_inconclusive(tmp_path):
    run = SyntheticRun(tmp_path)
    for number, cost in enumerate([50] * 19 + [80]):
        run.samples("base", "c", "lock", [100], run=number)
        run.samples("new", "c", "lock", [cost], run=number)
    claim = judged(run, against_base())
    assert claim.verdict == UNSTEADY
    assert f"1 of {HALVES + 20} redraws give not reproduced" in claim.evidence


def test_a_value_on_the_edge_is_seldom_decided(tmp_path):
    """Without the redraws, half of these seeds would say yes and the others no."""
    verdicts = []
    for seed in range(20):
        costs = np.random.default_rng(seed).normal(1000, 100, (10, 1))
        run = with_jobs(tmp_path / str(seed), {"base": [[1000]], "new": costs}, seed=seed)
        verdicts.append(judged(run, against_base(band=bands.at_most(1))).verdict)
    assert verdicts.count(UNSTEADY) >= 18


def test_a_half_too_small_to_tell_changes_nothing(steady):
    def find(results):
        if results.distribution("new", "c", "lock").n < 16:
            raise UnfitError("too few")
        return 1

    assert judged(steady, Quantity("n", find, bands.exactly(1))).verdict == YES


def test_a_half_keeps_a_jobs_samples_counts_and_rows_together(tmp_path):
    run = SyntheticRun(tmp_path)
    for mark in (1, 2, 4, 8):
        run.new_job("v").samples("v", "c", "m", [mark]).count("v", "c", "n", mark)
        run.rows("v", "c", "t", "mark", [mark])
    seen = set()
    for half in redraws(run.results()):
        marks = half.distribution("v", "c", "m").values
        assert len(marks) == 2
        assert sum(marks) == half.count("v", "c", "n") == half.rows("v", "c", "t")["mark"].sum()
        assert sorted(half.values("v", "c", "m")) == list(marks)
        seen.add(sum(marks))
    assert len(seen) == 6


def test_the_real_times_beside_a_run_are_redrawn_too(tmp_path, steady):
    host = with_jobs(tmp_path / "h", {"new": [[1], [3]]}, experiment="times", emulated=False)
    assert steady.results().on_host("times") is None
    shutil.copytree(host.write(), steady.folder.host_times.path)
    results = steady.results()
    assert results.on_host("times").mean("new", "c", "lock") == 2
    assert {r.on_host("times").mean("new", "c", "lock") for r in redraws(results)} == {1, 3}
