"""Both futex hashes in one boot of Linux 7.3."""

import html

import pytest

from futexlab.experiments import stock_paths
from futexlab.experiments.detfutex import EXPERIMENTS, problems
from futexlab.experiments.detfutex.common import OURS, RIVAL, STOCK
from futexlab.experiments.detfutex.hashes import FACT
from futexlab.experiments.detfutex.problems import HOLD, REQUEUE, WAKE
from futexlab.model.kernels import KernelChoice
from futexlab.model.plan import Plan, Task
from futexlab.model.request import Request
from futexlab.report import write_report
from futexlab.results.normalise import open_run
from futexlab.results.records import Fact
from futexlab.results.view import ExperimentResults
from futexlab.run.measure import measure
from futexlab.run.oneoff import run_plans
from futexlab.targets.qemu import QemuTarget
from tests.catalogue import CATALOGUE

pytestmark = [pytest.mark.board, pytest.mark.exhaustive]


def linux_7_3(**changes):
    board = CATALOGUE.boards["qemu-arm64"].model_copy(update=changes)
    target = QemuTarget(board, CATALOGUE.sources, KernelChoice("7.3"))
    target.why_no_further_kernel = "this test builds none"
    target.prepare()
    return target


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The default profile, since the smoke one has too few waiters to fill a private hash."""
    names = (*(experiment.name for experiment in EXPERIMENTS), "stock-paths")
    done = measure(Request("default", names), linux_7_3(), tmp_path_factory.mktemp("7"), CATALOGUE)
    assert done.manifest.complete, done.manifest.errors
    return open_run(done.folder.path)


@pytest.mark.parametrize("name", [REQUEUE, WAKE, HOLD])
def test_the_kernel_confirms_each_variants_hash(run, name):
    results = ExperimentResults(run, name, CATALOGUE)
    found = {variant: results.facts(variant)[FACT] for variant in (STOCK, RIVAL, OURS)}
    assert found == {STOCK: ["global"], RIVAL: ["private, 16 slots"], OURS: ["global"]}


def test_no_private_futex_is_in_another_processs_bucket(run):
    seen = ExperimentResults(run, REQUEUE, CATALOGUE).counts(RIVAL, "search")
    assert seen["futexes tried"] and not seen["in the other's buckets"]


def test_the_report_says_what_is_solved(run, tmp_path):
    (table,) = problems.tables(ExperimentResults(run, REQUEUE, CATALOGUE))
    expected = [*["solved"] * 2, *["remains"] * 2, "worse", *["remains"] * 4]
    assert [row[1] for row in table.rows] == expected
    page = write_report(run.folder.path, tmp_path, CATALOGUE).read_text()
    assert table.title in html.unescape(page)


def test_stock_paths_stay_on_one_hash(run):
    results = ExperimentResults(run, "stock-paths", CATALOGUE)
    assert results.facts(stock_paths.VARIANT)[FACT] == ["private, 16 slots"]
    metrics = stock_paths.ALONE, stock_paths.BESIDE_DOMAIN
    alone, beside = (stock_paths.cost(results, "wake-nobody", metric) for metric in metrics)
    assert alone == beside > 0


def test_a_hash_that_grows_is_measured_only_at_its_full_size():
    """With slower grace periods, or it would have grown before the last thread has started."""
    script = (
        "echo 15 > /sys/module/rcutree/parameters/jiffies_till_first_fqs && exec fl-wake-scaling "
        "--variant futex --hash private --most 32 --samples 2000 --sweeps 0 --seed 1"
    )
    plan = Plan((Task(("sh", "-c", script), 20),), parallel=True, slow_clock=4)
    result = run_plans(linux_7_3(cpus=8), {"growing": plan})["growing"]
    assert not result.errors, result.output
    facts = {fact.value for fact in result.jobs[0].of_kind(Fact) if fact.name == FACT}
    assert facts == {"private, 32 slots"}
