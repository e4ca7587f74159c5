"""rt-app's JSON as a task set."""

import pytest

from futexlab.errors import FutexlabError
from futexlab.rta.locking.model import Section, System, Task
from futexlab.rta.locking.rt_app import parse_rt_app
from futexlab.rta.locking.writing import as_toml, parse_system
from futexlab.rta.model import MS
from futexlab.rta.reader import read_taskset

TIMER = '"timer": { "ref": "unique", "period": 5000 }'
TEXT = """\
/* Förderband */
{
  "tasks": {
    "belt": {
      "priority": 80, "cpus": [1], "delay": 250, "loop": -1,
      "run": 100,
      "lock": "bus", "run": 20, "lock1": "log", "runtime2": 5, "unlock1": "log", "run": 30,
      "unlock": "bus",
      "run": 200, // Repeated keys all count.
      "lock": "log", "run0": 7, "unlock": "log",
      "timer": { "ref": "tick", "period": 2000, "mode": "absolute" },
    },
    "camera": {
      "instance": 2, "cpus": [0],
      "phases": { "only": { "loop": 10, "run": 900, "timer0": {"ref": "unique", "period": 5000} } }
    },
    "spare": { "instance": 0, "run": 1 },
  },
  "resources": { "idle": { "type": "mutex" }, "queue": { "type": "wait" } },
  "global": { "default_policy": "SCHED_FIFO", "duration": 2, "pi_enabled": true },
}
"""
SECTIONS = Section("bus", 50_000, (Section("log", 5_000),)), Section("log", 7_000)
SYSTEM = System(
    (
        Task("belt", 1, 80, 2 * MS, 2 * MS, 300_000, SECTIONS, 250_000),
        Task("camera-0", 0, 10, 5 * MS, 5 * MS, 900_000),
        Task("camera-1", 0, 10, 5 * MS, 5 * MS, 900_000),
    ),
    ("idle", "bus", "log"),
)


def workload(body, other=None):
    tasks = f'"t": {{ {body} }}' + (f', "u": {{ {other} }}' if other else "")
    return f'{{ "global": {{ "default_policy": "SCHED_FIFO" }}, "tasks": {{ {tasks} }} }}'


def pinned(body):
    return workload(f'"cpus": [0], {body}')


