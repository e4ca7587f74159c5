"""fl-anatomy on Linux, with the assembly of known_ARCH.S in the place of its locks."""

import subprocess
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest

from futexlab.experiments.anatomy import METRICS
from futexlab.model.plan import Plan, Task
from futexlab.results.records import Rows, Samples
from futexlab.run.oneoff import run_plans
from futexlab.support import assets
from futexlab.targets.qemu import QemuTarget
from tests.catalogue import CATALOGUE

pytestmark = pytest.mark.concurrent

ROUNDS = 5


class Known(NamedTuple):
    board: str
    in_user_space: dict[str, tuple[int, ...]]
    """Instructions, atomics, barriers, ordered accesses, entries, switches and lines."""
    calls: int
    """The instructions of three system calls."""
    in_a_call: set[str]
    in_a_fault: str
    reading: int
    """What the counter sees of an empty measurement."""


# On the CPU with LSE.
ARM64 = Known(
    "qemu-cortex-a76",
    {
        "nothing": (0, 0, 0, 0, 0, 0, 0),
        "exclusives": (17, 5, 0, 6, 0, 0, 1),
        "barriers": (7, 0, 4, 2, 0, 0, 1),
        "lse": (7, 6, 0, 4, 0, 0, 1),
        "lines": (6, 0, 0, 0, 0, 0, 6),
    },
    calls=4,
    in_a_call={"vectors", "el0_svc", "__arm64_sys_getppid"},
    in_a_fault="do_page_fault",
    reading=2,
)
X86_64 = Known(
    "qemu-x86_64",
    {
        "nothing": (0, 0, 0, 0, 0, 0, 0),
        "locked": (11, 5, 0, 0, 0, 0, 1),
        "barriers": (5, 0, 4, 0, 0, 0, 1),
        "lines": (6, 0, 0, 0, 0, 0, 6),
        "string": (102, 0, 0, 0, 0, 0, 2),
    },
    calls=6,
    in_a_call={"entry_SYSCALL_64", "do_syscall_64", "__do_sys_getppid"},
    in_a_fault="exc_page_fault",
    reading=4,
)


@pytest.fixture(
    scope="module",
    params=[ARM64, pytest.param(X86_64, marks=pytest.mark.exhaustive)],
    ids=lambda known: known.board,
)
def known(request):
    return request.param


@pytest.fixture(scope="module")
def run_known(known, board, tmp_path_factory):
    """The programs of the architecture's default board stand in for the board's own."""
    description = CATALOGUE.boards[known.board]
    board(f"qemu-{description.arch}")
    target = QemuTarget(description.model_copy(update={"compile_for": None}))
    target.prepare()
    workloads, here = assets.root() / "workloads", Path(__file__).parent
    program = tmp_path_factory.mktemp("known") / "known"
    folders = workloads, workloads / "librtfutex/include", "../drivers/rtfutex/include/uapi"
    command = [
        f"{description.architecture.cross_compile}gcc",
        "-O1",
        "-D_GNU_SOURCE",
        "-DFL_COUNTER_PMU",
    ]
    command += [f"-I{folder}" for folder in folders]
    command += [here / "known.c", here / f"known_{description.arch}.S"]
    command += [*workloads.glob("experiments/anatomy/*.c"), "experiments/fast-path/relay.c"]
    command += [f"bench/{name}.c" for name in ("args", "clock", "record", "task", "trace")]
    # Dropping unused functions drops bench/'s calls of librtfutex.
    command += ["-ffunction-sections", "-fvisibility=hidden", "-rdynamic", "-Wl,--gc-sections"]
    subprocess.run([*command, "-o", program], cwd=workloads, check=True)

    def run(*names):
        tasks = [Task(("./known", "--variant", n, "--rounds", str(ROUNDS)), 2) for n in names]
        plan = Plan(tuple(tasks), files={"known": program.read_bytes()}, plugin=True)
        return dict(zip(names, run_plans(target, {"known": plan})["known"].jobs, strict=True))

    return run


