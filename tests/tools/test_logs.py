"""What holds for every tool: noise changes nothing, and damage never changes a figure unseen."""

import csv
import os
import re
import textwrap
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from futexlab.errors import FutexlabError
from futexlab.model.summary import summarise
from futexlab.readers import read_file, read_folder
from tests.tools.outputs import EXAMPLES, brief, first, refused, rows, timerlat_top

TEXTS = [name for name, (text, _) in EXAMPLES.items() if text[0] not in "{<"]
SHARED = Path(os.environ.get("FUTEXLAB_SHARED", Path(__file__).parents[3] / "shared")) / "failing"
OURS = re.compile("jitterdebugger|rtla|oslat-text|ptsema|pi_stress|hwlat|rteval|xenomai|google")
CYCLICTEST = "T: 0 (  812) P:90 I:1000 C:   4000 Min:      3 Act:    5 Avg:    6 Max:      77\n"


def read_or_none(text):
    try:
        return first(text)
    except FutexlabError:
        return None


@pytest.mark.parametrize("name", EXAMPLES)
def test_figures(name):
    text, figures = EXAMPLES[name]
    assert (brief(first(text)), first(text).runs) == (figures, 2 if "google" in name else 1)
    assert rows(text.removesuffix("\n"))[0].figures == first(text).figures


@pytest.mark.parametrize("name", TEXTS)
@pytest.mark.parametrize(
    "prefix",
    [
        *("> > ", "^C", "[  812.004411] ", "2025-03-01T10:00:00.123Z ", "\t"),
        *("2025-03-01T10:00:00.123456789+00:00 stdout F ", "[pod/rt-1/test] "),
    ],
)
def test_prefixes_change_nothing(name, prefix):
    text, _ = EXAMPLES[name]
    assert rows("".join(prefix + line for line in text.splitlines(keepends=True))) == rows(text)


@pytest.mark.parametrize("name", TEXTS)
def test_kernel_messages_between_the_lines_change_nothing(name):
    text, _ = EXAMPLES[name]
    noisy = text.replace("\n", "\n[   93.100200] usb 1-1: new high-speed USB device number 4\n")
    assert rows(noisy) == rows(text)


@pytest.mark.parametrize("name", TEXTS)
def test_a_damaged_line_is_refused_or_harmless(name):
    text, figures = EXAMPLES[name]
    lines = text.splitlines(keepends=True)
    for index, line in enumerate(lines):
        middle = len(line) // 2
        for damaged in (
            f"eth0: link up 1000Mbps{line}",
            f"{line[:middle]}\n{line[middle:]}",
        ):
            row = read_or_none("".join([*lines[:index], damaged, *lines[index + 1 :]]))
            assert row is None or brief(row) == figures, damaged


@pytest.mark.parametrize("name", TEXTS)
def test_a_kernel_message_at_any_character_is_refused_or_harmless(name):
    text, figures = EXAMPLES[name]
    for at in range(len(text)):
        row = read_or_none(f"{text[:at]}[   93.100200] eth0: link up\n{text[at:]}")
        assert row is None or brief(row) == figures, text[:at]


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_cut_never_lowers_the_maximum_unseen(name):
    text, (_, _, most) = EXAMPLES[name]
    whole = first(text)
    for end in range(1, len(text)):
        # Nothing in these two says how many threads there are.
        if name in ("timerlat-top", "jitterdebugger") and not text[end:].partition("\n")[0].strip():
            continue
        if name in ("timerlat-top", "jitterdebugger") and text[:end].rstrip(" ").endswith("\n"):
            continue
        row = read_or_none(text[:end])
        is_flagged = row and any("cut short" in n or "unknown" in n for n in row.notes)
        assert row is None or row.figures["max"] == most or is_flagged, text[:end]
        assert row is None or row.n <= whole.n


@settings(derandomize=True, deadline=None, max_examples=600)
@given(st.sampled_from(sorted(EXAMPLES)), st.data())
def test_any_edit_gives_figures_or_a_message(name, data):
    pieces = re.split(r"(\d+|\n)", EXAMPLES[name][0])
    values = st.sampled_from(["", "0", "-1", "-", "9" * 19, "1.5", "nan", "\n", " ", "null", "|"])
    for _ in range(data.draw(st.integers(1, 3))):
        pieces[data.draw(st.integers(0, len(pieces) - 1))] = data.draw(values)
    row = read_or_none("".join(pieces))
    if row and None not in (row.figures["min"], row.figures["max"]):
        assert row.figures["min"] <= row.figures["max"]


def test_one_log_may_hold_every_tool():
    names = ["pairs", "oslat", "timerlat-hist", "rteval", "hwlatdetect", "rt-migrate-test"]
    names += ["jitterdebugger", "xenomai", "pi_stress", "google-benchmark"]
    for order in (names, names[::-1]):
        texts = [CYCLICTEST, *(EXAMPLES[name][0] for name in order), CYCLICTEST.replace("12", "99")]
        together = {row.key: brief(row) for row in rows("".join(texts))}
        apart = {row.key: brief(row) for text in texts[1:-1] for row in rows(text)}
        assert together == apart | {first(CYCLICTEST).key: (8000, 3, 77)}


def test_errors_have_the_line_number_of_the_file():
    refused(
        EXAMPLES["pairs"][0] + "\nRTD|      1.000|      2.000|   \n== All results in x\n", "line 6"
    )


def test_prose_about_the_tools_is_passed_over(tmp_path):
    (tmp_path / "README").write_text(
        "We ran rtla timerlat, oslat, hwlatdetect: all fine. See rteval's Statistics: section.\n"
        "Max Latency: 40us is our limit. Timer latency matters, and so does inversion.\n"
        "grep 'RTD|' log | awk '/lat min/ {print $2}'\nCore: 1\nWorkload: no\n"
    )
    (tmp_path / "run.txt").write_text(EXAMPLES["oslat"][0])
    series, warnings = read_folder(tmp_path)
    assert [one.key.experiment for one in series] == ["oslat"]
    assert len(warnings) == 1 and "passed over README" in warnings[0]


@pytest.mark.skipif(not SHARED.exists(), reason="needs the sample files; set FUTEXLAB_SHARED")
def test_shared_files():
    table = csv.DictReader((SHARED / "EXPECTED.tsv").read_text().splitlines(), delimiter="\t")
    samples = [sample for sample in table if OURS.match(sample["format"])]
    assert samples
    for sample in samples:
        series = read_file(SHARED / sample["file"])[0]
        row = summarise(series)[0]
        found = {"n": row.n, "overflows": row.overflows, **row.figures}
        expected = {
            k: float(sample[k]) for k in ("n", "min", "max", "overflows", "p99") if sample[k]
        }
        assert {name: found[name] for name in expected} == expected, sample["file"]
        assert row.unit == sample["unit"]
        if sample["threads"]:
            assert sample["threads"] in (str(len(series.threads)), row.key.case.partition(" ")[0])


@pytest.mark.parametrize(
    "text",
    [
        timerlat_top(6, {0: (900, (0, 1, 12), (2, 4, 29), (3, 6, 950))}),
        "".join(EXAMPLES["xenomai"][0].splitlines(keepends=True)[4:]),
    ],
    ids=["timerlat-top with user threads", "xenomai from its line RTT on"],
)
def test_a_rewrap_at_any_width_changes_nothing(text):
    for width in range(68, 140):
        lines = (textwrap.fill(line, width, break_on_hyphens=False) for line in text.splitlines())
        assert rows("\n".join(lines) + "\n") == rows(text), width
