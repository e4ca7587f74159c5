"""``anatomy`` as a part of a run: its figures, its report, and where it cannot run."""

import csv
import os
import shutil
from collections import defaultdict
from dataclasses import replace
from statistics import mode

import pytest

from futexlab.builder.image import SYMBOLS
from futexlab.experiments.anatomy import BARE, KERNEL, METRICS, PROGRAM, analyse, profile
from futexlab.model.plan import Plan, Task
from futexlab.model.request import Request
from futexlab.report import write_report
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from futexlab.run.measure import measure
from futexlab.run.oneoff import run_plans
from futexlab.run.planning import plan_repetition
from futexlab.run.selection import select
from futexlab.support.stored import write_json
from futexlab.targets import open_target
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders

VARIANTS = CATALOGUE.experiments["anatomy"].variants_of(CATALOGUE.variants)
PAIR = Task((PROGRAM, "--variant", BARE, "--rounds", "1"), 1)
WITHOUT_PLUGINS = """#!/bin/sh
case " $* " in *" -plugin "*) echo "qemu: -plugin: invalid option" >&2; exit 1 ;; esac
exec {} "$@"
"""


def results_of(run, experiment="anatomy"):
    return ExperimentResults(open_run(run.path), experiment, CATALOGUE)


def planned(target, *experiments):
    request = Request("smoke", experiments)
    return {
        each.experiment.name: plan_repetition(each, 0, request, target, CATALOGUE.variants)
        for each in select(request, CATALOGUE.experiments, CATALOGUE.variants)
    }


def test_the_functions_are_those_of_the_median_sample_of_all_repetitions(tmp_path):
    run = SyntheticRun(tmp_path, "anatomy")
    run.samples("fulock", "contended", "instructions", [90, 10])
    run.rows("fulock", "contended", "instructions in kernel", "tick,wait", [[80, 10], [0, 10]])
    run.samples("fulock", "contended", "instructions", [30], run=1)
    run.rows("fulock", "contended", "instructions in kernel", "wait", [[12]], run=1)
    run.rows("fulock", "contended", f"instructions in {PROGRAM}", "lock", [[18]], run=1)
    run.rows("fulock", "contended", f"atomics in {PROGRAM}", "lock", [[2]], run=1)
    run.samples("futex", "contended", "instructions", [99], apart="interrupted")
    findings = analyse(run.results())
    counts, files, functions = (
        [[getattr(cell, "value", cell) for cell in row] for row in table.rows]
        for table in findings.tables
    )
    assert counts == [["fulock", 30, *[None] * 6]]
    assert files == [["fulock", 18, 12, "lock 18, wait 12"]]
    assert functions == [
        ["fulock", PROGRAM, "lock", 18, 2, 0, 0],
        ["fulock", KERNEL, "wait", 12, 0, 0, 0],
    ]
    assert_renders(findings, tmp_path)


def test_no_other_experiment_loads_the_plugin():
    plans = planned(open_target(CATALOGUE, "qemu-arm64"))
    assert [name for name, each in plans.items() if each.plan.plugin] == ["anatomy"]


def test_the_host_does_not_support_it():
    (repetition,) = planned(open_target(CATALOGUE, "host"), "anatomy").values()
    assert not repetition.plan.tasks
    assert "needs an emulator" in repetition.unsupported[0].reason


def test_an_image_without_symbols_does_not_support_it(board, tmp_path):
    image = board().image
    assert planned(open_target(CATALOGUE, None, image=image.folder), "anatomy")[
        "anatomy"
    ].plan.plugin
    copy = shutil.copytree(image.folder, tmp_path / "image", ignore=lambda *_: [SYMBOLS])
    checksums = {name: sha for name, sha in image.manifest.checksums.items() if name != SYMBOLS}
    write_json(copy / "manifest.json", image.manifest.model_copy(update={"checksums": checksums}))
    (repetition,) = planned(open_target(CATALOGUE, None, image=copy), "anatomy").values()
    assert not repetition.plan.tasks
    assert "the kernel's symbols" in repetition.unsupported[0].reason


def test_a_boot_with_parallel_cpus_or_lttng_goes_without_the_plugin(board, tmp_path):
    target, plan = board(), Plan((PAIR,), plugin=True)
    target.provide_for([plan])

    def loads(**changes):
        return "-plugin" in target.launch_command(replace(plan, **changes), tmp_path, tmp_path)

    assert loads() and not (loads(plugin=False) or loads(parallel=True) or loads(traced=True))
    (job,) = run_plans(target, {"parallel": replace(plan, parallel=True)})["parallel"].jobs
    assert job.status == "unsupported" and "take turns" in job.reason


