"""Files that an earlier futexlab wrote in format 1 open whole, and stay as they are."""

import json
import shutil
import subprocess
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import futexlab
from futexlab.builder.cache import Cache
from futexlab.builder.image import ImageManifest
from futexlab.builder.workloads import build_workloads
from futexlab.results.bundle import Bundle
from futexlab.results.normalise import open_run
from futexlab.results.rack import RackFolder
from futexlab.results.store import FILES
from tests.nightly.lab import BOARD, Lab
from tests.test_damaged_runs import call, contents

OLD = Path(__file__).parent / "format1"


@pytest.fixture
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name: shutil.copytree(OLD / name, tmp_path / name)


@pytest.mark.parametrize("name", ["run", "killed", "program"])
def test_a_run_opens_whole_and_unchanged(old, name):
    run = old(name)
    before = contents(run)
    done = call("summary", "--csv", run)
    assert (done.exit_code, done.stdout) == (0, (OLD / name / "summary.csv").read_text())
    assert "summary.csv" not in done.stderr
    assert call("report", run).exit_code == 0
    written = json.loads((OLD / name / "manifest.json").read_text())
    assert written == open_run(run).manifest.model_dump(mode="json", exclude_unset=True)
    assert contents(run) == before


def test_a_program_s_locks_keep_their_lines_and_are_compared_by_function(old):
    run = old("program")
    assert list(futexlab.load(run).tables("program")["locks"]["lock"]) == ["main (app.c:7) #1"]
    assert "app: app+0x" in (run / "summary.csv").read_text()
    assert set(futexlab.compare(run, run)["case"]) == {"app", "app: main (app.c) #1"}


def test_raw_records_give_the_same_files_again(old):
    run = old("run")
    shutil.rmtree(run / "normalised")
    (run / "summary.csv").unlink()
    assert len(futexlab.load(run).samples())
    assert (run / "summary.csv").read_bytes() == (OLD / "run/summary.csv").read_bytes()
    for name in FILES:
        made, then = (pq.read_table(home / "normalised" / name) for home in (run, OLD / "run"))
        assert made.num_rows and made.equals(then)


@pytest.mark.parametrize("name", FILES)
def test_parquet_without_a_checksum_is_held_against_the_raw_files(old, name):
    run = old("run")
    shutil.copyfile(OLD / "killed/normalised" / name, run / "normalised" / name)
    before = contents(run)
    done = call("summary", run)
    assert (done.exit_code, done.stdout) == (1, "")
    assert f"normalised/{name} does not hold what the raw files do" in done.stderr
    assert contents(run) == before


def test_a_folder_of_parquet_from_another_run_is_refused(old):
    run = old("run")
    shutil.copytree(OLD / "killed/normalised", run / "normalised", dirs_exist_ok=True)
    assert "normalised/ was made from other raw files" in call("summary", run).stderr


def test_parquet_that_outlived_the_raw_files_is_held_against_the_summary(old):
    run = old("run")
    shutil.rmtree(run / "raw")
    assert call("summary", "--csv", run).stdout == (run / "summary.csv").read_text()
    for name in FILES:
        shutil.copyfile(OLD / "killed/normalised" / name, run / "normalised" / name)
    assert "normalised/ and summary.csv disagree" in call("summary", run).stderr


def test_a_racks_run_is_reported(old):
    run = old("rack")
    written = json.loads((run / "rack.json").read_text())
    written["request"] |= {"share": False, "phased": False, "count_functions": False}
    assert written == RackFolder.open(run).manifest().model_dump(mode="json", exclude_unset=True)
    assert call("report", run).exit_code == 0


def test_a_series_of_nights_goes_on(old, tmp_path, monkeypatch):
    old("nightly")
    lab = Lab(tmp_path, monkeypatch)
    assert [night.status for night in lab.state.nights] == ["good", "regression"]
    assert lab.call("--accept", "latest").exit_code == 0
    assert lab.night(slower={"pcp": 1.3}).exit_code == 0
    assert [verdicts.against for verdicts in lab.result().verdicts] == lab.names[1::-1]
    assert lab.night(slower={"pcp": 1.3, "mpcp-du": 1.3}).exit_code == 1
    assert lab.flagged() == {"last good": ["mpcp-du"], "baseline": ["mpcp-du"]}
    assert lab.state.boards[BOARD].baseline.name == lab.names[0]


def test_a_plan_runs(tmp_path):
    cache = Cache.default()
    with cache.locked():
        runner = build_workloads(cache, "") / "fl-runner"
    subprocess.run([runner, OLD / "plan", tmp_path / "records"], check=True, timeout=120)
    jobs = [(job.role, job.part, job.status) for job in Bundle(tmp_path / "records")]
    assert jobs == [("check", "", "ok"), ("measure", "p q", "ok")]


def test_an_images_manifest_is_read_whole():
    text = (OLD / "image.json").read_text()
    read = ImageManifest.model_validate_json(text).model_dump(mode="json", exclude_unset=True)
    assert json.loads(text) == read


def test_a_task_set_gives_the_same_terms():
    done = call("rta", "--json", OLD / "taskset.toml")
    assert json.loads(done.stdout) == json.loads((OLD / "taskset.json").read_text())
