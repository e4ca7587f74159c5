"""``futexlab run`` on this machine's own kernel. Its times are only bounded from below."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

import futexlab
from futexlab.cli.main import main
from futexlab.results.diagnoses import Cause, Sight
from futexlab.targets.host import HostTarget
from tests.diagnosis.running import HERE, MS, build, line_of, on_host

ROBOT = Path(__file__).parents[3] / "shared/failing/programs/robot.cpp"
GUARD = "--fail-on-inversion"


@pytest.fixture(autouse=True)
def host(board):
    if len(os.sched_getaffinity(0) & {0, 1}) < 2:
        pytest.skip("the scenes need CPUs 0 and 1")
    board("host")


def seeing_all(done):
    (sight,) = {(run.sight, run.obstacle) for run in done.results.diagnoses()}
    if sight[0] is not Sight.ALL:
        pytest.skip(f"the kernel's schedule is not shown to this user: {sight[1]}")
    return done


def launch_through(monkeypatch, *prefix):
    plain = HostTarget.launch_command
    monkeypatch.setattr(HostTarget, "launch_command", lambda *given: [*prefix, *plain(*given)])


@pytest.mark.parametrize("level", ["-O0", "-Og", "-O2"])
def test_the_first_frame_of_the_user_s_own_is_named(tmp_path, level):
    build(tmp_path, "loop.cpp", level, "-std=c++17")
    done = on_host(tmp_path)
    lines = {tag: line_of(tag, "loop.cpp") for tag in ("recorder", "steer", "gains")}
    assert f"for a mutex in steer (loop.cpp:{lines['steer']})\n" in done.output
    assert f"(priority 10), taken in recorder (loop.cpp:{lines['recorder']})" in done.output
    assert f"steer (loop.cpp:{lines['gains']}) rwlock #1" in done.output
    locks = {case for case in done.results.cases("glibc-normal") if "#" in case}
    names = "recorder (loop.cpp) #1", "recorder (loop.cpp) #2", "steer (loop.cpp) rwlock #1"
    assert locks == {f"app: {name}" for name in names}


def test_odd_stacks_and_recursion_leave_later_lines_their_names(tmp_path):
    build(tmp_path, "scenes.c")
    done = on_host(tmp_path, arguments="stacks chain")
    assert done.status == 0
    assert f"taken in hold_long (scenes.c:{line_of('hold_long')})" in done.output


def test_a_wait_is_recorded_as_long_as_the_program_found_it(tmp_path):
    build(tmp_path, "scenes.c")
    done = on_host(tmp_path, arguments="clocked")
    began, ended = map(
        int, (done.folder / "files/glibc-normal.0.recorded/wait").read_text().split()
    )
    episode = done.worst("clocked")
    assert began - 500 < episode.since < began + MS and ended - MS < episode.until < ended + 500


def test_the_guard_fails_only_where_a_wait_held_that_much(tmp_path):
    build(tmp_path, "scenes.c")
    done = seeing_all(on_host(tmp_path, GUARD, "2ms", arguments="chain"))
    assert done.status == 1
    assert "of priority inversion, and the limit is 2.00 ms" in done.output
    assert "ran instead of low: middle[" in done.output
    assert on_host(tmp_path, GUARD, "5 s", arguments="chain").status == 0
    cured = on_host(tmp_path, GUARD, "2ms", arguments="chain", variants="prio-inherit")
    assert cured.status == 0
    assert cured.worst("chain", "prio-inherit").split[Cause.WORK] > 3 * MS


def test_the_advice_names_the_cure_and_its_cost(tmp_path):
    build(tmp_path, "loop.cpp", "-std=c++17")
    done = seeing_all(on_host(tmp_path, variants="glibc-normal,futex,prio-inherit"))
    advice = done.output.partition("Advice\n")[2]
    assert "futex did not remove the inversion" in advice
    assert "prio-inherit removed the inversion that glibc-normal had." in advice
    assert "worst response in times.csv" in advice
    assert "middle lost up to" in advice


def test_files_are_kept_and_a_failure_keeps_the_locks(tmp_path):
    build(tmp_path, "loop.cpp", "-std=c++17")
    (tmp_path / "notes.txt").write_text("given\n")
    (tmp_path / "input").write_text("only read\n")
    options = "--repeats", "2", "--file", "notes.txt", "--file", "input"
    done = on_host(tmp_path, *options, arguments="3", variants="glibc-normal,futex")
    assert done.status == 1
    assert "under futex, app exited with status 3" in done.output
    assert "The program failed under glibc-normal, futex, and may have ended early" in done.output
    folders = sorted((done.folder / "files").iterdir())
    assert len(folders) == 8
    for folder in folders:
        assert sorted(path.name for path in folder.iterdir()) == ["notes.txt", "times.csv"]
        assert (folder / "notes.txt").read_text() == "given\nran\n"

    with pytest.warns(UserWarning, match="the program exited with status 3"):
        loaded = futexlab.load(done.folder)
    tables = loaded.tables("program")
    assert len(tables["locks"]) == 6
    assert tables["run-times"]["run time"].isna().all()
    samples = loaded.samples(variant="futex", case="times.csv (app)", metric="response")
    written = [(done.folder / f"files/futex.{n}/times.csv").read_text() for n in (0, 1)]
    expected = [int(line.split(",")[3]) for text in written for line in text.splitlines()[1:]]
    assert sorted(round(1000 * value) for value in samples["value"]) == sorted(expected)


def test_compare_finds_a_regression_after_a_rebuild_that_moves_every_line(tmp_path):
    build(tmp_path, "loop.cpp", "-std=c++17")
    base = on_host(tmp_path, "--repeats", "5", variants="prio-inherit")
    moved = tmp_path / "loop.cpp"
    moved.write_text("\n\nint padding(int x) { return x * x; }\n" + (HERE / "loop.cpp").read_text())
    build(tmp_path, moved, "-std=c++17", "-O0", f"-I{HERE}", "-DHOLD_MS=200")
    new = on_host(tmp_path, "--repeats", "5", variants="prio-inherit")
    words = ["compare", "--no-report", "--json", str(base.folder), str(new.folder)]
    found = json.loads(CliRunner().invoke(main, words).stdout)
    worse = {
        (row["case"], row["metric"]) for row in found["comparisons"] if row["verdict"] == "worse"
    }
    assert found["status"] == 1
    assert {("app: recorder (loop.cpp) #1", "hold"), ("times.csv (app)", "response")} <= worse
    assert not found["only_in_base"] and not found["only_in_new"]


def test_a_run_longer_than_the_buffers_keeps_its_first_and_last_inversion(tmp_path):
    build(tmp_path, "scenes.c")
    done = seeing_all(on_host(tmp_path, "--samples", "100", arguments="chain crowd reader"))
    assert done.verdict().runs[0].readings > 3
    assert done.worst("chain").inversion > 9 * MS and done.worst("reader").inversion > 9 * MS


def test_a_full_journal_keeps_the_worst_wait_and_counts_its_loss(tmp_path):
    build(tmp_path, "scenes.c")
    done = seeing_all(on_host(tmp_path, arguments="stall flood chain resume"))
    (run,) = done.verdict().runs
    assert 40_000 < run.lost < 45_000
    assert f"the buffer was full, and {run.lost:,} waits and holds were lost" in done.output
    assert done.worst("chain").inversion > 9 * MS
    assert done.cases("chain")[0].chain[-1].place[0].line == line_of("hold_long")


def test_the_guard_does_not_pass_a_wait_whose_schedule_was_lost(tmp_path):
    build(tmp_path, "scenes.c")
    done = seeing_all(on_host(tmp_path, GUARD, "2ms", arguments="stall crowd chain resume"))
    assert done.status == 1
    assert "a wait could not be seen" in done.output
    assert "scheduling events was full" in done.output
    # What was not seen is not zero.
    table = futexlab.load(done.folder).tables("program")["inversions"]
    assert table[["inverted", "worst inversion"]].isna().all(axis=None)
    assert done.results.distribution("glibc-normal", "app", "longest-inversion") is None


def test_the_program_s_own_switches_are_enough_to_name_the_threads(tmp_path, monkeypatch):
    container = "unshare", "--pid", "--fork", "--kill-child", "--mount-proc"
    if subprocess.run([*container, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make a PID namespace")
    launch_through(monkeypatch, *container)
    variants = "glibc-normal,prio-inherit,prio-protect"
    build(tmp_path, "scenes.c")
    done = on_host(tmp_path, arguments="chain client", variants=variants)
    assert {run.sight for run in done.results.diagnoses()} == {Sight.OWN_SWITCHES}
    assert "Not seen: other processes" in done.output
    table = futexlab.load(done.folder).tables("program")["inversions"]
    assert table["worst loss to a boost"].isna().all()
    for scene in ("chain", "client"):
        runners = [r for r in done.worst(scene).runners if r.cause is Cause.INVERSION]
        assert (
            sum(r.ns for r in runners if (r.thread.name, r.thread.priority) == ("middle", 50))
            > 9 * MS
        )
    assert not any(case.is_inverted for case in done.cases("chain", "prio-inherit"))
    # glibc's ceiling is still in force when a condition wait begins.
    assert done.worst("client", "prio-protect").waiter.priority == 80


def test_without_a_schedule_it_names_the_holders_and_clears_nobody(tmp_path, monkeypatch):
    build(tmp_path, "without_perf.c")
    launch_through(monkeypatch, shutil.move(tmp_path / "app", tmp_path / "without-perf"))
    build(tmp_path, "scenes.c")
    done = on_host(tmp_path, GUARD, "2ms", arguments="chain")
    assert done.status == 1
    assert "cannot tell" in done.output and "Not seen: which threads ran" in done.output
    assert f"taken in hold_long (scenes.c:{line_of('hold_long')})" in done.output
    assert "no priority inversion" not in done.output
    # Among ordinary threads there can be none.
    assert on_host(tmp_path, GUARD, "2ms", arguments="ordinary").status == 0


def test_a_user_without_real_time_rights_can_still_run_a_program(tmp_path, monkeypatch):
    monkeypatch.setattr("futexlab.targets.host._lacking_permissions", lambda: "lock memory")
    build(tmp_path, "scenes.c")
    done = on_host(tmp_path, arguments="ordinary")
    assert done.status == 0 and done.cases("ordinary")
    assert not done.results.manifest.checks
    assert any("protocol checks were left out" in note for note in done.results.manifest.notes)


@pytest.mark.skipif(not ROBOT.exists(), reason="the shared inputs are absent")
@pytest.mark.parametrize(
    ("mode", "taken"),
    [("mutex", "lock_guard g(R.state_mtx)"), ("rw", "unique_lock g("), ("sem", "sem_wait(")],
)
def test_the_robot_s_culprit_is_named_in_each_mode(tmp_path, mode, taken):
    line = max(n for n, text in enumerate(ROBOT.read_text().splitlines(), 1) if taken in text)
    build(tmp_path, ROBOT)
    done = seeing_all(
        on_host(tmp_path, arguments=f"{mode} 800", variants="glibc-normal,prio-inherit")
    )

    def culprits(variant):
        return {
            (link.holder.name, link.place[0].line, runner.thread.name)
            for case in done.cases("control", variant)
            for link in case.chain
            for runner in case.episode.runners
            if runner.cause is Cause.INVERSION
        }

    assert ("logger", line, "planner") in culprits("glibc-normal")
    assert (("logger", line, "planner") in culprits("prio-inherit")) == (mode != "mutex")
