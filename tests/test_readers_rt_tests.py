import json
import math
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from futexlab.errors import FutexlabError
from futexlab.model.summary import summarise
from futexlab.readers import Hints, read_file, read_results
from tests import tool_output as tool

seeded = settings(derandomize=True, deadline=None, max_examples=60)
threads = st.lists(st.lists(st.integers(0, 60), max_size=40), min_size=1, max_size=4).filter(any)
FORMS = {
    "histogram": lambda t: tool.histogram(t, 40),
    "sums": lambda t: tool.histogram(t, 40, sums=True),
    "modern": lambda t: tool.histogram(t, 40, sums=True, modern=True),
    "json": lambda t: tool.as_json(t, 40),
    "status": tool.status,
    "verbose": tool.verbose,
}


def rows(text, **hints):
    (series,) = read_results(text, "FILE", Hints(**hints))
    return summarise(series)


@pytest.mark.parametrize("form", FORMS)
@seeded
@given(threads)
def test_figures_are_right_or_bounded(form, samples):
    row = rows(FORMS[form](samples))[0]
    if form == "verbose":  # Such a log is the very one that has a false first zero.
        samples = [t[1:] if t[:1] == [0] and min(t[1:], default=0) > 1 else t for t in samples]
    ordered = sorted(value for thread in samples for value in thread)
    assert row.n == len(ordered)
    assert (row.figures["min"], row.figures["max"]) == (ordered[0], ordered[-1])
    assert row.figures["mean"] == pytest.approx(sum(ordered) / len(ordered), abs=1)
    for name, percent in (("p50", 50), ("p90", 90), ("p99", 99)):
        truth = ordered[math.ceil(percent * len(ordered) / 100) - 1]
        if form == "verbose" or (form != "status" and truth < 40):
            assert row.figures[name] == truth
        else:
            low, high = row.bounds.get(name, (row.figures[name],) * 2)
            assert low <= truth <= high


@pytest.mark.parametrize("form", ["histogram", "sums", "modern", "json"])
@seeded
@given(threads, st.data())
def test_a_cut_file_is_refused_or_still_right(form, samples, data):
    text = FORMS[form](samples)
    cut = text[: data.draw(st.integers(0, len(text)) | st.integers(len(text) - 40, len(text)))]
    try:
        found = rows(cut)
    except FutexlabError as error:
        assert str(error).startswith("FILE: ")
    else:
        assert found == rows(text)


@pytest.mark.parametrize("form", FORMS)
@seeded
@given(threads, st.data())
def test_damage_never_crashes_a_reader(form, samples, data):
    text = FORMS[form](samples)
    at = data.draw(st.integers(0, len(text)))
    junk = data.draw(st.text('0123456789-:#{}" \n\te.٣', max_size=25))
    try:
        found = read_results(text[:at] + junk + text[at + data.draw(st.integers(0, 9)) :], "FILE")
    except FutexlabError as error:
        assert str(error).startswith("FILE: ")
    else:
        json.dumps([row.as_json() for s in found for row in summarise(s)], allow_nan=False)


@pytest.mark.parametrize("form", ["histogram", "json"])
def test_a_quantile_among_overflows_has_only_bounds(form):
    row = rows(FORMS[form]([[5] * 95 + [50, 60, 70, 80, 900]]))[0].as_json()
    assert (row["n"], row["overflows"], row["p90"], row["p99"]) == (100, 5, 5, None)
    assert row["bounds"]["p99"] == [40, 900]


@pytest.mark.parametrize("form", ["histogram", "json", "status"])
def test_placeholders_of_an_idle_thread_are_no_results(form):
    together, _, idle = rows(FORMS[form]([[5, 7], []]))
    assert (together.n, together.figures["min"], together.figures["mean"]) == (2, 5, 6)
    assert idle.n == 0 and set(idle.figures.values()) == {None}


def test_nanoseconds_are_recognised_or_asked_about():
    samples = [[3000, 4000]]
    assert rows(tool.status(samples, nanoseconds=True))[0].unit == "ns"
    assert rows(tool.status(samples))[0].unit == "us"
    assert rows(tool.as_json(samples, 10, resolution_in_ns=1))[0].unit == "ns"
    assert rows("$ cyclictest -qN -h 10\n" + tool.histogram(samples, 10))[0].unit == "ns"
    with pytest.raises(FutexlabError, match=r"ambiguous.*--unit"):
        rows(tool.histogram(samples, 10))
    assert rows(tool.histogram(samples, 10), unit="ns")[0].unit == "ns"


