"""The verdicts on Linux's private futex hash, and the hash that each job is really on."""

import re

import numpy as np
import pytest

from futexlab.experiments.detfutex import EXPERIMENTS, problems
from futexlab.experiments.detfutex.common import OURS, RIVAL, SIZES, STOCK
from futexlab.experiments.detfutex.hashes import FACT
from futexlab.experiments.detfutex.problems import HOLD, REQUEUE, WAKE
from futexlab.experiments.detfutex.requeue_curves import BUCKETS, SHARED_C, SHARED_D, A, B, C, D
from futexlab.model.experiment import PlanContext
from futexlab.report import write_report
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders

SOLVED, REMAINS, WORSE = "solved", "remains", "worse"
PRIVATE = "private, 16 slots"
ANALYSES = {experiment.name: experiment.analyse for experiment in EXPERIMENTS}
KEYS = (
    "waiters",
    "call",
    "shared",
    "own",
    "distinct",
    "wake-all",
    "requeue-all",
    "memory",
    "boost",
)
WITH_A_CONTROL = KEYS[:-2]

INDEX = np.arange(1, 257)
CROSSED, APART = (7, 3, 3, 7), (7, 3, 9, 1)
COLLIDING = {A: (7, 7, 7, 7), B: (7, 7, 3, 3), C: CROSSED, D: APART}
COLLIDING |= {SHARED_C: CROSSED, SHARED_D: APART}


def add_requeues(run, variant, has, buckets, overlapped):
    flat = np.full(len(INDEX), 1000)
    own = flat + 20 * INDEX * has("own")
    after = {A: own + 9000 * has("waiters"), B: own}
    waits = {C: has("call"), SHARED_C: has("shared")}
    for case, found in buckets.items():
        costs = {"requeue": after.get(case, flat)}
        costs["overlap"] = costs["requeue"] + 60_000 * waits.get(case, 0)
        for metric, cost in costs.items():
            run.samples(variant, case, metric, cost)
            run.rows(variant, case, metric, "index,cost", np.c_[INDEX, cost])
        run.rows(variant, case, "buckets", BUCKETS, [found])
        run.count(variant, case, "tried", 256).count(variant, case, "overlapped", overlapped)


def add_wakes(run, variant, has, *_):
    for size in SIZES:
        run.samples(variant, f"distinct-{size}", "wake", [1000 + size * has("distinct")])


def add_holds(run, variant, has, *_):
    for size in SIZES:
        for kind in ("wake-all", "requeue-all"):
            hold = 100 + 100 * size * has(kind) + 20 * np.log2(size)
            run.samples(variant, f"{kind}-{size}", "hold", [hold])


def make_run(tmp_path, on_global=KEYS, on_private=(), *, buckets=(), overlapped=256, **board):
    """Each hash has the problems that are named. A dict gives their strengths."""
    run = SyntheticRun(tmp_path, REQUEUE, **board)
    for run.experiment, add in {REQUEUE: add_requeues, WAKE: add_wakes, HOLD: add_holds}.items():
        for variant, keys, fact in ((STOCK, on_global, "global"), (RIVAL, on_private, PRIVATE)):
            if keys is not None:
                strengths = keys if isinstance(keys, dict) else dict.fromkeys(keys, 1)
                has = (dict.fromkeys(KEYS, 0) | strengths).get
                apart = {A: COLLIDING[B], C: APART} | dict(buckets) if variant == RIVAL else {}
                add(run, variant, has, COLLIDING | apart, overlapped)
                run.manifest.job_setup[f"{run.experiment}/{variant}"] = {FACT: [fact]}
    run.experiment = "isolation"
    run.manifest.job_setup[f"isolation/{STOCK}"] = {FACT: [PRIVATE]}
    for case, counts in {
        "own-thread": {"blocked": 4, "raised": 4},
        "no-memory": {"out-of-memory": 4 * ("memory" in (on_private or ()))},
        "stranger": {"raised": 4 * ("boost" in (on_private or ()))},
    }.items():
        for name, count in ({"attempts": 4, "blocked": 0, "allocated": 4} | counts).items():
            run.count(STOCK, case, name, count)
    return run


def rows_of(results):
    (table,) = problems.tables(results)
    return dict(zip(KEYS, table.rows, strict=True))


def verdicts(run, experiment=REQUEUE):
    return {key: row[1] for key, row in rows_of(run.results(experiment)).items()}


def undecided(found, why):
    return {key for key, text in found.items() if text.startswith("no verdict") and why in text}


@pytest.mark.parametrize("key", KEYS)
def test_a_problem_remains_exactly_if_the_private_hash_shows_it(tmp_path, key):
    found = verdicts(make_run(tmp_path, on_private=[key]))
    assert found.pop(key) == REMAINS
    assert {k for k, verdict in found.items() if verdict == SOLVED} == set(WITH_A_CONTROL) - {key}
    assert undecided(found, "no control") == {"memory", "boost"} - {key}


def test_nothing_is_solved_that_the_global_hash_did_not_show(tmp_path):
    found = verdicts(make_run(tmp_path, on_global=()))
    assert undecided(found, "did not clearly show") == set(WITH_A_CONTROL)


