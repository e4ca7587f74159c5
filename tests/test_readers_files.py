"""Plain CSV, perf, rt-app and Feather-Trace; files as people save them; folders; the command."""

import gzip
import json
import shutil

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.model.summary import COLUMNS, summarise
from futexlab.readers import Hints, read_file, read_folder, read_results
from futexlab.results.normalise import normalise
from tests import tool_output as tool
from tests.synthetic import SyntheticRun

seeded = settings(derandomize=True, deadline=None)
HEADER = "variant,metric,run,value,unit\n"
PLAIN = HEADER + "pcp,lock,1,10.5,us\npcp,lock,1,1234.25,us\npcp,lock,2,7,us\n"
FEATHER = (
    "# Plugin, #cores, Overhead, Unit, Scale, #tasks, #samples, max, 99.9th perc., 99th perc., "
    "avg, med, min\n  P-FP, 4, CXS, cycles, 1, *, 500, 900.0, 850.5, 700.25, 300.0, 250.0, 100.0\n"
)
WAKE = """# Running 'futex/wake' benchmark:
Run summary [PID 7]: blocking on 4 threads (at [private] futex 0x10), waking up 1 at a time.
[Run 1]: Wokeup 4 of 4 threads in 0.0100 ms
[Run 2]: Wokeup 4 of 4 threads in 0.0300 ms
Wokeup 4 of 4 threads in 0.0200 ms (+-50.00%)
"""
LOCK_PI = """Run summary [PID 7]: 2 threads doing pi lock/unlock pairing for 1 secs.
[thread   0] futex: 0x10 [ 900 ops/sec ]
[thread   1] futex: 0x10 [ 1100 ops/sec ]
Averaged 1000 operations/sec (+- 10.00%), total secs = 1
"""


def rt_app_log(task, latencies):
    rows = ([task, 0, 90, 999, 1, 2, 3, -5, 100, 1000, latency] for latency in latencies)
    header = "#idx perf run period start end rel_st slack c_duration c_period wu_lat\n"
    return header + "".join(" ".join(f"{cell:10}" for cell in row) + "\n" for row in rows)


# Each text, with the n, minimum and maximum of its first series.
TEXTS = {
    "plain": (PLAIN, 3, 7, 1234.25),
    "feather": (FEATHER, 500, 100, 900),
    "wake": (WAKE, 2, 0.01, 0.03),
    "lock-pi": (LOCK_PI, 2, 900, 1100),
    "rt-app": (rt_app_log(0, [52, 61]), 2, 52, 61),
    "histogram": (tool.histogram([[1, 2], [3, 99]], 5, sums=True), 4, 1, 99),
    "json": (tool.as_json([[1, 2], [3, 99]], 5), 4, 1, 99),
    "status": (tool.status([[1, 2], [3, 99]]), 4, 1, 99),
    "verbose": (tool.verbose([[1, 2], [3, 99]]), 4, 1, 99),
}
SAVINGS = {
    "as it is": lambda t: t.encode(),
    "crlf": lambda t: t.replace("\n", "\r\n").encode(),
    "cr": lambda t: t.replace("\n", "\r").encode(),
    "bom": lambda t: t.encode("utf-8-sig"),
    "utf-16": lambda t: t.encode("utf-16"),
    "utf-16 without a mark": lambda t: t.encode("utf-16-be"),
    "gzip": lambda t: gzip.compress(t.encode("utf-16")),
    "title": lambda t: f"Messung für Kernel 6.12, run 3\n\n{t}".encode("cp1252"),
    "console": lambda t: f"\x1b[0m[    1.5] random: crng init done\nlogin: root\n{t}".encode(),
    "empty rows": lambda t: t.replace("\n", "\n\n").encode(),
    "upper case": lambda t: t.upper().encode(),
    "lower case": lambda t: t.lower().encode(),
    "no last line end": lambda t: t[:-1].encode(),
}


def figures(series):
    row = summarise(series[0])[0]
    return row.n, row.figures["min"], row.figures["max"]


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", TEXTS)
def test_files_as_people_save_them(tmp_path, name, saving):
    text, *expected = TEXTS[name]
    (tmp_path / "file").write_bytes(SAVINGS[saving](text))
    assert list(figures(read_file(tmp_path / "file"))) == expected


