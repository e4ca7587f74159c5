"""``cyclictest -v``: its quirks, and logs that are too long to hold."""

import gzip
import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.model.distribution import Distribution
from futexlab.model.summary import summarise
from futexlab.readers import read_file, read_folder, read_results
from futexlab.readers.cyclictest import columns
from tests import tool_output as tool


def summary(text):
    (series,) = read_results(text, "FILE")
    return summarise(series)[0]


def figures(row):
    return row.n, row.figures["min"], row.figures["max"]


def rows(values, first=0, thread=0, prefix="", suffix=""):
    numbered = enumerate(values, first)
    return "".join(f"{prefix}{thread:8}:{cycle:8}:{v:8}{suffix}\n" for cycle, v in numbered)


@pytest.mark.parametrize(
    "closing", [tool.status([[31, 44, 29, 61]]), tool.histogram([[31, 44, 29, 61]], 70)]
)
def test_a_false_first_zero_is_not_the_minimum(closing):
    row = summary(rows([0, 31, 44, 29]) + closing)
    assert (row.runs, *figures(row), row.figures["p50"]) == (1, 4, 29, 61, 31)


def test_a_false_first_zero_without_closing_figures():
    row = summary(rows([0, 31, 44, 29]))
    assert figures(row) == (3, 29, 44) and "false 0" in row.notes[0]


@pytest.mark.parametrize(
    "text", [rows([0, 31, 44]) + tool.status([[0, 31, 44]]), rows([0, 1, 44]), rows([0, 0, 44])]
)
def test_a_true_first_zero_stays(text):
    assert figures(summary(text)) == (3, 0, 44)


def test_a_latency_of_zero_repeats_the_cycle_and_begins_no_run():
    row = summary(rows([3, 2]) + rows([0], first=1) + rows([9], first=3))
    assert (row.runs, *figures(row), row.notes) == (1, 4, 0, 9, ())


@pytest.mark.parametrize("count", [4, 400])
@pytest.mark.parametrize("turn", [10**7, 10**8, 10**10])
def test_cycles_that_fill_their_field(turn, count):
    values = [11] * (count - 1) + [640]
    (series,) = read_results(rows(values, first=turn - count // 2), "FILE")
    assert series.pooled().n == turn + count // 2
    assert series.pooled().known() == Distribution.of(values)


@pytest.mark.parametrize("repeats", [1, 100])
def test_rows_with_smi_counts(repeats):
    row = summary(rows([11, 240, 12] * repeats, suffix=f"{1:8}"))
    assert figures(row) == (3 * repeats, 11, 240) and f"{3 * repeats} system" in row.notes[0]


def test_a_status_on_request_does_not_split_the_run():
    row = summary(rows([5, 6]) + tool.status([[5, 6]]) + rows([90, 7], first=2))
    assert (row.runs, *figures(row)) == (1, 4, 5, 90)


def test_another_runs_status_is_not_swallowed():
    row = summary(rows([5, 6, 7]) + tool.status([[20, 950]]))
    assert (row.runs, *figures(row)) == (2, 5, 5, 950)


def test_overwritten_rows_do_not_hide_the_stated_maximum():
    assert figures(summary(rows([5, 6, 7]) + tool.status([[5, 950, 7]]))) == (3, 5, 950)


def test_many_appended_runs():
    row = summary("".join(tool.verbose([[5] * 50, [6 + n] * 50]) for n in range(40)))
    assert (row.runs, *figures(row)) == (40, 4000, 5, 45)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(["", "> ", "[   12.000345] "]),
    st.sampled_from(["", f"{0:8}"]),
    st.lists(st.tuples(st.integers(0, 2500), st.sampled_from(" :-0719\nxµ")), max_size=4),
)
def test_columns_give_what_single_lines_give(prefix, suffix, changes):
    text = rows([n * 37 % 1500 + 2 for n in range(100)], prefix=prefix, suffix=suffix)
    for at, character in changes:
        text = text[:at] + character + text[at + 1 :]

    def outcome():
        try:
            return summary(text)
        except FutexlabError:
            return None

    assert any(isinstance(part, columns.Rows) for part in columns.split(text, 1))
    by_columns = outcome()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(columns, "_TEMPLATES", 0)
        assert by_columns == outcome()


@pytest.fixture(scope="module")
def long_log():
    """About 8 MiB, with a kernel message now and then."""
    values = np.random.default_rng(1).integers(2, 900, (2, 150_000))
    parts = ["$ cyclictest -v -t2\n"]
    for first in range(0, values.shape[1], 1000):
        parts += [rows(values[t, first : first + 1000].tolist(), first, t) for t in (0, 1)]
        parts.append("[  812.402113] eth0: link up\n")
    return "".join(parts), Distribution.of(values.ravel())


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: gzip.compress(text.encode(), 1),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: f"{text}Größte Latenz in µs\n".encode("cp1252"),
    ],
    ids=["plain", "gzip", "utf-16", "cr", "cp1252"],
)
def test_a_log_may_exceed_the_limit(tmp_path, monkeypatch, long_log, save):
    monkeypatch.setattr("futexlab.readers.text.MOST_BYTES", 3 << 20)
    (tmp_path / "log").write_bytes(save(long_log[0]))
    (series,) = read_file(tmp_path / "log")
    assert (len(series.runs), series.notes) == (1, ())
    assert series.pooled().low == series.pooled().high == long_log[1]


