import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure

from futexlab.experiments import plots
from futexlab.model.distribution import Distribution

samples = st.lists(st.integers(0, 2**32 - 1) | st.integers(0, 5), min_size=1, max_size=200)


@settings(derandomize=True, deadline=None)
@given(samples, samples, st.integers(0, 1000))
def test_merged_quantiles_are_those_of_the_sorted_samples(first, second, thousandths):
    merged = Distribution.of(first) + Distribution.of(second)
    ordered = sorted(first + second)
    rank = max(1, math.ceil(Fraction(thousandths, 1000) * len(ordered)))
    assert merged.quantile(thousandths / 1000) == ordered[rank - 1]
    assert (merged.n, merged.min, merged.max) == (len(ordered), ordered[0], ordered[-1])
    assert merged.mean == pytest.approx(sum(ordered) / len(ordered))


def test_rank_is_not_pushed_up_by_floating_point():
    assert 0.07 * 100 > 7
    assert Distribution.of(range(1, 101)).quantile(0.07) == 7


def test_counting_by_table_agrees_with_sorting():
    values = np.random.default_rng(1).lognormal(8, 3, 50_000).clip(0, 2**32 - 1).astype(np.uint32)
    assert Distribution.of(values) == Distribution(*np.unique(values, return_counts=True))


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint32, np.int64, np.uint64])
@pytest.mark.parametrize("most", [0, 255, 2**18 - 1, 2**18, 2**40])
def test_the_table_s_last_entry_loses_nothing(dtype, most):
    most = min(most, np.iinfo(dtype).max)
    values = np.r_[np.arange(70_000) % (most + 1), most, most].astype(dtype)
    assert Distribution.of(values) == Distribution(*np.unique(values, return_counts=True))


def test_nothing_is_known_of_no_samples():
    empty = Distribution.of([])
    assert (empty.n, empty.min, empty.mean, empty.max) == (0, None, None, None)


def test_loop_totals_have_only_a_mean():
    loops = Distribution.of([1000, 3000], loop=100, divisor=2)
    assert (loops.n, loops.mean) == (200, 10)
    assert (loops.min, loops.quantile(0.5), loops.max) == (None, None, None)


def test_subsample_is_seeded_and_without_replacement():
    whole = Distribution.of(range(1000))
    part = whole.subsample(400, seed=1)
    assert part.n == len(part.values) == 400
    assert part == whole.subsample(400, seed=1) != whole.subsample(400, seed=2)
    assert whole.subsample(5000, seed=1) == whole


def test_subsample_favours_no_value():
    whole = Distribution([1, 2, 3], [1, 3, 6])
    kept = Distribution.merged(whole.subsample(4, seed) for seed in range(1500))
    assert kept.counts / kept.n == pytest.approx([0.1, 0.3, 0.6], abs=0.015)


def test_subsample_of_billions():
    assert Distribution([1, 2], [3 * 10**9, 10**9]).subsample(2 * 10**9, 1).n == 2 * 10**9


@pytest.mark.parametrize("plot", [plots.cdf, plots.tail])
def test_plots_are_thinned_but_keep_both_ends(plot):
    values = np.random.default_rng(1).lognormal(10, 1, 200_000).astype(np.uint32)
    ax = Figure().subplots()
    plot(ax, {"pcp": Distribution.of(values), "absent": None}, "ns", log_x=True)
    (line,) = ax.get_lines()
    assert len(line.get_xdata()) < 500
    assert (line.get_xdata()[0], line.get_xdata()[-1]) == (values.min(), values.max())
    assert line.get_ydata()[-1] == (1 if plot is plots.cdf else 1 / len(values))


def test_curves_in_one_plot_look_different():
    labels = ["pcp", "mpcp-du", *(f"_other {n}" for n in range(10))]
    ax = Figure().subplots()
    plots.cdf(ax, dict.fromkeys(labels, Distribution.of([1, 2])), "ns")
    assert len({(line.get_color(), line.get_linestyle()) for line in ax.get_lines()}) == 12
    assert ax.get_lines()[1].get_color() == plots.colour("mpcp-du")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == labels
