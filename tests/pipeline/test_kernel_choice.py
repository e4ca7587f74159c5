"""What follows from the kernel that the user chose. Nothing is built."""

import pytest

from futexlab.errors import FutexlabError
from futexlab.model.kernels import KernelChoice, Patch
from futexlab.model.request import Request
from futexlab.results.manifest import KernelInfo, PatchInfo
from futexlab.run.measure import measure
from futexlab.run.planning import plan_board
from futexlab.run.selection import select
from futexlab.targets import open_target, reopen_target
from tests.catalogue import CATALOGUE
from tests.pipeline.fakes import FakeBoard, catalogue_of, task_sets

LOCKS = catalogue_of(task_sets(1, 1), ("prio-inherit", "futex", "detfutex", "pcp"))


def planned(kernel, flavours=()):
    selections = select(Request(), LOCKS.experiments, LOCKS.variants)
    board = open_target(CATALOGUE, None, kernel, flavours)
    (boot,) = plan_board(selections, Request(), [board], LOCKS.variants).repetitions
    return {task.variant for task in boot.plan.tasks}, {
        u.variant: u.reason for u in boot.unsupported
    }


def test_a_series_without_hooks_runs_the_stock_variants_and_gives_the_reason(tmp_path):
    (tmp_path / "Makefile").write_text("VERSION = 6\nPATCHLEVEL = 6\n")
    (tmp_path / "Kconfig").touch()
    for kernel in (KernelChoice("6.6"), KernelChoice(source=tmp_path)):
        running, lacking = planned(kernel)
        assert running == {"prio-inherit", "futex"} and lacking.keys() == {"detfutex", "pcp"}
        assert lacking["pcp"].endswith("scheduler hooks, which it has in Linux 6.12, not in 6.6")
    assert planned(KernelChoice("6.12"))[1] == {}
    assert planned(KernelChoice(), ["unpatched"])[1]["pcp"] == "needs the futexlab kernel"


def test_a_resumed_run_gets_its_series_and_refuses_a_changed_patch(tmp_path):
    (path := tmp_path / "fix.patch").write_text("@@ -1 +1 @@\n")
    patch = Patch.read(path)
    run = measure(Request(), FakeBoard(), tmp_path, LOCKS).manifest
    run.target = "qemu-arm64"
    run.given = open_target(CATALOGUE, None, KernelChoice("6.1", patches=(patch,))).given
    info = PatchInfo(name=path.name, sha256=patch.sha256)
    run.kernel = KernelInfo(release="6.1.176", patches=[info])
    assert run.kernel_label() == "6.1.176 + fix.patch"
    again = reopen_target(CATALOGUE, run)
    assert (again.series, again.given) == ("6.1", {"patch_1": path})
    path.write_text("@@ -2 +2 @@\n")
    with pytest.raises(FutexlabError, match=r"fix\.patch has changed since the run began"):
        reopen_target(CATALOGUE, run)
