import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner

from futexlab.cli.main import main
from futexlab.experiments import plots
from futexlab.model.experiment import Experiment, Paper
from futexlab.model.findings import Claim, Figure, Findings, Number, Table, Verdict
from futexlab.report import ReportError, write_report
from futexlab.report.figures import render
from futexlab.report.tables import Origin
from futexlab.results.manifest import CheckInfo
from tests.browser import assert_sound, opened
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun

PAPER = Paper("paper", "A. Author", "A title", 2014, "a 1 GHz board")
ODD = "=1+1 <img src=x> $\\alpha_{$ & 50% | *x*"


def analyse(results):
    curves = {v: results.distribution(v, "c", "lock") for v in results.variants}
    base = curves["pcp"].mean
    rows = [[v, Number(d.mean, 1, d.mean / base - 1), Number(None)] for v, d in curves.items()]

    def draw(canvas):
        left, right = canvas.subplots(1, 2)
        plots.cdf(left, curves, "instructions")
        plots.tail(right, curves, "instructions", log_x=True)

    return Findings(
        "First paragraph.\n\nSecond paragraph.",
        [Claim("cheaper", f"It is cheaper {ODD}", Verdict.REPRODUCED, "By half.", "Table 1")],
        [
            Table("cost", "Cost", "instructions", ["variant", "mean", "max"], rows),
            Table("theirs", "Theirs", "cycles", ["mean"], [[Number(7)]], "", True, "cost"),
        ],
        [Figure("curves", "Curves", "instructions", draw)],
    )


def broken_analysis(results):
    return 1 / 0


def broken_figures(results):
    good = [Figure(f"good{n}", "Good", "ns", lambda canvas: None) for n in range(3)]
    return Findings("", figures=[Figure("bad", "Bad", "ns", lambda canvas: {}["gone"]), *good])


def make_run(tmp_path, monkeypatch, **analyses):
    known = {
        name: Experiment(name, f"Title of {name}", PAPER, ("pcp", ODD), lambda _: [], analysis)
        for name, analysis in analyses.items()
    }
    for name, experiment in known.items():
        monkeypatch.setitem(CATALOGUE.experiments, name, experiment)
    monkeypatch.setattr("futexlab.cli.report.load_catalogue", lambda _: CATALOGUE)
    run = SyntheticRun(tmp_path / "results", next(iter(analyses)))
    for run.experiment in analyses:
        run.samples("pcp", "c", "lock", [100, 300]).samples(ODD, "c", "lock", [50, 150])
        run.samples("pcp", "c", "lock", [4_000_000], apart="spans a turn")
        run.count("pcp", "c", "lost", 17).unsupported("mpcp-du", "needs three CPUs")
    run.manifest.checks = [CheckInfo(variant="pcp", name="exclusion", outcome="passed")]
    return run


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    root = tmp_path_factory.mktemp("report")
    with pytest.MonkeyPatch.context() as monkeypatch:
        run = make_run(root, monkeypatch, one=analyse, two=analyse)
        return write_report(run.write(), root / "reports", CATALOGUE)


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_csv_has_figures_origin_and_no_formulas(index):
    assert read_csv(index.parent / "one/cost.csv")[1] == {
        "variant": f"'{ODD}",
        "mean": "100",
        "mean change %": "-50",
        "max": "",
        "board": "qemu-arm64 (emulated)",
        "kernel": "6.12.0-synthetic",
        "unit": "instructions",
    }


def test_published_values_never_carry_our_board(index):
    for suffix in ("csv", "md", "tex"):
        text = (index.parent / f"one/theirs.{suffix}").read_text()
        assert "Published by A. Author" in text and "qemu" not in text


@pytest.mark.parametrize("name", ["cost.md", "cost.tex", "curves.svg"])
def test_files_say_what_was_measured(index, name):
    text = (index.parent / "one" / name).read_text()
    assert "qemu-arm64 (emulated); kernel 6.12.0-synthetic; unit: instructions" in text


def test_labels_stay_text(index):
    assert (
        r"=1+1 \textless{}img src=x\textgreater{} \$\textbackslash{}alpha\_\{\$ \& 50\% "
        r"\textbar{} {*}x{*} & 100.0 (-50\%) & {--} \\"
    ) in (index.parent / "one/cost.tex").read_text()
    assert (r"| =1+1 &lt;img src=x&gt; \$\\alpha\_{\$ &amp; 50% \| \*x\* | 100.0 (-50%) |") in (
        index.parent / "one/cost.md"
    ).read_text()
    texts = list(ElementTree.parse(index.parent / "one/curves.svg").getroot().itertext())
    assert ODD in texts and not any("mathdefault" in text for text in texts)
    assert (index.parent / "one/curves.pdf").read_bytes().startswith(b"%PDF")


