"""What the external tree changes in lttng-modules, tried on a sketch of its source."""

import subprocess

import pytest

from futexlab.support import assets
from futexlab.support.files import read_files

SCRIPT = assets.root() / "buildroot-external" / "lttng" / "adapt-modules.sh"
TIMER = "include/instrumentation/events/timer.h"
METADATA = "src/metadata-ctf-1-8.c"
TYPES = "".join(
    f'\t\t"typealias integer {{ size = {bits}; }} := uint{bits}_t;\\n"\n' for bits in (8, 16)
)


def event(name, armed):
    declared, passed = (", bool was_armed", ", was_armed") if armed else ("", "")
    return f"EVENT({name},\n\tTP_PROTO(int mode{declared}),\n\tTP_ARGS(timer, mode{passed}),\n)\n"


def probe(armed):
    return event("hrtimer_start", armed) + event("hrtimer_other", False)


def adapt(folder, kernel_armed, probe_armed):
    for name, text in {
        "linux/include/trace/events/timer.h": event("hrtimer_start", kernel_armed),
        f"lttng/{TIMER}": probe(probe_armed),
        f"lttng/{METADATA}": TYPES,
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


def test_a_traces_metadata_begins_with_its_signature(tmp_path):
    source = adapt(tmp_path, False, False)[METADATA].decode()
    assert source == TYPES.replace('"typealias', '"/* CTF 1.8 */\\ntypealias', 1)


def test_our_probe_joins_theirs(tmp_path):
    files = adapt(tmp_path, False, False)
    ours = read_files(assets.root() / "images" / "lttng")
    assert files["src/probes/lttng-probe-rtfutex.c"] == ours["lttng-probe-rtfutex.c"]
    assert files["include/instrumentation/events/rtfutex.h"] == ours["rtfutex.h"]
    assert files["src/probes/Kbuild"] == b"obj-m += theirs.o\nobj-m += lttng-probe-rtfutex.o\n"
