import pytest

from futexlab.errors import FutexlabError
from futexlab.experiments.rt_tests import LOADS, SAMPLING, SUMMARISING, TOOLS, analyse
from futexlab.model.request import Request
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from futexlab.run.planning import plan_repetition
from futexlab.run.selection import select
from futexlab.targets import open_target
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders


def planned(target, **keywords):
    request = Request(experiments=("rt-tests",), **keywords)
    (selection,) = select(request, CATALOGUE.experiments, {})
    return plan_repetition(selection, 0, request, target, {}).plan


def figures(row):
    return [cell.value for cell in row[2:]]


def test_a_tool_without_samples_gets_no_quantiles(tmp_path):
    run = SyntheticRun(tmp_path, "rt-tests", unit="us")
    for number, triple in enumerate([(3, 4, 9), (2, 6, 7)]):
        for kind, value in zip(("min", "mean", "max"), triple, strict=True):
            run.samples("idle", "pmqtest", f"{kind}-latency", [value], run=number)
        run.count("idle", "pmqtest", "cycles", 100, run=number)
    findings = analyse(run.results())
    assert [figures(row) for row in findings.tables[0].rows] == [[200, 2, 5, None, None, None, 9]]
    assert_renders(findings, tmp_path)


def test_samples_give_quantiles(tmp_path):
    run = SyntheticRun(tmp_path, "rt-tests", unit="us")
    findings = analyse(run.samples("hackbench", "cyclictest", "latency", range(1, 1001)).results())
    assert figures(findings.tables[0].rows[0]) == [1000, 1, 500.5, 500, 990, 999, 1000]
    assert_renders(findings, tmp_path)


def test_an_image_with_its_own_rt_tests_needs_no_layer():
    target = open_target(CATALOGUE, "qemu-arm64")
    assert planned(target).layers
    target.takes_layers = False
    assert (len(planned(target).tasks), planned(target).layers) == (len(LOADS) * len(TOOLS), ())


@pytest.mark.parametrize("text", ["0", "-1", "many", "99999999999"])
def test_bad_loops_are_refused(text):
    with pytest.raises(FutexlabError, match="whole number from 1"):
        planned(open_target(CATALOGUE, "qemu-arm64"), settings=(f"rt-tests.loops={text}",))


@pytest.mark.parametrize("load", LOADS)
def test_every_tool_runs_on_the_board(smoke_eval, load):
    results = ExperimentResults(open_run(smoke_eval().path), "rt-tests", CATALOGUE)
    for tool in SAMPLING:
        samples = results.distribution(load, tool, "latency")
        assert samples.n + results.count(load, tool, "lost") == 50
        assert 0 < samples.min < samples.max < 1000
    for tool in SUMMARISING:
        least, mean, most = (
            results.distribution(load, tool, f"{kind}-latency").max
            for kind in ("min", "mean", "max")
        )
        assert 0 < least <= mean <= most
    assert results.count(load, "pi_stress", "inversions") >= 50
    for tool in TOOLS:
        switches = results.count(load, tool, "context switches of hackbench")
        assert switches is None if load == "idle" else switches > 20
