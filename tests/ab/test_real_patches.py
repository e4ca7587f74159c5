"""``futexlab ab`` with kernels that are really built."""

import csv
import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.results.bundle import Bundle
from futexlab.results.records import Functions, Samples
from tests.kvm.stand_in import standing_in

pytestmark = [pytest.mark.exhaustive, pytest.mark.board]

HERE = Path(__file__).parent
PLANTED = 200
# Two cases, alone and beside a domain, of a thousand rounds and one to warm up.
CALLS = 4 * 1001


@pytest.fixture
def ab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(patch, *more):
        arguments = ["ab", f"--patch={patch}", "--experiments=stock-paths", *more]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        return result.exit_code, result.output

    return run


def verdicts():
    (path,) = Path("reports").glob("ab-*/comparison.json")
    return json.loads(path.read_text())["comparisons"]


def changed_functions():
    (path,) = Path("reports").glob("ab-*/tables/all-functions.csv")
    rows = csv.DictReader(path.read_text().splitlines())
    return {row["function"]: row for row in rows if row["changed"] == "yes"}


def edited(tmp_path, new):
    """The planted patch, with another line in the place of its instructions."""
    lines = (HERE / "planted.patch").read_text().splitlines(keepends=True)
    path = tmp_path / "edited.patch"
    path.write_text("".join(f"+\t{new}\n" if "asm" in line else line for line in lines))
    return path


def test_planted_instructions_are_found_and_counted(ab):
    status, output = ab(HERE / "planted.patch")
    assert status == 1, output
    moved = [row for row in verdicts() if row["verdict"] in ("worse", "better")]
    assert {(row["case"], row["verdict"]) for row in moved} == {("pi-uncontended", "worse")}
    assert [row["new"] - row["base"] for row in moved if row["statistic"] == "p50"] == [PLANTED] * 2
    ((name, row),) = changed_functions().items()
    assert name == "futex_lock_pi" and float(row["base calls"]) == CALLS
    assert float(row["new"]) - float(row["base"]) == PLANTED * CALLS


def test_a_harmless_patch_gets_no_verdict_against_or_for_it(ab):
    status, output = ab(HERE / "harmless.patch")
    assert status == 0, output
    assert {row["verdict"] for row in verdicts()} <= {"same", "inconclusive"}
    assert {row["verdict"] for row in verdicts() if row["statistic"] == "p50"} == {"same"}
    assert any(row["base"] != row["new"] for row in verdicts()), "the patch moves no tick"
    assert not changed_functions()


def test_a_virtual_machine_gets_verdicts_and_no_counts(ab):
    with standing_in("qemu-arm64"):
        status, output = ab(
            HERE / "planted.patch", "--target=kvm", "--repeats=2", "--profile=smoke"
        )
    assert status in (0, 1) and {row["unit"] for row in verdicts()} == {"cycles"}, output
    assert "kvm (virtual machine)" in output and "functions were not counted" in output
    ended = re.findall(r"^  (base|patched): stock-paths", output, re.MULTILINE)
    assert ended == ["base", "patched", "patched", "base"]


def test_a_patch_that_does_not_compile(ab, tmp_path):
    status, output = ab(edited(tmp_path, "no_such_variable++;"))
    assert status == 2 and "no_such_variable" in output and not Path("results").exists()


def test_a_comment_changes_no_byte(ab, tmp_path):
    patch = tmp_path / "comment.patch"
    head = "--- a/kernel/futex/core.c\n+++ b/kernel/futex/core.c\n@@ -1160,1 +1160,2 @@\n"
    patch.write_text(f"{head} core_initcall(futex_init);\n+/* The end. */\n")
    status, output = ab(patch)
    assert status == 0 and "byte for byte" in output


def test_a_kernel_that_does_not_boot(ab, tmp_path):
    patch = tmp_path / "panic.patch"
    patch.write_text((HERE / "harmless.patch").read_text().replace("return 0;", 'panic("ours");'))
    status, output = ab(patch)
    assert status == 2 and "the patched kernel did not boot" in output
    assert "Kernel panic - not syncing: ours" in output


@pytest.mark.parametrize("experiment", ["anatomy", "schedulability", "hash-table", "inversion"])
def test_counting_changes_no_sample(smoke_eval, experiment):
    """Beside the other plugin in both its uses, on several CPUs, and with a time shift."""
    asked = {"variants": ("prio-inherit",), "phased": True}
    plain, counted = (smoke_eval(experiment, **asked, count_functions=on) for on in (False, True))
    assert plain.summary_path.read_text() == counted.summary_path.read_text()
    jobs = [job for path in counted.raw_files() for job in Bundle(path) if job.of_kind(Samples)]
    assert jobs and all(sum(job.of_kind(Functions)[0].instructions) > 100_000 for job in jobs)
