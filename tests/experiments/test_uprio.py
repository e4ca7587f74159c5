"""The plans and analyses of the inside-out futex experiments."""

import pytest

from futexlab.experiments.uprio import (
    EXPERIMENTS,
    building_blocks,
    hash_table,
    monitor_mutex,
    published,
)
from futexlab.model.experiment import PlanContext
from futexlab.model.findings import Verdict
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders

YES, NO, UNKNOWN = Verdict.REPRODUCED, Verdict.NOT_REPRODUCED, Verdict.NOT_DECIDABLE
BUCKET_COLUMNS = "level,bucket,operations,contended,slept,timed,timed_contended,cost"


def verdicts(findings):
    return {claim.key: claim.verdict for claim in findings.claims}


def row(findings, table, first):
    rows = next(t.rows for t in findings.tables if t.key == table)
    return [cell.value for cell in next(r for r in rows if r[0] == first)[1:]]


def add_loop(run, variant, case, mean):
    run.samples(variant, case, "pair", [mean * 1024], loop=1024)


def cortex_a9_run(folder, changes=None, **board):
    """A run that measures what the paper did on its Cortex-A9, but for ``changes``."""
    run = SyntheticRun(folder, "monitor-mutex", **board)
    means = {key: cycles[1] for key, cycles in published.MUTEXES.items()} | (changes or {})
    for (case, variant), mean in means.items():
        add_loop(run, variant, case, mean)
    for case, counts in published.SYSTEM_CALLS.items():
        for variant, calls in zip(published.VARIANTS, counts, strict=True):
            run.samples(variant, case, "system-calls", [calls] * 3, unit="calls")
    return run


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda e: e.name)
def test_nothing_is_decided_without_samples(experiment, tmp_path):
    run = SyntheticRun(tmp_path, experiment.name).unsupported("monitor", "a stock kernel")
    findings = experiment.analyse(run.results())
    assert set(verdicts(findings).values()) == {UNKNOWN}
    assert any("a stock kernel" in claim.evidence for claim in findings.claims)
    assert_renders(findings, tmp_path)


@pytest.mark.parametrize(("prio_pair", "verdict"), [(12, YES), (13, NO)])
def test_a_priority_pair_may_cost_twelve_percent(prio_pair, verdict, tmp_path):
    run = SyntheticRun(tmp_path, "building-blocks")
    for case, mean in (("prio-pair", prio_pair), ("spin-pair", 38), ("null-syscall", 100)):
        add_loop(run, "monitor", case, mean)
    found = verdicts(building_blocks.analyse(run.results()))
    assert found == {"priority-pair": verdict, "atomics-dominate": UNKNOWN}


def test_a_stock_kernel_shows_the_blocks_that_it_can(tmp_path):
    run = SyntheticRun(tmp_path, "building-blocks", emulated=False, unit="ns")
    add_loop(run, "futex", "cas", 5)
    add_loop(run, "futex", "null-syscall", 50)
    findings = building_blocks.analyse(run.results())
    assert row(findings, "blocks", "cas") == [5, 0.1]
    assert row(findings, "blocks", "prio-pair") == [None, None]


def test_the_papers_own_figures_reproduce_its_claims(tmp_path):
    findings = monitor_mutex.analyse(cortex_a9_run(tmp_path, emulated=False).results())
    assert set(verdicts(findings).values()) == {YES}
    assert_renders(findings, tmp_path)


def test_trylock_is_not_decided_on_an_emulator(tmp_path):
    found = verdicts(monitor_mutex.analyse(cortex_a9_run(tmp_path).results()))
    assert {key for key in found if found[key] == UNKNOWN} == {"trylock-2", "trylock-4"}


@pytest.mark.parametrize(
    ("series", "mean", "refuted"),
    [
        (("uncontended", "futex"), 147, "futex-below-monitor"),
        (("uncontended", "monitor"), 233, "monitor-half-of-syscall"),
        (("same-core", "syscall"), 1700, "blocking-syscall"),
        (("same-core", "futex"), 1600, "blocking-monitor"),
        (("trylock-4", "monitor"), 3200, "trylock-4"),
    ],
)
def test_one_wrong_timing_refutes_one_claim(series, mean, refuted, tmp_path):
    run = cortex_a9_run(tmp_path, {series: mean}, emulated=False)
    found = verdicts(monitor_mutex.analyse(run.results()))
    assert [key for key in found if found[key] != YES] == [refuted]
    assert found[refuted] == NO


