"""What a night is compared with, and what follows from its verdicts."""

import shutil

import pytest

from futexlab.comparison.verdicts import Settings
from futexlab.nightly.judging import shared
from tests.nightly.fake_eval import write_run
from tests.nightly.lab import BOARD

QUIET = {"last good": [], "baseline": []}


def test_a_slowdown_is_flagged_on_its_night_only(lab):
    nights = [lab.night(), lab.night(), lab.night(slower={"pcp": 1.1}), lab.night()]
    assert [night.exit_code for night in nights] == [0, 0, 1, 0]
    assert lab.flagged(2) == {"last good": ["pcp"], "baseline": ["pcp"]}
    assert "--repeats=10" in lab.asked
    (message,) = lab.told
    assert message.startswith(f"futexlab nightly {lab.names[2]}: regression on {BOARD}\n")
    assert "demo / pcp / idle / lock, p50" in message and "(+10%), new" in message
    assert [v.against for v in lab.result().verdicts] == [lab.names[1], lab.names[0]]
    assert lab.result().verdicts[0].tally["same"] == 8


def test_a_regression_stays_flagged_until_it_is_accepted(lab):
    slow = {"pcp": 1.1}
    lab.night()
    lab.night(slower=slow)
    lab.night(slower=slow, error="the board died")
    assert lab.night(slower=slow).exit_code == 1
    assert f"since {lab.names[1]}" in lab.told[-1]
    assert lab.state.boards[BOARD].last_good.name == lab.names[0]

    assert lab.call("--accept", "latest").exit_code == 0
    assert "already accepted" in lab.call("--accept", "latest").output
    assert "no verdicts against the present" in lab.call("--accept", lab.names[1]).output
    assert lab.night(slower=slow).exit_code == 0
    assert lab.flagged() == QUIET and len(lab.told) == 3


def test_the_baseline_catches_creep_also_across_an_acceptance(lab):
    lab.night()
    lab.night(slower={"pcp": 1.2, "mpcp-du": 1.02})
    lab.call("--accept", "latest")
    assert lab.night(slower={"pcp": 1.2, "mpcp-du": 1.04}).exit_code == 1
    assert lab.flagged() == {"last good": [], "baseline": ["mpcp-du"]}


def test_the_last_good_run_catches_the_loss_of_a_gain(lab):
    lab.night()
    assert lab.night(slower={"pcp": 0.5}).exit_code == 0
    assert lab.night().exit_code == 1
    assert lab.flagged() == {"last good": ["pcp"], "baseline": []}


def test_an_incomplete_run_is_judged_but_never_a_reference(lab):
    assert lab.night(error="a job failed").exit_code == 2
    assert not lab.state.boards
    assert "incomplete" in lab.call("--pin", "latest").output
    lab.night()
    assert lab.night(slower={"pcp": 1.1}, error="a job failed").exit_code == 2
    assert f"failure on {BOARD}; regression on {BOARD}" in lab.told[-1]
    assert "incomplete" in lab.call("--accept", "latest").output
    assert lab.state.boards[BOARD].last_good.name == lab.names[1]


def test_a_variant_that_vanishes_is_a_failure_unless_it_was_left_out(lab):
    lab.night()
    assert lab.night(costs={"pcp": 1000}, asked=["mpcp-du"]).exit_code == 2
    assert "no samples any more: demo / mpcp-du / idle / lock" in lab.told[0]
    assert lab.night(costs={"pcp": 1000}).exit_code == 0


@pytest.mark.parametrize(
    ("tonight", "cause"),
    [
        ({"profile": "paper"}, "its profile was smoke, and is now paper"),
        ({"costs": {"futex": 1000}}, "no variant in common"),
    ],
)
def test_other_work_gets_no_verdict_until_it_is_pinned(lab, tonight, cause):
    lab.night(costs={"pcp": 1000})
    assert lab.night(**tonight).exit_code == 2
    assert cause in lab.told[0]
    assert lab.call("--accept", "latest").exit_code == 2
    assert lab.call("--pin", "latest").exit_code == 0
    assert lab.night(**tonight).exit_code == 0


def test_a_lost_baseline_is_a_failure_and_is_not_replaced(lab):
    lab.night()
    lab.night()
    shutil.rmtree(lab.folder.path / lab.result(0).run)
    assert lab.night().exit_code == 2
    assert f"no verdict against {lab.names[0]} (baseline)" in lab.told[0]
    assert lab.state.boards[BOARD].baseline.name == lab.names[0]


def test_a_run_from_elsewhere_is_pinned_as_a_copy(lab):
    single = write_run(lab.path / "single", repeats=1)
    assert "one repetition" in lab.call("--pin", str(single)).output
    release = write_run(lab.path / "results")
    assert lab.call("--pin", str(release)).exit_code == 0
    shutil.rmtree(release)
    assert lab.night(slower={"pcp": 1.1}).exit_code == 1
    assert lab.result().verdicts[0].against == release.name


def test_the_folder_can_be_moved(lab):
    lab.night()
    lab.folder.path.rename(lab.path / "moved")
    assert lab.night("--folder", "moved", slower={"pcp": 1.1}).exit_code == 1


def test_the_tolerance_is_the_users(lab):
    lab.night()
    assert lab.night("--tolerance", "20%", slower={"pcp": 1.1}).exit_code == 0


def test_boards_and_references_share_the_risk_of_a_false_alarm():
    assert 1 - shared(Settings(confidence=0.95), 8).confidence == pytest.approx(0.05 / 16)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--experiments", "lock-overhed"], "Did you mean 'lock-overhead'"),
        (["--target", "moon"], "unknown target 'moon'"),
        (["--repeats", "1"], "--repeats"),
        (["--keep-nights", "0"], "--keep-nights"),
        (["--time-limit", "soon"], "'soon' is not a duration"),
        (["--notify", " "], "--notify is empty"),
        (["--schedule", "24:00"], "not a time"),
        (["--schedule", "02:00", "--variants", "nope"], "unknown variant 'nope'"),
        (["--schedule", "02:00", "--list"], "Choose one"),
        (["--pin", "latest"], "no night yet"),
        (["--pin", "latest", "--seed", "2"], "omit --seed"),
        (["--board", "a"], "goes with --pin"),
    ],
)
def test_bad_options_are_refused_before_anything_is_recorded(lab, arguments, cause):
    outcome = lab.call(*arguments)
    assert outcome.exit_code == 2 and cause in outcome.output
    assert not lab.folder.state_path.exists()


def test_unknown_nights_and_boards_are_named(lab):
    lab.night()
    assert f"The latest are {lab.names[0]}" in lab.call("--pin", "yesterday").output
    assert "unknown board 'b'" in lab.call("--pin", "latest", "--board", "b").output
    assert "nothing to accept" in lab.call("--accept", "latest").output
    assert f"{BOARD}: baseline {lab.names[0]}" in lab.call("--list").output
