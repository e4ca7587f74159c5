"""The fast paths alone, on the host. No test here depends on how long anything takes."""

import csv
import os
import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from futexlab.builder.cache import Cache
from futexlab.builder.workloads import build_workloads
from futexlab.catalogue import load_catalogue
from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.experiments.fast_path import analyse
from futexlab.experiments.fast_path_time import BARE, CASES, PEERS, PROGRAM, ratio_of_means
from futexlab.model.plan import Plan, Task
from futexlab.model.request import Request
from futexlab.report import ReportError, write_report
from futexlab.results.manifest import CheckInfo
from futexlab.results.records import Samples
from futexlab.run.host_times import with_host_times
from futexlab.run.measure import Measured
from futexlab.run.oneoff import run_plans
from futexlab.run.planning import plan_repetition, split_by_privilege
from futexlab.run.selection import select
from futexlab.targets import host
from tests.catalogue import CATALOGUE
from tests.pipeline.command import only_run, run_eval
from tests.synthetic import SyntheticRun, assert_renders

FAST = [
    v for v in CATALOGUE.variants.values() if v.traits & {"fast_path", "cond_only"} == {"fast_path"}
]
SERIES = {
    *((v.name, case) for v in FAST for case in CASES if case != "loop" or v.family != "glibc"),
    *((peer, "loop-shared") for peer in PEERS),
    (BARE, "loop"),
}
WITHOUT_RIGHTS = ["prlimit", "--rtprio=0", "--memlock=65536"]
if os.geteuid() == 0:
    WITHOUT_RIGHTS += ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]


def summary(folder):
    with folder.summary_path.open() as file:
        return list(csv.DictReader(file))


def loop(variant, case, program=PROGRAM, pairs=40_000):
    argv = (program, "--variant", variant, "--case", case, "--pairs", str(pairs), "--line", "63")
    return Task(argv, 1, variant=variant, part=case, unprivileged=True)


def planned(target, *variants, seed=1):
    request = Request("smoke", ("fast-path",), variants, seed)
    (selection,) = select(request, CATALOGUE.experiments, CATALOGUE.variants)
    return plan_repetition(selection, 0, request, target, CATALOGUE.variants)


@pytest.fixture
def root_s_host(monkeypatch):
    monkeypatch.setattr(host, "_lacking_permissions", lambda: "")
    target = host.HostTarget()
    target.has_variants = False
    return target


def test_every_fast_path_and_peer_is_timed_without_any_right(tmp_path):
    arguments = "--target=host", "--experiments=fast-path", "--profile=smoke"
    # Without its capabilities root may not hand a download to apt's own user.
    assert not any(map(host.HostTarget().unobtainable, PEERS.values()))
    status, output = run_eval(tmp_path, *arguments, prefix=WITHOUT_RIGHTS)
    assert status == 0, output
    assert "needs permission to use real-time priorities" in output
    run = only_run(tmp_path)
    rows = summary(run)
    assert {(row["variant"], row["case"]) for row in rows} == SERIES
    for row in rows:
        assert (row["metric"], row["unit"], row["n"], row["p50"]) == ("pair", "ns", "300000", "")
        assert float(row["mean"]) > 0
    assert {"musl", "libnsync1", "libc6-dev"} <= set(run.manifest().versions)
    page = (tmp_path / "reports" / run.name / "index.html").read_text()
    assert f"The fast path alone on {run.manifest().board.description}" in page


def test_a_variant_without_a_fast_path_still_needs_the_rights(tmp_path):
    arguments = "--target=host", "--experiments=fast-path", "--variants=prio-protect"
    status, output = run_eval(tmp_path, *arguments, prefix=WITHOUT_RIGHTS)
    assert status == 1 and "no permission to use real-time priorities" in output


def test_a_pair_that_enters_the_kernel_fails_its_job():
    slow = [loop(v, case) for v in ("pcp", "fulock-kco") for case in ("loop", "loop-shared")]
    plan = Plan((*slow, loop("fulock-pi", "loop")))
    *failed, good = run_plans(host.HostTarget(), {"loops": plan})["loops"].jobs
    assert good.status == "ok" and len(failed) == len(slow)
    for job in failed:
        assert job.status == "failed" and "would enter the kernel" in job.reason
        assert not job.of_kind(Samples)