def test_what_only_the_private_hash_shows_is_worse(tmp_path):
    found = verdicts(make_run(tmp_path, on_global=(), on_private=KEYS))
    assert found == dict.fromkeys(KEYS, REMAINS) | dict.fromkeys(WITH_A_CONTROL, WORSE)


def test_figures_just_either_side_of_the_limit_are_no_change(tmp_path):
    below, above = {"distinct": 0.022}, {"distinct": 0.027}
    assert verdicts(make_run(tmp_path, below, above))["distinct"] == REMAINS
    assert "distinct" in undecided(verdicts(make_run(tmp_path, above, below)), "clearly")


def test_without_the_control_a_problem_can_remain_but_not_be_solved(tmp_path):
    found = verdicts(make_run(tmp_path, on_global=None, on_private=["own"]))
    assert found["own"] == REMAINS
    assert undecided(found, "futex was not selected") == set(WITH_A_CONTROL) - {"own"}


def test_the_figures_are_the_runs(tmp_path):
    row = rows_of(make_run(tmp_path, on_private={"call": 0.5}).results(REQUEUE))["call"]
    assert [cell.value for cell in row[2:5]] == [61, 31, None]


@pytest.mark.parametrize(
    ("variant", "facts"),
    [(RIVAL, ["global"]), (RIVAL, ["global", PRIVATE]), (RIVAL, []), (STOCK, [PRIVATE])],
)
def test_a_hash_that_the_kernel_did_not_confirm_decides_nothing(tmp_path, variant, facts):
    run = make_run(tmp_path)
    run.manifest.job_setup[f"{HOLD}/{variant}"][FACT] = facts
    assert undecided(verdicts(run), "did not confirm") == {"wake-all", "requeue-all"}


def test_only_private_futexes_may_miss_the_other_process(tmp_path):
    run = make_run(tmp_path, buckets={SHARED_C: APART, B: APART})
    assert undecided(verdicts(run), "hash collisions") == {"shared", "own", "waiters"}


def test_a_private_hash_that_beta_can_reach_is_measured_as_it_is(tmp_path):
    run = make_run(tmp_path, on_private=["call"], buckets={C: CROSSED})
    assert verdicts(run)["call"] == REMAINS


@pytest.mark.parametrize(
    ("how", "why"), [({"overlapped": 100}, "overlapped"), ({"emulated": False}, "parallel CPUs")]
)
def test_a_wait_that_could_not_have_been_seen_is_not_solved(tmp_path, how, why):
    assert undecided(verdicts(make_run(tmp_path, **how)), why) == {"call", "shared"}


def test_the_first_experiment_that_ran_shows_the_table(tmp_path):
    def showing(run):
        found = {name: ANALYSES[name](run.results(name)).tables for name in ANALYSES}
        return [name for name, tables in found.items() if "problems" in [t.key for t in tables]]

    run = make_run(tmp_path)
    assert showing(run) == [REQUEUE]
    run = make_run(tmp_path)
    run.jobs = [job for job in run.jobs if job.experiment in (HOLD, WAKE)]
    run.manifest.experiments = [e for e in run.manifest.experiments if e.name in (HOLD, WAKE)]
    assert showing(run) == [WAKE]
    assert undecided(verdicts(run, WAKE), "no results") == {*KEYS[:4], *KEYS[-2:]}
    assert not showing(make_run(tmp_path, on_private=None))


def test_the_summary_links_to_the_table(tmp_path):
    run = make_run(tmp_path)
    run.jobs = [job for job in run.jobs if job.experiment == HOLD]
    run.manifest.experiments = [e for e in run.manifest.experiments if e.name == HOLD]
    page = write_report(run.write(), tmp_path / "reports", CATALOGUE).read_text()
    summary = page.partition('id="summary"')[2].partition("</section>")[0]
    (anchor,) = re.findall(r'href="#([^"]+)">Which of the paper', summary)
    assert f'<figure id="{anchor}"' in page


@pytest.mark.parametrize("name", [REQUEUE, WAKE, HOLD])
def test_the_findings_render_and_name_each_hash(tmp_path, name):
    findings = ANALYSES[name](make_run(tmp_path).results(name))
    assert_renders(findings, tmp_path)
    assert findings.tables[-1].rows == [[STOCK, "global"], [RIVAL, PRIVATE]]


@pytest.mark.parametrize("experiment", EXPERIMENTS[:3], ids=lambda experiment: experiment.name)
def test_both_hashes_get_the_same_work_and_the_checks_of_futex(experiment):
    jobs = experiment.plan(PlanContext("default", 1, (STOCK, RIVAL, OURS), 4, takes_turns=True))
    stock, rival = ([job.args for job in jobs if job.variant == v] for v in (STOCK, RIVAL))
    assert rival == [("--variant", STOCK, "--hash", "private", *args[2:]) for args in stock]


def test_a_kernel_without_one_lists_it_as_unsupported(smoke_eval):
    manifest = smoke_eval().manifest()
    reasons = {e.experiment: e.reason for e in manifest.unsupported if e.variant == RIVAL}
    assert set(reasons) == {REQUEUE, WAKE, HOLD}
    for name, reason in reasons.items():
        assert "private futex hash" in reason
        assert f"{name}/{RIVAL}" not in manifest.job_setup
        assert manifest.job_setup[f"{name}/{STOCK}"][FACT] == ["global"]
