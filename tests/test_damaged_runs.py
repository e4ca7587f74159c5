"""A run is checked before it is used. A damaged one is refused by name, and never changed."""

import json
import re
import shutil
from datetime import timedelta

import pytest
from click.testing import CliRunner

import futexlab
from futexlab.cli.main import main
from futexlab.errors import FutexlabError
from futexlab.results.bundle import frame
from futexlab.results.normalise import normalise, open_run
from futexlab.results.store import FILES
from futexlab.targets.collector import Collector
from tests.synthetic import SyntheticRun

RAW = "raw/demo.1.flr.zst"


def make(parent, cost):
    run = SyntheticRun(parent)
    run.manifest.started += timedelta(microseconds=cost)
    for number in range(2):
        run.samples("a", "c", "m", [cost] * cost, run=number).count("a", "c", "n", cost, run=number)
        run.rows("a", "c", "t", "x", [cost], run=number)
    run.write()
    return run


@pytest.fixture
def runs(tmp_path, monkeypatch):
    """Ours and another, with the same names of files."""
    monkeypatch.chdir(tmp_path)
    paths = make(tmp_path / "ours", 10).folder.path, make(tmp_path / "other", 99).folder.path
    for path in paths:
        normalise(path)
    return paths


def contents(path):
    return {f: f.is_file() and (f.read_bytes(), f.stat().st_mtime_ns) for f in path.rglob("*")}


def call(*words):
    return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


def edit(change, name="manifest.json"):
    def harm(ours, other):
        document = json.loads((ours / name).read_text())
        change(document)
        (ours / name).write_text(json.dumps(document))

    return harm


def copy(*names, to=None):
    def harm(ours, other):
        for name in names:
            if (other / name).is_dir():
                shutil.copytree(other / name, ours / name, dirs_exist_ok=True)
            else:
                shutil.copyfile(other / name, ours / (to or name))

    return harm


def lose(*names):
    def harm(ours, other):
        for name in names:
            (shutil.rmtree if (ours / name).is_dir() else type(ours).unlink)(ours / name)

    return harm


def both(*harms):
    return lambda ours, other: [harm(ours, other) for harm in harms]


HARMS = {
    "it lacks boots": edit(lambda m: m.pop("boots")),
    "it lacks experiments": edit(lambda m: m.pop("experiments")),
    "it lacks traced": edit(lambda m: m.pop("traced")),
    "its boots have none of demo": edit(lambda m: m["boots"].clear()),
    "raw/demo.0.flr.zst is not among the boots": edit(lambda m: m.update(boots=[], complete=False)),
    f"{RAW} is not among the boots": edit(lambda m: m["boots"].pop()),
    "boots of 1 of its 2 repetitions": both(
        edit(lambda m: m["boots"].pop()), lose(RAW, "normalised")
    ),
    f"lists {RAW} 2 times": edit(lambda m: m["boots"].append(m["boots"][1])),
    f"no checksum of {RAW}": edit(lambda m: m["boots"][1].pop("sha256")),
    "which is not in raw/": edit(lambda m: m["boots"][1].update(raw="../x.flr.zst")),
    "it has no manifest.json": lose("manifest.json"),
    f"{RAW} is not the file that this run wrote": copy(RAW),
    "raw/demo.0.flr.zst is not the file": copy("raw", "normalised", "summary.csv"),
    "its checksum differs": copy("manifest.json"),
    "raw/demo.2.flr.zst is not among the boots": copy(RAW, to="raw/demo.2.flr.zst"),
    "holds another boot's jobs": copy("raw/demo.0.flr.zst", to=RAW),
    "normalised/ was made from other raw files": copy("normalised"),
    "was made from other raw files": both(copy("normalised"), lose("raw")),
    "normalised/source.json cannot be read": lose("normalised/source.json"),
    "normalised/rows.parquet is missing": lose("normalised/rows.parquet"),
    "newer futexlab": edit(lambda s: s.update(format=2), "normalised/source.json"),
    **{f"normalised/{name} is not the file": copy(f"normalised/{name}") for name in FILES},
}


