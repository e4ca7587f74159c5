"""Locks from a user's folder: sound ones are taken everywhere, and broken ones are caught."""

import pytest

from futexlab.catalogue import load_catalogue
from futexlab.model.plan import CHECK_PROGRAM, Plan, Task
from futexlab.model.variant_tables import known_traits
from futexlab.results.records import Check, Count, Rows, Samples
from futexlab.run.oneoff import run_plans
from futexlab.targets import open_target
from tests.board import own_locks
from tests.board.own_locks import BROKEN, HOOKED, KERNEL, SINGLE, SOUND, STOCK
from tests.preload.programs import boot_source, failures, launch

pytestmark = pytest.mark.concurrent

# Every fifth lock or so finds the other task inside.
TASKS = "--task 10,0,700000,50000,150000 --task 20,0,610000,50000,30000"
PROGRAMS = {
    "fast-path": "--pairs 20 --hand-overs 5",
    "lock-overhead": f"--measure locks --ms 30 {TASKS}",
    "hash-table": "--values 512 --buckets 4 --threads 4 --hold 1000 --distribution square --seed 1",
    "inversion": "--case three-threads --section-us 100 --middle-us 200 --rounds 4",
}
SCENARIOS = (
    "exclusion types timed broadcast cancel forking shared new_priority abandoned nesting inherit"
)


@pytest.fixture(scope="module")
def target(board, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mylab")
    own_locks.write(folder)
    target = open_target(load_catalogue(folder), "qemu-arm64")
    target.prepare()
    return target


def boot(target, commands, **plan):
    tasks = tuple(Task(tuple(command.split()), 2, limit=120) for command in commands.values())
    result = run_plans(target, {"own": Plan(tasks, **plan)})["own"]
    assert len(result.jobs) == len(tasks), result.output
    return dict(zip(commands, result.jobs, strict=True))


@pytest.fixture(scope="module")
def ran(target):
    commands = {(name, "gate"): f"{CHECK_PROGRAM} --variant {name}" for name in (*SOUND, *BROKEN)}
    for name in (STOCK, KERNEL):
        commands[name, "extended"] = f"{CHECK_PROGRAM} --extended --variant {name}"
        commands |= {(name, p): f"fl-{p} --variant {name} {rest}" for p, rest in PROGRAMS.items()}
    commands["controls"] = f"{CHECK_PROGRAM} --controls --only {STOCK}_*"
    commands["torture"] = (
        "fl-torture --seed 1 --seconds 2 --entries 300 --kills 2 --pace 1 "
        f"--variant {STOCK} --variant {KERNEL}"
    )
    return boot(target, commands)


def checks(job, outcome):
    return {check.name for check in job.of_kind(Check) if check.outcome == outcome}


def samples(job):
    found = {}
    for series in job.of_kind(Samples):
        found.setdefault((series.case, series.metric), []).extend(series.values)
    return found


def test_each_trait_that_is_a_promise_has_a_lock_that_breaks_it():
    traits = {trait.removeprefix("RTF_").lower() for trait in known_traits()}
    needs = {"pinned", "one_cpu", "needs_ceiling", "needs_uprio"}
    libc_only = {"libc_mutex", "cond_only"}
    broken = {promise for lock in BROKEN.values() for promise in lock.caught_by}
    assert broken == traits - needs - libc_only | {"exclusion", "contention"}


@pytest.mark.parametrize("name", SOUND)
def test_a_scaffold_passes_the_common_checks_and_its_own(ran, name):
    job = ran[name, "gate"]
    assert job.status == "ok", job.reason
    assert not checks(job, "skipped")
    own = f"{name.replace('-', '_')}_inherits_along_a_chain"
    assert {"exclusion_under_preemption", "bounded_inversion", own} <= checks(job, "passed")


def test_the_scaffolds_cope_with_a_death_a_new_priority_and_a_fork(ran):
    both = {"raised_waiter_goes_first", "hand_over_survives_copy_on_write"}
    assert both <= checks(ran[KERNEL, "gate"], "passed")
    assert both | {"dead_holders_lock_stays_locked"} <= checks(ran[STOCK, "gate"], "passed")


def test_a_kernel_half_has_an_area_and_the_schedulers_hooks(ran):
    assert "hooks_see_the_area" in checks(ran[HOOKED, "gate"], "passed")


def test_the_scaffolds_own_check_fails_on_its_control(ran):
    assert checks(ran["controls"], "passed") == {f"control/{STOCK}_inherits_along_a_chain"}


@pytest.mark.parametrize("name", BROKEN)
def test_the_check_before_timing_catches_a_broken_promise(ran, name):
    job = ran[name, "gate"]
    assert job.status == "failed"
    assert set(BROKEN[name].caught_by.values()) <= checks(job, "failed")


def test_anatomy_takes_it(target):
    commands = {name: f"fl-anatomy --variant {name} --rounds 3" for name in (STOCK, KERNEL)}
    for counted in map(samples, boot(target, commands, plugin=True).values()):
        assert set(counted["uncontended", "atomics"]) == {2}
        assert set(counted["contended", "switches"]) == {2}


@pytest.mark.parametrize("name", [STOCK, KERNEL])
def test_the_programs_take_it(ran, name):
    assert not failures({program: ran[name, program] for program in (*PROGRAMS, "extended")})

    fast = samples(ran[name, "fast-path"])
    for way in ("", "-shared"):
        assert len(fast[f"contended{way}", "pair"]) == 5
        assert min(fast[f"uncontended{way}", "pair"]) * 10 < min(fast[f"contended{way}", "pair"])

    overhead = samples(ran[name, "lock-overhead"])
    # Linux leaves a PI futex marked after a hand-over, so the waiter's unlock is a slow one too.
    slow_unlocks = len(overhead["contended", "lock"]) * (2 if name == STOCK else 1)
    assert len(overhead["contended", "unlock"]) == slow_unlocks > 0
    for operation in ("lock", "unlock"):
        uncontended = sorted(overhead["uncontended", operation])
        assert uncontended[len(uncontended) * 9 // 10] * 10 < min(overhead["contended", operation])

    (rounds,) = ran[name, "inversion"].of_kind(Rows)
    assert [row[rounds.columns.index("inverted")] for row in rounds.cells] == [0] * 4


def test_torture_takes_it(ran):
    assert ran["torture"].status == "ok", ran["torture"].reason
    counts = {(count.case, count.name): count.count for count in ran["torture"].of_kind(Count)}
    assert counts[STOCK, "sections"] > 0
    assert counts[KERNEL, "entries"] >= 300


def test_a_pthreads_program_runs_on_it(target, tmp_path):
    jobs = {name: launch(name, SCENARIOS) for name in SOUND}
    jobs |= {(name, "recorded"): launch(name, "exclusion cancel", samples=100) for name in SOUND}
    jobs["robust"] = launch(KERNEL, "robust")
    jobs |= {"not robust": launch(STOCK, "robust"), "not nesting": launch(SINGLE, "nesting")}
    done = boot_source("posix.c", target, tmp_path, jobs)[0]
    assert "a robust mutex" in done.pop("not robust").reason
    assert "nests mutexes" in done.pop("not nesting").reason
    assert not failures(done)
