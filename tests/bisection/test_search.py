"""What a bisection answers, for histories of every shape."""

import json

import pytest

from futexlab.results.normalise import normalise
from tests.bisection.repository import makefile
from tests.synthetic import SyntheticRun

SLOW = {"slow": 0.05}
BROKEN = {"build_error": "kernel/sys.c:1:1: error: expected ';'"}


def test_the_slow_commit_is_found_past_one_that_does_not_build(lab):
    commits = lab.linux.line(16, {7: BROKEN, 8: {"build_error": None}, 11: SLOW})
    outcome = lab.bisect()
    assert outcome.exit_code == 0 and lab.json["commit"] == commits[11]
    assert f'The regression comes from {commits[11][:12]} ("Change 11").' in outcome.stdout
    assert lab.verdicts[7] == "skipped" and "skipped: it does not build" in outcome.stdout
    assert all(v == ("bad" if n >= 11 else "good") for n, v in lab.verdicts.items() if n != 7)
    (parent,) = lab.json["confirmation"]
    assert (parent["base_commit"], parent["base"], parent["new"]) == (commits[10], 1000, 1050)
    assert len({plan.phase_seed for commit, plan in lab.boots if commit == commits[0]}) == 4
    # The confirmation has repetitions of its own.
    seeds = [plan.tasks[-1].argv[1] for commit, plan in lab.boots if commit == commits[11]]
    assert len(seeds) == len(set(seeds)) == 8


def test_only_the_jobs_of_the_series_run(lab):
    lab.linux.line(3, {2: SLOW})
    assert lab.bisect(series="locks futex under load unlock").exit_code == 0
    ran = [{(t.variant, t.part) for t in p.tasks if t.role == "measure"} for _, p in lab.boots]
    assert ran[:4] == [{("futex", "idle"), ("futex", "under load")}] * 4
    assert all(jobs == {("futex", "under load")} for jobs in ran[4:])


def test_ends_that_do_not_differ_get_that_answer(lab):
    lab.linux.line(6, {2: SLOW, 4: {"slow": 0.01}})
    outcome = lab.bisect()
    assert outcome.exit_code == 1 and "The two ends do not differ." in outcome.stdout
    assert (lab.json["commit"], lab.json["steps"], set(lab.booted)) == (None, [], {0, 5})


def test_noisy_ends_are_not_called_the_same(lab):
    lab.linux.line(3, {1: {"noise": 0.3}})
    outcome = lab.bisect("--max-repeats=8")
    assert outcome.exit_code == 3 and lab.json["answer"] == "inconclusive"
    assert lab.booted[2] == 8 and "do not differ" not in outcome.stdout


def test_an_improvement_is_called_one(lab):
    commits = lab.linux.line(5, {3: {"slow": -0.1}})
    outcome = lab.bisect()
    assert lab.json["commit"] == commits[3] and "The improvement comes from" in outcome.stdout


def test_ends_in_the_wrong_order_are_swapped(lab):
    commits = lab.linux.line(3, {1: SLOW})
    outcome = lab.bisect(good=commits[2], bad=commits[0])
    assert lab.json["commit"] == commits[1] and "is the older commit" in outcome.stdout


def test_a_change_in_the_tail_alone_is_followed(lab):
    commits = lab.linux.line(4, {2: {"tail": 2}})
    assert lab.bisect().exit_code == 0
    assert (lab.json["statistic"], lab.json["commit"]) == ("p99", commits[2])
    assert lab.bisect("--statistic=p50").exit_code == 1
    assert "has no mean. --statistic takes p50, p99" in lab.bisect("--statistic=mean").stderr


@pytest.mark.parametrize("parts", [{2: 0.05, 5: 0.05}, dict.fromkeys(range(1, 8), 0.01)])
def test_a_change_spread_over_commits_is_not_blamed_on_one(lab, parts):
    lab.linux.line(8, {number: {f"slow{number}": part} for number, part in parts.items()})
    outcome = lab.bisect()
    assert outcome.exit_code == 3 and (lab.json["answer"], lab.json["commit"]) == ("spread", None)
    shares = [each["share"] for each in (*lab.json["confirmation"], *lab.json["elsewhere"])]
    assert shares[0] == pytest.approx(1 / len(parts)) and sum(shares) == pytest.approx(1)


