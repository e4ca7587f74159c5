"""The plans and the analysis of Spliet et al.'s experiments."""

import pytest

from futexlab.experiments.spliet import lock_overhead, published, sched_overhead, table, tasksets
from futexlab.model.experiment import PlanContext
from futexlab.model.findings import Verdict
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders


def context(seed=1, cpus=4, profile="default"):
    return PlanContext(
        profile,
        seed,
        lock_overhead.EXPERIMENT.variants_of(CATALOGUE.variants),
        cpus,
        takes_turns=True,
    )


def task_sets(jobs, variant):
    return [job.args[6:] for job in jobs if job.variant == variant]


def verdicts(findings):
    return {claim.key: claim.verdict for claim in findings.claims}


def run_with(tmp_path, costs, n=100, **settings):
    """``costs`` gives each variant's uncontended lock and unlock."""
    run = SyntheticRun(tmp_path, "lock-overhead", **settings)
    for variant, pair in costs.items():
        for operation, cost in zip(published.OPERATIONS, pair, strict=True):
            run.samples(variant, "uncontended", operation, [cost] * n)
    return run


@pytest.mark.parametrize(("group", "cpus"), [("one-core", [1] * 5), ("three-cores", [1, 2, 3] * 2)])
def test_task_sets_have_the_papers_shape(group, cpus):
    for number in range(50):
        tasks = tasksets.draw(context().rng(str(number)), group, board_cpus=4)
        assert [task.cpu for task in tasks] == cpus
        assert all(600_000 <= task.period <= 800_000 for task in tasks)
        assert all(25_000 <= task.inside <= 45_000 for task in tasks)
        assert all(25_000 <= task.outside <= 65_000 for task in tasks)
        by_period = [task.priority for task in sorted(tasks, key=lambda task: -task.period)]
        assert by_period == list(range(10, 10 + len(tasks)))


def test_a_board_without_a_spare_core_uses_cpu_0():
    assert {task.cpu for task in tasksets.draw(context().rng(""), "three-cores", 3)} == {0, 1, 2}
    assert {task.cpu for task in tasksets.draw(context().rng(""), "one-core", 1)} == {0}


def test_variants_share_task_sets_and_the_seed_changes_them():
    jobs = lock_overhead.plan(context())
    assert task_sets(jobs, "pcp") == task_sets(jobs, "prio-inherit")
    assert task_sets(jobs, "mpcp-du") == task_sets(jobs, "fmlp-orig")
    assert jobs == lock_overhead.plan(context())
    other = task_sets(lock_overhead.plan(context(seed=2)), "pcp")
    assert not set(other) & set(task_sets(jobs, "pcp"))


def test_the_paper_profile_has_300_runs_of_five_seconds():
    jobs = [job for job in lock_overhead.plan(context(profile="paper")) if job.variant == "pcp"]
    assert [job.args[4:6] for job in jobs] == [("--ms", "5000")] * 300


@pytest.mark.parametrize(
    ("variant", "case", "operation", "statistic", "printed"),
    [
        ("pcp-du-pf", "uncontended", "unlock", "avg", -93),
        ("pcp-du-bool", "uncontended", "lock", "avg", -73),
        ("prio-protect", "uncontended", "lock", "max", 764),
        ("mpcp-du", "contended", "unlock", "avg", -38),
        ("fmlp-orig", "contended", "lock", "max", 118),
        ("prio-inherit", "contended", "unlock", "99%", 16),
    ],
)
def test_published_cells_give_the_printed_changes(variant, case, operation, statistic, printed):
    change = table.change(published.overhead, variant, case, operation, statistic)
    assert round(100 * change) == printed


@pytest.mark.parametrize(
    ("costs", "verdict"),
    [
        ((249, 69), Verdict.REPRODUCED),
        ((251, 69), Verdict.NOT_REPRODUCED),
        ((249, 71), Verdict.NOT_REPRODUCED),
    ],
)
def test_a_reduction_must_reach_the_papers_percentage(tmp_path, costs, verdict):
    run = run_with(tmp_path, {"pcp": (1000, 1000), "pcp-du-pf": costs})
    found = verdicts(lock_overhead.analyse(run.results()))
    assert found["average-pcp-du-pf"] == verdict
    assert found["average-mpcp-du"] == Verdict.NOT_DECIDABLE


def test_too_few_samples_decide_nothing(tmp_path):
    run = run_with(tmp_path, {"pcp": (1000, 1000), "pcp-du-pf": (10, 10)}, n=5)
    assert set(verdicts(lock_overhead.analyse(run.results())).values()) == {Verdict.NOT_DECIDABLE}


def test_contention_under_prio_protect_refutes_the_claim(tmp_path):
    run = run_with(tmp_path, {"prio-protect": (10, 10)})
    run.samples("prio-protect", "contended", "lock", [500])
    found = verdicts(lock_overhead.analyse(run.results()))
    assert found["prio-protect-contention"] == Verdict.NOT_REPRODUCED


def test_samples_are_equalised_within_a_group_and_the_lost_maximum_is_shown(tmp_path):
    run = SyntheticRun(tmp_path, "lock-overhead")
    run.samples("pcp", "contended", "lock", [7, 7])
    run.samples("pcp-du-pf", "contended", "lock", [5] * 100_000 + [999])
    run.samples("mpcp-du", "contended", "lock", [3] * 50)
    run.samples("mpcp-du", "contended", "lock", [4_000_000], apart="spans-turn")
    overheads = table.Overheads(run.results())

    rows = {row[0]: [n.value for n in row[3:]] for row in table.before_equalising(overheads).rows}
    assert rows["pcp-du-pf"] == [100_001, 999, 2, 5]
    assert rows["mpcp-du"] == [50, 3, 50, 3]
    assert overheads.get("pcp", "contended", "unlock", "avg") is None


def test_deferred_unlocks_are_also_shown_pooled(tmp_path):
    run = run_with(tmp_path, {"mpcp-new": (400, 400), "mpcp-du": (20, 20)}, n=90)
    for variant in ("mpcp-new", "mpcp-du"):
        run.samples(variant, "deferred", "unlock", [2000] * 10)
    findings = lock_overhead.analyse(run.results())

    pooled = {r[0]: r[-1] for t in findings.tables if t.key == "deferred-unlocks" for r in t.rows}
    assert pooled["mpcp-du"].value == pytest.approx(218)
    assert pooled["mpcp-du"].change == pytest.approx(218 / 560 - 1)
    assert_renders(findings, tmp_path)


@pytest.mark.parametrize(("protect", "verdict"), [(100, "reproduced"), (5000, "not reproduced")])
def test_changes_of_protection_count_against_the_saving(tmp_path, protect, verdict):
    baselines = {published.baseline(variant) for variant in published.DEFERRED_UPDATE}
    costs = dict.fromkeys(baselines, (400, 400)) | dict.fromkeys(published.DEFERRED_UPDATE, (9, 9))
    run = run_with(tmp_path, costs)
    run.experiment = "sched-overhead"
    for variant in costs:
        group = "one-core" if variant.startswith("pcp") else "three-cores"
        run.samples(variant, group, "schedule", [800 if variant in baselines else 900] * 10)
    run.samples("pcp-du-pf", "one-core", "protect", [protect] * 2)

    findings = sched_overhead.analyse(run.results())
    assert verdicts(findings) == {"net-saving": verdict}
    assert_renders(findings, tmp_path)