@pytest.mark.parametrize("name", ["plain", "feather"])
@pytest.mark.parametrize("separator", [";", "\t"])
def test_decimal_commas(name, separator):
    text, *expected = TEXTS[name]
    header, _, rows = text.replace(",", separator).partition("\n")
    local = f"sep={separator}\n{header}\n{rows.replace('.', ',')}{separator * 4}\n"
    assert list(figures(read_results(local, "FILE"))) == expected


@seeded
@given(
    st.lists(st.integers(0, 10**9), min_size=1, max_size=20),
    st.sampled_from([(",", ".", ""), (",", ".", ","), (";", ",", "."), (";", ",", "\u202f")]),
    st.permutations(range(5)),
)
def test_local_numbers_in_any_column_order(hundredths, marks, order):
    separator, decimal, thousands = marks
    local = str.maketrans({".": decimal, ",": thousands})
    cells = [f'"{value / 100:,.2f}"'.translate(local) for value in hundredths]
    rows = [HEADER.strip().split(","), *(["a", "m", "1", cell, "µs"] for cell in cells)]
    text = "".join(separator.join(row[i] for i in order) + "\n" for row in rows)
    expected = (len(cells), min(hundredths) / 100, max(hundredths) / 100)
    assert figures(read_results(text, "FILE")) == expected


@pytest.mark.parametrize("name", ["plain", "feather", "wake", "lock-pi", "rt-app"])
@seeded
@given(st.data())
def test_damage_never_crashes_a_reader(name, data):
    text = TEXTS[name][0]
    at = data.draw(st.integers(0, len(text)))
    junk = data.draw(st.text('0129-,;*#" \n\te.٣', max_size=12))
    try:
        found = read_results(text[:at] + junk + text[at + data.draw(st.integers(0, 60)) :], "FILE")
    except FutexlabError as error:
        assert str(error).startswith("FILE: ")
    else:
        json.dumps([row.as_json() for s in found for row in summarise(s)], allow_nan=False)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Dear diary\n", "not recognised"),
        (bytes(range(256)), "not a text file"),
        (b"PK\x03\x04", "zip or Excel"),
        # The bytes name the test, and parallel workers must agree on that name.
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "gzip data is truncated"),
        (PLAIN.encode("utf-16")[:-1], "UTF-16 text is truncated"),
        (HEADER, "no rows"),
        ("variant,metric,value\na,m,1\n", "run, unit"),
        (PLAIN + "pcp,lock,2,1", "line 5: the row is truncated"),
        (PLAIN + "pc", "line 5: the row is truncated"),
        (PLAIN + "pcp,lock,2,1,5,us\n", "line 5: the row has 6 cells"),
        (PLAIN + "pcp,lock,2,nan,us\n", "line 5: 'nan' is not a number"),
        (PLAIN + "pcp,lock,2,1e999,us\n", "line 5: '1e999' is too large"),
        (PLAIN + "pcp,lock,2,,us\n", "line 5: '' is where a number should be"),
        (PLAIN + 'pcp,lock,2,"1,5",us\n', "line 5: '1,5' is not a number with the decimal mark"),
        (PLAIN + ",lock,2,1,us\n", "line 5: the row has no variant"),
        (FEATHER + "Total,4,,,1,,500,900,850,700,300,250,100\n", "line 3: the row has no overhead"),
        (",".join(COLUMNS) + "\nTotal,,,,,2,9,1,2,2,3,3,3,3\n", "line 2: the row has no metric"),
        (PLAIN + "pcp,lock,2,1,cycles\n", "both in 'cycles' and in 'us'"),
        (HEADER.replace(",", ";") + "a;m;1;1.234;us\n", "line 2: '1.234' may have.*--decimal"),
        (HEADER + 'a,m,1,"1,234",us\n', "line 2: '1,234' may have"),
        (WAKE.rpartition("Wokeup")[0], "closing mean is missing"),
        (LOCK_PI.replace("[thread   1]", ""), "rows are missing"),
        (rt_app_log(0, [52, 61])[:-2], "line 3: the row is truncated"),
        (rt_app_log(0, [52])[:-1] + "[ 1.5] eth0: up\n", "line 2: the row is damaged"),
        (TEXTS["histogram"][0].partition("# Total")[0], "overflows and the maximum are unknown"),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "results.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(FutexlabError, match=f"results.txt: .*{cause}"):
        read_file(path)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_size_limit(tmp_path, monkeypatch, pack):
    monkeypatch.setattr("futexlab.readers.text.MOST_BYTES", 1 << 20)
    (tmp_path / "big").write_bytes(pack(b"1\n" * (1 << 20)))
    with pytest.raises(FutexlabError, match="larger than the limit of 1 MiB"):
        read_file(tmp_path / "big")


