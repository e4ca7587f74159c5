"""The tests notice bugs. Each is planted in a copy of the sources, which is built and booted."""

import shutil
from collections import Counter

import pytest

from futexlab.results.records import Check
from futexlab.run.oneoff import check_plans, run_plans
from futexlab.run.torture import Torture, failures_of
from futexlab.support import assets
from tests.catalogue import CATALOGUE
from tests.robustness.planted import CORE_BUGS, PROTOCOL_BUGS, STRESS_BUGS


def each(bugs):
    return pytest.mark.parametrize("bug", bugs, ids=lambda bug: f"{bug.family}: {bug.name}")


def test_every_family_has_three_bugs():
    families = {variant.family for variant in CATALOGUE.variants.values() if not variant.stock}
    assert Counter(bug.family for bug in PROTOCOL_BUGS) == dict.fromkeys(families, 3)


@each(PROTOCOL_BUGS + CORE_BUGS + STRESS_BUGS)
def test_the_bug_still_has_its_place(bug, tmp_path):
    shutil.copytree(assets.root() / "drivers", tmp_path / "drivers")
    bug.plant(tmp_path)


@pytest.mark.exhaustive
@each(PROTOCOL_BUGS + CORE_BUGS)
def test_a_check_catches_the_bug(bug, flawed_board):
    variant, name = bug.catcher.split()
    plans = check_plans([variant], controls=False, only=name, parallel=False)
    result = run_plans(flawed_board, plans)[variant]
    checks = [check for job in result.jobs for check in job.of_kind(Check)]
    print(*result.errors, sep="\n")
    assert "failed" in {check.outcome for check in checks}, result.output


@pytest.mark.exhaustive
@each(STRESS_BUGS)
def test_a_stress_program_catches_the_bug(bug, flawed_board):
    torture = Torture(seed=1, seconds=bug.seconds, parallel=False)
    plan = torture.stress() if bug.catcher == "fl-torture" else torture.misuse()
    result = run_plans(flawed_board, {bug.name: plan})[bug.name]
    assert bug.complaint in "".join(failures_of(result)), result.output
