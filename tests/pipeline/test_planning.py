import dataclasses

import pytest

from futexlab.errors import FutexlabError
from futexlab.model.experiment import Experiment, Job, Option
from futexlab.model.request import Request
from futexlab.model.variants import Variant
from futexlab.run.planning import plan_repetition, repetition_seed
from futexlab.run.selection import select
from futexlab.targets import open_target
from tests.catalogue import CATALOGUE

VARIANTS = {
    "stock": Variant("stock", "glibc", frozenset({"stock"})),
    "ours": Variant("ours", "pcp", frozenset()),
    "unused": Variant("unused", "pcp", frozenset()),
}


def plan(context):
    return [
        Job(variant, "fl-x", (str(cpus), str(index)), 1, cpus=cpus, part=f"{cpus} cores")
        for variant in context.variants
        for cpus in (1, 3)
        for index in range(5)
    ]


SIZE = Option("size", "How many.", int)
LOCKS = Experiment("locks", "", None, ("stock", "ours"), plan, None, options=(SIZE,), time_shift=3)
EXPERIMENTS = {
    "locks": LOCKS,
    "other": dataclasses.replace(LOCKS, name="other", variants=("ours",)),
}


def planned(target, name="locks", number=0, **keywords):
    request = Request(experiments=(name,), **keywords)
    (selection,) = select(request, EXPERIMENTS, VARIANTS)
    return plan_repetition(selection, number, request, target, VARIANTS)


@pytest.fixture
def small_host():
    target = open_target(CATALOGUE, "host")
    target.has_variants = False
    target.board.cpus = 2
    return target


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"variants": ("our",)}, "unknown variant 'our'. Did you mean 'ours'?"),
        ({"experiments": ("lock",)}, "unknown experiment 'lock'"),
        ({"variants": ("unused",)}, "none of the chosen experiments measures unused"),
        ({"experiments": ("other",), "variants": ("stock",)}, "other measures none"),
        ({"settings": ("locks.size",)}, "is not like EXPERIMENT.NAME=VALUE"),
        ({"settings": ("locks.sise=1",)}, "unknown option 'locks.sise'"),
        ({"settings": ("locks.size=many",)}, "cannot set locks.size=many"),
        ({"experiments": ("other",), "settings": ("locks.size=1",)}, "locks, which will not run"),
    ],
)
def test_a_bad_request_is_refused_by_name(keywords, message):
    with pytest.raises(FutexlabError) as refusal:
        select(Request(**keywords), EXPERIMENTS, VARIANTS)
    assert message in str(refusal.value)


def test_choosing_variants_leaves_out_the_experiments_without_them():
    request = Request(variants=("stock",), settings=("locks.size=7",))
    (selection,) = select(request, EXPERIMENTS, VARIANTS)
    assert (selection.variants, selection.options) == (("stock",), {"size": 7})


def test_checks_come_first_and_gate_every_job():
    tasks = planned(open_target(CATALOGUE, "qemu-arm64")).plan.tasks
    assert [(t.role, t.variant) for t in tasks[:2]] == [("check", "stock"), ("check", "ours")]
    assert [t.gate for t in tasks[2:]] == [t.variant for t in tasks[2:]]
    assert len(tasks) == 22


def test_the_order_of_the_jobs_follows_the_seed():
    def order(**keywords):
        return [
            (t.variant, t.argv)
            for t in planned(open_target(CATALOGUE, "qemu-arm64"), **keywords).plan.tasks
        ]

    assert order(seed=1) == order(seed=1)
    assert order(seed=1) != order(seed=2)
    assert order(seed=1) != order(seed=1, number=1)
    assert sorted(order(seed=1)) == sorted(order(seed=2))


def test_neighbouring_seeds_share_no_repetition():
    assert len({repetition_seed(seed, number) for seed in range(20) for number in range(20)}) == 400


def test_what_a_target_cannot_run_is_listed_with_the_reason(small_host):
    repetition = planned(small_host)
    assert {task.variant for task in repetition.plan.tasks} == {"stock"}
    assert repetition.plan.time_shift == 0
    assert [(u.variant, u.part, u.reason) for u in repetition.unsupported] == [
        ("stock", "3 cores", "needs 3 CPUs, and there are 2"),
        ("ours", None, "needs the futexlab kernel"),
    ]


def test_an_experiment_with_nothing_to_run_is_unsupported_as_a_whole(small_host):
    repetition = planned(small_host, "other")
    assert not repetition.plan.tasks
    assert repetition.unsupported[0].variant is None


@pytest.mark.parametrize("profile", ["smoke", "default", "paper"])
@pytest.mark.parametrize("name", CATALOGUE.experiments)
def test_every_experiment_plans_the_same_jobs_for_the_same_seed(name, profile):
    request, target = Request(profile, (name,)), open_target(CATALOGUE, "qemu-arm64")
    (selection,) = select(request, CATALOGUE.experiments, CATALOGUE.variants)
    first, second = (
        plan_repetition(selection, 0, request, target, CATALOGUE.variants) for _ in range(2)
    )
    assert first.plan.tasks
    assert first == second


def test_a_board_that_cannot_run_its_cpus_side_by_side_refuses_what_needs_that(monkeypatch):
    monkeypatch.setitem(EXPERIMENTS, "locks", dataclasses.replace(LOCKS, side_by_side=True))
    board = open_target(CATALOGUE, "qemu-arm64")
    assert planned(board).plan.side_by_side
    board.emulator_per_plan = False
    refused = planned(board)
    assert not refused.plan.tasks and "share one clock" in refused.unsupported[0].reason
