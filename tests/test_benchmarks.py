"""The benchmarks' own checks. Nothing here is timed."""

from dataclasses import replace

import pytest

from benchmarks import importing, kernel, locks, pipeline, times
from benchmarks.__main__ import table
from benchmarks.figure import Figure
from benchmarks.paper_run import KEYS, write_run
from benchmarks.verbose_log import write_logs
from futexlab.results.normalise import normalise, open_run
from futexlab.results.view import ExperimentResults
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    run = write_run(tmp_path_factory.mktemp("results"), sets=2)
    normalise(run.path)
    return run


def test_a_miss_is_printed_as_one():
    lines = table([Figure("a", 0.8, 0.75), Figure("b", 60, 50, "times", at_least=True)])
    assert [line.split() for line in lines.splitlines()[1:]] == [
        ["a", "0.8", "at", "most", "0.75", "MISSED"],
        ["b", "60", "at", "least", "50", "times", "met"],
    ]


def test_a_time_is_a_share_of_its_baseline_and_a_missing_peer_meets_nothing(tmp_path):
    run = SyntheticRun(tmp_path, "fast-path", unit="ns", emulated=False)
    run.samples("fulock-pi", "loop-preload", "pair", [900, 900], loop=100)
    run.samples("prio-inherit", "loop-shared", "pair", [1000, 1000], loop=100)
    run.samples("prio-inherit", "loop-preload", "pair", [2000, 2000], loop=100)
    results = run.unsupported("musl", "no mirror").results()
    slow = times.share(results, "fulock-pi", "loop-preload", 0.8, "prio-inherit")
    assert slow.value == pytest.approx(0.9) and not slow.met
    unknown = times.share(results, "fulock-pi", "loop-preload", 1, "musl")
    assert not unknown.met and "NOT MEASURED  musl is unsupported here: no m" in table([unknown])


def test_the_library_and_the_hand_overs_are_judged_for_each_variant(tmp_path):
    run = SyntheticRun(tmp_path, "fast-path")
    for variant, shared, contended in (("fulock-pi", 35, 700), ("fulock-pi-asym", 36, 701)):
        run.manifest.traits[variant] = ["fast_path"]
        run.samples(variant, "uncontended", "pair", [20])
        run.samples(variant, "uncontended-shared", "pair", [shared])
        run.samples(variant, "contended", "pair", [contended])
    results = run.samples("prio-inherit", "contended", "pair", [1000]).results()
    for judge in (locks.added_by_library, kernel.hand_overs):
        assert [figure.met for figure in judge(results)] == [True, False]


def test_the_quantiles_are_exact_and_others_would_be_noticed(run):
    assert pipeline.wrong_quantiles(run) == (96, 0)
    assert pipeline.wrong_quantiles(replace(run, sets=1))[1] > 20


def test_plots_keep_the_maxima_and_a_lost_one_would_be_noticed(run):
    raised = run.maxima | {KEYS[0]: run.maxima[KEYS[0]] + 1}
    # Each series is in a distribution and in a tail.
    assert pipeline.curves_without_maximum(replace(run, maxima=raised)) == (2 * len(KEYS), 2)


def test_the_log_is_read_exactly_and_a_lost_sample_would_be_noticed(tmp_path):
    logs = tmp_path / "log", tmp_path / "log.gz"
    latencies = write_logs(*logs, rows=100_000)
    assert logs[0].read_text()[270:288] == f"{1:8}:{0:8}:"
    for log in logs:
        importing.read_log(log)
        assert importing.wrong_figures(log, latencies) == 0
        assert importing.wrong_figures(log, latencies.subsample(99_999, 1)) > 0


def test_the_instruction_counts_meet_their_targets(smoke_eval):
    results = ExperimentResults(open_run(smoke_eval().path), "fast-path", CATALOGUE)
    figures = list(locks.inline_pairs(results))
    assert len(figures) == 9
    assert all(figure.met for figure in figures), table(figures)