@pytest.mark.parametrize("fault", HARMS)
def test_a_damaged_run_is_refused_by_name_and_left_alone(runs, fault):
    ours, other = runs
    HARMS[fault](ours, other)
    before = contents(ours)
    commands = {1: [["summary"], ["report"]], 2: [["compare", "--no-report", other]]}
    for status, each in commands.items():
        for words in each:
            done = call(*words, ours)
            assert (done.exit_code, done.stdout) == (status, "")
            assert fault in done.stderr and str(ours) in done.stderr
            assert not re.search("delet|remov", done.stderr, re.IGNORECASE)
    with pytest.raises(FutexlabError, match=re.escape(fault)):
        futexlab.load(ours)
    assert contents(ours) == before


@pytest.mark.parametrize("lost", [(), ("normalised",), ("normalised", "summary.csv")])
def test_what_is_salvaged_of_a_truncated_run_is_not_written_into_it(runs, lost):
    ours, _ = runs
    lose(*lost)(*runs)
    (ours / RAW).write_bytes((ours / RAW).read_bytes()[:60])
    before = contents(ours)
    for command in ("summary", "report"):
        done = call(command, ours)
        assert done.exit_code == 1 and f"{RAW} is truncated" in done.stderr
    assert contents(ours) == before


def test_a_copy_without_the_damaged_files_opens_as_the_message_says(runs, tmp_path):
    ours, _ = runs
    copy("normalised/samples.parquet")(*runs)
    assert "a copy of the run without normalised/" in call("summary", ours).stderr
    again = shutil.copytree(ours, tmp_path / "again", ignore=shutil.ignore_patterns("normalised"))
    assert list(futexlab.load(again).summary["max"]) == [10]


def test_another_summary_is_neither_used_nor_overwritten(runs, tmp_path):
    ours, _ = runs
    right = (ours / "summary.csv").read_text()
    copy("summary.csv")(*runs)
    before = contents(ours)
    done = call("summary", "--csv", ours)
    assert done.stdout == right and "summary.csv is not what its samples give" in done.stderr
    call("report", ours)
    assert (tmp_path / "reports" / ours.name / "summary.csv").read_text() == right
    assert contents(ours) == before


def test_a_run_without_samples_refuses_the_summary_of_other_experiments(runs):
    ours, _ = runs
    lose("raw", "normalised")(*runs)
    summary = ours / "summary.csv"
    summary.write_text(summary.read_text().replace("demo", "inversion"))
    assert "summary.csv has figures of inversion" in call("summary", ours).stderr


def killed(run):
    """As if in its second boot."""
    run.manifest.complete = run.manifest.boots[1].complete = False
    run.manifest.boots[1].sha256 = None
    run.manifest.write(run.folder.manifest_path)
    return run.folder.path


def test_a_killed_run_knows_its_own_raw_file_without_a_checksum(tmp_path):
    ours, other = make(tmp_path / "ours", 10), make(tmp_path / "other", 99)
    path, stream = killed(ours), tmp_path / "stream"
    stream.write_bytes(frame({"kind": "begin", "format": 1}))

    def store_for(run):
        collector = Collector(stream, path / RAW, run=run.manifest.identity)
        collector.collect()
        collector.flush()

    store_for(other)
    with pytest.raises(FutexlabError, match=f"{RAW} belongs to another run"):
        open_run(path)
    store_for(ours)
    assert not open_run(path).problems


def test_a_run_that_was_read_on_its_way_is_normalised_again(tmp_path):
    run = make(tmp_path, 10)
    path = killed(run)
    (path / RAW).write_bytes(b"")
    assert [len(series.runs) for series in open_run(path).store.series()] == [1]
    run.manifest.complete = True
    assert [len(series.runs) for series in open_run(run.write()).store.series()] == [2]
    assert ",instructions,2,20," in (path / "summary.csv").read_text()


def test_jobs_that_a_killed_run_has_lost_are_not_dropped_from_its_files(tmp_path):
    path = killed(make(tmp_path, 10))
    normalise(path)
    (path / RAW).write_bytes(b"")
    before = contents(path)
    with pytest.raises(FutexlabError, match=f"jobs that are no longer in {RAW}"):
        open_run(path)
    assert contents(path) == before