def test_a_user_s_variants_are_timed_and_one_that_calls_the_kernel_fails(tmp_path):
    lab = tmp_path / "lab"
    for words in (["plain"], ["deep", "--kernel"], ["liar"]):
        made = CliRunner().invoke(main, ["new", "variant", *words, "--in", str(lab)])
        assert made.exit_code == 0, made.output
    # This call succeeds on every kernel, so only seccomp can tell.
    header = lab / "variants/liar/liar.h"
    text, edits = re.subn(r"rtf_liar_unlock\(.*\)\n{", r"\g<0> sched_yield();", header.read_text())
    assert edits == 1
    header.write_text(text)
    target = host.HostTarget(load_catalogue(lab).sources)
    plan = Plan(tuple(loop(v, case) for v in ("plain", "deep", "liar") for case in CASES))
    jobs = run_plans(target, {"loops": plan})["loops"].jobs
    assert [job.status for job in jobs] == ["ok"] * 6 + ["failed"] * 3
    assert all("would enter the kernel" in job.reason for job in jobs[6:])


@pytest.mark.concurrent
def test_the_arm64_build_runs_on_the_board(board):
    """Its kernel has the real device, which the stand-in hides."""
    target, cache = board(), Cache.default()
    with cache.locked():
        built = build_workloads(cache, "aarch64-linux-gnu-", goal="loops")
    ours = [series for series in sorted(SERIES) if series[0] not in PEERS]
    tasks = [loop(*series, f"./{PROGRAM}", 400) for series in (*ours, ("fulock-kco", "loop"))]
    plan = Plan(tuple(tasks), files={path.name: path.read_bytes() for path in built.iterdir()})
    *jobs, control = run_plans(target, {"loops": plan})["loops"].jobs
    assert [(job.variant, job.part) for job in jobs if job.status == "ok"] == ours
    assert control.status == "failed" and "would enter the kernel" in control.reason


def test_each_round_has_every_series_once_in_a_seeded_order(root_s_host):
    def order(seed):
        tasks = planned(root_s_host, "fulock-pi", "glibc-normal", "pcp", BARE, seed=seed).plan.tasks
        return [(task.variant, task.part) for task in tasks if task.unprivileged]

    first = order(1)
    rounds = [tuple(first[start : start + 6]) for start in range(0, len(first), 6)]
    assert len(set(rounds)) == 3 and all(len(set(each)) == 6 for each in rounds)
    assert first == order(1) != order(2)


def test_root_also_gets_the_single_operations_after_their_checks(root_s_host):
    loops, singles = split_by_privilege(planned(root_s_host, "futex", "fulock-pi"))
    assert loops.plan.unprivileged and not any(task.gate for task in loops.plan.tasks)
    assert [(task.role, task.variant) for task in singles.plan.tasks] == [
        ("check", "futex"),
        ("measure", "futex"),
    ]
    assert [(each.variant, each.part) for each in singles.unsupported] == [
        ("fulock-pi", "single operations")
    ]


def test_peers_that_cannot_be_fetched_are_not_measured_and_say_why(root_s_host, monkeypatch):
    attempts = []

    def refuse(cache, names):
        attempts.append(names)
        raise FutexlabError("apt has no source")

    monkeypatch.setattr(host, "unpack_packages", refuse)
    repetition = planned(root_s_host, "glibc-normal", *PEERS)
    assert {task.variant for task in repetition.plan.tasks} == {"glibc-normal"}
    reason = "not measured: apt has no source"
    assert {each.variant for each in repetition.unsupported if each.reason == reason} == set(PEERS)
    assert len(attempts) == 1 and not repetition.plan.layers


