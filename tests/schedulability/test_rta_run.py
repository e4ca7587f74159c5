"""``futexlab rta --run`` and ``--overheads``."""

import contextlib
import json
import random
from pathlib import Path

import pytest
from click.testing import CliRunner

import futexlab
from futexlab.cli.main import main
from futexlab.experiments.schedulability import confirming, outcomes
from futexlab.rta.locking.model import Costs, System, Task
from futexlab.rta.model import MS
from tests.browser import assert_sound, opened
from tests.synthetic import SyntheticRun

EXAMPLES = Path(futexlab.__file__).parent / "rta"
# With these offsets, `high` waits 1.5 ms for `low`. Released just after it, it waits 2 ms.
PAIR = """\
[locks.bus]
[tasks.high]
cpu = 5
priority = 90
period_ms = 10
offset_ms = 0.5
compute_ms = 0
sections = [{ lock = "bus", time_ms = 1 }]
[tasks."<b>low"]
cpu = 7
priority = 10
period_ms = 20
compute_ms = 0
sections = [{ lock = "bus", time_ms = 2 }]
"""


def rta(folder, *words, text=PAIR):
    (folder / "set.toml").write_text(text)
    with contextlib.chdir(folder):
        done = CliRunner().invoke(main, ["rta", *map(str, words), "set.toml"])
    print(done.output)
    return done


@pytest.fixture(scope="module")
def ran(board, tmp_path_factory):
    board()
    folder = tmp_path_factory.mktemp("pair")
    done = rta(folder, "--run", "--json", "--variants", "mpcp-du,fmlp-new")
    assert done.exit_code == 0
    return folder, json.loads(done.stdout)


def test_a_run_measures_what_the_schedule_must_be(ran):
    _, answer = ran
    assert answer["confirmed"]
    assert {each["variant"] for each in answer["measured"]} == {"mpcp-du", "fmlp-new"}
    for each in answer["measured"]:
        high = each["tasks"][0]
        assert high["as_written_ms"] == pytest.approx(2.5, rel=0.01)
        assert high["searched_ms"] == pytest.approx(3, rel=0.02)
        assert high["blocking_ms"] == pytest.approx(2, rel=0.03)
        assert high["blocking_ms"] <= high["blocking_bound_ms"]
        assert 0.95 < high["share_of_bound"] <= 1 and not high["misses"]


def test_the_report_draws_it_and_needs_no_file(ran):
    folder, _ = ran
    (folder / "set.toml").unlink(missing_ok=True)
    tables = futexlab.load(folder / "results/latest").tables("task-set")
    times = tables["response-times"]
    assert len(times) == 4 and (times["with overheads"] > times["bound"]).all()
    (index,) = folder.glob("reports/2*/index.html")
    assert "&lt;b&gt;low" in (index.parent / "task-set/mpcp.svg").read_text()
    with opened(index) as page:
        assert_sound(page, index)
        assert "No response time exceeded" in page.inner_text("#diagnosis")


def test_a_later_analysis_takes_the_runs_overheads(ran, tmp_path):
    folder, answer = ran
    done = rta(tmp_path, "--json", "--overheads", folder / "results/latest")
    assert done.exit_code == 0 and "qemu-arm64" in done.stderr
    assert json.loads(done.stdout)["tasks"] == answer["tasks"]
    without = json.loads(rta(tmp_path, "--json").stdout)["tasks"]
    assert without[0]["bound_ms"] == 3 < answer["tasks"][0]["bound_ms"]


def test_an_exceeded_bound_is_named_and_fails_the_command(board, tmp_path, monkeypatch):
    analyse = outcomes.analyse
    monkeypatch.setattr(outcomes, "analyse", lambda system, p, _: analyse(system, p, Costs()))
    board()
    alone = "[tasks.alone]\ncpu = 0\npriority = 9\nperiod_ms = 5\ncompute_ms = 1\n"
    done = rta(tmp_path, "--run", "--variants", "prio-inherit", text=alone)
    assert done.exit_code == 1
    assert "above its bound of 1.000 ms" in done.stdout and "does not confirm" in done.stdout


def test_the_file_s_dearer_overheads_still_count(board, tmp_path):
    board()
    text = PAIR + "[overheads]\nrelease_ms = 8\n"
    done = rta(tmp_path, "--run", "--variants", "mpcp-du", text=text)
    assert done.exit_code == 1 and "Not schedulable under mpcp-du" in done.stdout


def test_short_sections_are_worked_in_full_and_no_bound_confirms_nothing(board, tmp_path):
    board()
    sections = '{ lock = "a", time_ms = 0.0004 },' * 100
    text = "[locks.a]\n[tasks.t]\ncpu = 0\npriority = 9\nperiod_ms = 1\ndeadline_ms = 0.05\n"
    text += f"compute_ms = 0.04\nsections = [{sections}]\n"
    done = rta(tmp_path, "--run", "--json", "--variants", "pcp-du-bool", text=text)
    answer = json.loads(done.stdout)
    (task,) = answer["measured"][0]["tasks"]
    assert 0.08 < task["response_ms"] < 0.11 and task["misses"] == task["jobs"] > 0
    assert done.exit_code == 1 and not answer["confirmed"]


def test_an_overloaded_set_is_not_run_for_long():
    hog = Task("hog", 0, 20, MS, MS, 200 * MS)
    system = System((hog, Task("slow", 0, 10, 1_000 * MS, 1_000 * MS, MS)))
    played = confirming.trials(system, "pcp", random.Random(1), confirming.EMULATED_MARGIN)
    assert max(job.seconds for job in confirming.jobs("pcp", system, played)) < 35


def test_a_set_with_more_cpus_than_the_board_is_refused(board, tmp_path):
    board()
    task = "[tasks.t{0}]\ncpu = {0}\npriority = 9\nperiod_ms = 5\ncompute_ms = 1\n"
    done = rta(tmp_path, "--run", text="".join(map(task.format, range(5))))
    assert done.exit_code == 2 and "needs 5 CPUs, and there are 4" in done.stderr


def test_clients_and_servers_run_too_and_overheads_never_lower_a_bound(board, tmp_path):
    board()
    text = (EXAMPLES / "example.toml").read_text()
    assert rta(tmp_path, "--run", "--variants", "picv", text=text).exit_code == 0
    times = futexlab.load(tmp_path / "results/latest").tables("client-server")["response-times"]
    assert (times["with overheads"] > times["bound"]).all()
    assert (times["of the shortened work"] < times["with overheads"]).all()
    assert (times["maximum"] < times["bound"]).all()
    manifest = futexlab.load(tmp_path / "results/latest").manifest
    assert manifest.complete and "cpus" not in manifest.setup
    later = rta(tmp_path, "--json", "--overheads", "results/latest", text=text)
    assert json.loads(later.stdout)["clients"][0]["overhead_ms"] > 0


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--target", "host"], "--target can only be given with --run"),
        (["--run", "--variants", "pcp"], "does not hold for pcp"),
        (["--run", "--protocol", "inherit"], "inherit does not apply"),
        (["--overheads", "nowhere"], "nowhere"),
    ],
)
def test_what_cannot_work_is_refused_before_any_boot(tmp_path, words, complaint):
    done = rta(tmp_path, *words)
    assert done.exit_code == 2 and complaint in done.stderr


def test_a_run_without_overheads_is_not_taken_for_one_without_costs(tmp_path):
    run = SyntheticRun(tmp_path, "lock-overhead").samples("mpcp-du", "contended", "lock", [9])
    done = rta(tmp_path, "--overheads", run.write())
    assert done.exit_code == 2 and "--experiments schedulability" in done.stderr
