"""rtla's histograms and tables."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from futexlab.model.distribution import Distribution
from futexlab.readers import read_results
from tests.tools.outputs import (
    IRQ,
    THREAD,
    TOP,
    brief,
    by_metric,
    first,
    noted,
    refused,
    timerlat_hist,
    timerlat_top,
    without,
)

COLUMNS = {"IRQ-002": IRQ, "Thr-002": THREAD}
HIST = timerlat_hist(COLUMNS)
RULE = "---------------|" + "-" * 40 + "|" + "-" * 39 + "\n"
ALL = RULE + "ALL #11990  e0 |           0     1    12 |            2     4   164\n"


def test_each_kind_of_latency_is_a_metric():
    found = by_metric(timerlat_hist(COLUMNS | {"Usr-002": [9] * 100}))
    assert list(found) == ["thread-latency", "irq-latency", "user-latency"]
    assert [brief(row) for row in found.values()] == [(100, 4, 333), (100, 1, 2), (100, 9, 9)]
    assert (found["thread-latency"].figures["p99"], found["thread-latency"].overflows) == (7, 1)
    assert (found["irq-latency"].key.case, first(HIST).key.case) == (
        "user threads",
        "kernel threads",
    )


def test_the_totals_are_no_further_cpu():
    totals = "ALL:        IRQ       Thr\ncount:      100       100 \nmin:   1   4\nmax:   2   333\n"
    (series, _) = read_results(HIST + totals, "log")
    assert (list(series.threads), series.pooled().n) == (["2"], 100)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 400), min_size=1, max_size=30), st.integers(1, 50), st.booleans())
def test_bounds_hold_the_truth_whatever_the_width(samples, width, summary):
    text = timerlat_hist({"Thr-000": samples}, width=width, summary=summary)
    observed = read_results(text, "log")[0].pooled()
    assert observed.n == len(samples)
    for q in (0, 0.5, 0.9, 1):
        low, high = observed.bounds(q)
        assert low <= Distribution.of(samples).quantile(q) <= high


def test_a_wide_bucket_is_no_value():
    row = first(timerlat_hist({"Thr-000": [3, 14, 15, 16, 27]}, width=10))
    assert (brief(row), row.bounds["p50"]) == ((5, 3, 27), (10, 19))


def test_overflows_without_a_summary_leave_the_maximum_unknown():
    row = first(timerlat_hist(COLUMNS, summary=False))
    assert (row.n, row.figures["max"], row.bounds["max"]) == (100, None, (8, math.inf))


def test_units():
    assert first(timerlat_hist(COLUMNS, unit="ns")).unit == "ns"
    assert first(timerlat_top(6, TOP, unit="ns")).unit == "ns"
    for bare in (without(HIST, "Time unit"), without(timerlat_top(6, TOP), "IRQ Timer")):
        refused(bare, "--unit")
        assert first(bare, unit="ns").unit == "ns"


def test_a_column_without_samples():
    row = first(timerlat_hist(COLUMNS | {"IRQ-003": [1], "Thr-003": []}))
    assert brief(row) == (100, 4, 333) and noted(row, "no samples from thread 3")


def test_rows_left_out_count_as_unknown():
    row = first(without(HIST, "7             0"))
    assert (brief(row), row.figures["p99"]) == ((100, 4, 333), None)
    assert noted(row, "rows of the histogram are missing")


def test_histograms_that_cannot_be_read():
    refused(HIST[HIST.index("\n1 ") :], "--no-header")
    refused(HIST.replace("Index", ""), "--no-index")
    refused(without(HIST, "max:"), "'max:' is missing")
    refused(HIST.replace("      100 ", "       90 "), "holds 100 samples, but its count is 90")
    refused(HIST.replace("        2       333", "        9       333"), "states 1 to 9")


def test_osnoise_is_not_taken_for_timerlat():
    row = first(timerlat_hist({"CPU-001": THREAD}).replace("timerlat", "osnoise"))
    assert (str(row.key), brief(row)) == ("rtla-osnoise / noise", (100, 4, 333))


def test_remarks_stay_with_their_run():
    stop = "rtla timerlat hit stop tracing\n  IRQ latency:     41.04 us\n"
    missed = "12 (0.20%) events missed, results might not be accurate\n"
    user = timerlat_top(6, {0: (*TOP[0], (4, 6, 33))})
    series = read_results(HIST + missed + user + stop, "log")
    notes = {one.key.case: " ".join(one.notes) for one in series}
    assert "missed 12" in notes["kernel threads"] and "cut short" not in notes["kernel threads"]
    assert "cut short" in notes["user threads"]


def test_of_a_redrawn_table_the_last_counts():
    frames = [timerlat_top(s, {0: (s * 1000, (0, 1, s), (2, 4, 10 * s))}) for s in (1, 2, 3, 3)]
    for shown in (frames, frames[1:3]):
        row = first("".join(shown))
        assert (row.runs, brief(row)) == (1, (3000, 2, 30))


def test_appended_tables_are_repetitions():
    def table(seconds, n, most):
        return timerlat_top(seconds, {0: (n, (0, 1, 9), (2, 4, most))})

    for later in (table(60, 60_000, 31), table(61, 60_004, 31), table(600, 600_000, 31)):
        assert first(table(60, 60_000, 30) + later).runs == 2


def test_the_row_of_all_cpus_checks_the_others():
    assert brief(first(timerlat_top(6, TOP) + ALL)) == (11990, 2, 164)
    refused(without(timerlat_top(6, TOP), "#5990") + ALL, "no CPU has its maximum of 164")


def test_a_thread_that_never_ran():
    found = by_metric(timerlat_top(1, {0: (1, (54, 54, 54), ("-", "-", "-"))}))
    assert (found["thread-latency"].n, brief(found["irq-latency"])) == (0, (1, 54, 54))


def test_a_stop_is_noticed_wherever_it_is_printed():
    stop = "rtla timerlat hit stop tracing\n"
    table = timerlat_top(1, {0: (1, (54, 54, 54), (70, 70, 70), ("-", "-", "-"))})
    total = "ALL #1      e0 |     54    54    54 |     70    70    70 |      -     -     - |"
    for text in (table + RULE + total + stop, stop + HIST, HIST + stop):
        assert noted(first(text), "cut short")


def test_a_row_that_a_rewrap_broke_twice():
    text = timerlat_top(6, {0: (900, (0, 1, 12), (2, 4, 29), (3, 6, 950))})
    head, row = text.split("#900")
    assert by_metric(f"{head}#900" + row.replace("12 |", "12 |\n").replace("29 |", "29 |\n")) == (
        by_metric(text)
    )