def test_the_interval_covers_the_true_ratio_as_often_as_it_says():
    rng, outcomes = np.random.default_rng(1), Counter()
    for _ in range(1000):
        drift = rng.uniform(1, 2, 10)
        times, base = (mean * drift * rng.normal(1, 0.05, 10) for mean in (3, 6))
        found = ratio_of_means(times, base)
        assert found.high - found.low < 0.12, "what slows a whole round must cancel"
        outcomes[found.low <= 0.5 <= found.high] += 1
    assert 920 <= outcomes[True] <= 975
    assert ratio_of_means(np.array([3.0]), np.array([6.0])).low is None


def test_the_tables_have_means_and_ratios_to_glibc_without_the_preload(tmp_path):
    run = SyntheticRun(tmp_path, "fast-path", unit="ns", emulated=False)
    run.samples("glibc-normal", "loop-shared", "pair", [800, 1200], loop=100)
    run.samples("glibc-normal", "loop-preload", "pair", [1600, 2400], loop=100)
    run.samples("fulock-pi", "loop-preload", "pair", [400, 600], loop=100)
    findings = analyse(run.results())
    shared, preloaded = (
        [[getattr(cell, "value", cell) for cell in row] for row in table.rows]
        for table in findings.tables
    )
    assert shared == [["glibc-normal", 2, 10, 1, ""]]
    assert preloaded == [
        ["fulock-pi", 2, 5, 0.5, "0.500 to 0.500"],
        ["glibc-normal", 2, 20, 2, "2.000 to 2.000"],
    ]
    assert_renders(findings, tmp_path)


@pytest.fixture
def emulated(tmp_path):
    """As ``measure`` leaves it."""
    run = SyntheticRun(tmp_path / "results", "fast-path")
    run.manifest.request = Request("smoke", ("fast-path",), ("fulock", "fulock-pi", "pcp"))
    run.samples("fulock-pi", "uncontended", "pair", [19]).write()
    return Measured(run.folder, run.manifest, interrupted=False)


def test_an_emulated_run_reports_the_host_s_times_and_keeps_them_apart(emulated, tmp_path):
    emulated.manifest.checks.append(CheckInfo(variant="fulock", name="order", outcome="failed"))
    folder = with_host_times(emulated, CATALOGUE).folder
    index = write_report(folder.path, tmp_path / "reports", CATALOGUE)
    assert [(row["case"], row["unit"]) for row in summary(folder)] == [
        ("uncontended", "instructions")
    ]
    timed = [(row["variant"], row["case"], row["unit"]) for row in summary(folder.host_times)]
    assert timed == [("fulock-pi", case, "ns") for case in sorted(CASES)]
    page, processor = index.read_text(), folder.host_times.manifest().board.description
    assert f"Real times on the host, {processor}" in page
    assert page.index('id="experiment-fast-path-host"') < page.index('id="experiment-fast-path"')
    assert "emulated" not in (index.parent / "fast-path-host/loop.csv").read_text()

    folder.host_times.manifest_path.write_text("{")
    with pytest.raises(ReportError, match="host: reading its run failed"):
        write_report(folder.path, tmp_path / "reports", CATALOGUE)
    assert (index.parent / "fast-path/uncontended.csv").exists()
    assert not (index.parent / "fast-path-host/loop.csv").exists()


def test_a_host_that_cannot_time_them_leaves_the_run_complete(emulated, tmp_path, monkeypatch):
    monkeypatch.setenv("FUTEXLAB_CACHE", "/proc/nowhere")
    folder = with_host_times(emulated, CATALOGUE).folder
    assert folder.manifest().complete and not folder.host_times.path.exists()
    page = write_report(folder.path, tmp_path / "reports", CATALOGUE).read_text()
    assert "The real times on the host are missing or incomplete: cannot use the cache" in page


def test_nothing_is_timed_after_ctrl_c_or_without_a_fast_path(emulated):
    with_host_times(replace(emulated, interrupted=True), CATALOGUE)
    emulated.manifest.request = Request("smoke", ("fast-path",), ("pcp",))
    with_host_times(emulated, CATALOGUE)
    assert not emulated.folder.host_times.path.exists() and not emulated.manifest.notes
