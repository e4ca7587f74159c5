"""The plans and analyses of the PI-CV experiments, on made-up records and on the board."""

import random
from dataclasses import replace

import pytest

from futexlab.experiments.picv import (
    EXPERIMENTS,
    client_server,
    helpers,
    overhead,
    tasksets,
    timeline,
)
from futexlab.experiments.picv.recorded import recorded_sets
from futexlab.model.experiment import PlanContext
from futexlab.model.findings import Verdict
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from futexlab.rta.analysis import analyse
from futexlab.rta.model import MS
from futexlab.rta.reader import parse_taskset
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders

YES, NO, UNKNOWN = Verdict.REPRODUCED, Verdict.NOT_REPRODUCED, Verdict.NOT_DECIDABLE

OWN_SET = """
[servers."disk, slow"]
priority = 5
[clients."Motor $1$ é"]
priority = 30
period_ms = 10
compute_ms = 1
offset_ms = 1.5
calls = [{ server = "disk, slow", time_ms = 2 }]
[clients.logger]
priority = 20
period_ms = 25
compute_ms = 1
calls = [{ server = "disk, slow", time_ms = 3 }, { server = "disk, slow", time_ms = 1 }]
"""


def verdicts(findings):
    return {claim.key: claim.verdict for claim in findings.claims}


def context(seed=1, **options):
    return PlanContext("default", seed, ("condvar", "picv"), 4, True, options)


def record_set(run, variant, case, taskset, worst, overheads=(0, 0, 0, 4 * MS)):
    """As fl-client-server would. ``worst`` has each client's response in ns."""
    run.new_job(variant)
    servers = [server.name for server in taskset.servers]
    for number, server in enumerate(taskset.servers):
        run.rows(variant, case, "servers", "server,priority", [number, server.priority])
        if case == "taskset":
            run.rows(variant, server.name, "server", "number", [number])
    for number, (c, response) in enumerate(zip(taskset.clients, worst, strict=True)):
        columns = "client,priority,period,deadline,offset,wcet,work,jobs,worst"
        timing = [c.period, c.deadline, c.offset, c.compute, c.compute, 1, response]
        run.rows(variant, case, "clients", columns, [number, c.priority, *timing])
        for call in c.calls:
            row = [number, servers.index(call.server), call.time, call.time]
            run.rows(variant, case, "calls", "client,server,wcet,work", row)
        if case == "taskset":
            run.rows(variant, c.name, "client", "number", [number])
            run.samples(variant, c.name, "response", [response // 1000], unit="ms", divisor=1000)
    run.rows(variant, case, "overheads", "release,call,tick,tick_period", overheads)


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.name)
def test_nothing_measured_decides_no_measurement(tmp_path, experiment):
    run = SyntheticRun(tmp_path, experiment.name).unsupported("picv", "needs the futexlab kernel")
    findings = experiment.analyse(run.results())
    assert {v for key, v in verdicts(findings).items() if key != "analysis"} == {UNKNOWN}
    assert_renders(findings, tmp_path)


@pytest.mark.parametrize(
    ("variant", "client1", "client2", "verdict"),
    [
        ("picv", 18_900, 28_900, YES),
        ("picv", 19_001, 28_900, NO),
        ("picv", 14_500, 28_900, NO),
        ("condvar", 33_900, 38_400, YES),
        ("condvar", 33_900, 29_000, NO),
    ],
)
def test_the_maxima_must_lie_in_their_ranges(tmp_path, variant, client1, client2, verdict):
    run = SyntheticRun(tmp_path, "client-server")
    record_set(
        run, variant, "taskset", tasksets.paper_taskset(), [client1 * 1000, client2 * 1000, MS]
    )
    found = verdicts(client_server.analyse(run.results()))
    assert (found["analysis"], found[f"maxima-{variant}"]) == (YES, verdict)


@pytest.mark.parametrize(
    ("sets", "excess", "verdict"), [(50, 0, YES), (49, 0, UNKNOWN), (50, 1, NO), (3, 1, NO)]
)
def test_random_sets_are_judged_with_the_overheads(tmp_path, sets, excess, verdict):
    run, taskset = SyntheticRun(tmp_path, "client-server"), parse_taskset(OWN_SET)
    # The first client's bound is 6 ms, with its own and the other's release.
    for number in range(sets):
        worst = 6 * MS + 2 * 700 + (excess if number == 1 else 0)
        record_set(run, "picv", "random", taskset, [worst, MS], (700, 0, 0, 4 * MS))
    assert verdicts(client_server.analyse(run.results()))["random-sets"] == verdict


def test_a_users_set_is_reported_without_its_file(tmp_path):
    run = SyntheticRun(tmp_path, "client-server", options={"taskset": "gone.toml"})
    taskset = parse_taskset(OWN_SET)
    record_set(run, "picv", "taskset", taskset, [5 * MS, 8 * MS])
    results = run.results()
    assert recorded_sets(results, "picv", "taskset")[0].stated == taskset

    findings = client_server.analyse(results)
    assert verdicts(findings) == {"own-set": YES}
    _, name, _, _, maximum, bound, _ = findings.tables[0].rows[0]
    assert (name, maximum.value, bound.value) == ("Motor $1$ é", 5, 6)
    assert not any(table.published for table in findings.tables)
    assert_renders(findings, tmp_path)


def test_an_unschedulable_set_is_called_so(tmp_path):
    run = SyntheticRun(tmp_path, "client-server")
    taskset = parse_taskset(OWN_SET.replace("period_ms = 25", "period_ms = 6"))
    record_set(run, "picv", "taskset", taskset, [5 * MS, 80 * MS])
    findings = client_server.analyse(run.results())
    assert verdicts(findings) == {"own-set": UNKNOWN}
    assert "not schedulable: there is no bound for logger" in findings.claims[0].evidence
    assert findings.tables[0].rows[1][-2:] == ["may miss", "may miss"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("period_ms = 25", "period_ms = 60000", "clients.logger: a run needs a period from"),
        ("time_ms = 3", "time_ms = 300", "of the CPU"),
        ("priority = 20", "", "clients.logger: priority is missing"),
    ],
)
def test_a_set_that_cannot_run_is_refused_before_the_boot(tmp_path, old, new, message):
    path = tmp_path / "set.toml"
    path.write_text(OWN_SET.replace(old, new))
    with pytest.raises(ValueError, match=message):
        tasksets.runnable_taskset(str(path))


