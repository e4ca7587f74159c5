"""The plans and analyses of the PI-CV experiments, on made-up records and on the board."""

import random
from dataclasses import replace

import pytest

from futexlab.experiments.picv import (
    EXPERIMENTS,
    client_server,
    helpers,
    overhead,
    overhead_claims,
    response_claims,
    tasksets,
    timeline,
)
from futexlab.experiments.picv.durations import SCENARIOS, UNHELPED
from futexlab.experiments.picv.published import BOUND_MS, RESPONSE_MS, US_PER_HELPER
from futexlab.experiments.picv.recorded import recorded_sets
from futexlab.model.experiment import PlanContext
from futexlab.model.findings import Verdict
from futexlab.model.request import Request
from futexlab.results.normalise import open_run
from futexlab.results.view import ExperimentResults
from futexlab.rta.analysis import analyse
from futexlab.rta.model import MS
from futexlab.rta.reader import parse_taskset
from futexlab.run.measure import measure
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun, assert_renders

YES, NO, UNKNOWN = Verdict.REPRODUCED, Verdict.NOT_REPRODUCED, Verdict.NOT_DECIDABLE
BETTER, PASSED = Verdict.BETTER, Verdict.PASSED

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


def record_set(run, variant, case, taskset, worst, overheads=(0, 0, 0, 4 * MS), overrun=None):
    """As fl-client-server would. ``worst`` has each client's response in ns.

    Without an ``overrun`` of each client's computing, it is a run that did not record any.
    """
    run.new_job(variant)
    servers = [server.name for server in taskset.servers]
    for number, server in enumerate(taskset.servers):
        run.rows(variant, case, "servers", "server,priority", [number, server.priority])
        if case == "taskset":
            run.rows(variant, server.name, "server", "number", [number])
    for number, (c, response) in enumerate(zip(taskset.clients, worst, strict=True)):
        columns = "client,priority,period,deadline,offset,wcet,work,jobs,worst"
        timing = [c.period, c.deadline, c.offset, c.compute, c.compute, 1, response]
        if overrun is not None:
            columns, timing = f"{columns},took", [*timing, c.compute + overrun]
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
    assert set(verdicts(findings).values()) == {UNKNOWN}
    assert_renders(findings, tmp_path)


def record_table(run, table, **conditions):
    """Twenty jobs of each client, with the mean, 90th percentile and maximum in ``table``."""
    for variant in ("condvar", "picv"):
        worst = [round(table[variant, client].max * 1000) * 1000 for client in BOUND_MS]
        record_set(run, variant, "taskset", tasksets.paper_taskset(), [*worst, MS], **conditions)
        for client in BOUND_MS:
            mean, p90, most = table[variant, client]
            rest = [(20 * mean - 4 * p90 - most) / 15] * 15 + [p90] * 4
            us = [round(1000 * ms) for ms in rest]
            run.samples(variant, client, "response", us, unit="ms", divisor=1000)


def record_responses(run, *, as_published):
    """The opposite is Table II with its two halves swapped."""
    other = {"condvar": "picv", "picv": "condvar"}
    swapped = {(other[variant], client): each for (variant, client), each in RESPONSE_MS.items()}
    table = RESPONSE_MS if as_published else swapped
    for _ in range(2):
        record_table(run, table)
    worst = [round(table["picv", client].max * MS) for client in BOUND_MS]
    for _ in range(50):
        record_set(run, "picv", "random", tasksets.paper_taskset(), [*worst, MS])


def judged_table(folder, changes, **conditions):
    run = SyntheticRun(folder, "client-server")
    table = {key: each._replace(**changes.get(key, {})) for key, each in RESPONSE_MS.items()}
    for _ in range(2):
        record_table(run, table, **conditions)
    return verdicts(client_server.analyse(run.results()))


