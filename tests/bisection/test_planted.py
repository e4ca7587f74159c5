"""32 commits on Debian's Linux, really built and booted."""

import json

import pytest
from click.testing import CliRunner

from benchmarks.planted_history import BROKEN, SERIES, SLOW, planted_history
from futexlab.builder.cache import Cache
from futexlab.cli.main import main
from tests.bisection.repository import fingerprint

pytestmark = [pytest.mark.exhaustive, pytest.mark.board]


@pytest.fixture(scope="module")
def history():
    return planted_history(Cache.default())


def bisect(history, folder, good, bad):
    before = fingerprint(history.path)
    ends = history.commits[good], history.commits[bad]
    places = f"--results={folder}/results", f"--reports={folder}/reports"
    arguments = ["bisect", f"--kernel-src={history.path}", *ends, "--series", SERIES, *places]
    outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
    print(outcome.output)
    assert fingerprint(history.path) == before
    (answer,) = folder.glob("reports/*/bisect.json")
    return outcome.exit_code, json.loads(answer.read_text())


def test_the_slowdown_is_found_past_the_commit_that_does_not_build(history, tmp_path):
    status, answer = bisect(history, tmp_path, 0, -1)
    assert (status, answer["commit"]) == (0, history.commits[SLOW])
    (skipped,) = (step for step in answer["steps"] if step["verdict"] not in ("good", "bad"))
    assert skipped["commit"] == history.commits[BROKEN] and "undeclared" in skipped["why"]
    (parent,) = answer["confirmation"]
    assert parent["base_commit"] == history.commits[SLOW - 1]
    assert parent["verdict"] == "worse" and 0.04 < parent["change"] < 0.06


def test_two_ends_that_differ_only_in_their_boots_work_get_that_answer(history, tmp_path):
    status, answer = bisect(history, tmp_path, 0, SLOW - 1)
    assert (status, answer["answer"], answer["commit"], answer["steps"]) == (1, "same", None, [])
