"""On ARM, user space reads the cycle counter only while rtfutex.user_counter is set."""

import subprocess

import pytest

from futexlab.model.plan import Plan, Task
from futexlab.run.oneoff import run_plans
from futexlab.support import assets
from tests.catalogue import CATALOGUE

pytestmark = pytest.mark.concurrent

READER = """#include "bench/arch.h"
int main(void) { uint32_t first = fl_cycles(); return fl_cycles() == first; }
"""
SCRIPT = """
switch=/sys/module/rtfutex/parameters/user_counter
cpu=/sys/devices/system/cpu/cpu3/online
show() {
	statuses=
	for mask in 1 2 4 8; do taskset $mask ./reader; statuses="$statuses $?"; done 2>/dev/null
	echo "gate: $1 $(cat $switch)$statuses"
}
show booted
echo 0 >$switch; show revoked
echo 0 >$cpu; echo 1 >$cpu; show replugged
echo 0 >$cpu; echo 1 >$switch; echo 1 >$cpu; show granted
echo maybe >$switch; show mistyped
echo "gate: $(stat -c %a $switch /dev/rtfutex-probe /dev/rtfutex | xargs)"
"""
OPEN, CLOSED = "Y 0 0 0 0", "N 132 132 132 132"  # SIGILL


@pytest.mark.parametrize(
    "name", ["qemu-arm64", pytest.param("qemu-armv7", marks=pytest.mark.exhaustive)]
)
@pytest.mark.parametrize(
    ("arguments", "at_boot"), [((), OPEN), (("rtfutex.user_counter=0",), CLOSED)]
)
def test_the_switch_holds_on_every_cpu(board, tmp_path, name, arguments, at_boot):
    target = board(name)
    compiler = f"{CATALOGUE.boards[name].architecture.cross_compile}gcc"
    command = [compiler, "-static", f"-I{assets.root()}/workloads", "-xc", "-", "-o", "reader"]
    subprocess.run(command, input=READER, text=True, cwd=tmp_path, check=True)
    files = {"reader": (tmp_path / "reader").read_bytes()}
    plan = Plan((Task(("sh", "-c", SCRIPT), 5),), files=files, kernel_arguments=arguments)
    result = run_plans(target, {"gate": plan})["gate"]
    assert not result.errors, result.output
    lines = [line for line in result.output.splitlines() if line.startswith("gate: ")]
    assert [line.removeprefix("gate: ") for line in lines] == [
        f"booted {at_boot}",
        f"revoked {CLOSED}",
        f"replugged {CLOSED}",
        f"granted {OPEN}",
        f"mistyped {OPEN}",
        "644 600 666",
    ]
