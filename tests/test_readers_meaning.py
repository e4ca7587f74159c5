"""Files whose figures are easy to read and easy to mistake: units, misses, twins and modes."""

import json

import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.model.summary import summarise
from futexlab.readers import Hints, read_folder, read_results
from tests import tool_output as tool

SLOW = tool.histogram([[2100, 2400]], 3000, modern=True)


def summaries(text, **hints):
    return {s.key.metric: summarise(s)[0] for s in read_results(text, "FILE", Hints(**hints))}


def folder(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_text(text)
    return path


def compare(base, new):
    return CliRunner().invoke(main, ["compare", "--json", "--no-report", str(base), str(new)])


@pytest.mark.parametrize(
    ("command", "unit"),
    [
        ("$ cyclictest -q -m \\\n    -N -h 3000", "ns"),
        ("$ cyclictest \\\n> -q \\\n> --nsecs -h 3000", "ns"),
        ("# cyclictest -q -m \\\n#   -N -h 3000", "ns"),
        ("> $ cyclictest -q -m -p90\n> -N -h 3000", "ns"),
        ("root@b:~# taskset -c 1 ./cyclictest -xNh3000 > out.txt\nroot@b:~# cat out.txt", "ns"),
        ("$ sudo cyclictest -q -h 3000\n# /dev/cpu_dma_latency set to 0us", "us"),
        ("$ cyclictest -q \\\n  -h 3000 | sort -N", "us"),
        ("$ cyclictest -q -h 3000  # without -N", "us"),
    ],
)
def test_a_whole_command_line_settles_the_unit(command, unit):
    assert summaries(f"{command}\n{SLOW}")["latency"].unit == unit


@pytest.mark.parametrize(
    "command",
    [
        "$ cyclictest -q -h 3000 $OPTIONS",
        '+ cyclictest -q -h 3000 "$@"',
        "$ cyclictest -q -h 3000 ...",
        "$ cyclictest -q -h 30\n00 -N",
        "$ cyclictest -q -h 3000 --n\nsecs",
        "I ran cyclictest -q with nanoseconds:",
        "Do not use cyclictest -N here",
        "$ cyclictest -q -h 3000\n$ cat yesterday.txt",
        "$ cyclictest -q -N -h 3000 > a\n$ cyclictest -q -h 3000 > b\n$ cat b",
    ],
)
def test_nothing_less_does(command):
    with pytest.raises(FutexlabError, match=r"ambiguous.*--unit"):
        summaries(f"{command}\n{SLOW}")
    for unit in ("us", "ns"):
        assert summaries(f"{command}\n{SLOW}", unit=unit)["latency"].unit == unit


def test_squeezed_status_lines_do_not_show_their_unit():
    squeezed = " ".join(tool.status([[2100, 2400]], nanoseconds=True).split())
    with pytest.raises(FutexlabError, match="ambiguous"):
        summaries(squeezed + "\n")


def test_missed_periods_are_counted_and_are_no_wake_ups():
    found = summaries(tool.rt_app([(1500, 41), (-900, 0), (0, 0), (1400, 45)]))
    assert (found["timer-wakeup"].n, found["timer-wakeup"].figures["min"]) == (2, 41)
    assert (found["misses"].figures["max"], found["miss-rate"].figures["mean"]) == (2, 50)


@pytest.mark.parametrize(("before", "after"), [(0, 100), (0, 1), (20, 40)])
def test_more_misses_are_a_regression(tmp_path, before, after):
    def side(misses):
        log = tool.rt_app([(-900, 0)] * misses + [(1500, 41)] * (100 - misses))
        return folder(tmp_path / str(misses), {f"{run}/task.log": log for run in range(3)})

    worse, better = compare(side(before), side(after)), compare(side(after), side(before))
    assert (worse.exit_code, better.exit_code) == (1, 0)
    changed = [r for r in json.loads(worse.stdout)["comparisons"] if r["verdict"] == "worse"]
    assert [(r["metric"], r["base"], r["new"]) for r in changed] == [("miss-rate", before, after)]


RUN = [[10] * 90 + [11] * 9 + [30], [12] * 99 + [400]]
FORMS = {
    "histogram.txt": tool.histogram(RUN, 100),
    "results.json": tool.as_json(RUN, 100, sysinfo={"release": "6.12"}),
    "console.log": tool.status(RUN),
    "live.log": "policy: fifo\n" + tool.status([thread[2:] for thread in RUN]),
    "rows.log": tool.verbose(RUN),
}


@pytest.mark.parametrize("name", [name for name in FORMS if name != "results.json"])
def test_one_run_in_two_forms_counts_once(tmp_path, name):
    files = {f"{run}/{each}": FORMS[each] for run in "ab" for each in (name, "results.json")}
    (series,), warnings = read_folder(folder(tmp_path, files))
    assert (len(series.runs), series.pooled().n, series.pooled().quantile(0.5)) == (2, 400, 12)
    assert ("system.release", "6.12") in series.facts
    assert sum("count once" in warning for warning in warnings) == 2
    together = summaries(FORMS[name] + FORMS["results.json"])["latency"]
    assert (together.runs, together.n) == (1, 200)


def test_rows_that_end_before_their_json_say_so():
    row = summaries(tool.verbose([RUN[0][1:], RUN[1]]) + tool.as_json(RUN, 5))["latency"]
    assert (row.runs, row.n, row.notes) == (
        1,
        199,
        ("the log ends 1 sample(s) before the run did",),
    )


def test_runs_that_only_share_their_extremes_count_twice(tmp_path):
    other = [[10] * 40 + [11] * 59 + [30], RUN[1]]
    files = {"histogram.txt": tool.histogram(other, 100), "results.json": FORMS["results.json"]}
    assert len(read_folder(folder(tmp_path, files))[0][0].runs) == 2


def test_twins_are_too_few_to_judge(tmp_path):
    def side(shift):
        run = [[value + shift for value in RUN[0]]]
        files = {"histogram.txt": tool.histogram(run, 100), "results.json": tool.as_json(run, 100)}
        return folder(tmp_path / str(shift), files)

    assert compare(side(0), side(4)).exit_code == 3


@pytest.mark.parametrize(
    ("text", "case"),
    [
        (tool.perf_lock_pi([5, 6]), "2 threads"),
        (tool.perf_lock_pi([5, 6], multi=True), "2 threads, a futex each"),
        (
            "$ perf bench futex lock-pi -sM\n" + tool.perf_lock_pi([5, 6], silent=True),
            "2 threads, a futex each",
        ),
        (
            "$ perf bench futex lock-pi \\\n --shared\n" + tool.perf_lock_pi([5, 6]),
            "2 threads, shared",
        ),
        (
            tool.perf_wake([0.1]).replace(" waking", "\nwaking"),
            "4 threads, private, 2 at a time",
        ),
    ],
)
def test_perfs_modes_are_cases(text, case):
    assert [row.key.case for row in summaries(text).values()] == [case]


def test_unlike_modes_are_not_compared(tmp_path):
    def side(multi):
        logs = {f"{n}": tool.perf_lock_pi([900 + n, 950], multi=multi) for n in range(3)}
        return folder(tmp_path / str(multi), logs)

    result = compare(side(True), side(False))
    assert result.exit_code == 2 and "a futex each" in result.stderr


def test_rows_of_perf_that_somebody_left_out():
    lines = tool.perf_wake([0.012, 0.02, 0.03, 0.014]).splitlines(keepends=True)
    row = summaries("".join([*lines[:4], "[...]\n", *lines[6:]]))["wake"]
    assert (row.n, row.figures["mean"], row.figures["max"]) == (4, 0.019, None)
    row = summaries("".join([*lines[:4], "...\n", lines[-1]]))["wake"]
    assert (row.figures["mean"], row.figures["max"]) == (0.019, None)


@pytest.mark.parametrize(
    ("width", "histogram", "extremes", "expected"),
    [
        (10, {"0.020": 900, "0.030": 99, "1.450": 1}, (17, 1442), (0.017, 0.02, 1.442, 0)),
        (500, {"1.000": 995, "32.000": 5}, (730, 90_500), (0.73, 0.73, 90.5, 5)),
        (2000, {"2": 900, "8": 100}, (1, 7), (1, 6, 7, 0)),
        (1000, {"2": 900, "8": 100}, (1, 7), (1, 7, 7, 0)),
    ],
)
def test_oslats_bucket_width(width, histogram, extremes, expected):
    thread = {
        "freq": 3000,
        "min": extremes[0],
        "avg": 1,
        "max": extremes[1],
        "histogram": histogram,
    }
    document = {"file_version": 1, "cmdline:": f"oslat -W\xa0{width}", "thread": {"0": thread}}
    row = summaries(json.dumps(document))["latency"]
    assert (row.n, row.unit) == (1000, "us")
    assert (*(row.figures[name] for name in ("min", "p99", "max")), row.overflows) == expected


@pytest.mark.parametrize(
    ("options", "histogram", "stated", "mean"),
    [
        ("", {"1": 999, "32": 1}, 1.089, 1.089),
        ("", {"2": 999, "32": 1}, 2.089, 1.089),
        ("-B", {"2": 999, "33": 1}, 2.089, None),
        ("-W 2000", {"2": 999, "64": 1}, 2.09, None),
    ],
)
def test_oslats_mean_is_of_the_names_of_its_bins(options, histogram, stated, mean):
    thread = {"freq": 3000, "min": 1, "avg": stated, "max": 90, "histogram": histogram}
    document = {"file_version": 1, "cmdline:": f"oslat {options}", "thread": {"0": thread}}
    assert summaries(json.dumps(document))["latency"].figures["mean"] == pytest.approx(mean)


def test_a_return_code_of_zero_may_be_text():
    assert summaries(tool.as_json(RUN, 100, return_code="0"))["latency"].notes == ()


@pytest.mark.parametrize(("drawn", "runs"), [(204, 1), (190, 2)])
def test_a_short_runs_last_frame_may_be_a_hundred_samples_old(drawn, runs):
    samples = [30] + [10] * 299
    text = "policy: fifo\n" + tool.status([samples[:drawn]]) + tool.as_json([samples], 100)
    assert summaries(text)["latency"].runs == runs
