"""The names of locks, the limit of the guard, and the series in a program's files."""

import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.experiments.programs.narration import where
from futexlab.experiments.programs.outputs import records_of
from futexlab.model.lock_names import LockNumbers, Origin, bare_function, by_function
from futexlab.readers import Hints
from futexlab.results.diagnoses import Frame
from futexlab.results.records import Fact, Samples

HEADER = "variant,run,metric,value,unit\n"


@pytest.mark.parametrize(
    ("name", "bare"),
    [
        ("step(int, void (*)(int)) [clone .isra.0]", "step"),
        ("Arm::angle() const", "Arm::angle"),
        ("worker.constprop.0.cold", "worker"),
        ("operator()", "operator()"),
        ("main::{lambda()#1}::operator()() const", "main::{lambda()#1}::operator()"),
        ("(anonymous namespace)::poll(int)", "(anonymous namespace)::poll"),
    ],
)
def test_a_function_keeps_its_name_under_another_compiler_setting(name, bare):
    assert bare_function(name) == bare


def test_a_lock_keeps_its_number_when_an_earlier_one_goes_unused():
    numbers, first, second = LockNumbers(), Origin("f", 10, 1), Origin("f", 20, 1)
    assert numbers.ordinals({"b": second, "a": first}) == {"a": "#1", "b": "#2"}
    assert numbers.ordinals({"b": second}) == {"b": "#2"}


def test_one_line_has_eight_locks_of_its_own_whatever_its_callers():
    found = LockNumbers().ordinals({n: Origin("f", 10, 1) for n in range(12)})
    assert list(found.values()) == [*(f"#{n}" for n in range(1, 9)), *["#9+"] * 4]


def test_locks_that_were_stored_by_their_offsets_get_the_same_names():
    facts = {"site app+0x2f": "step(int) (arm.cpp:31)", "site app+0x9a": "step(int) (arm.cpp:9)"}
    cases = ["app", "app: app+0x2f #1", "app: app+0x9a #1", "app: libz.so+0x10 #1"]
    assert by_function(cases, facts) == {
        "app: app+0x9a #1": "app: step (arm.cpp) #1",
        "app: app+0x2f #1": "app: step (arm.cpp) #2",
    }


def test_a_program_s_own_wrapper_is_told_by_its_callers():
    wrapper, left, right = (Frame(function=name, file="a.c", line=1) for name in "wlr")
    assert where((wrapper, left), (wrapper, right)) == "w (a.c:1) from l (a.c:1)"
    assert where((left, wrapper), (right, wrapper)) == where((left, right), (left, right))
    assert where(()) == "an unknown place"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["2"], "not a time with its unit"),
        (["2 cycles"], "not a time with its unit"),
        (["-1ms"], "not a time with its unit"),
        (["1us"], "no wait shorter than 10 us"),
        (["2ms", "--samples", "0"], "needs the run that --samples 0 leaves out"),
    ],
)
def test_a_limit_that_could_not_guard_anything_is_refused(options, message):
    words = ["run", "--variants", "futex", "--fail-on-inversion", *options, "--", "true"]
    done = CliRunner().invoke(main, words)
    assert done.exit_code == 2 and message in done.output


def series_of(folder, **files):
    for name, text in files.items():
        (folder / name).write_text(text)
    records = list(records_of(folder, Hints()))
    series = {
        (r.case, r.metric, r.unit): (r.values / r.divisor).tolist()
        for r in records
        if isinstance(r, Samples)
    }
    return series, [record.value for record in records if isinstance(record, Fact)]


def test_fractions_and_long_times_survive_32_bits(tmp_path):
    table = HEADER + "a,0,load,0.125,%\na,0,load,97.5,%\na,0,late,9000000000,ns\n"
    assert series_of(tmp_path, table=table, log="started\nstopped\n") == (
        {("table (a)", "load", "%"): [0.125, 97.5], ("table (a)", "late", "us"): [9_000_000]},
        [],
    )


def test_a_summary_gives_its_mean_and_maximum_and_no_quantile(tmp_path):
    status = "T: 0 ( 123) P:80 I:1000 C:   5000 Min:      2 Act:    3 Avg:    4 Max:      19\n"
    series, _ = series_of(tmp_path, out=status)
    assert {key[1]: values for key, values in series.items()} == {
        "latency-mean": [4],
        "latency-max": [19],
    }


def test_a_file_that_cannot_join_says_why(tmp_path):
    series, reasons = series_of(tmp_path, jitter=HEADER + "a,0,error,-4,us\na,0,error,3,us\n")
    assert not series
    assert len(reasons) == 1 and reasons[0].startswith("jitter") and "below 0" in reasons[0]
