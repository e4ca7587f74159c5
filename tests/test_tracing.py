"""Timelines from made-up events, and keeping traced runs apart from others."""

import math
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.report.trace_text import Narrator, describe_losses
from futexlab.results.bundle import DamageError
from futexlab.results.normalise import normalise
from futexlab.results.traces.scan import Event, Gap, collect, loss
from futexlab.results.traces.stored import TraceWriter, traced_jobs
from futexlab.results.traces.timeline import timeline_of
from tests.synthetic import SyntheticRun

LOW, HIGH = 7, 9
WINDOW = (100, 200)
JOB = {"kind": "job", "experiment": "e", "variant": "v", "repetition": 0}


def event(time, name, current=0, cpu=0, **fields):
    return Event(time, cpu, name, {"current": current, **fields})


def switch(time, old, new):
    return event(time, "sched_switch", old, prev_tid=old, prev_state=1, next_tid=new, next_prio=-11)


INHERITANCE = [
    switch(50, 0, HIGH),
    event(110, "rtfutex_block", HIGH, family=5, object=0xA0, other=LOW),
    event(115, "rtfutex_donate", HIGH, tid=LOW, prio=30),
    switch(120, HIGH, LOW),
    event(170, "rtfutex_wake", LOW, family=5, object=0xA0, other=HIGH),
    event(180, "rtfutex_donate", LOW, tid=LOW, prio=0),
    switch(190, LOW, HIGH),
]


def summary(events, gaps=()):
    narrator = Narrator({LOW: "low", HIGH: "high"}, events)
    return list(narrator.summary(timeline_of(WINDOW, events, gaps)))


def futexlab(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)))


def test_who_ran_waited_and_was_boosted():
    assert summary(INHERITANCE) == [
        "Ran on CPU 0: low[7] 70 ns, high[9] 30 ns",
        "Waited: high[9] for fusyn object 0xa0, first held by low[7], 60 ns",
        "Boosted: low[7] to 30 by a waiter or a ceiling, 65 ns",
    ]


def test_nothing_is_paired_across_a_gap():
    assert summary(INHERITANCE, [Gap(0, 130, 140, 12)]) == [
        "Ran on CPU 0: unknown 70 ns, high[9] 30 ns",
        "Waited: high[9] for fusyn object 0xa0, first held by low[7], for an unknown time",
        "Boosted: low[7] to 30 by a waiter or a ceiling, for an unknown time",
        "LOST EVENTS on CPU 0 around this sample: 12. Nothing is paired there.",
    ]


def test_a_gap_on_another_cpu_may_hide_a_wake_but_no_switch():
    timeline = timeline_of(WINDOW, INHERITANCE, [Gap(1, 130, 140, 1)])
    assert timeline.ran[0] == {LOW: 70, HIGH: 30}
    assert [wait.length for wait in timeline.waits] == [None]


def test_what_began_before_an_earlier_gap_is_not_carried_into_the_sample():
    events = [switch(10, 0, LOW), event(20, "rtfutex_boost", LOW, tid=LOW, prio=30)]
    assert [boost.length for boost in timeline_of(WINDOW, events, []).boosts] == [100]
    timeline = timeline_of(WINDOW, events, [Gap(0, 30, 40, 1)])
    assert (timeline.ran[0], timeline.boosts) == ({None: 100}, [])


def test_the_last_switch_is_kept_however_long_ago_it_was():
    noise = [event(time, "irq_softirq_entry", cpu=1, vec=1) for time in range(2, 9000)]
    trace = collect([switch(1, 0, LOW), *noise], 0, [(8000, 8010)])
    kept = trace.around[8000, 8010]
    assert (kept[0].time, kept[-1].time, trace.events) == (1, 8010, 8999)
    assert len(kept) < 3000


def test_a_trace_without_its_marks_has_lost_an_unknown_number():
    begin, end = (
        event(t, "lttng_logger", msg=f"futexlab-{m}") for t, m in ((1, "begin"), (9, "end"))
    )
    assert not collect([begin, end], 1, []).gaps
    assert collect([end], 1, []).gaps == [Gap(0, -math.inf, 9, None)]
    assert collect([begin], 1, []).gaps == [Gap(0, 1, math.inf, None)]
    assert describe_losses([Gap(0, 1, 2, None), Gap(0, 3, 4, 5)]) == "more than 5"


def test_lost_packets_are_not_counted_as_events():
    message = SimpleNamespace(
        stream=SimpleNamespace(name="/my_runs/cpu_3_0"),
        beginning_default_clock_snapshot=SimpleNamespace(value=5),
        end_default_clock_snapshot=SimpleNamespace(value=9),
        count=41,
    )
    assert loss(message, of_events=True) == Gap(3, 5, 9, 41)
    assert loss(message, of_events=False) == Gap(3, 5, 9, None)


def test_a_trace_is_put_together_from_its_pieces(tmp_path):
    writer = TraceWriter(tmp_path / "e.0")
    assert not writer.take(JOB, b"")
    for piece in (b"ab", b"c"):
        assert writer.take({"kind": "file", "path": "index/x"}, piece)
    assert not writer.take({"kind": "done", "status": "ok"}, b"")
    ((path, job),) = traced_jobs(tmp_path).items()
    assert ((path / "index" / "x").read_bytes(), job.status) == (b"abc", "ok")


def test_a_board_cannot_write_outside_its_trace(tmp_path):
    writer = TraceWriter(tmp_path / "e.0")
    writer.take(JOB, b"")
    for name in ("../../x", str(tmp_path / "x"), ""):
        with pytest.raises(DamageError):
            writer.take({"kind": "file", "path": name}, b"x")
    assert not list(tmp_path.iterdir())


@pytest.fixture
def runs(tmp_path):
    """An untraced run and a traced one."""
    paths = []
    for traced in (False, True):
        run = SyntheticRun(tmp_path).samples("v", "c", "m", [1, 2, 3])
        run.manifest.traced = traced
        paths.append(run.write())
        normalise(paths[-1])
    return paths


@pytest.mark.parametrize("name", ["", "summary.csv"])
def test_a_traced_run_is_compared_only_with_another(runs, name):
    plain, traced = (run / name for run in runs)
    assert "was traced, which slows" in futexlab("compare", "--no-report", plain, traced).output
    assert "cannot compare" not in futexlab("compare", "--no-report", traced, traced).output


def test_traced_and_untraced_runs_are_not_pooled(runs, tmp_path):
    assert "never pooled" in futexlab("summary", tmp_path).output


def test_an_untraced_run_cannot_be_explained(runs):
    result = futexlab("trace", runs[0])
    assert (result.exit_code, "TRACE=1" in result.output) == (1, True)


def test_the_host_is_not_traced(tmp_path):
    result = futexlab("eval", "--target", "host", "--trace", "--results", tmp_path / "results")
    assert "tracing needs an emulated board" in result.output
    assert not list(tmp_path.iterdir())