def test_repetitions_are_added_where_they_are_needed(lab):
    commits = lab.linux.line(5, {2: {"slow": 0.2, "noise": 0.07}, 3: {"noise": None}})
    assert lab.bisect().exit_code == 0 and lab.json["commit"] == commits[2]
    repetitions = {lab.number_of(s["commit"]): s["repetitions"] for s in lab.json["steps"]}
    assert repetitions[1] == 4 < repetitions[2]


def test_a_step_that_stays_inconclusive_is_not_guessed(lab):
    commits = lab.linux.line(5, {2: SLOW | {"noise": 0.1}, 3: {"noise": None}})
    outcome = lab.bisect("--max-repeats=8")
    assert outcome.exit_code == 3 and lab.verdicts[2] == "inconclusive"
    assert lab.json["candidates"] == commits[2:4] and lab.json["commit"] is None
    assert lab.bisect("--max-repeats=16").exit_code == 3 and lab.booted[2] == 16


def test_it_gives_up_on_a_range_that_is_all_noise(lab):
    lab.linux.line(12, {1: {"noise": 0.5}, 11: SLOW | {"noise": None}})
    assert "stopped after 3 inconclusive steps" in lab.bisect("--max-repeats=4").stdout
    assert len(lab.json["steps"]) == 3 and len(lab.json["candidates"]) == 11


def test_a_commit_that_fresh_repetitions_clear_is_not_blamed(lab, monkeypatch):
    """The board changes after the good end has been measured."""
    lab.linux.line(4, {})
    opened = lab._open

    def drifting(*arguments):
        board = opened(*arguments)
        prepare = board.prepare

        def prepared():
            provenance = prepare()
            board._traits["slow"] = 0.1 * (len(lab.boots) >= 8)
            return provenance

        board.prepare = prepared
        return board

    monkeypatch.setattr("futexlab.bisection.question.open_target", drifting)
    outcome = lab.bisect()
    assert outcome.exit_code == 3 and lab.json["answer"] == "unconfirmed"
    assert "fresh repetitions do not confirm it" in outcome.stdout


@pytest.mark.parametrize(
    ("fault", "gist"),
    [
        ("panic", "it does not boot, or its job fails"),
        ("job_fails", "it does not boot, or its job fails"),
        ("silent", "it gives no samples"),
    ],
)
def test_a_skipped_neighbour_leaves_candidates(lab, fault, gist):
    commits = lab.linux.line(4, {2: {fault: True}, 3: SLOW | {fault: None}})
    outcome = lab.bisect()
    assert outcome.exit_code == 3 and lab.json["candidates"] == commits[2:]
    assert f"skipped: {gist}" in outcome.stdout and "among 2 commits" in outcome.stdout
    assert lab.json["confirmation"][0]["base_commit"] == commits[1]


def test_commits_that_the_user_skips_are_not_built(lab):
    commits = lab.linux.line(8, {6: SLOW})
    assert lab.bisect(f"--skip={commits[0]}..{commits[3]}", "--skip=HEAD~3").exit_code == 0
    assert set(lab.booted) == {0, 5, 6, 7}


@pytest.mark.parametrize("where", ["branch", "merge"])
def test_the_commit_may_be_on_a_branch_from_before_good_or_be_its_merge(lab, where):
    linux = lab.linux
    linux.git("branch", "topic")
    good, first_parent = linux.commit(), linux.commit()
    linux.git("switch", "--quiet", "topic")
    before, on_branch = linux.commit(), linux.commit(**SLOW if where == "branch" else {})
    second_parent = linux.commit()
    linux.git("switch", "--quiet", "main")
    merge = linux.merge("topic", **SLOW if where == "merge" else {})
    linux.commit()
    assert lab.bisect(good=good).exit_code == 0
    found = lab.json["commit"], [each["base_commit"] for each in lab.json["confirmation"]]
    expected = {"branch": (on_branch, [before]), "merge": (merge, [first_parent, second_parent])}
    assert found == expected[where]


