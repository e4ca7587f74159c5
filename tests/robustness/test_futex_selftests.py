"""Linux's own futex selftests, from the kernel's source, with and without our changes."""

import re
import subprocess

import pytest

from futexlab.builder.cache import Cache
from futexlab.builder.source import open_source
from futexlab.model.plan import Plan, Task
from futexlab.run.oneoff import run_plans
from tests.catalogue import CATALOGUE

pytestmark = pytest.mark.exhaustive

# With a domain open, the scheduler's hooks are on.
SCRIPT = (
    "if [ -e /dev/rtfutex ]; then exec 3<>/dev/rtfutex; echo hooks on; fi; USE_COLOR=0 sh run.sh"
)


@pytest.fixture(scope="module")
def selftests(board, tmp_path_factory):
    board()
    cache, output = Cache.default(), tmp_path_factory.mktemp("selftests")
    with cache.locked():
        tree = open_source(cache).checkout().path
    folder = tree / "tools" / "testing" / "selftests" / "futex" / "functional"
    compiler = CATALOGUE.boards["qemu-arm64"].architecture.cross_compile + "gcc"
    flags = "-static", "-s", "-O1", "-w", "-pthread", "-D_GNU_SOURCE=", "-I../include", "-I../.."
    files = {"run.sh": (folder / "run.sh").read_bytes()}
    for source in folder.glob("*.c"):
        program = output / source.stem
        subprocess.run([compiler, *flags, source, "-o", program], cwd=folder, check=True)
        files[source.stem] = program.read_bytes()
    return files


def outcomes(target, files):
    plan = Plan((Task(("sh", "-c", f"chmod +x *; {SCRIPT}"), seconds=120),), files=files)
    result = run_plans(target, {"selftests": plan})["selftests"]
    assert not result.errors, result.output
    assert ("hooks on" in result.output.splitlines()) == target.has_variants
    return re.findall(r"^(?:ok|not ok|Bail out|# Totals:)[^\r\n]*", result.output, re.MULTILINE)


def test_our_kernel_gives_the_results_of_an_unpatched_one(board, selftests):
    ours = outcomes(board(), selftests)
    print(*ours, sep="\n")
    assert ours == outcomes(board("qemu-arm64", "unpatched"), selftests)
    invocations = re.findall(rb"^\./futex_", selftests["run.sh"], re.MULTILINE)
    assert sum(line.startswith("# Totals") for line in ours) == len(invocations)
    assert not [line for line in ours if line.startswith(("not ok", "Bail out"))]