@pytest.mark.parametrize(
    ("maximum", "conditions", "verdict"),
    [
        (19.001, {}, NO),
        (19.19, {"overrun": MS // 5}, YES),
        (19.21, {"overrun": MS // 5}, NO),
        (19.19, {"overheads": (0, MS // 10, 0, 4 * MS)}, YES),
        (19.21, {"overheads": (0, MS // 10, 0, 4 * MS)}, NO),
        (19.21, {"overrun": 30 * MS}, UNKNOWN),
        (14.5, {}, NO),
    ],
)
def test_a_maximum_may_pass_the_bound_by_what_was_measured(tmp_path, maximum, conditions, verdict):
    changes = {("picv", "client1"): {"max": maximum, "p90": 14.5, "mean": 14}}
    assert judged_table(tmp_path, changes, **conditions)["maxima-picv"] == verdict


def test_one_mean_that_misses_counts(tmp_path):
    found = judged_table(tmp_path, {("condvar", "client2"): {"mean": 27.8}})
    assert [key for key, verdict in found.items() if verdict == NO] == ["responses-client2"]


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
    assert verdicts(findings) == {"own-set": PASSED}
    _, name, _, _, maximum, bound, with_overheads, _ = findings.tables[0].rows[0]
    assert with_overheads.value >= bound.value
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
    assert findings.tables[0].rows[1][-3:] == ["may miss"] * 3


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


def record_schedule(run, variant, case, switches):
    """The consumer (0) waits from 1 ms until it runs again. Events are (ms, thread, priority)."""
    received = next(ms for ms, thread, _ in switches[1:] if thread == 0)
    marks = [(1, 0, timeline.WAITS), (received, 0, timeline.RECEIVED)]
    for table, events in (("switches", switches), ("marks", marks)):
        rows = [(ms * MS, thread, value) for ms, thread, value in events]
        run.rows(variant, case, table, "time,thread,value", rows)
    run.rows(variant, case, "threads", "thread,priority", [(0, 40), (1, 30), (2, 20), (3, 10)])


INVERTED = [(0, 0, 40), (1, 2, 20), (3, 1, 30), (7, 2, 20), (9, 0, 40), (10, -1, 0)]
HELPED = [(0, 0, 40), (1, 2, 40), (5, 0, 40), (6, 1, 30), (10, 2, 20), (11, -1, 0)]
THROUGH_MUTEX = [*HELPED[:2], (2, 3, 40), (3, 2, 40), *HELPED[2:5], (11, 3, 10), (12, -1, 0)]


def record_schedules(run, *, as_published):
    for case, helped in (("inversion", HELPED), ("mutex", THROUGH_MUTEX)):
        record_schedule(run, "condvar", case, INVERTED)
        record_schedule(run, "picv", case, helped if as_published else INVERTED)


@pytest.mark.parametrize(
    ("condvar", "picv", "verdict", "waits"),
    [
        (INVERTED, HELPED, YES, [8, 4]),
        (INVERTED, [*HELPED[:4], (10, 2, 40), (11, -1, 0)], NO, [8, 4]),
        (INVERTED, [*HELPED[:2], (9, 0, 40), (10, 2, 20), (11, -1, 0)], NO, [8, 4]),
        (HELPED, HELPED, UNKNOWN, [4, 0]),
    ],
    ids=["helped", "priority kept", "no time saved", "nothing to avoid"],
)
def test_the_timeline_is_judged_by_who_ran(tmp_path, condvar, picv, verdict, waits):
    run = SyntheticRun(tmp_path, "picv-timeline")
    record_schedule(run, "condvar", "inversion", condvar)
    record_schedule(run, "picv", "inversion", picv)
    findings = timeline.analyse(run.results())
    assert verdicts(findings) == {"no-inversion": verdict, "through-a-mutex": UNKNOWN}
    assert [cell.value for cell in findings.tables[0].rows[0][2:]] == waits


def record_round_trips(run, *, as_published, power=1):
    """The paper gives the rate alone. The opposite is a cost that falls at that rate."""
    rate = 1000 * US_PER_HELPER * (1 if as_published else -1)
    for count in helpers.HELPERS:
        for variant, cost in (("condvar", 9000), ("picv", 9000 + rate * count**power)):
            run.samples(variant, f"helpers-{count}", "ping-pong", [cost, cost])


@pytest.mark.parametrize(("power", "verdict"), [(1.05, YES), (1.2, UNKNOWN), (1.5, NO), (0, NO)])
def test_growth_with_the_helpers(tmp_path, power, verdict):
    run = SyntheticRun(tmp_path, "picv-helpers")
    record_round_trips(run, as_published=True, power=power)
    assert verdicts(helpers.analyse(run.results()))["linear"] == verdict


def test_one_long_interrupt_does_not_bend_the_growth(tmp_path):
    run = SyntheticRun(tmp_path, "picv-helpers")
    for count in helpers.HELPERS:
        for variant, cost in (("condvar", 9000), ("picv", 9000 + 800 * count)):
            hit = cost + 100_000 * (count == 16)
            run.samples(variant, f"helpers-{count}", "ping-pong", [cost] * 19 + [hit])
    (linear,) = (c for c in helpers.analyse(run.results()).claims if c.key == "linear")
    assert linear.values[1].ours == pytest.approx(1)


def record_durations(run, *, as_published, changes=None):
    """The paper's text has no figures, so these follow its words. The probe costs 100."""
    calls = ("wait", "wake", "lock-pi", "lock-pi-atomic")
    means = {("condvar", case, call): 1000 for case in SCENARIOS for call in calls}
    means |= {
        ("picv", c, call): 1050 if as_published else 2000 for c in SCENARIOS for call in calls
    }
    parts = {"1p-1c-1a": 50, "1p-3c-2a": 50, "3p-1c-2a": 150, UNHELPED: 10}
    if not as_published:
        parts = {"1p-1c-1a": 1000, "1p-3c-2a": 3000, "3p-1c-2a": 900, UNHELPED: 1000}
    means |= {("picv", c, part): parts[c] for c in parts for part in ("donate", "withdraw")}
    for (variant, case, function), mean in (means | (changes or {})).items():
        run.samples(variant, case, function, [mean + 100] * 20)
    for variant in ("condvar", "picv"):
        for probe in ("empty-call", "empty-span"):
            run.samples(variant, "empty", probe, [100] * 20 + [130])


@pytest.mark.parametrize(
    ("key", "case", "function", "mean", "verdict"),
    [
        ("small", "1p-1c-1a", "wake", 800, BETTER),
        ("small", "1p-1c-1a", "wake", 1099, YES),
        ("small", "1p-1c-1a", "wake", 1101, UNKNOWN),
        ("small", "1p-1c-1a", "wake", 1499, UNKNOWN),
        ("small", "1p-1c-1a", "wake", 1501, NO),
        ("small", "1p-1c-1a", "lock-pi", 1501, NO),
        ("fraction", "1p-1c-1a", "withdraw", 200, UNKNOWN),
        ("fraction", "1p-1c-1a", "withdraw", 400, NO),
        ("fraction", UNHELPED, "donate", 45, NO),
        ("consumers", "1p-3c-2a", "wait", 1200, NO),
    ],
)
def test_each_kind_of_call_counts_alone(tmp_path, key, case, function, mean, verdict):
    run = SyntheticRun(tmp_path, "picv-overhead")
    record_durations(run, as_published=True, changes={("picv", case, function): mean})
    assert verdicts(overhead.analyse(run.results()))[key] == verdict


LEDGER = {
    "picv-timeline": (timeline.CLAIMS, record_schedules),
    "client-server": (response_claims.CLAIMS, record_responses),
    "picv-overhead": (overhead_claims.CLAIMS, record_durations),
    "picv-helpers": (helpers.CLAIMS, record_round_trips),
}


@pytest.mark.parametrize(("as_published", "verdict"), [(True, YES), (False, NO)])
@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda experiment: experiment.name)
def test_every_claim_on_the_papers_values_and_their_opposite(
    tmp_path, experiment, as_published, verdict
):
    claims, record = LEDGER[experiment.name]
    run = SyntheticRun(tmp_path, experiment.name)
    record(run, as_published=as_published)
    expected = {claim.key: verdict if claim.quantities else UNKNOWN for claim in claims}
    assert verdicts(experiment.analyse(run.results())) == expected


def assert_table_two(found):
    """No ideal schedule of Table I has the paper's mean for client2 under condvar either."""
    keys = ("maxima-picv", "maxima-condvar", "responses-client1", "responses-client2")
    assert [found[key] for key in keys] == [YES, YES, YES, NO]


def judged_on_the_board(path, name):
    results = ExperimentResults(open_run(path), name, CATALOGUE)
    return {claim.key: claim for claim in CATALOGUE.experiments[name].analyse(results).claims}


@pytest.mark.board
def test_the_board_avoids_the_inversions(smoke_eval):
    claims = judged_on_the_board(smoke_eval().path, "picv-timeline")
    assert {claim.verdict for claim in claims.values()} == {YES}, claims


@pytest.mark.board
def test_the_board_keeps_the_bounds(smoke_eval):
    claims = judged_on_the_board(smoke_eval().path, "client-server")
    assert_table_two({key: claim.verdict for key, claim in claims.items()})
    # The smoke profile has too few random sets to decide, but enough to refute.
    assert claims["random-sets"].verdict == UNKNOWN


@pytest.mark.board
def test_the_boards_overheads_grow_with_the_helpers(smoke_eval):
    growth, bend = judged_on_the_board(smoke_eval().path, "picv-helpers")["linear"].values
    assert growth.verdict == YES
    assert 1 <= bend.ours <= 1.25
    claims = judged_on_the_board(smoke_eval().path, "picv-overhead")
    assert claims["producers"].verdict == YES
    assert [value for c in claims.values() for value in c.values if value.ours is None] == []


@pytest.mark.exhaustive
@pytest.mark.board
@pytest.mark.parametrize("time_shift", [0, 2])
def test_another_clock_gives_the_same_verdicts(board, tmp_path, time_shift):
    experiment = replace(client_server.EXPERIMENT, time_shift=time_shift)
    catalogue = replace(CATALOGUE, experiments={experiment.name: experiment})
    done = measure(Request("default", (experiment.name,)), board(), tmp_path, catalogue)
    claims = judged_on_the_board(done.folder.path, experiment.name)
    assert_table_two({key: claim.verdict for key, claim in claims.items()})
    assert claims["random-sets"].verdict == YES


@pytest.mark.board
def test_the_board_runs_a_users_set(smoke_eval, tmp_path):
    path = tmp_path / "set.toml"
    path.write_text(OWN_SET)
    folder = smoke_eval("client-server", settings=(f"client-server.taskset={path}",))
    path.unlink()
    results = ExperimentResults(open_run(folder.path), "client-server", CATALOGUE)
    assert recorded_sets(results, "picv", "taskset")[0].stated == parse_taskset(OWN_SET)
    assert verdicts(client_server.analyse(results)) == {"own-set": PASSED}
    # It is blocked by the logger's first call, which is under way at its release.
    assert 5 < results.distribution("picv", "Motor $1$ é", "response").max <= 6
