"""cross-cpu: its table, and that only a running holder of fulock-pi-asym is interrupted."""

from futexlab.experiments import cross_cpu
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders


def test_costs_are_set_against_the_fulock_with_two_atomics(tmp_path):
    run = SyntheticRun(tmp_path, "cross-cpu")
    for variant, lock in (("fulock-pi", 100), ("fulock-pi-asym", 150)):
        for metric, cost in (("lock", lock), ("unlock", 100), ("pair", lock + 100)):
            run.samples(variant, "running", metric, [cost, cost, 9000])
    findings = cross_cpu.analyse(run.results())
    plain, asym = findings.tables[0].rows
    assert [cell.change for cell in plain[2:]] == [None] * 3
    assert asym[:2] == ["running", "fulock-pi-asym"]
    assert [(cell.value, cell.change) for cell in asym[2:]] == [(150, 0.5), (100, 0), (250, 0.25)]
    assert_renders(findings, tmp_path)


def test_the_waiter_pays_for_a_running_holder_only(smoke_eval):
    results = ExperimentResults(open_run(smoke_eval().path), "cross-cpu", CATALOGUE)

    def price(case):
        plain, asym = (results.median(variant, case, "lock") for variant in cross_cpu.VARIANTS)
        return asym - plain

    # An interrupt's way in and out alone is several hundred instructions.
    assert price("running") > price("sleeping") + 500
    assert price("sleeping") < 500
