"""The plans and analyses of the inside-out futex experiments."""

import shutil

import pytest

from futexlab.experiments.uprio import (
    EXPERIMENTS,
    building_blocks,
    hash_table,
    monitor_mutex,
    published,
    system_calls,
)
from futexlab.model.experiment import PlanContext
from futexlab.model.findings import Verdict
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders

YES, NO, UNKNOWN = Verdict.REPRODUCED, Verdict.NOT_REPRODUCED, Verdict.NOT_DECIDABLE
BETTER = Verdict.BETTER
BUCKET_COLUMNS = "level,bucket,operations,contended,slept,timed,timed_contended,cost"


def verdicts(findings):
    return {claim.key: claim.verdict for claim in findings.claims}


def row(findings, table, first):
    rows = next(t.rows for t in findings.tables if t.key == table)
    return [cell.value for cell in next(r for r in rows if r[0] == first)[1:]]


def add_loop(run, variant, case, mean):
    run.samples(variant, case, "pair", [mean * 1024], loop=1024)


def add_table(run, figures):
    """For each variant, the cost in a quiet bucket and the sleeps in a busy one."""
    run.experiment = "hash-table"
    for variant, (cost, sleeps) in figures.items():
        rows = [
            (0, 0, 110, 60, sleeps, 100, 50, 100 * 3000),
            (0, 1, 100, 0, 0, 100, 0, 100 * cost),
            (0, 2, 5, 0, 0, 5, 0, 5 * 99999),
        ]
        run.rows(variant, "table", "buckets", BUCKET_COLUMNS, rows)
        run.samples(variant, "no-lock", "operation", [792])
        run.samples(variant, "no-contention", "operation", [cost])
    return run


# Figure 1 has no values in the text. These are its order, with the Cortex-A9's pairs as overheads.
FIGURE_1 = {"futex": (792 + 87, 20), "monitor": (792 + 147, 30), "syscall": (792 + 465, 40)}


def papers_run(folder, core="Cortex-A9", cycles=None, calls=None, table=None, emulated=False):
    """A run that measures what the paper did on one core, but for the changes that are given."""
    run = SyntheticRun(folder, "building-blocks", emulated=emulated)
    means = {key: each[published.CORES.index(core)] for key, each in published.TABLE_2.items()}
    for (case, *variant), mean in (means | (cycles or {})).items():
        run.experiment = "monitor-mutex" if variant else "building-blocks"
        if mean:
            add_loop(run, variant[0] if variant else "monitor", case, mean)
    run.experiment = "monitor-mutex"
    for case in system_calls.CASES:
        counts = published.SYSTEM_CALLS[case.replace("harried", "worst")]
        for variant, count in zip(published.VARIANTS, counts, strict=True):
            rounds = (calls or {}).get((variant, case), [count] * 3)
            run.samples(variant, case, "system-calls", rounds, unit="calls")
    return add_table(run, FIGURE_1 | (table or {}))


def ledger(run):
    stored = open_run(run.write())
    return {
        claim.key: claim
        for each in EXPERIMENTS
        for claim in each.analyse(ExperimentResults(stored, each.name, CATALOGUE)).claims
    }


def judged(run, key):
    (found,) = (
        claim.judged(run.results(module.EXPERIMENT.name))
        for module in (building_blocks, monitor_mutex, hash_table)
        for claim in module.CLAIMS
        if claim.key == key
    )
    return found


def swapped(one, other):
    return {"cycles": {one: published.TABLE_2[other][1], other: published.TABLE_2[one][1]}}


def swapped_mutexes(case, one, other):
    return swapped((case, one), (case, other))


