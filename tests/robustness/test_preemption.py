"""An interrupt at every instruction boundary of lock and unlock. See docs/preemption.md."""

import functools
import os
import shutil
import subprocess
from collections import Counter, defaultdict

import pytest

from futexlab.model.plan import Plan, Task
from futexlab.results.records import Check, Count, Fact, Rows
from futexlab.run.oneoff import run_plans
from futexlab.support import assets
from tests.catalogue import CATALOGUE
from tests.robustness.reorderings import SETS

PROGRAM = "fl-preemption"
# An instruction lasts one tick of the emulated timer.
TIME_SHIFT = 4
CASES = "lock", "unlock", "sampled-lock", "sampled-unlock"
LOCAL_SCENES = "competitor", "bystander", "inversion", "sleeper", "other-lock", "all", "queue"

MUTEXES = {name: v.traits for name, v in CATALOGUE.variants.items() if "cond_only" not in v.traits}
FAST = tuple(name for name, traits in MUTEXES.items() if "fast_path" in traits)
# glibc's unlock searches for the next ceiling.
WITH_A_LOOP = "prio-protect"


class Sweep:
    """What one run of the program recorded."""

    def __init__(self, job):
        self.job = job
        self.facts = {fact.name: fact.value for fact in job.of_kind(Fact)}
        self.counts = Counter()
        for count in job.of_kind(Count):
            self.counts[count.case, count.name] += count.count
        self.points = {
            (rows.case, rows.table): [
                dict(zip(rows.columns, row, strict=True)) for row in rows.cells.tolist()
            ]
            for rows in job.of_kind(Rows)
        }
        self.broken = defaultdict(list)
        for check in job.of_kind(Check):
            self.broken[check.name].append(check.detail)

    def column(self, case, scene, name):
        return [point[name] for point in self.points[case, scene] if not point["in_kernel"]]

    def everywhere(self, name):
        return [point[name] for points in self.points.values() for point in points]

    def total(self, name):
        return sum(self.everywhere(name))


def run_sweeps(target, options, program=PROGRAM, files=None):
    """``options`` has the further arguments for each variant."""
    tasks = [
        Task((program, "--variant", variant, *words), seconds=120, variant=variant)
        for variant, words in options.items()
    ]
    plans = {
        f"half {half}": Plan(
            tuple(tasks[half::2]), time_shift=TIME_SHIFT, most_cpus=2, files=files or {}
        )
        for half in range(min(len(tasks), 2))
    }
    results = run_plans(target, plans).values()
    sweeps = {job.variant: Sweep(job) for result in results for job in result.jobs}
    assert sweeps.keys() == options.keys(), [result.output for result in results]
    return sweeps


@pytest.fixture(scope="module")
def swept(board):
    @functools.cache
    def run(target, variants, *words):
        return run_sweeps(board(target), dict.fromkeys(variants, words))

    return run


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.exhaustive)


@pytest.fixture(
    params=[
        ("qemu-arm64", "library"),
        slow(("qemu-arm64", "shared")),
        slow(("qemu-arm64", "inline")),
        slow(("qemu-arm64", "try")),
        slow(("qemu-arm64", "timed")),
        slow(("qemu-cortex-a76", "library")),
        slow(("qemu-cortex-a76", "inline")),
        slow(("qemu-armv7", "library")),
        slow(("qemu-armv7", "inline")),
        *(slow(("qemu-x86_64", form)) for form in ("library", "shared", "inline", "try", "timed")),
    ],
    ids="-".join,
)
def fast_paths(request, swept):
    target, form = request.param
    return swept(target, FAST, "--form", form)


def assert_clean(sweep):
    assert not sweep.broken
    assert sweep.job.status == "ok", sweep.job.reason
    assert sweep.total("broken") == 0


def assert_complete(sweep, variant):
    scenes = LOCAL_SCENES if "one_cpu" in MUTEXES[variant] else (*LOCAL_SCENES, "remote-queue")
    assert sweep.points.keys() == {(case, scene) for case in CASES for scene in scenes}
    for case in CASES:
        path = sweep.column(case, scenes[0], "address")
        assert len(set(path)) == len(path) == sweep.counts[case, "boundaries"]
        if not sweep.counts[case, "enters the kernel"]:
            assert len(path) == sweep.counts[case, "instructions"] + 1
        for scene in scenes:
            assert sweep.column(case, scene, "address") == path


def print_figures(sweeps):
    """The tables of docs/preemption.md."""
    totals = "in_kernel", "queued", "inverted", "stale"
    print("\n| " + " | ".join(("variant", *CASES, "points", "wait", *totals)) + " |")
    for variant in filter(sweeps.__contains__, MUTEXES):
        sweep = sweeps[variant]
        cells = [sweep.counts[case, "boundaries"] for case in CASES]
        cells += [len(sweep.everywhere("point")), max(sweep.everywhere("wait"))]
        cells += map(sweep.total, totals)
        print(f"| `{variant}` | " + " | ".join(f"{cell:,}" for cell in cells) + " |")
    points = sum(len(sweep.everywhere("point")) for sweep in sweeps.values())
    repeated = sum(sweep.counts[case, "long waits"] for sweep in sweeps.values() for case in CASES)
    print(f"{points:,} points, and {repeated} trials repeated for a long wait")


