"""``futexlab ab`` on boards that run nothing. The patch's text says what it does to them."""

import json
import signal
import subprocess
import threading
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from futexlab.cli import ab
from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.model.kernels import KernelChoice, Patch
from futexlab.report import comparison as page
from futexlab.results.bundle import encode, frame
from futexlab.results.folder import RunFolder
from futexlab.results.manifest import KernelInfo, PatchInfo
from futexlab.results.records import Functions, Samples
from futexlab.run import alternating
from futexlab.targets import local
from futexlab.targets.base import Provenance
from futexlab.targets.session import STREAM
from tests.pipeline.fakes import FakeBoard, catalogue_of, task_sets

DIFF = "\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n"


@dataclass
class Lab:
    events: list = field(default_factory=list)
    plans: list = field(default_factory=list)
    stop_in: int | None = None
    why_no_plugin: str | None = None
    series: dict = field(default_factory=lambda: {"wake": (1000, 1100), "wait": (500, 500)})
    """Each case's samples without the patch, and with one that is `slow`."""


class Board(FakeBoard):
    def __init__(self, lab, kernel):
        super().__init__()
        self.lab, self.patches, self.why_no_plugin = lab, kernel.patches, lab.why_no_plugin
        self.side = "B" if self.patches else "A"
        self.effect = self.patches[0].text.partition("\n")[0] if self.patches else "none"

    @property
    def given(self):
        return {"patch_1": self.patches[0].path} if self.patches else {}

    def prepare(self):
        self.lab.events.append(f"build {self.side}")
        if self.effect == "typo":
            raise FutexlabError("building the kernel failed: pi.c: error")
        patches = [PatchInfo(name=p.path.name, sha256=p.sha256) for p in self.patches]
        return Provenance(KernelInfo(release="1", patches=patches), {}, {"kernel": self.effect})

    def provide_counter(self):
        pass

    def launch_command(self, plan, scratch, console):
        self.lab.events.append(self.side)
        self.lab.plans.append(plan)
        if len(self.lab.plans) == self.lab.stop_in:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGTERM)
            return ["sleep", "600"]
        if self.effect == "panic":
            return ["echo", "Kernel panic - not syncing: planted"]
        records = [self._job(task, plan) for task in plan.tasks]
        ends = frame({"kind": "begin", "format": 1}), frame({"kind": "end"})
        (scratch / STREAM).write_bytes(b"".join([ends[0], *records, ends[1]]))
        return ["true"]

    def _job(self, task, plan):
        keys = "role", "experiment", "variant", "repetition", "part"
        job = {"kind": "job", "program": "fl-x"} | {key: getattr(task, key) for key in keys}
        slow = self.effect == "slow"
        records = [
            Samples(case, "cost", "ns", np.full(20, values[slow], np.uint32))
            for case, values in self.lab.series.items()
        ]
        if plan.count_functions:
            own = {"futex_wait": (5000, 20, 800), "futex_wake": (9000, 20, 600)}
            if slow:
                own |= {"futex_wake": (11_000, 20, 1000)}
            else:
                own |= {"inlined": (300, 20, 60)}
            columns = map(list, zip(*own.values(), strict=True))
            records.append(Functions(list(own), *columns, {"unused": 4}))
        failed = self.effect == "flaky" and task.repetition == 2
        done = {"kind": "done", "status": "failed" if failed else "ok", "reason": "oops" * failed}
        return b"".join([frame(job), *map(encode, records), frame(done)])


@pytest.fixture
def lab(tmp_path, monkeypatch):
    lab = Lab()

    def reopen(_, manifest):
        return Board(lab, KernelChoice(patches=tuple(map(Patch.read, manifest.given.values()))))

    catalogue = catalogue_of(task_sets(1, 1), ("plain",))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(local, "_POLL_SECONDS", 0.002)
    monkeypatch.setattr(page, "_FIGURES", 0)
    monkeypatch.setattr(ab, "load_catalogue", lambda _: catalogue)
    monkeypatch.setattr(ab, "open_target", lambda _, name, kernel, flavours: Board(lab, kernel))
    monkeypatch.setattr(alternating, "reopen_target", reopen)
    return lab