OPPOSITES = {
    "system-call-dominates": swapped(("cas",), ("null-syscall",)),
    "priority-pair": swapped(("prio-pair",), ("spin-pair",)),
    "atomics-dominate": {"cycles": {("cas",): 2, ("barriers",): 2, ("spin-pair",): 6}},
    "futex-below-monitor": swapped_mutexes("uncontended", "futex", "monitor"),
    "monitor-half-of-syscall": swapped_mutexes("uncontended", "monitor", "syscall"),
    "blocking-syscall": swapped_mutexes("same-core", "syscall", "monitor"),
    "blocking-monitor": swapped_mutexes("same-core", "monitor", "futex"),
    "trylock-2": swapped_mutexes("trylock-2", "futex", "monitor"),
    "trylock-4": swapped_mutexes("trylock-4", "monitor", "syscall"),
    "system-calls-best": {"calls": {("monitor", "free-pair"): [2]}},
    "system-calls-monitor": {"calls": {("monitor", "unlock-worst"): [2]}},
    "system-calls-futex": {"calls": {("futex", "wait-worst"): [5]}},
    "low-contention": {"table": {"futex": (792 + 465, 20), "syscall": (792 + 87, 40)}},
    "second-chance": {"table": {"futex": (792 + 87, 40), "syscall": (792 + 465, 20)}},
}


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda e: e.name)
def test_nothing_is_decided_without_samples(experiment, tmp_path):
    run = SyntheticRun(tmp_path, experiment.name, emulated=False)
    for variant in ("futex", "monitor"):
        run.unsupported(variant, "a stock kernel")
    findings = experiment.analyse(run.results())
    assert set(verdicts(findings).values()) == {UNKNOWN}
    assert any("a stock kernel" in claim.evidence for claim in findings.claims)
    assert_renders(findings, tmp_path)


def test_a_stock_kernel_shows_the_blocks_that_it_can(tmp_path):
    run = SyntheticRun(tmp_path, "building-blocks", emulated=False, unit="ns")
    add_loop(run, "futex", "cas", 5)
    add_loop(run, "futex", "null-syscall", 50)
    findings = building_blocks.analyse(run.results())
    assert row(findings, "blocks", "cas") == [5, 0.1]
    assert row(findings, "blocks", "prio-pair") == [None, None]


@pytest.mark.parametrize(
    ("core", "unmeasured"),
    [("Cortex-A8", {"trylock-2", "trylock-4"}), ("Cortex-A9", ()), ("Cortex-A15", {"trylock-4"})],
)
def test_the_papers_own_figures_reproduce_its_claims(core, unmeasured, tmp_path):
    found = {key: claim.verdict for key, claim in ledger(papers_run(tmp_path, core)).items()}
    assert found == {
        **{key: UNKNOWN if key in unmeasured else YES for key in OPPOSITES},
        "monitor-determinism": UNKNOWN,
        "across-processors": UNKNOWN,
        "system-calls-syscall": Verdict.PASSED,
    }


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda e: e.name)
def test_the_papers_figures_render(experiment, tmp_path):
    assert_renders(experiment.analyse(papers_run(tmp_path).results(experiment.name)), tmp_path)


@pytest.mark.parametrize("key", OPPOSITES)
def test_the_opposite_does_not_reproduce_a_claim(key, tmp_path):
    verdict = judged(papers_run(tmp_path, **OPPOSITES[key]), key).verdict
    assert verdict == (BETTER if key == "futex-below-monitor" else NO)


@pytest.mark.parametrize(
    ("key", "changes"),
    [
        ("futex-below-monitor", {"cycles": {("uncontended", "monitor"): 3 * 87}}),
        ("blocking-monitor", {"cycles": {("same-core", "monitor"): 1827}}),
        ("blocking-syscall", {"cycles": {("same-core", "syscall"): 1600}}),
        ("monitor-half-of-syscall", {"cycles": {("uncontended", "syscall"): 4650}}),
        ("low-contention", {"table": {"futex": FIGURE_1["monitor"]}}),
        ("second-chance", {"table": {"futex": (792 + 87, 29)}}),
    ],
)
def test_the_papers_order_is_not_enough(key, changes, tmp_path):
    assert judged(papers_run(tmp_path, **changes), key).verdict == NO


def test_an_emulator_decides_only_long_paths_and_system_calls(tmp_path):
    claims = ledger(papers_run(tmp_path, emulated=True))
    assert {key for key in OPPOSITES if claims[key].verdict != UNKNOWN} == {
        *("blocking-syscall", "blocking-monitor"),
        *("system-calls-best", "system-calls-monitor", "system-calls-futex"),
    }
    assert claims["priority-pair"].values[0].ours == pytest.approx(12 / 38)


def add_fast_paths(run, futex, monitor):
    run.experiment = "fast-path"
    add_loop(run, "futex", "loop", futex)
    add_loop(run, "monitor", "loop", monitor)
    return run


@pytest.mark.parametrize(("monitor", "verdict"), [(11, BETTER), (17, YES), (30, NO)])
def test_the_hosts_times_compare_the_fast_paths_of_an_emulated_run(monitor, verdict, tmp_path):
    run = papers_run(tmp_path / "board", emulated=True)
    host = add_fast_paths(SyntheticRun(tmp_path / "host", emulated=False, unit="ns"), 10, monitor)
    shutil.copytree(host.write(), run.folder.host_times.path)
    claim = judged(run, "futex-below-monitor")
    assert (claim.verdict, claim.values[0].measured_in) == (verdict, "ns on the host")


