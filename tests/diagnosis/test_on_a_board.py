"""The diagnosis on an emulated board, whose times are exact. scenes.c says what each should be."""

import json

import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.experiments.programs.timelines import lanes
from futexlab.results.diagnoses import Cause, Kind, Sight
from tests.diagnosis.running import ARM64, MS, build, line_of, run

CLASSIC = {
    "locker": (Kind.MUTEX, Kind.MUTEX),
    "reader": (Kind.READING, Kind.WRITING),
    "writer": (Kind.WRITING, Kind.READING),
    "taker": (Kind.SEMAPHORE, Kind.SEMAPHORE),
}
OTHERS = "chain timeout readers client relock idle event processes bystander contention ordinary"
CORNERS = "timer latecomer futex shutdown handler cancelled"
VARIANTS = ("glibc-normal", "prio-inherit", "fulock-pi", "prio-protect", "detfutex-pp")


def about(ms):
    return pytest.approx(ms * MS, abs=0.06 * ms * MS + 0.25 * MS)


@pytest.fixture(scope="module")
def ran(board, tmp_path_factory):
    board()
    folder = tmp_path_factory.mktemp("scenes")
    build(folder, "scenes.c", prefix=ARM64)
    scenes = f"{' '.join(CLASSIC)} {OTHERS} spinner {CORNERS}"
    done = run(folder, "--seconds", "2", arguments=scenes, variants=",".join(VARIANTS))
    assert done.status == 0
    assert {each.sight for each in done.results.diagnoses()} == {Sight.ALL}
    return done


@pytest.mark.parametrize("scene", CLASSIC)
def test_a_wait_is_split_into_its_four_parts(ran, scene):
    episode = ran.worst(scene)
    assert episode.split[Cause.WORK] == about(4)
    assert episode.split[Cause.INVERSION] == about(10)
    assert episode.split[Cause.URGENT] == about(2)
    assert episode.split[Cause.SLEEP] == about(3)
    (link,) = episode.links
    assert (episode.kind, link.kind) == CLASSIC[scene]
    assert (episode.waiter.priority, link.holder.name, link.holder.priority) == (80, "low", 10)
    assert str(link.place[0]) == f"{scene}_holder (scenes.c:{line_of(scene)})"
    runners = {(r.thread.name, r.thread.priority, r.cause) for r in episode.runners if r.ns > MS}
    assert runners == {("middle", 50, Cause.INVERSION), ("top", 90, Cause.URGENT)}


def test_the_parts_add_up_to_the_wait(ran):
    episodes = [episode for each in ran.results.diagnoses() for episode in each.episodes]
    assert len(episodes) > 50
    assert all(sum(each.split.values()) == each.length for each in episodes)
    assert not any(each.split[Cause.UNSEEN] for each in episodes)


def test_a_chain_is_followed_to_its_end(ran):
    episode = ran.worst("chain")
    links = [(k.depth, k.holder.name, k.place[0].line) for k in episode.links if k.inversion]
    assert links == [(0, "link", line_of("nest-outer")), (1, "low", line_of("hold_long"))]
    assert episode.inversion == about(10)
    # The same 10 ms are none for the thread in between, which is less urgent still.
    assert ran.worst("link").split[Cause.URGENT] == about(10)
    assert not ran.cases("link")[0].is_inverted


@pytest.mark.parametrize(
    ("scene", "inversion", "kind", "holder", "line"),
    [
        ("timeout", 5, Kind.MUTEX, "low", "hold_long"),
        ("readers", 10, Kind.READING, "low", "read_long"),
        ("client", 10, Kind.SIGNAL, "server", "serve"),
        ("relock", 10, Kind.MUTEX, "low", "signal_and_stay"),
        ("event", 10, Kind.SIGNAL, "low", "work_and_post"),
        ("timer", 10, Kind.MUTEX, "low", "hold_long"),
        ("latecomer", 10, Kind.READING, "low", "read_long"),
        ("futex", 10, Kind.SIGNAL, "low", "work_and_wake"),
        ("processes", 10, Kind.SEMAPHORE, "low", "hold_shared"),
    ],
)
def test_the_thread_that_mattered_is_named(ran, scene, inversion, kind, holder, line):
    (link,) = ran.cases(scene)[0].chain
    assert (link.kind, link.holder.name, link.place[0].line) == (kind, holder, line_of(line))
    assert link.inversion == ran.worst(scene).inversion == about(inversion)
    assert ran.worst(scene).unmet == (scene in ("timeout", "timer"))


@pytest.mark.parametrize("scene", ["idle", "contention", "ordinary", "spinner"])
def test_a_long_wait_alone_raises_no_alarm(ran, scene):
    assert ran.cases(scene)
    assert not any(case.is_inverted for case in ran.cases(scene))


@pytest.mark.parametrize("variant", VARIANTS)
def test_an_idle_thread_s_end_or_its_own_signal_raises_none_either(ran, variant):
    assert not ran.verdict(variant).doubt
    for scene in ("shutdown", "handler", "cancelled"):
        assert not any(case.is_inverted for case in ran.cases(scene, variant))


@pytest.mark.concurrent
def test_every_inversion_is_counted_wherever_the_holder_was_preempted(board, tmp_path):
    board()
    build(tmp_path, "scenes.c", prefix=ARM64)
    done = run(tmp_path, arguments="instants")
    long_waits = int((done.folder / "files/glibc-normal.0.recorded/long-waits").read_text())
    assert done.verdict().inverted == long_waits > 15


