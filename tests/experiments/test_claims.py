"""What becomes of a claim whose data is there, missing or unfit."""

import pytest

from futexlab.experiments.claims import ClaimTest, Need, all_of, judge
from futexlab.experiments.ledger import UnfitError
from futexlab.model.findings import Verdict
from futexlab.results.view import ExperimentResults
from tests.synthetic import SyntheticRun

YES, NO, UNKNOWN = Verdict.PASSED, Verdict.FAILED, Verdict.NOT_DECIDABLE


def median(variant):
    return Need(ExperimentResults.median, variant, "c", "lock")


def unfit(results, variant):
    raise UnfitError("it was throttled")


@pytest.mark.parametrize(
    ("needs", "hardware", "verdict", "evidence"),
    [
        ([median("free"), median("dear")], "", YES, "0 < 5"),
        ([median("dear"), median("free")], "", NO, "5 < 0"),
        ([median("dear"), median("x")], "", UNKNOWN, "x was not selected."),
        ([median("x"), Need(unfit, "dear")], "", UNKNOWN, "x was not selected; it was throttled."),
        ([Need(ExperimentResults.cases, "x")], "", UNKNOWN, "x was not selected."),
        ([median("free"), median("dear")], "It takes caches.", UNKNOWN, "It takes caches."),
    ],
)
def test_a_claim_is_tested_only_with_all_that_it_needs(
    tmp_path, needs, hardware, verdict, evidence
):
    run = SyntheticRun(tmp_path).samples("free", "c", "lock", [0]).samples("dear", "c", "lock", [5])
    test = ClaimTest("k", "It is less.", lambda _, a, b: (a < b, f"{a:g} < {b:g}"), needs, hardware)
    (claim,) = judge(run.results(), [test])
    assert (claim.verdict, claim.evidence) == (verdict, evidence)


def test_a_gap_keeps_a_claim_from_holding_but_not_from_failing():
    assert all_of([(True, "a"), (True, "b")]) == (True, "a; b.")
    assert all_of([(None, "gap"), (True, "a"), (None, "gap")]) == (None, "a; gap.")
    assert all_of([(None, "gap"), (False, "a")]) == (False, "a; gap.")