def test_samples_left_out_are_listed(index):
    rows = read_csv(index.parent / "one/left-out.csv")
    assert [(row["reason"], row["n"], row["max"], row["max kept"]) for row in rows] == [
        ("spans a turn", "1", "4000000", "300"),
        ("lost", "17", "", ""),
    ]


def test_claims_are_machine_readable(index):
    claims = json.loads((index.parent / "claims.json").read_text())["claims"]
    assert [(c["experiment"], c["key"], c["verdict"]) for c in claims] == [
        ("one", "cheaper", "reproduced"),
        ("two", "cheaper", "reproduced"),
    ]


@pytest.mark.browser
def test_page_in_a_browser(index):
    with opened(index) as page:
        assert_sound(page, index)
        assert page.locator(".banner").count() == 0
        assert "2 reproduced" in page.inner_text("#paper-1")
        assert "needs three CPUs" in page.inner_text("#about")
        assert page.inner_text("main").count(f"It is cheaper {ODD}") == 2
        ours, theirs = (page.locator(f"#table-one-{k}").bounding_box() for k in ("cost", "theirs"))
        assert ours["y"] == theirs["y"] and theirs["x"] >= ours["x"] + ours["width"]
        assert page.locator("#figure-one-curves svg").bounding_box()["height"] > 200

        page.click("nav >> text='two'")
        assert 0 <= round(page.locator("#experiment-two h3").bounding_box()["y"]) < 100
        assert not page.is_visible("#table-two-statistics")
        page.click("#experiment-two summary >> text=Statistics of every series")
        assert page.is_visible("#table-two-statistics")

        for width in (1100, 850, 380):
            page.set_viewport_size({"width": width, "height": 700})
            assert_sound(page, index)


@pytest.mark.browser
def test_an_incomplete_run_says_so_first(tmp_path, monkeypatch):
    run = make_run(tmp_path, monkeypatch, one=analyse)
    run.manifest.complete = run.manifest.experiments[0].complete = False
    run.manifest.errors = ["kernel panic <b>"]
    index = write_report(run.write(), tmp_path / "reports", CATALOGUE)
    assert read_csv(index.parent / "one/cost.csv")[0]["remark"] == "INCOMPLETE RUN"
    with opened(index) as page:
        assert page.locator("#incomplete").bounding_box()["y"] == 0
        assert "kernel panic <b>" in page.inner_text("#incomplete")


def test_a_failure_is_loud_and_spoils_nothing_else(tmp_path, monkeypatch):
    run = make_run(tmp_path, monkeypatch, one=broken_analysis, two=broken_figures, three=analyse)
    result = CliRunner().invoke(main, ["report", str(run.write())])
    assert result.exit_code == 1
    assert "one: the analysis failed: ZeroDivisionError" in result.stderr
    assert "two: figure bad failed: KeyError" in result.stderr
    report = tmp_path / "reports" / run.folder.name
    assert "Parts of this report could not be made" in (report / "index.html").read_text()
    for name in ("one/statistics.csv", "two/good2.svg", "three/curves.svg"):
        assert (report / name).is_file()


def test_a_truncated_file_fails_but_leaves_a_report(tmp_path, monkeypatch):
    run = make_run(tmp_path, monkeypatch, one=lambda results: Findings(""))
    run.samples("last", "c", "lock", np.random.default_rng(1).integers(0, 10**6, 5000))
    path, raw = run.write(), run.folder.raw_path("one", 0)
    raw.write_bytes(raw.read_bytes()[:-2000])
    with pytest.raises(ReportError, match="truncated") as caught:
        write_report(path, tmp_path / "reports", CATALOGUE)
    assert "This run is incomplete" in caught.value.index.read_text()
    rows = read_csv(caught.value.index.parent / "one/statistics.csv")
    assert [(row["n"], row["remark"]) for row in rows] == [("2", "INCOMPLETE RUN")] * 2


def test_making_it_again_drops_stale_files_and_keeps_the_users(tmp_path, monkeypatch):
    path = make_run(tmp_path, monkeypatch, one=analyse).write()
    result = CliRunner().invoke(main, ["report", str(path)])
    assert "Author (2014): 1 reproduced\n" in result.stdout
    folder = tmp_path / "reports" / path.name / "one"
    (folder / "mine.csv").write_text("mine")
    monkeypatch.delitem(CATALOGUE.experiments, "one")
    assert "has no analysis" in write_report(path, tmp_path / "reports", CATALOGUE).read_text()
    assert (folder / "mine.csv").exists() and not (folder / "cost.csv").exists()


@pytest.mark.parametrize(("dots", "bitmaps"), [(50, 0), (5000, 1)])
def test_dense_dots_are_one_element_of_the_page(dots, bitmaps):
    figure = Figure("k", "Dots", "ns", lambda canvas: canvas.subplots().plot(range(dots), "."))
    svg = render(figure, Origin("board"), "k").svg
    assert svg.count("<image") == bitmaps
    assert svg.count("<use") < 100
