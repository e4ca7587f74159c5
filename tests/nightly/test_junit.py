"""``futexlab nightly --junit``."""

from datetime import UTC, datetime, timedelta

import pytest

from futexlab.nightly.state import State
from tests.junit.reader import GREEN, Junit
from tests.nightly.lab import BOARD
from tests.nightly.test_boards import DEAD, SLOW, rack_of
from tests.nightly.test_inconclusive import ALL_NOISY

FILE = "--junit=night.xml"
VERDICT = f"{BOARD}.night/verdict"


def night(lab, *arguments, **run):
    status = lab.night(FILE, *arguments, **run).exit_code
    return status, Junit("night.xml", status)


def test_the_cases_keep_their_names_whatever_the_verdicts(lab):
    status, first = night(lab)
    assert status == 0 and first.results[VERDICT] == "skipped"
    assert "nothing to compare it with" in first.texts[VERDICT]
    status, good = night(lab)
    assert status == 0 and good.results[VERDICT] == "passed"
    status, slow = night(lab, slower={"pcp": 1.2})
    assert status == 1 and f"regression on {BOARD}" in slow.said
    for role in ("last good", "baseline"):
        assert f"{BOARD}.against {role}/demo / pcp / idle / lock: p50" in slow.red
    assert not any("mpcp-du" in name for name in slow.red)
    status, noisy = night(lab, shape=ALL_NOISY)
    assert status == 4 and noisy.results[VERDICT] == "failure"
    assert {result for name, result in noisy.results.items() if "against" in name} == {"skipped"}
    assert good.results.keys() == slow.results.keys() == noisy.results.keys()


def test_each_board_has_its_verdict(lab):
    night(lab, write=rack_of(a={}, b={}, c={}))
    status, read = night(lab, write=rack_of(a={}, b=SLOW, c=DEAD))
    verdicts = [read.results[f"{name}.night/verdict"] for name in "abc"]
    assert status == 2 and verdicts == ["passed", "failure", "error"]
    assert "it does not answer" in read.texts["c.night/verdict"]


def test_a_night_that_measures_nothing_is_red(lab):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    status, read = night(lab, "--before", r"printf '\033<no sources>'; exit 7")
    assert status == 2 and "<no sources>" in read.said
    assert night(lab, write=interrupted)[0] == 130
    with lab.folder.locked():
        status, read = night(lab)
    assert status == 3 and "another futexlab nightly" in read.said


def test_a_good_night_is_red_if_an_earlier_message_cannot_be_sent(lab):
    night(lab, "--notify=false", error="no")
    status, read = night(lab, "--notify=false")
    assert status == 2 and "A notification could not be sent" in read.said


@pytest.fixture
def due(lab):
    lab.folder.path.mkdir()
    lab.folder.save(State(scheduled=datetime.now(UTC) - timedelta(days=1)))
    return f"--due={datetime.now() - timedelta(hours=6):%H:%M}"


def test_only_a_start_that_runs_a_night_or_fails_writes_it(lab, due, monkeypatch):
    file = lab.path / "night.xml"
    file.write_text(GREEN)
    assert night(lab, due, error="no")[0] == 2
    last = file.read_bytes()
    assert lab.night(FILE, due).exit_code == 0
    with lab.folder.locked():
        assert lab.night(FILE, due).exit_code == 0
    assert lab.call(FILE, "--schedule=02:00").exit_code == 0
    assert lab.call(FILE, "--list").exit_code == 2
    assert file.read_bytes() == last
    assert f"  {FILE} " in (lab.folder.path / "schedule/run.sh").read_text()

    lab.folder.state_path.write_text("{")
    status, read = night(lab, due)
    assert status == 2 and "state.json" in read.said


def test_a_scheduled_night_is_red_while_it_runs(lab, due):
    seen = []
    night(lab, due, write=lambda *_, **__: seen.append(Junit("night.xml", 1).said))
    assert "it is still going" in seen[0]


def test_a_scheduled_night_tells_of_a_path_that_it_cannot_write(lab, due):
    assert lab.night(due, "--junit=/proc/nowhere/a.xml").exit_code == 2
    assert lab.asked is None and "cannot write to /proc/nowhere/a.xml" in lab.told[0]
