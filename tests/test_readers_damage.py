"""A reader accounts for every line that looks like data, or refuses the file."""

import functools
import re
import textwrap

import pytest

from futexlab.errors import FutexlabError
from futexlab.model.summary import summarise
from futexlab.readers import Hints, read_results
from futexlab.support import assets
from tests import tool_output as tool

SAMPLES = [[14, 15, 950, 16], [17, 13, 21, 640]]
LIVE = "policy: fifo: loadavg: 0.00 0.00 0.00 2/179 918\n\n"
# Each text, with the n, minimum and maximum of its first series.
LOGS = {
    "status": (tool.status(SAMPLES), 8, 13, 950),
    "status -N": (tool.status([[2100, 98000], [3100, 5000]], nanoseconds=True), 4, 2100, 98000),
    "live": (LIVE + tool.status([[14], [17]]) + LIVE + tool.status(SAMPLES), 8, 13, 950),
    "verbose": (tool.verbose(SAMPLES), 8, 13, 950),
    "histogram": (tool.histogram(SAMPLES, 22), 8, 13, 950),
    "modern": (tool.histogram(SAMPLES, 22, modern=True), 8, 13, 950),
    "wake": (tool.perf_wake([0.012, 0.011, 0.95]), 3, 0.011, 0.95),
    "lock-pi": (tool.perf_lock_pi([900, 1100]), 2, 900, 1100),
    "rt-app": (tool.rt_app([(1500, 41), (1400, 950)]), 2, 41, 950),
}
WITH_JSON = LOGS | {"json": (tool.as_json(SAMPLES, 22), 8, 13, 950)}
PREFIXES = [
    "> ",
    ">> > ",
    "| ",
    "^C",
    "[  812.402113] ",
    "2024-05-01T10:00:00.123Z ",
    "May  1 10:00:00 board7 measure.sh[411]: ",
]
KERNEL = "[  812.402113] sched: RT throttling activated"


def summary(text, **hints):
    return summarise(read_results(text, "FILE", Hints(**hints))[0])[0]


def figures(text, **hints):
    row = summary(text, **hints)
    return row.n, row.figures["min"], row.figures["max"]


@functools.cache
def true_unit(name):
    return summary(LOGS[name][0]).unit


def assert_not_misread(text, name):
    """Refused, or right, or with bounds that hold the truth, or said to be cut short."""
    _, n, least, most = LOGS[name]
    try:
        row = summary(text)
    except FutexlabError as error:
        assert str(error).startswith("FILE: ")
        return
    if name == "live" and any("cut short" in note for note in row.notes):
        return
    assert (row.n, row.unit) == (n, true_unit(name)), text
    for statistic, truth in (("min", least), ("max", most)):
        low, high = row.bounds.get(statistic, (row.figures[statistic],) * 2)
        assert low <= truth <= high, text


@pytest.mark.parametrize("prefix", PREFIXES)
@pytest.mark.parametrize("name", WITH_JSON)
def test_a_prefix_on_every_line(name, prefix):
    text, *expected = WITH_JSON[name]
    assert list(figures(textwrap.indent(text, prefix, lambda _: True))) == expected


def test_a_table_in_quoted_mail():
    table = "variant,metric,run,value,unit\na,m,1,5,us\na,m,1,9,us\n"
    assert figures("You wrote:\n" + textwrap.indent(table, "> ")) == (2, 5, 9)


@pytest.mark.parametrize("words", [KERNEL, "root@board:~# ", "+", "run1.txt: "])
@pytest.mark.parametrize("name", [name for name in LOGS if name != "rt-app"])
def test_any_words_before_one_line(name, words):
    text, *expected = LOGS[name]
    lines = text.splitlines(keepends=True)
    for at in range(len(lines)):
        changed = "".join([*lines[:at], words, *lines[at:]])
        assert list(figures(changed)) == expected, changed


@pytest.mark.parametrize("message", [f"{KERNEL}\n", f"\n{KERNEL}\n", "\n", "^C"])
@pytest.mark.parametrize("name", LOGS)
def test_an_interruption_at_any_character(name, message):
    text = LOGS[name][0]
    for at in range(len(text)):
        assert_not_misread(text[:at] + message + text[at:], name)


@pytest.mark.parametrize("name", LOGS)
def test_a_rewrap_at_any_width(name):
    text = LOGS[name][0]
    wrapped = set()
    for width in range(20, 140):
        folded = re.sub(rf"(.{{{width}}})(?=.)", "\\1\n", text)
        lines = "".join(textwrap.fill(line, width) + "\n" for line in text.splitlines())
        paragraph = textwrap.fill(" ".join(text.split()), width) + "\n"
        wrapped |= {folded, lines, paragraph}
    for changed in sorted(wrapped):
        assert_not_misread(changed, name)


