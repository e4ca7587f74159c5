"""Emulated CPUs that each have a time of their own. CPUs in turns are the control."""

import math
import re
import subprocess
from pathlib import Path

import pytest

from futexlab.builder.plugin import PluginRefusedError
from futexlab.model.plan import Plan, Task
from futexlab.run.oneoff import run_plans
from futexlab.targets import qemu
from tests.diagnosis.running import ARM64, build, run

CORES = Path(__file__).with_name("cores.c")
QUAD = Path(__file__).parents[3] / "shared/failing/programs/quad.c"
BOARDS = [
    "qemu-arm64",
    pytest.param("qemu-armv7", marks=pytest.mark.exhaustive),
    pytest.param("qemu-x86_64", marks=pytest.mark.exhaustive),
]


@pytest.fixture(scope="module", params=BOARDS)
def outputs(request, board, tmp_path_factory):
    target, program = board(request.param), tmp_path_factory.mktemp("cores") / "cores"
    compiler = f"{target.description.architecture.triplet}-gcc"
    subprocess.run([compiler, "-O2", "-D_GNU_SOURCE", "-static", CORES, "-o", program], check=True)
    task, files = Task(("./cores",), 2), {"cores": program.read_bytes()}
    ways = {"own": True, "again": True, "turns": False}
    plans = {name: Plan((task,), files=files, side_by_side=way) for name, way in ways.items()}
    results = run_plans(target, plans)
    assert not any(result.errors for result in results.values())
    return {name: result.output for name, result in results.items()}


def errors(output):
    """Of each task's worst response time, against the exact one for its pair on one CPU."""
    rows = [tuple(map(int, row)) for row in re.findall(r"^task (\d+) (\d+) (\d+)", output, re.M)]
    assert len(rows) == 8
    found = []
    for (period, high, first), (_, low, second) in zip(rows[::2], rows[1::2], strict=True):
        exact = low
        while (longer := low + math.ceil(exact / period) * high) > exact:
            exact = longer
        found += [abs(first / high - 1), abs(second / exact - 1)]
    return found


def test_independent_tasks_take_their_known_response_times(outputs):
    assert max(errors(outputs["own"])) < 0.02


def test_in_turns_they_take_several_times_as_long(outputs):
    assert max(errors(outputs["turns"])) > 2


def test_the_clock_never_goes_back_and_times_a_microsecond_well(outputs):
    backwards, shortest = re.search(r"backwards (\d+) shortest (\d+)", outputs["own"]).groups()
    assert int(backwards) == 0
    assert 950 < int(shortest) < 1300


def test_a_boot_is_repeatable(outputs):
    assert outputs["own"] == outputs["again"]


@pytest.mark.skipif(not QUAD.exists(), reason="needs the shared programs")
def test_a_schedulable_program_on_four_cores_misses_no_deadline(board, tmp_path):
    board()
    build(tmp_path, QUAD, prefix=ARM64)
    done = run(tmp_path, "--seconds", "1", variants="prio-inherit,mpcp-du")
    consoles = "".join(path.read_text() for path in done.folder.glob("console/*"))
    misses = re.findall(r" \w+:(\d+)/\d+,\d+us", consoles)
    assert done.status == 0 and len(misses) == 32 and set(misses) == {"0"}


def test_a_program_is_refused_where_the_emulator_cannot_do_it(board, tmp_path, monkeypatch):
    def refuse(*_):
        raise PluginRefusedError("needs another QEMU")

    board()
    monkeypatch.setattr(qemu, "build_plugin", refuse)
    build(tmp_path, CORES, prefix=ARM64)
    done = run(tmp_path, "--seconds", "1")
    assert done.status == 1 and "needs another QEMU" in done.output
    assert "task 2000000" not in "".join(p.read_text() for p in done.folder.glob("console/*"))