def test_live_frames_are_not_summed_but_appended_runs_are():
    frames = "".join("policy: fifo\n" + tool.status([[5] * n]) for n in (0, 10, 20))
    assert [(row.runs, row.n) for row in rows(frames)[:1]] == [(1, 20)]
    appended = tool.status([[5] * 20]) + tool.status([[5] * 20], pid=200) + tool.histogram([[4]], 9)
    assert [(row.runs, row.n) for row in rows(appended)[:1]] == [(3, 41)]


def test_samples_missing_from_a_verbose_log_still_count():
    samples = [[1, 2, 90, 3, 4]]
    lines = tool.verbose(samples).splitlines(keepends=True)
    gappy = "".join(lines[:2] + lines[3:])
    assert (rows(gappy)[0].n, rows(gappy)[0].figures["max"]) == (5, None)
    row = rows(gappy + tool.status(samples))[0]
    assert row.figures["max"] == 90 and "missing from the log" in row.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        tool.as_json([[1, 2]], 9, "-l1000"),
        tool.as_json([[1, 2]], 9, return_code=1),
        tool.as_json(
            [[1, 2]],
            9,
            "-D 1h",
            start_time="Mon, 01 Jan 2024 10:00:00 +0000",
            end_time="Mon, 01 Jan 2024 10:05:00 +0000",
        ),
        tool.status([[1, 75]]) + "# Break thread: 100\n# Break value: 75\n",
        "policy: fifo\n" + tool.status([[1, 2]]) + tool.status([[1, 2, 345]])[:-2],
    ],
)
def test_a_run_that_was_cut_short_says_so(text):
    assert "cut short" in rows(text)[0].notes[0]
    assert rows(text)[0].n == 2


def test_a_whole_run_does_not():
    assert rows(tool.as_json([[1, 2]], 9, "-l2 -D 1h"))[0].notes == ()


@pytest.mark.parametrize("form", ["status", "verbose"])
def test_a_last_number_that_lost_digits_is_refused(form):
    text = FORMS[form]([[1, 345]])
    assert rows(text[:-1]) == rows(text)
    with pytest.raises(FutexlabError, match="truncated"):
        rows(text[:-2])


@pytest.mark.parametrize(
    ("program", "thread", "expected"),
    [
        (
            "ptsematest",
            {"sender": {"samples": 30}, "receiver": {"min": 8, "avg": 16.7, "max": 27}},
            (30, 8, None, 27),
        ),
        ("signaltest", {"cycles": 30, "min": 18, "max": 65, "avg": 24.9}, (30, 18, None, 65)),
        ("rt-migrate-test -l2", {"min": 76, "avg": 77, "max": 78, "total": 154}, (2, 76, None, 78)),
        (
            "oslat",
            {"freq": 2445, "min": 1, "avg": 2.0, "max": 73, "histogram": {"1": 90, "5": 10}},
            (100, 1, 1, 73),
        ),
    ],
)
def test_json_of_the_other_programs(program, thread, expected):
    document = {"file_version": 1, "cmdline:": f"/usr/bin/{program}", "thread": {"0": thread}}
    row = rows(json.dumps(document))[0]
    assert (row.n, *(row.figures[name] for name in ("min", "p50", "max"))) == expected
    assert (row.key.experiment, row.figures["p99"]) == (program.split()[0], None)


@pytest.mark.skipif(not shutil.which("cyclictest"), reason="needs cyclictest")
@pytest.mark.parametrize("options", ["-q", "-q -N", "-q -h 90", "-q -H 90", "-v -q", "-h 90"])
def test_real_text_agrees_with_the_same_runs_json(tmp_path, options):
    command = f"cyclictest --default-system -t2 -d0 -l20 --json=run.json {options}"
    done = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True, timeout=60)
    if done.returncode:
        pytest.skip(f"cyclictest may not run here: {done.stderr}")
    text, document = rows(done.stdout, unit="us"), summarise(read_file(tmp_path / "run.json")[0])
    assert len(text) == len(document) == 3
    for ours, theirs in zip(text, document, strict=True):
        assert (ours.unit, ours.n, ours.overflows) == (theirs.unit, theirs.n, theirs.overflows)
        assert all(ours.figures[name] == theirs.figures[name] for name in ("min", "max"))