def test_the_seed_decides_the_random_sets():
    jobs = client_server.plan(context())
    assert jobs == client_server.plan(context()) != client_server.plan(context(seed=2))
    assert len({job.args for job in jobs if job.variant == "picv"}) > 50
    assert len(client_server.plan(context(taskset=parse_taskset(OWN_SET)))) == 2


def test_staggering_changes_offsets_only():
    plain, staggered = (tasksets.random_taskset(random.Random(3), staggered=s) for s in (0, 1))
    assert any(response.blockers for response in analyse(plain))
    assert staggered.clients[0].offset > staggered.clients[-1].offset == 0
    assert tuple(replace(c, offset=0) for c in staggered.clients) == plain.clients


def record_schedule(run, variant, switches, priorities):
    """The consumer (0) waits from 1 to 9 ms. Events are (ms, thread, value)."""
    marks = [(1, 0, timeline.WAITS), (9, 0, timeline.RECEIVED)]
    for table, events in (("switches", switches), ("priorities", priorities), ("marks", marks)):
        rows = [(ms * MS, thread, value) for ms, thread, value in events]
        run.rows(variant, "inversion", table, "time,thread,value", rows)
    run.rows(variant, "inversion", "threads", "thread,priority", [(0, 40), (1, 30), (2, 20)])


INVERTED = [(0, 0, 40), (1, 2, 20), (3, 1, 30), (7, 2, 20), (9, 0, 40), (10, -1, 0)]
HELPED = [(0, 0, 40), (1, 2, 40), (9, 0, 40), (10, 1, 30), (14, 2, 20), (15, -1, 0)]


@pytest.mark.parametrize(
    ("switches", "verdict"),
    [(HELPED, YES), (INVERTED, NO), ([*HELPED[:4], (14, 2, 40), (15, -1, 0)], NO)],
    ids=["helped", "inverted", "priority kept"],
)
def test_the_timeline_is_judged_by_who_ran(tmp_path, switches, verdict):
    run = SyntheticRun(tmp_path, "picv-timeline")
    record_schedule(run, "condvar", INVERTED, [])
    record_schedule(run, "picv", switches, [(1, 2, 40), (9, 2, 20)] if verdict == YES else [])
    findings = timeline.analyse(run.results())
    assert verdicts(findings) == {"no-inversion": verdict, "through-a-mutex": UNKNOWN}
    assert [cell.value for cell in findings.tables[0].rows[0][2:]] == [8, 4]


@pytest.mark.parametrize(("power", "verdict"), [(1, YES), (1.5, NO), (0, UNKNOWN)])
def test_growth_with_the_helpers(tmp_path, power, verdict):
    run = SyntheticRun(tmp_path, "picv-helpers")
    for count in helpers.HELPERS:
        cost = 9000 + round(500 * count**power)
        run.samples("picv", f"helpers-{count}", "ping-pong", [cost, cost, 90_000 * count**2])
    assert verdicts(helpers.analyse(run.results())) == {"linear": verdict}


@pytest.mark.parametrize(("cost", "verdict"), [(1340, YES), (1360, NO)])
def test_durations_are_compared_without_the_probes_cost(tmp_path, cost, verdict):
    run = SyntheticRun(tmp_path, "picv-overhead")
    for variant, value in (("condvar", 1100), ("picv", cost)):
        run.samples(variant, "empty", "empty-call", [100, 130])
        run.samples(variant, "1p-1c-1a", "do-futex", [value] * 10)
    found = verdicts(overhead.analyse(run.results()))
    assert (found["small"], found["consumers"]) == (verdict, UNKNOWN)


@pytest.mark.board
@pytest.mark.parametrize("name", ["picv-timeline", "client-server", "picv-helpers"])
def test_the_board_reproduces(smoke_eval, name):
    experiment = next(each for each in EXPERIMENTS if each.name == name)
    findings = experiment.analyse(ExperimentResults(open_run(smoke_eval().path), name, CATALOGUE))
    # The smoke profile has too few random sets to decide, but enough to refute.
    others = {key: verdict for key, verdict in verdicts(findings).items() if verdict != YES}
    assert others in ({}, {"random-sets": UNKNOWN}), findings.claims


@pytest.mark.board
def test_the_board_runs_a_users_set(smoke_eval, tmp_path):
    path = tmp_path / "set.toml"
    path.write_text(OWN_SET)
    folder = smoke_eval("client-server", settings=(f"client-server.taskset={path}",))
    path.unlink()
    results = ExperimentResults(open_run(folder.path), "client-server", CATALOGUE)
    assert recorded_sets(results, "picv", "taskset")[0].stated == parse_taskset(OWN_SET)
    assert verdicts(client_server.analyse(results)) == {"own-set": YES}
    # It is blocked by the logger's first call, which is under way at its release.
    assert 5 < results.distribution("picv", "Motor $1$ é", "response").max <= 6
