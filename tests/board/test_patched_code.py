"""An emulated PC survives Linux rewriting code that its other CPUs are running."""

import pytest

SECONDS = 120
SCRIPT = f"""
cd /sys/kernel/tracing
[ -d events ] || {{ mount -t tracefs none . && cd "$PWD"; }}
echo 0 >tracing_on
for mask in 2 4 8; do taskset $mask sh -c 'while :; do ls /proc/self/ >/dev/null; done' & done
while [ $(cut -d. -f1 /proc/uptime) -lt {SECONDS} ]; do
	echo 1 >events/enable && echo 0 >events/enable && echo flipped
done
kill $(jobs -p)
"""


@pytest.mark.exhaustive
def test_no_cpu_keeps_a_breakpoint_that_is_gone(run_program):
    """Without the patch for it, QEMU 7.2 ends this in `Oops: int3`."""
    result = run_program("sh", "-c", SCRIPT, target="qemu-x86_64", parallel=True, seconds=300)
    assert not result.errors, result.output
    assert "flipped" in result.output.splitlines()