def test_the_user_can_settle_a_decimal_mark():
    text = HEADER.replace(",", ";") + "a;m;1;1.234;us\n"
    assert figures(read_results(text, "FILE", Hints(decimal=",")))[1] == 1234
    assert figures(read_results(text, "FILE", Hints(decimal=".")))[1] == 1.234


def test_times_in_several_units_are_converted():
    series = read_results(PLAIN + HEADER + "PCP,lock,02,2,msec.\n", "FILE")
    assert (len(series), len(series[0].runs), figures(series)) == (1, 2, (4, 7, 2000))


def test_a_folders_files_are_repetitions(tmp_path):
    (tmp_path / "README").write_text("Taken on Tuesday.")
    for number in range(3):
        (tmp_path / f"{number}.txt").write_text(tool.status([[1, 2 + number]]))
    (tmp_path / "0.json").write_text(tool.as_json([[1, 2]], 9))
    (series,), warnings = read_folder(tmp_path)
    assert (len(series.runs), figures([series])) == (3, (6, 1, 4))
    assert "count once" in warnings[0] and "passed over README" in warnings[1]
    (tmp_path / "cut.txt").write_text(TEXTS["histogram"][0][:50])
    with pytest.raises(FutexlabError, match=r"cut\.txt: .*truncated"):
        read_folder(tmp_path)


def test_the_logs_of_rt_apps_tasks_are_one_repetition(tmp_path):
    for run in range(2):
        (tmp_path / str(run)).mkdir()
        for task in range(3):
            (tmp_path / str(run) / f"task-{task}.log").write_text(rt_app_log(task, [50 + run]))
    series = read_folder(tmp_path)[0][0]
    assert (len(series.runs), len(series.threads), figures([series])) == (2, 3, (6, 50, 51))


def summary(*args):
    return CliRunner().invoke(main, ["summary", *map(str, args)])


def test_summary_of_a_run_and_of_its_summary_alone(tmp_path):
    run = SyntheticRun(tmp_path).samples("a", "c", "m", [1, 2], thread="t1")
    path = run.samples("a", "c", "m", [6], run=1).samples("a", "c", "loop", [50], loop=10).write()
    loop, together, thread = json.loads(summary("--json", path).stdout)
    assert list(together)[: len(COLUMNS) + 1] == [*COLUMNS, "thread"]
    assert [together[name] for name in ("thread", "runs", "n", "mean")] == ["all", 2, 3, 3]
    assert (thread["thread"], thread["max"], loop["mean"], loop["p50"]) == ("t1", 2, 5, None)
    normalise(path)
    for folder in ("raw", "normalised"):
        shutil.rmtree(path / folder)
    assert summary("--csv", path).stdout == (path / "summary.csv").read_text()


def test_summary_shows_bounds_and_keeps_labels_text(tmp_path):
    (tmp_path / "h").write_text(TEXTS["histogram"][0])
    assert " 5..99 " in summary(tmp_path / "h").stdout
    (tmp_path / "c").write_text(HEADER + "=cmd(),[bold]\x9b2J,1,5,us\n")
    assert "[bold]\N{REPLACEMENT CHARACTER}2J" in summary(tmp_path / "c").stdout
    assert ",'=cmd()," in summary("--csv", tmp_path / "c").stdout
    missing = summary(tmp_path / "gone")
    assert missing.exit_code == 1 and "gone does not exist" in missing.stderr
