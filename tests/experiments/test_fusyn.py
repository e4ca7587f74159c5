"""The fusyn experiments' plans, and their verdicts on the paper's numbers and on the opposite."""

import numpy as np
import pytest

from futexlab.experiments.fusyn import EXPERIMENTS, inversion, ownership_change, unlock_modes
from futexlab.model.experiment import PlanContext
from futexlab.model.findings import Verdict
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders

YES, BETTER, NO = Verdict.REPRODUCED, Verdict.BETTER, Verdict.NOT_REPRODUCED
PASSED, FAILED, UNKNOWN = Verdict.PASSED, Verdict.FAILED, Verdict.NOT_DECIDABLE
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
    run = SyntheticRun(tmp_path, experiment.name, emulated=False)
    run.unsupported("fulock-pi", "a stock kernel")
    findings = experiment.analyse(run.results())
    assert set(verdicts(findings).values()) == {UNKNOWN}
    assert "a stock kernel" in findings.claims[0].evidence
    assert_renders(findings, tmp_path)


def test_three_threads_covers_every_mutex():
    covered = [job.variant for job in jobs(inversion.EXPERIMENT) if job.part == "three-threads"]
    assert covered == [n for n, v in CATALOGUE.variants.items() if "cond_only" not in v.traits]


def test_threads_are_spread_only_where_cpus_run_side_by_side():
    def cpus(**board):
        return {j.cpus for j in jobs(unlock_modes.EXPERIMENT, **board) if "stealing" not in j.part}

    assert cpus() == {1}
    assert cpus(takes_turns=False) == {1, 4}


def add_progress(run, variant, tp_by_phase, tl_by_phase, repetition):
    """Two slices of 1 ms in each phase."""
    phases = zip(tl_by_phase, tp_by_phase, strict=True)
    gains = [(MS, tl, tp, 0, 10) for tl, tp in phases for _ in range(2)]
    rows = np.insert(np.cumsum(gains, axis=0), 1, np.repeat(range(4), 2), axis=1)
    run.rows(variant, "progress", "progress", "ns,phase,TL,TP,TB,TF", rows, run=repetition)


NEVER, ONCE, ALWAYS = (0, 0, 0, 0), (0, 1, 0, 0), (1, 1, 1, 1)


def inversions(tmp_path, *, tp=(6, 0, 6, 6), tl=(4, 10, 4, 0), plain_tp=(6,) * 4, **inverted):
    run = SyntheticRun(tmp_path, "inversion")
    for repetition in range(2):
        add_progress(run, "fulock-pi", tp, tl, repetition)
        add_progress(run, "fulock", plain_tp, (4,) * 4, repetition)
    usual = dict.fromkeys(("glibc_normal", "fulock"), ALWAYS)
    usual |= dict.fromkeys(("fulock_pi", "fulock_pp", "fulock_kco", "pcp"), NEVER)
    for name, hits in (usual | inverted).items():
        lengths = zip((2 * MS, 4 * MS, 8 * MS, 16 * MS), hits, strict=True)
        rows = [(MS, middle, MS + middle * hit, hit) for middle, hit in lengths]
        columns = "section,middle,blocking,inverted"
        run.rows(name.replace("_", "-"), "three-threads", "rounds", columns, rows)
    return inversion.analyse(run.results())


