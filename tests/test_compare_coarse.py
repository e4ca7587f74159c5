"""A stored run's whole microseconds are as coarse as those of an imported file."""

import json

import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from tests.synthetic import SyntheticRun


@pytest.mark.parametrize(
    ("divisor", "new", "verdict"),
    [(1, 8, "inconclusive"), (100, 8, "inconclusive"), (100, 12, "worse"), (1000, 8, "worse")],
)
def test_one_step_is_no_regression(tmp_path, divisor, new, verdict):
    sides = []
    for value in (7, new):
        run = SyntheticRun(tmp_path / str(value))
        for number in range(10):
            values = [value * divisor]
            run.samples("pcp", "one", "max", values, unit="us", run=number, divisor=divisor)
        sides.append(str(run.write()))
    result = CliRunner().invoke(main, ["compare", "--json", "--no-report", *sides])
    assert {row["verdict"] for row in json.loads(result.stdout)["comparisons"]} == {verdict}
