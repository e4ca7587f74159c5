"""The fusyn experiments' plans, and their verdicts on made-up samples of either kind."""

import numpy as np
import pytest

from futexlab.experiments.fusyn import EXPERIMENTS, inversion, ownership_change, unlock_modes
from futexlab.model.experiment import PlanContext
from futexlab.model.findings import Verdict
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders

YES, NO, UNKNOWN = Verdict.REPRODUCED, Verdict.NOT_REPRODUCED, Verdict.NOT_DECIDABLE
MS = 1_000_000


def verdicts(findings):
    return {claim.key: claim.verdict for claim in findings.claims}


def row(findings, key, *start):
    (table,) = (table for table in findings.tables if table.key == key)
    (cells,) = (cells for cells in table.rows if tuple(cells[: len(start)]) == start)
    return {
        name: getattr(cell, "value", cell) for name, cell in zip(table.columns, cells, strict=True)
    }


def jobs(experiment, profile="default", takes_turns=True):
    return experiment.plan(
        PlanContext(profile, 1, experiment.variants_of(CATALOGUE.variants), 4, takes_turns)
    )


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.name)
def test_nothing_is_decided_without_samples(tmp_path, experiment):
    run = SyntheticRun(tmp_path, experiment.name).unsupported("fulock-pi", "a stock kernel")
    findings = experiment.analyse(run.results())
    assert set(verdicts(findings).values()) == {UNKNOWN}
    assert "a stock kernel" in findings.claims[0].evidence
    assert_renders(findings, tmp_path)


def test_three_threads_covers_every_mutex():
    covered = [job.variant for job in jobs(inversion.EXPERIMENT) if job.part == "three-threads"]
    assert covered == [n for n, v in CATALOGUE.variants.items() if "cond_only" not in v.traits]


def test_threads_are_spread_only_where_cpus_run_side_by_side():
    assert {job.cpus for job in jobs(unlock_modes.EXPERIMENT)} == {1}
    assert {job.cpus for job in jobs(unlock_modes.EXPERIMENT, takes_turns=False)} == {1, 4}


def add_progress(run, tp_by_phase, repetition=0):
    """Two slices of 1 ms in each phase. TL gets what TP leaves of ten units."""
    gains = [(MS, 10 - tp, tp, 0, 10) for tp in tp_by_phase for _ in range(2)]
    rows = np.insert(np.cumsum(gains, axis=0), 1, np.repeat(range(4), 2), axis=1)
    run.rows("fulock-pi", "progress", "progress", "ns,phase,TL,TP,TB,TF", rows, run=repetition)


@pytest.mark.parametrize(
    ("tp_by_phase", "verdict"),
    [((6, 0, 6, 6), YES), ((6, 6, 6, 6), NO), ((6, 0, 0, 6), NO), ((0, 0, 6, 6), UNKNOWN)],
    ids=["boost comes and goes", "never boosted", "boost stays", "TP never ran"],
)
def test_progress(tmp_path, tp_by_phase, verdict):
    run = SyntheticRun(tmp_path, "inversion")
    for repetition in range(2):
        add_progress(run, tp_by_phase, repetition)
    findings = inversion.analyse(run.results())
    assert verdicts(findings)["progress"] == verdict
    rates = row(findings, "progress-rates", "fulock-pi", "TL holds")
    assert rates["TP"] == pytest.approx(1000 * tp_by_phase[0])


def add_rounds(run, variant, inverted):
    rows = [
        (MS, middle, MS + middle * hit, hit)
        for middle, hit in zip((2 * MS, 4 * MS, 8 * MS, 16 * MS), inverted, strict=True)
    ]
    run.rows(variant, "three-threads", "rounds", "section,middle,blocking,inverted", rows)


def test_three_threads_tells_protocols_from_controls(tmp_path):
    run = SyntheticRun(tmp_path, "inversion")
    add_rounds(run, "glibc-normal", [1, 1, 1, 1])
    add_rounds(run, "fulock", [1, 1, 1, 1])
    add_rounds(run, "fulock-pi", [0, 0, 0, 0])
    add_progress(run, (6, 0, 6, 6))
    findings = inversion.analyse(run.results())
    assert set(verdicts(findings).values()) == {YES}
    assert row(findings, "blocking", "glibc-normal")["growth"] == pytest.approx(1)
    assert row(findings, "blocking", "fulock-pi")["max"] == pytest.approx(1)
    assert_renders(findings, tmp_path)