def test_an_extra_system_call_is_named(tmp_path):
    run = cortex_a9_run(tmp_path)
    run.samples("monitor", "lock-worst", "system-calls", [3] * 4, unit="calls")
    claims = {claim.key: claim for claim in monitor_mutex.analyse(run.results()).claims}
    assert claims["system-calls-monitor"].verdict == NO
    assert "lock-worst takes 3, not 2" in claims["system-calls-monitor"].evidence


def table_run(folder, quiet_costs, **board):
    """Each variant has a quiet bucket, a busy one, and one with too few operations."""
    run = SyntheticRun(folder, "hash-table", **board)
    for rank, (variant, cost) in enumerate(quiet_costs.items()):
        rows = [
            (0, 0, 110, 60, 40 + rank, 100, 50, 100 * 3000),
            (0, 1, 100, 0, 0, 100, 0, 100 * cost),
            (0, 2, 5, 0, 0, 5, 0, 5 * 99999),
        ]
        run.rows(variant, "table", "buckets", BUCKET_COLUMNS, rows)
        run.samples(variant, "no-lock", "operation", [1000])
        run.samples(variant, "no-contention", "operation", [cost])
    return run


def test_buckets_are_banded_by_the_operations_that_were_timed(tmp_path):
    run = table_run(tmp_path, {"futex": 1100, "monitor": 1200, "syscall": 1900})
    findings = hash_table.analyse(run.results())
    assert row(findings, "bands", "monitor") == [1200, None, None, None, 3000, None]
    assert row(findings, "operations", "monitor")[-1] == pytest.approx(100 * 50 / 60)
    assert verdicts(findings) == {"low-contention": YES, "second-chance": UNKNOWN}
    assert "monitor rests on 83%" in findings.figures[-1].note
    assert all("induced" in item.title for item in (*findings.tables, *findings.figures))
    assert_renders(findings, tmp_path)


def test_hardware_decides_both_claims_about_the_table(tmp_path):
    run = table_run(tmp_path, {"futex": 1300, "monitor": 1200, "syscall": 1900}, emulated=False)
    findings = hash_table.analyse(run.results())
    assert verdicts(findings) == {"low-contention": NO, "second-chance": YES}
    assert "induced" not in findings.method


def table_plan(profile="paper", cpus=4, **options):
    context = PlanContext(
        profile, 1, hash_table.EXPERIMENT.variants_of(CATALOGUE.variants), cpus, True, options
    )
    return hash_table.plan(context)


def settings(job):
    return dict(zip(job.args[::2], job.args[1::2], strict=True))


def test_every_variant_that_spans_cpus_gets_the_papers_pool():
    jobs = table_plan()
    assert {"glibc-normal", "mpcp-du", "monitor"} <= {job.variant for job in jobs}
    assert "pcp" not in {job.variant for job in jobs}
    assert len({job.args[2:] for job in jobs}) == 1
    paper = {"--values": str(2**24), "--buckets": "64", "--threads": "4", "--hold": "1000"}
    assert paper.items() <= settings(jobs[0]).items()


def test_options_and_small_boards_change_the_plan():
    assert table_plan(cpus=2)[0].cpus == 2
    job = table_plan(cpus=2, threads=3, distribution="uniform")[0]
    assert (job.cpus, settings(job)["--distribution"]) == (3, "uniform")


@pytest.mark.parametrize(
    ("name", "text"),
    [("buckets", "0"), ("threads", "65"), ("hold", "-1"), ("hold", "1.5"), ("distribution", "x")],
)
def test_bad_options_say_what_is_allowed(name, text):
    option = next(option for option in hash_table.OPTIONS if option.name == name)
    with pytest.raises(ValueError, match="it takes"):
        option.parse(text)


def test_the_board_makes_the_papers_system_calls(smoke_eval):
    results = ExperimentResults(open_run(smoke_eval().path), "monitor-mutex", CATALOGUE)
    found = verdicts(monitor_mutex.analyse(results))
    assert [found[f"system-calls-{name}"] for name in ("syscall", "futex", "monitor")] == [YES] * 3


def test_the_board_induces_contention_that_only_a_lock_survives(smoke_eval):
    results = ExperimentResults(open_run(smoke_eval().path), "hash-table", CATALOGUE)
    assert results.variants == hash_table.EXPERIMENT.variants_of(CATALOGUE.variants)
    assert results.count("monitor", "no-lock", "wrong buckets") > 0
    shares = [point.contention for point in hash_table.Buckets(results, "monitor").points]
    assert min(shares) < 5
    assert max(shares) > 60
