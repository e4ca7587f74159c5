"""claims.json and the terminal: the papers' claims, and own checks apart."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest

import futexlab
from futexlab.model.catalogue import Extension
from futexlab.model.experiment import Experiment, Paper
from futexlab.model.findings import Claim, Findings, Value, Verdict
from futexlab.report import print_verdicts, write_report
from futexlab.report.verdicts import citation
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun

PAPER = Paper("doe", "Jane Doe, Roe and Poe", "A title", 2020, "a board")
HALF = Value("new / old", 0.5, 0.4, "ns", True, (0.3, None), (0.35, 0.45), Verdict.REPRODUCED)
ODD = Value("odd", np.int64(2), math.nan, "ns", False, (2, 2), (1, math.inf), Verdict.NOT_DECIDABLE)
CLAIMS = [
    Claim("a", "Half.", Verdict.REPRODUCED, "So.", "Table 1", "1 of 2", "0.4", "over 0.3", [HALF]),
    Claim("b", "Odd.", Verdict.NOT_DECIDABLE, "No caches.", "Figure 2", "2", "", "", [ODD]),
    Claim("c", "Ours.", Verdict.PASSED, "So."),
    Claim("d", "Ours, in the old words.", Verdict.REPRODUCED, "So."),
    Claim("e", "Ours, refuted in the old words.", Verdict.NOT_REPRODUCED, "So."),
]


def catalogue_with(claims, **fields):
    experiments = {
        name: Experiment(name, name, PAPER, ("pcp",), lambda _: [], lambda _: Findings("", claims))
        for name in ("demo", "absent")
    }
    return replace(CATALOGUE, experiments=experiments, **fields)


def read(index):
    return json.loads(index.with_name("claims.json").read_text(), parse_constant=pytest.fail)


@pytest.fixture
def run(tmp_path):
    return SyntheticRun(tmp_path).samples("pcp", "c", "lock", [1])


@pytest.fixture
def index(run, tmp_path):
    return write_report(run.write(), tmp_path / "reports", catalogue_with(CLAIMS))


def test_an_entry_has_its_place_and_both_values(index):
    document = read(index)
    assert document["format"] == 2
    assert document["claims"][0] == {
        "experiment": "demo",
        "paper": "doe",
        "key": "a",
        "statement": "Half.",
        "where": "Table 1",
        "published": "1 of 2",
        "ours": "0.4",
        "test": "over 0.3",
        "verdict": "reproduced",
        "evidence": "So.",
        "values": [vars(HALF) | {"accepted": [0.3, None], "redrawn": [0.35, 0.45]}],
    }
    (odd,) = document["claims"][1]["values"]
    assert (odd["published"], odd["ours"], odd["redrawn"]) == (2, None, [1, None])


def test_own_checks_are_never_reproduced(index, capsys):
    document = read(index)
    assert [claim["key"] for claim in document["claims"]] == ["a", "b"]
    assert [check["verdict"] for check in document["own_checks"]] == ["passed", "passed", "failed"]
    (paper,) = document["papers"]
    assert (paper["tally"]["reproduced"], sum(paper["tally"].values())) == (1, 2)
    print_verdicts(index)
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "Doe et al. (2020): 1 reproduced, 1 not decidable (not run: absent)",
        "Own checks, in no paper: 2 passed, 1 failed",
    ]


def test_kept_findings_give_the_same_ledger(run, tmp_path):
    run.manifest.extension = folder = Extension(name="lab", sha256="0", experiments=("demo",))
    path = run.write()
    first = read(write_report(path, tmp_path / "a", catalogue_with(CLAIMS, extension=folder)))
    again = read(write_report(path, tmp_path / "b", CATALOGUE))
    assert (again["claims"], again["own_checks"]) == (first["claims"], first["own_checks"])
    assert list(futexlab.load(path).findings("demo").claims[0].values) == [HALF]

    kept = path / "findings/demo.json"
    older = {"key": "k", "statement": "Ours.", "verdict": "reproduced", "evidence": "So."}
    kept.write_text(json.dumps(json.loads(kept.read_text()) | {"claims": [older]}))
    assert futexlab.load(path).findings("demo").claims[0].verdict == Verdict.PASSED


@pytest.mark.parametrize(
    ("authors", "name"),
    [("A. Doe and Bo Roe", "Doe and Roe"), ("Doe", "Doe"), ("Doe et al.", "Doe et al.")],
)
def test_a_paper_is_cited_briefly(authors, name):
    assert citation(replace(PAPER, authors=authors)) == f"{name} (2020)"