@pytest.mark.concurrent
def test_a_reader_that_spins_on_its_writer_s_cpu_is_an_inversion(board, tmp_path):
    board()
    build(tmp_path, "scenes.c", prefix=ARM64)
    done = run(tmp_path, "--fail-on-inversion", "500us", arguments="spinning")
    long_waits = int((done.folder / "files/glibc-normal.0.recorded/long-waits").read_text())
    assert done.verdict().inverted == long_waits > 0
    assert done.status == 1
    (link,) = done.cases("spinning")[0].chain
    assert (link.holder.name, link.place[0].line) == ("low", line_of("write_without_pause"))
    assert "(priority 80), which spun in its lock call" in done.output
    own_lane = lanes(done.worst("spinning"))[0]
    assert sum(bar.until - bar.since for bar in own_lane.bars) == done.worst("spinning").length


@pytest.mark.parametrize("variant", VARIANTS[1:])
def test_a_variant_cures_its_mutexes_and_nothing_else(ran, variant):
    inverted = {c.episode.waiter.name for c in ran.verdict(variant).cases if c.is_inverted}
    assert inverted >= {"reader", "writer", "taker", "readers", "client", "event", "processes"}
    assert not inverted & {"locker", "chain", "timeout", "relock", "timer", "idle", "contention"}
    assert f"{variant} removed the inversion at the mutexes, and left" in ran.output
    assert "No variant replaces" in ran.output


@pytest.mark.parametrize("variant", ["prio-protect", "detfutex-pp"])
def test_time_lost_to_a_ceiling_is_found_without_a_lock_call(ran, variant):
    episode = ran.worst("bystander", variant)
    assert (episode.kind, episode.inversion) == (Kind.NO_LOCK, 0)
    assert episode.split[Cause.BOOST] == about(4)
    (runner,) = (each for each in episode.runners if each.ns > 10_000)
    assert runner.cause is Cause.BOOST
    assert (runner.thread.name, runner.thread.priority) == ("low", 10)
    assert runner.place[0].line == line_of("hold_long")
    assert not ran.cases("bystander")


@pytest.mark.parametrize("variant", ["prio-inherit", "fulock-pi"])
def test_time_lost_to_inheritance_is_found_too(ran, variant):
    episode = ran.worst("middle", variant)
    assert episode.kind is Kind.NO_LOCK
    assert {r.thread.name for r in episode.runners if r.cause is Cause.BOOST} <= {"low", "link"}
    assert MS < episode.split[Cause.BOOST] < 5 * MS


def test_a_spin_loop_does_not_pass_for_a_wait_on_another_cpu(ran):
    assert ran.worst("spinner").length < 3 * MS


def test_the_report_draws_the_episodes_and_exports_them(ran):
    report = ran.folder.parents[1] / "reports" / ran.folder.name
    page = (report / "index.html").read_text()
    assert "held by low[" in page and 'href="program/perfetto.json"' in page
    assert "(priority 50)" in (report / "program/glibc-normal-1.svg").read_text()
    events = json.loads((report / "program/perfetto.json").read_text())["traceEvents"]
    titles = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    (pid,) = (p for p, title in titles.items() if title.startswith("glibc-normal: locker waits"))
    inversions = [e["dur"] for e in events if (e["pid"], e["name"]) == (pid, "inversion")]
    assert 1000 * sum(inversions) == pytest.approx(ran.worst("locker").inversion)


@pytest.mark.concurrent
def test_repetitions_differ_by_the_seed(board, tmp_path):
    board()
    build(tmp_path, "scenes.c", prefix=ARM64)
    done = run(tmp_path, "--repeats", "3", arguments="ordinary")
    times = done.results.values("glibc-normal", "app", "run-time")
    # The threads' starts alone are spread over 500 us.
    assert len(set(times)) == 3 and max(times) - min(times) > 10


@pytest.mark.concurrent
@pytest.mark.filterwarnings("ignore:.*did not finish")
def test_a_deadlock_is_stopped_and_explained(board, tmp_path):
    board()
    build(tmp_path, "scenes.c", prefix=ARM64)
    done = run(tmp_path, "--seconds", "0.5", arguments="deadlock")
    assert done.status == 1
    assert "under glibc-normal, app did not finish within its limit of 33 s" in done.output
    episode = done.worst("deadlock")
    assert episode.unmet and episode.length > 32_000 * MS
    assert [
        (link.holder.name, link.place[0].line) for link in episode.links if link.ns > 99 * MS
    ] == [
        ("one", line_of("nest_backwards")),
        ("deadlock", line_of("nest-outer")),
    ]


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("target", "prefix"),
    [("qemu-armv7", "arm-linux-gnueabihf-"), ("qemu-x86_64", "x86_64-linux-gnu-")],
)
def test_other_architectures_give_the_same_diagnosis(board, tmp_path, target, prefix):
    board(target)
    build(tmp_path, "scenes.c", prefix=prefix)
    done = run(tmp_path, "--target", target, arguments="chain reader")
    assert [done.worst(scene).inversion for scene in ("chain", "reader")] == [about(10)] * 2
    assert done.cases("chain")[0].chain[-1].place[0].line == line_of("hold_long")


@pytest.mark.exhaustive
@pytest.mark.filterwarnings("ignore:.*was traced")
def test_a_traced_run_shows_the_kernel_s_side_of_an_inversion(board, tmp_path):
    board()
    build(tmp_path, "scenes.c", prefix=ARM64)
    done = run(tmp_path, "--trace", arguments="locker")
    assert done.status == 0 and done.worst("locker").inversion == about(10)
    told = CliRunner().invoke(main, ["trace", str(done.folder), "--metric", "inversion"])
    assert told.exit_code == 0, told.output
    assert "Ran on CPU 0: middle[" in told.output