def test_a_qemu_without_plugins_does_not_fail_the_run(board, tmp_path, monkeypatch):
    board()
    qemu = tmp_path / "qemu-system-aarch64"
    qemu.write_text(WITHOUT_PLUGINS.format(shutil.which(qemu.name)))
    qemu.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    request = Request("smoke", ("anatomy",), (BARE,))
    done = measure(request, open_target(CATALOGUE, "qemu-arm64"), tmp_path / "results", CATALOGUE)
    assert done.manifest.complete, done.manifest.errors
    (entry,) = done.manifest.unsupported
    assert "needs a QEMU that loads plugins" in entry.reason and "invalid option" in entry.reason


def test_every_mutex_has_every_metric_and_its_functions_add_up(smoke_eval):
    results = results_of(smoke_eval())
    assert set(results.variants) == set(VARIANTS) and not results.unsupported
    for variant in VARIANTS:
        assert {"uncontended", "contended"} <= set(results.cases(variant)) or variant == BARE
        for case in results.cases(variant):
            assert set(results.metrics(variant, case)) == set(METRICS)
            functions = profile(results, variant, case)
            total = sum(counts["instructions"] for counts in functions.values())
            assert total == results.median(variant, case, "instructions") > 0
            assert "(no symbol)" not in {name for _, name in functions}


def test_the_instructions_are_those_that_fast_path_times(smoke_eval):
    counted, timed = results_of(smoke_eval()), results_of(smoke_eval(), "fast-path")

    def gap(variant, case):
        least = counted.distribution(variant, case, "instructions").quantile(0)
        return timed.distribution(variant, case, "pair").quantile(0) - least

    # By the kernel entries and switches of the case.
    gaps = defaultdict(list)
    for variant in VARIANTS:
        for case in counted.cases(variant):
            kind = (bool(counted.median(variant, case, m)) for m in ("kernel-entries", "switches"))
            gaps[tuple(kind)].append(gap(variant, case))
    assert set(gaps[False, False]) == {0}
    # The kernel's way depends a little on the program, as in its search for a futex or a mapping.
    calls, hand_overs = gaps[True, False], gaps[True, True]
    assert calls.count(0) > 0.7 * len(calls)
    # fast-path's probe records two switches.
    probe = mode(hand_overs)
    assert 0 < probe < 300 and hand_overs.count(probe) > 0.7 * len(hand_overs)


@pytest.mark.parametrize(
    ("variant", "atomics", "entries"),
    [
        (BARE, 1, 0),
        ("fulock-pi", 2, 0),
        ("fulock-pi-asym", 1, 0),
        ("pcp-du-pf", 0, 0),
        ("mpcp-orig", 2, 2),
    ],
)
def test_an_uncontended_pair_is_what_its_protocol_says(smoke_eval, variant, atomics, entries):
    results = results_of(smoke_eval())
    metrics = "atomics", "kernel-entries", "switches"
    assert [results.median(variant, "uncontended", m) for m in metrics] == [atomics, entries, 0]


def test_the_report_needs_only_the_run(smoke_eval, tmp_path, monkeypatch):
    variants = ("fulock-pi", "prio-inherit")
    run = shutil.copytree(smoke_eval("anatomy", variants=variants).path, tmp_path / "run")
    shutil.rmtree(run / "normalised")
    monkeypatch.setenv("FUTEXLAB_CACHE", str(tmp_path / "nothing"))
    page = write_report(run, tmp_path / "reports", CATALOGUE)
    with (page.parent / "anatomy" / "contended-functions.csv").open() as file:
        places = {(row["lock"], row["in"], row["function"]) for row in csv.DictReader(file)}
    assert places >= {
        ("fulock-pi", PROGRAM, "inline_FULOCK_PI_lock"),
        ("fulock-pi", KERNEL, "rtfutex_do_futex"),
        ("prio-inherit", "libc.so.6", "pthread_mutex_lock"),
        ("prio-inherit", "libc.so.6", "(below pthread_mutex_unlock)"),
        ("prio-inherit", KERNEL, "futex_lock_pi"),
    }
    assert any(file.startswith("librtfutex.so") for _, file, _ in places)
