"""The plans and the tables of Spliet et al.'s experiments."""

import pytest

from futexlab.experiments.spliet import lock_overhead, published, sched_overhead, table, tasksets
from futexlab.model.experiment import PlanContext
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


@pytest.mark.parametrize("experiment", [lock_overhead, sched_overhead])
def test_the_paper_profile_has_300_runs_of_five_seconds(experiment):
    jobs = [job for job in experiment.plan(context(profile="paper")) if job.variant == "pcp"]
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


def test_deferred_unlocks_count_as_uncontended_and_are_also_shown_apart(tmp_path):
    run = SyntheticRun(tmp_path, "lock-overhead")
    for variant, cost in {"mpcp-new": 400, "mpcp-du": 20}.items():
        run.samples(variant, "uncontended", "unlock", [cost] * 90)
        run.samples(variant, "deferred", "unlock", [2000] * 10)
    findings = lock_overhead.analyse(run.results())

    rows = {each.key: each.rows[-1] for each in findings.tables}
    pooled, without = rows["table-1-uncontended"][4], rows["deferred-unlocks"][-1]
    assert (pooled.value, pooled.change) == pytest.approx((218, 218 / 560 - 1))
    assert (without.value, without.change) == pytest.approx((20, -0.95))
    assert_renders(findings, tmp_path)


def test_changes_of_protection_count_in_the_average_shift(tmp_path):
    run = SyntheticRun(tmp_path, "sched-overhead")
    run.samples("pcp", "one-core", "schedule", [800] * 5 + [1000] * 5)
    run.samples("pcp-du-pf", "one-core", "schedule", [900] * 5 + [1300] * 5)
    run.samples("pcp-du-pf", "one-core", "protect", [500] * 2)
    findings = sched_overhead.analyse(run.results())

    (row,) = next(each.rows for each in findings.tables if each.key == "shift")
    assert [cell.value for cell in row[1:]] == [300, 100, 100, 300]
    assert_renders(findings, tmp_path)
