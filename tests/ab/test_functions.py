"""From the plugin's counts to the functions that changed, with exact values."""

import numpy as np
import pytest

from futexlab.comparison.functions import Ran, compare_functions
from futexlab.results.records import FinishedJob, Functions
from futexlab.targets.plugin.code import TraceError
from futexlab.targets.plugin.functions import KernelMap

BULK = {"bulk": (10_000_000, 1000, 400)}
NEEDED = "0800 T vectors\n1000 T cpu_switch_to\n1100 T ret_from_fork\n"


def job(repetition, functions, status="ok", variant="futex"):
    """Each function has its instructions, calls and size."""
    functions = BULK | functions
    columns = map(list, zip(*functions.values(), strict=True))
    others = {"rare": 80} if "rare" not in functions and not repetition else {}
    record = Functions(list(functions), *columns, others)
    return FinishedJob("locks", variant, repetition, status, records=[record])


def changed(base, new, repeats=10):
    """Each side gives the functions of a repetition."""
    twins = [(job(r, base(r)), job(r, new(r))) for r in range(repeats)]
    (experiment,) = compare_functions(twins, 0.95)
    return {function.name: function for function in experiment.changed}


def test_a_function_goes_by_its_name_in_the_source():
    names = [
        "f.isra.0",
        "f.cold",
        "twice",
        "g.part.0",
        "g",
        "twice",
        "h.constprop.0.isra.0",
        "unused",
    ]
    rows = [f"{0x2000 + 0x10 * n:x} t {name}\n" for n, name in enumerate(names)]
    kernel = KernelMap("arm64", NEEDED + "".join(rows) + "2074 t \n2080 D _etext\n")
    own = [(50, 5), (7, 1), (10, 2), (90, 9), (0, 0), (30, 3), (4, 4), (0, 0)]
    record = kernel.record_of(np.array([(0, 0)] * 3 + own, np.uint64).tobytes(), True)
    assert record.others.keys() == {"vectors", "cpu_switch_to", "ret_from_fork", "unused"}
    assert record == Functions(
        ["f", "g", "h", "twice"], [57, 90, 4, 40], [5, 9, 4, 5], [32, 32, 16, 32], record.others
    )


def test_a_kernel_that_lacks_a_symbol_is_not_counted():
    with pytest.raises(TraceError, match="no symbol ret_from_fork"):
        KernelMap("arm64", NEEDED.replace("ret_from_fork", "other") + "2000 D _etext\n")


def test_one_more_instruction_shows_although_the_seeds_differ_far_more():
    def side(each):
        return lambda r: {"wake": (each * 10 * (r + 1), 10 * (r + 1), 4 * each)}

    (wake,) = changed(side(500), side(501)).values()
    assert (wake.base, wake.new) == (Ran(27_500, 55), Ran(27_555, 55))
    assert (wake.difference, wake.base.per_call, wake.new.per_call) == (55, 500, 501)


def test_a_slower_function_shows_although_a_timed_job_calls_it_less():
    def new(r):
        calls = 1000 + (-1) ** r * 50
        return {"wake": (110 * calls, calls, 440)}

    assert changed(lambda r: {"wake": (110_000, 1100, 400)}, new).keys() == {"wake"}


def test_more_calls_of_an_unchanged_function_show():
    found = changed(lambda r: {"lock": (90_000, 6000, 96)}, lambda r: {"lock": (105_000, 7000, 96)})
    assert found["lock"].difference == 15_000


def test_inlining_moves_instructions_from_one_function_to_another():
    apart = {"outer": (40_000, 1000, 160), "inner": (30_000, 1000, 120)}
    together = {"outer": (68_000, 1000, 272)}
    found = changed(lambda r: apart, lambda r: together)
    assert {name: f.difference for name, f in found.items()} == {"inner": -30_000, "outer": 28_000}
    assert found["inner"].new == Ran(0, 0) and found["inner"].new.per_call is None
    assert (found["inner"].code, found["outer"].code) == ("gone", "resized")
    assert changed(lambda r: together, lambda r: apart)["inner"].difference == 30_000


def test_a_new_function_shows_however_small_and_one_that_was_only_not_called_does_not():
    found = changed(lambda r: {}, lambda r: {"helper": (5, 1, 20), "rare": (600, 30, 80)})
    assert {name: f.code for name, f in found.items()} == {"helper": "new"}


def test_noise_is_no_change():
    random = np.random.default_rng(1)

    def side(_):
        return {f"f{n}": (int(random.normal(1e5, 2e4)), 100, 64) for n in range(500)}

    assert not changed(side, side)


def test_a_slight_and_steady_difference_needs_a_change_of_the_code():
    before = {"alloc": (300, 10, 80), "busy": (5_000_000, 10, 80)}
    after = {"alloc": (9300, 10, 80), "busy": (5_020_000, 10, 80)}
    assert not changed(lambda r: before, lambda r: after)
    resized = {name: (instructions, calls, 84) for name, (instructions, calls, _) in after.items()}
    assert changed(lambda r: before, lambda r: resized).keys() == {"alloc", "busy"}


def test_one_repetition_decides_nothing():
    sides = (lambda r: {"f": (100_000, 1, 8)}), (lambda r: {"f": (900_000, 1, 72)})
    assert not changed(*sides, repeats=1) and changed(*sides, repeats=2)


def test_a_job_that_failed_on_one_side_counts_on_neither():
    whole, cut = {"f": (900_000, 9, 8)}, {"f": (100_000, 1, 8)}
    twins = [(job(r, whole), job(r, whole)) for r in range(3)]
    twins += [(job(r, whole), job(r, cut, "failed")) for r in range(3)]
    (experiment,) = compare_functions(twins, 0.95)
    assert {(f.base.instructions, f.difference) for f in experiment.functions} == {
        (10_000_000, 0),
        (900_000, 0),
    }


def test_preempt_rt_s_functions_stay_apart():
    twins = [(job(0, {}, variant=v),) * 2 for v in ("futex", "futex@rt", "detfutex")]
    found = {
        each.name: each.functions[0].base.instructions for each in compare_functions(twins, 0.95)
    }
    assert found == {"locks": 20_000_000, "locks@rt": 10_000_000}