def handovers(
    tmp_path, *, loads=(60, 110, 130), waiters=(), nptl=0.95, slow=2, pair=50, moved=1, **board
):
    """The paper's microseconds, on a counter of 850 MHz. ``nptl`` and ``slow`` scale them."""
    run = SyntheticRun(
        tmp_path, "ownership-change", **{"emulated": False, "unit": "cycles"} | board
    )
    curve = dict.fromkeys(range(1, 11), 18) | {2048: 50, 3000: 50} | dict(waiters)
    cases = dict(zip(ownership_change.LOADS, loads, strict=True))
    cases |= {f"waiters-{n}": us for n, us in curve.items()}
    scales = {"fulock-pi": 1, "fulock": 1, "glibc-normal": nptl, "prio-protect": slow}
    for variant, scale in scales.items():
        for case, us in cases.items():
            cycles = round(850 * us * scale)
            run.samples(variant, case, "handover", [cycles] * 98 + [cycles + 7] * 2)
        for case in ownership_change.IO_LOADS:
            run.count(variant, case, "load bytes", moved * MS)
            run.count(variant, case, "elapsed ns", 500 * MS)
    run.count("fulock-pi", "idle", "counter steps", 850_000)
    run.count("fulock-pi", "idle", "counter ns", MS)
    for n in curve:
        run.rows("fulock-pi", f"waiters-{n}", "unlocker", "boosted", [n == 1])
    for variant, cost in (("fulock-pi", pair), ("prio-inherit", 50)):
        run.samples(variant, "uncontended", "pair", [cost])
        run.samples(variant, "empty", "probe", [2])
    return ownership_change.analyse(run.results())


FAIR = {"shares": [25] * 4, "elapsed": 4 * MS, "overtaken": 3}
FAST = {"shares": [100, 0, 0, 0], "elapsed": MS, "overtaken": 100}


def modes(tmp_path, *, stolen=(0, 60), **changes):
    run = SyntheticRun(tmp_path, "unlock-modes")
    cases = dict.fromkeys(("serialized_fifo", "serialized_other", "auto_fifo"), FAIR)
    cases |= dict.fromkeys(("parallel_fifo", "parallel_other", "auto_other"), FAST)
    for name, how in (cases | changes).items():
        where = ("fulock-pi", name.replace("_", "-"))
        run.rows(*where, "shares", "grants,sleeps", [(share, 1) for share in how["shares"]])
        run.count(*where, "elapsed ns", how["elapsed"])
        run.samples(*where, "overtaken", [0, how["overtaken"]], unit="grants")
        run.samples(*where, "wait", [1000], unit="ns")
    for mode, count in zip(("serialized", "parallel"), stolen, strict=True):
        run.count("fulock-pi", f"stealing-{mode}", "rounds", 1000)
        run.count("fulock-pi", f"stealing-{mode}", "stolen", count)
    return unlock_modes.analyse(run.results())


# What is changed in the run that holds the paper's numbers, and the verdict that this gives.
DEPARTURES = {
    inversions: [
        ("progress", {"tp": (6, 6, 6, 6)}, NO),
        ("progress", {"tp": (6, 0, 0, 6)}, NO),
        ("progress", {"tl": (4, 4, 4, 0)}, NO),
        ("progress", {"tp": (0, 0, 6, 6)}, UNKNOWN),
        ("progress", {"plain_tp": (6, 0, 6, 6)}, UNKNOWN),
        ("bounded-with-protocol", {"fulock_pi": ALWAYS}, NO),
        ("bounded-with-protocol", {"fulock_pp": ONCE}, NO),
        ("bounded-with-protocol", {"fulock": NEVER}, UNKNOWN),
        ("unbounded-without-protocol", {"glibc_normal": NEVER}, FAILED),
        ("bounded-elsewhere", {"pcp": ONCE}, FAILED),
    ],
    handovers: [
        ("sub-millisecond", {"loads": (600, 1100, 1300)}, NO),
        ("sub-millisecond", {"emulated": True}, UNKNOWN),
        ("near-glibc", {"nptl": 1.2}, BETTER),
        ("near-glibc", {"nptl": 0.6}, NO),
        ("near-glibc", {"nptl": 0.79}, UNKNOWN),
        ("near-glibc", {"slow": 1}, UNKNOWN),
        ("load", {"loads": (130, 110, 60)}, BETTER),
        ("load", {"loads": (60, 60, 60)}, BETTER),
        ("load", {"loads": (60, 110, 260)}, NO),
        ("load", {"moved": 0}, UNKNOWN),
        ("load", {"emulated": True}, UNKNOWN),
        ("few-waiters", {"waiters": {n: 17 + n for n in range(1, 11)}}, NO),
        ("few-waiters", {"waiters": {5: 21}}, NO),
        ("few-waiters", {"emulated": True}, YES),
        ("many-waiters", {"waiters": {2048: 19, 3000: 19}}, BETTER),
        ("many-waiters", {"waiters": {2048: 100, 3000: 100}}, NO),
        ("many-waiters", {"waiters": {3000: 65}}, NO),
        ("many-waiters", {"emulated": True}, UNKNOWN),
        ("uncontended-pair", {"pair": 51}, FAILED),
    ],
    modes: [
        ("convoy", {"serialized_fifo": FAST, "parallel_fifo": FAIR}, NO),
        ("convoy", {"parallel_other": FAIR}, NO),
        ("convoy", {"serialized_fifo_spread": FAST, "parallel_fifo_spread": FAST}, NO),
        ("no-stealing", {"stolen": (60, 0)}, NO),
        ("no-stealing", {"stolen": (1, 60)}, NO),
        ("no-stealing", {"stolen": (0, 0)}, UNKNOWN),
        ("automatic", {"auto_fifo": FAST}, FAILED),
        ("automatic", {"auto_other": FAIR}, FAILED),
    ],
}


