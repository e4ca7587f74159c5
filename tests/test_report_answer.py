"""The report's first screen, and each paper's plot."""

import shutil
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure as Canvas

from futexlab.model.experiment import Experiment
from futexlab.model.findings import ON_CLAIMS, Claim, Findings, Value, Verdict
from futexlab.report import ReportError, write_report
from futexlab.report.choice import basis, picks
from futexlab.report.lock_plot import lock_figure, spread
from futexlab.report.locks import SOURCES, MissingError, gather
from futexlab.report.paper_plot import REACH, paper_figure, place, reference
from futexlab.report.verdicts import Entry, Ledger
from futexlab.results.manifest import CheckInfo
from futexlab.results.normalise import open_run
from tests.browser import assert_sound, label_faults, opened
from tests.catalogue import CATALOGUE
from tests.synthetic import SyntheticRun

MUTEXES = {n: v.traits for n, v in CATALOGUE.variants.items() if "cond_only" not in v.traits}
PAPERS = list(dict.fromkeys(e.paper for e in CATALOGUE.experiments.values() if e.paper))
SECTION, MIDDLE = 100_000, 1_000_000
TIMES = {"pcp-du-pf": 4, "fulock-pi": 8, "futex": 2}
ONE, PINNED, ANY, STOCK = "All threads", "Pinned threads", "Any threads", "Without a"


def measured(folder, times=TIMES, *, counts=(), waits=(), inside=(), only=MUTEXES, **board):
    """Every fast path takes 16 ns and 50 instructions, unless it is named."""
    run = SyntheticRun(folder, "blocking", profile="default", **board)
    host = SyntheticRun(folder / "h", "fast-path", emulated=False, unit="ns")
    for name in only:
        is_fast, run.experiment = "fast_path" in MUTEXES[name], "blocking"
        wait = dict(waits).get(name, SECTION + (0 if "bounded" in MUTEXES[name] else MIDDLE))
        run.samples(name, "inversion", "blocking", [wait // 2, wait], unit="ns")
        run.count(name, "inversion", "holder inside", dict(inside).get(name, 2))
        run.rows(name, "inversion", "scenario", "section,middle", [SECTION, MIDDLE])
        run.experiment = "fast-path"
        run.samples(name, "uncontended", "pair", [dict(counts).get(name, 50 if is_fast else 800)])
        run.samples(name, "contended", "pair", [5000])
        if is_fast and times is not None:
            totals = np.multiply(times.get(name, 16), [1000, 1010, 990])
            host.samples(name, "loop-shared", "pair", totals, loop=1000)
    if host.jobs:
        shutil.copytree(host.write(), run.folder.host_times.path)
    return run


def locks_of(run):
    return gather(open_run(run.write()), CATALOGUE)


def chosen(run):
    return {" ".join(pick.situation.split()[:2]): pick.name for pick in picks(locks_of(run))}


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        (TIMES, {ONE: "pcp-du-pf", ANY: "fulock-pi", STOCK: "prio-inherit"}),
        (
            {"fmlp-du": 3, "fulock-pi": 8},
            {PINNED: "fmlp-du", ANY: "fulock-pi", STOCK: "prio-inherit"},
        ),
        ({"prio-inherit": 3}, {STOCK: "prio-inherit"}),
    ],
)
def test_the_picks_follow_the_times_and_the_traits(tmp_path, times, expected):
    assert chosen(measured(tmp_path, times, counts={"detfutex-pp": 1})) == expected


@pytest.mark.parametrize(
    "fault", [{"waits": {"pcp-du-pf": MIDDLE}}, {"inside": {"pcp-du-pf": 1}}, {}], ids=str
)
def test_a_lock_that_was_not_seen_to_bound_inversion_is_no_pick(tmp_path, fault):
    run = measured(tmp_path, **fault)
    if not fault:
        run.manifest.checks = [CheckInfo(variant="pcp-du-pf", name="order", outcome="failed")]
    assert chosen(run) == {ANY: "fulock-pi", STOCK: "prio-inherit"}


def test_a_pick_has_its_price_and_its_close_rivals(tmp_path):
    run = measured(tmp_path, {"fulock-pi-asym": 8, "fulock-pi": 8.5, "mpcp-du": 9.5})
    run.experiment = "cross-cpu"
    for name, cost in (("fulock-pi", 400), ("fulock-pi-asym", 600)):
        run.samples(name, "running", "pair", [cost]).samples(name, "sleeping", "pair", [400])
    assert picks(locks_of(run))[0].price == (
        "8 ns uncontended, 0.50 of prio-inherit's (95%: 0.50 to 0.50). Blocked up to 0.1 emulated "
        "ms. Hand-over on one core: 5,000 instructions. Across cores: 1.50 times fulock-pi's. "
        "Too close to call: fulock-pi."
    )