@pytest.mark.parametrize("variant", FAST)
def test_no_interrupt_breaks_a_rule(fast_paths, variant):
    assert_clean(fast_paths[variant])


def test_every_boundary_is_hit(fast_paths):
    for variant, sweep in fast_paths.items():
        assert_complete(sweep, variant)
        # PCP has no fast path for a trylock or a timed lock.
        calls = "one_cpu" in MUTEXES[variant] and sweep.facts["form"] in ("try", "timed")
        assert sweep.counts["lock", "enters the kernel"] == calls, variant
        assert not sweep.counts["unlock", "enters the kernel"], variant
    print_figures(fast_paths)


@pytest.mark.parametrize("variant", FAST)
def test_an_operation_takes_effect_at_one_instruction(fast_paths, variant):
    """A competitor goes first until the lock takes effect, and again once the unlock has."""
    for case, before in zip(CASES, (1, 0, 1, 0), strict=True):
        sweep = fast_paths[variant]
        at_once = sweep.column(case, "competitor", "at_once")
        turn = at_once.count(before)
        assert at_once == [before] * turn + [1 - before] * (len(at_once) - turn), case
        assert turn > 0, case
        assert turn < len(at_once) or sweep.counts[case, "enters the kernel"], case


@pytest.mark.parametrize("variant", FAST)
def test_the_scenes_put_the_promises_to_the_test(fast_paths, variant):
    """Competitors do queue together, and a variant without a bound does suffer inversion."""
    sweep = fast_paths[variant]
    assert sweep.total("queued") > 0
    assert (sweep.total("inverted") == 0) == ("bounded" in MUTEXES[variant])


@pytest.mark.exhaustive
@pytest.mark.parametrize("variant", [name for name in MUTEXES if name != WITH_A_LOOP])
@pytest.mark.parametrize("target", ["qemu-arm64", "qemu-x86_64"])
def test_no_interrupt_in_a_system_call_breaks_a_rule(swept, target, variant):
    sweep = swept(target, (variant,), "--kernel", "1")[variant]
    assert_clean(sweep)
    assert_complete(sweep, variant)
    calls = any(sweep.counts[case, "enters the kernel"] for case in CASES)
    assert (sweep.total("in_kernel") > 0) == calls
    print_figures({variant: sweep})


def build_with(reorderings, target, folder):
    for name in ("workloads", "drivers/rtfutex/include"):
        shutil.copytree(assets.root() / name, folder / name)
    for reordering in reorderings:
        reordering.plant(folder)
    prefix = CATALOGUE.boards[target].architecture.cross_compile
    jobs = f"-j{len(os.sched_getaffinity(0))}"
    make = ["make", "-s", jobs, "O=../out", f"CROSS_COMPILE={prefix}", f"../out/bin/{PROGRAM}"]
    subprocess.run(make, cwd=folder / "workloads", check=True)
    return (folder / "out" / "bin" / PROGRAM).read_bytes()


@pytest.fixture(scope="module")
def flawed(board, tmp_path_factory):
    @functools.cache
    def run(reorderings, target):
        files = {PROGRAM: build_with(reorderings, target, tmp_path_factory.mktemp("reordered"))}
        options = {each.variant: ("--scene", each.scene) for each in reorderings}
        return run_sweeps(board(target), options, f"./{PROGRAM}", files)

    return run


@pytest.mark.parametrize(
    ("reorderings", "reordering"),
    [
        pytest.param(group, each, id=each.name, marks=[pytest.mark.exhaustive] if number else [])
        for number, group in enumerate(SETS)
        for each in group
    ],
)
@pytest.mark.parametrize("target", ["qemu-arm64", slow("qemu-x86_64")])
def test_a_planted_reordering_is_caught(flawed, target, reorderings, reordering):
    sweep = flawed(reorderings, target)[reordering.variant]
    place = f"{reordering.case}, {reordering.scene},"
    caught = [detail for detail in sweep.broken[reordering.rule] if detail.startswith(place)]
    assert caught, (sweep.job.reason, sweep.broken)
    assert sweep.job.status == "failed"
    boundaries = sweep.counts[reordering.case, "boundaries"]
    assert len(caught) < boundaries, "the bug must be one that needs an interrupt in its window"
    print(f"\n{reordering.name}: {len(caught)} of {boundaries} boundaries\n{caught[0]}")


@pytest.mark.parametrize("reordering", sum(SETS, ()), ids=lambda reordering: reordering.name)
def test_the_reordering_still_has_its_place(reordering):
    text = reordering.file_in(assets.root()).read_text()
    assert reordering.apply(text) != text


def test_a_timer_that_is_too_coarse_is_refused(run_program):
    (job,) = run_program(PROGRAM, "--variant", "futex", time_shift=TIME_SHIFT - 1).jobs
    assert job.status == "unsupported"
    assert f"--time-shift {TIME_SHIFT}" in job.reason


def test_a_path_whose_boundaries_cannot_be_told_apart_is_refused(board):
    sweep = run_sweeps(board(), {WITH_A_LOOP: ("--scene", "competitor")})[WITH_A_LOOP]
    assert sweep.job.status == "failed"
    assert "are both at" in sweep.job.reason
