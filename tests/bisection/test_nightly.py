"""The command in a nightly regression's message."""

import shlex

import pytest

from futexlab.nightly.messages import of_night
from tests.bisection.repository import Linux
from tests.nightly.lab import Lab as Nights
from tests.nightly.test_inconclusive import noisy
from tests.synthetic import SyntheticRun

SLOWER = {"pcp": 1.1}


@pytest.fixture
def nights(tmp_path, monkeypatch):
    nights = Nights(tmp_path, monkeypatch)
    nights.linux = Linux(tmp_path / "linux")
    return nights


def commands(nights):
    lines = (line.strip() for line in nights.told[-1].splitlines())
    return [shlex.split(line) for line in lines if line.startswith("futexlab bisect ")]


def ends(nights):
    numbers = {commit[:12]: number for number, commit in enumerate(nights.linux.commits)}
    return [(numbers[words[2]], numbers[words[3]]) for words in commands(nights)]


def test_the_command_finds_the_commit_from_any_folder(lab, monkeypatch):
    nights = Nights(lab.path, monkeypatch)
    options = "--kernel-src=my  linux", "--profile=smoke", "--flavour=debug", "--tolerance=2%"

    def write(results, seed, cost):
        run = SyntheticRun(results, "locks", profile="smoke")
        for repetition in range(10):
            run.samples("futex", "under load", "lock", [cost] * 10, run=repetition)
        run.write()

    nights.night(*options, write=write, cost=1000)
    commits = lab.linux.line(4, {2: {"slow": 0.025}})
    assert nights.night(*options, write=write, cost=1025).exit_code == 1
    (lab.path / "elsewhere").mkdir()
    monkeypatch.chdir(lab.path / "elsewhere")
    ((program, *words),) = commands(nights)
    assert program == "futexlab" and lab.call(*words).exit_code == 0
    assert lab.json["commit"] == commits[2] and lab.json["series"]["case"] == "under load"
    assert lab.flavours == {("debug",)} and lab.result.manifest.profile == "smoke"


def test_later_nights_keep_the_range_in_which_it_began(nights):
    for slower in (None, None, SLOWER, SLOWER):
        nights.linux.commit()
        nights.night("--kernel-src=linux", slower=slower)
    assert ends(nights) == [(2, 3)]


def test_a_figure_that_was_held_goes_back_to_the_night_that_vouched_for_it(nights):
    for run in ({}, {}, {"slower": SLOWER, "shape": {"pcp": noisy}}, {"slower": SLOWER}):
        nights.linux.commit()
        nights.night("--kernel-src=linux", **run)
    assert nights.result(2).status == "good" and ends(nights) == [(2, 4)]


def test_creep_goes_back_to_the_baseline(nights):
    for factor in (1, 1.02, 1.04):
        nights.linux.commit()
        nights.night("--kernel-src=linux", slower={"pcp": factor})
    assert ends(nights) == [(1, 3)]


def test_a_rack_gets_its_board_and_an_experiment_only_its_own_settings(nights):
    for slower in (None, SLOWER):
        nights.linux.commit()
        nights.night("--kernel-src=linux", slower=slower)
    state = nights.state
    state.nights[-1].bisect_options += ["--inventory=/lab.yml", "--set=demo.a=1 2", "--set=b.a=1"]
    body = of_night(nights.folder, state, state.nights[-1]).body
    assert "--inventory=/lab.yml '--set=demo.a=1 2' --limit=qemu-arm64\n" in body


def test_without_a_range_it_says_what_it_knows(nights):
    nights.night("--kernel-src=linux")
    nights.night("--kernel-src=linux", slower=SLOWER)
    assert f"both had commit {nights.linux.commits[0][:12]}.\n" in nights.told[-1]
    assert not commands(nights) and "not committed" not in nights.told[-1]


def test_uncommitted_changes_and_other_flavours_are_told(nights):
    nights.night("--kernel-src=linux")
    nights.linux.commit()
    nights.linux.write("Kconfig", "edited")
    nights.night("--kernel-src=linux", "--flavour=debug", slower=SLOWER)
    assert ends(nights) == [(0, 1)] and "this changed too: --flavour.\n" in nights.told[-1]
    assert f"The kernel of {nights.names[1]} also had changes that were not" in nights.told[-1]


def test_a_night_without_a_git_tree_gives_no_command(nights):
    nights.night()
    nights.night("--kernel-src=linux", slower=SLOWER)
    assert f"no git commit is recorded for the kernel of {nights.names[0]}." in nights.told[-1]
    assert not commands(nights)
