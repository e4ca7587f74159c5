"""The runner and the record writer, built for this machine and fed real processes."""

import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest

from futexlab.model.plan import Plan, Task
from futexlab.results.records import Check, Count, Fact, Rows, Samples
from futexlab.run.oneoff import run_plans
from futexlab.support import assets
from futexlab.targets import host
from tests.pipeline.demo.experiments.demo import emit, samples

AWKWARD = 'tab\t "quoted" \\ %41 $(x) é\nnext line'
WRITER = r"""
#include <string.h>
#include "bench/record.h"

static uint32_t values[3000000];

int main(int argc, char **argv)
{
	const struct fl_series series = { "case", "metric", "ns", .thread = "t", .divisor = 4 };
	const int64_t cells[] = { 1, -2, INT64_MAX, 4 };

	if (!strcmp(argv[1], "fail"))
		fl_fail("because %s", argv[2]);
	if (!strcmp(argv[1], "refuse"))
		fl_unsupported("lacks %s", argv[2]);
	for (uint32_t i = 0; i < 3000000; i++)
		values[i] = i;
	fl_record_samples(&series, values, 3000000);
	fl_record_count("case", "lost", UINT64_MAX);
	fl_record_rows("case", "table", "a,b", cells, 2);
	fl_record_fact("text", "%s", argv[argc - 1]);
	fl_record_check("name", "variant", "passed", NULL);
	return 0;
}
"""


@pytest.fixture(scope="module")
def run():
    target = host.HostTarget()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(host, "_check_permissions", lambda: None)
        target.prepare()
    return lambda *tasks: run_plans(target, {"test": Plan(tasks)})["test"]


@pytest.fixture(scope="module")
def writer(tmp_path_factory):
    program = tmp_path_factory.mktemp("writer") / "writer"
    workloads = assets.root() / "workloads"
    command = ["gcc", f"-I{workloads}", workloads / "bench" / "record.c", "-xc", "-", "-o", program]
    subprocess.run(command, input=WRITER, text=True, check=True)
    return str(program)


def shell(script, **keywords):
    return Task(("sh", "-c", script), 1, **keywords)


def test_every_kind_of_record_arrives_unchanged(run, writer):
    result = run(Task((writer, "all", AWKWARD), 5, "experiment", "variant", 3, part=AWKWARD))
    (job,) = result.jobs
    assert (job.status, job.repetition, job.part, result.errors) == ("ok", 3, AWKWARD, [])
    values = np.concatenate([series.values for series in job.of_kind(Samples)])
    assert np.array_equal(values, np.arange(3_000_000))
    assert {(s.thread, s.divisor, s.apart) for s in job.of_kind(Samples)} == {("t", 4, None)}
    assert job.of_kind(Count) == [Count("case", "lost", 2**64 - 1)]
    assert job.of_kind(Rows)[0].cells.tolist() == [[1, -2], [2**63 - 1, 4]]
    assert job.of_kind(Fact) == [Fact("text", AWKWARD)]
    assert job.of_kind(Check) == [Check("name", "variant", "passed")]


def test_a_program_run_by_hand_prints_its_records(writer):
    output = subprocess.check_output([writer, "all", "hello"], text=True)
    assert "case metric: n 3000000, mean 374999.9 ns" in output
    assert "text = hello" in output


def test_each_way_to_end_has_its_status_and_reason(run, writer):
    result = run(
        Task((writer, "fail", AWKWARD), 1),
        Task((writer, "refuse", "a probe"), 1),
        shell("exit 3"),
        shell("kill -SEGV $$"),
        Task(("no-such-program",), 1),
        shell(emit(samples(1, 2, 3)[:-1])),
        shell("true"),
    )
    assert [(job.status, job.reason) for job in result.jobs] == [
        ("failed", f"because {AWKWARD}"),
        ("unsupported", "lacks a probe"),
        ("failed", "sh exited with status 3"),
        ("failed", "sh was killed by signal 11 (Segmentation fault)"),
        ("failed", "cannot start no-such-program: No such file or directory"),
        ("failed", "sh left a truncated record"),
        ("ok", ""),
    ]
    assert len(result.errors) == 5


def test_a_job_over_its_limit_is_killed_with_its_children(run, tmp_path):
    result = run(shell(f"sleep 600 & echo $! >{tmp_path}/child; wait", limit=2), shell("true"))
    assert [job.status for job in result.jobs] == ["failed", "ok"]
    assert "limit of 2 s" in result.jobs[0].reason
    assert not Path("/proc", (tmp_path / "child").read_text().strip()).exists()


def test_so_are_those_that_left_its_group_but_not_an_earlier_jobs(run, tmp_path):
    def daemon(name):
        """It is the child of another that has left the group."""
        path = tmp_path / name
        return f"setsid sh -c 'sleep 60 & echo $! >{path}; wait' & until [ -s {path} ]; do :; done"

    def process(name):
        return int((tmp_path / name).read_text())

    run(shell(daemon("earlier")), shell(f"{daemon('stray')}; wait", limit=2))
    os.kill(process("earlier"), signal.SIGKILL)
    assert not Path("/proc", str(process("stray"))).exists()


def test_a_flood_of_output_keeps_its_head_and_its_tail(run):
    result = run(shell("echo head; yes | head -c 40000000; echo tail"))
    assert not result.errors and len(result.console) < 34 << 20
    assert "\nhead\n" in result.console and "output is left out" in result.console
    assert result.console.endswith("y\ntail\nfl-runner: ok \n")


def test_a_board_that_prints_is_not_called_silent(run, monkeypatch):
    monkeypatch.setenv("FUTEXLAB_HANG_SECONDS", "3")
    (error,) = run(shell("while echo more; do sleep 0.01; done")).errors
    assert "it kept printing" in error and "silent" not in error


def test_a_variant_is_measured_only_after_passing_its_checks(run, tmp_path):
    statuses = {"good": 0, "bad": 1, "absent": 77}
    checks = [shell(f"exit {code}", variant=v, role="check") for v, code in statuses.items()]
    jobs = [shell(f"touch {tmp_path}/{v}", variant=v, gate=v) for v in [*statuses, "unchecked"]]
    result = run(*checks, *jobs)
    assert [job.status for job in result.jobs[3:]] == ["ok", "skipped", "unsupported", "failed"]
    assert [path.name for path in tmp_path.iterdir()] == ["good"]


def test_the_host_is_read_and_left_as_it_is(run):
    setting = Path("/proc/sys/kernel/sched_rt_runtime_us")
    before = setting.read_text()
    result = run(shell("true"))
    assert setting.read_text() == before
    assert result.facts["rt_runtime_us"] == before.strip()


def test_silence_past_the_users_limit_is_a_hang(run, monkeypatch):
    monkeypatch.setenv("FUTEXLAB_HANG_SECONDS", "1.5")
    assert "hung" in run(shell("sleep 20")).errors[0]
