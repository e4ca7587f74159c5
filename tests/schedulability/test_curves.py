"""The experiment ``schedulability``, on overheads that are made up."""

import pytest

from futexlab.experiments.schedulability import curves, overheads
from futexlab.model.findings import Verdict
from futexlab.rta.locking.model import Costs
from tests.synthetic import SyntheticRun, assert_renders

SCENES = {"free": "holder", "preempted": "holder", "chain": "holder"}
SCENES |= {"contended": "waiter", "crowd": "waiter"}


def record(run, variant, *, free, contended, tick=5_000, handover=True):
    for scene, part in SCENES.items():
        case, call = f"costs: {scene}, {part}", free if scene == "free" else contended
        times = {"lock": call, "unlock": call, "sleep": 3_000, "start": 1_000, "stolen": 2_000}
        for metric, ns in (times | {"handover": 4_000 * handover}).items():
            if ns:
                run.samples(variant, case, metric, [1, ns], unit="ns")
    run.samples(variant, "costs: tick", "stolen", [tick], unit="ns")
    run.samples(variant, "costs: tick", "period", [4_000_000], unit="ns")


def findings(tmp_path, contended):
    run = SyntheticRun(tmp_path, "schedulability", profile="default")
    record(run, "pcp", free=30_000, contended=30_000)
    record(run, "pcp-du-bool", free=50, contended=contended)
    return curves.analyse(run.results())


def test_the_costs_are_the_maxima_and_all_variants_share_the_tick(tmp_path):
    run = SyntheticRun(tmp_path, "schedulability")
    record(run, "pcp", free=100, contended=7_000)
    record(run, "pcp-du-pf", free=100, contended=200, tick=9_000)
    costs = overheads.measured(run.results())
    assert costs["pcp"] == Costs(5_000, 7_000, 7_000, 7_000, 4_000, 9_000, 4_000_000)


@pytest.mark.parametrize(
    ("contended", "answer"),
    [
        (100, "More sets are schedulable under pcp-du-bool"),
        (30_000, "No fast path was shown"),
        (90_000, "Fewer sets are schedulable under pcp-du-bool"),
    ],
)
def test_only_the_slow_path_decides_what_a_fast_path_buys(tmp_path, contended, answer):
    found = findings(tmp_path, contended)
    table = found.tables[0]
    assert answer in table.note
    assert table.rows[0][4].value > 5
    assert_renders(found, tmp_path)


def test_a_scene_without_contention_gives_no_costs_and_fails_the_check(tmp_path):
    run = SyntheticRun(tmp_path, "schedulability")
    record(run, "pcp", free=100, contended=100, handover=False)
    found = curves.analyse(run.results())
    assert found.claims[0].verdict == Verdict.FAILED and not found.figures