def phases(*bodies):
    return pinned('"phases": {' + ", ".join(f'"p": {{ {body} }}' for body in bodies) + "}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_content_decides_and_nothing_is_lost(tmp_path, encoding, newline):
    path = tmp_path / "set.toml"
    path.write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert read_taskset(path) == SYSTEM == parse_system(as_toml(SYSTEM))


def test_a_job_begins_after_the_timer():
    events = '"lock": "a", "unlock": "a", "run": 1, ' + TIMER + ', "lock": "b", "unlock": "b"'
    [task] = parse_rt_app(pinned(f'"delay": 3, {events}, "run": 2')).tasks
    assert [section.lock for section in task.sections] == ["b", "a"]
    assert (task.compute, task.offset) == (3_000, 5 * MS + 3_000)


def test_phases_without_a_timer_are_inner_loops():
    inner = '"loop": 3, "lock": "a", "run": 4, "unlock": "a", "run": 1'
    [task] = parse_rt_app(phases(inner, '"loop": 100000, "run": 2', TIMER)).tasks
    assert (task.compute, task.sections) == (200_003_000, (Section("a", 4_000),) * 3)


def test_equal_phases_are_one_and_a_priority_lasts():
    job = f'"run": 5, {TIMER}'
    [task] = parse_rt_app(phases(f'"priority": 7, "loop": 4, {job}', job)).tasks
    assert (task.priority, task.period, task.compute) == (7, 5 * MS, 5_000)


def test_round_robin_is_read_only_where_nobody_could_take_a_turn():
    plain, locking = f'"run": 5, {TIMER}', f'"lock": "a", "run": 5, "unlock": "a", {TIMER}'

    def read(own, other):
        return parse_rt_app(workload(f'"policy": "SCHED_RR", "cpus": [0], {own}', other))

    assert read(locking, f'"cpus": [1], {locking}')
    assert read(locking, f'"cpus": [0], "priority": 11, {plain}')
    for other in f'"cpus": [0], {plain}', f'"cpus": [0], "priority": 11, {locking}':
        with pytest.raises(FutexlabError, match=r"tasks\.t: .*SCHED_RR.* turns with u"):
            read(locking, other)


@pytest.mark.parametrize(
    "key",
    [
        *("sleep", "sleep3", "wait", "signal", "broad", "sync", "barrier1", "suspend", "resume"),
        *("yield", "fork", "mem", "memrun", "iorun", "sem_post", "sem_wait", "exec", "lock_order"),
        *("period", "deadline", "dl-runtime", "util_max", "taskgroup"),
    ],
)
def test_what_the_analysis_lacks_is_refused_by_name(key):
    with pytest.raises(FutexlabError, match=rf'^tasks\.t: "{key}" cannot be analysed: '):
        parse_rt_app(pinned(f'"run": 5, "{key}": 1, {TIMER}'))


JOB = f'"run": 5, {TIMER}'
SHARED = JOB.replace("unique", "tick")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (workload(JOB), 'tasks.t: "cpus" must pin the task to exactly one CPU'),
        (workload(f'"cpus": [0, 1], {JOB}'), "but it is [0, 1]"),
        (workload(f'"cpus": [-1], {JOB}'), "tasks.t: cpus must be a whole number"),
        (pinned(f'"policy": "SCHED_DEADLINE", {JOB}'), 'tasks.t: its policy is "SCHED_DEADLINE"'),
        (f'{{"tasks": {{"t": {{"cpus": [0], {JOB}}}}}}}', 'tasks.t: its policy is "SCHED_OTHER"'),
        (pinned(f'"priority": 99, {JOB}'), "tasks.t: priority must be a whole number from 1 to 97"),
        (pinned(f'"priority": 1, "priority": 2, {JOB}'), 'tasks.t: "priority" is given 2 times'),
        (pinned(f'"priorty": 9, {JOB}'), 'tasks.t: unknown key "priorty"; did you mean priority?'),
        (pinned(f'"Run": 9, {JOB}'), "did you mean run?"),
        (pinned('"run": 5'), 'tasks.t: there is no "timer"'),
        (pinned(TIMER), "tasks.t: its jobs have no work"),
        (pinned(f'"run": 1.5, {TIMER}'), "tasks.t: run must be a whole number"),
        (pinned(f'"loop": 0, {JOB}'), "tasks.t: loop must be above 0"),
        (pinned('"run": 5, "timer": 5000'), "tasks.t.timer: expected an object"),
        (pinned('"run": 5, "timer": {"ref": "unique"}'), "tasks.t.timer: period is missing"),
        (pinned(f'"lock": "a", {JOB}, "unlock": "a"'), '"timer" sleeps while a is held'),
        (pinned(f'{JOB}, "lock": "a"'), 'a "lock" of a with no "unlock"'),
        (pinned(f'"unlock": "a", {JOB}'), '"unlock" releases a, which is not held'),
        (pinned(f'"lock": "a", "lock2": "a", {JOB}'), '"lock2" takes a inside itself'),
        (pinned('"lock": "a", "lock": "b", "unlock": "a"'), "releases a before b"),
        (pinned(f'"instance": 2, {SHARED}'), 'tasks.t: its "timer" "tick" is shared with t-1'),
        (workload(*[f'"cpus": [0], {SHARED}'] * 2), '"tick" is shared with u'),
        (workload(*[f'"cpus": [0], {JOB}'] * 2).replace('"u"', '"t"'), '"t" is given 2 times'),
        (pinned(f'"run": 1, "phases": {{"p": {{{JOB}}}}}'), 'ignores "run" beside "phases"'),
        (
            phases(JOB, f'"run": 6, {TIMER}'),
            'tasks.t: its "phases" or timers give jobs that differ',
        ),
        (phases(JOB, JOB.replace("5000", "6000")), "jobs that differ"),
        (phases('"run": 1', f'"loop": 2, {JOB}'), "jobs that differ"),
        (phases(JOB, f'"cpus": [1], {JOB}'), 'tasks.t.phases.p: "cpus" differs'),
        (phases(JOB, f'"priority": 3, {JOB}'), '"priority" differs'),
        (phases('"loop": -1, "run": 1'), 'loops for ever with no "timer"'),
        (phases(f'"loop": -1, {JOB}', JOB), "it never runs"),
        (phases('"loop": 99999999, "lock": "a", "unlock": "a"', JOB), "over 20,000 events"),
        (pinned(JOB).replace("default_policy", "default_polcy"), "global: unknown key"),
        ('{"tasks": []}', "tasks: expected an object"),
        ("{}", "there is no thread"),
        ('{\n"tasks": {\n"suspend",\n}}', 'line 3: Unexpected "," at column 10, in: "suspend",'),
        ('{"tasks":' * 5000, "not valid rt-app JSON"),
    ],
    ids=lambda value: value[-40:],
)
def test_a_refusal_names_the_task_and_the_cause(text, message):
    with pytest.raises(FutexlabError) as refusal:
        parse_rt_app(text)
    assert message in str(refusal.value)