@pytest.mark.parametrize("changed", ["bad", "good"])
def test_a_good_end_that_is_no_ancestor(lab, changed):
    linux = lab.linux
    fork = linux.commit()
    linux.git("switch", "--quiet", "--create", "stable")
    good = linux.commit(**{"slow": -0.1} if changed == "good" else {})
    linux.git("switch", "--quiet", "main")
    linux.line(6, {4: SLOW} if changed == "bad" else {})
    outcome = lab.bisect(good=good)
    assert lab.json["steps"][0]["commit"] == fork
    if changed == "bad":
        assert lab.json["commit"] == linux.commits[4]
    else:
        assert outcome.exit_code == 3 and lab.json["answer"] == "before-fork"
        assert f"bisect {fork[:12]} {good[:12]}" in outcome.stdout


def test_commits_of_several_series_are_all_built_without_the_hooks(lab):
    """Both ends are of one series, and only a commit between them is not."""
    for series, traits in (("6.13", {}), ("6.12", SLOW)):
        lab.linux.write("Makefile", makefile(series))
        lab.linux.commit(**traits)
    refusal = lab.bisect(series="locks / detfutex / idle / lock")
    assert refusal.exit_code == 2 and "cannot measure detfutex" in refusal.stderr
    assert "Linux 6.12, 6.13" in refusal.stderr and not lab.flavours
    assert "without futexlab's hooks" in lab.bisect().stdout and lab.flavours == {("unpatched",)}


def test_one_series_keeps_the_hooks(lab):
    lab.linux.line(2, {1: SLOW})
    assert lab.bisect(series="locks/detfutex/idle/lock").exit_code == 0 and lab.flavours == {()}


@pytest.mark.parametrize(
    ("name", "said", "is_built"),
    [
        ("lock / futex / idle / lock", "Did you mean 'locks'?", False),
        ("locks / futx / idle / lock", "Did you mean 'futex'?", False),
        ("locks", "names no variant of futex, detfutex", False),
        (" / ", "--series is empty", False),
        ("locks / futex / idel / lock", "nearest are:\n  locks / futex / idle / lock\n", True),
        ("locks / futex / idle", "any of 2 series:\n  locks / futex / idle / lock\n", True),
    ],
)
def test_a_wrong_name_is_refused_as_soon_as_that_shows(lab, name, said, is_built):
    lab.linux.commit()
    outcome = lab.bisect(series=name)
    assert outcome.exit_code == 2 and said in outcome.stderr
    assert set(lab.booted) == ({0} if is_built else set())


def test_stored_runs_warn_of_a_wrong_case_before_anything_is_built(lab):
    lab.linux.commit()
    run = SyntheticRun(lab.path / "results", "locks").samples("futex", "idle", "lock", [1]).write()
    normalise(run)
    lab.build_fault = lambda commit: "a.c:1:1: error: no"
    assert (
        "nearest are:\n  locks / futex / idle / lock\n" in lab.bisect(series="locks futex x").stderr
    )
    assert "Warning" not in lab.bisect().stderr


def test_the_report_shows_each_step_and_takes_subjects_for_text(lab):
    subject = "<script>alert(1)</script> $x_$ \x1b[31m" + "long" * 30
    commits = lab.linux.line(
        6, {2: BROKEN, 3: {"build_error": None}, 4: SLOW | {"subject": subject}}
    )
    assert "\x1b" not in lab.bisect().output
    index = lab.write_report(lab.result, lab.path / "report")
    html, plot = index.read_text(), (index.parent / "figures/steps.svg").read_text()
    assert "<script>" not in html and "&lt;script&gt;" in html and "expected &#39;;&#39;" in html
    for number, step in enumerate(lab.json["steps"], 1):
        assert step["commit"][:12] in plot and f"step {number}: {step['verdict']}" in plot
    assert json.loads((index.parent / "bisect.json").read_text())["commit"] == commits[4]