def futexlab(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert "Traceback" not in result.output
    return result.exit_code, result.output


def run_ab(effect, *arguments, name="my.patch", repeats=4):
    Path(name).write_text(effect + DIFF)
    return futexlab("ab", f"--patch={name}", "--experiments=all", "--repeats", repeats, *arguments)


def runs():
    return [RunFolder.open(*Path("results").glob(f"*-{side}")) for side in ("base", "patched")]


def saved_text():
    (path,) = Path("reports").glob("ab-*/commit-message.txt")
    return path.read_text(encoding="ascii")


def test_both_are_built_first_and_then_take_turns_with_the_same_seeds(lab):
    assert run_ab("harmless")[0] == 0
    assert lab.events == ["build B", "build A", *"ABBAABBA"]
    assert lab.plans[0::2] == lab.plans[1::2]
    assert [plan.tasks[0].repetition for plan in lab.plans[0::2]] == [0, 1, 2, 3]
    assert len({plan.phase_seed for plan in lab.plans} - {None}) == 4
    assert "No kernel function's count changed" in saved_text()


def test_a_slower_kernel_is_a_regression_with_its_function_and_its_table(lab):
    status, output = run_ab("slow", "--junit=ab.xml")
    assert status == 1 and saved_text() in output
    assert saved_text().split("\n\n")[:4] == [
        "  Measured by futexlab ab on fake (emulated): Linux 1, without and with\n"
        "  my.patch. Experiments: locks; profile default. Repetitions a side: 4,\n"
        "  in turns. An emulator's figures count instructions, and are no real\n"
        "  times.",
        "               base  patched  change       interval  verdict\n"
        "  locks / plain / cost (ns)\n"
        "   wait p50     500      500      0%          0..0%  same\n"
        "   wake p50    1000     1100  +10.0%  +10.0..+10.0%  worse\n"
        "   wake p99    1000     1100  +10.0%  +10.0..+10.0%  worse\n"
        "   wake p99.9  1000     1100  +10.0%  +10.0..+10.0%  worse\n"
        "   wake max    1000     1100  +10.0%  +10.0..+10.0%  worse",
        "  Regression: 4 worse, 0 better, 4 same, 0 inconclusive. Not shown: 3\n"
        "  same. The intervals hold together with 95% confidence. Same means\n"
        "  within 3%.",
        "                       base  patched  change  a call\n"
        "  locks, by kernel function (instructions)\n"
        "   futex_wake          9000    11000   +2000  450 -> 550\n"
        "   inlined (gone)       300        0    -300  15 -> -\n"
        "   all 2 that changed  9300    11000   +1700",
    ]
    (report,) = Path("reports").glob("ab-*")
    assert "futex_wake" in (report / "index.html").read_text()
    assert "futex_wait" in (report / "tables/all-functions.csv").read_text()
    assert "futex_wait" not in (report / "tables/functions.csv").read_text()
    assert Path("ab.xml").read_text().count("<failure") == 4 + 1


def test_each_side_is_an_ordinary_run(lab):
    run_ab("slow")
    base, patched = (run.path for run in runs())
    status, output = futexlab("compare", base, patched, "--json", "--no-report")
    assert status == 1 and {c["new_runs"] for c in json.loads(output)["comparisons"]} == {4}
    assert "1,100" in futexlab("summary", "results/latest")[1]
    assert futexlab("report", base)[0] == 0


def test_the_default_has_repetitions_enough_for_a_verdict(lab):
    Path("my.patch").write_text("slow" + DIFF)
    assert futexlab("ab", "--patch=my.patch", "--variants=plain")[0] == 1
    assert len(lab.plans) == 20


def test_the_text_survives_git_whatever_things_are_called(lab, tmp_path):
    odd = ["--- a/x", "# comment", "diff --git a b", "Index: x", "From me", "µs→\x1b", "w" * 200]
    lab.series = dict.fromkeys(odd, (1, 4_000_000_000))
    lab.series |= {f"faster-{n}": (4_000_000_000, 1) for n in range(30)}
    run_ab("slow", name="#" + "-" * 90 + " ü.patch", repeats=2)
    text = saved_text()
    assert all(len(line) <= 72 and line.isprintable() for line in text.split("\n"))
    assert (text.count("% worse\n"), text.count("% better\n")) == (10, 10)
    assert "28 worse, 120 better" in text and "18 worse, 110 better" in " ".join(text.split())
    assert "us\\u2192\\x1b" in text and "4000000000" in text

    def git(*words, given):
        done = subprocess.run(["git", *words], input=given, text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert git("stripspace", "--strip-comments", given=text) == text
    git("mailinfo", "--scissors", "message", "rest", given=f"Subject: s\n\nWhy.\n\n{text}")
    assert (tmp_path / "message").read_text() == f"Why.\n\n{text}"


def test_without_a_plugin_it_says_so(lab):
    lab.why_no_plugin = "needs emulated CPUs"
    status, output = run_ab("slow")
    assert status == 1 and "functions were not counted: that needs emulated CPUs." in output
    assert "not counted" in saved_text() and "No kernel function" not in output


def test_a_patch_that_does_not_compile_costs_nothing_more(lab):
    status, output = run_ab("typo")
    assert status == 2 and "pi.c: error\nThat was for the patched kernel" in output
    assert lab.events == ["build B"] and not Path("results").exists()


def test_a_patch_that_changes_no_byte_is_not_measured(lab):
    status, output = run_ab("none")
    assert status == 0 and "the same, byte for byte, with and without my.patch" in output
    assert not lab.plans and not Path("results").exists()


def test_a_kernel_that_does_not_boot_ends_it_at_once(lab):
    status, output = run_ab("panic")
    assert status == 2 and lab.events[2:] == ["A", "B"]
    assert "the patched kernel did not boot" in output and "not syncing: planted" in output
    base, patched = (run.manifest() for run in runs())
    assert base.boots[0].complete and not (base.complete or patched.complete)


def test_a_later_failure_gets_verdicts_but_never_a_pass(lab):
    status, output = run_ab("flaky")
    assert status == 2 and len(lab.plans) == 8
    assert "patched: locks (repetition 2): plain: oops" in output
    assert saved_text().startswith("  INCOMPLETE RUN.") and "3 to 4" in saved_text()
    assert futexlab("ab", "--resume", *(run.path for run in runs()))[0] == 2


def test_ctrl_c_keeps_what_has_run_and_the_rest_can_follow(lab):
    lab.stop_in = 4
    status, output = run_ab("slow")
    base, patched = runs()
    assert status == 130 and "The jobs that had finished are kept" in output
    assert [[b.complete for b in run.manifest().boots] for run in runs()] == [
        [True, False],
        [True, True],
    ]
    again = output.partition("get the verdicts: futexlab ")[2].splitlines()[0].split()
    lab.events.clear()
    assert futexlab(*again)[0] == 1
    assert lab.events[2:] == [*"AABBA"] and base.manifest().complete and patched.manifest().complete

    lab.events.clear()
    assert futexlab(*again, "--tolerance=20%")[0] == 0 and not lab.events
    status, output = futexlab("ab", "--resume", patched.path, base.path)
    assert status == 2 and "are not the base run and the patched run" in output


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["--target=host"], "the host runs its own kernel"),
        (["--target=rack"], "a new image for every turn"),
        (["--repeats=1"], "--repeats"),
        (["--experiments=nonsense"], "nonsense"),
        (["--patch=missing.patch"], "missing.patch"),
        (["--resume", "a", "b"], "they take no --patch"),
    ],
)
def test_refusals_come_before_any_build(lab, arguments, reason):
    Path("my.patch").write_text(DIFF)
    status, output = futexlab("ab", "--patch=my.patch", *arguments)
    assert status == 2 and reason in output and not lab.events


def test_it_needs_a_patch(lab):
    status, output = futexlab("ab")
    assert status == 2 and "--patch FILE" in output
