"""Real LTTng on the board, read through the real babeltrace2."""

import re
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.results.normalise import open_run
from futexlab.results.traces.reader import read_trace
from futexlab.results.traces.stored import traced_jobs
from futexlab.results.traces.timeline import timeline_of
from futexlab.results.view import ExperimentResults
from futexlab.run.tracing import DEFAULT_BUFFER_KIB, LEAST_BUFFER_KIB
from tests.catalogue import CATALOGUE

VARIANTS = ("fulock", "fulock-pi", "prio-inherit", "pcp")


@pytest.fixture
def inversion(smoke_eval):
    return smoke_eval("inversion", variants=VARIANTS, trace_buffer_kib=DEFAULT_BUFFER_KIB)


def trace(*arguments):
    return CliRunner().invoke(main, ["trace", *map(str, arguments)])


def explanation(run, variant):
    result = trace(run.path, "--variants", variant, "--metric", "blocking")
    assert result.exit_code == 0, result.output
    return result.output


def test_a_traced_run_says_so(inversion):
    manifest = inversion.manifest()
    assert manifest.traced
    assert inversion.name.endswith("-traced")
    assert {"lttng-tools", "lttng-modules-dkms"} <= manifest.versions.keys()


def test_the_timeline_names_the_holder_and_its_boost(inversion):
    text = explanation(inversion, "fulock-pi")
    assert re.search(r"Waited: high\[\d+\] for fusyn object \w+, first held by low", text)
    assert re.search(r"Boosted: low\[\d+\] to 30 by a waiter", text)
    assert not re.search("Ran on CPU 0: .*middle", text)
    assert "lost: 0" in text


def test_without_a_protocol_the_timeline_shows_the_inversion(inversion):
    text = explanation(inversion, "fulock")
    assert "Ran on CPU 0: middle" in text
    assert "Boosted" not in text


def test_linuxs_own_inheritance_is_seen_too(inversion):
    assert re.search(r"Boosted: low\S+ to 30 by inherit", explanation(inversion, "prio-inherit"))


def test_the_sample_explained_is_the_series_maximum(inversion):
    results = ExperimentResults(open_run(inversion.path), "inversion", CATALOGUE)
    for variant in VARIANTS:
        most = results.distribution(variant, "three-threads", "blocking").max
        assert f"blocking: {most:,.0f} ns" in explanation(inversion, variant)


def test_babeltrace2_opens_the_trace_as_it_is(inversion):
    shown = subprocess.check_output(["babeltrace2", inversion.traces_path / "inversion.0"])
    for name in (b"sched_switch", b"rtfutex_block", b"rtfutex_wake", b"rtfutex_donate"):
        assert name in shown


def test_the_clocks_offset_is_far_from_the_negative_ones_that_babeltrace2_refuses(inversion):
    files = inversion.traces_path.glob("*/*/kernel/metadata")
    offsets = [n for path in files for n in re.findall(rb"\toffset = (-?\d+);", path.read_bytes())]
    assert min(map(int, offsets)) > 10**6


def test_a_damaged_trace_is_an_error_that_names_it(inversion, tmp_path):
    copy = shutil.copytree(inversion.path, tmp_path / "run")
    for stream in copy.glob("traces/*/*/kernel/cpu_0_0"):
        stream.write_bytes(b"x" * 5000)
    result = trace(copy)
    assert result.exit_code == 1
    assert f"cannot read the trace {copy}" in result.output


def test_lost_events_are_counted_and_hide_who_ran(smoke_eval):
    run = smoke_eval("wake-scaling", variants=("detfutex",), trace_buffer_kib=LEAST_BUFFER_KIB)
    (path,) = traced_jobs(run.traces_path)
    gaps = read_trace(path, 4).gaps
    console = run.console_path("wake-scaling", 0).read_text()
    by_the_kernel = sum(map(int, re.findall(r"(\d+) buffer full", console)))
    assert sum(gap.lost for gap in gaps) == by_the_kernel > 0
    assert f"{by_the_kernel:,}" in trace(run.path, "--list").output

    gap = gaps[0]
    window = (gap.start + 1, gap.end - 1)
    timeline = timeline_of(window, read_trace(path, 4, [window]).around[window], gaps)
    assert set(timeline.ran[gap.cpu]) == {None}