def test_one_inverted_round_refutes_a_protocol(tmp_path):
    run = SyntheticRun(tmp_path, "inversion")
    add_rounds(run, "glibc-normal", [0, 0, 0, 0])
    add_rounds(run, "fulock-pp", [0, 1, 0, 0])
    findings = inversion.analyse(run.results())
    assert verdicts(findings)["unbounded-without-protocol"] == NO
    assert verdicts(findings)["bounded-with-protocol"] == NO
    assert "fulock-pp was inverted in 1 of 4" in findings.claims[-1].evidence


def handovers(tmp_path, *, crowded=150, tenth=100, pair=50, idle=100, moved=1, **board):
    run = SyntheticRun(tmp_path, "ownership-change", **board)
    for waiters, cost in (dict.fromkeys(range(1, 10), 100) | {10: tenth, 2048: crowded}).items():
        run.samples("fulock-pi", f"waiters-{waiters}", "handover", [cost] * 3)
        run.rows("fulock-pi", f"waiters-{waiters}", "unlocker", "boosted", [waiters == 1])
    for variant, pair_cost, idle_cost in (("fulock-pi", pair, idle), ("prio-inherit", 50, 100)):
        run.samples(variant, "uncontended", "pair", [pair_cost])
        run.samples(variant, "empty", "probe", [2])
        run.samples(variant, "idle", "handover", [idle_cost] * 98 + [idle_cost + 7, 9999])
    for case in ("net-load", "disk-load"):
        run.samples("fulock-pi", case, "handover", [200])
        run.count("fulock-pi", case, "load bytes", moved * MS)
        run.count("fulock-pi", case, "elapsed ns", 500 * MS)
    return ownership_change.analyse(run.results())


def test_ownership_change_at_its_limits(tmp_path):
    findings = handovers(tmp_path, emulated=False)
    assert set(verdicts(findings).values()) == {YES}
    assert row(findings, "pair", "fulock-pi")["p50"] == 48
    assert row(findings, "waiters", "fulock-pi")["unlocker boosted"] == "only with 1"
    assert row(findings, "load", "fulock-pi", "idle")["jitter"] == 7
    assert row(findings, "load", "fulock-pi", "net-load")["load, MB/s"] == 2
    assert_renders(findings, tmp_path)


@pytest.mark.parametrize(
    ("change", "key", "verdict"),
    [
        ({"crowded": 151}, "many-waiters", NO),
        ({"tenth": 120}, "few-waiters", NO),
        ({"pair": 51}, "uncontended-pair", NO),
        ({"idle": 126}, "near-glibc", NO),
        ({"idle": 200, "emulated": False}, "load", NO),
        ({"moved": 0, "emulated": False}, "load", UNKNOWN),
        ({"emulated": True}, "load", UNKNOWN),
    ],
)
def test_ownership_change_beyond_its_limits(tmp_path, change, key, verdict):
    assert verdicts(handovers(tmp_path, **change))[key] == verdict


FAIR = {"shares": [25] * 4, "elapsed": 4 * MS, "overtaken": 3}
FAST = {"shares": [100, 0, 0, 0], "elapsed": MS, "overtaken": 100}


def modes(tmp_path, **changes):
    run = SyntheticRun(tmp_path, "unlock-modes")
    cases = dict.fromkeys(("serialized_fifo", "serialized_other", "auto_fifo"), FAIR)
    cases |= dict.fromkeys(("parallel_fifo", "parallel_other", "auto_other"), FAST)
    for name, how in (cases | changes).items():
        where = ("fulock-pi", name.replace("_", "-"))
        run.rows(*where, "shares", "grants,sleeps", [(share, 1) for share in how["shares"]])
        run.count(*where, "elapsed ns", how["elapsed"])
        run.samples(*where, "overtaken", [0, how["overtaken"]], unit="grants")
        run.samples(*where, "wait", [1000], unit="ns")
    return unlock_modes.analyse(run.results())


def test_unlock_modes_trade_throughput_for_fairness(tmp_path):
    findings = modes(tmp_path)
    assert set(verdicts(findings).values()) == {YES}
    fair, fast = (row(findings, "modes", f"{mode}-fifo") for mode in ("serialized", "parallel"))
    assert (fair["fairness"], fair["grants per ms"]) == (1, 25)
    assert (fast["fairness"], fast["grants per ms"]) == (0.25, 100)
    assert_renders(findings, tmp_path)


@pytest.mark.parametrize(
    ("change", "key"),
    [
        ({"parallel_other": FAIR}, "convoy"),
        ({"serialized_fifo": FAIR | {"overtaken": 4}}, "no-stealing"),
        ({"auto_fifo": FAST}, "automatic"),
        ({"auto_other": FAIR}, "automatic"),
    ],
)
def test_unlock_mode_claims_can_fail(tmp_path, change, key):
    assert verdicts(modes(tmp_path, **change))[key] == NO