@pytest.mark.parametrize("analysed", DEPARTURES)
def test_the_papers_numbers_reproduce_every_claim_and_each_can_fail(tmp_path, analysed):
    findings = analysed(tmp_path)
    refuted = {key for key, _, verdict in DEPARTURES[analysed] if verdict in (NO, FAILED)}
    for claim in findings.claims:
        if claim.key in ("macro-benchmarks", "jitter"):
            assert (claim.verdict, claim.values) == (UNKNOWN, [])
            continue
        assert claim.verdict == (PASSED if claim.is_own else YES), claim.key
        assert claim.key in refuted
        for value in (value for value in claim.values if value.published is not None):
            assert value.ours == pytest.approx(value.published, rel=1e-3), value.name
    assert_renders(findings, tmp_path)


@pytest.mark.parametrize(
    ("analysed", "key", "change", "verdict"),
    [(analysed, *each) for analysed, departures in DEPARTURES.items() for each in departures],
)
def test_a_departure_from_the_paper(tmp_path, analysed, key, change, verdict):
    assert verdicts(analysed(tmp_path, **change))[key] == verdict


def test_the_tables_of_inversion(tmp_path):
    findings = inversions(tmp_path)
    assert row(findings, "progress-rates", "fulock-pi", "TL holds")["TP"] == pytest.approx(6000)
    assert row(findings, "blocking", "glibc-normal")["growth"] == pytest.approx(1)
    assert row(findings, "blocking", "fulock-pi")["max"] == pytest.approx(1)


def test_the_tables_of_ownership_change(tmp_path):
    findings = handovers(tmp_path)
    assert row(findings, "pair", "fulock-pi")["p50"] == 48
    assert row(findings, "waiters", "fulock-pi")["unlocker boosted"] == "only with 1"
    assert row(findings, "load", "fulock-pi", "idle")["jitter"] == 7
    assert row(findings, "load", "fulock-pi", "net-load")["load, MB/s"] == 2


def test_the_tables_of_unlock_modes(tmp_path):
    findings = modes(tmp_path)
    fair, fast = (row(findings, "modes", f"{mode}-fifo") for mode in ("serialized", "parallel"))
    assert (fair["fairness"], fair["grants per ms"]) == (1, 25)
    assert (fast["fairness"], fast["grants per ms"]) == (0.25, 100)
    assert row(findings, "stealing", "parallel")["stolen"] == 60


def test_on_the_board_only_a_parallel_unlock_lets_the_lock_be_stolen(smoke_eval):
    results = ExperimentResults(open_run(smoke_eval().path), "unlock-modes", CATALOGUE)
    assert results.count("fulock-pi", "stealing-serialized", "stolen") == 0
    assert results.count("fulock-pi", "stealing-parallel", "stolen") > 0
