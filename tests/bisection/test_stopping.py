"""Whose fault a failure is, and going on after one."""

import subprocess
import sys

import pytest

from futexlab.model.sources import Sources
from futexlab.support import assets
from futexlab.support.locks import locked

SLOW = {"slow": 0.05}


@pytest.mark.parametrize(
    "complaint",
    [
        "fatal error: error writing to /tmp/cc.s: No space left on device",
        "gcc: fatal error: Killed signal terminated program cc1",
        "/bin/sh: 1: pahole: not found",
        "../certs/extract-cert.c:21:10: fatal error: openssl/bio.h: No such file or directory",
    ],
)
def test_no_commit_is_skipped_for_the_machines_fault(lab, complaint):
    commits = lab.linux.line(3, {1: SLOW})
    lab.build_fault = lambda commit: complaint if commit == commits[1] else None
    outcome = lab.bisect()
    assert outcome.exit_code == 2 and complaint in outcome.stderr
    lab.build_fault = lambda commit: None
    assert lab.bisect().exit_code == 0 and lab.json["commit"] == commits[1]


def test_a_header_that_the_commit_lacks_is_its_own_fault(lab):
    complaint = "../kernel/sys.c:9:10: fatal error: linux/new.h: No such file or directory"
    lab.linux.line(3, {1: {"build_error": complaint}, 2: SLOW | {"build_error": None}})
    assert lab.bisect().exit_code == 3 and lab.verdicts == {1: "skipped"}


def test_a_board_that_no_longer_boots_anything_stops_it(lab):
    commits = lab.linux.line(3, {1: SLOW})
    lab.boot_fault = lambda commit: lab.booted[1]
    outcome = lab.bisect()
    assert outcome.exit_code == 2 and "which worked before" in outcome.stderr
    lab.boot_fault = lambda commit: None
    assert lab.bisect().exit_code == 0 and lab.json["commit"] == commits[1]


def test_a_failure_that_does_not_come_again_skips_nothing(lab):
    commits = lab.linux.line(3, {1: SLOW})
    lab.boot_fault = lambda commit: commit == commits[1] and lab.booted[1] == 1
    assert lab.bisect().exit_code == 0 and lab.verdicts == {1: "bad"}


@pytest.mark.parametrize("end", [0, 1])
def test_an_end_that_does_not_build_is_an_error(lab, end):
    commits = lab.linux.line(2, {1: SLOW})
    lab.build_fault = lambda commit: "a.c:1:1: error: no" if commit == commits[end] else None
    outcome = lab.bisect()
    assert outcome.exit_code == 2
    assert f"the end {commits[end][:12]} cannot be measured:\nbuilding" in outcome.stderr


def _history(lab):
    """It takes 4 boots for the survey, and 4 each for two ends, two steps and two confirmations."""
    return lab.linux.line(5, {2: SLOW}), 28


def test_after_ctrl_c_only_the_boot_that_was_cut_short_is_repeated(lab):
    commits, boots = _history(lab)
    lab.stop_in, lab.boots_at_once = 15, 1
    outcome = lab.bisect()
    assert outcome.exit_code == 130 and "The same command goes on" in outcome.stderr
    assert lab.bisect().exit_code == 0 and lab.json["commit"] == commits[2]
    assert len(lab.boots) == boots + 1
    first = lab.json
    assert lab.bisect().exit_code == 0 and lab.json == first and len(lab.boots) == boots + 1


def test_the_same_after_sigkill(lab):
    commits, boots = _history(lab)
    command = [sys.executable, "-m", "tests.bisection.lab", lab.path, "15", *commits]
    assert subprocess.run(command, cwd=assets.root(), timeout=300).returncode == -9
    assert lab.bisect().exit_code == 0 and lab.json["commit"] == commits[2]
    assert len(lab.boots) == boots - 14


def test_a_skipped_commit_is_not_tried_again(lab):
    lab.linux.line(3, {1: {"panic": True}, 2: SLOW | {"panic": None}})
    lab.bisect()
    lab.boots.clear()
    assert lab.bisect().exit_code == 3 and lab.verdicts == {1: "skipped"} and not lab.boots


def test_samples_of_two_compilers_are_not_compared(lab):
    _history(lab)
    lab.stop_in = 13
    lab.bisect()
    lab.compiler = "13"
    outcome = lab.bisect()
    assert outcome.exit_code == 2 and "changed since the bisection began: gcc" in outcome.stderr


def test_our_own_sources_may_not_change_between_two_steps(lab, monkeypatch):
    _history(lab)
    monkeypatch.setattr(Sources, "below", lambda *_: {"a.c": b"edited" * bool(lab.booted[4])})
    outcome = lab.bisect()
    assert outcome.exit_code == 2 and "workloads have changed since" in outcome.stderr


def test_the_same_bisection_does_not_run_twice_at_once_but_another_may(lab):
    lab.linux.line(2, {1: SLOW})
    lab.bisect()
    (folder,) = (lab.path / "results").iterdir()
    with locked(folder, pytest.fail):
        assert "is still going" in lab.bisect().stderr
        assert lab.bisect("--seed=2").exit_code == 0