@pytest.mark.parametrize("width", range(20, 100))
def test_rewrapped_status_lines_are_read(width):
    squeezed = " ".join(tool.status(SAMPLES).split())
    assert figures(textwrap.indent(textwrap.fill(squeezed, width), "> ") + "\n") == (8, 13, 950)


def test_process_ids_are_no_histogram():
    ids = "# Thread\nIds: 310000 310001\n310002 310003\n# Break thread: 310000\n"
    assert figures(tool.status(SAMPLES, pid=310000) + ids) == (8, 13, 950)


def test_a_thread_that_was_left_out_is_noticed():
    assert "1 of the threads" in summary(tool.status(SAMPLES).splitlines()[1]).notes[0]


def test_runs_with_the_same_process_ids_are_not_frames():
    assert figures(tool.status([[5, 950]]) + tool.status([[5, 21]])) == (4, 5, 950)


def test_damage_to_an_earlier_frame_is_harmless():
    first = tool.status([[14], [17]]).replace(" Min:", f"{KERNEL}\n Min:", 1)
    row = summary(LIVE + first + LIVE + tool.status(SAMPLES))
    assert (row.n, row.figures["max"], row.notes) == (8, 950, ())


def footer(**options):
    return "".join(re.findall(r"# \w.*:.*\n", tool.histogram(SAMPLES, 22, **options)))


@pytest.mark.parametrize("sums", [False, True])
def test_a_footer_alone(sums):
    row = summary(footer(sums=sums))
    assert (row.n, row.overflows, row.figures["min"], row.figures["max"]) == (8, 2, 13, 950)
    assert row.figures["p50"] is None
    assert (summary(footer() * 2).runs, summary(footer() * 2).n) == (2, 16)


@pytest.mark.parametrize("start", ["", "# Histogram\n000000 000000\t000000\n[...]\n"])
def test_an_excerpt_of_a_histogram(start):
    tail = tool.histogram(SAMPLES, 22).partition("000015 ")[2]
    row = summary(f"{start}000015 {tail}")
    assert (row.n, row.figures["min"], row.figures["max"]) == (8, 13, 950)
    assert "left out" in row.notes[0]


@pytest.mark.parametrize("remark", ["  <-- too high", " (us)", " 3 times 6.1's", "us", " # 950!"])
def test_remarks_after_the_footers_numbers(remark):
    text = re.sub(r"(# \w.*:.*)", rf"\1{remark}", tool.histogram(SAMPLES, 22))
    assert summary(text) == summary(tool.histogram(SAMPLES, 22))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (footer(modern=True), "only the footer.*number of samples is unknown"),
        (footer().partition("# Max")[0], "footer is incomplete: it lacks.*Max Latencies"),
        (tool.histogram(SAMPLES, 22, modern=True).replace("000015", "...\n000015"), "left out"),
        (tool.histogram(SAMPLES, 22).replace("000015 000001\t000000\n", ""), "its total is 3"),
        (tool.verbose(SAMPLES) + tool.verbose(SAMPLES)[27:], "line 9: thread 0 goes back"),
        (LOGS["rt-app"][0].split("\n", 2)[2] + LOGS["rt-app"][0], "line 1: .*no header"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(FutexlabError, match=cause):
        summary(text)


def test_json_does_not_hide_the_text_of_another_run():
    row = summary(tool.as_json([[5, 6]], 9) + tool.status(SAMPLES))
    assert (row.runs, row.n, row.figures["max"]) == (2, 10, 950)


def test_another_runs_frame_does_not_account_for_a_damaged_status():
    whole = LIVE + tool.status([[14, 21]])
    other = re.sub(r"\( *\d+\)", "(31000)", LIVE + tool.status([[14, 950]]))
    damaged = other.partition("Avg:")[0] + "Avg:\n"
    for text in (damaged + whole, whole + damaged):
        with pytest.raises(FutexlabError, match="status line is truncated or damaged"):
            read_results(text, "FILE")


def test_no_pattern_repeats_a_group_possessively():
    """Debian 12's Python 3.11.2 lets such a group match in part. ``(?>(?:...)+)`` is right."""
    possessive = re.compile(r"\)(?:[*+?]|\{+[\d,]+\}+)\+")
    assert possessive.search("(?:ab)++") and not possessive.search(r"(?>(?:\d++:)+)")
    sources = (assets.root() / "futexlab").rglob("*.py")
    assert [path.name for path in sources if possessive.search(path.read_text())] == []
