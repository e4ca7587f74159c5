from pathlib import Path

import jupytext
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

from tests.synthetic import SyntheticRun

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.py"))


def execute(path, run, monkeypatch):
    """The text of every output, with "<plot>" for a picture."""
    monkeypatch.setenv("FUTEXLAB_RUN", str(run))
    monkeypatch.delenv("FUTEXLAB_BASE", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    notebook = NotebookClient(jupytext.read(path), timeout=300, kernel_name="python3").execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    return "\n".join(
        "<plot>" if "image/png" in o.get("data", ()) else o.get("text") or o.data["text/plain"]
        for o in outputs
    )


def make_run(parent, slowdown=1):
    run = SyntheticRun(parent, "lock-overhead")
    for number in range(5):
        for variant, cost in (("pcp", 1000), ("pcp-du-pf", 125 * slowdown)):
            for metric in ("lock", "unlock"):
                run.samples(variant, "uncontended", metric, np.full(200, cost), run=number)
    return run.samples("pcp", "contended", "lock", [2000, 2000, 77_777], run=3).write()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("1_paper_table", ["pcp-du-pf", "87.5", "75.2"]),
        ("2_compare_runs", ["worse", "<plot>"]),
        ("3_outlier", ["worst sample: 77777 instructions in repetition 3", "<plot>"]),
    ],
)
def test_a_notebook_finds_what_was_planted(tmp_path, monkeypatch, name, expected):
    run = make_run(tmp_path)
    if name == "2_compare_runs":
        run = make_run(tmp_path, slowdown=2)
    text = execute(ROOT / "notebooks" / f"{name}.py", run, monkeypatch)
    for piece in expected:
        assert piece in text


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_on_a_real_run(smoke_eval, monkeypatch, path):
    run, expected = smoke_eval().path, "instructions"
    if path.stem == "4_schedulability":
        expected = "beyond_chance"
    if path.stem == "3_outlier":
        # Which series that is, and so its unit, depends on the schedule.
        summary = pd.read_csv(run / "summary.csv").query("p50 > 0")
        worst = summary.loc[(summary["max"] / summary["p50"]).idxmax()]
        expected = f"worst sample: {worst['max']:g} {worst['unit']} in repetition 0"
    assert expected in execute(path, run, monkeypatch)
