"""``fast-path``, and the board with LSE atomics."""

import subprocess

import pytest

from futexlab.experiments.fast_path import BARE, LIBRARIES, analyse
from futexlab.model.plan import Plan, Task
from futexlab.model.request import Request
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from futexlab.run.oneoff import run_plans
from futexlab.run.planning import plan_repetition
from futexlab.run.selection import select
from futexlab.support import assets
from futexlab.targets import open_target
from futexlab.targets.qemu import QemuTarget
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders

# Abseil is timed on the host alone.
VARIANTS = set(CATALOGUE.experiments["fast-path"].variants_of(CATALOGUE.variants)) - {"abseil"}
A76 = CATALOGUE.boards["qemu-cortex-a76"]
SPIN = """
#include <rtfutex.h>
static struct rtf_spin spin;
int main(void) { uint32_t ticket; return !rtf_spin_draw(&spin, &ticket); }
"""


def results_of(run):
    return ExperimentResults(open_run(run.path), "fast-path", CATALOGUE)


def test_the_table_is_in_order_of_cost_and_compares_with_glibc(tmp_path):
    run = SyntheticRun(tmp_path, "fast-path")
    run.samples("glibc-normal", "uncontended", "pair", [100, 100, 900])
    run.samples("fulock-pi", "uncontended", "pair", [20])
    run.samples("fulock-pi", "uncontended-shared", "pair", [50])
    run.samples("musl", "contended", "pair", [3000])
    findings = analyse(run.results())
    uncontended, contended = (
        [[row[0], *((cell.value, cell.change) for cell in row[1:3])] for row in table.rows]
        for table in findings.tables
    )
    assert uncontended == [
        ["fulock-pi", (20, -0.8), (50, -0.5)],
        ["glibc-normal", (None, None), (100, None)],
    ]
    assert contended == [["musl", (None, None), (3000, None)]]
    assert_renders(findings, tmp_path)


def test_a_peer_that_cannot_be_had_is_unsupported():
    target = open_target(CATALOGUE, "qemu-arm64")
    target.takes_layers = False  # As a Buildroot image.
    request = Request("smoke", ("fast-path",), ("glibc-normal", *LIBRARIES))
    (selection,) = select(request, CATALOGUE.experiments, CATALOGUE.variants)
    planned = plan_repetition(selection, 0, request, target, CATALOGUE.variants)
    assert {entry.variant for entry in planned.unsupported} == set(LIBRARIES)
    assert {task.variant for task in planned.plan.tasks} == {"glibc-normal"}
    assert not planned.plan.layers


@pytest.mark.parametrize(
    "target", ["qemu-arm64", pytest.param("qemu-armv7", marks=pytest.mark.exhaustive)]
)
def test_every_lock_is_measured_in_one_boot(smoke_eval, target):
    run = smoke_eval() if target == "qemu-arm64" else smoke_eval(target=target)
    results = results_of(run)
    assert set(results.variants) == VARIANTS
    assert [boot.experiment for boot in results.manifest.boots].count("fast-path") == 1
    assert {"musl", "libnsync1"} <= set(results.manifest.versions)
    assert [(each.variant, each.part) for each in results.unsupported] == [(BARE, "contended")]
    for variant in VARIANTS - {BARE}:
        assert results.median(variant, "contended", "pair") > results.median(
            variant, "uncontended", "pair"
        )
        assert results.count(variant, "contended", "excluded: contention unknown") == 0
    for variant in ("pcp-du-bool", "mpcp-du", "fulock-pi", "detfutex-pp"):
        inline, shared = (
            results.median(variant, f"uncontended{w}", "pair") for w in ("", "-shared")
        )
        assert shared > inline + 10


def test_the_probe_s_cost_is_taken_off(smoke_eval):
    results = results_of(smoke_eval())
    assert results.median(BARE, "empty", "probe") == 2
    # mov, ldaxr, cbnz, stxr, cbnz, cmp, b.ne and stlr.
    assert results.median(BARE, "uncontended", "pair") == 8


def test_the_a76_shares_a_kernel_and_runs_atomics_that_the_a53_lacks(board, tmp_path):
    """The default board's programs stand in for its own, which would have to be built."""
    (tmp_path / "spin.c").write_text(SPIN)
    folders = "workloads/librtfutex/include", "drivers/rtfutex/include/uapi"
    command = [f"{A76.architecture.cross_compile}gcc", f"-mcpu={A76.compile_for}", "-static"]
    command += [f"-I{assets.root() / folder}" for folder in folders]
    subprocess.run([*command, "spin.c", "-o", "spin"], cwd=tmp_path, check=True)
    a53, a76 = board(), QemuTarget(A76.model_copy(update={"compile_for": None}))
    a76.prepare()
    assert a76.image.manifest.checksums["kernel"] == a53.image.manifest.checksums["kernel"]

    def outcome(target):
        plan = Plan((Task(("./spin",), 1),), files={"spin": (tmp_path / "spin").read_bytes()})
        (job,) = run_plans(target, {"spin": plan})["spin"].jobs
        return job.status, job.reason

    assert outcome(a76) == ("ok", "")
    assert "Illegal instruction" in outcome(a53)[1]


@pytest.mark.exhaustive
def test_lse_shortens_every_atomic_fast_path(smoke_eval):
    variants = ("glibc-normal", "fulock-pi", "mpcp-du", "nsync", BARE)
    a53 = results_of(smoke_eval())
    a76 = results_of(smoke_eval("fast-path", target=A76.name, variants=variants))
    assert a76.facts("fulock-pi")["inline atomics"] == ["LSE"]
    for variant in variants:
        assert a76.median(variant, "uncontended", "pair") < a53.median(
            variant, "uncontended", "pair"
        )
