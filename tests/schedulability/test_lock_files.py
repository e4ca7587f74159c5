"""The TOML file of tasks and locks: what it means, what is refused, and writing it back."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from futexlab.errors import FutexlabError
from futexlab.experiments.picv.tasksets import runnable_taskset
from futexlab.rta.locking.model import Costs, Section, System, Task
from futexlab.rta.locking.writing import as_toml, parse_system
from futexlab.rta.model import MS
from futexlab.rta.reader import read_taskset

TEXT = """\
[locks.bus]
[locks.Zähler]

[tasks.fast]
cpu = 1
priority = 90
period_ms = 2
compute_ms = 0.3
deadline_ms = 1.5
offset_ms = 0.000001
sections = [{ lock = "bus", time_ms = 0.1, sections = [{ lock = "Zähler", time_ms = 0.02 }] }]

[tasks.slow]
cpu = 0
priority = 90
period_ms = 10
compute_ms = 4

[overheads]
release_ms = 0.001
latency_ms = 0.002
lock_ms = 0.003
unlock_ms = 0.004
handover_ms = 0.005
tick_ms = 0.006
tick_period_ms = 1
""".replace("locks.Zähler", 'locks."Zähler"')
NESTED = Section("bus", 100_000, (Section("Zähler", 20_000),))
SYSTEM = System(
    (
        Task("fast", 1, 90, 2 * MS, 1_500_000, 300_000, (NESTED,), 1),
        Task("slow", 0, 90, 10 * MS, 10 * MS, 4 * MS),
    ),
    ("bus", "Zähler"),
    Costs(1_000, 2_000, 3_000, 4_000, 5_000, 6_000, MS),
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_key_is_read_however_the_file_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "set.json"
    path.write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert read_taskset(path) == SYSTEM


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('lock = "bus"', 'lock = "Buss"', 'section 1: no table [locks.NAME] declares "Buss"; did'),
        ('lock = "bus"', 'lock = "queue"', "known: bus, Zähler"),
        ('lock = "bus"', "lock = []", "fast, section 1: lock must be a name"),
        ('lock = "Zähler"', 'lock = "bus"', "fast, section 1.1: bus is taken inside itself"),
        ("time_ms = 0.02", "time = 0.02", 'section 1.1: unknown key "time"; did you mean time_ms'),
        ("[locks.bus]", "[locks.bus]\nceiling = 3", "locks.bus: a lock is an empty table"),
        ("[tasks.slow]", "[clients.slow]", "there are both tasks and clients"),
        ("cpu = 1", "cpu = 0x" + "f" * 5000, "not a number of thousands of digits"),
        ("cpu = 1\n", "", "tasks.fast: cpu is missing"),
        ("cpu = 1", "cpu = [1, 2]", "tasks.fast: cpu must be a whole number from 0 to 1,023"),
        ("priority = 90", "priority = 98", "tasks.fast: priority must be a whole number"),
        ("deadline_ms = 1.5", "deadline_ms = 3", "at most the period, 2"),
        ("compute_ms = 4", "compute_ms = 0", "tasks.slow: its jobs have no work"),
        ("compute_ms = 4", "compute_ms = 4\nsections = 1", "tasks.slow: sections must be a list"),
        ("lock_ms = 0.003", "call_ms = 1", 'overheads: unknown key "call_ms"'),
        ("tick_period_ms = 1", "", "overheads: tick_period_ms is missing"),
        ("[locks.bus]", "format = 2\n[locks.bus]", "reads format 1, not 2"),
        ("[locks.bus]", "```toml\n[locks.bus]", "(at line 1, column 1), in: ```toml"),
        (TEXT, "[locks.bus]", "there is no task"),
        (TEXT, "[task.a]", 'unknown key "task"; did you mean tasks?'),
    ],
    ids=lambda value: value[-30:],
)
def test_a_refusal_names_the_entry_and_the_cause(tmp_path, old, new, message):
    path = tmp_path / "set.toml"
    path.write_text(TEXT.replace(old, new, 1))
    with pytest.raises(FutexlabError) as refusal:
        read_taskset(path)
    assert str(refusal.value).startswith(f"{path}: ")
    assert message in str(refusal.value)


def with_sections(sections):
    task = Task("a", 0, 1, MS, MS, 1, sections)
    return System((task,), tuple({each.lock: None for each in task.all_sections}))


def chain(depth):
    return (Section(f"l{depth}", 1, chain(depth - 1)),) if depth else ()


def test_depth_and_count_have_limits():
    for system in with_sections(chain(16)), with_sections(chain(1) * 1000):
        assert parse_system(as_toml(system)) == system
    with pytest.raises(FutexlabError, match="nested more than 16 deep"):
        parse_system(as_toml(with_sections(chain(17))))
    with pytest.raises(FutexlabError, match="there are 1,002 sections"):
        parse_system(as_toml(with_sections(chain(2) * 501)))


NAMES = st.text(min_size=1, max_size=9).filter(lambda s: s.isprintable() and s == s.strip())


@given(NAMES, NAMES, st.integers(1, 3_600_000 * MS))
@settings(deadline=None, derandomize=True)
def test_any_name_and_time_is_written_exactly(name, lock, time):
    task = Task(name, 3, 7, time, time, time - 1, (Section(lock, time),), time // 3)
    system = System((task,), (lock,), Costs(tick_period=time))
    assert parse_system(as_toml(system)) == system


def test_every_key_is_written():
    assert parse_system(as_toml(SYSTEM)) == SYSTEM


def test_the_client_server_experiment_points_elsewhere(tmp_path):
    (tmp_path / "set.toml").write_text(TEXT)
    with pytest.raises(ValueError, match="futexlab rta --run"):
        runnable_taskset(str(tmp_path / "set.toml"))