@pytest.mark.parametrize("emulated", [True, False])
def test_without_loops_the_counter_ranks_and_a_count_is_called_no_time(tmp_path, emulated):
    unit = "instructions" if emulated else "cycles"
    run = measured(tmp_path, None, counts={"fulock-pi": 20}, emulated=emulated, unit=unit)
    locks = locks_of(run)
    assert [group.unit for group in locks.groups] == [unit, unit]
    assert picks(locks)[0].price.startswith(f"20 {unit} uncontended")
    assert ("is no time" in basis(locks, picks(locks))) == emulated


def test_a_subset_is_judged_by_what_it_has(tmp_path):
    locks = locks_of(measured(tmp_path / "a", only=("futex", "pcp")))
    (pick,) = picks(locks)
    assert (pick.name, "Enters the kernel" in pick.price) == ("pcp", True)
    locks = locks_of(measured(tmp_path / "b", only=("futex",)))
    assert picks(locks) == [] and basis(locks, []).startswith("No lock is recommended")
    run = SyntheticRun(tmp_path / "c", "blocking").unsupported(None, "needs SCHED_FIFO")
    with pytest.raises(MissingError, match=r"needs SCHED_FIFO.* no results of fast-path"):
        locks_of(run)


def test_every_lock_is_drawn_where_it_was_measured_and_no_axis_mixes_units(tmp_path):
    run = measured(tmp_path, waits={"pcp": 2 * SECTION}, counts={"pcp": 931})
    figure, canvas = lock_figure(locks_of(run), (), narrow=False), Canvas()
    figure.draw(canvas)
    counted, timed = canvas.axes
    assert (counted.get_ylabel(), timed.get_ylabel()) == ("instructions", "real ns on the host")
    for ax, is_fast, point in ((counted, False, (0.2, 931)), (timed, True, (1.1, 2))):
        names = {name for name, traits in MUTEXES.items() if ("fast_path" in traits) == is_fast}
        assert {text.get_text().rstrip("†") for text in ax.texts} == names
        points = [tuple(line.get_xydata()[0]) for line in ax.lines if len(line.get_xdata()) == 1]
        assert len(points) == len(names) and pytest.approx(point) in points


@pytest.mark.parametrize("wanted", [[0] * 5, [100] * 5, [1, 48, 50, 52, 99]])
def test_labels_keep_their_distance_and_their_panel(wanted):
    places = spread(wanted, 10, 100)
    assert places[0] >= 5 and places[-1] <= 95
    assert all(upper - lower >= 10 for lower, upper in pairwise(places))
    assert spread([20, 70], 10, 100) == [20, 70]


def value(ours=0.4, published=0.5, accepted=(0.3, 0.7), verdict=Verdict.REPRODUCED, name="a / b"):
    return Value(name, published, ours, "ns", True, accepted, ours and (ours / 2, ours), verdict)


@pytest.mark.parametrize(
    ("figures", "at"),
    [
        (value(0.25), 0.5),
        (value(500), REACH),
        (value(0), 1 / REACH),
        (value(0, 0, (0, 0)), 1),
        (value(3, 0, (0, 0)), REACH),
        (value(0.02, 0, (None, 0.01)), 2),
        (value(38, None, (None, 19)), 2),
        (value(2, None, (1 / 1.1, 1.1)), 2),
    ],
)
def test_a_mark_is_ours_over_the_papers(figures, at):
    assert place(figures.ours, reference(figures)) == pytest.approx(at)


LONG = "the 99th percentile of a contended unlock of pcp-du-bool / that of prio-inherit"
COUNTED = replace(value(verdict=Verdict.NOT_DECIDABLE), needs_hardware=True)
CLAIMS = [
    *(
        Claim(f"k{n}", f"Says {n}.", each, "So.", "Table 1", "1 of 2", values=[value(verdict=each)])
        for n, each in enumerate(ON_CLAIMS)
    ),
    Claim("far", "Far.", Verdict.BETTER, "So.", "Figure 2", values=[value(1e-3, name=LONG)]),
    Claim("gone", "Gone.", Verdict.NOT_DECIDABLE, "So.", "Figure 3", values=[value(None)]),
    Claim("caches", "Caches.", Verdict.NOT_DECIDABLE, "So.", "Figure 4", values=[COUNTED]),
    Claim("other", "Other.", Verdict.NOT_DECIDABLE, "On another kernel.", "Section 5"),
    Claim("own", "Ours.", Verdict.PASSED, "So."),
]


