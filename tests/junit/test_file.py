"""The file itself: its text, its path, and that it agrees with every way to end."""

import errno
import os
import signal
import subprocess
import sys
import time

import pytest
from click.testing import CliRunner

from futexlab.cli import _junit
from futexlab.cli.main import main
from futexlab.support import assets
from futexlab.support.junit import Case, Result, as_xml
from tests.junit.reader import GREEN, Junit
from tests.pipeline.test_setup import make  # noqa: F401
from tests.test_compare import samples_csv

OUTCOME = Case("futexlab", "eval", "outcome", Result.ERROR, "No.")


def call(*words):
    return CliRunner().invoke(main, [*map(str, words)])


def test_any_text_stays_text(file):
    odd = "<a b='\"'>]]>&amp; µ \x00\x1b[0m\udcff\uffff [[ATTACHMENT|x]]\r\nnext"
    shown = "<a b='\"'>]]>&amp; µ \\x00\\x1b[0m\\udcff\\uffff [[ATTACHMENT\\x7cx]]\nnext"
    file.write_bytes(as_xml("t", [OUTCOME, *(Case(odd, r, odd, r, odd) for r in Result)]))
    assert list(Junit(file, 1).texts.items())[1:] == [
        (f"{shown}.{result}/{shown}", shown) for result in Result
    ]


def test_a_failure_does_not_hide_behind_a_case_of_the_same_name(file):
    twins = [Case("a", "b", "c", r, r) for r in (Result.PASSED, Result.FAILURE, Result.SKIPPED)]
    file.write_bytes(as_xml("t", [OUTCOME, *twins]))
    read = Junit(file, 1)
    assert read.results["a.b/c"] == "failure" and read.texts["a.b/c"].startswith("failure")


def test_a_long_console_keeps_its_start_and_its_end(file):
    text = f"first\n{'x' * 10_000_000}\nlast"
    file.write_bytes(as_xml("t", [OUTCOME, Case("a", "b", "c", Result.ERROR, text)]))
    kept = Junit(file, 1).texts["a.b/c"]
    assert kept.startswith("first") and kept.endswith("last") and file.stat().st_size < 100_000


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["eval", "--variants=nonesuch"], 1, "unknown variant 'nonesuch'"),
        (["eval", "--repeats=0"], 2, "0 is not in the range"),
        (["eval", "--nonesuch", "-x"], 2, "No such option"),
        (["eval", "--seed"], 2, "requires an argument"),
        (["eval", "--list"], 2, "omit --junit"),
        (["eval", "--resume=absent"], 1, "absent does not exist"),
        (["check", "--target=nonesuch"], 1, "unknown target"),
        (["compare", "a"], 2, "Missing argument"),
        (["compare", "a", "b"], 2, "does not exist"),
        (["nightly", "--experiments=nonesuch"], 2, "unknown experiment"),
        (["nightly", "--due=02:00", "--repeats=1"], 2, "1 is not in the range"),
    ],
)
def test_an_early_failure_replaces_the_last_outcome(file, words, status, said):
    assert call(words[0], "--junit", file, *words[1:]).exit_code == status
    assert said in Junit(file, status).said


def test_an_unknown_option_before_it_does_not_hide_it(file):
    assert call("eval", "--nonesuch", "3", f"--junit={file}").exit_code == 2
    assert "No such option" in Junit(file, 2).said


@pytest.mark.parametrize("error", [KeyboardInterrupt(), MemoryError(), ZeroDivisionError("bug")])
@pytest.mark.parametrize("command", ["eval", "compare"])
def test_a_crash_or_an_interrupt_is_an_error(file, monkeypatch, command, error):
    def fail(*_):
        raise error

    monkeypatch.setattr("futexlab.cli.eval.measure", fail)
    monkeypatch.setattr("futexlab.comparison.result.compare", fail)
    done = call(command, "--junit", file, *["a", "b"] * (command == "compare"))
    assert done.exit_code and Junit(file, done.exit_code).outcome == "error"


@pytest.mark.parametrize(
    ("how", "said"), [(signal.SIGKILL, "it was killed"), (signal.SIGTERM, "interrupted")]
)
def test_a_command_that_is_ended_as_it_starts_is_an_error(file, how, said):
    os.mkfifo("never.csv")
    command = [sys.executable, "-m", "futexlab", "compare", "--junit", file, *["never.csv"] * 2]
    environment = os.environ | {"PYTHONPATH": str(assets.root())}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        while file.read_text() == GREEN and process.poll() is None:
            time.sleep(0.005)
        process.send_signal(how)
    assert said in Junit(file, process.returncode).said


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("/proc/nowhere/a.xml", "cannot write to /proc/nowhere/a.xml"),
        ("junit.xml/a.xml", "cannot write to"),
        (".", "takes an ordinary file"),
        ("pipe", "takes an ordinary file"),
        ("base.csv", "is not JUnit XML"),
        ("", "--junit is empty"),
    ],
)
@pytest.mark.parametrize(
    "words", [["eval"], ["check"], ["nightly"], ["nightly", "--schedule=2:00"]]
)
def test_a_bad_path_is_refused_before_anything_is_made(file, words, path, said):
    os.mkfifo("pipe")
    samples = samples_csv(file.with_name("base.csv"), 1).read_text()
    done = call(*words, f"--junit={path}")
    assert done.exit_code and done.stderr.count(said) == 1, done.output
    assert {p.name for p in file.parent.iterdir()} == {"junit.xml", "pipe", "base.csv"}
    assert file.with_name("base.csv").read_text() == samples


@pytest.mark.parametrize("writes", [0, 1])
def test_a_full_disk_fails_the_command_and_leaves_nothing_green(file, monkeypatch, writes):
    write, left = _junit.write_whole, [None] * writes

    def until_full(*arguments):
        if not left:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(*arguments)
        left.pop()

    monkeypatch.setattr(_junit, "write_whole", until_full)
    side = samples_csv(file.with_name("a.csv"), 1)
    done = call("compare", side, side, "--no-report", "--junit", file)
    assert done.exit_code == 2 and "No space left" in done.stderr
    assert Junit(file, 2).outcome == "error" if writes else file.read_text() == ""


def test_folders_are_made_and_a_link_is_followed(file):
    file.with_name("link.xml").symlink_to("new/folder/a.xml")
    assert call("compare", "--junit=link.xml").exit_code == 2
    assert Junit("new/folder/a.xml", 2).outcome == "error"


def test_help_leaves_it_alone(file):
    assert call("eval", "--junit", file, "--help").exit_code == 0 and file.read_text() == GREEN


def test_make_passes_it_on_and_leaves_no_old_outcome_if_the_set_up_fails(file, make):  # noqa: F811
    assert make("eval", "JUNIT=a $b.xml") == ["eval", "--junit=a $b.xml"]
    file.with_name("scripts").joinpath("setup.sh").write_text("exit 1")
    file.with_name("notes").write_text("mine")
    for name in ("junit.xml", "notes"):
        with pytest.raises(subprocess.CalledProcessError):
            make("eval", f"JUNIT={name}")
    assert (file.read_text(), file.with_name("notes").read_text()) == ("", "mine")