@pytest.fixture(scope="module")
def jobs(known, run_known):
    """The jobs that go wrong are first, so that the others show that they leave nothing behind."""
    others = "calls", "fault", "vdso", "nap", "turn", "hand-over"
    return run_known("liar", "missing", *known.in_user_space, *others)


def values(job, metric, case="uncontended", apart=None):
    """The distinct ones."""
    assert job.status == "ok", job.reason
    chosen = (
        s for s in job.of_kind(Samples) if (s.case, s.metric, s.apart) == (case, metric, apart)
    )
    return {int(value) for series in chosen for value in series.values}


def functions(job, table, case="uncontended"):
    """Of the last sample."""
    (rows,) = (r for r in job.of_kind(Rows) if (r.case, r.table) == (case, table))
    return +Counter(dict(zip(rows.columns, rows.cells[-1].tolist(), strict=True)))


def test_every_metric_is_what_the_assembly_says(known, jobs):
    for name, counts in known.in_user_space.items():
        assert [values(jobs[name], metric) for metric in METRICS] == [{n} for n in counts], name


def test_system_calls_are_entries_and_their_functions_are_named(known, jobs):
    job = jobs["calls"]
    assert (values(job, "kernel-entries"), values(job, "switches")) == ({3}, {0})
    assert functions(job, "instructions in known") == {"calls": known.calls}
    kernel = functions(job, "instructions in kernel")
    assert known.in_a_call <= kernel.keys()
    assert all(count % 3 == 0 for count in kernel.values())
    assert values(job, "instructions") == {known.calls + kernel.total()}


def test_a_fault_is_an_entry_and_its_instruction_counts_once(known, jobs):
    assert values(jobs["fault"], "kernel-entries") == {2}
    assert functions(jobs["fault"], "instructions in known") == {"fault": 6}
    assert known.in_a_fault in functions(jobs["fault"], "instructions in kernel")


def test_the_vdso_is_user_space(jobs):
    assert values(jobs["vdso"], "kernel-entries") == {0}
    assert functions(jobs["vdso"], "instructions in [vdso]").total() > 10


def test_a_hand_over_has_both_threads_and_nothing_of_the_third(jobs):
    job = jobs["hand-over"]
    assert values(job, "kernel-entries", "contended") == values(job, "switches", "contended") == {2}
    assert functions(job, "instructions in known", "contended") == {"take": 9, "give": 7}
    # The threads run glibc's semaphores in between.
    files = {rows.table.partition(" in ")[2] for rows in job.of_kind(Rows)}
    assert files == {"known", "kernel"}


def test_the_kernel_s_code_is_counted_as_the_boot_has_left_it(jobs):
    """Linux patches in LSE on arm64. On x86 it would patch the lock prefix out for one CPU."""
    assert functions(jobs["hand-over"], "atomics in kernel", "contended")["_raw_spin_lock"] > 0
    assert min(values(jobs["hand-over"], "barriers", "contended")) > 0


def test_an_interrupt_sets_a_sample_apart(jobs):
    assert not values(jobs["nap"], "instructions")
    assert values(jobs["nap"], "switches", apart="interrupted") == {1}
    assert not jobs["nap"].of_kind(Rows)


def test_another_cpu_s_turn_sets_a_sample_apart_and_is_not_counted(jobs):
    assert not values(jobs["turn"], "instructions")
    assert values(jobs["turn"], "instructions", apart="spans-turn") == {3}


def test_a_trace_that_the_counter_contradicts_fails_the_job(known, jobs):
    assert jobs["liar"].status == "failed" and not jobs["liar"].of_kind(Samples)
    traced = known.reading + 1
    assert jobs["liar"].reason == (
        f"the trace has {traced} instructions where the counter saw {traced + 1}"
    )


def test_a_program_that_dies_while_it_is_traced_fails_alone(jobs):
    assert "Segmentation fault" in jobs["missing"].reason
    assert values(jobs["nothing"], "instructions") == {0}


@pytest.mark.exhaustive
def test_a_trace_is_cut_off_before_it_fills_the_disk(run_known):
    endless, after = run_known("endless", "barriers").values()
    assert endless.status == "unsupported" and "too long to be traced" in endless.reason
    assert values(after, "barriers") == {4}