def test_a_stock_kernel_compares_the_fast_paths_alone(tmp_path):
    run = SyntheticRun(tmp_path, "monitor-mutex", emulated=False, unit="ns")
    add_loop(run, "futex", "uncontended", 50)
    assert judged(add_fast_paths(run, 10, 17), "futex-below-monitor").verdict == YES


@pytest.mark.parametrize(
    ("variant", "case", "rounds", "evidence"),
    [
        ("monitor", "wait-harried", [7] * 3, "worst wait is 7 against the paper's 5"),
        ("futex", "notify-harried", [3] * 3, "worst notify is 3 against the paper's 2"),
        ("monitor", "lock-best", [1, 1, 3], "worst lock is 3 against the paper's 2"),
        ("syscall", "wait-harried", [3, 4, 3], "wait-worst takes 4, not 3"),
    ],
)
def test_every_round_of_every_case_counts_as_a_worst_case(
    variant, case, rounds, evidence, tmp_path
):
    claim = judged(papers_run(tmp_path, calls={(variant, case): rounds}), f"system-calls-{variant}")
    assert claim.verdict == (Verdict.FAILED if variant == "syscall" else NO)
    assert evidence in claim.evidence


def test_buckets_are_banded_by_the_operations_that_were_timed(tmp_path):
    findings = hash_table.analyse(add_table(SyntheticRun(tmp_path), FIGURE_1).results())
    assert row(findings, "bands", "monitor") == [792 + 147, None, None, None, 3000, None]
    assert row(findings, "operations", "monitor")[-1] == pytest.approx(100 * 50 / 60)
    assert "monitor rests on 83%" in findings.figures[-1].note
    assert all("induced" in item.title for item in (*findings.tables, *findings.figures))
    assert_renders(findings, tmp_path)


def test_contention_on_hardware_is_not_called_induced(tmp_path):
    assert "induced" not in hash_table.analyse(papers_run(tmp_path).results()).method


def test_processes_that_disagree_about_the_table_decide_nothing(tmp_path):
    run = papers_run(tmp_path)
    for sleeps in (5, 50) * 3:
        add_table(run.new_job("futex"), {"futex": (792 + 87, sleeps)})
    assert judged(run, "second-chance").verdict == Verdict.INCONCLUSIVE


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
    pools = {v: [job.args[2:] for job in jobs if job.variant == v] for v in ("monitor", "mpcp-du")}
    assert pools["monitor"] == pools["mpcp-du"]
    assert len({settings(job)["--seed"] for job in jobs}) == 8
    paper = {"--buckets": "64", "--threads": "4", "--hold": "1000"}
    assert paper.items() <= settings(jobs[0]).items()


@pytest.mark.parametrize("values", [None, 16, 2**14 + 1, 100_003])
def test_the_jobs_share_out_the_whole_pool(values):
    jobs = table_plan(values=values) if values else table_plan()
    sizes = [int(settings(job)["--values"]) for job in jobs if job.variant == "monitor"]
    assert sum(sizes) == (values or 2**24)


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


def test_the_board_makes_the_papers_system_calls_in_the_papers_cases_only(smoke_eval):
    results = ExperimentResults(open_run(smoke_eval().path), "monitor-mutex", CATALOGUE)
    findings = monitor_mutex.analyse(results)
    counted = {case: tuple(row(findings, "system-calls", case)) for case in system_calls.CASES}
    harried = {"wait-harried": (3, 4, 7), "notify-harried": (3, 3, 4)}
    assert counted == published.SYSTEM_CALLS | harried
    found = [verdicts(findings)[f"system-calls-{variant}"] for variant in published.VARIANTS]
    assert found == [Verdict.PASSED, NO, NO]
    assert verdicts(findings)["system-calls-best"] == YES


def test_the_board_induces_contention_that_only_a_lock_survives(smoke_eval):
    results = ExperimentResults(open_run(smoke_eval().path), "hash-table", CATALOGUE)
    assert results.variants == hash_table.EXPERIMENT.variants_of(CATALOGUE.variants)
    assert results.count("monitor", "no-lock", "wrong buckets") > 0
    shares = [point.contention for point in hash_table.Buckets(results, "monitor").points]
    assert min(shares) < 5
    assert max(shares) > 60
