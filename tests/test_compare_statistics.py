import numpy as np
import pytest
from scipy import stats

from benchmarks.compare_method import SPIKE_SHARE, Simulator
from futexlab.comparison.statistics import Rule, judge
from futexlab.model.distribution import Distribution
from futexlab.model.series import Observed
from futexlab.readers.rt_tests import from_histogram

RULE = Rule(risk=0.05, tolerance=0.03)
WOBBLE = np.array([0.99, 1.0, 1.01, 0.995, 1.005])


def constant(values):
    """One repetition for each value."""
    return [Observed.exactly(Distribution([value], [1000])) for value in values]


def test_the_interval_is_welchs_on_logarithms():
    base, new = [100, 103, 98, 101], [120, 111, 131, 125, 118, 109]
    expected = stats.ttest_ind(np.log(new), np.log(base), equal_var=False).confidence_interval(0.99)
    found = judge(constant(base), constant(new), 0.5, Rule(risk=0.01, tolerance=0.03))
    assert found.interval == pytest.approx(np.expm1(expected))
    assert found.change == pytest.approx(stats.gmean(new) / stats.gmean(base) - 1)


@pytest.mark.parametrize(
    ("factor", "rule", "verdict"),
    [
        (1.0, RULE, "same"),
        (1.015, RULE, "same"),
        (1.028, RULE, "inconclusive"),
        (1.1, RULE, "worse"),
        (0.9, RULE, "better"),
        (1.1, Rule(0.05, tolerance=0.2), "same"),
        (1.1, Rule(0.05, 0.03, more_is_better=True), "better"),
        (0.9, Rule(0.05, 0.03, more_is_better=True), "worse"),
    ],
)
def test_verdicts(factor, rule, verdict):
    assert judge(constant(WOBBLE), constant(WOBBLE * factor), 0.5, rule).verdict == verdict


def test_noise_is_not_sameness():
    noisy = constant([80, 100, 125])
    assert judge(noisy, noisy, 0.5, RULE).verdict == "inconclusive"


def test_one_repetition_has_a_change_but_no_verdict():
    found = judge(constant([100]), constant([900, 900]), 0.5, RULE)
    assert (found.change, found.interval, found.verdict) == (8, None, "inconclusive")


@pytest.mark.parametrize(
    ("base", "new", "verdict"),
    [(40, 40, "same"), (40, 44, "worse"), (0, 0, "same"), (0, 5, "worse"), (-10, -20, "better")],
)
def test_figures_that_never_vary(base, new, verdict):
    assert judge(constant([base] * 3), constant([new] * 3), 0.5, RULE).verdict == verdict


def test_one_step_of_a_coarse_tool_decides_nothing():
    coarse = Rule(0.05, 0.03, resolution=1)
    verdicts = [judge(constant([3] * 5), constant([v] * 5), 0.5, coarse).verdict for v in (3, 4, 5)]
    assert verdicts == ["inconclusive", "inconclusive", "worse"]


@pytest.mark.parametrize(("repetitions", "verdict"), [(2, "inconclusive"), (8, "worse")])
def test_a_rare_event_must_recur_before_it_is_a_regression(repetitions, verdict):
    struck = [Observed.exactly(Distribution([900, 1200], [999, 1]))] * repetitions
    assert judge(constant([900] * repetitions), struck, 1, RULE).verdict == verdict


def test_a_longer_run_is_not_worse_for_its_higher_maximum():
    rng = np.random.default_rng(1)

    def runs(n, factor=1):
        samples = factor * rng.lognormal(0, 0.5, (10, n))
        return [Observed.exactly(Distribution.of(row)) for row in samples]

    found = judge(runs(200), runs(50_000), 1, RULE)
    assert found.change > 0.5
    assert (found.verdict, found.reason) == ("inconclusive", "the sample sizes differ")
    assert judge(runs(200), runs(50_000, factor=3), 1, RULE).verdict == "worse"


def test_overflows_decide_only_what_their_bounds_prove():
    overflowing = [from_histogram({10: 900}, 100, 400, 10, None, 3000)] * 5
    found = judge(constant(WOBBLE * 20), overflowing, 0.99, RULE)
    assert (found.new, found.change, found.verdict) == (None, None, "worse")
    assert judge(overflowing, overflowing, 0.99, RULE).verdict == "inconclusive"
    assert judge(overflowing, constant(WOBBLE * 500), 0.99, RULE).verdict == "inconclusive"


@pytest.mark.parametrize("spikes", [0, SPIKE_SHARE])
def test_the_simulations_shortcut_matches_drawing_every_sample(spikes):
    short, full = (
        Simulator(np.random.default_rng(1), 300, every).series(spikes=spikes).runs.values()
        for every in (False, True)
    )
    for q in (0.5, 0.99, 0.999, 1):
        quantiles = ([run.quantile(q) for run in runs] for runs in (short, full))
        assert stats.ks_2samp(*quantiles).pvalue > 0.001


def test_a_short_simulation():
    simulator = Simulator(np.random.default_rng(2))
    alarms, slowdowns, spikes = np.mean([simulator.report() for _ in range(40)], axis=0)
    # Loose bounds for so few reports. The benchmark measures the rates themselves.
    assert alarms <= 0.125 and slowdowns >= 0.9 and spikes >= 0.9


def test_room_above_a_regression_does_not_excuse_it():
    near_a_cliff = [Observed.exactly(Distribution([480, 3000], [991, 9]))] * 3
    assert judge(constant([22] * 3), near_a_cliff, 0.99, Rule(0.001, 0.03)).verdict == "worse"