def test_each_verdict_has_a_mark_of_its_own_shape():
    canvas = Canvas()
    ledger = Ledger(PAPERS[0], [Entry("e", claim) for claim in CLAIMS[: len(ON_CLAIMS)]])
    paper_figure(ledger, "ns", narrow=True).draw(canvas)
    marks = [line for line in canvas.axes[0].lines if len(line.get_xdata()) == 1]
    shapes = {
        (m.get_marker(), m.get_fillstyle(), m.get_markerfacecolor() == "white") for m in marks
    }
    assert len(shapes) == len(marks) == len(ON_CLAIMS)
    assert paper_figure(Ledger(PAPERS[0], [Entry("e", CLAIMS[-2])]), "ns", narrow=False) is None


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """All locks and five papers, one of which lacks an experiment."""
    root = tmp_path_factory.mktemp("answer")
    run = measured(root, {"pcp-du-pf": 4, "fmlp-du": 6, "fulock-pi": 8})
    known = {n: replace(CATALOGUE.experiments[n], analyse=lambda _: Findings("")) for n in SOURCES}
    for number, paper in enumerate([*PAPERS, PAPERS[0]]):
        found = Findings("", CLAIMS if number == 0 else CLAIMS[-2:])
        name = run.experiment = f"e{number}"
        known[name] = Experiment(name, name, paper, ("pcp",), lambda _: [], lambda _, f=found: f)
        if number < len(PAPERS):
            run.samples("pcp", "c", "lock", [1])
    run.manifest.profile = "smoke"
    run.manifest.checks = [CheckInfo(variant="monitor", name="order", outcome="failed")]
    return write_report(run.write(), root / "reports", replace(CATALOGUE, experiments=known))


def test_the_figures_are_files_too(index):
    for stem in ("overview/cost-and-blocking", f"papers/{PAPERS[0].key}"):
        assert (index.parent / f"{stem}.pdf").read_bytes().startswith(b"%PDF")
        text = "".join(ElementTree.parse(index.parent / f"{stem}.svg").getroot().itertext())
        assert "qemu-arm64 (emulated); kernel 6.12.0-synthetic" in text
    assert "\nTable 1,Says 0.,1 of 2," in (index.parent / f"papers/{PAPERS[0].key}.csv").read_text()


def bottom(page, selector):
    box = page.locator(selector).bounding_box()
    return box["y"] + box["height"]


@pytest.mark.browser
def test_the_first_screen_answers_on_a_desktop_and_on_a_phone(index):
    with opened(index) as page:
        for part in ("#warnings", "#choice", "#cost-and-blocking", "#tally", "#limits"):
            assert bottom(page, part) <= 900, part
        warnings = page.inner_text("#warnings")
        assert all(word in warnings for word in ("1 protocol check failed", "Emulated", "Smoke"))
        assert "All threads on one core: pcp-du-pf" in page.inner_text("#choice")
        rows = page.locator("#tally tbody tr")
        assert rows.count() == len(PAPERS) and "not run: e5" in rows.first.inner_text()
        assert rows.first.locator("td").all_inner_texts() == ["1", "2", "1", "1", "4"]
        assert "Own checks, counted apart: 5 passed" in page.inner_text("#tally")
        assert (
            "Of 13 claims, 8 stay open: 5 with no test, 1 for want of a figure in the paper, "
            "1 for want of data in this run, 1 for want of real hardware."
        ) in page.inner_text("#limits")
        assert page.inner_text("main").count("Says 0.") == 1

        for width in (1400, 1250, 900, 390):
            page.set_viewport_size({"width": width, "height": 900})
            assert_sound(page, index)
            figures = page.locator(".fitted svg:visible").all()
            assert [label_faults(svg) for svg in figures] == [[], []]
        assert page.locator("#cost-and-blocking svg:visible").bounding_box()["y"] < 700
        assert bottom(page, "#limits") < 2 * 900


def test_a_run_without_these_experiments_says_so_and_draws_nothing(tmp_path):
    run = SyntheticRun(tmp_path).samples("pcp", "c", "lock", [1])
    index = write_report(run.write(), tmp_path / "reports", CATALOGUE)
    page = index.read_text()
    assert "No lock is recommended, since this run has no results of blocking" in page
    assert "This run has no results for any paper's claim." in page
    assert "<svg" not in page and not (index.parent / "overview").exists()


def test_a_failure_of_the_answer_is_loud_and_leaves_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr("futexlab.report.answer.gather", lambda *_: 1 / 0)
    run = SyntheticRun(tmp_path).samples("pcp", "c", "lock", [1])
    with pytest.raises(ReportError, match="choosing a lock failed") as caught:
        write_report(run.write(), tmp_path / "reports", CATALOGUE)
    assert "could not be worked out" in caught.value.index.read_text()
    assert (caught.value.index.parent / "demo/statistics.csv").exists()
