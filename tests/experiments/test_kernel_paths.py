"""stock-paths and lazy-decision, and the figures that the benchmark makes of them."""

import pytest

from benchmarks import kernel
from futexlab.errors import FutexlabError
from futexlab.experiments import lazy_decision, stock_paths
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders


def stock_run(folder, cost, cases=stock_paths.CASES):
    folder.mkdir()
    run = SyntheticRun(folder, "stock-paths")
    run.samples("linux", "empty", "probe", [2] * 3)
    for case in cases:
        run.samples("linux", case, "alone", [cost + 2, cost + 2, 9000])
    return run.results()


@pytest.mark.parametrize(("cost", "percent", "met"), [(403, 0.75, True), (405, 1.25, False)])
def test_stock_costs_are_medians_without_the_probe(tmp_path, cost, percent, met):
    patched, unpatched = stock_run(tmp_path / "a", cost), stock_run(tmp_path / "b", 400)
    figures = list(kernel.stock_costs(patched, unpatched))
    assert [f.value for f in figures] == pytest.approx([percent] * len(stock_paths.CASES))
    assert {f.met for f in figures} == {met}
    assert_renders(stock_paths.analyse(patched), tmp_path)


def test_a_missing_case_is_an_error_and_no_figure(tmp_path):
    patched, unpatched = stock_run(tmp_path / "a", 400), stock_run(tmp_path / "b", 400, ["yield"])
    with pytest.raises(FutexlabError):
        list(kernel.stock_costs(patched, unpatched))


def test_the_dearest_single_decision_is_reported(tmp_path):
    run = SyntheticRun(tmp_path, "lazy-decision")
    for variant in CATALOGUE.experiments["lazy-decision"].variants_of(CATALOGUE.variants):
        costs = {"stock": 700, "unchanged": 760, "entered": 800}
        for case, cost in (costs | {"left": 1100 if variant == "mpcp-du" else 800}).items():
            run.samples(variant, case, "yield", [cost] * 3)
    results = run.results()
    quiet, busy = kernel.single_decisions(results)
    assert (quiet.value, quiet.met, busy.value, busy.met) == (60, True, 400, False)
    assert "mpcp-du" in busy.detail
    assert_renders(lazy_decision.analyse(results), tmp_path)


def test_stock_paths_are_timed_with_the_hooks_off_and_on(smoke_eval):
    results = ExperimentResults(open_run(smoke_eval().path), "stock-paths", CATALOGUE)
    assert all(stock_paths.cost(results, case) > 0 for case in stock_paths.CASES)
    assert stock_paths.cost(results, "yield") < stock_paths.cost(results, "yield", "beside-domain")


def test_only_a_boost_makes_a_decision_dearer(smoke_eval):
    results = ExperimentResults(open_run(smoke_eval().path), "lazy-decision", CATALOGUE)

    def added(variant):
        return [lazy_decision.added(results, variant, case) for case in ("unchanged", "entered")]

    assert 0 < added("mpcp-du")[0] < added("mpcp-du")[1]
    assert 0 < added("monitor")[0] == added("monitor")[1]
    # Otherwise an earlier job's domain was still there when one of them timed the stock call.
    stock = {results.distribution(v, "stock", "yield").quantile(0.5) for v in results.variants}
    assert len(stock) == 1
