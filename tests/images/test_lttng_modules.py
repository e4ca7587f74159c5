"""What the external tree changes in lttng-modules, tried on a sketch of its source."""

import subprocess

import pytest

from futexlab.support import assets
from futexlab.support.files import read_files

SCRIPT = assets.root() / "buildroot-external" / "lttng" / "adapt-modules.sh"
TIMER = "include/instrumentation/events/timer.h"
METADATA = "src/metadata-ctf-1-8.c"
WRITER = r"""
#include <stdio.h>
#include <stdlib.h>
#define max_t(type, a, b) ((type)(a) > (type)(b) ? (type)(a) : (type)(b))
#define measure_clock_offset() atoll(argv[1])
int main(int argc, char **argv)
{
	printf(
		"typealias integer { size = 8; } := uint8_t;\n"
		"typealias integer { size = 16; } := uint16_t;\n"
		"offset = %lld;",
		(long long) measure_clock_offset()
		);
}
"""


def event(name, armed):
    declared, passed = (", bool was_armed", ", was_armed") if armed else ("", "")
    return f"EVENT({name},\n\tTP_PROTO(int mode{declared}),\n\tTP_ARGS(timer, mode{passed}),\n)\n"


def probe(armed):
    return event("hrtimer_start", armed) + event("hrtimer_other", False)


def adapt(folder, kernel_armed, probe_armed):
    for name, text in {
        "linux/include/trace/events/timer.h": event("hrtimer_start", kernel_armed),
        f"lttng/{TIMER}": probe(probe_armed),
        f"lttng/{METADATA}": WRITER,
        "lttng/src/probes/Kbuild": "obj-m += theirs.o",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    results = []
    for _ in range(2):
        subprocess.run([SCRIPT, folder / "lttng", folder / "linux"], check=True)
        results.append(read_files(folder / "lttng"))
    assert results[0] == results[1]
    return results[0]


@pytest.mark.parametrize(("kernel", "before"), [(False, False), (True, False), (True, True)])
def test_the_timer_probe_follows_the_kernel(tmp_path, kernel, before):
    assert adapt(tmp_path, kernel, before)[TIMER].decode() == probe(kernel)


@pytest.mark.parametrize(("measured", "stored"), [(-8, 0), (1 << 60, 1 << 60)])
def test_metadata_has_a_signature_and_no_negative_offset(tmp_path, measured, stored):
    adapt(tmp_path, False, False)
    subprocess.run(["gcc", tmp_path / "lttng" / METADATA, "-o", tmp_path / "writer"], check=True)
    lines = subprocess.check_output([tmp_path / "writer", str(measured)], text=True).splitlines()
    assert (lines[0], len(lines), lines[-1]) == ("/* CTF 1.8 */", 4, f"offset = {stored};")


def test_our_probe_joins_theirs(tmp_path):
    files = adapt(tmp_path, False, False)
    ours = read_files(assets.root() / "images" / "lttng")
    assert files["src/probes/lttng-probe-rtfutex.c"] == ours["lttng-probe-rtfutex.c"]
    assert files["include/instrumentation/events/rtfutex.h"] == ours["rtfutex.h"]
    assert files["src/probes/Kbuild"] == b"obj-m += theirs.o\nobj-m += lttng-probe-rtfutex.o\n"