def test_memory_does_not_grow_with_the_log(tmp_path, long_log):
    peaks = []
    for runs in (2, 8):
        (tmp_path / "log").write_text(long_log[0] * runs)
        tracemalloc.start()
        (series,) = read_file(tmp_path / "log")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert len(series.runs) == runs
    assert peaks[1] < peaks[0] + (2 << 20)


def test_a_long_running_display(tmp_path, monkeypatch):
    monkeypatch.setattr("futexlab.readers.text.MOST_BYTES", 3 << 20)
    frame = "\x1b[4Apolicy: fifo: loadavg: 0.00 0.00 0.00 2/179 918" + " " * 200 + "\n\n"
    last = frame + tool.status([[5, 6, 950]])
    (tmp_path / "log").write_text((frame + tool.status([[5, 6]])) * 14_000 + last)
    assert figures(summarise(read_file(tmp_path / "log")[0])[0]) == (3, 5, 950)


def test_other_tools_in_a_long_log_are_read_and_located(tmp_path, long_log):
    wake = tool.perf_wake([0.01, 0.03])
    (tmp_path / "log").write_text(long_log[0] + wake)
    assert [series.key.metric for series in read_file(tmp_path / "log")] == ["latency", "wake"]
    (tmp_path / "log").write_text(long_log[0] + wake.replace("0.0100 ms", ""))
    with pytest.raises(FutexlabError, match=f"line {long_log[0].count(chr(10)) + 4}: "):
        read_file(tmp_path / "log")


def test_the_pieces_of_a_split_log_are_not_repetitions(tmp_path):
    (tmp_path / "xaa").write_text(rows([5, 6, 7]))
    (tmp_path / "xab").write_text(rows([8, 9], first=3))
    with pytest.raises(FutexlabError, match=r"xab.* goes on where xaa.* Join them"):
        read_folder(tmp_path)


@pytest.mark.parametrize(
    ("command", "where", "status", "message"),
    [
        ("summary", "futexlab.readers.assemble", 1, "log: there is not enough memory to read it"),
        ("summary", "futexlab.cli.summary.summarise", 1, "there is not enough memory"),
        ("compare", "futexlab.comparison.result.match", 2, "there is not enough memory"),
    ],
)
def test_running_out_of_memory(tmp_path, monkeypatch, command, where, status, message):
    monkeypatch.setattr(where, lambda *_: np.empty(1 << 60, np.uint8))
    (tmp_path / "log").write_text(rows([5, 6]))
    result = CliRunner().invoke(main, [command, *[str(tmp_path / "log")] * 2])
    assert result.exit_code == status
    assert message in result.stderr and "Traceback" not in result.stderr
